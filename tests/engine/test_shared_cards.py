"""vGPUs, MIG, Ascend NPUs and Volcano's own GPU sharing."""

import json
import random
from collections import Counter
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace

from tests.engine.world import World, configuration
from volcano_core.engine.binds import Pause
from volcano_core.engine.cards import locks
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.decisions import BindPod
from volcano_core.engine.model.nodes import NodeState
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.pods import Pod

IDS = "volcano.sh/vgpu-ids-new"
MIG = """
nvidia:
  gpuMemoryFactor: {factor}
  knownMigGeometries:
  - models: [A100]
    allowedGeometries:
    - {{group: g2, geometries: [{{memory: 20480, count: 3}}, {{memory: 10240, count: 1}}]}}
    - {{group: g7, geometries: [{{name: 7g, memory: 81920, count: 1}}]}}
"""


def sharing(actions="allocate", **arguments):
    switches = dict.fromkeys(
        ["VGPUEnable", "GPUSharingEnable", "GPUNumberEnable", "AscendHAMiVNPUEnable"], True
    )
    entry = {
        "name": "deviceshare",
        "arguments": {f"deviceshare.{k}": v for k, v in (switches | arguments).items()},
    }
    return World(configuration(actions, "priority", "gang", "predicates", entry))


def add_node(world, name, annotations, offered, capacity=None):
    status = {"allocatable": {"cpu": 64, "pods": 110, **offered}, "capacity": capacity or {}}
    world.create(Node, name, annotations=annotations, status=status)


def card(id, memory=16000, model="NVIDIA-T4", healthy="true", mode="hami-core", sharers=10):
    return f"{id},{sharers},{memory},{model},{healthy},{mode}:"


def vgpu_node(world, name="n", *cards):
    offered = {f"volcano.sh/vgpu-{each}": 10**6 for each in ("number", "memory", "cores")}
    add_node(
        world,
        name,
        {"volcano.sh/node-vgpu-register": "".join(cards or map(card, ["GPU-a", "GPU-b"]))},
        offered,
    )


def vgpu(number=1, memory=6000, cores=30):
    asked = {"number": number, "memory": memory, "cores": cores}
    return {f"volcano.sh/vgpu-{name}": amount for name, amount in asked.items() if amount}


def submit(world, name, *limits, replicas=1, **options):
    """Returns the annotations of its first pod, if that is bound."""
    containers = [{"name": f"c{n}", "resources": {"limits": each}} for n, each in enumerate(limits)]
    world.job(name, replicas, cpu=None, containers=containers, **options)
    world.run()
    return world.live(name)[0].metadata.annotations if world.live(name) else {}


def cards_of(world, count, *limits, **options):
    given = (submit(world, f"j{n}", *limits, **options).get(IDS, "-") for n in range(count))
    return [each.partition(",")[0].removeprefix("GPU-") for each in given]


def reason(world, name):
    return world.explain(name).summary


def test_the_device_plugin_is_told_of_every_container():
    world = sharing()
    vgpu_node(world)
    told = submit(world, "j", vgpu(), {"cpu": 1}, vgpu(2, 1000, 0))
    records = "GPU-b,NVIDIA,6000,30:;GPU-b,NVIDIA,1000,0:GPU-a,NVIDIA,1000,0:"
    now = str(int(world.now - 3))
    ours = {
        key.removeprefix("volcano.sh/"): value for key, value in told.items() if key.startswith("volcano")
    }
    assert ours == {
        "vgpu-ids-new": records, "devices-to-allocate": records, "vgpu-node": "n",
        "vgpu-time": now, "bind-time": now, "bind-phase": "allocating",
    }  # fmt: skip


