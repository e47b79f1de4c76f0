"""Queue and NamespaceQueue (`scheduling.volcano.sh/v1beta1`): the quota tree."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.meta import Condition, Count, Object, Wire
from volcano_core.objects.quantities import ResourceList

ROOT_QUEUE = "root"
DEFAULT_QUEUE = "default"


class QueueState(StrEnum):
    OPEN = "Open"
    CLOSING = "Closing"
    CLOSED = "Closed"
    UNKNOWN = "Unknown"


class Guarantee(Wire):
    resource: ResourceList = {}


class NodeGroups(Wire):
    required: list[str] = field(default_factory=list, name="requiredDuringSchedulingIgnoredDuringExecution")
    preferred: list[str] = field(default_factory=list, name="preferredDuringSchedulingIgnoredDuringExecution")


class QueueAffinity(Wire):
    node_group_affinity: NodeGroups = field(default_factory=NodeGroups)
    node_group_anti_affinity: NodeGroups = field(default_factory=NodeGroups)


class ExtendCluster(Wire):
    name: str = ""
    weight: Count = 0
    capacity: ResourceList = {}


class QueueLimits(Wire):
    """Job counts cover the queue's whole subtree. The shortest run time on the way to the root applies."""

    max_running_jobs: Count | None = None
    max_queued_jobs: Count | None = None
    max_running_jobs_per_submitter: Count | None = None
    max_queued_jobs_per_submitter: Count | None = None
    max_run_time: str = ""  # A Go duration.


class CommonQueueSpec(Wire):
    capability: ResourceList = {}
    deserved: ResourceList = {}
    guarantee: Guarantee = field(default_factory=Guarantee)
    reclaimable: bool = True
    priority: Count = 0
    dequeue_strategy: Literal["traverse", "fifo"] = "traverse"
    scheduling_policy: str = ""
    limits: QueueLimits = field(default_factory=QueueLimits)


class QueueSpec(CommonQueueSpec):
    parent: str = ""
    weight: Annotated[int, Meta(ge=1, le=65535)] = 1
    affinity: QueueAffinity | None = None
    allowed_namespaces: list[str] = []
    extend_clusters: list[ExtendCluster] = []
    type: Annotated[str, Meta(max_length=253)] = ""


class NamespaceQueueSpec(CommonQueueSpec):
    parent: Annotated[str, Meta(max_length=261)] = "cluster/default"


class Reservation(Wire):
    nodes: list[str] = []
    resource: ResourceList = {}


class QueueStatus(Wire):
    state: str = ""
    allocated: ResourceList = {}
    reservation: Reservation = field(default_factory=Reservation)
    pending: Count = 0
    inqueue: Count = 0
    running: Count = 0
    unknown: Count = 0
    completed: Count = 0


class NamespaceQueueStatus(QueueStatus):
    conditions: list[Condition] = []


class Queue(Object):
    spec: QueueSpec = field(default_factory=QueueSpec)
    status: QueueStatus = field(default_factory=QueueStatus)

    @property
    def id(self) -> str:
        return self.metadata.name

    @property
    def parent_id(self) -> str | None:
        return None if self.id == ROOT_QUEUE else self.spec.parent or ROOT_QUEUE


class NamespaceQueue(Object):
    spec: NamespaceQueueSpec = field(default_factory=NamespaceQueueSpec)
    status: NamespaceQueueStatus = field(default_factory=NamespaceQueueStatus)

    @property
    def id(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def parent_id(self) -> str:
        parent = self.spec.parent
        if parent.startswith("cluster/") and parent.count("/") == 1:
            return parent.removeprefix("cluster/")
        # A malformed reference gives an id that no queue has, never another namespace's.
        return f"{self.metadata.namespace}/{parent}"


AnyQueue = Queue | NamespaceQueue


def queue_id(reference: str, namespace: str) -> str:
    """The id of the queue that a workload in `namespace` names: `q`, or `namespace/q` for one of its own."""
    if "/" not in reference:
        return reference or DEFAULT_QUEUE
    return f"{namespace}/{reference.removeprefix('namespace/')}"
