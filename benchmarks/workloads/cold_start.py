"""The scheduler alone, launched on a large cluster that is busy already."""

from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import manifests, running
from benchmarks.contenders import Contender, Setup
from benchmarks.copies import Copies
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial

_RACKS = 1_000
_GANG = 16
_SCHEDULERS = (Contender.PRODUCT, Contender.KUBE_SCHEDULER, Contender.UPSTREAM)


@dataclass(frozen=True)
class _Start:
    seconds: float | None = None
    cpu: float | None = None
    server_cpu: float | None = None
    megabytes: float | None = None


def first_bind(run: Run) -> Report:
    racks = run.scaled(_RACKS)
    results = run.compare(busy_cluster(racks), _measure, Setup(scheduler_only=True), _SCHEDULERS)
    product, upstream = (results.get(each, _Start()) for each in (Contender.PRODUCT, Contender.UPSTREAM))
    return Report(
        f"A cold start on {racks * running.NODES:,} nodes with {racks * running.PODS:,} running pods",
        ("", "Launch to first bind, s", "CPU s", "API server's CPU s", "Peak MB"),
        [(contender, it.seconds, it.cpu, it.server_cpu, it.megabytes) for contender, it in results.items()],
        [
            Target("launch to first bind, s", "at most", 20, product.seconds),
            Target("times upstream's time", "under", 1, ratio(product.seconds, upstream.seconds)),
            Target("peak memory, MB", "under", 1_000, product.megabytes),
            Target("times upstream's memory", "under", 0.5, ratio(product.megabytes, upstream.megabytes)),
        ],
    )


def busy_cluster(racks: int) -> Path:
    spec = manifests.pod_spec(manifests.resources(4_000, 16_384, gpus=1))
    gang = manifests.pod_group("gang", _GANG, manifests.resources(4_000 * _GANG, 16_384 * _GANG, _GANG))
    pods = [manifests.pod(f"gang-{index}", "gang", spec) for index in range(_GANG)]
    objects = [*manifests.cluster(0), *running.rack(), gang, *pods]
    return snapshot(f"cold-start-{racks}", objects, Copies(racks))


def _measure(trial: Trial) -> _Start:
    server = psutil.Process(trial.bed.control_plane.api_server.process.pid)
    before = sum(server.cpu_times()[:2])
    binds = trial.wait_for_binds(_GANG)
    launched, served = trial.launched, sum(server.cpu_times()[:2]) - before
    return _Start(
        min(binds.values()) - launched.at, launched.cpu_seconds(), served, launched.peak_megabytes()
    )
