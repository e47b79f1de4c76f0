"""Nodes, one by one as exact sums and all together as arrays."""

from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from volcano_core.objects.kubernetes import Node, Taint
from volcano_core.objects.quantities import MAX_AMOUNT, Resources, summed
from volcano_core.objects.selectors import Clause, Selector
from volcano_core.quota.shares import divisible

if TYPE_CHECKING:
    from volcano_core.engine.model.gangs import Task

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]
Amounts = NDArray[np.int64]
Rows = int | slice | NDArray[np.intp]
ALL = slice(None)
NODE_NAME = "metadata.name"  # Selects on the name as if it were a label.

_REMEMBERED = 2048
_T = TypeVar("_T")


class When(IntEnum):
    NOW = 0
    SOON = 1  # Once the pods that are on their way out have gone.


class NodeState:
    """A node, or only the name of one that pods are bound to."""

    __slots__ = ("allocatable", "gpu_model", "held", "leaving", "name", "node", "row", "tasks", "used")

    def __init__(self, name: str) -> None:
        self.name = name
        self.node: Node | None = None
        self.row = -1  # In the node table, if it is there.
        self.allocatable: Resources = {}
        self.gpu_model = ""  # The resource that its GPUs are charged to.
        self.used: Resources = {}
        self.leaving: Resources = {}  # The part of `used` that terminating pods hold.
        self.held: Resources = {}  # Kept for pods that wait for those to go.
        self.tasks: dict[str, Task] = {}

    def room(self, resource: str) -> tuple[int, int]:
        """What is free, by `When`. Room that is held for a pod is not free now either."""
        idle = self.allocatable.get(resource, 0) - self.used.get(resource, 0)
        if idle < -MAX_AMOUNT:
            return -MAX_AMOUNT, -MAX_AMOUNT
        if not (self.leaving or self.held):
            return idle, idle
        soon = idle + self.leaving.get(resource, 0) - self.held.get(resource, 0)
        return (soon if soon < idle else idle), soon

    def free(self, resource: str, when: When) -> int:
        return self.room(resource)[when]

    def has_room(self, request: Resources, when: When) -> bool:
        return all(self.room(resource)[when] >= amount for resource, amount in request.items())


class Column(NamedTuple):
    """One resource over all nodes."""

    allocatable: Amounts
    free: dict[When, Amounts]
    fill: Scores  # The part that is used once terminating pods have gone.
    per_unit: Scores  # What one more unit adds to `fill`.


class Labels(NamedTuple):
    """One label over all nodes, as small integers. Zero stands for a node without it."""

    codes: NDArray[np.intp]
    code_of: dict[str | None, int]


class NodeTable:
    """Rows are in order of name. Built anew when a node object changes; use is updated in place."""

    def __init__(self, nodes: Iterable[NodeState]) -> None:
        self.nodes = sorted(nodes, key=lambda state: state.name)
        self._objects = [state.node for state in self.nodes if state.node]
        for row, state in enumerate(self.nodes):
            state.row = row
        self.total = summed(state.allocatable for state in self.nodes)
        self.divisible = divisible(self.total)
        self.log: list[int] = []  # Rows whose use changed, oldest first.
        self.log_start = 0  # How many entries have been dropped from its front.
        self._synced = 0
        self._columns: dict[str, Column] = {}
        self._remembered: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def column(self, resource: str) -> Column:
        if self._synced < len(self.log):
            self._sync()
        if resource not in self._columns:
            allocatable = np.array([state.allocatable.get(resource, 0) for state in self.nodes], np.int64)
            per_unit = np.divide(1.0, allocatable, out=np.zeros(len(self)), where=allocatable > 0)
            rooms = chain.from_iterable(state.room(resource) for state in self.nodes)
            now, soon = np.fromiter(rooms, np.int64, 2 * len(self)).reshape(-1, 2).T.copy()
            fill = 1 - np.divide(soon, allocatable, out=np.ones(len(self)), where=allocatable > 0)
            column = Column(allocatable, {When.NOW: now, When.SOON: soon}, fill, per_unit)
            if not self.total.get(resource):
                return column  # Not kept: pods can name any number of resources that no node has.
            self._columns[resource] = column
        return self._columns[resource]

    def trim_log(self) -> None:
        if len(self.log) > 2 * len(self):
            self._sync()
            self.log_start += len(self.log)
            self.log.clear()
            self._synced = 0

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Caches what follows from the node objects alone."""
        try:
            found: _T = self._remembered[key]
        except KeyError:
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = compute()
        return found

    def labels(self, key: str) -> Labels:
        def compute() -> Labels:
            code_of: dict[str | None, int] = {None: 0}
            values = (
                n.metadata.name if key == NODE_NAME else n.metadata.labels.get(key) for n in self._objects
            )
            codes = [code_of.setdefault(value, len(code_of)) for value in values]
            return Labels(np.array(codes, np.intp), code_of)

        return self.remember(("labels", key), compute)

    def matching(self, selector: Selector) -> Mask:
        mask = np.ones(len(self), bool)
        for clause in selector:
            mask &= self._where(clause)
        return mask

    @cached_property
    def taints(self) -> list[tuple[Taint, list[int]]]:
        """Each distinct taint with its rows. A cordon counts as the taint that stands for it."""
        found: dict[tuple[str, str, str], list[int]] = {}
        for row, node in enumerate(self._objects):
            cordon = [CORDON] if node.spec.unschedulable else []
            for taint in node.spec.taints + cordon:
                found.setdefault((taint.key, taint.value, taint.effect), []).append(row)
        return [(Taint(*taint), rows) for taint, rows in found.items()]

    @cached_property
    def images(self) -> dict[str, tuple[int, list[int]]]:
        """Each image's size, and the rows of the nodes that have it."""
        found: dict[str, tuple[int, list[int]]] = {}
        for row, node in enumerate(self._objects):
            for image in node.status.images:
                for name in image.names or ():
                    found.setdefault(name, (image.size_bytes, []))[1].append(row)
        return found

    def _where(self, clause: Clause) -> Mask:
        codes, code_of = self.labels(clause.key)
        # But for a comparison, all values that the clause does not name give the same answer.
        verdicts = np.full(len(code_of), clause.holds("\0"))
        for value in code_of if clause.operator in ("Gt", "Lt") else (None, *clause.values):
            if value in code_of:
                verdicts[code_of[value]] = clause.holds(value)
        return verdicts[codes]

    def _sync(self) -> None:
        for row in set(self.log[self._synced :]) if self._columns else ():
            for resource, column in self._columns.items():
                self._write(self.nodes[row], resource, column)
        self._synced = len(self.log)

    @staticmethod
    def _write(state: NodeState, resource: str, column: Column) -> None:
        now, soon = state.room(resource)
        allocatable, row = state.allocatable.get(resource), state.row
        column.free[When.SOON][row] = soon
        column.free[When.NOW][row] = now
        column.fill[row] = 1 - soon / allocatable if allocatable else 0


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
