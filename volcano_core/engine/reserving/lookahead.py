"""A trial of the future: running gangs end one by one, until a waiting gang can be placed as usual."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import STAYING, Gang, Status, Task, charges
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.run_times import Basis, End
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import News, State, Trial
from volcano_core.engine.model.transaction import Transaction
from volcano_core.engine.placing.minimums import minimal_sets
from volcano_core.engine.placing.placement import Placer
from volcano_core.engine.reserving.stand_ins import stand_ins
from volcano_core.engine.topology.placer import placer_for
from volcano_core.engine.waiting.dispatch import Dispatch

_CHOICES = 3
_COARSE = 32  # Ends are taken in steps of this part of those taken so far.
_PER_MOVE, _PER_TRY = 3e-5, 2e-4  # In seconds. The engine reads no clock.


class Ending(NamedTuple):
    order: float
    tie: int
    gang: Gang
    end: End


class Start(NamedTuple):
    time: float
    basis: Basis  # The weakest among the ends that came before it.
    tasks: Sequence[Task]  # They are on their nodes until the trial is over.
    after: Collection[Gang]  # Those that had ended.


def endings(state: State, running: Iterable[Gang]) -> list[Ending]:
    """Running gangs, in the order in which to count on their end."""
    now, times = state.now, state.run_times
    found = sorted(((times.end(gang, now), gang) for gang in running), key=lambda e: (e[0].likely, e[1].key))
    doubts: Counter[NodeState | None] = Counter()
    ordered = []
    for tie, (end, gang) in enumerate(found):
        crowd = 1
        if end.basis is not Basis.DECLARED:
            # How many uncertain ends a node waits for says more than any one of them, and keeps plans steady.
            for node in {task.node for task in gang.tasks.values()}:
                doubts[node] += node is not None
                crowd = max(crowd, doubts[node])
        ordered.append(Ending(now + (end.likely - now) * crowd**2, tie, gang, end))
    return sorted(ordered)


class Lookahead:
    def __init__(
        self,
        state: State,
        policies: Policies,
        dispatch: Dispatch,
        coming: Iterable[Ending] = (),
        budget: float = math.inf,
    ) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._coming = list(coming)  # A heap.
        self._ties = itertools.count(len(state.run_times.running))
        self._budget = budget
        self._transaction = Transaction(state)
        self._stand_ins: list[Task] = []
        self._unbooked: list[Gang] = []
        self._time, self._basis = state.now, Basis.DECLARED
        self._ended: set[Gang] = set()
        self.effort = 0.0

    @contextmanager
    def trial(self) -> Iterator["Lookahead"]:
        """Leaves the state as it found it."""
        state = self._state
        news, state.news = state.news, News()
        try:
            yield self
        finally:
            self._transaction.undo()
            for task in self._stand_ins:
                state.remove(task)
            for gang in {task.gang for task in self._stand_ins if task.gang}:
                state.book(gang)
            state.quota.demand_changed()
            state.news, state.trial = news, None

    def start(self, gang: Gang, *, reserving: bool = False) -> Start | None:
        """Places the gang as early as it fits, and not before those that this trial has placed already."""
        choices = self._choices(gang)
        pause = 0  # Grows while there is enough room in sum, but the gang's rules cannot be met.
        while choices and self.effort < self._budget:
            self._state.trial = Trial(self._time, reserving)
            roomy = [tasks for tasks in choices if self._has_room(gang, tasks)]
            for tasks in roomy:
                if self._place(gang, tasks):
                    end = self._state.run_times.end(gang, self._time)
                    heapq.heappush(
                        self._coming,
                        Ending(end.likely if end.basis else math.inf, next(self._ties), gang, end),
                    )
                    return Start(self._time, self._basis, tasks, self._ended)
            pause += bool(roomy)
            if not self._advance(1 + len(self._ended) // _COARSE + pause**2 // _COARSE):
                break
        return None

    def shapes(self, gang: Gang) -> set[Shape]:
        """Of the pods with which it could start. Empty if no end would let it."""
        return {task.shape for tasks in self._choices(gang) for task in tasks}

    def _choices(self, gang: Gang) -> list[list[Task]]:
        state, queue = self._state, gang.queue
        assert queue
        if not gang.tasks:
            made = stand_ins(state, gang)
            self._stand_ins += made
            for task in made:
                state.add(task, Status.PENDING, None)
            state.book(gang)
            state.news = News()
        self.effort += _PER_TRY + len(gang.waiting) * _PER_MOVE
        tasks = sorted(
            (t for t in gang.waiting.values() if not t.gated), key=self._policies.of(queue).task_key
        )
        ranker = self._dispatch.ranker(queue)
        placer, limit = Placer(state, ranker, self._transaction), state.quota.limit(queue)
        possible = (
            each
            for each in minimal_sets(state, ranker, gang, tasks)
            if each
            and placer.could_ever_fit(each)
            and all(amount <= limit.get(name, amount) for name, amount in charges(each).items())
        )
        return list(itertools.islice(possible, _CHOICES))

    def _has_room(self, gang: Gang, tasks: list[Task]) -> bool:
        queue = tasks[0].queue
        ranker = self._dispatch.ranker(queue)
        shapes = Counter(task.shape for task in tasks)
        self.effort += _PER_TRY * len(shapes)
        if any(ranker.slots(shape, queue, When.SOON).sum() < count for shape, count in shapes.items()):
            return False
        # Booking is the dearest part of an end, and only a limit that binds needs it.
        policy = self._policies.of(queue)
        self._state.quota.demand_changed()
        if self._state.tree.gpu_models or policy.quota_rejection(gang, tasks, When.SOON):
            while self._unbooked:
                self._transaction.book(self._unbooked.pop())
            self._state.quota.demand_changed()
            return not policy.quota_rejection(gang, tasks, When.SOON)
        return True

    def _place(self, gang: Gang, tasks: list[Task]) -> bool:
        self.effort += _PER_TRY + len(tasks) * 3 * _PER_MOVE
        queue = tasks[0].queue
        siting, ranker = self._policies.of(queue).siting, self._dispatch.ranker(queue)
        placer = placer_for(self._state, siting, ranker, self._transaction, gang)
        if placer.place(tasks, When.SOON, {}):
            return False
        self._transaction.book(gang)
        return True

    def _advance(self, count: int) -> bool:
        """Ends that many gangs or, if that comes first, goes to the end of the next maintenance window."""
        reopening = self._state.maintenance.next_end(self._state.table, self._time)
        if not self._coming or reopening < self._coming[0].end.likely:
            self._time = reopening
            return reopening < math.inf
        for _ in range(min(count, len(self._coming))):
            if reopening < self._coming[0].end.likely:
                break
            _, _, gang, end = heapq.heappop(self._coming)
            self._time, self._basis = max(self._time, end.likely), min(self._basis, end.basis)
            self._ended.add(gang)
            for task in gang.tasks.values():
                if task.status in STAYING or task.status is Status.PIPELINED:
                    self._transaction.move(task, Status.FAILED, None)
                    self.effort += _PER_MOVE
            self._unbooked.append(gang)
        return True
