"""What a gang adds to its queue's sums."""

from volcano_core.engine.model.gangs import Gang
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import Resources, excess, summed
from volcano_core.quota.tree import DEMAND, Booking, Measure

# Keys of Measure.JOBS. The last two also appear once per submitter, as "<key>/<submitter>".
ALL_JOBS = "all"
WAITING_JOBS = "waiting"
RUNNING_JOBS = "running"
ADMITTED_JOBS = "admitted"


def booking(gang: Gang) -> Booking:
    if gang.queue is None:
        return {}
    minimum, placed = gang.min_resources or {}, gang.placed
    waiting = not placed and gang.phase in (GroupPhase.PENDING, GroupPhase.INQUEUE)
    counts_on_room = not gang.hopeless or (gang.overdue and gang.admitted)
    wanting = counts_on_room and gang.metadata.deletion_timestamp is None
    # Room stays promised to a running gang too: its later pods, such as Spark's executors, rely on it.
    promised = wanting and (
        gang.phase is GroupPhase.INQUEUE or (gang.admitted and placed >= max(gang.min_member, 1))
    )
    jobs = {ALL_JOBS: 1, WAITING_JOBS: 1} if waiting else {ALL_JOBS: 1}
    for key, counts in ((RUNNING_JOBS, placed), (ADMITTED_JOBS, placed or promised)):
        if counts:
            jobs[key] = 1
            if submitter := gang.submitter:
                jobs[f"{key}/{submitter}"] = 1
    booked = {Measure.JOBS: jobs}
    for measure, amounts in (
        (Measure.ALLOCATED, gang.allocated),
        (Measure.LEAVING, gang.evicting),
        (Measure.RESERVED, gang.reserved),
        (Measure.SHIELDED, gang.allocated if placed and gang.unevictable else gang.shielded),
        (Measure.PENDING, gang.pending if wanting else None),
    ):
        if amounts:
            booked[measure] = dict(amounts)
    unplaced = excess(minimum, gang.allocated)
    inqueue = excess(unplaced, gang.gated) if promised and unplaced else {}
    if inqueue:
        booked[Measure.INQUEUE] = inqueue
        if gang.refusal and gang.refusal.shapes and gang.ready < gang.min_member:
            booked[Measure.STALLED] = inqueue
    if committed := minimum if inqueue == unplaced else summed((excess(minimum, unplaced), inqueue)):
        booked[Measure.COMMITTED] = committed
    if unplaced and wanting and (waiting or promised) and (unborn := excess(unplaced, gang.pending)):
        booked[Measure.UNBORN] = unborn
    return booked


_LIMITED = (
    Measure.ALLOCATED, Measure.LEAVING, Measure.RESERVED, Measure.SHIELDED, Measure.COMMITTED, Measure.JOBS,
)  # fmt: skip


def eased(old: Booking, new: Booking) -> set[str]:
    """The resources of which a change of booking may leave more to others."""
    found = set(excess(new.get(Measure.STALLED, {}), old.get(Measure.STALLED, {})))
    if old:
        for measure in _LIMITED:
            if measure in old and old[measure] != new.get(measure):
                found.update(excess(old[measure], new.get(measure, {})))
        if any(measure in old and old[measure] != new.get(measure) for measure in DEMAND):
            found.update(excess(_demand(old), _demand(new)))
    return found


def _demand(booked: Booking) -> Resources:
    return summed([booked[measure] for measure in DEMAND if measure in booked])
