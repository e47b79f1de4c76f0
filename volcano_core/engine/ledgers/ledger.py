"""The base of every ledger: what it must answer, and the caching that it gets in return."""

import math
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Generic

import numpy as np

from volcano_core.engine.binds import Preparation
from volcano_core.engine.config.stages import Preference, Verdict
from volcano_core.engine.ledgers.surveys import Denial, Fit, G, OutOfTime, Survey
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Amounts, NodeState, Scores, When
from volcano_core.engine.model.state import State
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.writes import Write
from volcano_core.quota.model import Shortfall

_SURVEYS = 64
_RECENT_ROUNDS = 8
_SURVEY_SECONDS = 0.05  # For a question in a cycle. Its pods wait until every node has been asked.
_TRIAL_SECONDS = 0.5  # A look into the future is not repeated in the next cycle.
UNBOUNDED = 2**31


class Ledger(ABC, Generic[G]):
    """`G` is its grant: what one task has taken. The ledger is the signal that wakes those it refused."""

    name: ClassVar[str]
    kinds: ClassVar[tuple[Kind[Object], ...]] = ()  # Watched for it, and shown to `observe`.

    def __init__(self, state: State) -> None:
        self.state = state
        # None whenever a configuration is about to be built, for a plugin to set. If that leaves it unequal
        # to what it was, `reconfigured` is called and every pod is read again.
        self.settings: Any = None
        self._surveys: OrderedDict[Hashable, Survey] = OrderedDict()
        self._changed: list[NodeState] = []
        self._settled = 0  # How many of those were there when this round began.
        self._round = 0
        self._spent = 0.0
        self._deadline = math.inf

    # What a ledger defines.

    @abstractmethod
    def need(self, pod: Pod, namespace: str, request: Resources) -> Hashable:
        """What the pod asks of it, which becomes part of its shape: `task.shape.needs[ledger]`.

        None if nothing, so return early; an `Obstacle` if no node could serve it. The pod may be a Job's
        template. A resource that only the ledger should count may be removed from `request`.
        """

    @abstractmethod
    def fit(self, task: Task, node: NodeState, when: When) -> Fit[G] | Denial:
        """Chooses, and changes nothing. It may read only the `question`, the node and the sums for `when`."""

    @abstractmethod
    def held(self, task: Task, node: NodeState, granted: G | None) -> G | None:
        """What a pod that is on the node has by the cluster's objects, or by its grant while those lag."""

    @abstractmethod
    def count(self, task: Task, node: NodeState, grant: G, when: When, sign: int) -> None:
        """Adds a grant to the sums for `when` (1), or takes it off (-1). Trials come here too.

        A leaving task counts for NOW alone, and any other for both. Its own node is marked as changed.
        """

    def bind(self, task: Task, node: NodeState, grant: G) -> Preparation:
        return Preparation()

    def observe(self, thing: Any, deleted: bool) -> None:
        """Must `touch` what it changes, `ease` if pods may now fit, and `Ledgers.reread` for `reads`."""

    def reconfigured(self) -> None:
        """`settings` has changed."""

    def reads(self, pod: Pod) -> Iterable[Hashable]:
        """Keys for the other objects on which `need` and `held` depend."""
        return ()

    def question(self, task: Task, when: When) -> Hashable:
        """Equal for tasks whose fit and score are the same on every node. None if they fit on all."""
        need: Hashable = task.shape.needs[self]
        return need

    def is_countable(self, task: Task) -> bool:
        """Whether each pod with its question takes as much again, so that `times` means something."""
        return False

    def times(self, task: Task, node: NodeState, when: When | None) -> int:
        """At most how many such pods the node can take; with no `when`, if it were empty."""
        return UNBOUNDED

    def likeness(self, task: Task, node: NodeState, when: When) -> Hashable:
        """Equal for nodes that are sure to give the task the same answer now. None if that is not known."""
        return None

    def rules(self, task: Task, when: When) -> Iterable[Verdict]:
        """Refusals for all nodes at once, which no eviction cures. `fit` need not repeat them."""
        return ()

    def preference(self, scores: Scores) -> Preference:
        """Weighs the fits' scores. Unless overridden they are added to a node's score as they are."""
        return Preference(scores, 0.01)

    def is_local(self, grant: G) -> bool:
        """Whether it makes no difference to other nodes."""
        return True

    def shortfall(self, tasks: Sequence[Task]) -> Shortfall | None:
        """For a ledger that has quotas of its own. Some of the tasks may be placed already."""
        return None

    def charges(self, task: Task, resource: str) -> bool:
        """Whether the task uses some of such a quota."""
        return False

    def leftovers(self, task: Task) -> Iterable[Write]:
        """For a pod that stays refused: writes that give back what an unfinished bind has tied it to."""
        return ()

    # What it is given.

    def touch(self, nodes: Iterable[NodeState] | None = None) -> None:
        """The answers for these nodes, or for all, may have changed."""
        if nodes is None:
            self._surveys.clear()
        elif self._surveys:
            self._changed += nodes

    def ease(self) -> None:
        """Wakes the gangs that it has refused. Never in a trial."""
        self.state.news.signals.add(self)

    def pace(self) -> None:
        """Call it in `fit` before each costly step whose result is kept. It raises if the time is up."""
        if self._deadline < math.inf and self.state.stopwatch() > self._deadline:
            raise OutOfTime

    def settle(self) -> None:
        """Between turns, when no trial is under way."""
        self._round += 1
        if len(self._changed) > len(self.state.table):
            for survey in self._surveys.values():
                survey.outdated.update(self._changed[survey.seen :])
                survey.seen = 0
            self._changed.clear()
        self._settled, self._spent = len(self._changed), 0.0
        # One in use stays, or a gang with more questions than this would never have them all answered.
        while len(self._surveys) > _SURVEYS:
            if next(iter(self._surveys.values())).round >= self._round - _RECENT_ROUNDS:
                break
            self._surveys.popitem(last=False)

    def verdicts(self, task: Task, when: When) -> Iterator[Verdict]:
        yield from self.rules(task, when)
        if (survey := self._survey(task, when)) is None:
            return
        if survey.outdated:
            yield Verdict(np.ones(len(self.state.table), bool), "node(s) are still being examined", (self,))
            return
        for denial, refused in sorted(survey.refused.items()):
            if refused.any():
                yield Verdict(refused, denial.reason, (self,), denial.curable)

    def preferences(self, task: Task, when: When) -> Iterator[Preference]:
        if (survey := self._survey(task, when)) and survey.scored:
            yield self.preference(survey.scores)

    def is_examining(self, task: Task, when: When) -> bool:
        survey = self._survey(task, when)
        return bool(survey and survey.outdated)

    def slots(self, task: Task, when: When, *, emptied: bool = False) -> Amounts | None:
        """`times` for all nodes. None until the task's question has been answered, which is the slow part."""
        if self.is_examining(task, when):
            return None
        survey = self._kept((self.question(task, when), when, emptied))
        survey.outdated.update(self._changed[survey.seen :])
        survey.seen, survey.round = len(self._changed), self._round
        survey.update(self.state.table, lambda node: self.times(task, node, None if emptied else when))
        return survey.scores.astype(np.int64)

    def _kept(self, key: Hashable) -> Survey:
        if key not in self._surveys:
            self._surveys[key] = Survey(self.state.table, len(self._changed))
        self._surveys.move_to_end(key)
        return self._surveys[key]

    def _survey(self, task: Task, when: When) -> Survey | None:
        if (question := self.question(task, when)) is None:
            return None
        survey, table = self._kept((question, when)), self.state.table
        first_use, survey.round = survey.round != self._round, self._round
        if not first_use and (survey.outdated or survey.seen == len(self._changed)):
            return survey
        alike: dict[Hashable, Denial | float] = {}

        def answer(node: NodeState) -> Denial | float:
            likeness = self.likeness(task, node, when)
            if likeness is None or (known := alike.get(likeness)) is None:
                if alike:
                    self.pace()
                found = self.fit(task, node, when)
                known = alike[likeness] = found if isinstance(found, Denial) else found.score
            return known

        # What this round has changed is followed whatever it takes, or no large gang could finish a trial.
        recent = self._changed[max(survey.seen, self._settled) :]
        complete = True
        if first_use:
            survey.outdated.update(self._changed[survey.seen : self._settled])
            survey.outdated.difference_update(recent)
            complete = self._in_time(partial(survey.update, table, answer))
        survey.outdated.update(recent)
        survey.seen = len(self._changed)
        if complete:
            survey.update(table, answer)
        return survey

    def _in_time(self, work: Callable[[], None]) -> bool:
        """Each question gets less as the round's total grows, so that many do not add up to a stall."""
        started = self.state.stopwatch()
        allowed = _TRIAL_SECONDS if self.state.trial else _SURVEY_SECONDS
        self._deadline = started + allowed / (1 + self._spent / allowed) ** 2
        try:
            work()
        except OutOfTime:
            self.ease()
            return False
        finally:
            self._deadline = math.inf
            self._spent += self.state.stopwatch() - started
        return True


def tally(counts: dict[Any, int], keys: Iterable[Hashable], change: int) -> None:
    """Zeros are dropped, so `in` tells whether anybody has a thing."""
    for key in keys:
        if count := counts.get(key, 0) + change:
            counts[key] = count
        else:
            counts.pop(key, None)
