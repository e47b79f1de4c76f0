"""Votes on entering a queue that look beyond the queue."""

from collections import defaultdict
from dataclasses import dataclass, field

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Vote
from volcano_core.engine.model.bookings import ADMITTED_JOBS
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Eased, Rejection
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import Resources, add, parse_quantity, parse_resources, summed
from volcano_core.quota.tree import Measure, QuotaQueue

_PODS_APPEAR_SECONDS = 5.0


class Overcommit(Plugin):
    """Admits work only up to a multiple of the cluster's size."""

    name = "overcommit"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._factor = arguments.number("overcommit-factor", 1.2, at_least=1)

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        need = gang.min_resources or {}
        rejection = self.refusal(need)
        if rejection and not (may_reclaim and self.state.quota.may_claim(queue, need, admitting=True)):
            return rejection
        return Vote.PERMIT

    def refusal(self, need: Resources) -> Rejection | None:
        state, root = self.state, self.state.tree.root
        for resource, amount in need.items():
            room = int(state.table.total.get(resource, 0) * self._factor + 1e-6) - state.used.get(resource, 0)
            if (missing := root.total.amount(resource, Measure.INQUEUE) + amount - room) > 0:
                reason = f"resource in cluster is overused: overused {resource}"
                wakes = (Eased(root, resource), Change.QUOTAS)
                return Rejection(self.name, reason, wakes, resource=resource, missing=missing)
        return None


@dataclass(slots=True)
class _Promises:
    """What a namespace's admitted jobs need that had no pods when last seen."""

    by_gang: dict[Gang, Resources] = field(default_factory=dict)
    total: Resources = field(default_factory=dict)
    latest: float = 0.0
    reviewed: int = 0  # How many were left at the last review.

    def review(self) -> None:
        self.by_gang = {
            gang: need
            for gang, need in self.by_gang.items()
            if gang.phase is GroupPhase.INQUEUE and _lacks_pods(gang)
        }
        self.total, self.reviewed = summed(self.by_gang.values()), len(self.by_gang)


class ResourceQuotas(Plugin):
    """Keeps a job out while its namespace's ResourceQuota would refuse its pods."""

    name = "resourcequota"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._promises: defaultdict[str, _Promises] = defaultdict(_Promises)

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        if gang.namespace not in self.state.resource_quotas or not self._rejection(gang):
            return Vote.ABSTAIN
        self._promises[gang.namespace].review()
        return self._rejection(gang) or Vote.ABSTAIN

    def admitted(self, gang: Gang) -> None:
        if gang.namespace in self.state.resource_quotas and (need := _uncounted(gang)):
            promises = self._promises[gang.namespace]
            add(promises.total, promises.by_gang.get(gang, {}), -1)
            add(promises.total, need)
            promises.by_gang[gang], promises.latest = need, self.state.now
            if len(promises.by_gang) > 2 * promises.reviewed:
                promises.review()

    def _rejection(self, gang: Gang) -> Rejection | None:
        need, promises = _uncounted(gang), self._promises[gang.namespace]
        for name, quota in sorted(self.state.resource_quotas[gang.namespace].items()):
            for resource in sorted(need.keys() & quota.status.hard.keys()):
                used = parse_quantity(resource, quota.status.used.get(resource, 0))
                wanted = used + promises.total.get(resource, 0) + need[resource]
                if (missing := wanted - parse_quantity(resource, quota.status.hard[resource])) > 0:
                    return Rejection(
                        self.name,
                        f"resource quota insufficient: insufficient {resource} in ResourceQuota {name}",
                        (Change.BUDGETS, Eased(self.state.tree.root, ADMITTED_JOBS)),
                        # `used` rises before the pods appear, so for a moment they count twice.
                        until=promises.latest + _PODS_APPEAR_SECONDS if promises.total else None,
                        resource=resource,
                        missing=missing,
                    )
        return None


def _lacks_pods(gang: Gang) -> bool:
    return len(gang.tasks) < max(gang.min_member, 1)


def _uncounted(gang: Gang) -> Resources:
    """What the quota's `used` does not include yet: it counts pods as soon as they exist."""
    if gang.group is None or gang.invalid or not _lacks_pods(gang):
        return {}
    return parse_resources(gang.group.spec.min_resources or {})
