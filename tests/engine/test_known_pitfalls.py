"""Situations that Volcano has got wrong at some time."""

import json

import pytest

from tests.engine.claims import Yard, exactly, naming
from tests.engine.fabric import FabricWorld, hard
from tests.engine.test_agent_pods import agent
from tests.engine.test_device_claims import QUOTA, shared
from tests.engine.test_shared_cards import (
    HAMI_CORE,
    IDS,
    NPU,
    add_node,
    card,
    npu_node,
    sharing,
    submit,
    vgpu,
    vgpu_node,
)
from tests.engine.world import World, configuration
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.decisions import BindPod
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.podgroups import PodGroup

QUARTER = {NPU: 1, f"{NPU}-memory": 4096}


@pytest.mark.timeout(30)
@pytest.mark.parametrize("count", [2**31, 2**62, 2**63 - 1, -1])
def test_a_huge_count_of_devices_neither_stalls_nor_wraps_into_quota(count):
    yard = Yard()
    yard.gpus("n", shared())
    yard.queue("q", capability={QUOTA: 2, f"memory.{QUOTA}": "4Gi"})
    yard.claim("huge", exactly(count, memory="4Gi"), exactly(count, memory="4Gi"))
    yard.group("huge", 1, queue="q")
    yard.pod("huge-0", "huge", resourceClaims=naming("huge"))
    yard.claim("many", exactly(memory="1Gi"))
    yard.group("many", 2**31 - 1, queue="q", minTaskMember={"w": 2**31 - 1})
    yard.pod("many-0", "many", role="w", resourceClaims=naming("many"))
    for name in "abc":
        yard.ask(name, exactly(memory="2Gi"), queue="q")
    yard.run()
    assert yard.bound("huge", "many", "a", "b", "c") == (0, 0, 1, 1, 0)


def test_an_image_counts_once_a_node_has_pulled_it():
    only_images = {"leastrequested.weight": 0, "balancedresource.weight": 0}
    world = World(configuration("allocate", {"name": "nodeorder", "arguments": only_images}))
    for name in "ab":
        world.node(name)
    world.job("before")
    world.run()
    world.node("b", images=[{"names": ["app:latest"], "sizeBytes": 900 * 2**20}])
    world.job("after")
    world.run()
    assert (world.spread("before"), world.spread("after")) == ({"a": 1}, {"b": 1})


def test_a_wave_of_pulls_rebuilds_the_node_table_now_and_then():
    world, tables = World(), []
    for index in range(20):
        world.node("n", images=[{"names": [f"app:{index}"], "sizeBytes": 1}])
        world.job(f"job-{index}")
        world.run(0.1)
        tables.append(world.engine.state.table)
    assert len(set(tables)) == 2
    world.now += 10
    world.job("later")
    world.run()
    assert list(world.engine.state.table.images) == ["app:19"]


def test_a_node_that_shrinks_below_its_use_keeps_its_pods_on_the_books():
    world = World()
    world.node("n", 4)
    world.job("old", 3)
    world.run()
    world.node("n", 1)
    world.job("new", 3, min=1)
    world.run()
    assert world.bound("new") == 0
    world.node("n", 4)
    world.run()
    assert world.bound("old", "new") == (3, 1)


def test_pods_without_a_group_or_without_any_node_stop_nothing():
    world = World()
    world.pod("early", "not-yet")
    world.job("orphan")
    world.job("best-effort", cpu=None)
    world.run()
    world.remove(world.objects[PodGroup, "default", "orphan"])
    world.run()
    world.node("n")
    world.run()
    assert world.bound("not-yet", "orphan", "best-effort") == (0, 0, 1)


def test_a_node_that_only_a_pod_names_is_not_used():
    world = World()
    world.pod("running", None, nodeName="unseen")
    agent(world, "a", cpu=None)
    world.run()
    assert not world.decided(BindPod)
    world.node("unseen")
    world.run()
    assert world.spread() == {"unseen": 2}


def test_an_edited_hypernode_changes_its_ancestors_too():
    world = FabricWorld()
    world.gang("g", [4] * 5, hard(2))
    world.run()
    assert world.bound() == 0
    world.hypernode("s2", 1, "n5")
    world.hypernode("s1", 1, "n2", "n3", "n4")
    world.run()
    assert sorted(world.spread()) == ["n0", "n1", "n2", "n3", "n4"]


@pytest.mark.parametrize(("memory", "evicted"), [(8000, 1), (12000, 0)])
def test_reclaim_evicts_only_if_a_card_then_has_room(memory, evicted):
    world = sharing("allocate, reclaim")
    world.configure(world.sources.configuration.decode().replace('"gang"', '"gang"},{"name":"quota"'))
    vgpu_node(world, "n", card("GPU-a"), card("GPU-b"))
    world.queue("owner", deserved=vgpu(2, 16000, 100))
    for id in ("GPU-a", "GPU-b"):
        here = {"annotations": {"volcano.sh/vgpu-use-gpuuuid": id}}
        submit(world, f"kept-{id}", vgpu(memory=8000), labels={"volcano.sh/preemptable": "false"}, **here)
        submit(world, f"lent-{id}", vgpu(memory=8000), **here)
    told = submit(world, "claimant", vgpu(memory=memory), queue="owner")
    assert (len(world.evicted()), IDS in told) == (evicted, bool(evicted))


def test_a_node_that_offers_no_ascend_chip_has_none_whatever_it_lists():
    world = sharing()
    npu_node(world)
    add_node(world, "n", world.objects[Node, "", "n"].metadata.annotations, {NPU: 0})
    assert not submit(world, "j", QUARTER)
    npu_node(world)
    world.run()
    assert world.bound("j") == 1


@pytest.mark.parametrize(("policy", "chips"), [("spread", 2), ("binpack", 1)])
def test_ascend_follows_the_policy_under_hamis_lock(policy, chips):
    world = sharing(SchedulePolicy=policy, NodeLockEnable=True)
    npu_node(world)
    used = {json.loads(submit(world, name, QUARTER)[NPU])[0]["UUID"] for name in "ab"}
    [lock] = world.decided(BindPod)[0].steps
    assert (len(used), list(lock.undo[0].body["metadata"]["annotations"])) == (chips, ["hami.io/mutex.lock"])


def test_ascend_memory_runs_out_and_a_priority_takes_it():
    world = sharing("allocate, preempt")
    npu_node(world, chips=[{}])
    assert [bool(submit(world, name, QUARTER, priority="low")) for name in "abcd"] == [1, 1, 1, 0]
    assert submit(world, "urgent", QUARTER, priority="high")
    assert len(world.evicted()) == 1


@pytest.mark.parametrize("enabled", [True, False])
def test_the_device_settings_turn_on_free_cuts_of_ascend_chips(enabled):
    world = sharing()
    model = {"commonWord": "Ascend310P", "resourceName": NPU, "resourceMemoryName": f"{NPU}-memory"}
    settings = {"vnpus": {"hamiVnpuCore": enabled, "configs": [model | {"memoryAllocatable": 21527}]}}
    world.engine.state.ledgers.of(SharedCards).read_device_settings(json.dumps(settings))
    npu_node(world)
    assert bool(submit(world, "j", QUARTER, annotations=HAMI_CORE)) == enabled
