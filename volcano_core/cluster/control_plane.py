"""A real etcd and kube-apiserver on loopback, with Volcano's CRDs."""

import json
import secrets
import shutil
import signal
import ssl
import subprocess
import urllib.request
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.error import HTTPError

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from volcano_core.cluster.processes import Server, free_ports
from volcano_core.cluster.programs import installed
from volcano_core.objects.meta import Manifest

PRODUCT_USER = "volcano-web"  # As powerful as `admin`, but the webhooks can tell the two apart.

_PACKAGES = ("kubernetes-server ==1.34.3", "etcd ==3.4.16")
_START_SECONDS = 600  # It first reads every pod.
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Each waits for work that only kube-controller-manager does.
_ADMISSION_PLUGINS_OFF = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"
# This etcd cannot tell the API server that an idle kind is up to date. A watch that names no resourceVersion
# would wait for that, and fail after three seconds.
_NO_WATCH_LISTS = "--feature-gates=WatchList=false"
# Files in the servers' working folder. etcd insists on the form of a host and port.
_ETCD_SOCKET = "unix://etcd.socket:0"
_PEER_SOCKET = "unix://etcd-peer.socket:0"


def kubernetes_program(name: str) -> Path:
    """The path of etcd, kube-apiserver, kube-scheduler or kube-controller-manager."""
    return installed(*_PACKAGES) / name


