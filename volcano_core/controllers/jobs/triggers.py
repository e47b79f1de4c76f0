"""The events that a job's state shows, and the timers that delay the answers to them."""

from dataclasses import dataclass

from msgspec.structs import replace

from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.ledger import Timer, Trigger
from volcano_core.controllers.jobs.policies import RESTARTS, TARGETED_RESTARTS, match
from volcano_core.controllers.jobs.roster import Roster
from volcano_core.controllers.jobs.slots import Slots
from volcano_core.objects.jobs import Action, JobEvent
from volcano_core.objects.podgroups import GroupPhase, PodGroup


@dataclass(frozen=True, slots=True)
class Alarms:
    due: dict[Trigger, Slots]
    timers: list[Timer]  # Those still running.
    next_time: float | None


QUIET = Alarms({}, [], None)


def sound_alarms(roster: Roster, group: PodGroup | None, timers: list[Timer], now: float) -> Alarms:
    raised = _pod_triggers(roster) | _task_triggers(roster) | _group_triggers(roster, group)
    due = {trigger: where for trigger, where in raised.items() if trigger.action and not trigger.timeout}
    running: list[Timer] = []
    armed: dict[tuple[str, str, str], Slots] = {}
    for timer in timers:
        trigger = timer.trigger
        if where := _still_meant(timer, roster, raised):
            armed[_purpose(trigger)] = armed.get(_purpose(trigger), 0) | where
            if timer.due <= now:
                due[trigger] = due.get(trigger, 0) | where
            else:
                running.append(Timer(trigger, slots.pack(where), timer.due))
    for trigger, where in raised.items():
        if trigger.timeout and (unarmed := where & ~armed.get(_purpose(trigger), 0)):
            running.append(Timer(trigger, slots.pack(unarmed), round(now + trigger.timeout, 3)))
    times = [timer.due for timer in running] + _check_pending_pods(roster, due, now)
    return Alarms(due, running, min(times, default=None))


def _purpose(trigger: Trigger) -> tuple[str, str, str]:
    return trigger.task, trigger.event, trigger.action


def _still_meant(timer: Timer, roster: Roster, raised: dict[Trigger, Slots]) -> Slots:
    trigger, where = timer.trigger, slots.unpack(timer.slots)
    if trigger.event == JobEvent.UNKNOWN:
        return raised.get(trigger, 0)
    task = roster.terms.blueprint.tasks.get(trigger.task)
    if trigger.event in (JobEvent.POD_FAILED, JobEvent.POD_EVICTED):
        where &= ~roster.tally(trigger.task).started
    return where & slots.first(task.replicas) if task else 0


def _pod_triggers(roster: Roster) -> dict[Trigger, Slots]:
    """Peers often fail when a gang loses a pod, so a restart for that is the eviction's doing too."""
    eviction = max((trigger.eviction for trigger in roster.triggers), default="")
    unseen = any(trigger.unseen for trigger in roster.triggers)
    if not (eviction or unseen):
        return roster.triggers
    raised: dict[Trigger, Slots] = {}
    for trigger, where in roster.triggers.items():
        meant = trigger
        if trigger.event == JobEvent.POD_FAILED and trigger.action in RESTARTS:
            meant = replace(trigger, eviction=trigger.eviction or eviction, unseen=unseen)
        raised[meant] = raised.get(meant, 0) | where
    return raised


def _task_triggers(roster: Roster) -> dict[Trigger, Slots]:
    raised: dict[Trigger, Slots] = {}
    for name, tally in roster.tallies.items():
        if not (task := roster.terms.blueprint.tasks.get(name)) or not task.policies:
            continue
        completed = tally.fresh_successes and tally.phases["Succeeded"] >= task.replicas
        if completed and (trigger := match(task.policies, JobEvent.TASK_COMPLETED, name)):
            raised[trigger] = tally.succeeded
        failed = tally.container_restarts >= task.spec.max_retry
        if failed and (trigger := match(task.policies, JobEvent.TASK_FAILED, name)):
            raised[trigger] = tally.restarted
    return raised


def _group_triggers(roster: Roster, group: PodGroup | None) -> dict[Trigger, Slots]:
    # The phase alone may be left over from before a restart.
    if not (group and group.status.phase == GroupPhase.UNKNOWN and roster.count("Running")):
        return {}
    trigger = match(roster.terms.blueprint.spec.policies, JobEvent.UNKNOWN)
    if not trigger or not roster.count("Pending"):
        return {}
    if trigger.action in TARGETED_RESTARTS:  # The event names no pod to aim at.
        trigger = Trigger(trigger.event, action=Action.RESTART_JOB, timeout=trigger.timeout)
    return {trigger: 1}


def _check_pending_pods(roster: Roster, due: dict[Trigger, Slots], now: float) -> list[float]:
    """Adds those that have waited too long to `due`, and returns when the next ones will have."""
    times = []
    for tally in roster.tallies.values():
        if trigger := tally.pending_trigger:
            for created, index in tally.pending_since or ():
                if (deadline := created + 1 + trigger.timeout) > now:  # The creation time is rounded down.
                    times.append(deadline)
                    break
                due[trigger] = due.get(trigger, 0) | 1 << index
    return times
