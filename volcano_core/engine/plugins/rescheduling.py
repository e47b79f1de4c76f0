"""Evicts pods from nodes that monitoring finds busy, while others stand nearly idle."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Evictor, Plugin
from volcano_core.engine.model.gangs import STAYING, Task
from volcano_core.engine.model.loads import MEASURED, capacities
from volcano_core.engine.model.nodes import Amounts, Scores
from volcano_core.engine.model.state import State
from volcano_core.objects.meta import Key
from volcano_core.objects.requests import pod_limits

_STRATEGY = "lowNodeUtilization"
_IDLE_PARAMETERS = ("numberOfNodes", "thresholdPriority", "thresholdPriorityClassName")
_LAG_SECONDS = 900.0  # Until a ten-minute average of five-minute rates shows all of a change.


class Strategy(NamedTuple):
    low: Scores  # Fractions, for each of `MEASURED`.
    target: Scores
    node_fit: bool


class _Move(NamedTuple):
    time: float
    node: str
    request: Scores


class _Rest(NamedTuple):
    """A job takes its load along. Were it moved as often as that overloads a node, it might never end."""

    until: float
    seconds: float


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
        self._moves: list[_Move] = []  # Those that the figures may not show yet.
        self._rests: dict[Key, _Rest] = {}  # By PodGroup.

    def next_shuffle(self) -> float:
        return self._due if self._strategy and self.state.loads.by_node else math.inf

    def shuffle(self, evictor: Evictor) -> None:
        # It begins by waiting: the figures may not show yet what was evicted before a restart or an edit.
        now = self.state.now
        waited, self._due = self._due > -math.inf, now + self._interval
        if not (waited and self._strategy):
            return
        self._moves = [each for each in self._moves if now < each.time + _LAG_SECONDS]
        self._rests = {key: each for key, each in self._rests.items() if now < each.until + 2 * each.seconds}
        moved = _Round(self.state, self._strategy, evictor, self._moves).run(self._selects)
        self._moves += [_Move(now, task.node.name, _request(task)) for task in moved if task.node]
        for key in {task.gang.key for task in moved if task.gang}:
            last = self._rests.get(key)
            seconds = 2 * last.seconds if last else max(_LAG_SECONDS, self._interval)
            self._rests[key] = _Rest(now + seconds, seconds)

    def _selects(self, task: Task) -> bool:
        rest = self._rests.get(task.gang.key) if task.gang else None
        if rest and self.state.now < rest.until:
            return False
        in_queue = not self._queues or any(each.id in self._queues for each in task.queue.path)
        return in_queue and self._labels.items() <= task.pod.metadata.labels.items()


class _Round:
    def __init__(self, state: State, strategy: Strategy, evictor: Evictor, earlier: Sequence[_Move]) -> None:
        self._nodes = state.table.nodes
        self._strategy = strategy
        self._evictor = evictor
        self._loads, self._capacities = state.loads.measured(state.table), capacities(state.table)
        cordoned = np.array([bool(each.node and each.node.spec.unschedulable) for each in self._nodes], bool)
        # A figure that is missing compares as neither under nor over.
        self._low = (self._loads < strategy.low).all(axis=1) & ~cordoned
        self._room = ((strategy.target - self._loads) * self._capacities)[self._low].round()
        self._headroom = self._room.sum(axis=0)
        for move in earlier:
            self._count(state.nodes[move.node].row if move.node in state.nodes else -1, move.request)
        self._high = (self._loads > strategy.target).any(axis=1) & ~self._low
        self._promised: Counter[Hashable] = Counter()  # Places on the low nodes, by size of pod.

    def run(self, selects: Callable[[Task], bool]) -> list[Task]:
        """Returns the pods that it has evicted from high nodes."""
        busyness, moved = np.nan_to_num(self._loads).sum(axis=1), list[Task]()
        for row in sorted(np.flatnonzero(self._high), key=lambda row: -busyness[row]):
            if (self._headroom <= 0).any():
                break
            node = self._nodes[row]
            why = f"node {node.name} was overloaded while others were nearly idle"
            for task in sorted(filter(selects, self._evictor.candidates(node)), key=_cheapest_first):
                if (self._headroom <= 0).any() or not (self._loads[row] > self._strategy.target + 1e-9).any():
                    break
                if task.status in STAYING:
                    moved += self._move(task, why)
        return moved

    def _move(self, victim: Task, why: str) -> list[Task]:
        moved = self._on_high_nodes(self._evictor.evict(victim, why, whole=True, provided=self._would_move))
        for task in moved:
            assert task.node
            self._count(task.node.row, _request(task))
            self._promised[task.shape.size] += 1
        return moved

    def _would_move(self, tasks: Sequence[Task]) -> bool:
        """Otherwise they would lose their work for good, or only to come back, or to overload other nodes."""
        if not all(task.pod.metadata.controller for task in tasks):
            return False
        moving = self._on_high_nodes(tasks) if self._strategy.node_fit else []
        wanted = Counter(task.shape.size for task in moving)
        return bool((sum(map(_request, moving)) <= self._headroom).all()) and all(
            self._places(task).sum() >= self._promised[size] + wanted[size]
            for size, task in {task.shape.size: task for task in moving}.items()
        )

    def _places(self, task: Task) -> Amounts:
        """For pods like it on each low node, up to the target."""
        under_target = (self._room.clip(min=0) // _request(task).clip(min=1)).min(axis=1)
        places: Amounts = np.minimum(self._evictor.slots(task)[self._low], under_target.astype(np.int64))
        return places

    def _count(self, row: int, request: Scores) -> None:
        self._headroom -= request
        if row >= 0:
            self._loads[row] -= request / self._capacities[row]

    def _on_high_nodes(self, tasks: Sequence[Task]) -> list[Task]:
        return [task for task in tasks if task.node and task.node.row >= 0 and self._high[task.node.row]]


def _request(task: Task) -> Scores:
    return np.array([task.shape.request.get(name, 0) for name in MEASURED], float)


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
