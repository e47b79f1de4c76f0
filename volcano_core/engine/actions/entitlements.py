"""Who may evict whom. Preemption goes by priority within a queue, reclaim by quota between queues."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.config.policy import Policy
from volcano_core.engine.config.stages import Protects
from volcano_core.engine.model.gangs import Gang, Task, charges, preemptable
from volcano_core.engine.model.holdings import Cohort
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.protection import DisruptionBudgets
from volcano_core.engine.waiting.rejections import Rejection
from volcano_core.objects.quantities import Resources
from volcano_core.quota.model import ONCE_VICTIMS_LEAVE, Rank
from volcano_core.quota.tree import QuotaQueue

_SHIELDED = Rejection("evict", "pods that could make room are marked as not preemptable or not reclaimable")

TAKEN_BACK = "another queue took its own back"


class Entitlement(Protocol):
    vetoes: list[Rejection]  # Why cohorts that it would reach were left out.
    weighed: int  # How many queues or cohorts it has to look at.

    def victims(self) -> dict[Cohort, Rank]:
        """The pods that it may reach. Those of a lower rank go first."""

    def exhausted(self, cohort: Cohort) -> bool:
        """Whether the evictions so far leave nothing more to take from the cohort."""

    def covers(self, victims: Sequence[Task]) -> bool:
        """Whether these pods of one gang may go, on top of those that are going already."""

    def veto(self, victim: Task) -> Rejection | None: ...

    def holds_for(self, placed: Resources, losers: Iterable[QuotaQueue]) -> bool:
        """Whether it covers what the claimant has ended up with."""

    def why(self, victim: Gang) -> str: ...


def update_holdings(state: State, policies: Policies) -> None:
    def surplus(gang: Gang) -> int:
        assert gang.queue
        return policies.of(gang.queue).surplus(gang)

    state.holdings.note(state.news.changed)
    state.holdings.update(state.gangs.values(), state.table, surplus)


class ByPriority:
    def __init__(
        self, state: State, policy: Policy, claimant: Gang, queue: QuotaQueue, need: Resources
    ) -> None:
        self._claimant = claimant
        self._cohorts = state.holdings.cohorts.get(queue, {})
        self._policy = policy
        self._best_effort = not need
        self.weighed = len(self._cohorts)
        self.vetoes: list[Rejection] = []

    def victims(self) -> dict[Cohort, Rank]:
        ranks: dict[Cohort, Rank] = {}
        for traits, cohort in self._cohorts.items():
            rival = cohort.example.gang
            assert rival
            if self._best_effort and traits.resources:
                continue
            if any(each.outranks(self._claimant, rival) for each in self._policy.rankers):
                if traits.preemptable:
                    ranks[cohort] = (traits.priority,)
                else:
                    self.vetoes = [_SHIELDED]
        return ranks

    def exhausted(self, cohort: Cohort) -> bool:
        return False

    def covers(self, victims: Sequence[Task]) -> bool:
        return True

    def veto(self, victim: Task) -> Rejection | None:
        return _shield(victim) or _first_veto(self._policy.against_preempt, victim)

    def holds_for(self, placed: Resources, losers: Iterable[QuotaQueue]) -> bool:
        return True

    def why(self, victim: Gang) -> str:
        return f"preempted by a job of priority {self._claimant.priority}; its own is {victim.priority}"


class ByQuota:
    def __init__(
        self, state: State, policies: Policies, queue: QuotaQueue, need: Resources, past_budgets: bool
    ) -> None:
        self._past_budgets = past_budgets
        self._state = state
        self._quota = state.quota
        self._policies = policies
        self._queue = queue
        self._need = need
        self._reached: set[QuotaQueue] = set()  # Evictions can only add to these.
        self.weighed = len(state.holdings.cohorts)
        self.vetoes: list[Rejection] = []

    def victims(self) -> dict[Cohort, Rank]:
        lineage = set(self._queue.path) if self._quota.hierarchical else set()
        others = [queue for queue in self._state.holdings.cohorts if queue is not self._queue]
        kinships = {queue: len(lineage.intersection(queue.path)) for queue in others}
        ranks: dict[Cohort, Rank] = {}
        nearest = -1
        # Under a limit that binds, only those that share it can help.
        distant_first = self._quota.strangers_first and not self._quota.shortfall(
            self._queue, self._need, ONCE_VICTIMS_LEAVE
        )
        for queue in sorted(others, key=kinships.__getitem__, reverse=True):
            kinship, reached = kinships[queue], self._reaches(queue)
            # What nearer relatives give back can bring the branch within its own entitlement.
            if reached or nearest > kinship:
                ranks |= self._ranked(
                    queue, (not reached, kinship if reached and distant_first else -kinship)
                )
                if ranks and nearest < 0:
                    nearest = kinship
        return ranks

    def exhausted(self, cohort: Cohort) -> bool:
        least = dict.fromkeys(cohort.traits.resources, 1)
        return not self._quota.may_take(self._queue, self._need, cohort.queue, least)

    def covers(self, victims: Sequence[Task]) -> bool:
        queue = victims[0].queue
        return self._reaches(queue) and self._quota.may_take(self._queue, self._need, queue, charges(victims))

    def veto(self, victim: Task) -> Rejection | None:
        protectors = self._policies.of(victim.queue).against_reclaim
        if self._past_budgets:
            protectors = [each for each in protectors if not isinstance(each, DisruptionBudgets)]
        if victim.shielded or (victim.gang and victim.gang.unevictable):
            if not self._quota.shield_holds(victim.queue, charges([victim])):
                return _first_veto((each for each in protectors if not each.shield), victim)
            if _shield(victim) or not victim.queue.defined.spec.reclaimable:
                return _SHIELDED
        return _first_veto(protectors, victim)

    def holds_for(self, placed: Resources, losers: Iterable[QuotaQueue]) -> bool:
        quota = self._quota
        return quota.may_claim(self._queue, placed) and all(
            quota.reaches(self._queue, placed, loser) for loser in losers
        )

    def why(self, victim: Gang) -> str:
        assert victim.queue
        return f"queue {victim.queue.id} was using more than its share, and {TAKEN_BACK}"

    def _reaches(self, queue: QuotaQueue) -> bool:
        if queue not in self._reached and self._quota.reaches(self._queue, self._need, queue):
            self._reached.add(queue)
        return queue in self._reached

    def _ranked(self, queue: QuotaQueue, distance: Rank) -> dict[Cohort, Rank]:
        cohorts = self._state.holdings.cohorts[queue]
        # Tenants choose their priorities, so those are compared only within a queue.
        priorities = {traits.priority for traits in cohorts} if self._policies.of(queue).by_priority else ()
        levels = {priority: place for place, priority in enumerate(sorted(priorities))}
        ranks: dict[Cohort, Rank] = {}
        for traits, cohort in cohorts.items():
            if traits.resources.isdisjoint(self._need) or self.exhausted(cohort):
                continue
            if traits.shielded and self.veto(cohort.example) is _SHIELDED:
                self.vetoes = [_SHIELDED]
            else:
                level = levels.get(traits.priority, 0)
                ranks[cohort] = (traits.shielded, *distance, queue.defined.spec.priority, level)
        return ranks


def _shield(victim: Task) -> Rejection | None:
    assert victim.gang
    return None if preemptable(victim.pod.metadata) and preemptable(victim.gang.metadata) else _SHIELDED


def _first_veto(protectors: Iterable[Protects], victim: Task) -> Rejection | None:
    for each in protectors:
        if veto := each.protects(victim):
            return veto
    return None
