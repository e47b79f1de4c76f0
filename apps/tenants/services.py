"""Changes to tenants."""

from typing import Any

from django.db import IntegrityError, transaction

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.tenants.models import OwnedNamespace, Tenant
from volcano_core.cluster.port import Cluster, Scope, create_if_missing
from volcano_core.objects.kinds import NAMESPACE
from volcano_core.objects.writes import Create


def save_tenant(tenant: Tenant, values: dict[str, Any]) -> None:
    """Namespaces are created as needed and never deleted: one that is given up keeps its jobs."""
    namespaces = values.pop("namespaces", None)
    for field, value in values.items():
        setattr(tenant, field, value)
    if Tenant.objects.filter(name=tenant.name).exclude(pk=tenant.pk).exists():
        raise Refused(409, "name", f"the tenant {tenant.name} exists already")
    owners = dict(OwnedNamespace.objects.filter(name__in=namespaces or []).values_list("name", "tenant"))
    if taken := sorted(name for name, owner in owners.items() if owner != tenant.pk):
        raise Refused(409, "namespaces", f"another tenant owns {', '.join(taken)}")
    added = [name for name in namespaces or [] if name not in owners]
    for name in added:  # Outside the transaction, which on SQLite holds the only write lock.
        gateway().wait_for(_ensure_namespace(gateway().cluster, name))
    try:
        with transaction.atomic():
            tenant.mirrored = False
            tenant.save()
            if namespaces is not None:
                tenant.owned_namespaces.exclude(name__in=namespaces).delete()
                OwnedNamespace.objects.bulk_create(OwnedNamespace(name=name, tenant=tenant) for name in added)
    except IntegrityError:
        raise Refused(409, "", "the name or a namespace was taken just now") from None


async def _ensure_namespace(cluster: Cluster, name: str) -> None:
    # Looking first works where the platform may read namespaces but not create them.
    if not await cluster.find(NAMESPACE, Scope.named(name)):
        await create_if_missing(cluster, Create(NAMESPACE, {"metadata": {"name": name}}))
