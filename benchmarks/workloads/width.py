"""The scheduler alone, on kinds of work that differ from the plain burst."""

import random
import statistics
import time
from functools import partial

from benchmarks import manifests
from benchmarks.client import bind, set_status
from benchmarks.contenders import Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial
from benchmarks.workloads.binding import NODES, PODS, compare_binding
from volcano_core.objects.kinds import NAMESPACE, POD
from volcano_core.objects.meta import Manifest

_REPLICAS = 50
_TENANTS = 2_500
_ENDINGS = 400
_ENDINGS_A_SECOND = 20
_ONE_GPU = manifests.resources(4_000, 16_384, gpus=1)


def _gang(name: str, size: int, queue: str = "default", **rules: object) -> tuple[Manifest, list[Manifest]]:
    total = manifests.resources(4_000 * size, 16_384 * size, gpus=size)
    pods = [
        manifests.pod(f"{name}-{index}", name, manifests.pod_spec(_ONE_GPU, **rules)) for index in range(size)
    ]
    return manifests.pod_group(name, size, total, queue), pods


def relations(run: Run) -> Report:
    """Every other gang keeps its pods on different nodes; the rest spread theirs evenly over the zones."""
    groups, pods = [], []
    for index in range(run.scaled(PODS // _REPLICAS)):
        labels = {"app": f"service-{index}"}
        own = {"labelSelector": {"matchLabels": labels}}
        apart = {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": manifests.HOST}]}
        even = own | {"topologyKey": manifests.ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        group, members = (
            _gang(labels["app"], _REPLICAS, affinity={"podAntiAffinity": apart})
            if index % 2
            else _gang(labels["app"], _REPLICAS, topologySpreadConstraints=[even])
        )
        groups.append(group)
        pods += [pod | {"metadata": pod["metadata"] | {"labels": labels}} for pod in members]
    return compare_binding(run, "relations", "pods with anti-affinity or spread", groups, pods)


def huge_gang(run: Run) -> Report:
    group, pods = _gang("all", run.scaled(PODS))
    return compare_binding(run, "huge-gang", "pods of one gang", [group], pods)


def tenants(run: Run) -> Report:
    """Each has a namespace, a queue and one gang."""
    names = [f"tenant-{index}" for index in range(run.scaled(_TENANTS))]
    groups, pods = [], []
    for name in names:
        group, members = _gang(name, PODS // _TENANTS, queue=name)
        for each in (group, *members):
            each["metadata"]["namespace"] = name
        groups.append(group)
        pods += members
    namespaces = [manifests.of_kind(NAMESPACE, name) for name in names]
    queues = [manifests.queue(name, weight=1 + index % 4) for index, name in enumerate(names)]
    return compare_binding(
        run, "tenants", f"pods of {len(names):,} tenants", namespaces + queues + groups, pods
    )


def churn(run: Run) -> Report:
    """Every GPU is in use and as many pods again wait. Each pod that ends makes room for one."""
    nodes, choose = run.scaled(NODES // 2), random.Random(1)
    groups, pods = [], []
    for index in range(nodes * 4):
        requests = manifests.resources(choose.randrange(1_000, 32_001, 100), 65_536, gpus=4)
        name, running = f"single-{index}", index < nodes * 2
        place = {"nodeName": manifests.node_name(index // 2)} if running else {}
        group = manifests.pod_group(name, 1, requests)
        groups.append(group | {"status": {"phase": "Running"}} if running else group)
        pods.append(manifests.pod(name, name, manifests.pod_spec(requests, **place)))
    data = snapshot(f"churn-{nodes}", [*manifests.cluster(nodes), *groups, *pods])
    ending = choose.sample(range(nodes * 2), min(run.scaled(_ENDINGS) + 1, nodes))
    results = run.compare(data, partial(_replacements, nodes * 2, ending), Setup(scheduler_only=True))
    medians = {contender: result[0] for contender, result in results.items()}
    peers = [medians[peer] for peer in (Contender.KUBE_SCHEDULER, Contender.UPSTREAM) if peer in medians]
    ours = medians.get(Contender.PRODUCT)
    return Report(
        f"{_ENDINGS_A_SECOND} pods end each second on {nodes:,} full nodes, while {nodes * 2:,} wait",
        ("", "From an end to the next bind: median, ms", "p95, ms", "CPU s"),
        [(contender, *result) for contender, result in results.items()],
        [Target("times sooner than the faster peer", "at least", 2, ratio(min(peers, default=None), ours))],
    )


def _replacements(running: int, ending: list[int], trial: Trial) -> tuple[float, float, float | None]:
    def end(turn: int) -> None:
        trial.bed.client.fetch(set_status(POD, f"single-{ending[turn]}", {"phase": "Succeeded"}))
        if trial.contender is Contender.BARE:
            trial.bed.client.fetch(bind(f"single-{running + turn}", manifests.node_name(ending[turn] // 2)))

    end(0)  # Its replacement shows that the contender has started.
    trial.wait_for_binds(1)
    trial.bed.observer.wait_until_quiet(60)
    cpu, start, ended = trial.launched.cpu_seconds(), time.time(), []
    for turn in range(1, len(ending)):
        time.sleep(max(0, start + turn / _ENDINGS_A_SECOND - time.time()))
        ended.append(time.time())
        end(turn)
    binds = sorted(trial.wait_for_binds(len(ending)).values())[1:]
    delays = sorted((bound - end) * 1000 for end, bound in zip(ended, binds, strict=False))
    used = trial.launched.cpu_seconds() - cpu if trial.launched.servers else None
    return statistics.median(delays), delays[len(delays) * 95 // 100], used
