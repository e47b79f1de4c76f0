"""The nodes' maintenance windows."""

import math
from typing import NamedTuple

import numpy as np

from volcano_core.engine.model.nodes import Mask, NodeTable
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.maintenance import MAINTENANCE, MaintenanceWindow, read_windows


class Closure(NamedTuple):
    drains_at: float
    start: float
    end: float
    nodes: Mask

    def bars(self, start: float, end: float) -> bool:
        """Whether a run must stay off its nodes. An unknown end is infinite."""
        return start >= self.drains_at if end == math.inf else end > self.start


class Maintenance:
    def __init__(self) -> None:
        self.problems: dict[str, str] = {}  # By node.
        self._written: dict[str, str] = {}
        self._windows: dict[str, list[MaintenanceWindow]] = {}
        self._closures: tuple[NodeTable, list[Closure]] | None = None

    def __bool__(self) -> bool:
        return bool(self._windows)

    def observe(self, node: Node, deleted: bool) -> bool:
        """Whether its windows have changed. An annotation that cannot be read leaves the last good one."""
        name, text = node.metadata.name, "" if deleted else node.metadata.annotations.get(MAINTENANCE, "")
        if text == self._written.get(name, ""):
            return False
        self._closures = None
        self.problems.pop(name, None)
        if not text:
            del self._written[name]
            self._windows.pop(name, None)
            return True
        self._written[name] = text
        try:
            self._windows[name] = read_windows(text)
        except ValueError as error:
            self.problems[name] = f"node {name}: the annotation {MAINTENANCE} is not used: {error}"
        return True

    def closures(self, table: NodeTable) -> list[Closure]:
        if self._closures is None or self._closures[0] is not table:
            nodes: dict[MaintenanceWindow, list[int]] = {}
            for node in table.nodes:
                for window in self._windows.get(node.name, ()):
                    nodes.setdefault(window, []).append(node.row)
            rows = np.arange(len(table))
            self._closures = (
                table,
                [
                    Closure(
                        window.drains_at, window.start.timestamp(), window.end.timestamp(), np.isin(rows, own)
                    )
                    for window, own in nodes.items()
                ],
            )
        return self._closures[1]

    def next_end(self, table: NodeTable, after: float) -> float:
        ends = (each.end for each in self.closures(table) if each.end > after) if self._windows else ()
        return min(ends, default=math.inf)
