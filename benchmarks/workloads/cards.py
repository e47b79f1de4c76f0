"""Shared GPUs: how fast pods get them, and how much of them stays unused."""

import csv
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import msgspec

from benchmarks import manifests
from benchmarks.client import Call, collection, create, set_status
from benchmarks.contenders import HELM_CONFIGURATION, TAKING_JOBS, Contender, Setup
from benchmarks.report import Report, Target, progress, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial, TrialError
from benchmarks.workloads.binding import Binding, measure_binding
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.decisions import BindPod
from volcano_core.engine.engine import Engine
from volcano_core.objects.kinds import NODE, POD, POD_GROUP, QUEUE
from volcano_core.objects.meta import Manifest, Object

_NUMBER, _MEMORY, _CORES = (f"volcano.sh/vgpu-{each}" for each in ("number", "memory", "cores"))
_ASSIGNED = "volcano.sh/vgpu-ids-new"
_QUEUE = "late"  # Making it starts the race.
_CARD = 1_000  # Its memory, so that the trace's thousandths need no conversion.
_SHARERS = 20
_TRACE = Path(__file__).parents[3] / "shared/data/traces/alibaba-openb"
_DEMAND = 1.3
_TYPES = {kind.name: kind.type for kind in (NODE, POD, POD_GROUP, QUEUE)}
_BINPACK = {"VGPUEnable": True, "SchedulePolicy": "binpack", "ScheduleWeight": 10}
_WITH_VGPUS = HELM_CONFIGURATION | {
    "tiers": [
        *HELM_CONFIGURATION["tiers"],
        {
            "plugins": [
                {"name": "deviceshare", "arguments": {f"deviceshare.{k}": v for k, v in _BINPACK.items()}}
            ]
        },
    ]
}


def _with_cards(node: Manifest, cards: int, **size: str) -> Manifest:
    name = node["metadata"]["name"]
    register = "".join(f"GPU-{name}-{n},{_SHARERS},{_CARD},NVIDIA-A100,true,hami-core:" for n in range(cards))
    offered = {"cpu": "64", "memory": "512Gi", "pods": "250"} | size
    offered |= {_NUMBER: str(cards * _SHARERS), _MEMORY: str(cards * _CARD), _CORES: str(cards * 100)}
    return node | {
        "metadata": node["metadata"] | {"annotations": {"volcano.sh/node-vgpu-register": register}},
        "status": node["status"] | {"capacity": offered, "allocatable": offered},
    }


