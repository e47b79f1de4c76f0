"""What to write for a job, given what is stored."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from volcano_core.controllers.jobs import groups, lifecycle
from volcano_core.controllers.jobs.ledger import Ledger
from volcano_core.controllers.jobs.lifecycle import FINAL_PHASES, PREEMPTED, Stage
from volcano_core.controllers.jobs.plugins import attachment_sizes
from volcano_core.controllers.jobs.pods import JOB_FORWARDING
from volcano_core.controllers.jobs.policies import OVERRUN, TARGETED_RESTARTS
from volcano_core.controllers.jobs.roster import ACTIVE_PHASES, Roster
from volcano_core.controllers.jobs.slots import Slots
from volcano_core.controllers.jobs.status import MAX_MESSAGE, job_status
from volcano_core.controllers.jobs.triggers import QUIET, sound_alarms
from volcano_core.objects.flows import JobFlow
from volcano_core.objects.jobs import Command, Job, JobPhase, JobStatus
from volcano_core.objects.kinds import COMMAND, JOB, POD_GROUP, VOLUME_CLAIM
from volcano_core.objects.meta import Key, Manifest
from volcano_core.objects.podgroups import GroupPhase, PodGroup, PodGroupSpec
from volcano_core.objects.queues import AnyQueue, Queue, queue_id
from volcano_core.objects.writes import Create, Delete, Patch

INVALID_SPEC = "InvalidSpec"
QUEUE_NOT_FOUND = "QueueNotFound"
FAILED_CREATE = "FailedCreate"
FAILED_DELETE = "FailedDelete"
GROUP_ERROR = "PodGroupError"
CLAIM_ERROR = "PVCError"
PLUGIN_ERROR = "PluginError"
REFUSALS = (FAILED_CREATE, FAILED_DELETE, GROUP_ERROR, CLAIM_ERROR, PLUGIN_ERROR)
_PROBLEMS = (INVALID_SPEC, QUEUE_NOT_FOUND, *REFUSALS)


@dataclass(frozen=True, slots=True)
class Notice:
    type: Literal["Normal", "Warning"]
    reason: str
    message: str


@dataclass(slots=True)
class Observed:
    job: Job
    ledger: Ledger
    roster: Roster  # Under the terms of the stored status.
    group: PodGroup | None = None
    queue: AnyQueue | None = None
    command: Command | None = None  # The next in line.
    flow: JobFlow | None = None  # Of which the job is a step.
    claims: Container[Key] = ()
    priorities: Mapping[str, int] = field(default_factory=dict)
    attached: str = ""  # As in the ledger, but perhaps not stored yet.
    refusal: tuple[str, str] | None = None  # Reason and message, while the cluster refuses a write.
    pods_refused: bool = False  # Again and again.


@dataclass(slots=True)
class Plan:
    """The roster's `to_delete` is part of every plan that is not `decisive`."""

    status: JobStatus | None = None
    notices: list[Notice] = field(default_factory=list)  # To be sent once the status is stored.
    decisive: bool = False  # The status must be stored before anything else is done.
    writes: list[Create | Patch | Delete] = field(default_factory=list)
    pods: dict[str, Slots] = field(default_factory=dict)  # To be created, by task, in this order.
    rehearse: bool = False  # Only ask whether the first of those would be accepted.
    attach: str | None = None  # Write the plugins' objects for these sizes, or if empty remove them.
    awaited: list[Key] = field(default_factory=list)  # Claims, its flow, or its queue's id with no namespace.
    wake_at: float | None = None


def plan_job(seen: Observed, now: float) -> Plan:
    job, roster = seen.job, seen.roster
    stored = Stage.of(job.status, seen.ledger)
    plan = Plan()
    stage = _decide(seen, stored, plan, now)
    if not plan.decisive:
        withheld = groups.withheld_tasks(roster)
        problem = None
        if stored.phase in ACTIVE_PHASES:
            problem = _provide(seen, withheld, plan)
        else:
            _wind_down(seen, plan, now)
        stage = lifecycle.progress(stage, roster, seen.group is not None, withheld)
        if stage.phase in ACTIVE_PHASES:
            stage = _explain(stage, seen, problem or seen.refusal, plan)
        # Tidying up can wait its turn; stopping pods, and starting them again, cannot.
        plan.decisive |= stage.phase != stored.phase and (
            stored.phase == JobPhase.RESTARTING
            or (stage.phase in FINAL_PHASES and (roster.count("Pending", "Running") > 0 or bool(plan.pods)))
        )
    sweeps = stage.ledger.sweeps if roster.doomed or plan.decisive else []
    if (sweeps, seen.attached) != (stage.ledger.sweeps, stage.ledger.attached):
        stage = stage.noting(sweeps=sweeps, attached=seen.attached)
    if (status := job_status(job, stage, roster, now)) != job.status:
        plan.status = status
    if not stored.phase and (warnings := roster.terms.blueprint.warnings):
        plan.notices.append(Notice("Warning", "IgnoredSettings", warnings))
    return Plan(status, plan.notices, decisive=True) if plan.decisive and plan.status else plan


