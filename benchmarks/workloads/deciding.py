"""The CPU time of deciding alone, with no API server: at sizes that take too long to store."""

import gc
import random
import time
from typing import Any, TypeVar

import msgspec

from benchmarks import manifests
from benchmarks.report import Report, Target
from benchmarks.trial import Run
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.ledger import EMPTY
from volcano_core.controllers.jobs.plan import Observed, plan_job
from volcano_core.controllers.jobs.roster import Roster, Terms
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.decisions import Decision, EvictPod
from volcano_core.engine.engine import Engine
from volcano_core.engine.presets import DEFAULT_CONFIGURATION
from volcano_core.objects.jobs import Job
from volcano_core.objects.kubernetes import Node, PriorityClass
from volcano_core.objects.meta import Object, ObjectMeta, timestamp
from volcano_core.objects.names import COOLDOWN_TIME, GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod, PodStatus
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import Queue

_NODES = 5_000
_GANG = 512
_EVENTS = 2_000
_T = TypeVar("_T", bound=Object)


class _Cluster:
    def __init__(self, nodes: int) -> None:
        self.engine = Engine(stopwatch=time.process_time)
        self.nodes = nodes
        self.now = 1_800_000_000.0
        self.pods: list[Pod] = []
        for index in range(nodes):
            allocatable = {"cpu": 96, "memory": "1Ti", "pods": 110, GPU: 8}
            self.put(Node, f"node-{index:04}", status={"allocatable": allocatable})
        self.put(PriorityClass, "high", value=100)
        self.put(Queue, "root")

    def put(self, kind: type[_T], name: str, marks: dict[str, str] | None = None, **fields: Any) -> _T:
        metadata = {
            "name": name,
            "uid": name,
            "creationTimestamp": timestamp(self.now),
            "annotations": marks or {},
        }
        namespace = {"namespace": "team"} if kind in (Pod, PodGroup) else {}
        thing = msgspec.convert({"metadata": metadata | namespace, **fields}, kind)
        self.engine.observe(thing)
        return thing

    def job(
        self, name: str, queue: str, pods: int, gpus: int, *, priority: str = "",
        first_gpu: int | None = None, age: float = 0, marks: dict[str, str] | None = None,
    ) -> None:  # fmt: skip
        """With `first_gpu`, it is running on the cluster's GPUs from that one on."""
        spec = {"minMember": pods, "queue": queue, "priorityClassName": priority}
        phase = "" if first_gpu is None else "Running"
        self.put(PodGroup, name, spec=spec | {"minResources": {GPU: pods * gpus}}, status={"phase": phase})
        container = {"name": "main", "resources": {"requests": {"cpu": gpus, "memory": "8Gi", GPU: gpus}}}
        for index in range(pods):
            node = "" if first_gpu is None else f"node-{(first_gpu + index * gpus) // 8:04}"
            status = {"phase": phase, "startTime": timestamp(self.now - age)} if node else {}
            pod = {"schedulerName": "volcano", "containers": [container], "nodeName": node}
            annotations = {GROUP_NAME: name, **(marks or {})}
            self.pods.append(self.put(Pod, f"{name}-{index}", annotations, spec=pod, status=status))

    def fill(self, gang: int, marks: dict[str, str] | None = None) -> None:
        ages = random.Random(1)
        for first in range(0, self.nodes * 8, gang):
            self.job(f"old-{first}", "a", gang, 1, first_gpu=first, age=ages.uniform(60, 9e4), marks=marks)

    def configure(self) -> None:
        text = DEFAULT_CONFIGURATION.replace(b"enqueue, ", b"").replace(b"reclaim", b"preempt, reclaim")
        self.engine.configure(Sources(text))
        for queue in "ab":
            self.put(Queue, queue, spec={"deserved": {GPU: self.nodes * 4}})
        self.settle()
        gc.freeze()  # As the product does after its first list.

    def settle(self) -> tuple[float, list[Decision]]:
        """CPU seconds until nothing is left to do at this moment."""
        started, decisions = time.process_time(), []
        while self.engine.next_cycle <= self.now:
            decisions += self.engine.cycle(self.now).decisions
        return time.process_time() - started, decisions


def eviction(run: Run) -> Report:
    nodes, gang = run.scaled(_NODES), run.scaled(_GANG)
    rows: list[tuple[str, float]] = []
    for size in (1, 64):
        cluster = _Cluster(nodes)
        cluster.fill(size)
        cluster.configure()
        for index, (pods, gpus) in enumerate(((1, 1), (gang, 1), (gang, 8))):
            cluster.job(f"claim-{index}", "b", pods, gpus)
            seconds, decisions = cluster.settle()
            victims = [each.pod for each in decisions if isinstance(each, EvictPod)]
            rows.append(
                (f"{pods:,} x {gpus} GPU takes {len(victims):,} pods from gangs of {size}", seconds * 1000)
            )
            for pod in victims:
                cluster.engine.observe(pod, True)
            cluster.settle()
    slowest = max(milliseconds for _, milliseconds in rows)
    rows.append(("A pod ends while 100 different gangs wait, with every victim vetoed", _end_of_a_pod(nodes)))
    return Report(
        f"Reclaiming on {nodes:,} nodes that run {nodes * 8:,} pods, in the built-in configuration",
        ("", "CPU, ms"),
        rows,
        [Target("ms for the slowest claim", "under", 1000, slowest)],
    )


def _end_of_a_pod(nodes: int) -> float:
    cluster = _Cluster(nodes)
    cluster.fill(8, {COOLDOWN_TIME: "1000h"})
    cluster.configure()
    for index in range(100):
        cluster.job(f"waiting-{index}", "a", 2 + index, 8, priority="high")
    cluster.settle()
    seconds, ending = 0.0, cluster.pods[:1600:8]
    for pod in ending:
        cluster.now += 0.1
        cluster.engine.observe(pod, True)
        seconds += cluster.settle()[0]
    return seconds / len(ending) * 1000


def pod_events(run: Run) -> Report:
    costs = {pods: _pod_event(pods) for pods in (5, run.scaled(5_000))}
    return Report(
        "The Job controller's work for one pod event, with a new plan after each",
        ("Pods in the Job", "CPU, µs"),
        list(costs.items()),
        [
            Target(
                "the large Job's cost, times the small one's", "at most", 1.25, costs[max(costs)] / costs[5]
            )
        ],
    )


def _pod_event(pods: int) -> float:
    spec = manifests.pod_spec(manifests.resources(1_000, 1_024))
    manifest = manifests.job("j", pods, spec, plugins={"svc": [], "ssh": []})
    job = msgspec.convert(manifest | {"status": {"state": {"phase": "Running"}}}, Job)

    def pod(index: int, phase: str) -> Pod:
        return Pod(ObjectMeta(name=f"j-worker-{index}", uid=str(index)), status=PodStatus(phase))

    terms = Terms.of(Blueprint(job), "Running", 0, 0, EMPTY)
    roster = Roster.recover(terms, job.status, EMPTY, [pod(index, "Running") for index in range(pods)])
    seen = Observed(job, EMPTY, roster, PodGroup(), Queue())
    events = [pod(index // 2 % pods, ("Pending", "Running")[index % 2]) for index in range(_EVENTS)]
    started = time.process_time()
    for each in events:
        roster.see(each, False)
        plan_job(seen, 0)
    return (time.process_time() - started) / len(events) * 1e6
