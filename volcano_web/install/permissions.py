"""What each component may do in the cluster. The chart's roles are made from this, and `doctor` checks it."""

from collections.abc import Iterator
from dataclasses import dataclass

from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.colocation.settings import CONFIG_MAP_NAME
from volcano_core.engine.ledgers.catalogue import LEDGERS
from volcano_core.objects import kinds as k
from volcano_core.objects.discovery import STATUS_CONFIG_MAP
from volcano_core.objects.installation import HOME, WEBHOOK_CONFIGURATIONS
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.runtime import lease
from volcano_core.runtime.scheduler.monitoring import CUSTOM_METRICS
from volcano_core.runtime.upstream import UPSTREAM_LEASES

CERTIFICATE_SECRET = "volcano-web-webhooks-tls"
_READ = "get list watch"
_QUEUES = (k.QUEUE, k.NAMESPACE_QUEUE)


@dataclass(frozen=True, slots=True)
class Permission:
    verb: str
    group: str
    resource: str  # With its subresource, as in `pods/log`.
    namespace: str  # Empty for all.
    names: tuple[str, ...]  # Empty for all.

    def __str__(self) -> str:
        resource = f"{self.resource}.{self.group}" if self.group else self.resource
        return f"{self.verb} {resource}" + (f" in {self.namespace}" if self.namespace else "")


def _may(
    verbs: str, *kinds: Kind[Object], part: str = "", namespace: str = "", names: tuple[str, ...] = ()
) -> Iterator[Permission]:
    for kind in kinds:
        resource = f"{kind.plural}/{part}" if part else kind.plural
        for verb in verbs.split():
            yield Permission(verb, kind.api_version.rpartition("/")[0], resource, namespace, names)


def _keeps(kind: Kind[Object], name: str) -> Iterator[Permission]:
    yield from _may("create", kind, namespace=HOME)  # RBAC cannot limit this by name.
    yield from _may("get patch", kind, namespace=HOME, names=(name,))


def _scheduler() -> Iterator[Permission]:
    yield from _may(_READ, k.NODE, k.HYPER_NODE, k.NAMESPACE, k.PRIORITY_CLASS, k.RESOURCE_QUOTA, *_QUEUES)
    yield from _may(_READ, k.DISRUPTION_BUDGET, k.JOB, k.POD_GROUP, k.POD)
    yield from _may(_READ, *(kind for ledger in LEDGERS for kind in ledger.kinds))
    yield from _may("create", k.POD, part="binding")
    yield from _may("create", k.EVENT, k.QUEUE)
    yield from _may("delete", k.POD)
    yield from _may("patch", k.POD, k.POD_GROUP, k.PERSISTENT_VOLUME, k.VOLUME_CLAIM, k.RESOURCE_CLAIM)
    yield from _may("patch", k.NODE)  # The lock that a device plugin takes for a shared card.
    yield from _may("patch", k.POD, k.RESOURCE_CLAIM, *_QUEUES, part="status")
    yield from _may(_READ, k.CONFIG_MAP, namespace=HOME)
    yield from _may(
        "list watch", k.CONFIG_MAP, namespace="kube-system", names=("volcano-vgpu-device-config",)
    )
    for metric in CUSTOM_METRICS.values():
        yield Permission("get", "custom.metrics.k8s.io", f"nodes/{metric}", "", ())
    yield from _keeps(k.CONFIG_MAP, "fairshare-usage-state")
    yield from _may("list watch", k.NODE_SHARD)
    yield from _may("patch", k.NODE_SHARD, part="status")
    yield from _keeps(k.LEASE, lease.SCHEDULER_LEASE)
    yield from _may("list watch", k.LEASE, names=UPSTREAM_LEASES)
    yield from _may("list", k.LEASE, names=(lease.SCHEDULER_LEASE, lease.CONTROLLERS_LEASE))


def _controllers() -> Iterator[Permission]:
    yield from _may(_READ, k.JOB, *k.JOB_MAKERS, k.COMMAND, k.POD_GROUP, k.POD, *_QUEUES)
    yield from _may(_READ, k.NAMESPACE, k.PRIORITY_CLASS, k.VOLUME_CLAIM, *k.WORKLOADS)
    yield from _may("list watch", k.COLOCATION_CONFIGURATION)
    yield from _may("create patch delete", k.JOB, k.POD_GROUP, k.POD)
    # What the job plugins make. With no `list`, a Secret can be read only by its name.
    yield from _may("get create patch delete", k.SERVICE, k.CONFIG_MAP, k.SECRET, k.NETWORK_POLICY)
    yield from _may("create", k.EVENT, k.QUEUE, k.VOLUME_CLAIM)
    yield from _may("delete", k.COMMAND)
    yield from _may("patch", *_QUEUES)
    yield from _may("patch", k.JOB, *k.JOB_MAKERS, *_QUEUES, part="status")
    # Some clusters ask for this of whoever sets `blockOwnerDeletion`.
    yield from _may("update", k.JOB, k.CRON_JOB, k.JOB_FLOW, part="finalizers")
    yield from _keeps(k.LEASE, lease.CONTROLLERS_LEASE)
    yield from _may("list watch", k.LEASE, names=UPSTREAM_LEASES)
    yield from _may("list", k.LEASE, names=(lease.SCHEDULER_LEASE, lease.CONTROLLERS_LEASE))