USE, NO_USE = "volcano.sh/vgpu-use-gpuuuid", "volcano.sh/vgpu-nouse-gpuuuid"
ORDERS = {
    "no policy takes the last card": ("", {}, vgpu(), "bbaa-"),
    "binpack": ("binpack", {}, vgpu(), "aabb-"),
    "spread": ("spread", {}, vgpu(), "abab-"),
    "deny wins over allow": ("binpack", {USE: "GPU-a, GPU-b", NO_USE: "GPU-a"}, vgpu(), "bb-"),
    "a UUID matches exactly": ("", {USE: "GPU"}, vgpu(), "-"),
    "cores run out": ("binpack", {}, vgpu(memory=1, cores=40), "aabb-"),
    "no memory means the whole card": ("binpack", {}, vgpu(memory=0, cores=0), "ab-"),
    "memory alone means one card": ("binpack", {}, vgpu(number=0, memory=9000), "ab-"),
    "sharers run out": ("binpack", {}, vgpu(memory=1, cores=0), "a" * 10 + "b" * 10 + "-"),
    "a wanted type": (
        "",
        {"nvidia.com/use-gputype": "v100,t4", "nvidia.com/nouse-gputype": "t4"},
        vgpu(),
        "b",
    ),
    "a barred type": ("", {"nvidia.com/nouse-gputype": "t4"}, vgpu(), "-"),
    "another mode": ("", {"volcano.sh/vgpu-mode": "mig"}, vgpu(), "-"),
}


@pytest.mark.parametrize(("policy", "annotations", "limits", "expected"), ORDERS.values(), ids=ORDERS)
def test_cards_are_chosen(policy, annotations, limits, expected):
    world = sharing(SchedulePolicy=policy)
    vgpu_node(world)
    assert "".join(cards_of(world, len(expected), limits, annotations=annotations)) == expected


@pytest.mark.parametrize(("policy", "scores"), [("binpack", [38, 75]), ("spread", [100, 100]), ("", [0, 0])])
def test_scores(policy, scores):
    world = sharing(SchedulePolicy=policy)
    vgpu_node(world)
    state = world.engine.state
    world.job("probe", 1, cpu=None, queue="missing", containers=[{"resources": {"limits": vgpu()}}])
    (task,) = state.tasks.values()
    found = []
    for name in "12":
        world.run()
        found.append(state.ledgers.of(SharedCards).fit(task, state.nodes["n"], 0).score)
        submit(world, name, vgpu())
    assert found == scores


def test_the_weight_lets_the_policy_choose_the_node():
    world = sharing(SchedulePolicy="binpack", ScheduleWeight=1)
    vgpu_node(world, "large", card("GPU-large", 80000))
    vgpu_node(world, "small", card("GPU-small"))
    assert cards_of(world, 3, vgpu()) == ["small", "small", "large"]


def test_all_of_a_cards_cores_are_for_one_pod():
    world = sharing()
    vgpu_node(world, "n", card("GPU-a"))
    assert submit(world, "idle", vgpu(cores=0))
    assert not submit(world, "greedy", vgpu(cores=100))
    world.delete("idle")
    world.run()
    assert world.bound("greedy") == 1
    assert not submit(world, "late", vgpu(cores=0))


def test_a_gang_that_does_not_fit_takes_nothing():
    world = sharing()
    vgpu_node(world)
    assert not submit(world, "large", vgpu(), replicas=5)
    assert "no vGPU with enough memory or cores left" in reason(world, "large")
    assert submit(world, "fitting", vgpu(), replicas=4)


def test_a_gang_can_spread_over_cards():
    world = sharing(SchedulePolicy="binpack")
    vgpu_node(world)
    spread = {"volcano.sh/vgpu-podgroup-policy": "spread"}
    assert not submit(world, "three", vgpu(memory=1), replicas=3, annotations=spread)
    submit(world, "two", vgpu(memory=1), replicas=2, annotations=spread)
    assert {pod.metadata.annotations[IDS][:5] for pod in world.live("two")} == {"GPU-a", "GPU-b"}


def test_pods_of_an_exclusive_rule_keep_apart():
    world = sharing(SchedulePolicy="binpack", GPUExclusiveRules=[{"kind": "training"}])
    vgpu_node(world)
    assert cards_of(world, 3, vgpu(memory=1), labels={"kind": "training"}) == ["a", "b", "-"]
    assert submit(world, "other", vgpu(memory=1))