def binding(run: Run) -> Report:
    nodes, gang, choose = run.scaled(1_000), 10, random.Random(1)
    objects = [_with_cards(each, 8) if each["kind"] == "Node" else each for each in manifests.cluster(nodes)]
    in_turn: dict[str, str] = {}
    for index in range(nodes // 2 or 1):
        share = {_NUMBER: "1", _MEMORY: str(choose.choice((125, 250, 500, 750))), _CORES: "10"}
        spec = manifests.pod_spec({**manifests.resources(1_000, 4_096), **share})
        total = manifests.resources(1_000 * gang, 4_096 * gang)
        objects.append(manifests.pod_group(f"gang-{index}", gang, total, _QUEUE))
        for member in range(gang):
            objects.append(manifests.pod(name := f"gang-{index}-{member}", f"gang-{index}", spec))
            in_turn[name] = manifests.node_name(len(in_turn) % nodes)
    setup = Setup(scheduler_only=True, configuration=_WITH_VGPUS)
    results = run.compare(snapshot(f"vgpus-{nodes}", objects), partial(_measure, in_turn), setup, TAKING_JOBS)
    rates = {contender: result.rate for contender, (result, _) in results.items()}

    def times(peer: Contender) -> float | None:
        return ratio(rates.get(Contender.PRODUCT), rates.get(peer))

    return Report(
        f"Binding {len(in_turn):,} pods with vGPUs on {nodes:,} nodes of 8 cards",
        ("", "Bound", "Pods/s", "Start to last bind, s", "CPU s", "Peak MB", "Cards overbooked"),
        [
            (name, it.bound, it.rate, it.last_bind, it.cpu, it.megabytes, overbooked)
            for name, (it, overbooked) in results.items()
        ],
        [
            Target("times upstream's rate", "at least", 2, times(Contender.UPSTREAM)),
            Target("times the bare client's rate", "at least", 0.85, times(Contender.BARE), aim=True),
        ],
    )


def _measure(in_turn: dict[str, str], trial: Trial) -> tuple[Binding, int | None]:
    if trial.contender is Contender.BARE:
        return measure_binding(in_turn, trial), None
    # Upstream sees a node's cards only if the node changes after its first cycle. Until then it gives none.
    time.sleep(15)
    heartbeat = msgspec.json.encode({"metadata": {"annotations": {"example.com/heartbeat": "1"}}})
    paths = {f"{collection(NODE)}/{node}" for node in in_turn.values()}
    trial.bed.client.send([Call("PATCH", path, heartbeat) for path in paths])
    trial.bed.observer.wait_until_quiet(60)
    started = replace(trial.launched, at=time.time())
    trial.bed.client.send([create(manifests.queue(_QUEUE))])
    trial.bed.client.send([set_status(QUEUE, _QUEUE, {"state": "Open"})])
    result = measure_binding(in_turn, replace(trial, launched=started))
    pods = trial.bed.control_plane.request("GET", collection(POD))["items"]
    given = [pod["metadata"]["annotations"] for pod in pods if pod["spec"].get("nodeName")]
    if without := sum(_ASSIGNED not in each for each in given):
        raise TrialError(f"{without} of {len(given)} pods were bound without a card")
    if trial.contender is Contender.PRODUCT:
        _allocated(given)
    return result, sum(memory > _CARD for memory in _use(given).values())


def _use(annotations: Sequence[Manifest]) -> Counter[str]:
    used: Counter[str] = Counter()
    for each in annotations:
        for record in each.get(_ASSIGNED, "").split(":")[:-1]:
            card, _, memory, _ = record.split(",")
            used[card] += int(memory)
    return used


def _allocated(annotations: Sequence[Manifest]) -> int:
    """The memory that these pods were given, unless some card is overbooked."""
    if max((used := _use(annotations)).values(), default=0) > _CARD:
        raise TrialError("a card is overbooked")
    return used.total()


class _Request(NamedTuple):
    millicores: int
    mebibytes: int
    cards: int
    memory: int  # Of each.


def fragmentation(run: Run) -> Report:
    title = "Share of the Alibaba cluster's GPUs allocated once 130% of them have been asked for"
    if not _TRACE.is_dir():
        return Report(title, ("",), [], [], [f"Not measured: the trace is not in {_TRACE}."])
    machines = [row for row in _rows("openb_node_list_all_node.csv") if int(row["gpu"])]
    nodes = [
        _with_cards(
            manifests.node(index),
            int(row["gpu"]),
            cpu=f"{row['cpu_milli']}m",
            memory=f"{row['memory_mib']}Mi",
        )
        for index, row in enumerate(machines)
    ]
    columns = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
    pods = [_Request(*(int(row[name]) for name in columns)) for row in _rows("openb_pod_list_default.csv")]
    total = sum(int(row["gpu"]) for row in machines) * _CARD
    shares: dict[str, list[float]] = {}
    for name, text in {"default": None, "Helm, with vGPU binpack": msgspec.json.encode(_WITH_VGPUS)}.items():
        for seed in range(run.scaled(10)):
            progress(f"fragmentation, {name}, seed {seed}")
            allocated = _fill(Sources(text), nodes, _drawn(pods, total * _DEMAND, seed))
            shares.setdefault(name, []).append(100 * allocated / total)
    return Report(
        title,
        ("Configuration", "Seeds", "Mean, %", "Lowest", "Highest"),
        [(name, len(each), *(f"{f(each):.2f}" for f in (mean, min, max))) for name, each in shares.items()],
        [
            Target("allocated, %", "at least", limit, mean(shares["default"]), aim)
            for limit, aim in ((95.4, False), (96.5, True))
        ],
    )


def _rows(name: str) -> list[dict[str, str]]:
    with (_TRACE / name).open() as file:
        return list(csv.DictReader(file))


def _drawn(pods: Sequence[_Request], demand: float, seed: int) -> Iterator[_Request]:
    chance = random.Random(seed)
    while (demand := demand - (pod := chance.choice(pods)).cards * pod.memory) >= 0:
        yield pod


def _fill(sources: Sources, nodes: Sequence[Manifest], requests: Iterator[_Request]) -> int:
    """Pods come one by one and never end. One that finds no room is withdrawn."""
    engine, now, given = Engine(), 1_800_000_000.0, []
    engine.configure(sources)

    def put(manifest: Manifest) -> Object:
        metadata = manifest["metadata"] | {"uid": manifest["metadata"]["name"]}
        engine.observe(thing := msgspec.convert(manifest | {"metadata": metadata}, _TYPES[manifest["kind"]]))
        return thing

    for manifest in (manifests.queue("root"), manifests.queue("default"), *nodes):
        put(manifest)
    for index, request in enumerate(requests):
        amounts = dict(manifests.resources(request.millicores, request.mebibytes))
        amounts |= {_NUMBER: str(request.cards), _MEMORY: str(request.memory)} if request.cards else {}
        name = f"pod-{index}"
        made = [
            put(manifests.pod_group(name, 1, amounts)),
            put(manifests.pod(name, name, manifests.pod_spec(amounts))),
        ]
        binds = []
        while engine.next_cycle <= now:
            binds += [
                dict(each.annotations) for each in engine.cycle(now).decisions if isinstance(each, BindPod)
            ]
        given += binds
        for thing in () if binds else made:
            engine.observe(thing, deleted=True)
    return _allocated(given)
