"""Two replicas on a busy cluster, of which the leader is stopped or killed while Jobs keep coming."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count, pairwise

from benchmarks import manifests, running
from benchmarks.client import RefusedError, create
from benchmarks.contenders import Contender, Launched
from benchmarks.copies import Copies
from benchmarks.report import Report, Target, progress
from benchmarks.testbed import Testbed, restored, snapshot
from benchmarks.trial import Run, Trial, TrialError
from benchmarks.workloads.backlog import PROBE_POD, check_none_ran, full_queue
from benchmarks.workloads.deep_queue import settle, waiting_jobs
from tests.support.product import Product
from volcano_core.cluster.processes import ServerError

_RACKS = 200
_WAITING_PER_RACK = 5
_ENDINGS = (signal.SIGTERM, signal.SIGKILL, signal.SIGTERM)
_LIMITS = {signal.SIGTERM: ("a clean stop", 2), signal.SIGKILL: ("a kill", 20)}
_JOB_SECONDS = 0.1
_JOBS_BEFORE = 10
_JOBS_AFTER = 20


@dataclass(frozen=True)
class _Handover:
    ending: signal.Signals
    pause: float  # The longest between two binds.
    wait: float  # The longest from a Job's submission to its bind, for which its pod must be made too.


def handovers(run: Run) -> Report:
    racks = max(2, run.scaled(_RACKS))
    objects = [*manifests.cluster(1), *full_queue(), *running.rack(), *waiting_jobs()[:_WAITING_PER_RACK]]
    found: list[_Handover] = []
    try:
        with restored(snapshot(f"failover-{racks}", objects, Copies(racks, settle))) as bed:
            found += _hand_back_and_forth(bed, run.timeout)
    except (TrialError, ServerError, RefusedError) as error:
        run.failures.append(f"failover: {error}")

    def worst(ending: signal.Signals) -> float | None:
        return max((max(it.pause, it.wait) for it in found if it.ending is ending), default=None)

    return Report(
        f"Failover with {racks * running.PODS:,} running pods and {racks * _WAITING_PER_RACK:,} waiting Jobs",
        ("After", "Longest pause between binds, s", "Longest from submission to bound, s"),
        [(_LIMITS[it.ending][0], it.pause, it.wait) for it in found],
        [
            Target(f"new Jobs are bound again after {what}, s", "at most", limit, worst(ending))
            for ending, (what, limit) in _LIMITS.items()
        ],
    )


def _hand_back_and_forth(bed: Testbed, timeout: float) -> Iterator[_Handover]:
    replica = partial(
        Product, "--kubeconfig", bed.control_plane.kubeconfig, "--components", "scheduler,controllers"
    )
    names = (f"probe-{number}" for number in count())
    with ExitStack() as stack:
        leader = stack.enter_context(replica())
        for ending in _ENDINGS:
            progress(f"failover, {_LIMITS[ending][0]}")
            standby = stack.enter_context(replica())
            trial = Trial(
                Contender.PRODUCT, bed, Launched(time.time(), [standby.server], standby, ""), timeout
            )
            bed.observer.wait_until_quiet(timeout)
            yield _hand_over(trial, leader, ending, names)
            leader = standby
        check_none_ran(trial)
        trial.verify()


def _hand_over(trial: Trial, leader: Product, ending: signal.Signals, names: Iterator[str]) -> _Handover:
    observer, deadline = trial.bed.observer, time.time() + trial.timeout
    before, submitted = observer.bound(), {}

    def submit() -> None:
        name = next(names)
        submitted[f"{name}-worker-0"] = time.time()
        trial.bed.client.send([create(manifests.job(name, 1, PROBE_POD))])
        time.sleep(_JOB_SECONDS)

    for _ in range(_JOBS_BEFORE):
        submit()
    leader.server.process.send_signal(ending)
    while leader.server.process.poll() is None and time.time() < deadline:
        submit()
    enough = before + len(submitted) + _JOBS_AFTER  # So that some are the standby's work alone.
    while observer.bound() < enough and time.time() < deadline:
        submit()
    binds = trial.wait_for_binds(before + len(submitted))
    pause = max(later - earlier for earlier, later in pairwise(sorted(map(binds.__getitem__, submitted))))
    return _Handover(ending, pause, max(binds[pod] - at for pod, at in submitted.items()))
