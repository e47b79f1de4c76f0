"""What the agent decides from its settings and the load, and what the controller puts on pods."""

import json

import msgspec
import pytest

from tests.engine.world import World
from tests.support.cluster import create, create_pod, eventually, read, running
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.colocation.pressure import EVICTING, History, Usage, plan_node
from volcano_core.colocation.settings import AgentOptions, Feature, SettingError, node_policy, read_settings
from volcano_core.colocation.views import Node, Pod
from volcano_core.objects import kinds, kubernetes
from volcano_core.objects.colocation import CONFIGURATION, CONFIGURATION_NAME
from volcano_core.objects.writes import Delete, Patch
from volcano_core.runtime.controllers.colocation import ColocationController
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer

GI = 2**30
CPU, MEMORY = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"
LENDS = {"volcano.sh/oversubscription": "true"}
TAINT = {"key": EVICTING, "effect": "NoSchedule"}
OTHER_TAINT = {"key": "other", "effect": "NoExecute", "timeAdded": "2030-01-01T00:00:00Z"}


def node(labels=LENDS, annotations=None, taints=(), lent=None):
    amounts = {"cpu": "10", "memory": "100Gi"} | (lent or {})
    metadata = {"name": "n", "labels": labels, "annotations": annotations or {}}
    status = {"capacity": amounts, "allocatable": amounts}
    return msgspec.convert({"metadata": metadata, "spec": {"taints": taints}, "status": status}, Node)


def asks(**requests):
    return {"resources": {"requests": requests}}


def pod(name, requests, level="BE", qos="BestEffort", **spec):
    metadata = {"name": name, "uid": name, "annotations": {"volcano.sh/qos-level": level}}
    spec["containers"] = [asks(**requests)]
    return msgspec.convert({"metadata": metadata, "spec": spec, "status": {"qosClass": qos}}, Pod)


def policy(of, options=None, **blocks):
    settings = read_settings(json.dumps({"globalConfig": blocks}), of.metadata.labels)
    return node_policy(options or AgentOptions(), settings, of)


def load(cpu=0, memory=0, guaranteed=0, best_effort=0):
    return Usage(cpu, guaranteed, best_effort, memory * GI)


def plans(of, pods, loads, **blocks):
    past, made = History(), []
    for usage in loads:
        made.append(plan_node(of, pods, policy(of, **blocks), usage, past))
        past = made[-1].history
    return made


def patched(plan, part, key):
    return next((each.body[part][key] for each in plan.patches if part in each.body), None)


def victims(plan):
    return [[each.name for each in eviction.candidates] for eviction in plan.evictions]


def test_the_last_entry_that_selects_a_node_is_laid_over_the_global_settings():
    def entry(pool, high):
        return {
            "selector": {"matchLabels": {"pool": pool}},
            "evictingConfig": {"evictingCPUHighWatermark": high},
        }

    common = {"evictingConfig": {"evictingCPULowWatermark": 20}, "cpuBurstConfig": None}
    text = json.dumps(
        {"globalConfig": common, "nodesConfig": [entry("a", 50), entry("a", 70), entry("b", 5)]}
    )
    assert read_settings(text, {"pool": "a"}).evicting_config.by_resource["cpu"] == (20, 70)
    assert read_settings(f"\ufeff{text}\r\n", {}).evicting_config.by_resource["cpu"] == (20, 80)
    with pytest.raises(
        SettingError, match=r"nodesConfig\[2\].evictingConfig: evictingCPULowWatermark \(20\)"
    ):
        read_settings(text, {"pool": "b"})


WRONG = {
    "globalConfigs": {"globalConfigs": {}},
    "globalConfig.cpuQoSConfig: unknown": {"globalConfig": {"cpuQoSConfig": {}}},
    "globalConfig.cpuBurstConfig.enable": {"globalConfig": {"cpuBurstConfig": {"enable": "yes"}}},
    "cpuThrottlingThreshold": {"globalConfig": {"cpuThrottlingConfig": {"cpuThrottlingThreshold": 101}}},
    "'gpu'": {"globalConfig": {"overSubscriptionConfig": {"overSubscriptionTypes": "cpu,gpu"}}},
    "nodesConfig[0].selector.matchLabel": {"nodesConfig": [{"selector": {"matchLabel": {"a": "b"}}}]},
    "nodesConfig[0].selector": {"nodesConfig": [{"cpuBurstConfig": {}}]},
    "operator": {"nodesConfig": [{"selector": {"matchExpressions": [{"key": "a", "operator": "in"}]}}]},
}