class ControlPlane:
    """Runs while it is entered. Its data, credentials and logs stay in `folder`, for the next start.

    There is no kubelet, so pods do not start. Only a `complete` one has kube-controller-manager and
    kube-scheduler; otherwise nothing collects the objects of a deleted owner or namespace. etcd asks for no
    credentials, so it listens on sockets inside the private folder; `open_etcd` gives it a loopback port.
    """

    etcd: Server
    api_server: Server

    def __init__(
        self,
        folder: Path,
        *,
        crds: bool = True,
        complete: bool = False,
        open_etcd: bool = False,
        api_server_flags: Sequence[str] = (),
    ) -> None:
        self.folder = folder.absolute()
        self.kubeconfig = self.folder / "kubeconfig"
        self.product_kubeconfig = self.folder / "product.kubeconfig"
        self.certificate = self.folder / "certificates" / "apiserver.crt"
        self.token = secrets.token_urlsafe()
        self._port, etcd_port = free_ports(2)
        self.url = f"https://127.0.0.1:{self._port}"
        self.etcd_url = f"http://127.0.0.1:{etcd_port}" if open_etcd else _ETCD_SOCKET
        self._crds = crds
        self._complete = complete
        self._clients: list[Server] = []
        self._flags = api_server_flags

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        self._write_credentials()
        with ExitStack() as stack:
            stack.callback(self.__exit__)
            self._start_etcd()
            self.start_api_server()
            if self._crds:
                self.install_crds()
            if self._complete:
                self._start_clients()
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers():
            server.stop()

    def check_running(self) -> None:
        for server in self._servers():
            server.check_running()

    def send(self, method: str, path: str, body: object = None) -> bytes:
        """One blocking call as the administrator; a PATCH is a merge patch. Raises HTTPError."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            self.url + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": content_type},
            method=method,
        )
        trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
        try:
            with opener.open(request, timeout=120) as response:
                reply: bytes = response.read()
        except HTTPError as error:
            error.add_note(f"{method} {path}: {error.read().decode(errors='replace')}")
            raise
        return reply

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Like `send`, with the reply decoded."""
        return json.loads(self.send(method, path, body))

    def start_api_server(self) -> None:
        """Also brings it back, at the same address, after `api_server.stop()`."""
        key = self.folder / "service-accounts.key"
        command: list[str | Path] = [
            kubernetes_program("kube-apiserver"),
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # Endpoints may not hold a loopback address.
            f"--secure-port={self._port}",
            f"--cert-dir={self.certificate.parent}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
            *(
                [_NO_WATCH_LISTS]
                if self._complete
                else [f"--disable-admission-plugins={_ADMISSION_PLUGINS_OFF}"]
            ),
            *self._flags,
        ]
        # It keeps no state, and a graceful stop waits for every open watch.
        self.api_server = Server(command, self.folder / "kube-apiserver.log", stop_signal=signal.SIGKILL)
        self.api_server.wait_until(partial(self.send, "GET", "/readyz"), _START_SECONDS)
        self.api_server.wait_until(partial(self.send, "GET", "/api/v1/namespaces/default"))

    def install_crds(self) -> None:
        from volcano_core.objects.crds import definitions

        self.define(definitions())

    def define(self, definitions: Sequence[Manifest]) -> None:
        """Creates or updates CustomResourceDefinitions, and waits until they are served."""
        for definition in definitions:
            try:
                self.send("POST", _CRDS, definition)
            except HTTPError as error:
                if error.code != 409:
                    raise
                path = f"{_CRDS}/{definition['metadata']['name']}"
                self.send("PUT", path, self.request("GET", path) | {"spec": definition["spec"]})
        for spec in (definition["spec"] for definition in definitions):
            path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}?limit=1"
            self.api_server.wait_until(partial(self.send, "GET", path))

    def _servers(self) -> list[Server]:
        """Those that were started, in the order in which to stop them."""
        core = (getattr(self, name, None) for name in ("api_server", "etcd"))
        return [*self._clients, *filter(None, core)]

    def _start_clients(self) -> None:
        self._start_client("kube-scheduler")
        manager = self._start_client(
            "kube-controller-manager",
            f"--root-ca-file={self.certificate}",
            f"--service-account-private-key-file={self.folder / 'service-accounts.key'}",
            f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",  # Or it makes one under /usr.
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        )
        manager.wait_until(partial(self.send, "GET", "/api/v1/namespaces/default/serviceaccounts/default"))

    def _start_client(self, name: str, *flags: str) -> Server:
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        command: list[str | Path] = [kubernetes_program(name), *common, *flags]
        self._clients.append(Server(command, self.folder / f"{name}.log", stop_signal=signal.SIGKILL))
        return self._clients[-1]

    def _start_etcd(self) -> None:
        command: list[str | Path] = [
            kubernetes_program("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={_PEER_SOCKET}",
            f"--initial-advertise-peer-urls={_PEER_SOCKET}",
            f"--initial-cluster=default={_PEER_SOCKET}",
            "--heartbeat-interval=20",  # A lone member need not wait a second to elect itself.
            "--election-timeout=100",
            f"--quota-backend-bytes={8 << 30}",
        ]
        self.etcd = Server(command, self.folder / "etcd.log")
        probe: list[str | Path] = [kubernetes_program("etcdctl"), f"--endpoints={self.etcd_url}"]
        probe += ["endpoint", "health"]
        self.etcd.wait_until(
            lambda: subprocess.run(probe, cwd=self.folder, capture_output=True).returncode == 0
        )

    def _write_credentials(self) -> None:
        key = self.folder / "service-accounts.key"
        if not key.exists():
            key.write_bytes(
                ec.generate_private_key(ec.SECP256R1()).private_bytes(
                    serialization.Encoding.PEM,
                    serialization.PrivateFormat.TraditionalOpenSSL,
                    serialization.NoEncryption(),
                )
            )
        shutil.rmtree(self.certificate.parent, ignore_errors=True)  # The API server's own last only a year.
        tokens = {"admin": self.token, PRODUCT_USER: secrets.token_urlsafe()}
        rows = (f"{token},{user},{user},system:masters\n" for user, token in tokens.items())
        (self.folder / "tokens.csv").write_text("".join(rows))
        self.kubeconfig.write_text(self._kubeconfig("admin", self.token))
        self.product_kubeconfig.write_text(self._kubeconfig(PRODUCT_USER, tokens[PRODUCT_USER]))

    def _kubeconfig(self, user: str, token: str) -> str:
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        return json.dumps(kubeconfig, indent=2)
