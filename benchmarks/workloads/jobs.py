"""A burst of one-pod Jobs, from the first submission to the last bind, with every component running."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle
from pathlib import Path

from benchmarks import manifests
from benchmarks.bare import JobCalls
from benchmarks.client import create
from benchmarks.contenders import TAKING_JOBS, Contender, Setup
from benchmarks.report import Report, Target, progress, ratio
from benchmarks.testbed import restored, snapshot
from benchmarks.trial import Events, Run, Trial
from volcano_core.objects.meta import Manifest

_JOBS = 2_000
_NODES = 1_000
_POD = manifests.pod_spec(manifests.resources(4_000, 16_384, gpus=1))


@dataclass(frozen=True)
class _Result:
    bound: int
    rate: float
    start_up: float | None
    writes: Counter[str]
    cpu: float | None
    megabytes: float | None
    events: Events

    @property
    def writes_per_job(self) -> float:
        return self.writes.total() / self.bound


def burst_of_jobs(run: Run) -> tuple[list[Manifest], int]:
    """With the number of nodes."""
    return [manifests.job(f"job-{index}", 1, _POD) for index in range(run.scaled(_JOBS))], run.scaled(_NODES)


def burst(run: Run) -> Report:
    jobs, nodes = burst_of_jobs(run)
    data = snapshot(f"jobs-{nodes}", manifests.cluster(nodes))
    storing = _storing_rate(data, jobs)
    results = run.compare(data, partial(_measure, jobs, nodes), Setup(), TAKING_JOBS)
    product = results.get(Contender.PRODUCT)
    rates = {contender: result.rate for contender, result in results.items()}
    times_upstream = ratio(rates.get(Contender.PRODUCT), rates.get(Contender.UPSTREAM))
    return Report(
        f"{len(jobs):,} one-pod Jobs on {nodes:,} nodes, from Job to bound",
        ("", "Bound", "Jobs/s", "Launch to first bind, s", "Writes a job", "CPU s", "Peak MB", "Events"),
        [
            (
                contender,
                it.bound,
                it.rate,
                it.start_up,
                it.writes_per_job,
                it.cpu,
                it.megabytes,
                str(it.events),
            )
            for contender, it in results.items()
        ],
        [
            Target("times upstream's rate", "at least", 4, times_upstream),
            Target(
                "share of the storing rate", "at least", 0.25, ratio(rates.get(Contender.PRODUCT), storing)
            ),
            Target(
                "times the bare client's rate",
                "at least",
                0.85,
                ratio(rates.get(Contender.PRODUCT), rates.get(Contender.BARE)),
            ),
            Target("API writes a job", "at most", 8, product.writes_per_job if product else None),
            (product.events if product else Events()).target(),
            Target("times upstream's rate", "at least", 8, times_upstream, aim=True),
        ],
        [
            f"With nothing else running, the API server stores {storing:,.0f} Jobs/s.",
            *(f"Share of that rate, {contender}: {rate / storing:.2f}." for contender, rate in rates.items()),
            *(f"Writes a job, {contender}: {_itemised(it)}." for contender, it in results.items()),
        ],
    )


def _itemised(result: _Result) -> str:
    shares = ((write, count / result.bound) for write, count in result.writes.most_common())
    return ", ".join(f"{share:.2f} {write}" for write, share in shares if share >= 0.005)


def _storing_rate(data: Path, jobs: Sequence[Manifest]) -> float:
    progress("Timing how fast the API server stores Jobs")
    calls = [create(job) for job in jobs]
    with restored(data) as bed:
        start = time.monotonic()
        bed.client.send(calls)
        return len(jobs) / (time.monotonic() - start)


def wait_until_working(trial: Trial) -> dict[str, float]:
    """Has one pod bound, which is the one sign of readiness that every contender gives."""
    trial.bed.client.send([create(manifests.job("first", 1, _POD))])
    binds = trial.wait_for_binds(1)
    if trial.launched.product:
        trial.launched.product.wait_until_ready()
    trial.bed.observer.wait_until_quiet(10)
    return binds


def _measure(jobs: Sequence[Manifest], nodes: int, trial: Trial) -> _Result:
    client, observer = trial.bed.client, trial.bed.observer
    earlier: dict[str, float] = {}
    if trial.contender is Contender.BARE:
        in_turn = map(manifests.node_name, cycle(range(nodes)))
        plans = [JobCalls(job, in_turn) for job in jobs]
        chains = [list(chain(*plan.until_bound)) for plan in plans] + [plan.afterwards for plan in plans]
    else:
        earlier = wait_until_working(trial)
        chains = [[create(job)] for job in jobs]
    writes_before = observer.writes() + Counter({"POST jobs": len(jobs)})  # Submissions are the user's.
    cpu_before, start = trial.launched.cpu_seconds(), time.time()
    client.send_chains(chains)
    binds = trial.wait_for_binds(len(earlier) + len(jobs))
    bound = len(binds) - len(earlier)
    cpu = trial.launched.cpu_seconds() - cpu_before
    events = trial.wait_for_events(binds)
    return _Result(
        bound=bound,
        rate=bound / (max(binds.values()) - start),
        start_up=min(earlier.values()) - trial.launched.at if earlier else None,
        writes=observer.writes() - writes_before,
        cpu=cpu if trial.launched.servers else None,
        megabytes=trial.launched.peak_megabytes(),
        events=events,
    )
