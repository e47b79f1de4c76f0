"""Forecasts whether a kubelet will find a pod its CPUs within as few NUMA nodes as its policy wants."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from volcano_core.engine.config.stages import Preference
from volcano_core.engine.ledgers.ledger import Ledger
from volcano_core.engine.ledgers.surveys import Denial, Fit
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import NodeState, Scores, When
from volcano_core.engine.model.state import State
from volcano_core.objects.kinds import NUMA_TOPOLOGY
from volcano_core.objects.numa import Numatopology, NumatopologySpec
from volcano_core.objects.pods import Container, Pod
from volcano_core.objects.quantities import CPU, MEMORY, Resources, parse_quantity, parse_resources
from volcano_core.objects.requests import parse_limits

_POLICY = "volcano.sh/numa-topology-policy"
_NO_POLICY = ("", "none")
_UNALIGNED = 16  # Where it only scores, a node that it would refuse counts as so many NUMA nodes.

Forecast = Counter[int]  # CPUs by NUMA node.


class Alignment(NamedTuple):
    filters: bool
    weight: float  # Of its score.


class Need(NamedTuple):
    policy: str
    containers: tuple[tuple[str, int], ...]  # Those with whole CPUs, and how many.


class Report(NamedTuple):
    policy: str = ""  # Empty unless the kubelet pins CPUs.
    sizes: Forecast = Counter()
    free: Forecast = Counter()
    pods: frozenset[Hashable] = frozenset()  # Those that `free` allows for: by UID, or else by name.
    malformed: bool = False


class NumaNodes(Ledger[Forecast]):
    name = "numa-aware"
    kinds = (NUMA_TOPOLOGY,)
    settings: Alignment | None

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._reports: dict[str, Report] = {}
        self._forecasts: dict[tuple[NodeState, When], dict[Task, Forecast]] = {}

    def need(self, pod: Pod, namespace: str, request: Resources) -> Need | None:
        policy = pod.metadata.annotations.get(_POLICY, "")
        if self.settings is None or (policy in _NO_POLICY and not self._reports):
            return None
        if not all(map(_is_guaranteed, pod.spec.containers + pod.spec.init_containers)):
            return None
        amounts = ((each.name, parse_limits(each.resources.limits)[CPU]) for each in pod.spec.containers)
        whole = tuple((name, millis // 1000) for name, millis in amounts if millis % 1000 == 0)
        return Need("" if policy in _NO_POLICY else policy, whole)

    def fit(self, task: Task, node: NodeState, when: When) -> Fit[Forecast] | Denial:
        found = self._forecast(task, node, when)
        if isinstance(found, Denial) and self.settings and not self.settings.filters:
            return Fit(Counter(), _UNALIGNED if task.shape.needs[self].policy else 0)
        return found

    def _forecast(self, task: Task, node: NodeState, when: When) -> Fit[Forecast] | Denial:
        need: Need = task.shape.needs[self]
        report = self._reports.get(node.name, Report())
        if need.policy and report.malformed:
            return Denial("node(s) had a malformed Numatopology", curable=False)
        if need.policy and need.policy != report.policy:
            return Denial(f"node(s) did not pin CPUs under the NUMA policy {need.policy[:40]}", curable=False)
        forecast: Forecast = Counter()
        if not report.policy:
            return Fit(forecast)
        free = report.free.copy()
        for other, theirs in self._forecasts.get((node, when), {}).items():
            if report.pods.isdisjoint((other.uid, other.pod.metadata.key)):
                free -= theirs
        if need.policy and not free:
            return Denial("node(s) had no free CPU to pin", curable=False)
        for name, cpus in need.containers:
            chosen = _narrowest(free - forecast, cpus)
            widest = {"single-numa-node": 1, "restricted": _width(report.sizes, cpus)}.get(report.policy)
            if widest and (chosen.total() < cpus or len(chosen) > widest):
                return Denial(f"node(s) where container {name} cannot be assigned by numa", curable=False)
            forecast += chosen
        return Fit(forecast, len(forecast) if need.policy else 0)

    def preference(self, scores: Scores) -> Preference:
        weight = self.settings.weight if self.settings else 0
        return Preference(scores, weight, lambda used, _, most: 1 - np.floor(100 * used / most) / 100)

    def held(self, task: Task, node: NodeState, granted: Forecast | None) -> Forecast | None:
        return granted

    def count(self, task: Task, node: NodeState, grant: Forecast, when: When, sign: int) -> None:
        forecasts = self._forecasts.setdefault((node, when), {})
        if sign > 0:
            forecasts[task] = grant
        else:
            del forecasts[task]
            if not forecasts:
                del self._forecasts[node, when]

    def observe(self, topology: Numatopology, deleted: bool) -> None:
        name = topology.metadata.name
        if not self._reports and self.settings is not None:
            self.state.ledgers.reread_all()
        if deleted:
            self._reports.pop(name, None)
        else:
            try:
                self._reports[name] = _read(topology.spec)
            except ValueError:
                self._reports[name] = Report(malformed=True)
        self.touch(filter(None, [self.state.nodes.get(name)]))
        self.ease()


def _is_guaranteed(container: Container) -> bool:
    limits = parse_limits(container.resources.limits)
    requests = limits | parse_resources(container.resources.requests)
    return all(limits.get(name) and limits[name] == requests[name] for name in (CPU, MEMORY))


def _read(spec: NumatopologySpec) -> Report:
    policy = spec.policies.get("TopologyManagerPolicy", "")
    if spec.policies.get("CPUManagerPolicy") != "static" or policy in _NO_POLICY:
        return Report()
    places = {int(cpu): place for cpu, place in spec.cpu_detail.items()}
    reserved = math.ceil(parse_quantity(CPU, spec.res_reserved.get(CPU, "0")) / 1000)
    # The kubelet keeps the first cores for the system.
    usable = sorted(places, key=lambda cpu: (places[cpu].socket, places[cpu].core, cpu))[reserved:]
    spans = _spans(spec.numares[CPU].allocatable if CPU in spec.numares else "")
    return Report(
        policy,
        Counter(place.numa for place in places.values()),
        Counter(places[cpu].numa for cpu in usable if any(cpu in span for span in spans)),
        frozenset(pod.uid or (pod.namespace, pod.name) for pod in spec.pod_allocations),
    )


def _spans(cpus: str) -> Sequence[range]:
    ends = (part.split("-", 1) for part in cpus.split(",") if part.strip())
    return [range(int(each[0]), int(each[-1]) + 1) for each in ends]


def _width(free: Forecast, cpus: int) -> int:
    """How few NUMA nodes have that many between them; all of them, if they have not."""
    sums = np.cumsum(sorted(free.values(), reverse=True))
    return min(int(np.searchsorted(sums, cpus)) + 1, len(free))


def _narrowest(free: Forecast, cpus: int) -> Forecast:
    """CPUs from as few NUMA nodes as can be, and of those from the lowest. Too few if there are no more."""
    chosen: Forecast = Counter()
    width, nodes = _width(free, cpus), sorted(free)
    wanted = min(cpus, free.total())
    for at, numa in enumerate(nodes):
        best_of_rest = sorted((free[later] for later in nodes[at + 1 :]), reverse=True)[: width - 1]
        if wanted and free[numa] + sum(best_of_rest) >= wanted:
            chosen[numa] = min(free[numa], wanted)
            wanted, width = wanted - chosen[numa], width - 1
    return chosen
