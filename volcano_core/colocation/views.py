"""A node and its pods as the agent reads them: with fields that the scheduler need not decode or keep."""

from dataclasses import dataclass, replace
from typing import Any, cast

from msgspec import field

from volcano_core.objects import kinds, pods
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object, Wire
from volcano_core.objects.quantities import ResourceList

QOS_LEVEL = "volcano.sh/qos-level"
LEVELS = {"LC": 2, "HLS": 2, "LS": 1, "BE": -1}


class ContainerStatus(pods.ContainerStatus):
    container_id: str = field(default="", name="containerID")


class PodStatus(pods.PodStatus):
    container_statuses: list[ContainerStatus] = []  # type: ignore[assignment]
    init_container_statuses: list[ContainerStatus] = []  # type: ignore[assignment]
    qos_class: str = ""


class Pod(pods.Pod):
    status: PodStatus = field(default_factory=PodStatus)

    @property
    def level(self) -> int:
        """Below 0 for an offline pod."""
        return LEVELS.get(self.metadata.annotations.get(QOS_LEVEL, ""), 0)


class NodeSpec(Wire):
    taints: list[Manifest] = []  # Whole, because a patch replaces the list.


class NodeStatus(Wire):
    capacity: ResourceList = {}
    allocatable: ResourceList = {}


class Node(Object):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


POD: Kind[Pod] = replace(cast(Kind[Any], kinds.POD), type=Pod)
NODE: Kind[Node] = replace(cast(Kind[Any], kinds.NODE), type=Node)


@dataclass(frozen=True, slots=True)
class Problem:
    """Reported once, in the log and as an event."""

    reason: str
    message: str
    pod: str = ""  # Its UID; empty for the node.
