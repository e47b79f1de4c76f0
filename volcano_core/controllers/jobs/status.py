"""A job's status, from its stage and its pods."""

import msgspec

from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.ledger import LEDGER_KEY, ledger_entry
from volcano_core.controllers.jobs.lifecycle import Stage
from volcano_core.controllers.jobs.roster import Roster, Terms
from volcano_core.objects.jobs import Job, JobCondition, JobState, JobStatus, TaskState
from volcano_core.objects.meta import timestamp

MAX_MESSAGE = 1024


def job_status(job: Job, stage: Stage, roster: Roster, now: float) -> JobStatus:
    """Pods that the stage dooms already count as terminating, which keeps the stored counts true to it."""
    stored, blueprint = job.status, roster.terms.blueprint
    terms = Terms.of(blueprint, stage.phase, stage.version, stage.retries, stage.ledger)
    # Dropping spent sweeps changes no count.
    if terms.sweeps or (terms.version, terms.stopping) != (roster.terms.version, roster.terms.stopping):
        roster = roster.under(terms)
    since, conditions, duration = (
        stored.state.last_transition_time,
        stored.conditions,
        stored.running_duration,
    )
    if stage.phase != stored.state.phase:
        since = timestamp(now)
        conditions = [c for c in conditions if c.status != stage.phase] + [JobCondition(stage.phase, since)]
        duration = _go_duration(now - job.metadata.created) if terms.stopping else ""
    return JobStatus(
        state=JobState(stage.phase, stage.reason, stage.message[:MAX_MESSAGE], since),
        min_available=blueprint.minimum or job.spec.min_available,
        pending=roster.phases.get("Pending", 0),
        running=roster.phases.get("Running", 0),
        succeeded=roster.phases.get("Succeeded", 0),
        failed=roster.phases.get("Failed", 0),
        unknown=roster.phases.get("Unknown", 0),
        terminating=roster.terminating,
        task_status_count={name: TaskState(dict(t.phases)) for name, t in roster.tallies.items() if t.phases},
        version=stage.version,
        retry_count=stage.retries,
        running_duration=duration,
        controlled_resources=_controlled_resources(stored, stage, roster),
        conditions=conditions,
    )


def _controlled_resources(stored: JobStatus, stage: Stage, roster: Roster) -> dict[str, str]:
    blueprint, ledger = roster.terms.blueprint, stage.ledger
    resources = {
        key: value
        for key, value in stored.controlled_resources.items()
        if key != LEDGER_KEY and not key.startswith("plugin-")
    }
    if not roster.terms.stopping:
        resources |= {f"plugin-{name}": name for name in blueprint.plugins if name != "hcclrank"}
    resources |= {f"volume-pvc-{claim}": claim for claim in blueprint.claims}
    if not blueprint.problem:
        succeeded = {
            name: slots.pack(t.succeeded) for name, t in sorted(roster.tallies.items()) if t.succeeded
        }
        ledger = msgspec.structs.replace(ledger, succeeded=succeeded)
    return resources | ledger_entry(ledger, stage.version + stage.retries)


def _go_duration(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m{rest}s" if hours else f"{minutes}m{rest}s" if minutes else f"{rest}s"
