"""Queue and NamespaceQueue (`scheduling.volcano.sh/v1beta1`): the quota tree."""

import math
from enum import StrEnum
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from volcano_core.objects.meta import DNS_SUBDOMAIN, Condition, Count, Object, Wire
from volcano_core.objects.quantities import QuantityError, ResourceList, Resources, parse_resources

ROOT_QUEUE = "root"
DEFAULT_QUEUE = "default"
GLOBAL_POLICY = "volcano-scheduler"  # As a policy's name, it selects the global configuration.

HIERARCHY = "volcano.sh/hierarchy"
HIERARCHY_WEIGHTS = "volcano.sh/hierarchy-weights"
NODEGROUP_LIMITS = "volcano.sh/nodegroup-resource-limits"
SCHEDULER_POLICY = "volcano.sh/scheduler-policy"
CLOSED_BY_PARENT = "volcano.sh/closed-by-parent"

_MAX_HIERARCHY_SEGMENTS = 32


class AnnotationError(ValueError):
    def __init__(self, annotation: str, problem: str) -> None:
        super().__init__(f"{annotation}: {problem}")
        self.annotation = annotation
        self.problem = problem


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
    parent: Annotated[str, Meta(extra_json_schema={"maxLength": 253, "pattern": f"^{DNS_SUBDOMAIN}$"})] = ""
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
    state: Annotated[str, Meta(extra_json_schema={"enum": [state.value for state in QueueState]})] = ""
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

    @property
    def state(self) -> str:
        return self.status.state or QueueState.OPEN


class NamespaceQueue(Object):
    spec: NamespaceQueueSpec = field(default_factory=NamespaceQueueSpec)
    status: NamespaceQueueStatus = field(default_factory=NamespaceQueueStatus)

    @property
    def id(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def parent_id(self) -> str:
        parent = self.spec.parent or f"cluster/{DEFAULT_QUEUE}"
        if parent.startswith("cluster/") and parent.count("/") == 1:
            return parent.removeprefix("cluster/")
        # A malformed reference gives an id that no queue has, never another namespace's.
        return f"{self.metadata.namespace}/{parent}"

    @property
    def state(self) -> str:
        """Deletion closes it at once, before the controller has said so."""
        if not self.metadata.deletion_timestamp:
            return QueueState.OPEN
        return QueueState.CLOSED if self.status.state == QueueState.CLOSED else QueueState.CLOSING

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.status.conditions if condition.type == type), None)

    @property
    def ready(self) -> bool:
        """Whether the controller has accepted the spec as it now stands."""
        ready = self.condition("Ready")
        return bool(
            ready and ready.status == "True" and ready.observed_generation == self.metadata.generation
        )


AnyQueue = Queue | NamespaceQueue


def queue_id(reference: str, namespace: str) -> str:
    """The id of the queue that a workload in `namespace` names: `q`, or `namespace/q` for one of its own."""
    if "/" not in reference:
        return reference or DEFAULT_QUEUE
    return f"{namespace}/{reference.removeprefix('namespace/')}"


def policy_name(queue: AnyQueue) -> str:
    """The scheduling policy that the queue itself names; empty if it inherits one."""
    return queue.spec.scheduling_policy or queue.metadata.annotations.get(SCHEDULER_POLICY, "")


def hierarchy_path(queue: AnyQueue) -> list[tuple[str, float]] | None:
    """Its place in hierarchical drf: the segments below root, each with a weight of at least 1."""
    path = queue.metadata.annotations.get(HIERARCHY, "")
    weights = queue.metadata.annotations.get(HIERARCHY_WEIGHTS, "")
    if not path and not weights:
        return None
    if path.count("/") != weights.count("/"):
        raise AnnotationError(HIERARCHY, f"must have the same length as {HIERARCHY_WEIGHTS}")
    if path.count("/") >= _MAX_HIERARCHY_SEGMENTS:
        raise AnnotationError(HIERARCHY, f"must have at most {_MAX_HIERARCHY_SEGMENTS} segments")
    names = path.split("/")
    if not all(names):
        raise AnnotationError(HIERARCHY, "must be a path such as root/eng/dev, with no empty segment")
    texts = weights.split("/")
    if problems := [f"{text[:50]!r} {problem}" for text in texts if (problem := _weight_problem(text))]:
        raise AnnotationError(HIERARCHY_WEIGHTS, ", and ".join(problems))
    segments = [(name, max(float(text), 1.0)) for name, text in zip(names, texts, strict=True)]
    return segments[1:] if names[0] == ROOT_QUEUE else segments


def _weight_problem(text: str) -> str:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        return "is an invalid number"
    return "must be larger than 0" if weight <= 0 else ""


def nodegroup_limits(queue: AnyQueue) -> dict[str, Resources]:
    """What the queue's own jobs may use in each node group. Here a limit of 0 means none allowed."""
    text = queue.metadata.annotations.get(NODEGROUP_LIMITS)
    if not text:
        return {}
    try:
        groups = msgspec.json.decode(text, type=dict[str, ResourceList])
        return {group: parse_resources(limits) for group, limits in groups.items()}
    except QuantityError as error:
        raise AnnotationError(NODEGROUP_LIMITS, str(error)) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        example = '{"group": {"cpu": "8"}}'
        raise AnnotationError(NODEGROUP_LIMITS, f"must be JSON such as {example} ({error})") from None