def forwards(queue: AnyQueue | None) -> bool:
    return isinstance(queue, Queue) and bool(queue.spec.extend_clusters)


def _decide(seen: Observed, stored: Stage, plan: Plan, now: float) -> Stage:
    """Takes a Command, or else what the policies call for."""
    roster, command = seen.roster, seen.command
    blueprint = roster.terms.blueprint
    if command and command.metadata.uid != stored.ledger.command:
        plan.decisive = True
        return lifecycle.spare_last_attempt(stored, _obey(stored, command, plan), blueprint)
    if command:
        plan.writes.append(Delete(COMMAND, *command.metadata.key, command.metadata.uid))
    if blueprint.problem:
        return stored
    alarms = QUIET if roster.terms.stopping else sound_alarms(roster, seen.group, stored.ledger.timers, now)
    plan.wake_at = alarms.next_time
    if not alarms.due and alarms.timers == stored.ledger.timers:
        return stored
    plan.decisive = True
    stage = stored.entering(stored.phase or JobPhase.PENDING).noting(timers=alarms.timers)
    if not alarms.due:
        return stage
    stage = lifecycle.answer(stage, blueprint, alarms.due)
    if stage.reason in (PREEMPTED, OVERRUN):
        plan.notices.append(Notice("Warning", stage.reason, stage.message))
    else:
        plan.notices.append(Notice("Normal", "ExecuteAction", stage.message))
    return lifecycle.spare_last_attempt(stored, stage, blueprint)


def _obey(stored: Stage, command: Command, plan: Plan) -> Stage:
    action = command.action[:50]
    stage = stored.entering(stored.phase or JobPhase.PENDING).noting(command=command.metadata.uid)
    if action in (*TARGETED_RESTARTS, OVERRUN) or not lifecycle.accepts(stage.phase, action):
        message = f"the command {action!r} does not apply to a whole job that is {stage.phase}"
        plan.notices.append(Notice("Warning", "CommandRefused", message))
        return stage
    message = ": ".join(filter(None, (f"{action} by command", command.reason, command.message)))
    plan.notices.append(Notice("Normal", "CommandIssued", message))
    return lifecycle.take_action(stage, action, "CommandIssued", message)


def _provide(seen: Observed, withheld: frozenset[str], plan: Plan) -> tuple[str, str] | None:
    """Claims and the plugins' objects, then the PodGroup, then pods. Returns what stands in the way."""
    job, roster, group = seen.job, seen.roster, seen.group
    blueprint = roster.terms.blueprint
    if blueprint.problem:
        if not roster.members:
            _drop_group(group, plan)
        return INVALID_SPEC, blueprint.problem
    problem = _provide_claims(seen, plan)
    if (sizes := attachment_sizes(blueprint)) != seen.attached:
        plan.attach = sizes
    prepared = not plan.awaited and plan.attach is None
    if seen.queue is None:
        queue = queue_id(blueprint.spec.queue, blueprint.namespace)
        plan.awaited.append(("", queue))
        problem = problem or (QUEUE_NOT_FOUND, f"spec.queue: waiting for the queue {queue} to be created")
    elif forwards(seen.queue) and JOB_FORWARDING not in job.metadata.annotations:
        plan.writes.append(_edit(job, {"annotations": {JOB_FORWARDING: "true"}}))
    spec = groups.group_spec(roster, withheld, seen.priorities)
    tasks = [task.name for task in groups.by_priority(roster, seen.priorities) if task.name not in withheld]
    missing = {name: where for name in tasks if (where := roster.missing(name))}
    if (
        missing
        and seen.pods_refused
        and len(roster.members) < spec.min_member
        and not roster.count("Running")
    ):
        # A gang that cannot be made must not keep its queue's quota from others.
        _drop_group(group, plan)
        plan.pods, plan.rehearse = missing, True
    elif group is None:
        if prepared:
            plan.writes.append(groups.create_group(job, roster, spec))
    elif missing and group.status.phase == GroupPhase.COMPLETED and not _is_met(roster, spec):
        _drop_group(group, plan)  # More work must be admitted anew.
    elif group.metadata.deletion_timestamp is None:
        if patch := groups.update_group(group, spec):
            plan.writes.append(patch)
        if prepared and group.status.admitted and groups.same_gang(group.spec, spec):
            plan.pods = missing
    return problem


