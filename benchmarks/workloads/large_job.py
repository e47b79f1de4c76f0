"""One very large Job with the plugins that list all of its pods."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from benchmarks import manifests
from benchmarks.bare import JobCalls
from benchmarks.client import create
from benchmarks.contenders import TAKING_JOBS, Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial, TrialError
from benchmarks.workloads.jobs import wait_until_working
from volcano_core.objects.meta import Manifest

_NODES = 1_000
_PODS = 5_000
_POD = manifests.pod_spec(manifests.resources(4_000, 16_384, gpus=1))


@dataclass(frozen=True)
class _Result:
    seconds: float
    cpu: float | None
    megabytes: float | None


def start(run: Run) -> Report:
    nodes, pods = run.scaled(_NODES), run.scaled(_PODS)
    job = manifests.job("large", pods, _POD, plugins={"svc": [], "ssh": []})
    data = snapshot(f"jobs-{nodes}", manifests.cluster(nodes))
    results = run.compare(data, partial(_measure, job, pods, nodes), Setup(), TAKING_JOBS)
    seconds = {contender: it.seconds for contender, it in results.items()}
    against_upstream = ratio(seconds.get(Contender.PRODUCT), seconds.get(Contender.UPSTREAM))
    return Report(
        f"A Job of {pods:,} pods with svc and ssh on {nodes:,} nodes, from submission to the last bind",
        ("", "Seconds", "CPU s", "Peak MB"),
        [(contender, it.seconds, it.cpu, it.megabytes) for contender, it in results.items()],
        [Target("times upstream's time", "at most", 0.5, against_upstream)],
    )


def _measure(job: Manifest, pods: int, nodes: int, trial: Trial) -> _Result:
    bare = trial.contender is Contender.BARE
    earlier = {} if bare else wait_until_working(trial)
    stages = (
        JobCalls(job, map(manifests.node_name, cycle(range(nodes)))).until_bound if bare else [[create(job)]]
    )
    cpu_before, submitted = trial.launched.cpu_seconds(), time.time()
    for stage in stages:
        trial.bed.client.send(stage)
    binds = trial.wait_for_binds(len(earlier) + pods)
    if len(binds) < len(earlier) + pods:
        raise TrialError(f"bound {len(binds) - len(earlier):,} of {pods:,} pods in {trial.timeout:g} s")
    cpu = None if bare else trial.launched.cpu_seconds() - cpu_before
    return _Result(max(binds.values()) - submitted, cpu, trial.launched.peak_megabytes())
