"""Places pods by the nodes' measured load, plus estimates for the pods that monitoring has not seen yet."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference, Verdict
from volcano_core.engine.model.gangs import Status, Task
from volcano_core.engine.model.loads import MEASURED, NodeLoad, capacities
from volcano_core.engine.model.nodes import NodeState, NodeTable, When
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change
from volcano_core.objects.quantities import CPU, MEMORY, QuantityError, parse_quantity
from volcano_core.objects.requests import pod_limits

_REASONS = [f"the {name} load of the node exceeds the upper limit." for name in ("CPU", "memory")]
_ARRIVING = (Status.PIPELINED, Status.BINDING, Status.BOUND)
_ROUNDING = 1e-9  # A load that is exactly at a threshold must not be moved across it.


class Estimator:
    def __init__(self, arguments: Arguments) -> None:
        self._request_ratio = arguments.number("request_ratio", 0.7, at_most=1)
        self._burst_ratio = arguments.number("burst_ratio", 0, at_most=1)
        self._risk_threshold = arguments.number("risk_threshold", 0.6, at_most=1)
        self._risk_factor = arguments.number("risk_factor", 1.2, at_least=1, at_most=1000)
        self._best_effort = (
            _amount(arguments, "be_cpu", CPU, 250, "m"),
            _amount(arguments, "be_mem", MEMORY, 200, "Mi"),
        )

    def estimate(self, task: Task, load: float) -> list[int]:
        """In whole units, so that an undo leaves no remainder to break ties."""
        factor = self._risk_factor if load >= self._risk_threshold - _ROUNDING else 1
        if task.shape.best_effort:
            return [round(amount * factor) for amount in self._best_effort]
        limits, amounts = pod_limits(task.pod), []
        for name in MEASURED:
            request = task.shape.request.get(name, 0)
            limit = max(limits.get(name, 0), request)
            expected = request * self._request_ratio + (limit - request) * self._burst_ratio
            amounts.append(min(round(expected * factor), limit))
        return amounts


class Usage(Plugin):
    name = "usage"
    reads_loads = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("usage.weight", 5)
        weights = [arguments.number(f"{name}.weight", 1) for name in MEASURED]
        self._parts = [(column, each / sum(weights)) for column, each in enumerate(weights) if each]
        thresholds = arguments.section("thresholds")
        self._thresholds = [thresholds.number(name, 80, at_most=100) / 100 for name in ("cpu", "mem")]
        self._estimator = Estimator(arguments.section("estimator"))
        self._table: NodeTable | None = None
        self._samples: Mapping[str, NodeLoad] = {}
        self._unseen: dict[Task, list[int]] = {}  # With the estimate that was added, for its undo.
        self._ended: dict[Task, int] = {}  # The rows of running pods that a trial of the future has ended.
        state.observers.append(self._count)

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        if not self._is_informed():
            return ()
        if not (self.state.trial and self._ended):
            return self._verdicts
        unchanged = np.ones(len(self.state.table), bool)
        unchanged[list(self._ended.values())] = False
        return [each._replace(refused=each.refused & unchanged) for each in self._verdicts]

    def preferences(self, task: Task) -> Iterable[Preference]:
        return [Preference(self._idleness, self._weight)] if self._parts and self._is_informed() else ()

    def _is_informed(self) -> bool:
        state = self.state
        if not state.loads.by_node:
            return False
        if self._table is not state.table or self._samples is not state.loads.by_node:
            self._rebuild()
        return True

    def _rebuild(self) -> None:
        state, table = self.state, self.state.table
        candidates = list(self._unseen if self._table is not None else state.tasks.values())
        self._table, self._samples, self._unseen = table, state.loads.by_node, {}
        measured = state.loads.measured(table)
        self._verdicts = [
            Verdict(refused, reason, (Change.LOADS,))
            for column, reason in enumerate(_REASONS)
            if (refused := measured[:, column] > self._thresholds[column] + _ROUNDING).any()
        ]
        self._measured = np.minimum(measured, 1).tolist()
        self._capacities = capacities(table).tolist()
        self._estimated = [[0, 0] for _ in table.nodes]
        loads = sum((np.minimum(measured[:, c], 1) * part for c, part in self._parts), np.zeros(len(table)))
        self._idleness = np.nan_to_num(1 - loads)  # A node without figures scores least.
        for task in candidates:
            if task.node and self._is_unseen(task, task.node):
                self._add(task, task.node.row)

    def _count(self, task: Task, node: NodeState, sign: int) -> None:
        if self._table is None:
            return
        row = node.row if self._table is self.state.table else -1
        if sign > 0:
            self._ended.pop(task, None)
            if self._is_unseen(task, node):
                self._add(task, row)
            return
        if self.state.trial and task.status is Status.RUNNING and node.row >= 0:
            self._ended[task] = node.row
        if amounts := self._unseen.pop(task, None):
            self._shift(row, amounts, -1)

    def _is_unseen(self, task: Task, node: NodeState) -> bool:
        if task.status is not Status.RUNNING:
            return task.status in _ARRIVING
        # Counted from the figures, which grow old while their source fails.
        sample = self._samples.get(node.name)
        measured_at = sample.time if sample else self.state.now
        return (task.started or math.inf) > measured_at - self.state.loads.delay

    def _add(self, task: Task, row: int) -> None:
        amounts = self._unseen[task] = self._estimator.estimate(task, self._load(row)) if row >= 0 else []
        self._shift(row, amounts, 1)

    def _shift(self, row: int, amounts: list[int], sign: int) -> None:
        if row >= 0:
            for column, amount in enumerate(amounts):
                self._estimated[row][column] += sign * amount
            load = self._load(row)
            self._idleness[row] = 0 if math.isnan(load) else 1 - load

    def _load(self, row: int) -> float:
        """NaN for a node without figures."""
        measured, estimated, capacity = self._measured[row], self._estimated[row], self._capacities[row]
        return sum([min(measured[c] + estimated[c] / capacity[c], 1) * part for c, part in self._parts], 0.0)


def _amount(arguments: Arguments, name: str, resource: str, default: int, unit: str) -> int:
    """A bare integer is in `unit`."""
    written = arguments.get(name, object, default)
    try:
        return parse_quantity(resource, f"{written}{unit}" if type(written) is int else str(written))
    except QuantityError:
        arguments.reject(name, f"must be a quantity such as {default}{unit}")
        return parse_quantity(resource, f"{default}{unit}")
