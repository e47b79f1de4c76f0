"""Evictions that no waiting job has asked for, and the other things that plugins do by the clock."""

import math
from collections.abc import Callable, Sequence

from volcano_core.engine.actions.sparing import Sparing
from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import Cycle, EvictPod
from volcano_core.engine.model.gangs import STAYING, Status, Task, preemptable
from volcano_core.engine.model.nodes import Amounts, NodeState, When
from volcano_core.engine.model.state import State
from volcano_core.engine.model.transaction import Transaction
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Change


class Shuffle:
    """Plugins choose the victims. As their `Evictor`, it holds them to the rules of every eviction."""

    def __init__(self, state: State, policies: Policies, dispatch: Dispatch) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._sparing = Sparing(policies)
        self._evictions: list[EvictPod] = []

    @property
    def due(self) -> float:
        base, stale_at = self._policies.base, self._state.loads.stale_at
        if not (base.timekeepers or base.shufflers):
            return stale_at
        ticks = min((each.next_tick() for each in base.timekeepers), default=math.inf)
        return min(stale_at, ticks, *(each.next_shuffle() for each in base.shufflers))

    def run(self, cycle: Cycle) -> None:
        state, base = self._state, self._policies.base
        if state.loads.stale_at <= state.now:
            state.loads.replace(state.loads.by_node, state.now)
            state.news.signals.add(Change.LOADS)
        for timekeeper in base.timekeepers:
            if timekeeper.next_tick() <= state.now:
                timekeeper.tick()
        for shuffler in base.shufflers:
            if shuffler.next_shuffle() <= state.now:
                shuffler.shuffle(self)
        if self._evictions:
            cycle.decisions += self._evictions
            cycle.evictions[Action.SHUFFLE] += 1
            self._evictions = []

    def candidates(self, node: NodeState) -> list[Task]:
        return [
            task
            for task in node.tasks.values()
            if task.status in STAYING and task.gang and task.gang.group and task.gang.queue
            if not task.gang.foreign
        ]

    def slots(self, task: Task) -> Amounts:
        return self._dispatch.ranker(task.queue).slots(task.shape, task.queue, When.NOW)

    def evict(
        self, victim: Task, why: str, *, whole: bool, provided: Callable[[Sequence[Task]], bool] | None = None
    ) -> list[Task]:
        gang = victim.gang
        assert gang
        tasks = self._sparing.spare_part(victim)
        if not tasks and whole:
            tasks = [task for task in gang.tasks.values() if task.status in STAYING]
            if len(tasks) > 1 and not self._policies.base.whole_gangs[Action.SHUFFLE]:
                return []
        if not tasks or not preemptable(gang.metadata) or (provided and not provided(tasks)):
            return []
        transaction, vetoes = Transaction(self._state), self._policies.of(victim.queue).against_shuffle
        for task in tasks:
            if not preemptable(task.pod.metadata) or any(each.protects(task) for each in vetoes):
                transaction.undo()
                return []
            transaction.move(task, Status.EVICTING, task.node)
        transaction.commit()
        self._state.stir(gang)
        if self._state.extender:
            self._state.extender.evicted(tasks)
        self._evictions += [EvictPod(task.pod, gang.metadata, Action.SHUFFLE, why) for task in tasks]
        return tasks
