"""Latency and memory behind backlogs of several sizes, and while one is still being taken in."""

import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks import manifests
from benchmarks.client import collection, create
from benchmarks.contenders import Contender, Setup
from benchmarks.copies import MARK, Copies
from benchmarks.observer import Observer
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial, TrialError
from benchmarks.workloads.backlog import check_none_ran, digest_backlog, full_queue, probe_jobs, stuck_job
from tests.support.product import Product
from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.objects.kinds import JOB, POD_GROUP
from volcano_core.objects.meta import Manifest

_ORIGINALS = 100
_NODES = 1_000
_COPIES = (100, 300, 1_000)
_UNSEEN_COPIES = 300
_PROBES = 15
_BUSY_PERCENT = 10


@dataclass(frozen=True)
class _Depth:
    jobs: int
    first_bind: float  # Seconds from launch.
    milliseconds: list[float]
    megabytes: float | None

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def cells(self) -> tuple[float | None, ...]:
        return self.first_bind, self.median, max(self.milliseconds), self.megabytes


def depths(run: Run) -> Report:
    nodes = max(2, run.scaled(_NODES))

    def measure(copies: int, *, settled: bool) -> list[_Depth]:
        each = partial(_measure, run, copies * _ORIGINALS, settled)
        return [*run.compare(_backlog(nodes, copies, settled), each, Setup(), [Contender.PRODUCT]).values()]

    sizes = [run.scaled(copies) for copies in _COPIES]
    known = [depth for copies in sizes for depth in measure(copies, settled=True)]
    unseen = measure(run.scaled(_UNSEEN_COPIES), settled=False)
    slopes = _kilobytes_a_job(known)
    whole = len(known) == len(sizes)
    deepest = sizes[-1] * _ORIGINALS
    return Report(
        f"A four-pod Job behind up to {deepest:,} jobs that cannot run, on {nodes:,} nodes",
        ("Waiting", "Launch to first bind, s", "Median, ms", "Worst", "Peak MB", "kB for each further job"),
        [
            *((it.jobs, *it.cells, slope) for it, slope in zip(known, [None, *slopes], strict=False)),
            *((f"{it.jobs:,}, being taken in", *it.cells, None) for it in unseen),
        ],
        [
            Target(f"median behind {deepest:,}, ms", "at most", 200, known[-1].median if whole else None),
            Target(
                "memory for each further job, last step over first",
                "at most",
                1.25,
                ratio(slopes[-1], slopes[0]) if whole else None,
            ),
            Target("median while it is taken in, ms", "at most", 1_000, unseen[0].median if unseen else None),
        ],
    )


def waiting_jobs() -> list[Manifest]:
    """To be multiplied by `Copies`. As in a sweep, no two have the same command."""
    jobs = [stuck_job(index) for index in range(_ORIGINALS)]
    for job in jobs:
        name = job["metadata"]["name"] = f"{MARK}-{job['metadata']['name']}"
        job["spec"]["tasks"][0]["template"]["spec"]["containers"][0]["command"] = ["train", f"--run={name}"]
    return jobs


def settle(control_plane: ControlPlane) -> None:
    """Leaves the Jobs with the PodGroups, pods and statuses that the product gives them."""
    with (
        Product("--kubeconfig", control_plane.kubeconfig, "--components", "scheduler,controllers"),
        closing(Observer(control_plane, Path("/dev/null"))) as observer,
    ):
        groups = control_plane.request("GET", collection(POD_GROUP))["items"]
        expected = observer.stored(JOB) + sum("ownerReferences" not in each["metadata"] for each in groups)
        if not (
            observer.wait(lambda: observer.stored(POD_GROUP) >= expected, 300)
            and observer.wait_until_quiet(300)
        ):
            raise TrialError("the backlog did not settle")


def _backlog(nodes: int, copies: int, settled: bool) -> Path:
    objects = [*manifests.cluster(nodes), *full_queue(), *waiting_jobs()]
    name = f"{'deep' if settled else 'unseen'}-queue-{copies * _ORIGINALS}"
    return snapshot(name, objects, Copies(copies, settle if settled else None))


def _measure(run: Run, jobs: int, settled: bool, trial: Trial) -> _Depth:
    observer, launched = trial.bed.observer, trial.launched
    probe = partial(probe_jobs, trial, submit=lambda job: trial.bed.client.send([create(job)]))
    if not settled:
        trial.wait(lambda: observer.stored(POD_GROUP) > 1)
    probe(1, "probe-first")
    first_bind = min(observer.bind_times().values()) - launched.at
    if settled:
        digest_backlog(trial, jobs)
        _wait_until_idle(trial)
    milliseconds = probe(max(5, run.scaled(_PROBES)), "probe")
    if not settled and run.scale >= 1 and observer.stored(POD_GROUP) > jobs:
        raise TrialError("the backlog was taken in before the probes had ended")
    check_none_ran(trial)
    return _Depth(jobs, first_bind, milliseconds, launched.peak_megabytes())


def _wait_until_idle(trial: Trial) -> None:
    def idle() -> bool:
        before = trial.launched.cpu_seconds()
        time.sleep(2)
        return 100 * (trial.launched.cpu_seconds() - before) / 2 < _BUSY_PERCENT

    if not trial.wait(idle):
        raise TrialError("was still busy with a backlog that had not changed")


def _kilobytes_a_job(depths: Sequence[_Depth]) -> list[float | None]:
    return [
        ratio(1000 * (more.megabytes - fewer.megabytes), more.jobs - fewer.jobs)
        if more.megabytes and fewer.megabytes
        else None
        for fewer, more in pairwise(depths)
    ]
