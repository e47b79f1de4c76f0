"""Reads the fabric and its use from the watches, on the request's thread. The scheduler is never asked."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from apps.common.gateway import Gateway, gateway
from apps.jobs.owners import owning_job
from apps.reports.runs import FINISHED
from apps.topology.maps import Holder, Occupancy, Tree, occupancy, tree_of
from volcano_core.objects.fabric import NodeLabels
from volcano_core.objects.hypernodes import HyperNode
from volcano_core.objects.kinds import HYPER_NODE, NODE, POD, POD_GROUP
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Key
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import queue_id
from volcano_core.objects.requests import pod_requests

_REUSE_PER_SECOND_OF_WORK = 10  # A scheduler in the same process shares the interpreter.


class Surveyor:
    def __init__(self, source: Gateway) -> None:
        self._source = source
        self._built: tuple[list[HyperNode], NodeLabels, Tree] | None = None
        self._surveying = threading.Lock()
        self._last: tuple[Tree, Occupancy] | None = None
        self._fresh_until = 0.0
        self._known: dict[str, tuple[Holder, int]] = {}  # By the pod's UID: neither can change.

    def tree(self, nodes: Sequence[Node]) -> Tree:
        """Built again only when a HyperNode or a node's labels have changed."""
        hypernodes, labels, built = self._source.watched(HYPER_NODE), labels_of(nodes), self._built
        if built is None or built[:2] != (hypernodes, labels):
            built = self._built = hypernodes, labels, tree_of(hypernodes, labels)
        return built[2]

    def survey(self) -> tuple[Tree, Occupancy]:
        """Viewers share one, for longer the more it cost."""
        with self._surveying:
            if self._last is None or time.monotonic() >= self._fresh_until:
                started, nodes = time.thread_time(), self._source.watched(NODE)
                self._last = self.tree(nodes), occupancy(nodes, self._held(), self._source.gpu_model_label)
                cost = time.thread_time() - started
                self._fresh_until = time.monotonic() + cost * _REUSE_PER_SECOND_OF_WORK
            return self._last

    def _held(self) -> dict[str, dict[Holder, int]]:
        pods = self._source.watched(POD)
        groups = {group.metadata.key: group for group in self._source.watched(POD_GROUP)}
        held: dict[str, dict[Holder, int]] = defaultdict(dict)
        known = {}
        for pod in pods:
            if not pod.spec.node_name or pod.status.phase in FINISHED:
                continue
            use = self._known.get(pod.metadata.uid)
            holder, gpus = use = use or (_holder(pod, groups), pod_requests(pod).get(GPU, 0))
            if holder.queue or GROUP_NAME not in pod.metadata.annotations:  # Else its group is not seen yet.
                known[pod.metadata.uid] = use
            if gpus:
                here = held[pod.spec.node_name]
                here[holder] = here.get(holder, 0) + gpus
        self._known = known
        return held


def surveyor() -> Surveyor:
    return _surveyor_of(gateway())


def labels_of(nodes: Sequence[Node]) -> NodeLabels:
    return {node.metadata.name: node.metadata.labels for node in nodes}


_surveyor_of = lru_cache(maxsize=1)(Surveyor)


def _holder(pod: Pod, groups: Mapping[Key, PodGroup]) -> Holder:
    namespace, name = pod.metadata.namespace, pod.metadata.annotations.get(GROUP_NAME, "")
    group = groups.get((namespace, name))
    queue = queue_id(group.spec.queue, namespace) if group else ""
    if job := owning_job(pod):
        return Holder("Job", namespace, job.name, queue)
    return (
        Holder("PodGroup", namespace, name, queue)
        if name
        else Holder("Pod", namespace, pod.metadata.name, "")
    )
