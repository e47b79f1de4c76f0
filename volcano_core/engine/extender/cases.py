"""What an extender has said about one gang, and what is still to be asked."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from volcano_core.engine.config.stages import Verdict
from volcano_core.engine.extender.messages import Finding, PodView
from volcano_core.engine.extender.settings import Hook
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.headcounts import Headcount
from volcano_core.engine.model.nodes import Amounts, NodeState, NodeTable, Scores
from volcano_core.engine.waiting.rejections import Change

_REASONS = 4  # An extender may word each node's differently.
_OTHER_REASON = "a refusal by the extender"
_FIRST_SURVEY, _FIRST_SCORED, _LARGEST_SURVEY, _GROWTH = 8, 100, 1024, 4


def kind(task: Task) -> Hashable:
    return task.shape, task.role


def wider(refused: int, scoring: bool = False) -> int:
    """How many candidates to ask about next."""
    return min(max(_GROWTH * refused, _FIRST_SCORED if scoring else _FIRST_SURVEY), _LARGEST_SURVEY)


class Limit(NamedTuple):
    """A refusal. It holds while the node has the pods that it had, and as many of the gang's own."""

    reason: str
    own: int
    others: frozenset[str]


class Opinion:
    """About one kind of pod."""

    def __init__(self) -> None:
        self.limits: dict[NodeState, Limit] = {}
        self.scores: dict[NodeState, float] = {}  # Of all nodes that have passed a survey.
        self._table: NodeTable | None = None
        self._by_reason: dict[str, Amounts] = {}
        self._points: Scores | None = None

    @property
    def barred(self) -> int:
        return sum(not limit.own for limit in self.limits.values())

    def knows(self, node: NodeState) -> bool:
        return node in self.scores or node in self.limits

    def changed(self) -> None:
        self._table = None

    def arrays(self, table: NodeTable) -> tuple[dict[str, Amounts], Scores | None]:
        """By reason, with how many of the gang's pods each node is full; and the points."""
        if table is not self._table:
            self._table, self._by_reason, self._points = table, {}, None
            for node, (reason, own, _) in self.limits.items():
                if reason not in self._by_reason and len(self._by_reason) >= _REASONS:
                    reason = _OTHER_REASON
                if reason not in self._by_reason:
                    self._by_reason[reason] = np.full(len(table), 2**31)
                if node.row >= 0:
                    self._by_reason[reason][node.row] = own
            if scored := {node.row: points for node, points in self.scores.items() if node.row >= 0}:
                # A node that it has not seen must not win for that.
                self._points = np.full(len(table), min(0.0, *scored.values()))
                self._points[list(scored)] = list(scored.values())
        return self._by_reason, self._points


class Approval(NamedTuple):
    task: Task
    node: NodeState
    view: PodView


@dataclass(slots=True)
class Question:
    vote: bool = False
    placements: dict[Task, NodeState] = field(default_factory=dict)
    surveys: dict[Hashable, tuple[Task, dict[NodeState, None]]] = field(default_factory=dict)
    starting: bool = False
    victims: list[Task] = field(default_factory=list)
    hook: Hook = Hook.PREEMPTABLE  # The one that judges the victims.


class Case:
    def __init__(self, gang: Gang) -> None:
        self.gang = gang
        self.own = Headcount()
        for task in gang.tasks.values():
            if task.allocated and task.node:
                self.own.add(task.node, 1)
        self.approved: dict[str, Approval] = {}  # By UID, until the pod is seen to be bound.
        self.granted: Question | None = None  # What the last hearing agreed to in full; good for one turn.
        self.pauses = 0
        self.failed = False  # Its last hearing did.
        self.forget()

    def forget(self) -> None:
        self.opinions: dict[Hashable, Opinion] = {}
        self.objection = ""
        self.spared: dict[str, bool] = {}  # For each running pod that was asked about.
        self.extra = 0  # How many pods beyond its minimum it is to start with.
        self.calls = 0
        self.fruitless = 0  # Hearings in a row that approved no pod.

    @property
    def informed(self) -> bool:
        return bool(self.opinions or self.objection or self.spared or self.extra)

    def opinion(self, of: Hashable) -> Opinion:
        if of not in self.opinions:
            self.opinions[of] = Opinion()
        return self.opinions[of]

    def approves(self, task: Task) -> bool:
        approval = self.approved.get(task.uid)
        return approval is not None and approval.node is task.node

    def verdicts(self, task: Task, table: NodeTable) -> Iterator[Verdict]:
        if opinion := self.opinions.get(kind(task)):
            approval = self.approved.get(task.uid)
            for reason, most in opinion.arrays(table)[0].items():
                refused = self.own.over(table) >= most
                if approval and approval.node.row >= 0:
                    refused[approval.node.row] = False
                yield Verdict(refused, reason, (Change.ALONE,))

    def learn(self, finding: Finding, nodes: dict[str, NodeState]) -> None:
        self.calls += finding.calls
        self.failed, self.objection = finding.failed, finding.objection
        for of, scores in finding.scores.items():
            self.opinion(of).scores |= {nodes[name]: n for name, n in scores.items() if name in nodes}
        for of, view, reason in finding.refusals:
            others = frozenset(uid for uid, pod in view.pods.items() if pod.group != self.gang.key)
            own = sum(pod.group == self.gang.key and pod.status != "Releasing" for pod in view.pods.values())
            if (node := nodes.get(view.node.metadata.name)) and others <= node.tasks.keys():
                self.opinion(of).limits[node] = Limit(f"{_OTHER_REASON} ({reason})", own, others)
        self.spared |= dict.fromkeys(finding.spared, True)
        for opinion in self.opinions.values():
            opinion.changed()

    def lapse(self, freed: set[NodeState], changed: set[NodeState]) -> bool:
        """Drops the refusals of nodes that are no longer as they were, and says whether there were any."""
        lapsed = False
        for opinion in self.opinions.values():
            for node in (opinion.limits.keys() & freed) | (opinion.limits.keys() & changed):
                if node in changed or not opinion.limits[node].others <= node.tasks.keys():
                    del opinion.limits[node]
                    opinion.changed()
                    lapsed = True
        return lapsed
