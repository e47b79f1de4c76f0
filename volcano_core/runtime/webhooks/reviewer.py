"""Answers reviews from the watches, and asks the API server where a watch may only be behind."""

import asyncio
import logging
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from volcano_core.admission.errors import FieldError, Invalid, convert
from volcano_core.admission.grants import grant_on
from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.admission.resource_groups import ResourceGroup, read_resource_groups
from volcano_core.admission.webhooks.catalogue import Confining, Validating, Webhook
from volcano_core.admission.webhooks.confinement import group_joined
from volcano_core.admission.webhooks.review import Context, Request, refused
from volcano_core.cluster.port import EVERYTHING, Cluster, ClusterError, Scope
from volcano_core.objects.installation import HOME, ConfigMapPlace
from volcano_core.objects.jobs import Command, Job
from volcano_core.objects.kinds import (
    COMMAND,
    CONFIG_MAP,
    JOB,
    NAMESPACE,
    NAMESPACE_QUEUE,
    POD,
    POD_GROUP,
    PRIORITY_CLASS,
    QUEUE,
    Kind,
    T_co,
)
from volcano_core.objects.kubernetes import ConfigMap, Namespace
from volcano_core.objects.meta import Key, Object
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.queues import AnyQueue, Queue, policy_name, queue_id
from volcano_core.objects.shards import AGENT_SCHEDULER
from volcano_core.objects.writes import Create
from volcano_core.runtime.controllers.job_makers.backlogs import Backlogs
from volcano_core.runtime.policy_places import DEFAULT_CONFIG_MAP
from volcano_core.runtime.queues_by_id import QUEUE_KINDS, follow_queues
from volcano_core.runtime.scheduler.sources import policy_names
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.webhooks.files import Reloaded

logger = logging.getLogger(__name__)

_DEFAULT_KEY = "volcano-admission.conf"
_SELF_REVIEW = Kind(
    "authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", Object, namespaced=False
)


@dataclass(frozen=True, slots=True)
class ReviewerOptions:
    scheduler_names: Sequence[str] = ("volcano",)
    agent_name: str = AGENT_SCHEDULER
    default_queue: str = "default"
    trusted_users: Sequence[str] = ()  # Beside the one that this process is.
    conf_file: Path | None = None
    configmap: str = f"{HOME}/volcano-admission-configmap"  # NAMESPACE/NAME[:KEY]
    scheduler_conf: Path | None = None
    scheduler_configmap: str = DEFAULT_CONFIG_MAP


