"""CPU time of the engine alone: the victim search, and a large queue tree. `python -m benchmarks.tenancy`."""

import argparse
import gc
import multiprocessing
import random
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from volcano_core.engine import insight
from volcano_core.engine.actions.victims import VictimSearch
from volcano_core.engine.decisions import BindPod, Decision, EvictPod
from volcano_core.engine.engine import Engine
from volcano_core.engine.policies import Sources
from volcano_core.engine.presets import DEFAULT_CONFIGURATION, READY_MADE_POLICIES
from volcano_core.objects.kubernetes import Node, PriorityClass
from volcano_core.objects.meta import Object, timestamp
from volcano_core.objects.names import COOLDOWN_TIME, GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import Queue

NODES = 5000
MODELS = ("quota", "capacity", "proportion")
_T = TypeVar("_T", bound=Object)


class Bench:
    def __init__(self) -> None:
        self.engine = Engine(stopwatch=time.process_time)
        self.now = 1_800_000_000.0
        self.pods: list[Pod] = []
        for index in range(NODES):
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
        for first in range(0, NODES * 8, gang):
            self.job(f"old-{first}", "a", gang, 1, first_gpu=first, age=ages.uniform(60, 9e4), marks=marks)

    def configure(self, model: str) -> None:
        text = DEFAULT_CONFIGURATION.replace(b"name: quota", f"name: {model}".encode())
        self.engine.configure(
            Sources(text.replace(b"enqueue, ", b"").replace(b"reclaim", b"preempt, reclaim"))
        )
        self.put(Queue, "a", spec={"deserved": {GPU: 20_000}})
        self.put(Queue, "b", spec={"deserved": {GPU: 20_000}})
        self.settle()

    def settle(self) -> tuple[float, list[Decision]]:
        """CPU seconds until nothing is left to do at this moment."""
        started, decisions = time.process_time(), []
        while self.engine.next_cycle <= self.now:
            decisions += self.engine.cycle(self.now).decisions
        return time.process_time() - started, decisions


def apart(work: Callable[..., None], *arguments: object) -> None:
    """On a copy of the state so far."""
    gc.freeze()
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    process.join()


def claim(bench: Bench, label: str, action: str, pods: int, gpus: int) -> None:
    searching = 0.0
    run = VictimSearch.run

    def timed(*arguments: Any) -> Any:
        nonlocal searching
        searching -= time.process_time()
        victims = run(*arguments)
        searching += time.process_time()
        return victims

    VictimSearch.run = timed  # type: ignore[method-assign,assignment,unused-ignore]
    bench.job("claim", "a" if action == "preempt" else "b", pods, gpus, priority="high")
    seconds, decisions = bench.settle()
    victims = sum(isinstance(each, EvictPod) for each in decisions)
    row = f"{label} | {action} | {pods} x {gpus} | {victims} | {searching * 1e3:.0f} | {seconds * 1e3:.0f}"
    print(f"| {row} |", flush=True)


def claims(bench: Bench, label: str, model: str) -> None:
    bench.job("waiting", "a", 1, 1)  # So that the engine has looked at the nodes before.
    bench.configure(model)
    for action in ("preempt", "reclaim"):
        for pods, gpus in ((1, 1), (512, 1), (512, 8)):
            apart(claim, bench, f"{label} | {model}", action, pods, gpus)


def victims() -> None:
    print(
        "| Running | Model | Action | Pods x GPUs | Victims | Search, ms | Whole cycles, ms |\n"
        + "|---" * 7
        + "|"
    )
    for gang, label in ((1, "40,000 one-pod jobs"), (64, "625 gangs of 64")):
        bench = Bench()
        bench.fill(gang)
        for model in MODELS:
            apart(claims, bench, label, model)


def stuck(bench: Bench, label: str, queue: str, priority: str) -> None:
    for index in range(100):
        bench.job(f"waiting-{index}", queue, 2 + index, 8, priority=priority)
    bench.settle()
    bench.now += 60
    bench.settle()
    seconds, ends = 0.0, 200
    for pod in bench.pods[: 8 * ends : 8]:
        bench.now += 0.1
        bench.engine.observe(pod, True)
        seconds += bench.settle()[0]
    print(f"| {label} | {seconds / ends * 1e3:.1f} |", flush=True)


def backlog() -> None:
    print("| 100 different gangs wait, and ten pods end a second | Per pod's end, ms |\n|---|---|")
    bench = Bench()
    bench.fill(8, {COOLDOWN_TIME: "1000h"})
    bench.configure("capacity")
    apart(stuck, bench, "They outrank nobody", "a", "")
    apart(stuck, bench, "They may reclaim, but each of 40,000 victims is vetoed", "b", "")


def placing(bench: Bench, label: str, deep: bool) -> None:
    texts = list(READY_MADE_POLICIES.values())
    bench.engine.configure(Sources(None, {f"p{index}": texts[index % 3] for index in range(10)}))
    leaves, chance = ["root"], random.Random(1)
    for fan in (4, 4, 5, 5, 4) if deep else (1,):
        leaves = [f"{parent}.{index}" for parent in leaves for index in range(fan)]
        for name in leaves:
            quota = {"deserved": {GPU: 32_000 // len(leaves)}, "capability": {GPU: 40_000}}
            policy = f"p{chance.randrange(10)}" if deep else ""
            bench.put(
                Queue, name, spec={"parent": name.rpartition(".")[0], "schedulingPolicy": policy, **quota}
            )
    bench.settle()
    costs = []
    for size in (1, 10):
        for index in range(5000 // size):
            bench.job(f"job-{size}-{index}", chance.choice(leaves), size, 1)
        seconds, decisions = bench.settle()
        costs.append(seconds / sum(isinstance(each, BindPod) for each in decisions) * 1e6)
    started = time.process_time()
    insight.report(bench.engine)
    reporting = time.process_time() - started
    bench.put(Queue, leaves[0], spec={"parent": leaves[0].rpartition(".")[0], "weight": 2})
    editing = bench.settle()[0]
    print(
        f"| {label} | {costs[0]:.0f} | {costs[1]:.0f} | {reporting * 1e3:.0f} | {editing * 1e3:.0f} |",
        flush=True,
    )


def tree() -> None:
    print("| Queues | Per one-pod job, µs | Per pod in gangs of 10, µs | Report, ms | Editing a leaf, ms |")
    print("|---" * 5 + "|")
    bench = Bench()
    apart(placing, bench, "One", False)
    apart(placing, bench, "2,100 in five levels, ten policies", True)


if __name__ == "__main__":
    gc.set_threshold(100_000, 50, 100)  # As in the running product.
    tables = {each.__name__: each for each in (victims, backlog, tree)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    only = parser.parse_args().only
    for table in [tables[only]] if only else tables.values():
        table()
        print(flush=True)
