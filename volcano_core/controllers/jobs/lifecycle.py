"""The Job state machine: what an action does to a job, and where its pods take it without one."""

from dataclasses import dataclass

from msgspec.structs import replace

from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.ledger import Ledger, Sweep, Timer, Trigger
from volcano_core.controllers.jobs.policies import OVERRUN, RESTARTS, TARGETED_RESTARTS
from volcano_core.controllers.jobs.roster import ACTIVE_PHASES, Roster
from volcano_core.controllers.jobs.slots import Slots
from volcano_core.objects.jobs import Action, JobEvent, JobPhase, JobStatus

PREEMPTED = "Preempted"
FINAL_PHASES = (JobPhase.COMPLETED, JobPhase.FAILED, JobPhase.TERMINATED)

_LIVE_PHASES = (*ACTIVE_PHASES, JobPhase.RESTARTING)
_SUSPENDED_PHASES = (JobPhase.ABORTING, JobPhase.ABORTED)
# The phases in which each action is taken, and the phase that it leads to. Of several, the first wins.
_ACTIONS: dict[str, tuple[tuple[str, ...], JobPhase]] = {
    Action.COMPLETE_JOB: (_LIVE_PHASES, JobPhase.COMPLETING),
    OVERRUN: (_LIVE_PHASES, JobPhase.FAILED),
    Action.TERMINATE_JOB: ((*_LIVE_PHASES, *_SUSPENDED_PHASES), JobPhase.TERMINATING),
    Action.ABORT_JOB: (_LIVE_PHASES, JobPhase.ABORTING),
    Action.RESUME_JOB: (_SUSPENDED_PHASES, JobPhase.RESTARTING),
    **dict.fromkeys(RESTARTS, (_LIVE_PHASES, JobPhase.RESTARTING)),
}
_ONCE_PODS_ARE_GONE: dict[str, JobPhase] = {
    JobPhase.ABORTING: JobPhase.ABORTED,
    JobPhase.TERMINATING: JobPhase.TERMINATED,
    JobPhase.COMPLETING: JobPhase.COMPLETED,
}


@dataclass(frozen=True, slots=True)
class Stage:
    """The part of a job's status that is decided, as opposed to counted."""

    phase: str
    reason: str
    message: str
    version: int
    retries: int
    ledger: Ledger

    @classmethod
    def of(cls, status: JobStatus, ledger: Ledger) -> "Stage":
        state = status.state
        return cls(state.phase, state.reason, state.message, status.version, status.retry_count, ledger)

    def entering(self, phase: str) -> "Stage":
        return Stage(phase, self.reason, self.message, self.version, self.retries, self.ledger)

    def saying(self, reason: str, message: str) -> "Stage":
        return Stage(self.phase, reason, message, self.version, self.retries, self.ledger)

    def noting(self, **changes: object) -> "Stage":
        ledger = replace(self.ledger, **changes)
        return Stage(self.phase, self.reason, self.message, self.version, self.retries, ledger)

    def ended(self, phase: str, reason: str, message: str) -> "Stage":
        """A new version, under which nothing that happens to the present pods is an event."""
        return Stage(phase, reason, message, self.version + 1, self.retries, replace(self.ledger, timers=[]))


def accepts(phase: str, action: str) -> bool:
    return action in _ACTIONS and phase in _ACTIONS[action][0]


def take_action(stage: Stage, action: str, reason: str, message: str, *, free: bool = False) -> Stage:
    """For an action on the whole job. A restart that is `free` spends no retry and keeps the PodGroup."""
    after = stage.ended(_ACTIONS[action][1], reason, message)
    if action == Action.RESUME_JOB:
        return after.noting(regroup=True)
    if action == Action.RESTART_JOB:
        return _restart(stage, after.noting(regroup=stage.ledger.regroup or not free), None, free)
    return after


def answer(stage: Stage, blueprint: Blueprint, due: dict[Trigger, Slots]) -> Stage:
    """Takes the weightiest action that is due. Targeted restarts that are due together are one restart."""
    ranks = list(_ACTIONS)
    trigger = min(due, key=lambda trigger: (ranks.index(trigger.action), not trigger.eviction, trigger.task))
    eviction = trigger.eviction or max(other.eviction for other in due)
    if trigger.action == OVERRUN:
        return take_action(stage, OVERRUN, OVERRUN, trigger.eviction)
    reason, message = (PREEMPTED, eviction) if eviction else (trigger.event, _cause(blueprint, trigger, due))
    free = any(other.blameless for other in due)
    if trigger.action not in TARGETED_RESTARTS:
        return take_action(stage, trigger.action, reason, message, free=free)
    scope = _scope(blueprint, due)
    timers = [rest for timer in stage.ledger.timers if (rest := _outside(timer, scope))]
    after = stage.entering(JobPhase.RESTARTING).saying(reason, message).noting(timers=timers)
    return _restart(stage, after, scope, free)


def spare_last_attempt(before: Stage, after: Stage, blueprint: Blueprint) -> Stage:
    """With no retry left, finished pods stay so that the failure can be looked into."""
    if after.retries > before.retries and after.retries >= blueprint.spec.max_retry:
        return after.noting(sweeps=before.ledger.sweeps, timers=[])
    return after


