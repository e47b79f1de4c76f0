"""What a process checks and creates in the cluster before it starts its components."""

import asyncio
import logging
import time
from collections.abc import Collection
from dataclasses import replace

from volcano_core.admission.errors import schema_error
from volcano_core.cluster.port import Cluster, ClusterError, Scope, create_if_missing
from volcano_core.objects.kinds import HYPER_NODE, JOB, POD_GROUP, QUEUE, Kind
from volcano_core.objects.meta import Manifest, Object, ObjectMeta
from volcano_core.objects.queues import DEFAULT_QUEUE, ROOT_QUEUE
from volcano_core.objects.writes import Create, event
from volcano_core.runtime.lease import CONTROLLERS_LEASE, SCHEDULER_LEASE
from volcano_core.runtime.upstream import other_home, sign_of_upstream
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Lane, Writer

logger = logging.getLogger(__name__)

_REQUIRED_KINDS = (JOB, POD_GROUP, QUEUE)
_DECIDING_COMPONENTS = {"scheduler", "controllers"}
_KINDS_OF = {"hypernode": (HYPER_NODE,), "tasks": (), "beat": ()}  # The others need `_REQUIRED_KINDS`.
_RETRY_SECONDS = 1
_LIST_SECONDS = 3.0


class StartupError(Exception):
    """The message says what is wrong and what to do about it."""


class _Always:
    held = True


async def check_cluster(cluster: Cluster, components: Collection[str]) -> None:
    try:
        await check_definitions(cluster, components)
        if _DECIDING_COMPONENTS.intersection(components) and (sign := await sign_of_upstream(cluster)):
            raise StartupError(
                f"Upstream Volcano is running in this cluster ({sign}), and the two would fight over its "
                "jobs. Scale its schedulers and controllers to zero first, or leave them in charge and start "
                "only the console with: --components web,projector"
            )
        for lease in (SCHEDULER_LEASE, CONTROLLERS_LEASE) if _DECIDING_COMPONENTS & {*components} else ():
            if home := await other_home(cluster, lease):
                raise StartupError(
                    f"Volcano Web already runs in the namespace {home}, and two would book the same GPUs. "
                    f"To join it, set VOLCANO_WEB_NAMESPACE={home}"
                )
    except ClusterError as error:
        raise StartupError(
            f"Cannot read the cluster: {error}. Check that kubectl works with the same credentials."
        ) from error


async def check_definitions(cluster: Cluster, components: Collection[str]) -> None:
    wanted = {kind for name in components for kind in _KINDS_OF.get(name, _REQUIRED_KINDS)}
    required = [kind for kind in _REQUIRED_KINDS if kind in wanted] or wanted
    if missing := [kind.name for kind in required if not await is_served(cluster, kind)]:
        raise StartupError(
            f"The cluster lacks Volcano's resource definitions ({', '.join(missing)}). "
            "Install them with: volcano-web crds | kubectl apply -f -"
        )


async def check_permissions(cluster: Cluster, watches: Watches) -> None:
    """Run beside the watches, which would wait for ever for a list that is forbidden.

    To go on without it is unsafe: unseen HyperNodes, taints or attachment limits would be ignored.
    """

    async def refused(kind: Kind[Object], scope: Scope) -> str:
        try:
            await cluster.find(kind, replace(scope.emptied(), cached=True))
        except ClusterError as error:
            if error.status == 403:
                return f"{kind.plural}.{kind.api_version.rpartition('/')[0]}".rstrip(".")
        return ""

    while not watches.caught_up.is_set():
        await asyncio.sleep(_LIST_SECONDS)
        if names := set(await asyncio.gather(*(refused(*each) for each in watches.unlisted))) - {""}:
            raise StartupError(
                f"These credentials may not list {', '.join(sorted(names))}. Grant list and watch on them; "
                "`volcano-web doctor` names every permission that is missing."
            )


async def ensure_defaults(cluster: Cluster, default_queue: str = DEFAULT_QUEUE) -> None:
    """Creates the missing ones of `root` and the default queues. Existing queues are left as they are."""
    for name in dict.fromkeys((ROOT_QUEUE, DEFAULT_QUEUE, default_queue)):
        if "/" in name:  # A NamespaceQueue, which belongs to each namespace's owner.
            continue
        spec = {"weight": 1, "reclaimable": name != ROOT_QUEUE}
        while not await _ensure_queue(cluster, name, spec):  # noqa: ASYNC110 (nothing tells of the webhooks)
            await asyncio.sleep(_RETRY_SECONDS)


async def _ensure_queue(cluster: Cluster, name: str, spec: Manifest) -> bool:
    try:
        # Looking first keeps a restart from depending on the admission webhook.
        if not await cluster.find(QUEUE, Scope.named(name)):
            await create_if_missing(cluster, Create(QUEUE, {"metadata": {"name": name}, "spec": spec}))
    except ClusterError as error:
        if not error.transient:
            raise StartupError(f"Cannot create the queue {name}: {error}") from error
        logger.warning("Cannot create the queue %s yet: %s", name, error)  # The webhooks may be starting too.
        return False
    return True


def warn_of_unreadable(watches: Watches, writer: Writer) -> None:
    """Gives each version of an object that cannot be read one Warning event."""

    def warn(kind: Kind[Object], about: ObjectMeta, problem: str) -> None:
        message = f"This version is ignored, because it cannot be read: {schema_error(problem)}"
        name = f"unreadable.{about.uid}.{about.resource_version}"  # So that no Lease is needed.
        warning = event(
            kind, about, "Warning", "Unreadable", message, source="volcano-web", now=time.time(), name=name
        )
        writer.submit([warning], Lane.EVENT, _Always())

    watches.on_unreadable(warn)


async def is_served(cluster: Cluster, kind: Kind[Object]) -> bool:
    try:
        # One name in one namespace costs the same however many objects there are.
        await cluster.find(kind, Scope.named(ROOT_QUEUE, "default"))
    except ClusterError as error:
        if error.status == 404:
            return False
        raise
    return True