def test_use_is_rebuilt_from_every_record():
    world = sharing()
    vgpu_node(world, "n", card("GPU-a"), card("GPU-ab"))
    records = "GPU-ab,NVIDIA,6000,0:;GPU-ab,NVIDIA,6000,0:GPU-a,NVIDIA,-9,0:GPU-a,NVIDIA,lots,0:junk"
    world.pod(
        "old", None, nodeName="n", annotations={IDS: records}, containers=[{"resources": {"limits": vgpu()}}]
    )
    assert cards_of(world, 3, vgpu()) == ["a", "a", "-"]
    world.restart()
    assert not submit(world, "after", vgpu())


def test_editing_a_pods_annotation_frees_nothing():
    world = sharing()
    vgpu_node(world, "n", card("GPU-a"))
    submit(world, "first", vgpu(memory=16000))
    (pod,) = world.live("first")
    world.put(replace(pod, metadata=replace(pod.metadata, annotations=pod.metadata.annotations | {IDS: ""})))
    assert not submit(world, "second", vgpu())


def test_a_card_that_recovers_wakes_its_pods():
    world = sharing()
    vgpu_node(world, "n", card("GPU-a", healthy="false"))
    assert not submit(world, "j", vgpu())
    vgpu_node(world, "n", card("GPU-a"))
    world.run()
    assert world.bound("j") == 1


@pytest.mark.parametrize("register", ["GPU-a,10,16000", "GPU-a,10,-1,NVIDIA,true,mig:", card("GPU-a") * 2])
def test_a_malformed_node_concerns_only_vgpus_on_it(register):
    world = sharing()
    vgpu_node(world, "bad", register)
    assert not submit(world, "j", vgpu())
    assert "malformed volcano.sh/node-vgpu-register" in reason(world, "j") or "twice" in reason(world, "j")
    assert submit(world, "plain", {"cpu": 1})
    vgpu_node(world, "good")
    world.run()
    assert world.spread("j") == {"good": 1}


@pytest.mark.parametrize(
    ("limits", "why"),
    [
        (vgpu(cores=101), "volcano.sh/vgpu-cores cannot be above 100"),
        (vgpu(number=10**5, memory=1, cores=0), "no vGPU with enough memory or cores left"),
        (vgpu() | {"volcano.sh/gpu-number": 1}, "cannot have both"),
    ],
)
def test_an_impossible_request_says_why(limits, why):
    world = sharing()
    vgpu_node(world)
    assert not submit(world, "j", limits)
    assert why in reason(world, "j")


def test_a_queue_pays_for_the_memory_of_each_card():
    world = World()
    vgpu_node(world)
    world.queue("default", capability={"volcano.sh/vgpu-memory": 10000})
    assert not submit(world, "two-cards", vgpu(2))
    assert submit(world, "one-card", vgpu())


def test_eviction_frees_one_card_and_no_more():
    world = sharing("allocate, preempt", SchedulePolicy="binpack")
    vgpu_node(world)
    cards_of(world, 3, vgpu(), priority="low")
    assert submit(world, "urgent", vgpu(memory=16000), priority="high")[IDS].startswith("GPU-b")
    assert world.evicted() == ["j2-w-0"]


