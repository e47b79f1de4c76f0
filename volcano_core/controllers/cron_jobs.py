"""Plans a CronJob: the run that is due, the status, and the history to prune."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from volcano_core.admission.cron_jobs import cron_job_errors, cron_job_warnings, run_name
from volcano_core.admission.job_defaults import with_defaults
from volcano_core.admission.schedules import parse_schedule, parse_zone
from volcano_core.controllers.job_makers import (
    JobWrite,
    Made,
    Plan,
    Problem,
    deletions,
    new_job,
    oldest_first,
    problems_from,
)
from volcano_core.controllers.jobs.lifecycle import FINAL_PHASES
from volcano_core.objects.cron_jobs import SCHEDULED_TIMESTAMP, ActiveJob, CronJob, CronJobSpec, CronJobStatus
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.kinds import CRON_JOB, JOB
from volcano_core.objects.meta import timestamp
from volcano_core.objects.writes import Create

_MANY_MISSES = 100


def plan_cron_job(cron_job: CronJob, made: Made, now: float, scheduler_name: str = "volcano") -> Plan:
    """A run is created before the status tells of it, so `active` goes from one run straight to the next."""
    spec, jobs = cron_job.spec, oldest_first(made.jobs)
    active = [job for job in jobs if job.status.state.phase not in FINAL_PHASES]
    status = _status(cron_job.status, active, [*jobs, *made.gone], now)
    plan = Plan(status=status if status != cron_job.status else None, then=_pruning(spec, jobs))
    plan.problems = problems_from("InvalidSpec", cron_job_errors(cron_job.metadata.name, cron_job))
    if plan.problems:
        return plan
    plan.problems = problems_from("NoEffect", cron_job_warnings(spec))
    if spec.suspend:
        return plan
    schedule = parse_schedule(spec.schedule, parse_zone(spec.time_zone))
    last = status.last_schedule_time.timestamp() if status.last_schedule_time else cron_job.metadata.created
    due = schedule.latest(last, now)
    plan.wake_at = next(schedule.times_after(due or last), None)
    if due is None:
        return plan
    if obstacle := _obstacle(cron_job, due, active, made, now):
        plan.problems.append(obstacle)
        return plan
    if next(islice(schedule.times_after(last), _MANY_MISSES, None), due) < due:
        message = f"more than {_MANY_MISSES} runs were missed; only the latest is made up for"
        plan.problems.append(Problem("TooManyMissedTimes", message))
    replaced = deletions(active) if spec.concurrency_policy == "Replace" else []
    plan.first = [*replaced, _run(cron_job, due, scheduler_name)]
    return plan


def _obstacle(cron_job: CronJob, due: int, active: Sequence[Job], made: Made, now: float) -> Problem | None:
    spec, name = cron_job.spec, run_name(cron_job.metadata.name, due)
    if spec.concurrency_policy == "Forbid" and active:
        blocker = active[0]
        if blocker.status.state.phase == JobPhase.ABORTED:
            message = "is Aborted, and no run starts until it is resumed, terminated or deleted"
        else:
            message = "has not finished, so the next run waits"
        return Problem("ForbidConcurrent", f"job {blocker.metadata.name} {message}")
    if (deadline := spec.starting_deadline_seconds) is not None and int(now) - due > deadline:
        return Problem("MissSchedule", f"run {name} is skipped: its starting deadline has passed")
    if (cron_job.metadata.namespace, name) in made.existing:
        return Problem("ForeignJob", f"run {name} is skipped: another job has that name")
    return None


def _run(cron_job: CronJob, due: int, scheduler_name: str) -> Create:
    template, about = cron_job.spec.job_template, cron_job.metadata
    local = datetime.fromtimestamp(due, parse_zone(cron_job.spec.time_zone))
    annotations = template.metadata.annotations | {
        SCHEDULED_TIMESTAMP: local.isoformat().replace("+00:00", "Z")
    }
    spec = with_defaults(template.spec, scheduler_name)
    return new_job(CRON_JOB, about, run_name(about.name, due), spec, template.metadata.labels, annotations)


def _status(stored: CronJobStatus, active: Sequence[Job], seen: Sequence[Job], now: float) -> CronJobStatus:
    states = (job.status.state for job in seen)
    successes = [state.last_transition_time for state in states if state.phase == JobPhase.COMPLETED]
    return CronJobStatus(
        active=[ActiveJob(JOB.api_version, JOB.name, *job.metadata.key, job.metadata.uid) for job in active],
        last_schedule_time=_latest(stored.last_schedule_time, *_scheduled_times(seen, now)),
        last_successful_time=_latest(stored.last_successful_time, *successes),
    )


def _scheduled_times(jobs: Sequence[Job], now: float) -> Iterator[datetime]:
    """Anyone may edit an annotation, and a time in the future would hold back every run until then."""
    for job in jobs:
        try:
            moment = datetime.fromisoformat(job.metadata.annotations.get(SCHEDULED_TIMESTAMP, ""))
        except ValueError:
            continue
        if moment.tzinfo and 0 <= moment.timestamp() <= now:
            yield timestamp(moment.timestamp())


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def _pruning(spec: CronJobSpec, jobs: Sequence[Job]) -> list[JobWrite]:
    surplus: list[Job] = []
    for phases, limit in (
        ((JobPhase.COMPLETED,), spec.successful_jobs_history_limit),
        ((JobPhase.FAILED, JobPhase.TERMINATED), spec.failed_jobs_history_limit),
    ):
        ended = [job for job in jobs if job.status.state.phase in phases]
        surplus += ended[: max(len(ended) - limit, 0)]
    return deletions(surplus)
