"""Votes on entering a queue that look beyond the queue."""

from volcano_core.engine.arguments import Arguments
from volcano_core.engine.bookings import ADMITTED_JOBS
from volcano_core.engine.gangs import Gang
from volcano_core.engine.rejections import Change, Eased, Rejection
from volcano_core.engine.stages import Plugin, Vote
from volcano_core.engine.state import State
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import Resources, parse_quantity, parse_resources, summed
from volcano_core.quota.tree import Measure, QuotaQueue


class Overcommit(Plugin):
    """Admits work only up to a multiple of the cluster's size."""

    name = "overcommit"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._factor = arguments.number("overcommit-factor", 1.2, at_least=1)

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        state, need = self.state, gang.min_resources or {}
        root = state.tree.root
        for resource, amount in need.items():
            room = int(state.table.total.get(resource, 0) * self._factor + 1e-6) - state.used.get(resource, 0)
            if (missing := root.total.amount(resource, Measure.INQUEUE) + amount - room) > 0:
                if may_reclaim and state.quota.may_claim(queue, need, admitting=True):
                    break
                reason = f"resource in cluster is overused: overused {resource}"
                wakes = (Eased(root, resource), Change.QUOTAS)
                return Rejection(self.name, reason, wakes, resource=resource, missing=missing)
        return Vote.PERMIT


class ResourceQuotas(Plugin):
    """Keeps a job out while its namespace's ResourceQuota would refuse its pods."""

    name = "resourcequota"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._awaiting_pods: dict[str, list[Gang]] = {}

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        quotas = self.state.resource_quotas.get(gang.namespace)
        if not quotas or not (need := _uncounted(gang)):
            return Vote.ABSTAIN
        promised = summed(map(_uncounted, self._promised(gang.namespace)))
        for name, quota in sorted(quotas.items()):
            for resource in sorted(need.keys() & quota.status.hard.keys()):
                used = parse_quantity(resource, quota.status.used.get(resource, 0)) + promised.get(
                    resource, 0
                )
                missing = used + need[resource] - parse_quantity(resource, quota.status.hard[resource])
                if missing > 0:
                    reason = f"resource quota insufficient: insufficient {resource} in ResourceQuota {name}"
                    wakes = (Change.BUDGETS, Eased(self.state.tree.root, ADMITTED_JOBS))
                    return Rejection(self.name, reason, wakes, resource=resource, missing=missing)
        return Vote.ABSTAIN

    def admitted(self, gang: Gang) -> None:
        if gang.namespace in self.state.resource_quotas:
            self._promised(gang.namespace).append(gang)

    def _promised(self, namespace: str) -> list[Gang]:
        gangs = self._awaiting_pods.setdefault(namespace, [])
        gangs[:] = [gang for gang in gangs if gang.phase is GroupPhase.INQUEUE and _uncounted(gang)]
        return gangs


def _uncounted(gang: Gang) -> Resources:
    """What the quota's `used` does not include yet: it counts pods as soon as they exist."""
    if gang.group is None or gang.invalid or len(gang.tasks) >= max(gang.min_member, 1):
        return {}
    return parse_resources(gang.group.spec.min_resources or {})
