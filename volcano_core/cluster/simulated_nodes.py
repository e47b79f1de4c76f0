"""Stands in for the kubelets of nodes marked as simulated, in the sandbox or on a real API server."""

import asyncio
import logging
import math
import time
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from volcano_core.cluster.port import Change, Cluster, ClusterError, Listing, Scope
from volcano_core.cluster.simulated_pods import NodePod, advance, next_change, resume, status_of
from volcano_core.cluster.simulated_storage import provision
from volcano_core.objects.kinds import LEASE, NODE, POD
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.quantities import CPU, GPU, MEMORY, PODS, Quantity
from volcano_core.objects.writes import Delete, Patch, Write

logger = logging.getLogger(__name__)

SIMULATED = "volcano.sh/simulated"  # A node label, with the value "true".

_NOT_READY_TAINT = "node.kubernetes.io/not-ready"
_READY = {"type": "Ready", "status": "True", "reason": "Simulated"}
_HEARTBEAT_SECONDS = 10.0
_CONCURRENT_WRITES = 16
_RETRY_SECONDS = 1.0
_MIN_BACK_OFF_SECONDS = 0.05  # Or a command that fails at once would spin.


def node_manifest(
    name: str,
    *,
    cpu: Quantity,
    memory: Quantity,
    gpus: int = 0,
    model: str = "",
    labels: Mapping[str, str] | None = None,
) -> Manifest:
    """A Ready node that SimulatedNodes serves."""
    resources = {CPU: str(cpu), MEMORY: str(memory), PODS: "110"} | ({GPU: str(gpus)} if gpus else {})
    standard = {SIMULATED: "true", "kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    if model:
        standard[GPU_MODEL] = model
    return {
        "apiVersion": NODE.api_version,
        "kind": NODE.name,
        "metadata": {"name": name, "labels": {**standard, **(labels or {})}},
        "status": {
            "capacity": resources,
            "allocatable": dict(resources),
            "conditions": [dict(_READY)],
        },
    }


@dataclass(slots=True)
class _Placed:
    pod: NodePod
    task: asyncio.Task[None] | None = None


class SimulatedNodes:
    """A pod takes `start_seconds` to start and `stop_seconds` to stop; restarts back off from the former.

    Give `heartbeats` where kube-controller-manager runs, which evicts the pods of a silent node.
    """

    def __init__(
        self,
        cluster: Cluster,
        *,
        start_seconds: float = 1.0,
        stop_seconds: float = 1.0,
        heartbeats: bool = False,
    ) -> None:
        self._cluster = cluster
        self._heartbeats = heartbeats
        self._start_seconds = start_seconds
        self._stop_seconds = stop_seconds
        self._nodes: set[str] = set()
        self._pods: dict[str, _Placed] = {}  # Every bound pod, by UID.
        self._writes = asyncio.Semaphore(_CONCURRENT_WRITES)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._tasks.create_task(self._follow_nodes())
            self._tasks.create_task(self._follow_pods())
            self._tasks.create_task(provision(self._cluster, self._send, alone=not self._heartbeats))
            while self._heartbeats:
                await asyncio.sleep(_HEARTBEAT_SECONDS)
                await asyncio.gather(*(self._send(_heartbeat(name)) for name in self._nodes))

    async def _follow_nodes(self) -> None:
        async for batch in self._cluster.watch(NODE, Scope(label_selector=f"{SIMULATED}=true")):
            before = set(self._nodes)
            if isinstance(batch, Listing):
                self._nodes.clear()
            for change in _changes(batch):
                node = msgspec.json.decode(change.object, type=Node)
                if change.deleted:
                    self._nodes.discard(node.metadata.name)
                    continue
                self._nodes.add(node.metadata.name)
                if self._heartbeats and _was_given_up(change.object):
                    self._tasks.create_task(self._send(_healthy_again(node)))
                if any(taint.key == _NOT_READY_TAINT for taint in node.spec.taints):
                    self._tasks.create_task(self._send(_without_not_ready_taint(node)))
            if changed := before ^ self._nodes:
                for placed in self._pods.values():
                    if placed.pod.spec.node_name in changed:
                        self._reconsider(placed)

    async def _follow_pods(self) -> None:
        decode = msgspec.json.Decoder(NodePod).decode
        async for batch in self._cluster.watch(POD):
            gone = set(self._pods) if isinstance(batch, Listing) else set()
            for change in _changes(batch):
                try:
                    pod = decode(change.object)
                except msgspec.ValidationError as error:
                    logger.warning("Cannot simulate a pod: %s", error)
                    continue
                if change.deleted:
                    gone.add(pod.metadata.uid)
                elif pod.spec.node_name:
                    gone.discard(pod.metadata.uid)
                    self._observe(pod)
            for uid in gone:
                if (placed := self._pods.pop(uid, None)) and placed.task:
                    placed.task.cancel()

    def _observe(self, pod: NodePod) -> None:
        placed = self._pods.setdefault(pod.metadata.uid, _Placed(pod))
        old, placed.pod = placed.pod, pod
        if old is pod or old.metadata.deletion_timestamp != pod.metadata.deletion_timestamp or pod.finished:
            self._reconsider(placed)

    def _reconsider(self, placed: _Placed) -> None:
        if placed.task:
            placed.task.cancel()
        work: Coroutine[Any, Any, None] | None = None
        if placed.pod.spec.node_name in self._nodes:
            if placed.pod.metadata.deletion_timestamp:
                work = self._stop(placed.pod)
            elif not placed.pod.finished:
                work = self._live(placed)
        placed.task = self._tasks.create_task(work) if work else None

    async def _live(self, placed: _Placed) -> None:
        back_off = max(self._start_seconds, _MIN_BACK_OFF_SECONDS)
        starting = placed.pod.status.phase == "Pending"
        if starting:
            await asyncio.sleep(self._start_seconds)
        runs = resume(placed.pod, time.time())
        if starting:
            await self._report(placed.pod, status_of(placed.pod, runs, time.time()))
        while (
            due := min((next_change(placed.pod, run, back_off) for run in runs), default=math.inf)
        ) < math.inf:
            await asyncio.sleep(due - time.time())
            now = max(due, time.time())
            runs = advance(placed.pod, runs, now, back_off)
            await self._report(placed.pod, status_of(placed.pod, runs, now))

    async def _stop(self, pod: NodePod) -> None:
        assert pod.metadata.deletion_timestamp
        grace = pod.metadata.deletion_timestamp.timestamp() - time.time()
        stubborn = any(container.behaviour.ignores_termination for container in pod.spec.containers)
        await asyncio.sleep(
            grace if stubborn and pod.status.phase == "Running" else min(grace, self._stop_seconds)
        )
        await self._write(Delete(POD, *pod.metadata.key, uid=pod.metadata.uid, grace_seconds=0))

    async def _report(self, pod: NodePod, status: Manifest) -> None:
        body = {"metadata": {"uid": pod.metadata.uid}, "status": status}
        await self._write(Patch(POD, *pod.metadata.key, body, status=True, strategic=True))

    async def _write(self, write: Write) -> None:
        # The watch often outruns the reply and ends the pod's task; a request cut short costs its connection.
        await asyncio.shield(self._tasks.create_task(self._send(write)))

    async def _send(self, write: Write) -> None:
        while True:
            try:
                async with self._writes:
                    await self._cluster.apply(write)
                return
            except ClusterError as error:
                if not error.transient:
                    if not error.overtaken:
                        logger.warning("The cluster refused a simulated node's write: %s", error)
                    return
            await asyncio.sleep(_RETRY_SECONDS)


def _changes(batch: Listing | list[Change]) -> list[Change]:
    return [Change(raw) for raw in batch.objects] if isinstance(batch, Listing) else batch


def _without_not_ready_taint(node: Node) -> Patch:
    """An API server taints each new node, and a bare control plane has no controller to undo that."""
    taints = [taint for taint in node.spec.taints if taint.key != _NOT_READY_TAINT]
    body = {"metadata": {"resourceVersion": node.metadata.resource_version}, "spec": {"taints": taints}}
    return Patch(NODE, "", node.metadata.name, body)


def _heartbeat(node: str) -> Patch:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # The server insists on six decimals.
    spec = {"holderIdentity": node, "leaseDurationSeconds": 4 * int(_HEARTBEAT_SECONDS), "renewTime": now}
    return Patch(LEASE, "kube-node-lease", node, {"spec": spec}, manager="simulated-nodes")


def _was_given_up(node: bytes) -> bool:
    """Whether the node controller missed its heartbeats, as it does after the machine has slept."""
    conditions = msgspec.json.decode(node).get("status", {}).get("conditions", [])
    return not any(each["type"] == "Ready" and each["status"] != "Unknown" for each in conditions)


def _healthy_again(node: Node) -> Patch:
    return Patch(NODE, "", node.metadata.name, {"status": {"conditions": [_READY]}}, status=True)
