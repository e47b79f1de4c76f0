"""What maintenance means for jobs. Nothing here changes the state."""

from collections.abc import Collection, Sequence

from volcano_core.engine.engine import Engine
from volcano_core.engine.model.gangs import STAYING, Gang
from volcano_core.engine.model.state import State
from volcano_core.objects.insight import AffectedJob
from volcano_core.objects.meta import Key, timestamp
from volcano_core.objects.outages import Casualties, JobWindow, Outage

_MOST_LISTED = 500
_FAR = 100 * 365 * 86_400.0


def casualties(engine: Engine, outages: Sequence[Outage]) -> list[Casualties]:
    found = (affected_jobs(engine.state, each.nodes, each.start.timestamp()) for each in outages)
    return [Casualties(len(jobs), jobs[:_MOST_LISTED]) for jobs in found]


def job_windows(engine: Engine, key: Key) -> list[JobWindow]:
    """Those that would hit the gang where it runs, and those that keep it waiting; the earliest first."""
    state = engine.state
    gang = state.gangs.get(key)
    if gang is None or not state.maintenance:
        return []
    refusal, rule = engine.dispatch.refusal(gang), engine.policies.base.maintenance.name
    refused = refusal is not None and any(each.plugin == rule for each in refusal.reasons)
    used = {task.node for task in gang.tasks.values() if task.node and task.status in STAYING}
    end = state.run_times.end(gang, state.now).latest
    windows = []
    for closure in state.maintenance.closures(state.table):
        if closure.end <= state.now:
            continue
        times = timestamp(closure.start), timestamp(closure.end)
        own = sorted(node.name for node in used if node.row >= 0 and closure.nodes[node.row])
        if own and end > closure.start:
            windows.append(JobWindow("hit", *times, own))
        elif refused and closure.bars(state.now, end):
            windows.append(JobWindow("heldBack", *times, []))
    return sorted(windows, key=lambda window: (window.start, window.end))


def affected_jobs(state: State, nodes: Collection[str], start: float) -> list[AffectedJob]:
    """The jobs on the nodes that are not expected to have ended by `start`. Changes nothing."""
    found: dict[Gang, set[str]] = {}
    for node in filter(None, map(state.nodes.get, nodes)):
        for task in node.tasks.values():
            if task.gang and task.status in STAYING:
                found.setdefault(task.gang, set()).add(node.name)
    jobs = []
    for gang in sorted(found, key=lambda gang: gang.key):
        if (end := state.run_times.end(gang, state.now).latest) > start:
            job = state.run_times.jobs.get(gang.key)
            jobs.append(
                AffectedJob(
                    *gang.key,
                    job.metadata.name if job else None,
                    gang.queue.id if gang.queue else "",
                    sorted(found[gang]),
                    timestamp(end) if end < state.now + _FAR else None,
                )
            )
    return jobs
