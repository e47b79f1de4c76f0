"""One turn of an admitted gang: its minimum all together, and after that one more pod or subgroup."""

from bisect import bisect
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, tee

from volcano_core.engine.actions.evict import make_room, yielding
from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import Decision, OpenGate
from volcano_core.engine.extender import consent
from volcano_core.engine.model.gangs import Gang, Status, Task, charges
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.shapes import UNRELATED
from volcano_core.engine.model.state import State
from volcano_core.engine.model.transaction import Transaction
from volcano_core.engine.observing.orphans import queue_record
from volcano_core.engine.placing.minimums import minimal_sets
from volcano_core.engine.placing.placement import Placer
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.topology.placer import placer_for
from volcano_core.engine.waiting.rejections import Change, Refusal, Rejection, merged
from volcano_core.quota.tree import QuotaQueue

Held = Mapping[Task, NodeState]

_CHOICES_BY_EVICTION = 5  # Each costs a search for victims.
_LEAVING = Rejection("gang", "waiting for pods that are leaving their nodes", (Change.ANY_ROOM, Change.NODES))
_UNGATING = Rejection("gate", "its pods' scheduling gates are being removed")


class Allocation:
    """A gang's turns within one cycle. What they decide is appended to `plan`."""

    def __init__(
        self,
        state: State,
        policies: Policies,
        ranker: Ranker,
        gang: Gang,
        queue: QuotaQueue,
        plan: list[Decision],
    ) -> None:
        self._state = state
        self._policies = policies
        self._policy = policies.of(queue)
        self._ranker = ranker
        self._gang = gang
        self._queue = queue
        self._plan = plan
        self._untried: deque[list[Task]] | None = None
        self._grown = False  # Whether a subgroup may have been completed since those were listed.
        self._refused: dict[Hashable, Refusal] = {}  # By kind of task.
        self._holding: Refusal | None = None

    def turn(self) -> Refusal | None:
        """None means that it has placed something, and should get another turn if it has more."""
        return self._start() if self._policy.missing(self._gang) else self._grow()

    def _start(self) -> Refusal | None:
        gang = self._gang
        # Asked first, since a large gang comes here after each pod that is created.
        ordered = self._candidates() if len(gang.waiting) >= gang.missing else []
        choices = minimal_sets(self._state, self._ranker, gang, ordered)
        if self._state.extender:
            choices = consent.widened(self._state.extender, gang, choices, ordered)
        refusal = self._claim(choices, gang.waiting.values())
        if refusal and len(ordered) > 1 and (refusal.shapes or len(ordered) > gang.missing):
            return self._waking_for_any(ordered, refusal)
        return refusal

    def _waking_for_any(self, tasks: Sequence[Task], refusal: Refusal) -> Refusal:
        """A refusal tells of one arrangement. Relief for any of the pods may allow another."""
        kinds = {self._state.census.kind(task): task for task in tasks}.values()
        if len(kinds) == 1 and tasks[0].shape.relations is UNRELATED:
            return refusal
        verdicts = [verdict for task in kinds for _, verdict in self._ranker.task_verdicts(task, When.NOW)]
        wakes = (Change.ROOM, Change.NODES, *(signal for verdict in verdicts for signal in verdict.wakes))
        return replace(
            refusal,
            rejections=(*refusal.rejections, Rejection("gang", "", wakes)),
            shapes=refusal.shapes and frozenset(task.shape for task in kinds),
        )

    def _grow(self) -> Refusal | None:
        if self._untried is None:
            candidates = self._candidates()
            units = self._gang.subgroups.units(candidates) if self._gang.subgroups else {}
            # A subgroup's further pods become claims of their own once it is complete.
            claims = [unit for task in candidates if (unit := units.get(task, [task])) and unit[0] is task]
            self._untried = deque(tasks for tasks in claims if tasks[0].status is Status.PENDING)
            for tasks in claims:
                if tasks[0].status is Status.PIPELINED:
                    self._claim_surplus(tasks)
        while self._untried:
            tasks = self._untried.popleft()
            if not (self._refused and self._kinds(tasks) in self._refused) and self._claim_surplus(tasks):
                return None
        if self._grown:
            self._grown, self._untried = False, None
            return None
        refusals = [*self._refused.values(), *filter(None, [self._holding])]
        if not refusals:
            return self._not_enough_pods() if self._gang.waiting else None
        return replace(
            refusals[0],
            rejections=merged(rejection for each in refusals for rejection in each.rejections),
            shapes=frozenset(shape for each in refusals for shape in each.shapes),
        )

    def _claim_surplus(self, tasks: Sequence[Task]) -> bool:
        refusal = self._claim([tasks], tasks)
        if refusal and (tasks[0].status is Status.PIPELINED or refusal.rejections == (_UNGATING,)):
            self._holding = refusal
        elif refusal:
            self._refused[self._kinds(tasks)] = refusal
            return False
        elif self._gang.subgroups:
            self._grown = True
        return True

    def _kinds(self, tasks: Sequence[Task]) -> Hashable:
        return tuple([(self._state.kind(task), task.role) for task in tasks])

    def _candidates(self) -> list[Task]:
        backfills = Action.BACKFILL in self._policy.actions
        tasks = [
            t for t in self._gang.waiting.values() if not t.gated and (backfills or not t.shape.best_effort)
        ]
        if len(tasks) > 1:
            tasks.sort(key=lambda t: (t.node is None, bool(t.shape.obstacle), self._policy.task_key(t)))
        return tasks

    def _claim(self, choices: Iterable[Sequence[Task]], giving_up: Iterable[Task]) -> Refusal | None:
        """Binds one of the sets of tasks or else holds room for one, in exchange for the room held so far."""
        transaction = Transaction(self._state)
        placer = placer_for(self._state, self._policy.siting, self._ranker, transaction, self._gang)
        held = (
            {task: task.node for task in giving_up if task.node}
            if self._gang.counts[Status.PIPELINED]
            else {}
        )
        for task in held:
            transaction.move(task, Status.PENDING, None)
        if held:
            if examining := self._state.ledgers.examining(held):
                transaction.undo()
                return _holding(Refusal((Rejection("gang", "", tuple(examining)),)))
            transaction.book(self._gang)
        refusal = self._attempt(placer, choices, held)
        for task in transaction.commit():
            if task.status is Status.BINDING and task.node:
                bind = self._state.ledgers.bind(task, task.node)
                if record := self._gang.record or queue_record(self._state, task):
                    bind = replace(bind, annotations={**bind.annotations, **record})
                self._plan.append(bind)
        self._state.book(self._gang)
        return refusal

    def _attempt(self, placer: Placer, choices: Iterable[Sequence[Task]], held: Held) -> Refusal | None:
        now, soon, by_eviction = tee(choices, 3)
        first: Refusal | None = None
        for tasks in now:
            refusal = self._over_quota(tasks, When.NOW) or self._open_gates(tasks)
            refusal = refusal or self._place_now(placer, tasks, held)
            if refusal is None or refusal.rejections == (_UNGATING,) or consent.is_final(refusal):
                return refusal
            silent = (replace(rejection, reason="") for rejection in refusal.rejections)
            first = replace(first, rejections=(*first.rejections, *silent)) if first else refusal
        if first is None:
            return self._not_enough_pods()
        # A pod's devices can outlast it for a moment.
        for tasks in soon if self._state.leaving or any(task.shape.needs for task in held) else ():
            if not (
                _behind_gate(tasks)
                or self._over_quota(tasks, When.SOON)
                or placer.place(tasks, When.SOON, held)
            ):
                return _holding(first)
        more: list[Rejection] = []
        possible = (
            tasks for tasks in by_eviction if placer.could_ever_fit(tasks) and not _behind_gate(tasks)
        )
        feasible = list(islice(possible, _CHOICES_BY_EVICTION))
        for tasks in feasible:
            evictions, obstacles = make_room(self._state, self._policies, placer, self._gang, tasks)
            more += obstacles
            if evictions:
                self._plan += evictions
                return _holding(first)
        if feasible:
            more += self._collect_room(placer, feasible[0])
        return replace(first, rejections=merged([*first.rejections, *more]))

    def _place_now(self, placer: Placer, tasks: Sequence[Task], held: Held) -> Refusal | None:
        if self._state.extender:
            return consent.to_place(self._state.extender, placer, self._gang, tasks, held)
        return placer.place(tasks, When.NOW, held)

    def _over_quota(self, tasks: Sequence[Task], when: When) -> Refusal | None:
        rejection = self._policy.quota_rejection(self._gang, tasks, when)
        if not rejection and self._state.reservations and self._policy.reservations:
            rejection = self._policy.reservations.quota_rejection(self._gang, charges(tasks))
        rejection = rejection or yielding(self._state, self._gang, tasks)
        return Refusal((rejection,)) if rejection else None

    def _open_gates(self, tasks: Sequence[Task]) -> Refusal | None:
        """A gated pod passes the queue check, and holds its quota, before it shows as unschedulable."""
        gated = _behind_gate(tasks)
        for task in gated:
            if not task.reserves:
                self._state.reserve(task)
                self._plan.append(OpenGate(task.pod))
        return Refusal((_UNGATING,)) if gated else None

    def _collect_room(self, placer: Placer, tasks: Sequence[Task]) -> list[Rejection]:
        """Lets an overdue gang keep the room there is. One at a time: two could block each other."""
        state, gang = self._state, self._gang
        since = min(filter(None, (each.holds_room_from(gang) for each in self._policy.holders)), default=None)
        if since is None or since > state.now or not gang.missing:
            return []
        limit = state.quota.limit(self._queue)
        if any(amount > limit.get(name, amount) for name, amount in charges(tasks).items()):
            return []
        other = state.collector
        if other is not gang and other and other.counts[Status.PIPELINED] and other.missing:
            return [Rejection("sla", "another overdue job is collecting room", (Change.ANY_ROOM,))]
        state.collector = gang
        tasks = placer.hardest_first(tasks)
        allowed = bisect(
            range(len(tasks)), False, key=lambda n: bool(self._over_quota(tasks[: n + 1], When.SOON))
        )
        placer.greedily(tasks[:allowed], When.SOON)
        return [Rejection("sla", "it is overdue, so it keeps the room that comes free", (Change.ANY_ROOM,))]

    def _not_enough_pods(self) -> Refusal:
        waiting = self._gang.waiting.values()
        if len(waiting) < self._policy.missing(self._gang):
            reason = "not all of the pods that it needs exist yet"
        elif any(task.gated for task in waiting):
            reason = "its pods have scheduling gates"
        elif Action.BACKFILL not in self._policy.actions and any(task.shape.best_effort for task in waiting):
            reason = "pods that request nothing need the backfill action"
        elif self._gang.subgroups:
            reason = "one of its subgroups or tasks does not have its minimum of pods yet"
        else:
            reason = "one of its tasks does not have its minimum of pods yet"
        return Refusal((Rejection("gang", reason),))


def _behind_gate(tasks: Sequence[Task]) -> list[Task]:
    return [task for task in tasks if task.pod.spec.scheduling_gates]


def _holding(refusal: Refusal) -> Refusal:
    wakes = tuple(signal for rejection in refusal.rejections for signal in rejection.wakes)
    return Refusal((replace(_LEAVING, wakes=_LEAVING.wakes + wakes),))
