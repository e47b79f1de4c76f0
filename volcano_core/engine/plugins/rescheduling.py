"""Evicts pods from nodes that monitoring finds busy, while others stand nearly idle."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from volcano_core.engine.arguments import Arguments
from volcano_core.engine.gangs import STAYING, Task
from volcano_core.engine.loads import MEASURED, capacities
from volcano_core.engine.nodes import Scores
from volcano_core.engine.stages import Evictor, Plugin
from volcano_core.engine.state import State
from volcano_core.objects.requests import pod_limits

_STRATEGY = "lowNodeUtilization"
_IDLE_PARAMETERS = ("numberOfNodes", "thresholdPriority", "thresholdPriorityClassName")


class Strategy(NamedTuple):
    low: Scores  # Fractions, for each of `MEASURED`.
    target: Scores
    node_fit: bool


class Rescheduling(Plugin):
    name = "rescheduling"
    cluster_wide = True
    reads_loads = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._interval = arguments.period("interval", 300)
        arguments.without_effect(["metricsPeriod"])
        self._queues = arguments.get("queueSelector", list[str], [])
        self._labels = arguments.get("labelSelector", dict[str, str], {})
        self._strategy: Strategy | None = None
        if not (listed := arguments.sections("strategies")):
            arguments.note(f"argument strategies must list {_STRATEGY}, with its thresholds")
        for each in listed:
            if (name := each.text("name")) == _STRATEGY:
                self._strategy = _strategy(each.section("params"))
            else:
                each.get("params", object, None)
                arguments.note(f"unknown strategy {name[:50]!r}")
        self._due = -math.inf

    def next_shuffle(self) -> float:
        return self._due if self._strategy and self.state.loads.by_node else math.inf

    def shuffle(self, evictor: Evictor) -> None:
        # It begins by waiting: the figures may not show yet what was evicted before a restart or an edit.
        waited, self._due = self._due > -math.inf, self.state.now + self._interval
        if waited and self._strategy:
            _Round(self.state, self._strategy, evictor).run(self._selects)

    def _selects(self, task: Task) -> bool:
        in_queue = not self._queues or any(each.id in self._queues for each in task.queue.path)
        return in_queue and self._labels.items() <= task.pod.metadata.labels.items()


class _Round:
    def __init__(self, state: State, strategy: Strategy, evictor: Evictor) -> None:
        self._nodes = state.table.nodes
        self._strategy = strategy
        self._evictor = evictor
        self._loads, self._capacities = state.loads.measured(state.table), capacities(state.table)
        cordoned = np.array([bool(each.node and each.node.spec.unschedulable) for each in self._nodes], bool)
        # A figure that is missing compares as neither under nor over.
        self._low = (self._loads < strategy.low).all(axis=1) & ~cordoned
        self._high = (self._loads > strategy.target).any(axis=1) & ~self._low
        self._headroom = ((strategy.target - self._loads) * self._capacities)[self._low].sum(axis=0).round()
        self._promised: Counter[Hashable] = Counter()  # Places on the low nodes, by size of pod.

    def run(self, selects: Callable[[Task], bool]) -> None:
        busyness = np.nan_to_num(self._loads).sum(axis=1)
        for row in sorted(np.flatnonzero(self._high), key=lambda row: -busyness[row]):
            if (self._headroom <= 0).any():
                return
            node = self._nodes[row]
            why = f"node {node.name} was overloaded while others were nearly idle"
            for task in sorted(filter(selects, self._evictor.candidates(node)), key=_cheapest_first):
                if (self._headroom <= 0).any() or not (self._loads[row] > self._strategy.target + 1e-9).any():
                    break
                if task.status in STAYING:
                    self._relieve(self._evictor.evict(task, why, whole=True, provided=self._have_places))

    def _have_places(self, tasks: Sequence[Task]) -> bool:
        """Otherwise they would lose their work only to come back to the same nodes."""
        moving = self._on_high_nodes(tasks) if self._strategy.node_fit else []
        wanted = Counter(task.shape.size for task in moving)
        return all(
            self._evictor.slots(task)[self._low].sum() >= self._promised[size] + wanted[size]
            for size, task in {task.shape.size: task for task in moving}.items()
        )

    def _relieve(self, evicted: Sequence[Task]) -> None:
        for task in self._on_high_nodes(evicted):
            assert task.node
            request = np.array([task.shape.request.get(name, 0) for name in MEASURED], float)
            self._loads[task.node.row] -= request / self._capacities[task.node.row]
            self._headroom -= request
            self._promised[task.shape.size] += 1

    def _on_high_nodes(self, tasks: Sequence[Task]) -> list[Task]:
        return [task for task in tasks if task.node and task.node.row >= 0 and self._high[task.node.row]]


def _strategy(params: Arguments) -> Strategy:
    def fractions(name: str) -> Scores:
        section = params.section(name)
        section.without_effect(["pod", "pods"])
        return np.array([section.number(each, 100, at_most=100) / 100 for each in MEASURED])

    params.without_effect(_IDLE_PARAMETERS)
    return Strategy(fractions("thresholds"), fractions("targetThresholds"), params.flag("nodeFit", True))


def _cheapest_first(task: Task) -> tuple[int, int, int, str]:
    """By priority, then BestEffort, Burstable and Guaranteed, then the highest index."""
    request, limits = task.shape.request, pod_limits(task.pod)
    guaranteed = all(name in limits and request.get(name) == limits[name] for name in MEASURED)
    quality = guaranteed + any(name in request for name in MEASURED)
    return task.pod.spec.priority or 0, quality, -task.order[0], task.pod.metadata.name
