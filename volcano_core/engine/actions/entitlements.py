"""Who may evict whom. Preemption goes by priority within a queue, reclaim by quota between queues."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from volcano_core.engine.gangs import STAYING, Gang, Task, charges, preemptable
from volcano_core.engine.policies import Policies
from volcano_core.engine.rejections import Rejection
from volcano_core.engine.stages import Protects
from volcano_core.engine.state import State
from volcano_core.objects.quantities import PODS, Resources
from volcano_core.quota.model import Rank
from volcano_core.quota.tree import QuotaQueue

_SHIELDED = Rejection("evict", "pods that could make room are marked as not preemptable or not reclaimable")


class Entitlement(Protocol):
    def victims(self) -> dict[Gang, Rank]:
        """The gangs that it may reach. Those of a lower rank go first."""

    def covers(self, victims: Sequence[Task]) -> bool:
        """Whether these pods of one gang may go, on top of those that are going already."""

    def veto(self, victim: Task) -> Rejection | None: ...

    def holds_for(self, placed: Resources) -> bool:
        """Whether it covers what the claimant has ended up with."""

    def why(self, victim: Gang) -> str: ...


class ByPriority:
    def __init__(self, state: State, policies: Policies, claimant: Gang, queue: QuotaQueue) -> None:
        self._claimant = claimant
        self._rivals = state.gangs_in[queue]
        self._policy = policies.of(queue)

    def victims(self) -> dict[Gang, Rank]:
        return {
            gang: (gang.priority,)
            for gang in self._rivals
            if gang.allocated and any(each.outranks(self._claimant, gang) for each in self._policy.rankers)
        }

    def covers(self, victims: Sequence[Task]) -> bool:
        return True

    def veto(self, victim: Task) -> Rejection | None:
        return _shield(victim) or _first_veto(self._policy.against_preempt, victim)

    def holds_for(self, placed: Resources) -> bool:
        return True

    def why(self, victim: Gang) -> str:
        return f"preempted by a job of priority {self._claimant.priority}; its own is {victim.priority}"


class ByQuota:
    def __init__(self, state: State, policies: Policies, queue: QuotaQueue, need: Resources) -> None:
        self._state = state
        self._policies = policies
        self._queue = queue
        self._need = need

    def victims(self) -> dict[Gang, Rank]:
        return {gang: rank for queue in self._state.gangs_in for gang, rank in self._ranked(queue)}

    def covers(self, victims: Sequence[Task]) -> bool:
        return self._state.quota.may_take(self._queue, self._need, victims[0].queue, charges(victims))

    def veto(self, victim: Task) -> Rejection | None:
        protectors = self._policies.of(victim.queue).against_reclaim
        shielded = victim.shielded or (victim.gang and victim.gang.unevictable)
        if shielded and not self._state.quota.shield_holds(victim.queue, charges([victim])):
            return _first_veto((each for each in protectors if not each.shield), victim)
        if not victim.queue.defined.spec.reclaimable:
            return _SHIELDED
        return _shield(victim) or _first_veto(protectors, victim)

    def holds_for(self, placed: Resources) -> bool:
        return self._state.quota.may_claim(self._queue, placed)

    def why(self, victim: Gang) -> str:
        assert victim.queue
        return f"queue {victim.queue.id} was using more than its share, and another queue took its own back"

    def _ranked(self, queue: QuotaQueue) -> Iterator[tuple[Gang, Rank]]:
        quota = self._state.quota
        if queue is self._queue or not any(name in queue.total.allocated for name in self._need):
            return
        running = [gang for gang in self._state.gangs_in[queue] if gang.allocated and gang.count(STAYING)]
        kinship = len(set(queue.path) & set(self._queue.path)) if quota.hierarchical else 0
        # Tenants choose their priorities, so those are compared only within a queue.
        level = {
            priority: place for place, priority in enumerate(sorted({gang.priority for gang in running}))
        }
        borrows: dict[frozenset[str], bool] = {}
        for gang in running:
            if (held := frozenset(gang.allocated)) not in borrows:
                borrows[held] = any(
                    quota.may_take(self._queue, self._need, queue, {name: 0}) for name in held - {PODS}
                )
            if borrows[held]:
                shielded = bool(gang.shielded) or gang.unevictable
                yield gang, (shielded, -kinship, queue.defined.spec.priority, level[gang.priority])


def _shield(victim: Task) -> Rejection | None:
    assert victim.gang
    return None if preemptable(victim.pod.metadata) and preemptable(victim.gang.metadata) else _SHIELDED


def _first_veto(protectors: Iterable[Protects], victim: Task) -> Rejection | None:
    return next(filter(None, (each.protects(victim) for each in protectors)), None)
