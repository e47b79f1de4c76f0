"""The fields that are read of Kubernetes' own kinds, other than Pod."""

from datetime import datetime

from msgspec import field

from volcano_core.objects.meta import LabelSelector, Object, Wire
from volcano_core.objects.quantities import Quantity, ResourceList


class Taint(Wire):
    key: str = ""
    value: str = ""
    effect: str = ""


class NodeSpec(Wire):
    unschedulable: bool = False
    taints: list[Taint] = []


class NodeImage(Wire):
    names: list[str] | None = None
    size_bytes: int = 0


class NodeCapacity(Wire):
    """Unlike `allocatable`, it counts unhealthy cards."""

    cpu: Quantity = 0
    memory: Quantity = 0
    gpu_number: Quantity = field(default=0, name="volcano.sh/gpu-number")
    gpu_memory: Quantity = field(default=0, name="volcano.sh/gpu-memory")


class NodeStatus(Wire):
    capacity: NodeCapacity = field(default_factory=NodeCapacity)
    allocatable: ResourceList = {}
    images: list[NodeImage] = []


class Node(Object):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


class Namespace(Object):
    pass


class PriorityClass(Object):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = ""


class ConfigMap(Object):
    data: dict[str, str] = {}


class LeaseSpec(Wire):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    acquire_time: datetime | None = None
    renew_time: datetime | None = None
    lease_transitions: int = 0


class Lease(Object):
    spec: LeaseSpec = field(default_factory=LeaseSpec)


class ObjectReference(Wire):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class Event(Object):
    involved_object: ObjectReference = field(default_factory=ObjectReference)
    type: str = ""
    reason: str = ""
    message: str = ""
    last_timestamp: datetime | None = None


class ResourceQuotaStatus(Wire):
    hard: ResourceList = {}
    used: ResourceList = {}


class ResourceQuota(Object):
    status: ResourceQuotaStatus = field(default_factory=ResourceQuotaStatus)


class DisruptionBudgetSpec(Wire):
    selector: LabelSelector | None = None


class DisruptionBudgetStatus(Wire):
    disruptions_allowed: int = 0
    disrupted_pods: dict[str, str | None] = {}


class PodDisruptionBudget(Object):
    spec: DisruptionBudgetSpec = field(default_factory=DisruptionBudgetSpec)
    status: DisruptionBudgetStatus = field(default_factory=DisruptionBudgetStatus)