@pytest.mark.parametrize("named", WRONG)
def test_a_wrong_setting_is_named(named):
    with pytest.raises(SettingError) as refusal:
        read_settings(json.dumps(WRONG[named]), {})
    assert named in str(refusal.value)


def test_labels_switch_features_and_what_has_no_effect_is_reported():
    blocks = {
        name: {"enable": True} for name in ("cpuBurstConfig", "cpuThrottlingConfig", "networkQosConfig")
    }
    assert policy(node({}), **blocks).on == {"Resources"}
    assert policy(node({"volcano.sh/colocation": "true"}), **blocks).on == {"Resources", "CPUBurst"}
    narrow = policy(node(), AgentOptions(frozenset(Feature) - {Feature.CPU_BURST}), **blocks)
    assert narrow.on == {"Resources", "CPUThrottle", "OverSubscription", "Eviction"}
    assert [each.reason for each in narrow.problems] == ["FeatureUnsupported", "NetworkQoSUnsupported"]


def test_a_nodes_annotations_replace_the_watermarks_unless_they_are_wrong():
    key = "volcano.sh/evicting-memory-high-watermark"
    good, bad = (policy(node(annotations={key: value})) for value in ("90", "90%"))
    assert (good.settings.evicting_config.memory_high, good.problems) == (90, ())
    assert bad.settings.evicting_config.memory_high == 60 and key in bad.problems[0].message


SIDECAR = {"restartPolicy": "Always"} | asks(cpu="1")
KEPT = {
    "none": ({}, 3600),
    "a sidecar": ({"initContainers": [SIDECAR]}, 3000),
    "overhead": ({"overhead": {"cpu": "500m"}}, 3300),
    "pod-level resources": (asks(cpu="5"), 1800),
}


@pytest.mark.parametrize(("extra", "cpu"), KEPT.values(), ids=KEPT)
def test_it_lends_sixty_percent_of_what_is_neither_used_nor_guaranteed(extra, cpu):
    guaranteed = pod("g", {"cpu": "2"}, "LS", "Guaranteed", **extra)
    [plan] = plans(node(), [guaranteed], [load(2500, 50, guaranteed=500)])
    assert patched(plan, "status", "allocatable") == {CPU: str(cpu), MEMORY: str(30 * GI)}


