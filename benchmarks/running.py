"""A rack of nodes full of running pods, with all that kubelets and controllers put on real ones."""

import hashlib
from datetime import UTC, datetime
from itertools import count

from benchmarks import manifests
from benchmarks.copies import EPOCH, MARK
from volcano_core.objects import kinds, names
from volcano_core.objects.meta import Manifest

NODES = 5
_GANGS = (32, 16, 16, 8, 8, 4, 4, 2, 2, 2, 1, 1, 1, 1, 1, 1)
PODS = sum(_GANGS)
_SETTINGS = {
    "NCCL_DEBUG": "WARN",
    "NCCL_SOCKET_IFNAME": "eth0",
    "NCCL_IB_HCA": "mlx5",
    "OMP_NUM_THREADS": "4",
    "PYTHONUNBUFFERED": "1",
    "HF_HOME": "/cache/models",
    "MASTER_PORT": "23456",
}
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")


def rack() -> list[Manifest]:
    """To be multiplied by `Copies`. About half of each node stays free."""
    places = count()
    groups, pods = [], []
    for number, size in enumerate(_GANGS):
        job = f"train-{MARK}-{number}"
        one = (1_000 + 100 * (number % 8), 8_192 + 512 * number, int(size == 16 and number == 1))
        total = manifests.resources(*(amount * size for amount in one))
        scheduled = {
            "type": "Scheduled",
            "status": "True",
            "reason": "tasks in gang are ready to be scheduled",
        }
        status = {"phase": "Running", "running": size, "conditions": [scheduled]}
        groups.append(manifests.pod_group(job, size, total) | {"status": status})
        requests = manifests.resources(*one)
        pods += [_pod(job, index, size, requests, next(places)) for index in range(size)]
    return [*map(_node, range(NODES)), *groups, *pods]


def _node_name(index: int) -> str:
    return f"node-{MARK}-{index}"


def _node(index: int) -> Manifest:
    node = manifests.node(index)
    node["metadata"]["name"] = node["metadata"]["labels"]["kubernetes.io/hostname"] = _node_name(index)
    node["metadata"]["labels"] |= {"kubernetes.io/arch": "amd64", "nvidia.com/gpu.product": "H100"}
    node["status"]["conditions"] += [
        {"type": f"{what}Pressure", "status": "False", "reason": f"KubeletHasNo{what}Pressure"}
        for what in ("Memory", "Disk", "PID")
    ]
    node["status"]["images"] = [
        {"names": [f"{image}@sha256:{_digest(image)}", f"{image}:1"], "sizeBytes": 2 << 30}
        for image in (f"registry.example/team/image-{each}" for each in range(20))
    ]
    return node


def _pod(job: str, index: int, size: int, requests: manifests.Resources, place: int) -> Manifest:
    name, token = f"{job}-worker-{index}", f"kube-api-access-{MARK}{place}"
    marks = {"volcano.sh/job-name": job, "volcano.sh/queue-name": "default"}
    marks |= {names.TASK_SPEC: "worker", "volcano.sh/task-index": str(index)}
    metadata = {
        "labels": marks | {"volcano.sh/job-namespace": manifests.NAMESPACE, "app": "training"},
        "annotations": marks | {names.GROUP_NAME: job, "volcano.sh/job-version": "0"},
    }
    settings = _SETTINGS | {"MASTER_ADDR": f"{job}-worker-0.{job}", "RANK": index, "WORLD_SIZE": size}
    mounts = [
        {"name": "shm", "mountPath": "/dev/shm"},
        {"name": "settings", "mountPath": "/etc/volcano"},
        {"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True},
    ]
    container = {
        "name": "main",
        "image": f"registry.example/team/trainer:{job}",
        "command": ["torchrun", "train.py", f"--run={job}", "--config=/etc/volcano/train.yaml"],
        "env": [{"name": key, "value": str(value)} for key, value in settings.items()],
        "ports": [{"name": "rendezvous", "containerPort": 23456}],
        "resources": {"requests": requests, "limits": requests},
        "volumeMounts": mounts,
    }
    sources = [
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    spec = manifests.pod_spec(requests, nodeName=_node_name(place % NODES), hostname=name, subdomain=job)
    spec |= {"containers": [container], "serviceAccountName": "default"}
    spec["volumes"] = [
        {"name": "shm", "emptyDir": {"medium": "Memory"}},
        {"name": "settings", "configMap": {"name": f"{job}-svc"}},
        {"name": token, "projected": {"sources": sources}},
    ]
    return manifests.of_kind(kinds.POD, name, metadata=metadata, spec=spec, status=_status(container, place))


def _status(container: Manifest, place: int) -> Manifest:
    def at(seconds: int) -> str:
        return datetime.fromtimestamp(EPOCH + place + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    running = {
        "name": container["name"],
        "ready": True,
        "started": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": at(9)}},
        "image": container["image"],
        "imageID": f"registry.example/team/trainer@sha256:{_digest(container['image'])}",
        "containerID": f"containerd://{_digest(str(place))}",
        "resources": container["resources"],
        "allocatedResources": container["resources"]["requests"],
        "volumeMounts": container["volumeMounts"],
    }
    host, address = f"10.0.0.{place % NODES + 1}", f"10.1.0.{place + 1}"
    return {
        "phase": "Running",
        "conditions": [
            {"type": type, "status": "True", "lastTransitionTime": at(seconds)}
            for type, seconds in zip(_CONDITIONS, (8, 1, 9, 9, 0), strict=True)
        ],
        "hostIP": host,
        "hostIPs": [{"ip": host}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": at(1),
        "containerStatuses": [running],
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
