"""Commands to jobs, one or a thousand at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import msgspec

from apps.common import hints
from apps.common.database import afterwards
from apps.common.errors import Refused
from apps.common.read_model import readable
from apps.jobs import models
from apps.jobs.admission import WRITERS, Gate
from apps.jobs.backlog import Backlog
from apps.jobs.summaries import ACTIONS
from apps.manifests import bulk
from apps.manifests.commands import command_for
from apps.tenants.access import Access
from apps.tenants.audit import audit_entry
from apps.tenants.models import AuditEntry
from volcano_core.admission.errors import FieldError, convert
from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.controllers.jobs.lifecycle import accepts
from volcano_core.objects.insight import Message
from volcano_core.objects.jobs import Action, Job, JobPhase
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import ShortText
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.queues import queue_id
from volcano_core.objects.writes import Delete, Write

Verb = Literal["suspend", "resume", "restart", "terminate", "cancel", "delete"]

_ACTIONS = {"terminate": Action.TERMINATE_JOB, **ACTIONS}


class JobReference(Message, forbid_unknown_fields=True):
    namespace: ShortText
    name: ShortText
    uid: Annotated[str, msgspec.Meta(description="Spares a later job of the same name.")] = ""


class JobResult(Message):
    """What a request for this job alone would have been answered."""

    namespace: str
    name: str
    status: int
    message: str
    errors: list[FieldError]


def command_jobs(access: Access, verb: str, jobs: Sequence[JobReference]) -> list[Exception | None]:
    """Why each was refused, or None. A job that is named twice is commanded once."""
    outcomes: dict[tuple[str, str, str], Exception | None] = {}
    allowed = []
    for job in {_identity(job): job for job in jobs}.values():
        try:
            _check_address(access, job)
            allowed.append(job)
        except bulk.REFUSALS as error:
            outcomes[_identity(job)] = error

    gate, changes, ending = Gate(access), {}, {}
    places = Backlog(gate)
    for job, found in zip(
        allowed, bulk.read_each(JOB, [(j.namespace, j.name) for j in allowed]), strict=True
    ):
        try:
            if isinstance(found, Exception):
                raise found
            stored = convert(msgspec.json.decode(found), Job)
            if job.uid not in ("", stored.metadata.uid):
                raise Refused(409, "uid", f"that job is gone, and a later one is named {job.name}")
            changes[_identity(job)] = _change(gate, places, verb, stored, found)
            if verb == "delete" and not stored.metadata.finalizers:  # Else the projector sees it go.
                ending[_identity(job)] = stored.metadata.uid
        except bulk.REFUSALS as error:
            outcomes[_identity(job)] = error

    for identity, reply in zip(changes, bulk.write_each(list(changes.values())), strict=True):
        outcomes[identity] = reply if isinstance(reply, Exception) else None
    if gone := {identity: uid for identity, uid in ending.items() if outcomes[identity] is None}:
        afterwards(partial(models.Job.mark_deleted, list(gone.values())))
        hints.publish(models.Job.topic, {namespace for namespace, *_ in gone})
    return [outcomes[_identity(job)] for job in jobs]


def command_job(access: Access, namespace: str, name: str, verb: str) -> None:
    if refusal := command_jobs(access, verb, [JobReference(namespace, name)])[0]:
        raise refusal


def _identity(job: JobReference) -> tuple[str, str, str]:
    return job.namespace, job.name, job.uid


def _check_address(access: Access, job: JobReference) -> None:
    """Both names go into the cluster's URLs."""
    if not is_dns_label(job.namespace):
        raise Refused(400, "namespace", "is not the name of a namespace")
    access.require(WRITERS, job.namespace)
    if not is_dns_subdomain(job.name):
        raise Refused(400, "name", "is not the name of a job")


def _change(gate: Gate, places: Backlog, verb: str, job: Job, document: bytes) -> tuple[Write, AuditEntry]:
    about = job.metadata
    entry = partial(audit_entry, gate.access.username, verb, JOB.name, *about.key)
    if verb == "delete":
        return Delete(JOB, *about.key, uid=about.uid), entry(before=readable(document))
    action = _ACTIONS[verb]
    queue, requeues = (
        queue_id(job.spec.queue, about.namespace),
        action in (Action.RESUME_JOB, Action.RESTART_JOB),
    )
    if requeues:
        gate.require_grant(about.namespace, queue)
    if not accepts(phase := job.status.state.phase or JobPhase.PENDING, action):
        raise Refused(409, "status.state.phase", f"cannot {verb} a job that is {phase}")
    submitter = about.annotations.get(SUBMITTER, "")
    if requeues and phase != JobPhase.PENDING and (full := places.take(queue, submitter)):
        raise Refused(429, "spec.queue", full)
    return command_for(JOB, about, verb, action), entry()