def test_each_sample_weighs_twice_the_one_before_and_small_changes_are_not_written():
    lent = {CPU: "6000", MEMORY: "0"}
    loads = [load(0), load(1000), load(7000), load(20000)]
    made = plans(node(lent=lent), [], loads, overSubscriptionConfig={"overSubscriptionTypes": "cpu"})
    assert [patched(plan, "status", "capacity") for plan in made] == [
        None,
        None,
        {CPU: str((10000 + 2 * 9000 + 4 * 3000) * 6 // 70), MEMORY: "0"},
        {CPU: "1600", MEMORY: "0"},
    ]


PODS = [
    pod("small", {CPU: 500, MEMORY: "9Gi"}),
    pod("large", {"cpu": "1"}, initContainers=[SIDECAR]),
    pod("online", {CPU: 9000}, "LS"),
    pod("critical", {CPU: 9000}, priority=2_000_000_000),
]


@pytest.mark.parametrize(
    ("high", "order"), [(load(8000), ["large", "small"]), (load(0, 60), ["small", "large"])]
)
def test_six_high_samples_in_a_row_taint_the_node_and_evict_the_largest_offline_pod(high, order):
    *before, last = plans(
        node(taints=[OTHER_TAINT]), PODS, [*[high] * 5, None, *[high] * 5, load(), *[high] * 6]
    )
    assert not any(plan.evictions or patched(plan, "spec", "taints") for plan in before)
    assert (victims(last), patched(last, "spec", "taints")) == ([order], [OTHER_TAINT, TAINT])
    assert patched(plans(node(), PODS[2:], [high] * 6)[-1], "spec", "taints") is None


def test_the_taint_stays_until_both_are_low():
    made = plans(node(taints=[TAINT, OTHER_TAINT]), PODS, [load(3100), load(0, 31), None, load(3000, 30)])
    assert [patched(plan, "spec", "taints") for plan in made] == [None, None, None, [OTHER_TAINT]]


def test_without_its_label_a_node_takes_everything_back_but_not_while_its_settings_are_unknown():
    of = node({}, taints=[TAINT], lent={CPU: "1"})
    [plan] = plans(of, PODS, [None])
    assert patched(plan, "status", "capacity") == {CPU: None, MEMORY: None}
    assert (victims(plan), patched(plan, "spec", "taints")) == ([["small"]], [])
    unknown = plan_node(of, PODS, node_policy(AgentOptions(), None, of), load(), History())
    assert (unknown.patches, unknown.evictions) == ([], [])


def test_the_cap_falls_at_once_and_rises_by_steps():
    loads = [
        load(5000, best_effort=2000),
        load(3020),
        load(7000),
        load(),
        None,
        load(),
        load(9000),
        load(6000),
    ]
    made = plans(node(), [], loads, cpuThrottlingConfig={"enable": True})
    assert [plan.history.cap for plan in made] == [5000, 5000, 1000, 1100, 1100, 1210, 0, 2000]


def test_the_scheduler_places_by_what_is_lent_and_heeds_the_taint():
    world = World()

    def report(batch, taints=(), annotations=None):
        status = {"allocatable": {"cpu": "1", "pods": "9", CPU: batch}}
        world.create(kubernetes.Node, "n", "", None, annotations, spec={"taints": taints}, status=status)
        world.run()
        return sorted(each.metadata.name for each in world.all(kinds.POD.type) if each.spec.node_name)

    for name in "abc":
        world.group(name)
        world.pod(name, name, containers=[asks(**{CPU: "2k"})])
    assert report("3k") == ["a"]
    assert report("9k", [TAINT]) == ["a"]
    # As in Volcano, the annotation of the same name stops nothing.
    assert report("4k", annotations={EVICTING: "true"}) == ["a", "b"]


async def test_a_pod_follows_the_newest_configuration_that_selects_it():
    cluster, kind = SandboxCluster(), kinds.COLOCATION_CONFIGURATION
    watches, writer, lease = Watches(cluster), Writer(cluster), Lease(cluster, "ours")
    controller = ColocationController(watches, writer, lease)

    async def becomes(name, expected):
        async def reached():
            marks = (await read(cluster, kinds.POD, "default", name))["metadata"].get("annotations", {})
            return (marks.get(CONFIGURATION_NAME), json.loads(marks.get(CONFIGURATION, "null"))) == expected

        await eventually(reached)

    def ratios(high, low):
        return {"memoryQos": {"highRatio": high, "lowRatio": low, "minRatio": 0}}

    stale = {CONFIGURATION_NAME: "gone", CONFIGURATION: json.dumps(ratios(5, 5))}
    await create_pod(cluster, "default", "stale", {"annotations": stale})
    await create_pod(cluster, "default", "other")
    async with running(watches.run()), running(lease.run()), running(controller.run()):
        await becomes("stale", (None, {}))
        selector = {"matchLabels": {"app": "a"}}
        await create(
            cluster, kind, "default", "first", spec={"selector": selector, "memoryQos": {"lowRatio": 9}}
        )
        await create_pod(cluster, "default", "p", {"labels": {"app": "a"}})
        await becomes("p", ("first", ratios(100, 9)))
        await create(cluster, kind, "default", "second", spec={"selector": selector, **ratios(80, 0)})
        await becomes("p", ("second", ratios(80, 0)))
        await cluster.apply(Delete(kind, "default", "second"))
        await becomes("p", ("first", ratios(100, 9)))
        await cluster.apply(Patch(kinds.POD, "default", "p", {"metadata": {"labels": {"app": "b"}}}))
        await becomes("p", (None, {}))
        await becomes("other", (None, None))
