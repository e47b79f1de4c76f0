"""Balances the namespaces of one queue by their decayed past use of one resource. It never evicts."""

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Vote
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Eased, Rejection
from volcano_core.objects.installation import HOME
from volcano_core.objects.meta import Key
from volcano_core.objects.quantities import CLASS_QUOTA, GPU
from volcano_core.quota.shares import Claim, water_fill
from volcano_core.quota.tree import Account, Measure, QuotaQueue

_GPU_CLASS = f"{CLASS_QUOTA}gpu."


class FairShare(Plugin):
    name = "fairshare"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self.half_life = 60 * arguments.number("fairshare.halfLifeMinutes", 240, at_least=0.01)
        self.flush_interval = arguments.number("fairshare.flushIntervalSeconds", 30, at_least=1)
        store = (
            arguments.text("fairshare.stateNamespace", HOME),
            arguments.text("fairshare.stateConfigMap", "fairshare-usage-state"),
        )
        self.store: Key | None = store if arguments.flag("fairshare.persistState", False) else None
        self._gate = arguments.flag("fairshare.enableEnqueueGate", False)
        self._targets = frozenset(arguments.names("fairshare.targetQueues"))
        self._resource = arguments.text("fairshare.resourceKey", GPU)
        prefix = "fairshare.resourceKey."
        self._resources = {queue: arguments.text(prefix + queue) for queue in arguments.suffixes(prefix)}

    def resource(self, queue: QuotaQueue) -> str | None:
        """What is balanced in this queue, if anything."""
        if self._targets and queue.id not in self._targets:
            return None
        return self._resources.get(queue.id) or self._resource

    def running(self, queue: QuotaQueue, namespace: str) -> int:
        account, resource = queue.namespaces.get(namespace), self.resource(queue)
        return _held(account, resource) if account and resource else 0

    def shares(self, queue: QuotaQueue, resource: str) -> dict[str, float]:
        pool = queue.capability.get(resource) or self.state.table.total.get(resource, 0)
        if resource == GPU and not queue.capability.get(resource):
            pool += sum(map(self.state.tree.count_devices, _gpu_classes(queue.total)))
        demands = {
            namespace: demand
            for namespace, account in queue.namespaces.items()
            if (
                demand := _held(account, resource) + account.amount(resource, Measure.PENDING, Measure.UNBORN)
            )
        }
        return dict(
            zip(demands, water_fill(pool, [Claim(1, each) for each in demands.values()]), strict=True)
        )

    def namespace_key(self, queue: QuotaQueue, namespace: str, admitted: bool) -> tuple[int, int]:
        resource, account = self.resource(queue), queue.namespaces.get(namespace)
        if not (resource and account):
            return 0, 0
        usage = self.state.usage.entries.get((queue.id, namespace))
        # Admission counts what is admitted already, or the first namespace would take all there is.
        held = _held(account, resource) + (0 if admitted else account.amount(resource, Measure.INQUEUE))
        # Whole resource-seconds, so that among newcomers what is running now decides.
        return (round(usage.at(self.state.now)) if usage else 0), held

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        resource = self.resource(queue)
        if not (self._gate and resource and resource in (gang.min_resources or {})):
            return Vote.ABSTAIN
        share = self.shares(queue, resource).get(gang.namespace)
        if not share or self.running(queue, gang.namespace) < share:
            return Vote.ABSTAIN
        reason = f"namespace {gang.namespace} has its fair share of {resource} in queue {queue.id}"
        wakes = (Eased(queue, resource), Change.QUOTAS)
        return Rejection(self.name, reason, wakes, queue=queue.id, resource=resource)


def _held(account: Account, resource: str) -> int:
    """GPUs count alike, whether they came from a device plugin or by a claim."""
    held = account.allocated.get(resource, 0)
    for name in _gpu_classes(account) if resource == GPU else ():
        held += account.allocated[name]
    return held


def _gpu_classes(account: Account) -> list[str]:
    return [name for name in account.allocated if name.startswith(_GPU_CLASS)]
