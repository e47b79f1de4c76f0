"""How long a small Job takes, and what waiting costs, behind many jobs that cannot run."""

import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import msgspec

from benchmarks import manifests
from benchmarks.bare import JobCalls
from benchmarks.client import Call, Client, create
from benchmarks.contenders import TAKING_JOBS, Contender, Setup
from benchmarks.report import Report, Target
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial, TrialError
from volcano_core.objects.kinds import POD_GROUP
from volcano_core.objects.meta import Manifest

_NODES = 1_000
_AIM_BACKLOG = 50_000
_IDLE_SECONDS = 30
_PROBES = 31
_PROBING_SECONDS = 60  # A slow contender gets fewer probes.
_PROBE_PODS = 4
# No GPU: upstream admits the hopeless jobs until they fill the queue's GPUs, and would then never admit it.
PROBE_POD = manifests.pod_spec(manifests.resources(100, 256))


@dataclass(frozen=True)
class _Result:
    milliseconds: list[float]
    through_rest: float | None = None
    quiet_after: float | str | None = None
    idle_percent: float | None = None
    megabytes: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)


def latency(run: Run) -> Report:
    nodes, waiting = max(2, run.scaled(_NODES)), run.scaled(run.backlog)
    objects = [*manifests.cluster(nodes), *full_queue(), *map(stuck_job, range(waiting))]
    results = run.compare(
        snapshot(f"backlog-{waiting}", objects), partial(_measure, run, nodes, waiting), Setup(), TAKING_JOBS
    )
    product = results.get(Contender.PRODUCT)
    median = product.median if product else None
    return Report(
        f"A four-pod Job behind {waiting:,} jobs that cannot run, on {nodes:,} nodes",
        (
            "",
            "Probes",
            "Median, ms",
            "Worst",
            "Median by REST",
            "Launch to quiet, s",
            "Idle CPU, %",
            "Peak MB",
        ),
        [
            (
                contender,
                len(it.milliseconds),
                it.median,
                max(it.milliseconds),
                it.through_rest,
                it.quiet_after,
                it.idle_percent,
                it.megabytes,
            )
            for contender, it in results.items()
        ],
        [
            Target("median from submit to bound, ms", "at most", 100, median),
            Target("the same through REST, ms", "at most", 100, product.through_rest if product else None),
            Target(
                "% of a core while nothing changes", "under", 5, product.idle_percent if product else None
            ),
            Target(
                f"median behind {_AIM_BACKLOG:,} jobs, ms",
                "at most",
                50,
                median if waiting >= _AIM_BACKLOG else None,
                aim=True,
            ),
        ],
    )


def full_queue() -> list[Manifest]:
    """A queue whose whole capability is held by one running pod."""
    requests = manifests.resources(1_000, 1_024, gpus=8)
    running = {"status": {"phase": "Running"}}
    spec = manifests.pod_spec(requests, nodeName=manifests.node_name(0))
    return [
        manifests.queue("full", capability={manifests.GPU: "8"}),
        manifests.pod_group("holder", 1, requests, queue="full") | running,
        manifests.pod("holder", "holder", spec) | running,
    ]


def stuck_job(index: int) -> Manifest:
    def spec(gpus: int, **more: object) -> Manifest:
        return manifests.pod_spec(manifests.resources(1_000, 1_024 + index % 50 * 64, gpus), **more)

    match index % 3:
        case 0:
            return manifests.job(f"over-quota-{index}", 1, spec(1), queue="full")
        case 1:
            return manifests.job(f"too-large-{index}", 1, spec(9))
    return manifests.job(f"no-such-zone-{index}", 1, spec(1, nodeSelector={manifests.ZONE: "nowhere"}))


def _measure(run: Run, nodes: int, waiting: int, trial: Trial) -> _Result:
    client, launched = trial.bed.client, trial.launched
    probe = partial(probe_jobs, trial, max(5, run.scaled(_PROBES)))
    if trial.contender is Contender.BARE:
        spread = map(manifests.node_name, cycle(range(nodes)))
        return _Result(probe("probe", lambda job: JobCalls(job, spread).send(client)))
    quiet_after = digest_backlog(trial, waiting)
    idle_percent = _idle_percent(trial, max(5, run.scaled(_IDLE_SECONDS)))
    milliseconds = probe("probe", lambda job: client.send([create(job)]))
    through_rest = None
    if launched.product:
        path = f"/api/v1/namespaces/{manifests.NAMESPACE}/jobs/"
        with Client(launched.product.url, launched.product.token("bench-admin", admin=True)) as rest:
            through_rest = statistics.median(
                probe("probe-rest", lambda job: rest.send([Call("POST", path, msgspec.json.encode(job))]))
            )
    check_none_ran(trial)
    return _Result(milliseconds, through_rest, quiet_after, idle_percent, launched.peak_megabytes())


def check_none_ran(trial: Trial) -> None:
    if wrong := [pod for pod in trial.bed.observer.bind_times() if not pod.startswith("probe")]:
        raise TrialError(f"bound {len(wrong):,} pods that cannot run, such as {wrong[0]}")


def digest_backlog(trial: Trial, waiting: int) -> float | str:
    """Waits until every Job has its PodGroup and the writes have died down."""
    observer = trial.bed.observer
    if not trial.wait(lambda: observer.stored(POD_GROUP) > waiting):
        raise TrialError(f"made {observer.stored(POD_GROUP) - 1:,} of {waiting:,} PodGroups in time")
    if trial.launched.product:
        trial.launched.product.wait_until_ready()
    quiet = observer.wait_until_quiet(trial.timeout / 2)
    elapsed = time.time() - trial.launched.at
    return elapsed if quiet else f"over {elapsed:.0f}"


def _idle_percent(trial: Trial, seconds: float) -> float:
    before = trial.launched.cpu_seconds()
    time.sleep(seconds)
    return 100 * (trial.launched.cpu_seconds() - before) / seconds


def probe_jobs(trial: Trial, count: int, prefix: str, submit: Callable[[Manifest], None]) -> list[float]:
    """Submits Jobs one at a time, and returns the milliseconds until each one's last pod was bound."""
    observer, pauses = trial.bed.observer, random.Random(1)
    deadline = time.time() + _PROBING_SECONDS
    milliseconds: list[float] = []
    while len(milliseconds) < count and (time.time() < deadline or len(milliseconds) < 3):
        time.sleep(pauses.uniform(0.1, 1.1))  # Falls anywhere in a one-second scheduling period.
        job = manifests.job(f"{prefix}-{len(milliseconds)}", _PROBE_PODS, PROBE_POD)
        expected, submitted = observer.bound() + _PROBE_PODS, time.time()
        submit(job)
        binds = trial.wait_for_binds(expected)
        if len(binds) < expected:
            raise TrialError(f"did not bind {job['metadata']['name']} in {trial.timeout:g} s")
        milliseconds.append(1000 * (max(binds.values()) - submitted))
    return milliseconds
