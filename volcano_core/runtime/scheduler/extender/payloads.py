"""The engine's views as the JSON of Volcano's Go structs."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from volcano_core.engine.extender.messages import JobView, NodeView, PodView, QueueView, Snapshot
from volcano_core.engine.model.gangs import preemptable, setting
from volcano_core.objects import names
from volcano_core.objects.meta import Manifest, ObjectMeta
from volcano_core.objects.quantities import (
    CPU,
    GPU_MODEL_PREFIX,
    MEMORY,
    PODS,
    Resources,
    format_resources,
    summed,
)
from volcano_core.objects.queues import HIERARCHY, HIERARCHY_WEIGHTS

_STATUSES = (
    "Pending", "Allocated", "Pipelined", "Binding", "Bound", "Running", "Releasing", "Succeeded", "Failed",
    "Unknown",
)  # fmt: skip
_BITS = {name: 1 << place for place, name in enumerate(_STATUSES)}
_ALLOCATED = ("Allocated", "Binding", "Bound", "Running")
_NODE_READY = 1


def resource(amounts: Resources, most_pods: int = 0) -> Manifest:
    scalars = {
        name: amount if name == PODS else amount * 1000
        for name, amount in amounts.items()
        if name not in (CPU, MEMORY) and not name.startswith(GPU_MODEL_PREFIX)
    }
    return {
        "MilliCPU": amounts.get(CPU, 0),
        "Memory": amounts.get(MEMORY, 0),
        "ScalarResources": scalars,
        "MaxTaskNum": most_pods,
    }


def task(view: PodView, whole: bytes = b"") -> Manifest:
    """`whole` is the pod's JSON. Without it, `Pod` has only the fields that the scheduler reads."""
    pod, metadata, request = view.pod, view.pod.metadata, resource(view.request)
    body: Any = pod
    if view.node != pod.spec.node_name or whole:
        body = msgspec.json.decode(whole) if whole else msgspec.to_builtins(pod)
        body.setdefault("spec", {})["nodeName"] = view.node
    return {
        "UID": metadata.uid,
        "Job": "/".join(view.group or ()),
        "Name": metadata.name,
        "Namespace": metadata.namespace,
        "TaskRole": view.role,
        "Resreq": request,
        "InitResreq": request,
        "NodeName": view.node,
        "Status": _BITS[view.status],
        "Priority": max(-(2**31), min(view.priority, 2**31 - 1)),
        "Preemptable": preemptable(metadata),
        "BestEffort": len(view.request) == 1,
        "HasRestartableInitContainer": any(c.restart_policy == "Always" for c in pod.spec.init_containers),
        "SchGated": bool(pod.spec.scheduling_gates),
        "RevocableZone": metadata.annotations.get(names.REVOCABLE_ZONE, ""),
        "Pod": body,
    }


def node(view: NodeView, whole: bytes = b"") -> Manifest:
    pods, metadata = view.pods.values(), view.node.metadata
    used = summed(pod.request for pod in pods if pod.status != "Pipelined")
    allocatable = resource(view.allocatable, view.allocatable.get(PODS, 0))
    idle = {name: amount - used.get(name, 0) for name, amount in view.allocatable.items()}
    return {
        "Name": metadata.name,
        "Node": msgspec.Raw(whole) if whole else view.node,
        "State": {"Phase": _NODE_READY, "Reason": ""},
        "Releasing": _total(pod for pod in pods if pod.status == "Releasing"),
        "Pipelined": _total(pod for pod in pods if pod.status == "Pipelined"),
        "Idle": resource(idle, allocatable["MaxTaskNum"]),
        "Used": resource(used),
        "Allocatable": allocatable,
        "Capacity": allocatable,
        "Tasks": {"/".join(pod.pod.metadata.key): task(pod) for pod in pods},
        "RevocableZone": metadata.labels.get(names.REVOCABLE_ZONE, ""),
    }


def job(view: JobView) -> Manifest:
    group, metadata, pods = view.group, view.group.metadata, view.pods.values()
    tasks = {pod.uid: task(pod) for pod in pods}
    by_status: dict[str, Manifest] = {}
    for uid, each in tasks.items():
        by_status.setdefault(str(each["Status"]), {})[uid] = each
    body = msgspec.to_builtins(group)
    body.setdefault("spec", {})["queue"] = view.queue
    body.setdefault("status", {})["phase"] = view.phase
    return {
        "UID": "/".join(metadata.key),
        "PgUID": metadata.uid,
        "Name": metadata.name,
        "Namespace": metadata.namespace,
        "Queue": view.queue,
        "Priority": view.priority,
        "MinAvailable": group.spec.min_member,
        "TaskStatusIndex": by_status,
        "Tasks": tasks,
        "TaskMinAvailable": group.spec.min_task_member,
        "TaskMinAvailableTotal": min(sum(group.spec.min_task_member.values()), 2**31 - 1),
        "Allocated": _total(pod for pod in pods if pod.status in _ALLOCATED),
        "TotalRequest": _total(pods),
        "CreationTimestamp": metadata.creation_timestamp,
        "PodGroup": body | {"Version": "v1beta1"},
        "Preemptable": _opted_in(metadata),
        "RevocableZone": metadata.annotations.get(names.REVOCABLE_ZONE, ""),
    }


def queue(view: QueueView) -> Manifest:
    source, annotations = view.queue, view.queue.metadata.annotations
    weight, body = getattr(source.spec, "weight", 1), msgspec.to_builtins(source)
    body.setdefault("spec", {}).update(weight=weight, reclaimable=source.spec.reclaimable)
    body.setdefault("status", {}).update(state=source.state, allocated=format_resources(view.allocated))
    return {
        "UID": source.id,
        "Name": source.id,
        "Weight": weight,
        "Weights": annotations.get(HIERARCHY_WEIGHTS, ""),
        "Hierarchy": annotations.get(HIERARCHY, ""),
        "Queue": body,
    }


def session(snapshot: Snapshot, views: Mapping[str, NodeView], whole: Mapping[str, bytes]) -> Manifest:
    """Encoded piece by piece, so that other threads get their turns."""
    nodes = {name: encoded(node(view, whole.get(name, b""))) for name, view in views.items()}
    return {
        "Jobs": {"/".join(view.group.metadata.key): encoded(job(view)) for view in snapshot.jobs},
        "Nodes": nodes,
        "Queues": {view.queue.id: queue(view) for view in snapshot.queues},
        "NamespaceInfo": {
            name: {"Name": name, "QuotaStatus": {quota.metadata.name: quota.status for quota in quotas}}
            for name, quotas in snapshot.quotas.items()
        },
        "RevocableNodes": {
            n: nodes[n] for n, v in views.items() if v.node.metadata.labels.get(names.REVOCABLE_ZONE)
        },
        "NodeList": list(nodes),
    }


def encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))


def _total(pods: Iterable[PodView]) -> Manifest:
    return resource(summed(pod.request for pod in pods))


def _opted_in(metadata: ObjectMeta) -> bool:
    return setting(metadata, names.PREEMPTABLE) is not None and preemptable(metadata)
