from collections import Counter

import numpy as np

from volcano_core.engine.model.nodes import Amounts, NodeState, NodeTable


class Headcount:
    """How many of some pods each node has. It outlasts the node table."""

    def __init__(self) -> None:
        self._counts: Counter[NodeState] = Counter()
        self._table: NodeTable | None = None
        self._array = np.zeros(0, np.int64)

    def add(self, node: NodeState, count: int) -> None:
        self._counts[node] += count
        if self._table and 0 <= node.row < len(self._table) and self._table.nodes[node.row] is node:
            self._array[node.row] += count
        else:
            self._table = None

    def over(self, table: NodeTable) -> Amounts:
        """Not the caller's to change."""
        if table is not self._table:
            self._table, self._array = table, np.zeros(len(table), np.int64)
            for node, count in self._counts.items():
                if node.row >= 0:
                    self._array[node.row] = count
        return self._array
