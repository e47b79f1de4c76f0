"""PodGroup (`scheduling.volcano.sh/v1beta1`): the pods that are scheduled together."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import field

from volcano_core.objects.meta import Count, LabelSelector, Object, PositiveCount, Wire
from volcano_core.objects.quantities import ResourceList


class GroupPhase(StrEnum):
    PENDING = "Pending"
    INQUEUE = "Inqueue"
    RUNNING = "Running"
    UNKNOWN = "Unknown"
    COMPLETED = "Completed"


class NetworkTopology(Wire):
    mode: Literal["hard", "soft"] = "hard"
    highest_tier_allowed: Count | None = None
    highest_tier_name: str = ""


class SubGroupPolicy(Wire):
    name: str = ""
    label_selector: LabelSelector | None = None
    match_label_keys: list[str] = []
    sub_group_size: PositiveCount = 1
    min_sub_groups: Count = 0
    network_topology: NetworkTopology | None = None


class PodGroupSpec(Wire):
    min_member: Count = 0
    min_task_member: dict[str, int] = {}
    queue: str = "default"
    priority_class_name: str = ""
    min_resources: ResourceList | None = None
    network_topology: NetworkTopology | None = None
    sub_group_policy: list[SubGroupPolicy] = []


class PodGroupCondition(Wire):
    type: str = ""
    status: str = ""
    transition_id: str = field(default="", name="transitionID")
    last_transition_time: datetime | None = None
    reason: str = ""
    message: str = ""


class PodGroupStatus(Wire):
    phase: str = ""
    conditions: list[PodGroupCondition] = []
    running: Count = 0
    succeeded: Count = 0
    failed: Count = 0

    @property
    def admitted(self) -> bool:
        """Whether the group has entered its queue, so that its pods may be created."""
        return self.phase not in ("", GroupPhase.PENDING)


class PodGroup(Object):
    spec: PodGroupSpec = field(default_factory=PodGroupSpec)
    status: PodGroupStatus = field(default_factory=PodGroupStatus)
