"""A whole installation, with each component in a process of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import msgspec

from benchmarks import manifests
from benchmarks.client import Call, Client, create
from benchmarks.console.population import SHARED
from benchmarks.contenders import apart
from benchmarks.observer import Observer, audit_flags
from tests.support.product import Product
from tests.support.servers import scratch_folder
from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.cluster.simulated_nodes import node_manifest

_NODES = 20


@dataclass(frozen=True)
class Site:
    control_plane: ControlPlane
    observer: Observer
    processes: dict[str, Product]
    redis_url: str
    administrator: str  # Tokens.
    member: str

    @property
    def web(self) -> Product:
        return self.processes["web"]


@contextmanager
def installation() -> Iterator[Site]:
    """With kube-controller-manager, which collects the pods of deleted Jobs."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        log = folder / "binds.log"
        plane = ControlPlane(folder, complete=True, open_etcd=True, api_server_flags=audit_flags(log))
        stack.enter_context(plane)
        nodes = [
            node_manifest(f"node-{n}", cpu=64, memory="512Gi", gpus=8, model="H100") for n in range(_NODES)
        ]
        with Client(plane.url, plane.token, plane.certificate) as client:
            client.send(map(create, [*manifests.cluster(0), manifests.queue(SHARED), *nodes]))
        processes, redis_url = stack.enter_context(apart(plane))
        web = processes["web"]
        administrator, member = web.token("administrator", admin=True), web.token("member")
        tenant = {"name": "team", "namespaces": [manifests.NAMESPACE], "queues": [SHARED]}
        with Client(web.url, administrator) as rest:
            for path, body in (("", tenant), ("team/members/", {"username": "member", "role": "member"})):
                rest.send([Call("POST", f"/api/v1/tenants/{path}", msgspec.json.encode(body))])
        observer = stack.enter_context(closing(Observer(plane, log)))
        yield Site(plane, observer, processes, redis_url, administrator, member)
