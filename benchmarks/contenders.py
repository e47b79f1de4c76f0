"""Launches each scheduler, and reads what its processes use."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import psutil

from tests.support.product import Product
from volcano_core.cluster.control_plane import ControlPlane, kubernetes_program
from volcano_core.cluster.processes import Server

UPSTREAM_PROGRAMS = ("vc-scheduler", "vc-controller-manager")
_UNLIMITED = 1_000_000  # Requests a second.
_WITHOUT_EVICTION = {"enablePreemptable": False}
_HELM_DEFAULT_CONFIGURATION = {
    "actions": "enqueue, allocate, backfill",
    "tiers": [
        {"plugins": [{"name": "priority"}, {"name": "gang", **_WITHOUT_EVICTION}, {"name": "conformance"}]},
        {
            "plugins": [
                {"name": "overcommit"},
                {"name": "drf", **_WITHOUT_EVICTION},
                *({"name": name} for name in ("predicates", "proportion", "nodeorder", "binpack")),
            ]
        },
    ],
}


class Contender(StrEnum):
    PRODUCT = "volcano-web"
    KUBE_SCHEDULER = "kube-scheduler"
    UPSTREAM = "upstream"
    BARE = "bare"


@dataclass(frozen=True)
class Launched:
    at: float
    servers: list[Server]
    product: Product | None

    def check_running(self) -> None:
        for server in self.servers:
            server.check_running()

    def cpu_seconds(self) -> float:
        """Used since launch."""
        total = 0.0
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                used = process.cpu_times()
                total += used.user + used.system + used.children_user + used.children_system
        return total

    def peak_megabytes(self) -> float | None:
        """The sum of each process's highest resident size; None where the kernel does not keep that."""
        peaks: list[str] = []
        for process in self._processes():
            with suppress(OSError):
                peaks += re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
        return sum(map(int, peaks)) * 1024 / 1e6 if peaks else None

    def _processes(self) -> list[psutil.Process]:
        self.check_running()
        parents = [psutil.Process(server.process.pid) for server in self.servers]
        return [process for parent in parents for process in (parent, *parent.children(recursive=True))]


@contextmanager
def launch(
    contender: Contender, control_plane: ControlPlane, *, upstream: Path | None, scheduler_only: bool
) -> Iterator[Launched]:
    """Does not wait for readiness. The bare client has no process to launch."""
    with ExitStack() as stack:
        at, product, servers = time.time(), None, []
        if contender is Contender.PRODUCT:
            components = ["--components", "scheduler"] if scheduler_only else []
            product = Product("--kubeconfig", control_plane.kubeconfig, *components)
            stack.callback(product.close)
            product.start(wait=False)
            servers.append(product.server)
        for command in _commands(contender, control_plane, upstream, scheduler_only):
            server = Server(command, control_plane.folder / f"{Path(command[0]).name}.log")
            stack.callback(server.stop, grace=0)
            servers.append(server)
        yield Launched(at, servers, product)


def _commands(
    contender: Contender, control_plane: ControlPlane, upstream: Path | None, scheduler_only: bool
) -> Iterator[list[str | Path]]:
    configuration = control_plane.folder / "scheduler.json"
    if contender is Contender.KUBE_SCHEDULER:
        connection = {"kubeconfig": str(control_plane.kubeconfig), "qps": _UNLIMITED, "burst": _UNLIMITED}
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": connection,
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": "volcano"}],  # So that it gets the very same pods.
        }
        configuration.write_text(json.dumps(settings))
        yield [kubernetes_program("kube-scheduler"), f"--config={configuration}", "--secure-port=0"]
    elif contender is Contender.UPSTREAM and upstream:
        scheduler, controllers = (upstream / name for name in UPSTREAM_PROGRAMS)
        common = [
            f"--kubeconfig={control_plane.kubeconfig}",
            f"--kube-api-qps={_UNLIMITED}",
            f"--kube-api-burst={_UNLIMITED}",
            "--leader-elect=false",
        ]
        configuration.write_text(json.dumps(_HELM_DEFAULT_CONFIGURATION))
        yield [scheduler, *common, f"--scheduler-conf={configuration}", "--cache-dumper=false"]
        if not scheduler_only:
            yield [controllers, *common, "--worker-threads-for-gc=5"]