def progress(stage: Stage, roster: Roster, has_group: bool, withheld: frozenset[str]) -> Stage:
    """At most one step, so that each phase is stored and can be seen."""
    blueprint = roster.terms.blueprint
    match stage.phase:
        case "":
            return stage.entering(JobPhase.PENDING)
        case JobPhase.PENDING | JobPhase.RUNNING if blueprint.problem:
            return stage
        case JobPhase.PENDING | JobPhase.RUNNING:
            return _progress_of_pods(stage, roster, withheld)
        case JobPhase.RESTARTING if roster.terms.stopping:
            message = (
                f"all {blueprint.spec.max_retry} attempts are used; the last ended with: {stage.message}"
            )
            return stage.ended(JobPhase.FAILED, "MaxRetryExceeded", message)
        case JobPhase.RESTARTING:
            cleared = not roster.condemned and not (stage.ledger.regroup and has_group)
            if cleared and blueprint.total - min(roster.terminating, blueprint.total) >= blueprint.minimum:
                return stage.entering(JobPhase.PENDING).noting(regroup=False)
        case phase if phase in _ONCE_PODS_ARE_GONE and not roster.doomed:
            return stage.entering(_ONCE_PODS_ARE_GONE[phase])
    return stage


def _restart(before: Stage, after: Stage, scope: dict[str, Slots] | None, free: bool) -> Stage:
    number = before.ledger.restarts + 1
    packed = None if scope is None else {task: slots.pack(where) for task, where in scope.items()}
    sweeps = [*(before.ledger.sweeps if packed else ()), Sweep(number, packed)]
    retries = before.retries + (not free and before.phase != JobPhase.RESTARTING)
    ledger = replace(after.ledger, restarts=number, sweeps=sweeps)
    return Stage(after.phase, after.reason, after.message, after.version, retries, ledger)


def _scope(blueprint: Blueprint, due: dict[Trigger, Slots]) -> dict[str, Slots]:
    scope: dict[str, Slots] = {}
    for trigger, where in due.items():
        task = blueprint.tasks[trigger.task]
        if trigger.action == Action.RESTART_PARTITION and (partitions := task.spec.partition_policy):
            where = slots.widened(where, partitions.partition_size)
        elif trigger.action != Action.RESTART_POD:
            where = slots.first(task.replicas)
        scope[task.name] = scope.get(task.name, 0) | where
    return scope


def _outside(timer: Timer, scope: dict[str, Slots]) -> Timer | None:
    rest = slots.unpack(timer.slots) & ~scope.get(timer.trigger.task, 0)
    return Timer(timer.trigger, slots.pack(rest), timer.due) if rest else None


def _cause(blueprint: Blueprint, trigger: Trigger, due: dict[Trigger, Slots]) -> str:
    subject = f"task {trigger.task}" if trigger.task else "the PodGroup"
    if trigger.event.startswith("Pod"):
        subject = f"pod {blueprint.pod_name(trigger.task, next(slots.indexes(due[trigger])))}"
    if trigger.unseen and trigger.event == JobEvent.POD_EVICTED:
        subject += ", which went while no controller was watching"
    return f"{trigger.action} after {trigger.event} of {subject}"


def _progress_of_pods(stage: Stage, roster: Roster, withheld: frozenset[str]) -> Stage:
    blueprint = roster.terms.blueprint
    succeeded, finished = roster.count("Succeeded"), roster.count("Succeeded", "Failed")
    released = blueprint.total - sum(blueprint.tasks[name].replicas for name in withheld)
    over = finished == released > 0 and not any(t.trigger.action in RESTARTS for t in stage.ledger.timers)
    enough = blueprint.spec.min_success is not None and succeeded >= blueprint.spec.min_success
    if over and released < blueprint.total and not enough:
        message = f"the tasks that {min(withheld)} depends on have ended with too few successes"
        return stage.ended(JobPhase.FAILED, "DependencyFailed", message)
    if stage.phase == JobPhase.PENDING:
        started = enough or roster.count("Running") + finished >= blueprint.minimum
        return stage.entering(JobPhase.RUNNING) if started else stage
    if over and not enough and (shortfall := _shortfall(roster)):
        return stage.ended(JobPhase.FAILED, "TooFewSuccesses", shortfall)
    if over or enough:
        return stage.ended(JobPhase.COMPLETED, "", "")
    if roster.count("Pending") > blueprint.total - blueprint.minimum:
        return stage.entering(JobPhase.PENDING)
    return stage


def _shortfall(roster: Roster) -> str | None:
    blueprint = roster.terms.blueprint
    if blueprint.minimum >= sum(task.minimum for task in blueprint.tasks.values()):
        for task in blueprint.tasks.values():
            if (own := roster.tally(task.name).succeeded.bit_count()) < task.minimum:
                return f"{own} of task {task.name}'s pods succeeded, and its minAvailable is {task.minimum}"
    succeeded = roster.count("Succeeded")
    for name, needed in (
        ("minSuccess", blueprint.spec.min_success or 0),
        ("minAvailable", blueprint.minimum),
    ):
        if succeeded < needed:
            return f"{succeeded} of the job's pods succeeded, and its {name} is {needed}"
    return None
