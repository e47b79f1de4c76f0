"""Volcano's `proportion`: a flat division of the cluster by weight, which is also a hard limit."""

from collections.abc import Sequence
from functools import cached_property

from volcano_core.objects.quantities import Resources, excess, summed
from volcano_core.quota.capacity import flat_limits, limit_shortfall, sponsors_shortfall
from volcano_core.quota.model import (
    AT_ADMISSION,
    ONCE_VICTIMS_LEAVE,
    Limit,
    QuotaModel,
    Shortfall,
    first_shortfall,
    keeps_guarantee,
    within,
)
from volcano_core.quota.shares import Claim, Shares, divisible, water_fill
from volcano_core.quota.tree import Measure, QuotaQueue, QuotaTree


class Proportion(QuotaModel):
    def __init__(self, tree: QuotaTree, total: Resources) -> None:
        super().__init__(tree, total)
        self._limits = flat_limits(tree, total)
        self._outside = summed((tree.outside, tree.idle_control_plane()))

    def demand_changed(self) -> None:
        if self.tree.demanding:
            self.tree.demanding.clear()
            self.__dict__.pop("_deserved", None)
            self.__dict__.pop("_attainable", None)
        if self._outside != (outside := summed((self.tree.outside, self.tree.idle_control_plane()))):
            self._outside = outside
            self.__dict__.pop("_attainable", None)

    def fair_share(self, queue: QuotaQueue) -> Shares:
        return self._deserved.get(queue, {})

    def limit(self, queue: QuotaQueue) -> Resources:
        return self._limits.get(queue, {})

    def admission_shortfall(self, queue: QuotaQueue, need: Resources, may_reclaim: bool) -> Shortfall | None:
        return limit_shortfall(
            queue, queue.own, dict.fromkeys(need, 0) | self.limit(queue), need, AT_ADMISSION
        )

    def shortfall(self, queue: QuotaQueue, need: Resources, counting: Sequence[Measure]) -> Shortfall | None:
        account = queue.own
        over_limit = limit_shortfall(queue, account, self.limit(queue), need, counting)
        if over_limit := over_limit or sponsors_shortfall(queue, need, counting):
            return over_limit
        found = first_shortfall(account, self.fair_share(queue), need, counting)
        return Shortfall(queue, *found, Limit.SHARE, self.tree.root) if found else None

    def entitling(self, queue: QuotaQueue) -> Sequence[QuotaQueue]:
        return [self.tree.root]

    def may_claim(self, queue: QuotaQueue, need: Resources, admitting: bool = False) -> bool:
        if not admitting:
            return self.shortfall(queue, need, ONCE_VICTIMS_LEAVE) is None
        # The job has no pods yet, so its queue's share does not include it: take the least it will be.
        fraction = queue.weight / (sum(each.weight for each in self._deserved) or queue.weight)
        least = {
            r: max(self.total.get(r, 0) * fraction, queue.sponsored(queue.guarantee).get(r, 0)) for r in need
        }
        return within(
            least, summed((queue.own.allocated, queue.own.sums[Measure.INQUEUE])), need, adding=True
        )

    def may_take(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue, charges: Resources) -> bool:
        held = victim.own.allocated
        over = not within(self.fair_share(victim), held, charges) or (
            not within(self._attainable.get(victim, {}), held, charges)
            and not first_shortfall(
                claimant.own, self._attainable.get(claimant, {}), need, ONCE_VICTIMS_LEAVE
            )
        )
        return over and keeps_guarantee(victim, held, victim.sponsored(charges))

    @cached_property
    def _deserved(self) -> dict[QuotaQueue, Shares]:
        return self._divide(self.total)

    @cached_property
    def _attainable(self) -> dict[QuotaQueue, Shares]:
        """Shares of what queues can really get. Without these, a full cluster can have no queue over."""
        return self._divide(excess(self.total, self._outside)) if self._outside else self._deserved

    def _divide(self, pool: Resources) -> dict[QuotaQueue, Shares]:
        requests = {
            queue: summed((queue.own.allocated, queue.own.sums[Measure.PENDING]))
            for queue in self._limits
            if queue.namespaces and queue.source
        }
        deserved: dict[QuotaQueue, Shares] = {queue: {} for queue in requests}
        for resource in divisible(summed(request | queue.guarantee for queue, request in requests.items())):
            claims = [
                Claim(
                    queue.weight,
                    ceiling=min(request.get(resource, 0), self._limits[queue].get(resource, 0)),
                    floor=queue.sponsored(queue.guarantee).get(resource, 0),
                )
                for queue, request in requests.items()
            ]
            for queue, share in zip(requests, water_fill(pool.get(resource, 0), claims), strict=True):
                deserved[queue][resource] = share
        return deserved
