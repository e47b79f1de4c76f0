"""What a gang adds to its queue's sums."""

from volcano_core.engine.gangs import ALLOCATED, READY, Gang
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import Resources, excess, summed
from volcano_core.quota.tree import Booking, Measure

# Keys of Measure.JOBS. The last two also appear once per submitter, as "<key>/<submitter>".
ALL_JOBS = "all"
WAITING_JOBS = "waiting"
RUNNING_JOBS = "running"
ADMITTED_JOBS = "admitted"


def booking(gang: Gang) -> Booking:
    if gang.queue is None:
        return {}
    allocated = dict(gang.allocated)
    minimum = gang.min_resources or {}
    placed = gang.count(ALLOCATED)
    waiting = not placed and gang.phase in (GroupPhase.PENDING, GroupPhase.INQUEUE)
    wanting = not gang.hopeless and gang.metadata.deletion_timestamp is None
    # Room stays promised to a running gang too: its later pods, such as Spark's executors, rely on it.
    promised = wanting and (
        gang.phase is GroupPhase.INQUEUE or (gang.admitted and placed >= max(gang.min_member, 1))
    )
    unplaced = excess(minimum, allocated)
    inqueue = excess(unplaced, gang.gated) if promised else {}
    jobs = {ALL_JOBS: 1, WAITING_JOBS: 1} if waiting else {ALL_JOBS: 1}
    for key, counts in ((RUNNING_JOBS, placed), (ADMITTED_JOBS, placed or promised)):
        if counts:
            jobs[key] = 1
            if submitter := gang.submitter:
                jobs[f"{key}/{submitter}"] = 1
    stalled = inqueue and gang.refusal and gang.refusal.shapes and gang.count(READY) < gang.min_member
    measures = {
        Measure.ALLOCATED: allocated,
        Measure.LEAVING: dict(gang.evicting),
        Measure.RESERVED: dict(gang.reserved),
        Measure.SHIELDED: allocated if gang.unevictable else dict(gang.shielded),
        Measure.PENDING: dict(gang.pending) if wanting else {},
        Measure.UNBORN: excess(unplaced, gang.pending) if wanting and (waiting or promised) else {},
        Measure.COMMITTED: summed((excess(minimum, unplaced), inqueue)),
        Measure.INQUEUE: inqueue,
        Measure.STALLED: inqueue if stalled else {},
        Measure.JOBS: jobs,
    }
    return {measure: amounts for measure, amounts in measures.items() if amounts}


_LIMITED = (
    Measure.ALLOCATED, Measure.LEAVING, Measure.RESERVED, Measure.SHIELDED, Measure.COMMITTED, Measure.JOBS,
)  # fmt: skip


def eased(old: Booking, new: Booking) -> set[str]:
    """The resources of which a change of booking may leave more to others."""
    found = set(excess(new.get(Measure.STALLED, {}), old.get(Measure.STALLED, {})))
    if old:
        for measure in _LIMITED:
            if measure in old:
                found.update(excess(old[measure], new.get(measure, {})))
        found.update(excess(_demand(old), _demand(new)))
    return found


def _demand(booked: Booking) -> Resources:
    return summed(booked.get(measure, {}) for measure in (Measure.ALLOCATED, Measure.PENDING, Measure.UNBORN))
