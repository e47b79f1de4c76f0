"""What a list shows of a job, so that no client has to work it out from the manifest."""

from datetime import datetime

import msgspec

from apps.jobs.models import Job
from volcano_core.objects import jobs
from volcano_core.objects.insight import Message
from volcano_core.objects.jobs import JobPhase
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import QuantityError, Resources, add
from volcano_core.objects.requests import pod_requests

FINISHED = (JobPhase.COMPLETED, JobPhase.FAILED, JobPhase.TERMINATED, JobPhase.ABORTED)


class JobSummary(Message):
    tenant: str | None
    submitter: str
    queue: str
    phase: str
    replicas: int
    requested: Resources
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    deleted_at: datetime | None


def summarize(job: jobs.Job, tenant: str | None, deleted_at: datetime | None) -> JobSummary:
    queue, phase, submitter = Job.derive(job)
    starts = (c.last_transition_time for c in job.status.conditions if c.status == JobPhase.RUNNING)
    assert job.metadata.creation_timestamp  # The cluster sets it.
    return JobSummary(
        tenant=tenant,
        submitter=submitter,
        queue=queue,
        phase=phase,
        replicas=sum(task.replicas for task in job.spec.tasks),
        requested=_requested(job),
        created_at=job.metadata.creation_timestamp,
        started_at=next(starts, None),
        finished_at=job.status.state.last_transition_time if phase in FINISHED else None,
        deleted_at=deleted_at,
    )


def _requested(job: jobs.Job) -> Resources:
    total: Resources = {}
    for task in job.spec.tasks:
        try:
            add(total, pod_requests(msgspec.convert(task.template, Pod)), task.replicas)
        except (msgspec.ValidationError, QuantityError):
            continue  # It came by kubectl, without admission; the job's events say what is wrong.
    return total
