"""Volcano's `capacity`: stated entitlements with borrowing up to a limit, flat or in a hierarchy."""

from collections.abc import Sequence
from typing import Any

from volcano_core.objects.quantities import PODS, Resources, largest, summed
from volcano_core.objects.queues import NamespaceQueue
from volcano_core.quota.model import (
    AT_ADMISSION,
    Limit,
    QuotaModel,
    Rank,
    Shortfall,
    first_shortfall,
    keeps_guarantee,
    seniority,
    with_gpu_total,
    within,
)
from volcano_core.quota.shares import Shares
from volcano_core.quota.tree import Account, Measure, QuotaQueue, QuotaTree


class Capacity(QuotaModel):
    leaf_priority_first = True

    def __init__(
        self, tree: QuotaTree, total: Resources, *, hierarchical: bool = False, ancestor_levels: int = 0
    ) -> None:
        super().__init__(tree, total)
        self.hierarchical = hierarchical
        self._ancestor_levels = max(ancestor_levels, 0) if hierarchical else 0
        self._limits: dict[QuotaQueue, Resources] = {}
        self._deserved: dict[QuotaQueue, Resources] = {}
        if hierarchical:
            self._limits[tree.root] = tree.root.capability
            for parent in tree.root.subtree():
                self._deserved[parent] = parent.promised if parent is tree.root else parent.entitlement
                guaranteed = summed(child.guarantee for child in parent.children if not child.detached)
                for child in parent.children:
                    self._limits[child] = _limit(child, child.guarantee, self._limits[parent], guaranteed)
        else:
            self._limits = flat_limits(tree, total)
            for queue, limit in self._limits.items():
                capped = {name: min(n, limit.get(name, 0)) for name, n in queue.deserved.items()}
                self._deserved[queue] = queue.sponsored(largest(capped, queue.guarantee))

    def rank(self, branch: Any, admitting: bool) -> Rank:
        # A Queue's priority has been compared already, across the whole tree.
        among_siblings = (
            branch.defined.spec.priority
            if self.hierarchical and isinstance(branch.defined, NamespaceQueue)
            else 0
        )
        return (-among_siblings, self.share(branch, admitting), self._best_effort(branch), *seniority(branch))

    def share(self, queue: QuotaQueue, admitting: bool = False) -> float:
        return 1.0 if self._best_effort(queue) else super().share(queue, admitting)

    def fair_share(self, queue: QuotaQueue) -> Shares:
        return dict(self._deserved.get(queue, {}))

    def limit(self, queue: QuotaQueue) -> Resources:
        return self._limits.get(queue, {})

    def admission_shortfall(self, queue: QuotaQueue, need: Resources, may_reclaim: bool) -> Shortfall | None:
        if not self.hierarchical:
            return limit_shortfall(
                queue, queue.own, dict.fromkeys(need, 0) | self.limit(queue), need, AT_ADMISSION
            )
        entitled = may_reclaim and self.may_claim(queue, need, admitting=True)
        return self._first((queue,) if entitled else queue.path, need, AT_ADMISSION)

    def shortfall(self, queue: QuotaQueue, need: Resources, counting: Sequence[Measure]) -> Shortfall | None:
        if self.hierarchical:
            return self._first(queue.path, need, counting)
        return self._first((queue,), need, counting) or sponsors_shortfall(queue, need, counting)

    def may_claim(self, queue: QuotaQueue, need: Resources, admitting: bool = False) -> bool:
        return any(self._entitled(each, need, admitting) for each in (queue, *self._ancestors(queue)))

    def reaches(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue) -> bool:
        # What an ancestor deserves is no claim against its other descendants, or they would take turns.
        apart = [each for each in self._ancestors(claimant) if each not in victim.path]
        return any(self._entitled(each, need, admitting=False) for each in (claimant, *apart))

    def may_take(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue, charges: Resources) -> bool:
        ours = self._ancestors(claimant)
        theirs = self._ancestors(victim)
        own_claims = charges.keys() & self._deserved.get(victim, {}).keys()
        own_claims |= need.keys() & self._deserved.get(claimant, {}).keys()
        if set(ours) & set(theirs) and not own_claims:
            return False  # Two relatives that both live off an ancestor have no claim on each other.
        apart = [queue for level, queue in enumerate(theirs) if ours[level : level + 1] != (queue,)]
        if any(
            within(self._deserved.get(q, {}), self.account(q).allocated, charges) for q in (victim, *apart)
        ):
            return False
        losing = (
            [queue for queue in victim.path if queue not in claimant.path] if self.hierarchical else [victim]
        )
        counted = charges if self.hierarchical else victim.sponsored(charges)
        return all(keeps_guarantee(queue, self.account(queue).allocated, counted) for queue in losing)

    def _best_effort(self, queue: QuotaQueue) -> bool:
        return not any(self._deserved.get(queue, {}).values())

    def _entitled(self, queue: QuotaQueue, need: Resources, admitting: bool) -> bool:
        account, deserved = self.account(queue), self._deserved.get(queue, {})
        held = account.allocated
        if admitting:
            deserved, held = with_gpu_total(deserved), summed((held, account.sums[Measure.INQUEUE]))
        return within(deserved, held, need, adding=True)

    def _ancestors(self, queue: QuotaQueue) -> tuple[QuotaQueue, ...]:
        return queue.path[1:-1][: self._ancestor_levels]

    def _first(
        self, queues: Sequence[QuotaQueue], need: Resources, counting: Sequence[Measure]
    ) -> Shortfall | None:
        found = (limit_shortfall(q, self.account(q), self.limit(q), need, counting) for q in queues)
        return next(filter(None, found), None)


def flat_limits(tree: QuotaTree, total: Resources) -> dict[QuotaQueue, Resources]:
    guarantees = {queue: queue.sponsored(queue.guarantee) for queue in tree.queues.values()}
    # A NamespaceQueue's guarantee is a part of its sponsor's.
    guaranteed = summed(guarantee for queue, guarantee in guarantees.items() if not queue.sponsor)
    return {queue: _limit(queue, guarantee, total, guaranteed) for queue, guarantee in guarantees.items()}


def sponsors_shortfall(leaf: QuotaQueue, need: Resources, counting: Sequence[Measure]) -> Shortfall | None:
    """A flat model knows no parents, but a tenant must not get past a capability by making itself a queue."""
    if not leaf.sponsor:
        return None
    above = leaf.path[1 : leaf.path.index(leaf.sponsor) + 1]
    return next(
        filter(None, (limit_shortfall(q, q.total, q.capability, need, counting) for q in above)), None
    )


def _limit(queue: QuotaQueue, guarantee: Resources, pool: Resources, guaranteed: Resources) -> Resources:
    """Volcano's real capability: the pool less what the others are guaranteed, up to the capability."""
    limit = dict(queue.capability)
    for resource, amount in pool.items():
        if resource != PODS:
            available = max(amount - guaranteed.get(resource, 0), 0) + guarantee.get(resource, 0)
            limit[resource] = min(available, limit.get(resource, available))
    return limit


def limit_shortfall(
    queue: QuotaQueue, account: Account, limit: Resources, need: Resources, counting: Sequence[Measure]
) -> Shortfall | None:
    if not (found := first_shortfall(account, limit, need, counting)):
        return None
    resource, missing = found
    stated = queue.capability.get(resource) == limit[resource]
    return Shortfall(queue, resource, missing, Limit.CAPABILITY if stated else Limit.REMAINDER, queue)
