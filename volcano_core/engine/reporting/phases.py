"""A PodGroup's phase."""

from volcano_core.engine.model.gangs import LEAVING, STAYING, Gang, Status
from volcano_core.objects.podgroups import GroupPhase

_ON_NODES = STAYING | LEAVING


def next_phase(gang: Gang) -> GroupPhase:
    counts, phase = gang.counts, gang.phase
    active = gang.count(_ON_NODES)
    finished = counts[Status.SUCCEEDED] + counts[Status.FAILED]
    idle = not active and not gang.waiting
    if gang.group is None or (idle and phase is GroupPhase.COMPLETED):
        return GroupPhase.COMPLETED
    if counts[Status.RUNNING] and gang.admitted and gang.reported and gang.missing:
        return GroupPhase.UNKNOWN
    if active - counts[Status.BINDING] + finished >= max(gang.min_member, 1):
        return GroupPhase.COMPLETED if idle else GroupPhase.RUNNING
    if phase in (GroupPhase.PENDING, GroupPhase.INQUEUE):
        return phase
    # A Job replaces a lost pod at once, and its policies must not take that gap for the event `Unknown`.
    if counts[Status.RUNNING] and not gang.waiting and not gang.job_name:
        return GroupPhase.UNKNOWN  # A member is gone, and nothing has taken its place.
    if active:
        return GroupPhase.RUNNING if phase is GroupPhase.COMPLETED else phase
    if counts[Status.PIPELINED]:
        return GroupPhase.INQUEUE  # It has lost its pods, but room is held for new ones already.
    # Too few pods are left to count. If it ended, it stays ended; if they were taken, it queues again.
    return GroupPhase.COMPLETED if idle and finished else GroupPhase.PENDING


def shown_phase(gang: Gang) -> GroupPhase:
    """An empty group that asks for nothing has all that it needs. Its first pod still has to be placed."""
    content = gang.phase is GroupPhase.INQUEUE and not (gang.tasks or gang.min_member or gang.min_resources)
    return GroupPhase.RUNNING if content else gang.phase
