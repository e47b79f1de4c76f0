"""A ledger's answer to one question on every node, kept up to date for the nodes that change."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from volcano_core.engine.model.nodes import Mask, NodeState, NodeTable

G = TypeVar("G")


class Fit(NamedTuple, Generic[G]):
    grant: G  # What the task would take. Never changed, and never None.
    score: float = 0.0


class Denial(NamedTuple):
    reason: str  # Follows a number of nodes. It names nothing of the pod's own, since like pods share it.
    curable: bool = True  # Evicting holders might end it.


class OutOfTime(Exception):
    """The survey goes on in the next cycle."""


class Survey:
    def __init__(self, table: NodeTable, seen: int) -> None:
        self.seen = seen  # How far into its ledger's list of changed nodes.
        self.round = -1  # When it was last asked.
        self.outdated: set[NodeState] = set()
        self.scored = False
        self._answers: dict[NodeState, Denial | float] = {}
        self._lay_out(table)

    def update(self, table: NodeTable, answer: Callable[[NodeState], Denial | float]) -> None:
        """What is done stays done if `answer` raises."""
        if table is not self._table:
            self._lay_out(table)
        for node in list(self.outdated):
            if node.row >= 0:
                new = answer(node)
                if isinstance(old := self._answers.get(node), Denial):
                    self.refused[old][node.row] = False
                self._enter(node, new)
            self.outdated.remove(node)

    def _lay_out(self, table: NodeTable) -> None:
        known, self._answers = self._answers, {}
        self._table = table
        self.refused: dict[Denial, Mask] = {}
        self.scores = np.zeros(len(table))
        for node in table.nodes:
            if node in known:
                self._enter(node, known[node])
            else:
                self.outdated.add(node)

    def _enter(self, node: NodeState, answer: Denial | float) -> None:
        self._answers[node] = answer
        if isinstance(answer, Denial):
            if answer not in self.refused:
                self.refused[answer] = np.zeros(len(self._table), bool)
            self.refused[answer][node.row] = True
        elif answer or self.scored:
            self.scored = True
            self.scores[node.row] = answer
