"""Pods of the agent scheduler: the rate for a backlog of them, and then how long a new one waits."""

import os
import random
import statistics
import time
from dataclasses import dataclass
from functools import partial

from benchmarks import bare, manifests
from benchmarks.client import bind, create
from benchmarks.contenders import UPSTREAM_AGENT_SCHEDULER, Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Events, Run, Trial
from benchmarks.workloads.binding import Binding, measure_binding
from volcano_core.objects.kinds import POD
from volcano_core.objects.meta import Manifest
from volcano_core.objects.shards import AGENT_SCHEDULER

_NODES = 5_000
_PODS_PER_NODE = 2
_WORKERS = (1, 2, 4, 8)  # Upstream is rated by the best of these.
_SPARSE, _STEADY = 10, 100  # New pods a second.
_PROBES = {_SPARSE: 100, _STEADY: 500}
_SPEC = manifests.pod_spec(manifests.resources(1_000, 2_048), schedulerName=AGENT_SCHEDULER)


@dataclass(frozen=True)
class _Result:
    backlog: Binding
    writes: float  # For each pod.
    waits: dict[int, list[float]]  # Milliseconds, by the rate of arrival.

    def median(self, rate: int) -> float:
        return statistics.median(self.waits[rate])

    @property
    def row(self) -> tuple[float | str | None, ...]:
        waits = [(self.median(r), statistics.quantiles(self.waits[r], n=20)[-1]) for r in _PROBES]
        return (
            self.backlog.rate,
            self.backlog.cpu,
            self.writes,
            str(self.backlog.events),
            *waits[0],
            *waits[1],
        )


def fast_path(run: Run) -> Report:
    nodes = run.scaled(_NODES)
    placement = {f"agent-{i}": manifests.node_name(i % nodes) for i in range(nodes * _PODS_PER_NODE)}
    data = snapshot(f"agent-pods-{len(placement)}", [*manifests.cluster(nodes), *map(_pod, placement)])

    def compare(workers: int, *among: Contender) -> dict[Contender, _Result]:
        setup = Setup(scheduler_only=True, agent_workers=workers)
        return run.compare(data, partial(_measure, run, placement), setup, among)

    results = compare(1, Contender.PRODUCT, Contender.KUBE_SCHEDULER, Contender.BARE)
    can_run = run.upstream and os.access(run.upstream / UPSTREAM_AGENT_SCHEDULER, os.X_OK)
    upstream = {
        f"upstream, workers: {workers}": result
        for workers in (_WORKERS if can_run else ())
        for result in compare(workers, Contender.UPSTREAM).values()
    }
    product = results.get(Contender.PRODUCT)
    best = max((each.backlog.rate for each in upstream.values()), default=None)
    return Report(
        f"Binding {len(placement):,} pods of the agent scheduler on {nodes:,} nodes, and then new ones",
        (
            *("", "Pods/s", "CPU s", "Writes a pod", "Events"),
            *(heading for rate in _PROBES for heading in (f"Median at {rate}/s, ms", "95th")),
        ),
        [(name, *result.row) for name, result in [*results.items(), *upstream.items()]],
        [
            *(
                Target(
                    f"median from creation to bound at {r}/s, ms",
                    "under",
                    20,
                    product.median(r) if product else None,
                )
                for r in _PROBES
            ),
            Target(
                "times upstream's best rate",
                "at least",
                2,
                ratio(product.backlog.rate if product else None, best),
            ),
            (product.backlog.events if product else Events()).target(),
        ],
        [] if can_run else [f"Upstream needs {UPSTREAM_AGENT_SCHEDULER} in the folder given as --upstream."],
    )


def _pod(name: str) -> Manifest:
    return manifests.of_kind(POD, name, spec=_SPEC)


def _measure(run: Run, placement: bare.Placement, trial: Trial) -> _Result:
    backlog = measure_binding(placement, trial)
    written = trial.bed.observer.writes()
    writes = sum(count for what, count in written.items() if what.split()[1].startswith(("pod", "event")))
    waits = {
        rate: _probe(trial, rate, max(50, run.scaled(count)), placement) for rate, count in _PROBES.items()
    }
    return _Result(backlog, writes / backlog.bound, waits)


def _probe(trial: Trial, rate: int, count: int, placement: bare.Placement) -> list[float]:
    """Each wait begins before the request that creates the pod is sent."""
    choose, nodes, sent = random.Random(rate), list(placement.values()), {}
    expected, due = trial.bed.observer.bound() + count, time.time()
    for index in range(count):
        name = f"probe-{rate}-{index}"
        calls = [create(_pod(name))]
        if trial.contender is Contender.BARE:
            calls.append(bind(name, nodes[index % len(nodes)]))
        due += choose.expovariate(rate)
        time.sleep(max(due - time.time(), 0))
        sent[name] = time.time()
        for call in calls:
            trial.bed.client.fetch(call)
    binds = trial.wait_for_binds(expected)
    return [(binds.get(name, time.time()) - at) * 1000 for name, at in sent.items()]
