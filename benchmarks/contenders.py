"""Launches each scheduler, and reads what its processes use."""

import json
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.product import Product
from tests.support.servers import postgres, redis_server
from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.cluster.control_plane import ControlPlane, kubernetes_program
from volcano_core.cluster.processes import Server, free_ports
from volcano_core.objects.meta import Manifest
from volcano_core.objects.shards import AGENT_SCHEDULER
from volcano_web.process.options import COMPONENTS

UPSTREAM_PROGRAMS = ("vc-scheduler", "vc-controller-manager")
UPSTREAM_AGENT_SCHEDULER = "vc-agent-scheduler"
_UNLIMITED = 1_000_000  # Requests a second.
_PROCESSES = ("scheduler", "controllers", "web", "projector", "tasks,beat")
_WITHOUT_EVICTION = {"enablePreemptable": False}
HELM_CONFIGURATION: Manifest = {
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


VOLCANOS = (Contender.PRODUCT, Contender.UPSTREAM)
TAKING_JOBS = (*VOLCANOS, Contender.BARE)  # kube-scheduler knows no Volcano Job.


@dataclass(frozen=True)
class Launched:
    at: float
    servers: list[Server]
    product: Product | None
    metrics_url: str

    def check_running(self) -> None:
        for server in self.servers:
            server.check_running()

    def outgrows_machine(self) -> bool:
        """Whether it holds half of the memory, so that the API server's share is in danger."""
        held = sum(psutil.Process(server.process.pid).memory_info().rss for server in self.servers)
        return held > psutil.virtual_memory().total / 2

    def pause(self) -> None:
        for process in self._processes():
            process.suspend()

    def cpu_seconds(self) -> float:
        """Used since launch."""
        total = 0.0
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                used = process.cpu_times()
                total += used.user + used.system + used.children_user + used.children_system
        return total

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the scheduler's samples that have these labels."""
        with build_opener(ProxyHandler({})).open(self.metrics_url, timeout=60) as response:
            lines = [line for line in response.read().decode().splitlines() if line.startswith(name)]
        samples = [
            sample for family in text_string_to_metric_families("\n".join(lines)) for sample in family.samples
        ]
        return sum(
            each.value for each in samples if each.name == name and labels.items() <= each.labels.items()
        )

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


@dataclass(frozen=True)
class Setup:
    scheduler_only: bool = False
    configuration: Manifest | None = None  # For both Volcanos, in place of each one's default.
    policies: Mapping[str, Manifest] = field(default_factory=dict)
    agent_workers: int = 0  # If set, the pods name the agent scheduler, which upstream runs with this many.
    webhooks: bool = False  # For the product only.


@contextmanager
def launch(
    contender: Contender, control_plane: ControlPlane, upstream: Path | None, setup: Setup
) -> Iterator[Launched]:
    """Does not wait for readiness. The bare client has no process to launch."""
    with ExitStack() as stack:
        at, product, servers = time.time(), None, []
        configuration = _write_configuration(control_plane.folder / "scheduler", setup)
        [metrics_port] = free_ports(1)
        if contender is Contender.PRODUCT:
            flags = ["--components", "scheduler"] if setup.scheduler_only else []
            flags += [f"--scheduler-conf={configuration}"] if setup.configuration else []
            if setup.webhooks:
                flags += [f"--components={','.join(COMPONENTS)}", *_register_webhooks(control_plane)]
            product = Product("--kubeconfig", control_plane.kubeconfig, *flags)
            metrics_port = product.port
            stack.callback(product.close)
            product.start(wait=False)
            servers.append(product.server)
        for command in _commands(contender, control_plane, upstream, setup, configuration, metrics_port):
            server = Server(command, control_plane.folder / f"{Path(command[0]).name}.log")
            stack.callback(server.stop, grace=0)
            servers.append(server)
        yield Launched(at, servers, product, f"http://127.0.0.1:{metrics_port}/metrics")


@contextmanager
def apart(control_plane: ControlPlane, *, webhooks: bool = False) -> Iterator[tuple[dict[str, Product], str]]:
    """The product with each component in a process of its own, ready; and the URL of their Redis."""
    flags: dict[str, Sequence[str]] = dict.fromkeys(_PROCESSES, ())
    if webhooks:
        flags["webhooks"] = _register_webhooks(control_plane)
    with ExitStack() as stack:
        env = {
            "VOLCANO_WEB_DATABASE_URL": stack.enter_context(postgres()),
            "VOLCANO_WEB_REDIS_URL": stack.enter_context(redis_server()),
            "VOLCANO_WEB_SECRET_KEY": secrets.token_hex(32),
        }
        processes = {
            parts: stack.enter_context(
                Product("--kubeconfig", control_plane.kubeconfig, "--components", parts, *more, env=env)
            )
            for parts, more in flags.items()
        }
        yield processes, env["VOLCANO_WEB_REDIS_URL"]


def _register_webhooks(control_plane: ControlPlane) -> list[str]:
    """Returns the flags that serve them, with the API server's certificate, which is for the same address."""
    [port], certificate = free_ports(1), control_plane.certificate
    for each in webhook_configurations(
        url=f"https://127.0.0.1:{port}", ca_bundle=certificate.read_bytes(), trusted_users=["admin"]
    ):
        control_plane.send("POST", f"/apis/{each['apiVersion']}/{each['kind'].lower()}s", each)
    return [
        f"--webhook-port={port}",
        f"--tls-cert-file={certificate}",
        f"--tls-key-file={certificate.with_suffix('.key')}",
    ]


def _write_configuration(folder: Path, setup: Setup) -> Path:
    folder.mkdir()
    for name, policy in setup.policies.items():
        (folder / f"{name}.conf").write_text(json.dumps(policy))
    file = folder / "volcano-scheduler.conf"
    file.write_text(json.dumps(setup.configuration or HELM_CONFIGURATION))
    return file


def _commands(
    contender: Contender,
    control_plane: ControlPlane,
    upstream: Path | None,
    setup: Setup,
    configuration: Path,
    metrics_port: int,
) -> Iterator[list[str | Path]]:
    if contender is Contender.KUBE_SCHEDULER:
        connection = {"kubeconfig": str(control_plane.kubeconfig), "qps": _UNLIMITED, "burst": _UNLIMITED}
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": connection,
            "leaderElection": {"leaderElect": False},
            # So that it gets the very same pods.
            "profiles": [{"schedulerName": AGENT_SCHEDULER if setup.agent_workers else "volcano"}],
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
        metrics = ["--enable-metrics", f"--listen-address=127.0.0.1:{metrics_port}"]
        if setup.agent_workers:
            workers = f"--scheduler-worker-count={setup.agent_workers}"
            yield [upstream / UPSTREAM_AGENT_SCHEDULER, *common, *metrics, workers, "--cache-dumper=false"]
            return
        yield [scheduler, *common, *metrics, f"--scheduler-conf={configuration}", "--cache-dumper=false"]
        if not setup.scheduler_only:
            yield [controllers, *common, "--worker-threads-for-gc=5"]
