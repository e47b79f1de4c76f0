"""What a list shows of a job, so that no client has to work it out from the manifest."""

from datetime import datetime
from typing import Any, Literal

from apps.jobs.models import Job
from apps.jobs.moments import phase_changes
from apps.jobs.requests import requested
from apps.jobs.revisions import ENDING_OR_ENDED
from volcano_core.controllers.jobs.lifecycle import accepts
from volcano_core.objects import jobs
from volcano_core.objects.insight import Message
from volcano_core.objects.jobs import Action, JobPhase
from volcano_core.objects.quantities import Resources

FINISHED = (JobPhase.COMPLETED, JobPhase.FAILED, JobPhase.TERMINATED, JobPhase.ABORTED)

JobCommand = Literal["suspend", "resume", "restart", "cancel", "scale", "clone", "delete"]
ACTIONS: dict[Any, Action] = {
    "suspend": Action.ABORT_JOB,
    "resume": Action.RESUME_JOB,
    "restart": Action.RESTART_JOB,
    "cancel": Action.TERMINATE_JOB,
}


class JobSummary(Message):
    """`queuedAt` and `startedAt` are the latest attempt's. `commands` are those that the caller's role and
    the job's phase allow."""

    tenant: str | None
    submitter: str
    queue: str
    phase: str
    replicas: int
    requested: Resources
    created_at: datetime
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    deleted_at: datetime | None
    commands: list[JobCommand]


def summarize(
    job: jobs.Job, tenant: str | None, deleted_at: datetime | None, *, writer: bool = False
) -> JobSummary:
    queue, phase, submitter = Job.labels(job)
    assert job.metadata.creation_timestamp  # The cluster sets it.
    queued_at, started_at = _latest_attempt(job, job.metadata.creation_timestamp)
    return JobSummary(
        tenant=tenant,
        submitter=submitter,
        queue=queue,
        phase=phase,
        replicas=sum(task.replicas for task in job.spec.tasks),
        requested=requested(job),
        created_at=job.metadata.creation_timestamp,
        queued_at=queued_at,
        started_at=started_at,
        finished_at=job.status.state.last_transition_time if phase in FINISHED else None,
        deleted_at=deleted_at,
        commands=_commands(phase, deleted_at is not None) if writer else [],
    )


def _latest_attempt(job: jobs.Job, created_at: datetime) -> tuple[datetime, datetime | None]:
    """When it began to wait, and to run. The conditions may hold only the last change to each phase."""
    changes = phase_changes(job)
    restarted = any(change.status == JobPhase.RESTARTING for change in changes)
    queued_at, started_at = created_at, None
    for change in changes:
        if change.status == JobPhase.PENDING and (restarted or started_at):
            queued_at, started_at = change.last_transition_time or queued_at, None
        elif change.status == JobPhase.RUNNING:
            started_at = change.last_transition_time
    return queued_at, started_at


def _commands(phase: str, deleted: bool) -> list[JobCommand]:
    if deleted:
        return ["clone"]
    commands = [command for command, action in ACTIONS.items() if accepts(phase, action)]
    if phase not in ENDING_OR_ENDED:
        commands.append("scale")
    return [*commands, "clone", "delete"]
