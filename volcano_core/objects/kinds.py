"""Where each kind lives in the Kubernetes API, and the struct that reads it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from volcano_core.objects import kubernetes, resource_claims, volumes
from volcano_core.objects.colocation import ColocationConfiguration
from volcano_core.objects.cron_jobs import CronJob
from volcano_core.objects.flows import JobFlow, JobTemplate
from volcano_core.objects.hypernodes import HyperNode
from volcano_core.objects.jobs import Command, Job
from volcano_core.objects.meta import Object
from volcano_core.objects.numa import Numatopology
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import NamespaceQueue, Queue
from volcano_core.objects.shards import NodeShard
from volcano_core.objects.workloads import Workload

T_co = TypeVar("T_co", bound=Object, covariant=True)


@dataclass(frozen=True, slots=True, eq=False)
class Kind(Generic[T_co]):
    api_version: str
    name: str
    plural: str
    type: type[T_co]
    namespaced: bool = True
    has_status: bool = False  # Whether `status` is a subresource.


_SCHEDULING = "scheduling.volcano.sh/v1beta1"

JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "jobs", Job, has_status=True)
CRON_JOB = Kind("batch.volcano.sh/v1alpha1", "CronJob", "cronjobs", CronJob, has_status=True)
JOB_FLOW = Kind("flow.volcano.sh/v1alpha1", "JobFlow", "jobflows", JobFlow, has_status=True)
JOB_TEMPLATE = Kind("flow.volcano.sh/v1alpha1", "JobTemplate", "jobtemplates", JobTemplate, has_status=True)
JOB_MAKERS = (CRON_JOB, JOB_FLOW, JOB_TEMPLATE)
COMMAND = Kind("bus.volcano.sh/v1alpha1", "Command", "commands", Command)
POD_GROUP = Kind(_SCHEDULING, "PodGroup", "podgroups", PodGroup)
QUEUE = Kind(_SCHEDULING, "Queue", "queues", Queue, namespaced=False, has_status=True)
NAMESPACE_QUEUE = Kind(_SCHEDULING, "NamespaceQueue", "namespacequeues", NamespaceQueue, has_status=True)
HYPER_NODE = Kind(
    "topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", HyperNode, namespaced=False, has_status=True
)
NODE_SHARD = Kind(
    "shard.volcano.sh/v1alpha1", "NodeShard", "nodeshards", NodeShard, namespaced=False, has_status=True
)
COLOCATION_CONFIGURATION = Kind(
    "config.volcano.sh/v1alpha1",
    "ColocationConfiguration",
    "colocationconfigurations",
    ColocationConfiguration,
    has_status=True,
)
NUMA_TOPOLOGY = Kind(
    "nodeinfo.volcano.sh/v1alpha1", "Numatopology", "numatopologies", Numatopology, namespaced=False
)

POD = Kind("v1", "Pod", "pods", Pod, has_status=True)
NODE = Kind("v1", "Node", "nodes", kubernetes.Node, namespaced=False, has_status=True)
NAMESPACE = Kind("v1", "Namespace", "namespaces", kubernetes.Namespace, namespaced=False)
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps", kubernetes.ConfigMap)
SECRET = Kind("v1", "Secret", "secrets", Object)
SERVICE = Kind("v1", "Service", "services", Object)
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", Object)
EVENT = Kind("v1", "Event", "events", kubernetes.Event)
RESOURCE_QUOTA = Kind("v1", "ResourceQuota", "resourcequotas", kubernetes.ResourceQuota, has_status=True)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", kubernetes.Lease)
PRIORITY_CLASS = Kind(
    "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", kubernetes.PriorityClass, namespaced=False
)
DISRUPTION_BUDGET = Kind(
    "policy/v1",
    "PodDisruptionBudget",
    "poddisruptionbudgets",
    kubernetes.PodDisruptionBudget,
    has_status=True,
)

_STORAGE = "storage.k8s.io/v1"
VOLUME_CLAIM = Kind(
    "v1", "PersistentVolumeClaim", "persistentvolumeclaims", volumes.VolumeClaim, has_status=True
)
PERSISTENT_VOLUME = Kind(
    "v1", "PersistentVolume", "persistentvolumes", volumes.PersistentVolume, namespaced=False, has_status=True
)
STORAGE_CLASS = Kind(_STORAGE, "StorageClass", "storageclasses", volumes.StorageClass, namespaced=False)
CSI_DRIVER = Kind(_STORAGE, "CSIDriver", "csidrivers", volumes.CsiDriver, namespaced=False)
CSI_NODE = Kind(_STORAGE, "CSINode", "csinodes", volumes.CsiNode, namespaced=False)
STORAGE_CAPACITY = Kind(_STORAGE, "CSIStorageCapacity", "csistoragecapacities", volumes.StorageCapacity)
VOLUME_ATTACHMENT = Kind(
    _STORAGE, "VolumeAttachment", "volumeattachments", volumes.VolumeAttachment, namespaced=False
)

_RESOURCE = "resource.k8s.io/v1"
RESOURCE_CLAIM = Kind(
    _RESOURCE, "ResourceClaim", "resourceclaims", resource_claims.ResourceClaim, has_status=True
)
RESOURCE_SLICE = Kind(
    _RESOURCE, "ResourceSlice", "resourceslices", resource_claims.ResourceSlice, namespaced=False
)
DEVICE_CLASS = Kind(_RESOURCE, "DeviceClass", "deviceclasses", resource_claims.DeviceClass, namespaced=False)
DEVICE_TAINT_RULES = tuple(
    Kind(version, "DeviceTaintRule", "devicetaintrules", resource_claims.DeviceTaintRule, namespaced=False)
    for version in (
        "resource.k8s.io/v1alpha3",
        "resource.k8s.io/v1beta2",
    )  # A cluster serves either, or neither.
)

REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets", Workload, has_status=True)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", Workload, has_status=True)
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets", Workload, has_status=True)
BATCH_JOB = Kind("batch/v1", "Job", "jobs", Workload, has_status=True)
WORKLOADS = (REPLICA_SET, STATEFUL_SET, DAEMON_SET, BATCH_JOB)
