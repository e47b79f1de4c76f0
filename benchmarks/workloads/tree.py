"""What a large queue tree, its policies and fair share cost the bind rate."""

import random
from functools import partial

import yaml

from benchmarks import manifests
from benchmarks.contenders import Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run
from benchmarks.workloads.binding import Binding, measure_binding
from volcano_core.engine.presets import DEFAULT_CONFIGURATION, READY_MADE_POLICIES
from volcano_core.objects.meta import Manifest

_NODES = 5_000
_GANGS = 1_000
_GANG = 10
_LEVELS = (5, 25, 125, 445, 1_400)  # 2,000 queues.
_POLICIES = 10


def against_flat(run: Run) -> Report:
    ready_made = [yaml.safe_load(text) for text in READY_MADE_POLICIES.values()]
    policies = {f"policy-{index}": ready_made[index % len(ready_made)] for index in range(_POLICIES)}
    setup = Setup(scheduler_only=True, configuration=yaml.safe_load(DEFAULT_CONFIGURATION), policies=policies)
    queues, leaves = _tree(run, list(policies))
    results = {
        "one queue": _measure(run, "flat", [], ["default"], setup),
        f"{len(queues):,} queues": _measure(run, "tree", queues, leaves, setup),
    }
    flat, tree = (it.rate if it else None for it in results.values())
    return Report(
        f"Binding {run.scaled(_GANGS) * _GANG:,} pods in gangs of {_GANG}, from one queue and from a tree",
        ("", "Pods/s", "Launch to first bind, s", "CPU s", "Peak MB", "Events"),
        [
            (name, it.rate, it.first_bind, it.cpu, it.megabytes, str(it.events))
            for name, it in results.items()
            if it
        ],
        [Target("rate with the tree, times that with one queue", "at least", 0.8, ratio(tree, flat))],
    )


def _tree(run: Run, policies: list[str]) -> tuple[list[Manifest], list[str]]:
    """Every queue has a weight and a deserved share; leaves a capability and a guarantee, some a policy."""
    choose = random.Random(1)
    queues, parents = [], ["root"]
    for depth, width in enumerate(map(run.scaled, _LEVELS), 1):
        names = [f"level{depth}-{index}" for index in range(width)]
        for index, name in enumerate(names):
            spec: Manifest = {"parent": parents[index % len(parents)], "weight": choose.randint(1, 4)}
            spec["deserved"] = {manifests.GPU: str(8 * 4 ** (len(_LEVELS) - depth))}
            if depth == len(_LEVELS):
                spec |= {"capability": {manifests.GPU: "64"}, "guarantee": {"resource": {manifests.GPU: "2"}}}
            if depth == 2 or choose.random() < 0.1:
                spec["schedulingPolicy"] = policies[index % len(policies)]
            queues.append(manifests.queue(name, **spec))
        parents = names
    return queues, parents


def _measure(run: Run, name: str, queues: list[Manifest], leaves: list[str], setup: Setup) -> Binding | None:
    gangs = [f"gang-{index}" for index in range(run.scaled(_GANGS))]
    spec = manifests.pod_spec(manifests.resources(4_000, 16_384, gpus=1))
    total = manifests.resources(4_000 * _GANG, 16_384 * _GANG, gpus=_GANG)
    groups = [
        manifests.pod_group(gang, _GANG, total, leaves[i % len(leaves)]) for i, gang in enumerate(gangs)
    ]
    pods = [manifests.pod(f"{gang}-{member}", gang, spec) for gang in gangs for member in range(_GANG)]
    data = snapshot(f"{name}-{len(pods)}", [*manifests.cluster(run.scaled(_NODES)), *queues, *groups, *pods])
    measure = partial(measure_binding, {pod["metadata"]["name"]: "" for pod in pods})
    return run.compare(data, measure, setup, [Contender.PRODUCT]).get(Contender.PRODUCT)
