"""Keeps what is written in a tenant's namespace within its grant, as REST does.

Each rule raises Invalid. What is stored may stay when a grant is withdrawn, but not change.
"""

import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from volcano_core.admission.errors import FieldError, Invalid, convert, refuse
from volcano_core.admission.gpu_visibility import hide_unrequested_gpus
from volcano_core.admission.grants import (
    ADMIN_ACCESS_LABELS,
    GRANT_ANNOTATION,
    TENANT_LABEL,
    Grant,
    NotGranted,
    check_modesty,
    check_queue,
    check_tenant_job,
    grant_on,
    queue_of_namespace,
)
from volcano_core.admission.pod_security import (
    CARD_RECORDS,
    TOO_MUCH_GRACE,
    Allowances,
    check_job,
    check_pod,
    check_priority_class,
)
from volcano_core.admission.webhooks.review import Context, Request
from volcano_core.objects.jobs import Action, Command
from volcano_core.objects.kinds import JOB, POD_GROUP
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.names import GROUP_NAME, QUEUE_NAME, QUEUE_RECORD
from volcano_core.objects.queues import DEFAULT_QUEUE, NamespaceQueue, queue_id

Rule = Callable[[Grant, Request, Context], None]


def confine(rule: Rule, request: Request, context: Context) -> None:
    """Raises Invalid. A trusted user has made the same checks, or acts for an administrator."""
    name = request.namespace or _at(request.manifest, "metadata", "name")
    grant = grant_on(context.namespaces.get(("", name)))
    trusted = request.user_info.username in context.trusted_users
    if grant and (not trusted or _is_group_of_plain_pods(request.manifest)):
        rule(grant, request, context)


def job(grant: Grant, request: Request, context: Context) -> None:
    """Also for a JobTemplate, whose spec is a Job's."""
    if _changed(request, "spec"):
        _check_job(grant, request.manifest, request, context, "")


def cron_job(grant: Grant, request: Request, context: Context) -> None:
    if _changed(request, "spec", "jobTemplate"):
        template = _at(request.manifest, "spec", "jobTemplate")
        _check_job(grant, template or {}, request, context, "spec.jobTemplate.")


def job_flow(grant: Grant, request: Request, context: Context) -> None:
    """Only the patches. The controller judges each job whole, once it has its template."""
    steps = _at(request.manifest, "spec", "flows") if _changed(request, "spec") else None
    for index, step in enumerate(steps or ()):
        if patch := _at(step, "patch", "jobSpec"):
            at = f"spec.flows[{index}].patch.jobSpec"
            if queue := patch.get("queue"):
                _check_queue(grant, queue, request, context, f"{at}.queue")
            try:
                check_job({"spec": patch}, grant.allowances, context.scheduler_names)
            except Invalid as invalid:
                refuse(
                    replace(error, field=at + error.field.removeprefix("spec")) for error in invalid.errors
                )


def pod_group(grant: Grant, request: Request, context: Context) -> None:
    if _changed(request, "spec", "queue"):
        _check_queue(grant, _at(request.manifest, "spec", "queue"), request, context, "spec.queue")
    if _changed(request, "spec", "priorityClassName"):
        check_priority_class(request.manifest, _with_default_class(grant, context))


def pod(grant: Grant, request: Request, context: Context) -> None:
    """What a pod may do on its node is left to Kubernetes' own Pod Security admission."""
    group, queue, record = (
        ("metadata", "annotations", key) for key in (GROUP_NAME, QUEUE_NAME, QUEUE_RECORD)
    )

    def changed(path: tuple[str, ...]) -> bool:
        return _changed(request, *path)

    if request.old_object is None:
        schedulers = (*context.scheduler_names, context.agent_name)
        check_pod(request.manifest, _with_default_class(grant, context), schedulers)
    elif _runs_alone(request.old_object, context) and (moved := [*filter(changed, (group, queue))]):
        raise NotGranted(".".join(moved[0]), "may not be changed: the pod would no longer count in its queue")
    elif _at(request.old_object, *group) and _changed(request, *group):
        raise NotGranted(".".join(group), "may not be changed: the pod would no longer count in its queue")
    elif changed(record):
        raise NotGranted(".".join(record), "is the scheduler's record of the pod's queue")
    else:
        _keep_cards(request)
    if context.joined:
        joined = context.joined.spec.queue or context.default_queue
        _check_queue(grant, joined, request, context, ".".join(group))
    named = _at(request.manifest, *queue)
    if _changed(request, *queue) and (named or not _at(request.manifest, *group)):
        wanted = named or context.default_queue
        if wanted == DEFAULT_QUEUE:
            wanted = queue_of_namespace(context.namespaces.get(("", request.namespace)), context.queues)
        _check_queue(grant, wanted, request, context, ".".join(queue))


