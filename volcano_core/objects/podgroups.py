"""PodGroup (`scheduling.volcano.sh/v1beta1`): the pods that are scheduled together."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.meta import (
    DNS_SUBDOMAIN,
    Count,
    Int32,
    LabelSelector,
    Object,
    PositiveCount,
    ShortText,
    Wire,
)
from volcano_core.objects.quantities import ResourceList

QueueReference = Annotated[str, Meta(max_length=263, pattern=f"^(namespace/)?{DNS_SUBDOMAIN}$")]
# Go clients read these through a pointer, so the API server must fill in the zero.
StoredCount = Annotated[Count, Meta(extra_json_schema={"default": 0})]


class GroupPhase(StrEnum):
    PENDING = "Pending"
    INQUEUE = "Inqueue"
    RUNNING = "Running"
    UNKNOWN = "Unknown"
    COMPLETED = "Completed"


class NetworkTopology(Wire):
    mode: Literal["hard", "soft"] = "hard"
    highest_tier_allowed: Count | None = None
    highest_tier_name: ShortText = ""


class SubGroupPolicy(Wire):
    name: ShortText = ""
    label_selector: LabelSelector | None = None
    match_label_keys: list[str] = []
    sub_group_size: PositiveCount = 1
    min_sub_groups: StoredCount = 0
    network_topology: NetworkTopology | None = None


class PodGroupAffinityTerm(Wire):
    pod_group_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None
    topology_tier_name: ShortText = ""
    topology_tier: Count | None = None
    weight: Annotated[int, Meta(ge=0, le=100)] = 0


class PodGroupAntiAffinity(Wire):
    required: list[PodGroupAffinityTerm] = []
    preferred: list[PodGroupAffinityTerm] = []


class TopologyAffinity(Wire):
    pod_group_anti_affinity: PodGroupAntiAffinity | None = None


class PodGroupSpec(Wire):
    min_member: Count = 0
    min_task_member: dict[str, Int32] = {}
    queue: QueueReference = "default"
    priority_class_name: ShortText = ""
    min_resources: ResourceList | None = None
    network_topology: NetworkTopology | None = None
    sub_group_policy: list[SubGroupPolicy] = []
    topology_affinity: TopologyAffinity | None = None


class PodGroupCondition(Wire):
    type: str = ""
    status: str = ""
    transition_id: str = field(default="", name="transitionID")
    last_transition_time: datetime | None = None
    reason: str = ""
    message: str = ""


class PodGroupStatus(Wire):
    phase: Annotated[str, Meta(extra_json_schema={"enum": [phase.value for phase in GroupPhase]})] = ""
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