def mig_world(factor=1):
    world = sharing()
    world.engine.state.ledgers.of(SharedCards).read_device_settings(MIG.format(factor=factor))
    vgpu_node(world, "n", card("GPU-a", 81920 // factor, "NVIDIA-A100", mode="mig"))
    return world


def test_mig_gives_the_smallest_free_instance():
    world = mig_world()
    assert submit(world, "small", vgpu(memory=8000, cores=0))[IDS] == "GPU-a[g2-3],NVIDIA,8000,0:"
    assert cards_of(world, 1, vgpu(memory=15000, cores=0)) == ["a[g2-0]"]
    world.restart()
    world.engine.state.ledgers.of(SharedCards).read_device_settings(MIG.format(factor=1))
    submit(world, "pair", vgpu(memory=8000, cores=0), replicas=2)
    assert sorted(pod.metadata.annotations[IDS][5:11] for pod in world.live("pair")) == ["[g2-1]", "[g2-2]"]
    assert not submit(world, "whole", vgpu(memory=50000, cores=0))
    for name in ("small", "j0", "pair"):
        world.delete(name)
    world.run()
    assert world.live("whole")[0].metadata.annotations[IDS].startswith("GPU-a[g7-0]")


def test_mig_follows_the_memory_factor():
    assert cards_of(mig_world(factor=10), 1, vgpu(memory=1500, cores=0)) == ["a[g2-0]"]


def test_broken_device_settings_leave_the_last_good_ones():
    world = mig_world()
    world.engine.state.ledgers.of(SharedCards).read_device_settings("nvidia: {gpuMemoryFactor: many}")
    assert any("nvidia.gpuMemoryFactor" in problem for problem in world.engine.policies.problems)
    assert cards_of(world, 1, vgpu(memory=15000, cores=0)) == ["a[g2-0]"]


def test_a_percentage_counts_once_it_is_named():
    world = sharing()
    vgpu_node(world)
    assert not submit(world, "j", vgpu(memory=0) | {"example.com/percent": 25})
    settings = "nvidia: {resourceMemoryPercentageName: example.com/percent}"
    world.engine.state.ledgers.of(SharedCards).read_device_settings(settings)
    world.run()
    assert world.live("j")[0].metadata.annotations[IDS] == "GPU-b,NVIDIA,4000,30:"


def test_gpu_share_and_gpu_number():
    world = sharing()
    offered = {"volcano.sh/gpu-number": 4, "volcano.sh/gpu-memory": 4000}
    add_node(world, "n", {"volcano.sh/gpu-unhealthy-ids": "1"}, offered, capacity=offered)
    asks = [("memory", 600), ("memory", 400), ("number", 2), ("memory", 1)]
    given = [
        submit(world, f"j{n}", {f"volcano.sh/gpu-{what}": amount}) for n, (what, amount) in enumerate(asks)
    ]
    assert [each.get("volcano.sh/gpu-index") for each in given] == ["0", "0", "2,3", None]
    assert len(given[0]["volcano.sh/predicate-time"]) == 19
    world.restart()
    assert not submit(world, "after", {"volcano.sh/gpu-memory": 1})


NPU, HAMI_CORE = "huawei.com/Ascend310P", {"huawei.com/vnpu-mode": "hami-core"}


def npu_node(world, word="Ascend310P", chips=({}, {}), **annotations):
    usual = {"count": 7, "devmem": 21527, "devcore": 8, "health": True}
    register = json.dumps([{"id": f"d{n}"} | usual | chip for n, chip in enumerate(chips)])
    add_node(
        world, "n", {f"hami.io/node-register-{word}": register, **annotations}, {f"huawei.com/{word}": 14}
    )


NPUS = {
    "a template": ({}, 1, 4096, 0, "d0,Ascend310P,6144,0:;", [{"UUID": "d0", "temp": "vir02"}]),
    "hami-core": (
        HAMI_CORE,
        1,
        4096,
        30,
        "d0,Ascend310P,4096,30:;",
        [{"UUID": "d0", "memory": 4096, "core": 30}],
    ),
    "above every template": ({}, 1, 13000, 0, "d0,Ascend310P,21527,0:;", [{"UUID": "d0"}]),
    "whole chips": (
        {},
        2,
        0,
        0,
        "d0,Ascend310P,21527,0:d1,Ascend310P,21527,0:;",
        [{"UUID": "d0"}, {"UUID": "d1"}],
    ),
    "a barred chip": (
        {"hami.io/no-use-Ascend310P-uuid": "d0"},
        1,
        0,
        0,
        "d1,Ascend310P,21527,0:;",
        [{"UUID": "d1"}],
    ),
    "parts of several chips": ({}, 2, 4096, 0, None, "must take all of their huawei.com/Ascend310P-memory"),
    "more than a chip has": ({}, 1, 30000, 0, None, "cannot be above 24576"),
}


@pytest.mark.parametrize(
    ("annotations", "count", "memory", "cores", "records", "more"), NPUS.values(), ids=NPUS
)
def test_ascend(annotations, count, memory, cores, records, more):
    world = sharing()
    npu_node(world, **{"hami-vnpu-core": "true"})
    told = submit(
        world, "j", {NPU: count, f"{NPU}-memory": memory, f"{NPU}-core": cores}, annotations=annotations
    )
    assert told.get("hami.io/Ascend310P-devices-to-allocate") == records
    assert json.loads(told[NPU]) == more if records else more in reason(world, "j")


def test_ascend_keeps_to_healthy_chips_and_nodes_that_can_do_hami_core():
    world = sharing()
    npu_node(world, chips=[{"health": False}, {}])
    assert not submit(world, "free-form", {NPU: 1}, annotations=HAMI_CORE)
    assert not submit(world, "two-containers", *[{NPU: 1, f"{NPU}-memory": 1}] * 2)
    assert json.loads(submit(world, "whole", {NPU: 1})[NPU]) == [{"UUID": "d1"}]


def test_ascend_910_stays_in_one_network():
    world = sharing()
    model = "{commonWord: Ascend910B, resourceName: huawei.com/Ascend910B, memoryAllocatable: 21527}"
    world.engine.state.ledgers.of(SharedCards).read_device_settings(f"vnpus: {{configs: [{model}]}}")
    npu_node(world, "Ascend910B", [{"custominfo": {"NetworkID": network}} for network in (0, 1, 1)])
    told = submit(world, "j", {"huawei.com/Ascend910B": 2})
    assert json.loads(told["huawei.com/Ascend910B"]) == [{"UUID": "d1"}, {"UUID": "d2"}]


def test_a_node_is_locked_only_for_a_bind_and_only_if_it_is_free():
    world = sharing(NodeLockEnable=True)
    vgpu_node(world)
    submit(world, "j", vgpu())
    ((lock,),) = (each.steps for each in world.decided(BindPod))

    def decided(value):
        return lock.decide(world.create(Node, "other", annotations={"hamivgpu": value}), world.now)

    assert decided("2027-01-15T07:55:04Z") == Pause(1)
    assert decided("2027-01-15T16:00:00+08:00,namespace,pod") == Pause(297)
    for free in ("", "junk", "2027-01-15T07:55:02Z"):
        assert decided(free).body["metadata"]["annotations"] == {"hamivgpu": "2027-01-15T08:00:03Z"}
    assert lock.undo[0].body == {"metadata": {"annotations": {"hamivgpu": None}}}


@pytest.mark.parametrize(
    ("left", "a_pod_waits", "pause"),
    [
        ("2027-01-15T08:00:00Z", False, 10),
        ("2027-01-15T08:00:00Z", True, 300),
        ("2027-01-15T08:00:00Z,a,b", False, 300),
    ],
)
def test_a_lock_that_an_earlier_leader_left_is_taken_unless_a_pod_waits_under_it(left, a_pod_waits, pause):
    container = {"name": "main", "image": "busybox"}
    pod = msgspec.convert(
        {"spec": {"nodeName": "node", "containers": [container]}, "status": {"phase": "Pending"}}, Pod
    )
    state = NodeState("node")
    state.node = msgspec.convert({"metadata": {"annotations": {"hamivgpu": left}}}, Node)
    state.tasks = {"uid": SimpleNamespace(pod=pod)} if a_pod_waits else {}
    step = locks.lock("node", "hamivgpu", locks.abandoned_lock(state, "hamivgpu"))
    locked_at = 1_800_000_000
    assert step.decide(state.node, locked_at) == Pause(pause)
    assert step.decide(state.node, locked_at + pause).body["metadata"]["annotations"]["hamivgpu"] != left


@pytest.mark.parametrize(("policy", "chosen"), [("binpack", "b"), ("least-waste", "c")])
def test_least_waste_keeps_a_gap_that_the_usual_pod_can_fill(policy, chosen):
    world = sharing(SchedulePolicy=policy)
    vgpu_node(world, "n", *(card(f"GPU-{name}", 1000) for name in "abc"))
    for n, (name, memory) in enumerate([("a", 470), ("a", 470), ("b", 470), ("c", 320)]):
        submit(world, f"seen-{n}", vgpu(memory=memory, cores=0), annotations={USE: f"GPU-{name}"})
    assert cards_of(world, 1, vgpu(memory=200, cores=0)) == [chosen]


@pytest.mark.parametrize("seed", range(8))
def test_no_card_is_ever_overbooked(seed):
    chance = random.Random(seed)
    world = sharing(
        "allocate, preempt", SchedulePolicy=chance.choice(["", "binpack", "spread", "least-waste"])
    )
    world.autoremove = False
    for node in "mn":
        vgpu_node(world, node, *(card(f"{node}{n}", sharers=3) for n in range(2)))
    for step in range(40):
        limits = vgpu(chance.choice([1, 1, 2]), chance.choice([2000, 6000, 9000]), chance.choice([0, 30, 60]))
        submit(
            world, f"j{step}", limits, replicas=chance.choice([1, 2]), priority=chance.choice(["low", "high"])
        )
        used = Counter()
        for pod in world.pods():
            for record in pod.metadata.annotations.get(IDS, "").split(":")[:-1]:
                id, _, memory, cores = record.split(",")
                used.update({(id, 3): 1, (id, 16000): int(memory), (id, 100): int(cores)})
            if pod.metadata.deletion_timestamp and chance.random() < 0.5:
                world.remove(pod)
        assert all(amount <= limit for (_, limit), amount in used.items())
        world.delete(f"j{chance.randrange(2 * step + 1)}")
        if chance.random() < 0.1:
            world.restart()
    assert len(world.decided(BindPod)) > 8


def test_another_device_plugins_annotation_does_not_hide_a_pods_card():
    world = sharing()
    vgpu_node(world, "n", card("GPU-a"))
    submit(world, "first", vgpu(memory=16000), annotations={"volcano.sh/gpu-index": "0"})
    world.restart()
    assert submit(world, "second", vgpu()) == {}


def test_a_pod_has_the_card_that_it_was_bound_with_though_another_was_chosen_since():
    world = sharing()
    vgpu_node(world)
    world.refuses_bind = lambda pod: True
    submit(world, "first", vgpu(memory=16000))
    [pod], world.refuses_bind = world.pods("first"), lambda pod: False
    for id in ("GPU-a", "GPU-b"):  # An earlier Binding lands after all. Then its owner tells a lie.
        marks = pod.metadata.annotations | {IDS: f"{id},NVIDIA,16000,30:"}
        metadata = replace(pod.metadata, annotations=marks)
        world.put(replace(pod, metadata=metadata, spec=replace(pod.spec, node_name="n")))
        world.run(10)
    assert cards_of(world, 2, vgpu(memory=16000)) == ["b", "-"]


@pytest.mark.parametrize(("scores", "node"), [(True, "n2"), (False, "n1")])
def test_its_score_can_be_switched_off_but_not_its_filter(scores, node):
    arguments = {"VGPUEnable": True, "SchedulePolicy": "binpack", "ScheduleWeight": 1}
    entry = {"name": "deviceshare", "enableNodeOrder": scores, "enablePredicate": False}
    entry["arguments"] = {f"deviceshare.{name}": value for name, value in arguments.items()}
    world = World(configuration("allocate", entry))
    vgpu_node(world, "n1", card("GPU-large"))
    vgpu_node(world, "n2", card("GPU-small", 8000))
    assert submit(world, "j", vgpu())["volcano.sh/vgpu-node"] == node
    assert world.engine.policies.problems == [
        "configuration: plugin deviceshare: enablePredicate: false has no effect"
    ]