def _sharding() -> Iterator[Permission]:
    yield from _may("list watch", k.NODE)
    yield from _may("list watch create patch delete", k.NODE_SHARD)
    yield from _may("list watch", k.CONFIG_MAP, namespace=HOME)


def _hypernode() -> Iterator[Permission]:
    yield from _may(_READ, k.NODE, k.HYPER_NODE)
    yield from _may("create patch delete", k.HYPER_NODE)
    yield from _may("patch", k.HYPER_NODE, part="status")
    yield from _may("create", k.EVENT)
    yield from _may("list watch", k.CONFIG_MAP, namespace=HOME)
    yield from _keeps(k.CONFIG_MAP, STATUS_CONFIG_MAP)
    yield from _keeps(k.LEASE, lease.HYPERNODE_LEASE)


def _webhooks() -> Iterator[Permission]:
    yield from _may(_READ, *_QUEUES, k.NAMESPACE, k.PRIORITY_CLASS, k.JOB)
    yield from _may("list", k.POD_GROUP)
    yield from _may("list watch", k.CONFIG_MAP, namespace=HOME)


def _certificates() -> Iterator[Permission]:
    yield from _may("list watch patch", k.SECRET, namespace=HOME, names=(CERTIFICATE_SECRET,))
    registered = webhook_configurations(ca_bundle=b"", url="https://localhost")
    for kind in WEBHOOK_CONFIGURATIONS:
        names = tuple(each["metadata"]["name"] for each in registered if each["kind"] == kind.name)
        yield from _may("list watch", kind)
        yield from _may("patch", kind, names=names)


def _web() -> Iterator[Permission]:
    yield from _may(f"{_READ} create patch delete", k.JOB, *k.JOB_MAKERS, *_QUEUES)
    yield from _may(f"{_READ} create patch", k.NAMESPACE)
    yield from _may(_READ, k.POD, k.POD_GROUP, k.NODE, k.HYPER_NODE)
    yield from _may("get", k.POD, part="log")
    yield from _may("list", k.EVENT, k.PRIORITY_CLASS)
    yield from _may("create", k.COMMAND)
    yield from _may("patch", k.NODE)  # Maintenance.
    yield from _may(f"{_READ} create patch", k.CONFIG_MAP, namespace=HOME)
    yield from _may("get", k.LEASE, namespace=HOME)
    yield from _may("list", k.LEASE, names=(lease.SCHEDULER_LEASE, *UPSTREAM_LEASES))


def _projector() -> Iterator[Permission]:
    yield from _may(_READ, k.JOB, *k.JOB_MAKERS, *_QUEUES, k.POD_GROUP, k.POD, k.NODE, k.RESOURCE_CLAIM)
    yield from _may("get", k.POD, part="log")
    yield from _may("list watch", k.CONFIG_MAP, namespace=HOME)
    yield from _may("get", k.LEASE, namespace=HOME, names=(lease.SCHEDULER_LEASE,))


def _agent() -> Iterator[Permission]:
    yield from _may("list watch", k.NODE, k.POD)
    yield from _may("list watch", k.CONFIG_MAP, namespace=HOME, names=(CONFIG_MAP_NAME,))
    yield from _may("patch", k.NODE)
    yield from _may("patch", k.NODE, part="status")
    yield from _may("create", k.POD, part="eviction")
    yield from _may("create", k.EVENT)


# `certificates` is what the webhooks need besides when they make their own. `tasks` needs nothing.
PERMISSIONS = {
    "web": list(_web()),
    "projector": list(_projector()),
    "scheduler": list(_scheduler()),
    "controllers": list(_controllers()),
    "sharding": list(_sharding()),  # What the controllers need besides with --sharding-configmap.
    "hypernode": list(_hypernode()),
    "beat": list(_keeps(k.LEASE, lease.BEAT_LEASE)),
    "webhooks": list(_webhooks()),
    "certificates": list(_certificates()),
    "agent": list(_agent()),
}
