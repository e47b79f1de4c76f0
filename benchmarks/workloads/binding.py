"""The scheduler alone, launched on a cluster full of pending pods."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import bare, manifests
from benchmarks.contenders import Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Events, Run, Trial
from volcano_core.objects.meta import Manifest

NODES = 5_000
_PODS_PER_NODE = 2
PODS = NODES * _PODS_PER_NODE
_GANG = 100
COLUMNS = ("", "Bound", "Pods/s", "Launch to first bind, s", "to last bind, s", "CPU s", "Peak MB", "Events")


@dataclass(frozen=True)
class Binding:
    bound: int
    rate: float
    first_bind: float | None
    last_bind: float | None
    cpu: float | None
    megabytes: float | None
    events: Events

    @property
    def row(self) -> tuple[float | str | None, ...]:
        return (
            self.bound,
            self.rate,
            self.first_bind,
            self.last_bind,
            self.cpu,
            self.megabytes,
            str(self.events),
        )


def gangs(run: Run) -> Report:
    count = run.scaled(PODS // _GANG)
    spec = manifests.pod_spec(manifests.resources(4_000, 16_384, gpus=1))
    total = manifests.resources(4_000 * _GANG, 16_384 * _GANG, gpus=_GANG)
    groups = [manifests.pod_group(f"gang-{index}", _GANG, total) for index in range(count)]
    pods = [
        manifests.pod(f"gang-{index}-{member}", f"gang-{index}", spec)
        for index in range(count)
        for member in range(_GANG)
    ]
    return compare_binding(run, "gangs", f"pods in gangs of {_GANG}", groups, pods)


def shapes(run: Run) -> Report:
    """Nearly every pod differs; a fifth select a zone."""
    nodes, choose = run.scaled(NODES), random.Random(1)
    groups, pods = [], []
    for index in range(nodes * _PODS_PER_NODE):
        requests = manifests.resources(
            choose.randrange(100, 16_001, 100),
            choose.randrange(256, 65_537, 256),
            choose.choice((0, 1, 1, 2)),
        )
        selector = {manifests.ZONE: manifests.zone(index % nodes)} if choose.random() < 0.2 else {}
        name = f"single-{index}"
        groups.append(manifests.pod_group(name, 1, requests))
        pods.append(manifests.pod(name, name, manifests.pod_spec(requests, nodeSelector=selector)))
    return compare_binding(run, "shapes", "single pods of many shapes", groups, pods)


def compare_binding(run: Run, name: str, what: str, others: list[Manifest], pods: list[Manifest]) -> Report:
    nodes = len(pods) // _PODS_PER_NODE
    data = snapshot(f"{name}-{len(pods)}", [*manifests.cluster(nodes), *others, *pods])
    in_turn = {pod["metadata"]["name"]: manifests.node_name(i % nodes) for i, pod in enumerate(pods)}
    homes = {pod["metadata"]["name"]: pod["metadata"]["namespace"] for pod in pods}

    def measure(trial: Trial) -> Binding:
        return measure_binding(in_turn, trial, lambda: trial.bed.client.send(bare.scheduling(in_turn, homes)))

    results = run.compare(data, measure, Setup(scheduler_only=True))
    product = results.get(Contender.PRODUCT)
    rates = {contender: result.rate for contender, result in results.items()}

    peers = [results[peer] for peer in (Contender.KUBE_SCHEDULER, Contender.UPSTREAM) if peer in results]
    soonest = min((peer.last_bind for peer in peers if peer.last_bind), default=None)

    def times(peer: Contender) -> float | None:
        return ratio(rates.get(Contender.PRODUCT), rates.get(peer))

    return Report(
        f"Binding {len(pods):,} {what} on {nodes:,} nodes",
        COLUMNS,
        [(contender, *result.row) for contender, result in results.items()],
        [
            Target("times kube-scheduler's rate", "at least", 2.5, times(Contender.KUBE_SCHEDULER)),
            Target("times upstream's rate", "at least", 4, times(Contender.UPSTREAM)),
            Target(
                "times sooner from launch to the last bind than the faster peer",
                "at least",
                2,
                ratio(soonest, product.last_bind if product else None),
            ),
            Target("peak memory, MB", "under", 500, product.megabytes if product else None),
            (product.events if product else Events()).target(),
            Target("times the bare client's rate", "at least", 1, times(Contender.BARE), aim=True),
        ],
    )


def measure_binding(
    placement: bare.Placement, trial: Trial, send_bare: Callable[[], None] | None = None
) -> Binding:
    is_bare = trial.contender is Contender.BARE
    if is_bare and send_bare:
        send_bare()
    elif is_bare:
        trial.bed.client.send(bare.scheduling(placement))
    binds = trial.wait_for_binds(len(placement))
    first, last = min(binds.values()), max(binds.values())
    cpu = None if is_bare else trial.launched.cpu_seconds()
    events = trial.wait_for_events(binds)
    return Binding(
        bound=len(binds),
        rate=(len(binds) - 1) / (last - first),
        first_bind=None if is_bare else first - trial.launched.at,
        last_bind=None if is_bare else last - trial.launched.at,
        cpu=cpu,
        megabytes=trial.launched.peak_megabytes(),
        events=events,
    )
