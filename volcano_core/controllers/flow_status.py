"""A flow's status: its jobs as they are, and the ended ones as they were before they were deleted."""

from msgspec.structs import replace

from volcano_core.controllers.job_makers import Made
from volcano_core.controllers.jobs.lifecycle import FINAL_PHASES
from volcano_core.objects.flows import (
    FlowPhase,
    FlowState,
    JobFlow,
    JobFlowStatus,
    PhaseSpan,
    StepCondition,
    StepStatus,
)
from volcano_core.objects.jobs import Job, JobPhase

MAX_SPANS = 10  # The latest phases of each job.

_LISTED = (*FINAL_PHASES, JobPhase.PENDING, JobPhase.RUNNING)
_UNLISTED = (JobPhase.COMPLETING, JobPhase.TERMINATING)  # Not even among the unknown ones, as in Volcano.


def flow_status(flow: JobFlow, made: Made) -> JobFlowStatus:
    """Empty until there is a job, so that a client can update a flow that it has only just created."""
    stored = flow.status
    before = {entry.name: entry for entry in stored.job_status_list}
    entries = {name: entry for name, entry in before.items() if entry.state in FINAL_PHASES}
    conditions = {name: stored.conditions.get(name, StepCondition(entries[name].state)) for name in entries}
    ended = [job for job in made.gone if job.status.state.phase in FINAL_PHASES]
    for job in (*ended, *made.jobs):
        name, status = job.metadata.name, job.status
        entry = entries[name] = _entry(job, before.get(name))
        conditions[name] = StepCondition(
            entry.state, job.metadata.creation_timestamp, status.running_duration, status.task_status_count
        )
    if not entries and not stored.state.phase:
        return JobFlowStatus()
    phases = {name: entries[name].state for name in sorted(entries)}

    def those(wanted: JobPhase) -> list[str]:
        return [name for name, phase in phases.items() if phase == wanted]

    return JobFlowStatus(
        state=FlowState(_phase(flow, phases)),
        pending_jobs=those(JobPhase.PENDING),
        running_jobs=those(JobPhase.RUNNING),
        failed_jobs=those(JobPhase.FAILED),
        completed_jobs=those(JobPhase.COMPLETED),
        terminated_jobs=those(JobPhase.TERMINATED),
        un_know_jobs=[name for name, phase in phases.items() if phase not in (*_LISTED, *_UNLISTED)],
        job_status_list=[entries[name] for name in phases],
        conditions=conditions,
    )


def _phase(flow: JobFlow, job_phases: dict[str, str]) -> FlowPhase:
    stored = flow.status.state.phase
    steps = {job_phases.get(flow.job_name(step), JobPhase.PENDING) for step in flow.spec.steps}
    if stored == FlowPhase.FAILED or steps & {JobPhase.FAILED, JobPhase.TERMINATED}:
        return FlowPhase.FAILED
    if steps == {JobPhase.COMPLETED}:
        return FlowPhase.SUCCEED
    started = stored == FlowPhase.RUNNING or steps & {JobPhase.RUNNING, JobPhase.COMPLETED}
    return FlowPhase.RUNNING if started else FlowPhase.PENDING


def _entry(job: Job, before: StepStatus | None) -> StepStatus:
    created, state = job.metadata.creation_timestamp, job.status.state
    phase, since = state.phase or JobPhase.PENDING.value, state.last_transition_time or created
    spans = before.running_histories if before and before.start_timestamp == created else []
    if not spans or spans[-1].state != phase:
        closed = [replace(span, end_timestamp=span.end_timestamp or since) for span in spans]
        spans = [*closed, PhaseSpan(phase, since)][-MAX_SPANS:]
    ended = since if phase in FINAL_PHASES else None
    return StepStatus(job.metadata.name, phase, created, ended, job.status.retry_count, spans)
