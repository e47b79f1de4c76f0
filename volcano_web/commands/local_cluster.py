"""`volcano-web local-cluster`: a real control plane with simulated nodes, and the product running on it."""

import asyncio
import fcntl
import logging
import signal
import sys
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import uvloop

from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.cluster.control_plane import PRODUCT_USER, ControlPlane
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.processes import Server, ServerError, free_ports
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import CONTROL_PLANE, GPU_MODEL
from volcano_web import environment
from volcano_web.commands.local_cluster_options import LocalClusterOptions
from volcano_web.process.options import Options, parse_options

_NODES = "/api/v1/nodes"
_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_OURS = "app.kubernetes.io/managed-by"  # Tells our objects from those that the user adds.
_MANAGER = "volcano-web-local-cluster"
_OUR_OBJECTS = f"?labelSelector={_OURS}%3D{_MANAGER}"

# Otherwise the API server calls a webhook at its Service's address, which here leads out of the machine.
_BY_ENDPOINTS = "--enable-aggregator-routing=true"


def run(options: LocalClusterOptions) -> int:
    """Runs until SIGTERM or SIGINT, and returns the exit status."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = environment.data_dir() / "local-cluster"
    try:
        with ExitStack() as stack:
            stack.enter_context(_locked(folder))
            plane = stack.enter_context(ControlPlane(folder, complete=True, api_server_flags=[_BY_ENDPOINTS]))
            checks = [plane.check_running]
            _set_nodes(plane, options)
            _unregister_webhooks(plane)
            if not options.bare:
                checks.append(stack.enter_context(_product(plane, options.up_arguments)).check_running)
            stack.callback(_ignore_signals)
            uvloop.run(_simulate(plane.kubeconfig, options.start_seconds, checks))
    except KeyboardInterrupt:
        pass
    except (ServerError, OSError) as error:
        print(f"volcano-web local-cluster: {error}", *getattr(error, "__notes__", []), file=sys.stderr)
        return 1
    return 0


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(
                f"one is already running in {folder}; give another its own VOLCANO_WEB_DATA_DIR"
            ) from None
        yield


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the stop short."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)


def _nodes(options: LocalClusterOptions) -> Iterator[Manifest]:
    """The workers and, as kubeadm and kind make one, a tainted node that counts in the cluster's size."""
    make = partial(node_manifest, cpu=options.cpu, memory=options.memory)
    taints = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]
    yield make("control-plane", labels={_OURS: _MANAGER, CONTROL_PLANE: ""}) | {"spec": {"taints": taints}}
    model = options.gpu_model if options.gpus else ""
    for number in range(1, options.nodes + 1):
        yield make(f"node-{number}", gpus=options.gpus, model=model, labels={_OURS: _MANAGER})


def _set_nodes(plane: ControlPlane, options: LocalClusterOptions) -> None:
    """Nodes of an earlier start keep their pods, taints and added labels."""
    nodes = {node["metadata"]["name"]: node for node in _nodes(options)}
    earlier = {node["metadata"]["name"] for node in plane.request("GET", _NODES + _OUR_OBJECTS)["items"]}
    for name in earlier.difference(nodes):
        plane.send("DELETE", f"{_NODES}/{name}")
    for name, node in nodes.items():
        if name not in earlier:
            plane.send("POST", _NODES, node)
            continue
        stored = plane.request("GET", f"{_NODES}/{name}")["metadata"]["labels"]
        stored.pop(GPU_MODEL, None)
        node["metadata"]["labels"] = stored | node["metadata"]["labels"]
        plane.send("PUT", f"{_NODES}/{name}/status", node)


def _unregister_webhooks(plane: ControlPlane) -> None:
    """Those of an earlier start name a port on which nothing listens now."""
    for kind in ("mutatingwebhookconfigurations", "validatingwebhookconfigurations"):
        plane.send("DELETE", f"{_ADMISSION}/{kind}{_OUR_OBJECTS}")


def _register_webhooks(plane: ControlPlane, port: int, options: Options) -> None:
    for configuration in webhook_configurations(
        ca_bundle=plane.certificate.read_bytes(),
        url=f"https://127.0.0.1:{port}",
        scheduler_names=options.scheduler_names,
        trusted_users=[PRODUCT_USER],
        every_pod=True,
    ):
        configuration["metadata"]["labels"] = {_OURS: _MANAGER}
        plane.send("POST", f"{_ADMISSION}/{configuration['kind'].lower()}s", configuration)


@contextmanager
def _product(plane: ControlPlane, arguments: list[str]) -> Iterator[Server]:
    port, webhook_port = free_ports(2)
    _register_webhooks(plane, webhook_port, parse_options(arguments))
    command = [
        *(sys.executable, "-m", "volcano_web", "up"),
        f"--kubeconfig={plane.product_kubeconfig}",
        "--components=scheduler,controllers,hypernode,webhooks",
        f"--port={port}",
        f"--webhook-port={webhook_port}",
        # The API server's certificate is for the same address.
        f"--tls-cert-file={plane.certificate}",
        f"--tls-key-file={plane.certificate.with_suffix('.key')}",
        *arguments,
    ]
    url = f"http://127.0.0.1:{port}"
    with Server(command, plane.folder / "volcano-web.log", name="volcano-web up") as product:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        product.wait_until(lambda: direct.open(f"{url}/readyz", timeout=5).close() is None)
        print(f"Metrics are at {url}/metrics", file=sys.stderr)
        yield product


async def _simulate(kubeconfig: Path, start_seconds: int, checks: Sequence[Callable[[], None]]) -> None:
    """Serves the nodes until a signal arrives or a server ends."""
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    cluster = KubernetesCluster(kubeconfig)
    nodes = asyncio.create_task(SimulatedNodes(cluster, start_seconds=start_seconds, heartbeats=True).run())
    stopped = asyncio.create_task(stopping.wait())
    print(f"The cluster is ready; logs are in {kubeconfig.parent}. Its kubeconfig:", file=sys.stderr)
    print(kubeconfig, flush=True)
    try:
        while not (await asyncio.wait([nodes, stopped], timeout=2, return_when=asyncio.FIRST_COMPLETED))[0]:
            for check in checks:
                check()
        if nodes.done():
            nodes.result()
    finally:
        nodes.cancel()
        await asyncio.wait([nodes])
        await cluster.close()
