"""A refusal in Volcano's words, which tools match on. `why.py` has the ones for people."""

from collections import Counter

from volcano_core.engine.model.gangs import Gang, Status, Task
from volcano_core.engine.waiting.rejections import Refusal

_STATE_NAMES = {Status.EVICTING: "Releasing"}


def cause(refusal: Refusal, nodes: int) -> str:
    about_nodes = sorted(r.message for r in refusal.reasons if r.nodes is not None)
    parts = [f"0/{nodes} nodes are unavailable: {', '.join(about_nodes)}."] if about_nodes else []
    return " ".join(parts + [f"{r.message}." for r in refusal.reasons if r.nodes is None])


def summary(gang: Gang, refusal: Refusal, nodes: int) -> str:
    states: Counter[str] = Counter()
    for status in Status:
        states[_STATE_NAMES.get(status, status.name.capitalize())] += gang.counts[status]
    items = sorted([f"{n} {state}" for state, n in states.items() if n] + [f"{gang.min_member} minAvailable"])
    text = f"pod group is {'not ' if gang.missing else ''}ready, {', '.join(items)}"
    fitted = len(refusal.fitted)
    pending = {"Schedulable": fitted, "Unschedulable": gang.counts[Status.PENDING] - fitted}
    if listed := sorted(f"{count} {reason}" for reason, count in pending.items() if count > 0):
        text += f"; Pending: {', '.join(listed)}"
    origin = f"{refusal.pod}: " if refusal.pod else ""
    return f"{text}. Origin reason is {origin}{cause(refusal, nodes)}"


def group_message(gang: Gang, refusal: Refusal, nodes: int, unschedulable: int) -> str:
    if not gang.tasks:
        return cause(refusal, nodes)
    return f"{unschedulable}/{len(gang.tasks)} tasks in gang unschedulable: {summary(gang, refusal, nodes)}"


def pod_message(task: Task, refusal: Refusal, otherwise: str) -> tuple[str, str]:
    """The reason and message of a waiting pod's PodScheduled condition."""
    pod = f"Pod {'/'.join(task.pod.metadata.key)} can possibly be assigned to"
    if task.node:
        return (
            "Unschedulable",
            f"{pod} {task.node.name}, once resource is released and minAvailable is satisfied",
        )
    if node := refusal.fitted.get(task.uid):
        return "Schedulable", f"{pod} {node}, once minAvailable is satisfied"
    return "Unschedulable", otherwise
