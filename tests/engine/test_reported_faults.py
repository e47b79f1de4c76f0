"""Faults that Volcano's users have reported, each with the right result."""

import pytest
from msgspec.structs import replace

from tests.engine.world import HELM, World, configuration, helm, resources
from volcano_core.engine.decisions import WarnQueue
from volcano_core.objects.podgroups import PodGroup, PodGroupStatus

CAPACITY = configuration(
    "allocate, reclaim, backfill",
    *(
        "priority",
        {"name": "gang", "enableReclaimable": False},
        "conformance",
        "capacity",
        "predicates",
        "nodeorder",
    ),
)


@pytest.fixture(params=[None, HELM], ids=["built-in", "helm"])
def world(request):
    return World(request.param)


def test_one_finished_job_lets_in_exactly_one(world):
    world.node("n", 16, gpu=8)
    world.queue("q", capability=resources(gpu=2))
    for name in "abcd":
        world.job(name, 1, gpu=1, queue="q")
    world.run()
    assert world.bound(*"abcd") == (1, 1, 0, 0)
    world.delete("a")
    world.run()
    assert world.bound(*"bcd") == (1, 1, 0)


def test_overbooked_gpus_do_not_block_a_cpu_job(world):
    for name in "ab":
        world.node(name, 16, gpu=8)
        world.job(name, 1, gpu=8)
    world.run()
    world.group("idle", minResources=resources(gpu=8))
    world.run()
    world.put(replace(world.objects[PodGroup, "default", "idle"], status=PodGroupStatus("Inqueue")))
    world.job("c", 1, cpu=2)
    world.run()
    assert world.bound("c") == 1
    assert world.status("idle").phase == "Inqueue"


def test_a_driver_keeps_room_for_its_executor(world):
    world.node("n", 8, "16Gi")
    world.queue("q", capability=resources(2, "4Gi"))
    for name in "ab":
        world.group(name, queue="q", minResources=resources(2, "2Gi"))
        world.pod(f"{name}-driver", name, 1, "1Gi")
    world.run(5)
    assert world.bound("a", "b") == (1, 0)
    world.pod("a-executor", "a", 1, "1Gi")
    world.run()
    assert world.bound("a", "b") == (2, 0)
    world.finish("a")
    world.run()
    assert world.bound("b") == 1


@pytest.mark.parametrize(
    "conf", [None, HELM.replace("name: proportion", "{name: capacity, enableHierarchy: true}")]
)
def test_bad_queues_stop_nobody_else(conf):
    world = World(conf)
    world.node("a")
    world.node("b")
    world.queue("huge", capability=resources(200))
    world.queue("org", capability=resources(4))
    world.queue("team", parent="org", capability=resources(8))
    world.queue("orphan", parent="gone")
    world.queue("hen", parent="egg")
    world.queue("egg", parent="hen")
    world.queue("garbled", capability={"cpu": "-1"})
    world.queue("good")
    for queue in ("good", "orphan", "hen", "garbled", "org"):
        world.job(queue, 2, queue=queue)
    world.job("team", 8, min=1, queue="team")
    world.run()
    assert world.bound("good", "team", "orphan", "hen", "garbled", "org") == (2, 4, 0, 0, 0, 0)
    assert sorted(each.queue.id for each in world.decided(WarnQueue)) == ["egg", "hen", "orphan"]
    assert "spec.capability.cpu" in world.explain("garbled").summary
    world.queue("gone")
    world.run()
    assert world.bound("orphan") == 2


def test_small_jobs_do_not_starve_an_overdue_gang():
    world = World(
        HELM.replace("tiers:", "tiers:\n- plugins: [{name: sla, arguments: {sla-waiting-time: 5s}}]")
    )
    world.node("n", 16, gpu=4)
    for index in range(4):
        world.job(f"first{index}", gpu=1, priority="low")
    world.run()
    world.job("big", 4, gpu=1, priority="high")
    world.run(10)
    for index in range(4):
        assert world.bound("big") == 0
        world.job(f"later{index}", gpu=1, priority="low")
        world.finish(f"first{index}")
        world.run()
        assert world.bound(f"later{index}") == 0
    assert world.bound("big") == 4


