"""A real etcd and kube-apiserver on loopback, with Volcano's CRDs."""

import json
import secrets
import signal
import ssl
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

_PACKAGES = ("kubernetes-server ==1.34.3", "etcd ==3.4.16")
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# Each waits for work that only kube-controller-manager does.
_ADMISSION_PLUGINS_OFF = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"


def kubernetes_program(name: str) -> Path:
    """The path of etcd, kube-apiserver, kube-scheduler or kube-controller-manager."""
    return installed(*_PACKAGES) / name


class ControlPlane:
    """Runs while it is entered. Its data, credentials and logs stay in `folder`, for the next start.

    There is no kubelet and no controller manager: pods do not start, and nothing collects the objects of a
    deleted owner or namespace. etcd's writes are as durable as `folder` is, and any local user can reach it.
    """

    etcd: Server
    api_server: Server

    def __init__(self, folder: Path, *, crds: bool = True, api_server_flags: Sequence[str] = ()) -> None:
        self.folder = folder.absolute()
        self.kubeconfig = self.folder / "kubeconfig"
        self.certificate = self.folder / "certificates" / "apiserver.crt"
        self.token = secrets.token_urlsafe()
        self._port, etcd_port, peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{self._port}"
        self.etcd_url = f"http://127.0.0.1:{etcd_port}"
        self._peer_url = f"http://127.0.0.1:{peer_port}"
        self._crds = crds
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
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for name in ("api_server", "etcd"):
            if server := getattr(self, name, None):
                server.stop()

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
            f"--disable-admission-plugins={_ADMISSION_PLUGINS_OFF}",
            *self._flags,
        ]
        # It keeps no state, and a graceful stop waits for every open watch.
        self.api_server = Server(command, self.folder / "kube-apiserver.log", stop_signal=signal.SIGKILL)
        self.api_server.wait_until(partial(self.send, "GET", "/readyz"))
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

    def _start_etcd(self) -> None:
        command: list[str | Path] = [
            kubernetes_program("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={self._peer_url}",
            f"--initial-advertise-peer-urls={self._peer_url}",
            f"--initial-cluster=default={self._peer_url}",
            "--heartbeat-interval=20",  # A lone member need not wait a second to elect itself.
            "--election-timeout=100",
            f"--quota-backend-bytes={8 << 30}",
        ]
        self.etcd = Server(command, self.folder / "etcd.log")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.etcd.wait_until(lambda: direct.open(f"{self.etcd_url}/health", timeout=5).read())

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
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
            "current-context": "local",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig, indent=2))
