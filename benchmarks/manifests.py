"""The objects that workloads are made of."""

from collections.abc import Mapping

from volcano_core.objects import kinds, names
from volcano_core.objects.meta import Manifest, Object

NAMESPACE = "bench"
GPU = "nvidia.com/gpu"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
_ZONES = 10

Resources = Mapping[str, str]


def resources(millicores: int, mebibytes: int, gpus: int = 0) -> Resources:
    return {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"} | ({GPU: str(gpus)} if gpus else {})


def of_kind(kind: kinds.Kind[Object], name: str, **parts: Manifest) -> Manifest:
    metadata = {"name": name} | ({"namespace": NAMESPACE} if kind.namespaced else {})
    metadata |= parts.pop("metadata", {})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **parts}


def node_name(index: int) -> str:
    return f"node-{index:05}"


def zone(node_index: int) -> str:
    return f"zone-{node_index % _ZONES}"


def node(index: int) -> Manifest:
    labels = {HOST: node_name(index), "kubernetes.io/os": "linux", ZONE: zone(index)}
    size = {"cpu": "64", "memory": "512Gi", GPU: "8", "pods": "110"}
    status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
    return of_kind(kinds.NODE, node_name(index), metadata={"labels": labels}, status=status)


def queue(name: str, **spec: object) -> Manifest:
    parent = {} if name == "root" else {"parent": "root"}
    return of_kind(kinds.QUEUE, name, spec={"weight": 1, **parent, **spec}, status={"state": "Open"})


def cluster(nodes: int) -> list[Manifest]:
    """What every workload starts from."""
    namespaces = [of_kind(kinds.NAMESPACE, name) for name in (NAMESPACE, "volcano-system")]
    return [*namespaces, queue("root"), queue("default"), *map(node, range(nodes))]


def pod_spec(requests: Resources, **spec: object) -> Manifest:
    container = {"name": "main", "image": "busybox", "resources": {"requests": requests, "limits": requests}}
    return {"schedulerName": "volcano", "restartPolicy": "Never", "containers": [container], **spec}


def pod(name: str, group: str, spec: Manifest) -> Manifest:
    return of_kind(kinds.POD, name, metadata={"annotations": {names.GROUP_NAME: group}}, spec=spec)


def pod_group(name: str, members: int, total: Resources, queue: str = "default") -> Manifest:
    spec = {"minMember": members, "minResources": total, "queue": queue}
    return of_kind(kinds.POD_GROUP, name, spec=spec, status={"phase": "Pending"})


def job(name: str, replicas: int, pod_spec: Manifest, queue: str = "default", **more: object) -> Manifest:
    """Carries the defaults that upstream's webhook would set, as no webhook runs."""
    limits = {"minAvailable": replicas, "maxRetry": 3}
    task = {"name": "worker", "replicas": replicas, "template": {"spec": pod_spec}, **limits}
    spec = {"schedulerName": "volcano", "queue": queue, "tasks": [task], **limits, **more}
    return of_kind(kinds.JOB, name, spec=spec)


def scheduled_event(pod_name: str, node: str, namespace: str = NAMESPACE) -> Manifest:
    return of_kind(kinds.EVENT, f"{pod_name}.scheduled", metadata={"namespace": namespace}) | {
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": pod_name},
        "type": "Normal",
        "reason": "Scheduled",
        "message": f"Successfully assigned {namespace}/{pod_name} to {node}",
        "source": {"component": "volcano"},
    }