class Reviewer:
    """Subscribes when it is made. Use it once the watches have caught up and `identify` has returned."""

    def __init__(self, cluster: Cluster, watches: Watches, options: ReviewerOptions) -> None:
        self._cluster = cluster
        self._options = options
        self._backlogs = _LazyBacklogs(cluster)
        self._limited: set[str] = set()  # The queues that limit their waiting jobs.
        self._queues = follow_queues(watches, self._on_queues)
        self._context = Context(
            self._queues,
            watches.subscribe(NAMESPACE),
            trusted_users=options.trusted_users,
            scheduler_names=options.scheduler_names,
            agent_name=options.agent_name,
            default_queue=options.default_queue,
            priority_classes=watches.subscribe(PRIORITY_CLASS),
        )
        self._file = _groups_in(options.conf_file) if options.conf_file else None
        if not self._file:
            namespace, name, self._key = ConfigMapPlace.parse(options.configmap, _DEFAULT_KEY)
            watches.subscribe(CONFIG_MAP, self._on_config_map, Scope.named(name, namespace))

    async def identify(self) -> None:
        """Learns which user this process is, since the other components usually are the same one."""
        reply = msgspec.json.decode(await self._cluster.apply(Create(_SELF_REVIEW, {})))
        trusted = {*self._context.trusted_users, reply["status"]["userInfo"]["username"]}
        self._context = replace(self._context, trusted_users=trusted)

    async def review(self, webhook: Webhook, request: Request) -> bytes:
        if isinstance(webhook, Confining):
            return await self._confine(webhook, request)
        context = self._context
        if webhook.kind is POD and self._file:
            context = replace(context, resource_groups=self._file.current())
        elif webhook.kind in (JOB, POD_GROUP) and ("", request.namespace) not in context.namespaces:
            with suppress(ClusterError):
                context = replace(context, namespaces=await self._namespace(request.namespace))
        if isinstance(webhook, Validating) and request.operation != "DELETE":
            context = await self._with_limits(context, webhook, request)
        try:
            return webhook.answer(request, context)
        except Invalid as invalid:
            refusal = invalid
        try:
            if (queues := await self._fresh_queues(webhook, request, refusal)) is not None:
                return webhook.answer(request, replace(context, queues=queues))
        except Invalid as invalid:
            refusal = invalid
        except ClusterError as error:
            logger.warning("Refusing by the watched queues, since they cannot be read again: %s", error)
        return refused(request, refusal)

    async def _confine(self, webhook: Confining, request: Request) -> bytes:
        """The watches can let a workload in. All else is read anew, since a grant may be moments old."""
        context, refusal = self._context, Invalid([])
        known = grant_on(context.namespaces.get(("", request.namespace)))
        try:
            if webhook.kind is POD:
                context = replace(context, joined=await self._joined(request))
            if known and webhook.kind not in (NAMESPACE_QUEUE, COMMAND):
                try:
                    return webhook.answer(request, context)
                except Invalid as invalid:
                    refusal = invalid
            name = request.namespace or convert(request.manifest, Object).metadata.name
            context = replace(context, namespaces=await self._namespace(name))
            if queues := await self._fresh_queues(webhook, request, refusal):
                context = replace(context, queues=queues)
            if webhook.kind is COMMAND:
                context = replace(context, commanded=await self._target(request))
            return webhook.answer(request, context)
        except Invalid as invalid:
            return refused(request, invalid)
        except ClusterError as error:
            unread = Invalid([FieldError("", f"the tenant's grant cannot be checked: {error}")])
            return refused(request, refusal if refusal.errors else unread)

    async def _target(self, request: Request) -> Job | None:
        target = convert(request.manifest, Command).target
        return await self._named(JOB, request.namespace, target.name if target else "")

    async def _joined(self, request: Request) -> PodGroup | None:
        """One that does not exist yet is judged when it is made."""
        return await self._named(POD_GROUP, request.namespace, group_joined(request))

    async def _named(self, kind: Kind[T_co], namespace: str, name: str) -> T_co | None:
        if not is_dns_subdomain(name):
            return None
        found = await self._cluster.find(kind, Scope.named(name, namespace))
        return convert(msgspec.json.decode(found[0]), kind.type) if found else None

    async def _namespace(self, name: str) -> Mapping[Key, Namespace]:
        if not is_dns_label(name):
            return {}
        return {("", name): msgspec.json.decode(await self._cluster.get(NAMESPACE, "", name), type=Namespace)}

    async def _with_limits(self, context: Context, webhook: Webhook, request: Request) -> Context:
        """What cannot be read is left to the validation, or to the scheduler, to report."""
        with suppress(msgspec.ValidationError, ClusterError):
            if webhook.kind in QUEUE_KINDS and policy_name(msgspec.convert(request.manifest, Queue)):
                options = self._options
                names = await policy_names(self._cluster, options.scheduler_conf, options.scheduler_configmap)
                return replace(context, policies=names)
            if webhook.kind is JOB and request.operation == "CREATE" and self._limited:
                job = msgspec.convert(request.manifest, Job)
                # A CronJob's or a flow's controller has taken a place for its job already.
                if not (job.metadata.controller and request.user_info.username in context.trusted_users):
                    line = (
                        queue_id(job.spec.queue, request.namespace),
                        job.metadata.annotations.get(SUBMITTER, ""),
                    )
                    return replace(context, full_backlog=(await self._backlogs.get()).refusal(*line))
        return context

    async def _fresh_queues(
        self, webhook: Webhook, request: Request, refusal: Invalid
    ) -> Mapping[str, AnyQueue] | None:
        """None if no queue had a part in the refusal."""
        if webhook.kind in QUEUE_KINDS:
            return ChainMap(*[await self._read(kind, EVERYTHING) for kind in QUEUE_KINDS])
        if all(error.field != "spec.queue" for error in refusal.errors):
            return None
        reference = str(request.manifest.get("spec", {}).get("queue", self._context.default_queue))
        namespace, _, name = queue_id(reference, request.namespace).rpartition("/")
        if not is_dns_subdomain(name) or (namespace and not is_dns_label(namespace)):
            return None
        kind = NAMESPACE_QUEUE if namespace else QUEUE
        fresh = await self._read(kind, Scope.named(name, namespace))
        return {**self._queues, **fresh}

    async def _read(self, kind: Kind[AnyQueue], scope: Scope) -> dict[str, AnyQueue]:
        try:
            stored = await self._cluster.find(kind, scope)
        except ClusterError as error:
            if error.status != 404:  # A cluster may lack the NamespaceQueue definition.
                raise
            stored = []
        queues = {}
        for raw in stored:
            with suppress(msgspec.ValidationError):  # The watch has reported it.
                queue = msgspec.json.decode(raw, type=kind.type)
                queues[queue.id] = queue
        return queues

    def _on_queues(self, updates: list[Update[AnyQueue]]) -> None:
        for update in updates:
            queue, limits = update.object, update.object.spec.limits
            self._limited.discard(queue.id)
            most = limits.max_queued_jobs, limits.max_queued_jobs_per_submitter
            if not update.deleted and most != (None, None):
                self._limited.add(queue.id)

    def _on_config_map(self, updates: list[Update[ConfigMap]]) -> None:
        last = updates[-1]
        try:
            groups = read_resource_groups(
                b"" if last.deleted else last.object.data.get(self._key, "").encode()
            )
        except Invalid as invalid:
            logger.warning("Keeping the last good version of %s: %s", self._key, invalid)
        else:
            self._context = replace(self._context, resource_groups=groups)


class _LazyBacklogs:
    """Watching every Job has its cost, so it starts only once some queue has a limit."""

    def __init__(self, cluster: Cluster) -> None:
        self._watches = Watches(cluster)
        self._backlogs = Backlogs(self._watches)
        self._running: asyncio.Task[None] | None = None

    async def get(self) -> Backlogs:
        self._running = self._running or asyncio.create_task(self._watches.run())
        await self._watches.caught_up.wait()
        return self._backlogs


def _groups_in(file: Path) -> Reloaded[list[ResourceGroup]]:
    try:
        return Reloaded([file], lambda: read_resource_groups(file.read_bytes()))
    except Invalid as invalid:
        raise StartupError(f"{file}: {invalid}") from None