def _is_met(roster: Roster, spec: PodGroupSpec) -> bool:
    """Whether the finished pods that remain would make a new PodGroup Completed at once."""
    departed = sum(tally.departed_successes.bit_count() for tally in roster.tallies.values())
    return roster.count("Succeeded", "Failed") - departed >= max(spec.min_member, 1)


def _provide_claims(seen: Observed, plan: Plan) -> tuple[str, str] | None:
    blueprint = seen.roster.terms.blueprint
    problem = None
    pairs = list(zip(blueprint.spec.volumes, blueprint.claims, strict=True))
    for index, (volume, claim) in enumerate(pairs):
        if (blueprint.namespace, claim) in seen.claims:
            continue
        plan.awaited.append((blueprint.namespace, claim))
        if volume.volume_claim is None:
            message = f"spec.volumes[{index}].volumeClaimName: waiting for the claim {claim} to be created"
            problem = problem or (CLAIM_ERROR, message)
        else:
            manifest = {"metadata": blueprint.metadata(claim), "spec": volume.volume_claim}
            plan.writes.append(Create(VOLUME_CLAIM, manifest))
    if any(not volume.volume_claim_name for volume, _ in pairs):
        named = [replace(volume, volume_claim_name=claim) for volume, claim in pairs]
        plan.writes.append(_edit(seen.job, {}, spec={"volumes": named}))
    return problem


def _wind_down(seen: Observed, plan: Plan, now: float) -> None:
    job, stopping = seen.job, seen.roster.terms.stopping
    if stopping or seen.ledger.regroup:
        _drop_group(seen.group, plan)
    if stopping and seen.attached:
        plan.attach = ""
    state, keep = job.status.state, job.spec.ttl_seconds_after_finished
    if state.phase in FINAL_PHASES and keep is not None and state.last_transition_time:
        if (expiry := state.last_transition_time.timestamp() + keep) > now:
            plan.wake_at = expiry
        elif seen.flow and not _remembers(seen.flow, job):
            plan.awaited.append(seen.flow.metadata.key)  # Or a crash now would run the step again.
        else:
            plan.writes.append(Delete(JOB, *job.metadata.key, job.metadata.uid, foreground=True))


def _remembers(flow: JobFlow, job: Job) -> bool:
    ending = job.metadata.name, job.status.state.phase
    return any((entry.name, entry.state) == ending for entry in flow.status.job_status_list)


def _explain(stage: Stage, seen: Observed, problem: tuple[str, str] | None, plan: Plan) -> Stage:
    """Says what holds the job up, in one event for each new cause."""
    roster = seen.roster
    if problem:
        reason, message = problem
        # The cluster's refusals name a pod or an amount, and so differ each time.
        if reason != stage.reason or (reason == INVALID_SPEC and message[:MAX_MESSAGE] != stage.message):
            plan.notices.append(Notice("Warning", reason, message))
        return stage.saying(reason, message)
    if evictions := {trigger.eviction[:MAX_MESSAGE] for trigger in roster.triggers if trigger.eviction}:
        if stage.message not in evictions:
            plan.decisive = True  # The pod's replacement would wipe out the evidence.
            plan.notices.append(Notice("Warning", PREEMPTED, min(evictions)))
            return stage.saying(PREEMPTED, min(evictions))
    elif stage.reason in _PROBLEMS or (
        stage.reason and stage.phase == JobPhase.RUNNING and _is_whole(roster)
    ):
        return stage.saying("", "")
    return stage


def _is_whole(roster: Roster) -> bool:
    return roster.count("Running", "Succeeded", "Failed") == roster.terms.blueprint.total


def _drop_group(group: PodGroup | None, plan: Plan) -> None:
    if group and group.metadata.deletion_timestamp is None:
        plan.writes.append(Delete(POD_GROUP, *group.metadata.key, group.metadata.uid))


def _edit(job: Job, metadata: Manifest, **fields: Manifest) -> Patch:
    metadata = metadata | {"resourceVersion": job.metadata.resource_version}
    return Patch(JOB, *job.metadata.key, {"metadata": metadata, **fields})
