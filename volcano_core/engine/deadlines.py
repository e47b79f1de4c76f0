"""Evictions that the passing of time brings about."""

from volcano_core.engine.decisions import EvictPod
from volcano_core.engine.model.gangs import STAYING, Gang, Status
from volcano_core.engine.model.state import State
from volcano_core.objects.names import MAX_RUN_TIME_EXCEEDED, PREEMPTION

# How long a gang may stay partly bound, after a failed bind or a crash, before it gives its nodes back.
PARTLY_BOUND_SECONDS = 60.0


def run_time_limit(gang: Gang) -> tuple[float, str] | None:
    """When the gang's time is up, and which queue says so."""
    limits = [(q.max_run_time, q.id) for q in (gang.queue.path if gang.queue else ()) if q.max_run_time]
    if not limits or gang.foreign:
        return None
    starts = [task.started for task in gang.tasks.values() if task.status in STAYING and task.started]
    seconds, queue = min(limits)
    return (min(starts) + seconds, queue) if starts else None


def end_overrun(state: State, gang: Gang) -> list[EvictPod]:
    limit = run_time_limit(gang)
    if limit is None or limit[0] > state.now:
        return []
    why = f"it reached the maximum run time of queue {limit[1]}"
    return _evict(state, gang, STAYING, "timeout", why, MAX_RUN_TIME_EXCEEDED)


def release_part(state: State, gang: Gang) -> list[EvictPod]:
    why = "only a part of its gang could be bound, so that part was released"
    return _evict(state, gang, STAYING - {Status.BINDING}, "release", why, PREEMPTION)


def _evict(
    state: State, gang: Gang, statuses: frozenset[Status], action: str, why: str, reason: str
) -> list[EvictPod]:
    victims = [task for task in gang.tasks.values() if task.status in statuses]
    for task in victims:
        state.change(task, Status.EVICTING, task.node)
    state.stir(gang)
    return [EvictPod(task.pod, gang.metadata, action, why, reason) for task in victims]