def without_unrequested_gpus(request: Request, _context: Context) -> Manifest:
    pod = deepcopy(request.manifest)
    hide_unrequested_gpus(pod)
    return pod


def slow_deletion(grant: Grant, request: Request, context: Context) -> None:
    """The API server sends only the deletions and evictions that ask for too much."""
    raise NotGranted("gracePeriodSeconds", TOO_MUCH_GRACE)


def _runs_alone(pod: Manifest, context: Context) -> bool:
    """Such a pod's own annotations say which queue it counts in."""
    agent = _at(pod, "spec", "schedulerName") == context.agent_name
    return (
        agent and bool(_at(pod, "spec", "nodeName")) and not _at(pod, "metadata", "annotations", GROUP_NAME)
    )


def group_joined(request: Request) -> str:
    """The name of the PodGroup that this request puts a pod into, if it does."""
    path = ("metadata", "annotations", GROUP_NAME)
    return str(_at(request.manifest, *path) or "") if _changed(request, *path) else ""


def namespace_queue(grant: Grant, request: Request, context: Context) -> None:
    queue = convert(request.manifest, NamespaceQueue)
    if _changed(request, "spec"):
        check_queue(grant, request.namespace, queue.parent_id, context.queues, "spec.parent")
        before = convert(request.old_object, NamespaceQueue) if request.old_object else None
        check_modesty(grant, queue, before, context.queues)


def command(grant: Grant, request: Request, context: Context) -> None:
    order = convert(request.manifest, Command)
    if order.target and order.target.kind != JOB.name:
        raise NotGranted("target.kind", "in a tenant's namespace a Command may only be for a Job")
    if context.commanded and order.action in (Action.RESUME_JOB, Action.RESTART_JOB):
        _check_queue(grant, context.commanded.spec.queue, request, context, "target")


def namespace(grant: Grant, request: Request, context: Context) -> None:
    """RBAC can give a tenant its own Namespace object, and with it the copy of its grant."""
    marks = (("metadata", "labels", TENANT_LABEL), ("metadata", "annotations", GRANT_ANNOTATION))
    message = f"is written by Volcano Web; an administrator changes the tenant {grant.tenant} there"
    refuse(FieldError(".".join(path), message) for path in marks if _changed(request, *path))
    for path in (("metadata", "labels", label) for label in ADMIN_ACCESS_LABELS):
        if _at(request.manifest, *path) and _changed(request, *path) and not grant.allowances.privileged:
            raise NotGranted(".".join(path), "would open others' devices, which takes a privileged tenant")


def _keep_cards(request: Request) -> None:
    at = ("metadata", "annotations")
    keys = {*(_at(request.manifest, *at) or ()), *(_at(request.old_object, *at) or ())}
    refuse(
        FieldError(".".join((*at, key)), "is the scheduler's record of the pod's cards")
        for key in sorted(keys)
        if re.match(CARD_RECORDS, key) and _changed(request, *at, key)
    )


def _check_job(grant: Grant, job: Manifest, request: Request, context: Context, at: str) -> None:
    spec = {"queue": DEFAULT_QUEUE} | (_at(job, "spec") or {})
    try:
        check_tenant_job(
            grant, request.namespace, job | {"spec": spec}, context.queues, context.scheduler_names
        )
    except Invalid as invalid:
        refuse(replace(error, field=at + error.field) for error in invalid.errors)


def _check_queue(grant: Grant, reference: object, request: Request, context: Context, field: str) -> None:
    key = queue_id(str(reference or ""), request.namespace)
    check_queue(grant, request.namespace, key, context.queues, field)


def _with_default_class(grant: Grant, context: Context) -> Allowances:
    """The API server writes the cluster's default class into every pod that names none."""
    default = (each.metadata.name for each in context.priority_classes.values() if each.global_default)
    return replace(grant.allowances, priority_classes=(*grant.allowances.priority_classes, *default))


def _is_group_of_plain_pods(manifest: Manifest) -> bool:
    if manifest.get("kind") != POD_GROUP.name:
        return False
    owners = convert(manifest, Object).metadata.owner_references
    return all((owner.api_version, owner.kind) != (JOB.api_version, JOB.name) for owner in owners)


def _changed(request: Request, *path: str) -> bool:
    return request.old_object is None or _at(request.manifest, *path) != _at(request.old_object, *path)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
