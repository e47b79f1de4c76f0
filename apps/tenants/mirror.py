"""Copies each tenant's grant onto its namespaces, where the webhooks and the controllers watch it."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
from django import db

from apps.common import hints
from apps.common.database import off_loop
from apps.common.gateway import gateway
from apps.tenants.models import Installation, Tenant
from volcano_core.admission.grants import GRANT_ANNOTATION, TENANT_LABEL, Grant, grant_on
from volcano_core.cluster.port import EVERYTHING, Cluster, ClusterError
from volcano_core.objects.kinds import NAMESPACE
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.writes import Patch
from volcano_core.runtime.reconcile import backoff
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

_FAILURES = (ClusterError, db.Error)

_retry: Callable[[], object] | None = None


@dataclass(frozen=True, slots=True)
class Wanted:
    installation: str
    grants: Mapping[str, Grant]  # By namespace.
    unmirrored: frozenset[str]  # The tenants that have been saved since they were last copied.


def plan_mirror(namespaces: Sequence[Namespace], wanted: Wanted) -> Iterator[Patch]:
    """Another installation's grant is replaced only by saving a tenant: a console that somebody starts
    with an empty database must not lift every tenant's rules."""
    for namespace in namespaces:
        about, stored = namespace.metadata, grant_on(namespace)
        grant = wanted.grants.get(about.name)
        foreign = stored is not None and stored.installation not in ("", wanted.installation)
        if foreign and not (grant and grant.tenant in wanted.unmirrored):
            continue
        label, text = (grant.tenant, msgspec.json.encode(grant).decode()) if grant else (None, None)
        if (grant or stored) and (
            (about.labels.get(TENANT_LABEL), about.annotations.get(GRANT_ANNOTATION)) != (label, text)
        ):
            metadata = {
                "resourceVersion": about.resource_version,
                "labels": {TENANT_LABEL: label},
                "annotations": {GRANT_ANNOTATION: text},
            }
            yield Patch(NAMESPACE, "", about.name, {"metadata": metadata})


def mirror_now() -> None:
    """From a request, after its change is stored. What fails now is tried again until it works."""
    try:
        gateway().wait_for(_mirror(gateway().cluster))
    except _FAILURES as error:
        logger.warning("A tenant's grants are not in the cluster yet: %s", error)
        if retry := _retry:
            retry()


async def keep_mirrored(cluster: Cluster) -> None:
    """At the start, and whenever a namespace changes."""
    global _retry
    watches, due, loop = Watches(cluster), asyncio.Event(), asyncio.get_running_loop()
    namespaces = watches.subscribe(NAMESPACE, lambda updates: due.set())
    _retry = lambda: loop.call_soon_threadsafe(due.set)  # noqa: E731
    watching, failures = asyncio.create_task(watches.run()), 0
    try:
        while await due.wait():
            due.clear()
            try:
                await _mirror(cluster, None if failures else list(namespaces.values()))
                failures = 0
            except _FAILURES as error:
                failures += 1
                if failures == 2:  # Once is often a race with another replica.
                    logger.warning("Cannot copy the tenants' grants to their namespaces yet: %s", error)
                await asyncio.sleep(backoff(failures))
                due.set()
    finally:
        _retry = None
        watching.cancel()


async def _mirror(cluster: Cluster, namespaces: Sequence[Namespace] | None = None) -> None:
    # The cluster is read first and each patch is conditional, so no older grant replaces a newer one.
    if namespaces is None:
        stored = await cluster.find(NAMESPACE, EVERYTHING)
        namespaces = [msgspec.json.decode(raw, type=Namespace) for raw in stored]
    wanted = await off_loop(_wanted)()
    patches = list(plan_mirror(namespaces, wanted))
    outcomes = await asyncio.gather(*map(cluster.apply, patches), return_exceptions=True)
    failed = {
        p.name: error for p, error in zip(patches, outcomes, strict=True) if isinstance(error, BaseException)
    }
    if done := wanted.unmirrored - {wanted.grants[name].tenant for name in failed if name in wanted.grants}:
        await off_loop(Tenant.objects.filter(name__in=done).update)(mirrored=True)
        hints.publish(hints.ACCESS)
    for error in failed.values():
        raise error


def _wanted() -> Wanted:
    installation, tenants = Installation.key_of_this(), Tenant.objects.prefetch_related("owned_namespaces")
    grants = [replace(tenant.grant(tenant.namespaces), installation=installation) for tenant in tenants]
    return Wanted(
        installation,
        {namespace: grant for grant in grants for namespace in grant.namespaces},
        frozenset(tenant.name for tenant in tenants if not tenant.mirrored),
    )
