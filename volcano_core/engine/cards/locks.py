"""A device plugin cannot tell which pod the kubelet asks it about, so a node is sent one pod at a time."""

from datetime import datetime

from volcano_core.engine.binds import Await, Pause
from volcano_core.engine.model.nodes import NodeState
from volcano_core.objects.kinds import NODE
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import timestamp
from volcano_core.objects.writes import Patch, Write

_EXPIRY_SECONDS = 300
_ABANDONED_SECONDS = 10  # Long enough for a bind that was under way to arrive and be served.


def abandoned_lock(node: NodeState, annotation: str) -> str:
    """The node's lock, if no pod there is waiting to be served. Ask before the first bind to that node."""
    value = node.node.metadata.annotations.get(annotation, "") if node.node else ""
    pods = (task.pod for task in node.tasks.values() if task.pod.spec.node_name)
    # The kubelet asks the device plugin when it admits a pod, before it reports any container.
    waiting = any(pod.status.phase == "Pending" and not pod.status.container_statuses for pod in pods)
    return "" if waiting or "," in value else value


def lock(name: str, annotation: str, abandoned: str) -> Await:
    def take(node: Node | None, now: float) -> Pause | str | Write:
        if node is None:
            return "the node is gone"
        value = node.metadata.annotations.get(annotation, "")
        if left := _seconds_left(value, now, _ABANDONED_SECONDS if value == abandoned else _EXPIRY_SECONDS):
            return Pause(left)
        metadata = {
            "resourceVersion": node.metadata.resource_version,
            "annotations": {annotation: f"{timestamp(now):%Y-%m-%dT%H:%M:%SZ}"},
        }
        return Patch(NODE, "", name, {"metadata": metadata})

    release = Patch(NODE, "", name, {"metadata": {"annotations": {annotation: None}}})
    what = f"the node's lock {annotation}"
    return Await(NODE, ("", name), take, what, _EXPIRY_SECONDS + 10, [release], in_line=True)


def _seconds_left(value: str, now: float, lifetime: float) -> float:
    try:  # HAMi's own scheduler adds the pod's name after a comma.
        age = now - datetime.fromisoformat(value.partition(",")[0]).timestamp()
    except ValueError:
        return 0
    return lifetime - age if abs(age) < lifetime else 0
