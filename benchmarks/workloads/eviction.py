"""A large gang takes back what its queue deserves from a full cluster."""

import time
from dataclasses import dataclass
from functools import partial

from benchmarks import manifests
from benchmarks.client import create
from benchmarks.contenders import VOLCANOS, Contender, Setup
from benchmarks.report import Report, Target, ratio
from benchmarks.testbed import snapshot
from benchmarks.trial import Run, Trial, TrialError
from volcano_core.objects.meta import Manifest

_NODES = 5_000
_GANG = 512
_BORROWERS_GROUP = 100
_HALF_NODE = manifests.resources(16_000, 131_072, gpus=4)
_WHOLE_NODE = manifests.resources(32_000, 262_144, gpus=8)
_PLUGINS = ("priority", "gang", "conformance", "capacity", "predicates", "nodeorder")
_SETUP = Setup(
    scheduler_only=True,
    configuration={"actions": "allocate, reclaim", "tiers": [{"plugins": [{"name": n} for n in _PLUGINS]}]},
)
# Volcano Web evicts within the claimant's turn of allocate.
_CHOOSING_ACTION = {Contender.PRODUCT: "allocate", Contender.UPSTREAM: "reclaim"}
_LATENCY = "volcano_action_scheduling_latency_milliseconds"


@dataclass(frozen=True)
class _Result:
    choosing: float
    evicted_after: float
    victims: int


def victims(run: Run) -> Report:
    nodes, size = run.scaled(_NODES), run.scaled(_GANG)
    total = manifests.resources(32_000 * size, 262_144 * size, gpus=8 * size)
    waiting = [manifests.pod(f"owner-{i}", "owner", manifests.pod_spec(_WHOLE_NODE)) for i in range(size)]
    objects = [
        *manifests.cluster(nodes),
        manifests.queue("owner", deserved=total),
        *_borrowers(nodes),
        *waiting,
    ]
    measure = partial(_measure, manifests.pod_group("owner", size, total, "owner"), 2 * size)
    results = run.compare(snapshot(f"victims-{nodes}", objects), measure, _SETUP, VOLCANOS)
    product, upstream = (results[each].choosing if each in results else None for each in VOLCANOS)
    return Report(
        f"Choosing victims for a gang of {size:,} pods on {nodes:,} full nodes",
        ("", "Choosing, s", "PodGroup to last eviction, s", "Victims"),
        [(contender, it.choosing, it.evicted_after, it.victims) for contender, it in results.items()],
        [
            Target("seconds to choose", "under", 1, product),
            Target("times upstream's time", "at most", 0.5, ratio(product, upstream)),
        ],
    )


def _borrowers(nodes: int) -> list[Manifest]:
    """Two pods fill each node. Their groups can spare all but one, as upstream breaks no gang."""
    running = {"status": {"phase": "Running"}}
    groups = {index: f"borrower-{index // _BORROWERS_GROUP}" for index in range(2 * nodes)}
    specs = {
        index: manifests.pod_spec(_HALF_NODE, nodeName=manifests.node_name(index // 2)) for index in groups
    }
    return [
        *(manifests.pod_group(group, 1, _HALF_NODE) | running for group in dict.fromkeys(groups.values())),
        *(
            manifests.pod(f"{group}-{index}", group, specs[index]) | running
            for index, group in groups.items()
        ),
    ]


def _measure(group: Manifest, needed: int, trial: Trial) -> _Result:
    observer, launched = trial.bed.observer, trial.launched
    action = _CHOOSING_ACTION[trial.contender]

    def evicted() -> int:
        time.sleep(0.4)  # Reading the server's counters is not free.
        return observer.writes()["DELETE pods"]

    trial.wait(lambda: observer.writes()["PUT podgroups"] + observer.writes()["PATCH podgroups"] > 0)
    observer.wait_until_quiet(trial.timeout)
    before, start = launched.metric(f"{_LATENCY}_sum", action=action), time.time()
    trial.bed.client.send([create(group)])
    if not trial.wait(lambda: evicted() > 0):
        raise TrialError(f"evicted nothing in {trial.timeout:g} s")
    choosing = (launched.metric(f"{_LATENCY}_sum", action=action) - before) / 1000
    if not trial.wait(lambda: evicted() >= needed):
        raise TrialError(f"evicted {evicted():,} pods, where the gang needs {needed:,}")
    return _Result(choosing, time.time() - start, evicted())
