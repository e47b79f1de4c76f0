"""The burst of one-pod Jobs, with the admission webhooks and without."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import psutil

from benchmarks import manifests
from benchmarks.client import create
from benchmarks.contenders import Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial
from benchmarks.workloads.jobs import burst_of_jobs, wait_until_working
from volcano_core.objects.meta import Manifest


@dataclass(frozen=True)
class _Result:
    rate: float
    product_ms: float  # Of CPU, for each job.
    api_server_ms: float


def overhead(run: Run) -> Report:
    jobs, nodes = burst_of_jobs(run)
    data = snapshot(f"jobs-{nodes}", manifests.cluster(nodes))
    results = {
        name: result
        for name, webhooks in (("off", False), ("on", True))
        for result in run.compare(
            data, partial(_measure, jobs), Setup(webhooks=webhooks), [Contender.PRODUCT]
        ).values()
    }
    rates = {name: result.rate for name, result in results.items()}
    return Report(
        f"{len(jobs):,} one-pod Jobs on {nodes:,} nodes, with and without webhooks",
        ("Webhooks", "Jobs/s", "Product CPU, ms a job", "API server CPU, ms a job"),
        [(name, it.rate, it.product_ms, it.api_server_ms) for name, it in results.items()],
        [
            Target(
                "share of the rate without webhooks",
                "at least",
                2 / 3,
                ratio(rates.get("on"), rates.get("off")),
            )
        ],
        [],
    )


def _measure(jobs: Sequence[Manifest], trial: Trial) -> _Result:
    assert trial.launched.product
    trial.launched.product.wait_until_ready()  # Until then the API server refuses Jobs.
    earlier = wait_until_working(trial)
    api_server = psutil.Process(trial.bed.control_plane.api_server.process.pid)

    def cpu_ms() -> list[float]:
        used = (trial.launched.cpu_seconds(), sum(api_server.cpu_times()[:2]))
        return [seconds * 1000 / len(jobs) for seconds in used]

    before, start = cpu_ms(), time.time()
    trial.bed.client.send([create(job) for job in jobs])
    binds = trial.wait_for_binds(len(earlier) + len(jobs))
    after = cpu_ms()
    return _Result(len(jobs) / (max(binds.values()) - start), after[0] - before[0], after[1] - before[1])