def test_each_task_gets_its_minimum(world):
    world.node("n", 5)
    world.group("j", 5, minTaskMember={"t1": 2, "t2": 2})
    for role, replicas in (("t1", 6), ("t2", 2)):
        for index in range(replicas):
            world.pod(f"j-{role}-{index}", "j", role=role)
    world.run()
    assert sorted(pod.metadata.name[2:4] for pod in world.live()) == ["t1", "t1", "t1", "t2", "t2"]


def test_no_part_of_a_gang_runs(world):
    for name in "abcd":
        world.node(name, 4)
    world.group("g", 20)
    for indexes in (range(8), range(8, 20)):
        for index in indexes:
            world.pod(f"g-{index}", "g")
        world.run(10)
        assert world.bound() == 0
    world.node("e", 4)
    world.run()
    assert world.bound() == 20


def test_anti_affinity_holds_within_a_gang(world):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    world.node("a")
    world.job("web", 2, "1200m", "1Gi", labels={"app": "web"}, affinity=affinity)
    world.run(10)
    assert world.bound() == 0
    world.node("b")
    world.run()
    assert world.spread() == {"a": 1, "b": 1}


def test_a_running_pods_init_container_counts(world):
    world.node("n")
    world.job("a", 1, "100m", initContainers=[{"name": "init", "resources": {"requests": {"cpu": 6}}}])
    world.run()
    world.job("b", 1, 6)
    world.run(10)
    assert world.bound("a", "b") == (1, 0)
    world.finish("a")
    world.run()
    assert world.bound("b") == 1


@pytest.mark.parametrize(
    "conf", [helm("allocate, preempt, backfill"), helm("allocate, preempt").replace("false", "true")]
)
def test_a_less_important_job_evicts_nothing(conf):
    world = World(conf)
    world.node("n", 12)
    world.job("a", 12, min=2, priority="high")
    world.run()
    world.job("b", 6, min=2, priority="low")
    world.run(10)
    assert (world.evicted(), world.bound("b")) == ([], 0)


def test_a_job_enters_its_queue_to_reclaim():
    world = World(helm("enqueue, allocate, reclaim, backfill"))
    for name in ("qa", "qb"):
        world.node(name, 4, "8Gi")
        world.queue(name)
    world.job("a", 7, 1, "1.5Gi", min=1, queue="qa")
    world.run()
    world.job("b", 3, 1, "1.5Gi", queue="qb")
    world.run()
    assert (len(world.evicted()), world.bound("a", "b")) == (2, (5, 3))


@pytest.mark.parametrize("conf", [None, CAPACITY])
def test_room_freed_for_one_pod_serves_the_whole_gang(conf):
    world = World(conf)
    world.node("n", 16, gpu=4)
    world.queue("dev", deserved=resources(gpu=0))
    world.queue("prod", deserved=resources(gpu=4))
    world.job("dev", 1, gpu=4, queue="dev")
    world.run()
    world.job("prod", 3, gpu=1, queue="prod")
    world.run()
    assert (world.evicted(), world.bound("prod")) == (["dev-w-0"], 3)


def test_capability_holds_without_min_resources(world):
    world.node("n")
    world.queue("q", capability=resources(2))
    world.group("g", queue="q")
    world.pod("g-0", "g", 3)
    world.run()
    assert world.bound() == 0


def test_a_guarantee_larger_than_the_cluster_still_serves_its_queue(world):
    world.node("n")
    world.queue("q", guarantee=resources(100))
    world.job("j", 8, queue="q")
    world.run()
    assert world.bound() == 8


def test_a_gang_combines_a_free_node_with_a_preempted_one():
    world = World(helm("allocate, preempt"))
    world.node("a", 4)
    world.job("small", 1, 4, priority="low")
    world.run()
    world.node("b", 4)
    world.job("big", 2, 4, priority="high")
    world.run()
    assert (world.evicted(), world.spread("big")) == (["small-w-0"], {"a": 1, "b": 1})


def test_conformance_in_an_earlier_tier_does_not_override_deserved():
    world = World(helm("allocate, reclaim").replace("proportion", "capacity"))
    world.node("n", 4)
    world.queue("a", deserved=resources(3))
    world.queue("b", deserved=resources(3))
    world.job("a", 4, min=1, queue="a")
    world.run()
    for index in range(3):
        world.job(f"b{index}", queue="b")
    world.run()
    assert (world.bound("a"), world.bound()) == (3, 4)
