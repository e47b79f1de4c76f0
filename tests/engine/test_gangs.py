"""A gang starts whole, wherever there is a way."""

import itertools
import random
from collections import Counter

import pytest

from tests.engine import rules
from tests.engine.world import HELM, World, configuration, helm
from volcano_core.engine.decisions import ExplainPod
from volcano_core.engine.placing.placement import Placer

WEB = {"app": "web"}


@pytest.fixture(params=[None, HELM], ids=["built-in", "helm"])
def world(request):
    return World(request.param)


def fits(pods, nodes):
    """Brute force. A pod is its needs and the nodes that it may use; a node is its room."""
    if not pods:
        return True
    (needs, allowed), *rest = pods
    for index in allowed:
        left = tuple(room - need for room, need in zip(nodes[index], needs, strict=True))
        if min(left) >= 0 and fits(rest, [*nodes[:index], left, *nodes[index + 1 :]]):
            return True
    return False


def tight_case(rng):
    """Nodes cut to the measure of the pods, and then often disturbed."""
    count = rng.randint(2, 4)
    sizes = [(rng.randint(1, 6), rng.randint(1, 4)) for _ in range(rng.randint(2, 5))]
    nodes, pods = [[0, 0] for _ in range(count)], []
    for _ in range(rng.randint(3, 8)):
        needs, home = rng.choice(sizes), rng.randrange(count)
        nodes[home] = [room + need for room, need in zip(nodes[home], needs, strict=True)]
        pods.append((needs, rng.choice([range(count)] * 4 + [sorted({home, rng.randrange(count)})])))
    for _ in range(rng.choice([0, 1, 2])):
        giver, taker, resource = rng.choice(nodes), rng.choice(nodes), rng.randrange(2)
        if giver[resource]:
            giver[resource] -= 1
            taker[resource] += rng.choice([1, 2])
    return nodes, pods


def submit(world, nodes, pods, minimum, roles=None):
    for index, (cpu, gpus) in enumerate(nodes):
        world.node(f"n{index}", cpu, gpu=gpus)
    world.group("g", minimum, minTaskMember=roles or {})
    for index, ((cpu, gpus), allowed) in enumerate(pods):
        affinity = rules.on_nodes(rules.where(rules.HOST, "In", *(f"n{each}" for each in allowed)))
        world.pod(f"g-{index}", "g", cpu, gpu=gpus, role="ab"[index % 2], affinity=affinity)
    world.run(0)


@pytest.mark.parametrize("conf", [None, HELM], ids=["built-in", "helm"])
def test_mixed_sizes_are_placed_exactly_when_brute_force_can(conf):
    rng, outcomes = random.Random(1), Counter()
    for _ in range(100):
        nodes, pods = tight_case(rng)
        possible = fits(pods, nodes)
        world = World(conf)
        submit(world, nodes, rng.sample(pods, len(pods)), len(pods))
        assert world.bound() == possible * len(pods), (nodes, pods)
        outcomes[possible] += 1
    assert min(outcomes.values()) > 15


def test_a_gang_with_pods_to_spare_starts_if_any_choice_of_them_fits():
    rng, outcomes = random.Random(2), Counter()
    for _ in range(120):
        nodes, pods = tight_case(rng)
        nodes = [[room * 3 // 4 for room in node] for node in nodes]
        pods, minimum = pods[:6], rng.randint(2, min(len(pods) - 1, 5))
        roles = rng.choice([{}, {"a": 1, "b": 1}])
        possible = any(
            fits([pods[index] for index in chosen], nodes)
            for chosen in itertools.combinations(range(len(pods)), minimum)
            if not roles or len({index % 2 for index in chosen}) == 2
        )
        world = World()
        submit(world, nodes, pods, minimum, roles)
        assert world.bound() >= minimum if possible else not world.bound(), (nodes, pods, minimum, roles)
        outcomes[possible] += 1
    assert min(outcomes.values()) > 15


def test_a_large_mixed_gang_fills_a_cluster_exactly(world):
    for index in range(40):
        world.node(f"n{index}", 10)
    world.group("g", 120)
    for index, cpu in enumerate([4, 3, 3] * 40):
        world.pod(f"g-{index}", "g", cpu)
    world.run()
    assert world.bound() == 120


def test_a_mixed_gang_that_is_plainly_one_place_short_is_not_searched_for(world, monkeypatch):
    for index in range(40):
        world.node(f"n{index}", 11)
    world.group("g", 81)
    for index in range(81):
        world.pod(f"g-{index}", "g", 4 + index % 2)
    monkeypatch.delattr(Placer, "_search")
    world.run()
    assert world.explain("g").summary.startswith("Only 80 of the 81 pods")


@pytest.mark.parametrize(("min_member", "bound"), [(3, 0), (2, 3)])
def test_task_minimums_count_unless_they_exceed_the_gangs(world, min_member, bound):
    world.node("n", 3)
    world.group("g", min_member, minTaskMember={"ps": 1, "worker": 2})
    world.pod("g-ps-0", "g", 4, role="ps")
    for index in range(3):
        world.pod(f"g-worker-{index}", "g", role="worker")
    world.run()
    assert world.bound() == bound


def test_a_task_that_has_no_pods_yet_holds_the_gang_back(world):
    world.node("n")
    world.group("g", 2, minTaskMember={"ps": 1, "worker": 1})
    for index in range(3):
        world.pod(f"g-worker-{index}", "g", role="worker")
    world.run()
    assert world.bound() == 0
    world.pod("g-ps-0", "g", role="ps")
    world.run()
    assert world.bound() == 4


def test_pods_beyond_the_minimum_take_turns_with_other_jobs(world):
    world.node("n", 6)
    world.job("a", 6, min=1)
    world.job("b", 6, min=1)
    world.run()
    assert world.bound("a", "b") == (3, 3)


def test_pods_go_by_priority_and_then_by_index(world):
    world.node("n", 3)
    world.group("g", 1)
    for index in (10, 9, 2, 1):
        world.pod(f"g-w-{index}", "g", annotations={"volcano.sh/task-priority": "5"} if index == 10 else {})
    world.run()
    assert sorted(pod.metadata.name for pod in world.live()) == ["g-w-1", "g-w-10", "g-w-2"]


def test_one_pods_failure_does_not_condemn_its_role(world):
    world.node("n", 4)
    world.group("g", 2)
    world.pod("g-0", "g", role="worker", nodeSelector={"no": "where"})
    world.pod("g-1", "g", role="worker")
    world.pod("g-2", "g", role="worker")
    world.run()
    assert world.bound() == 2


@pytest.mark.parametrize("minimum", [0, 1])
def test_nor_pods_that_differ_only_in_a_label_that_matters(world, minimum):
    world.node("n")
    world.pod("guard", None, nodeName="n", affinity=rules.apart(rules.term()))
    world.group("g", minimum)
    world.pod("g-0", "g", labels=WEB)
    world.pod("g-1", "g", labels={"app": "db"})
    world.run()
    assert [pod.metadata.name for pod in world.live("g")] == ["g-1"]


def test_without_the_gang_plugin_pods_are_placed_one_by_one():
    world = World(configuration("allocate", "predicates"))
    world.node("n", 2)
    world.job("j", 3)
    world.run(120)
    assert (world.bound(), world.evicted()) == (2, [])


def test_best_effort_pods_need_only_a_pod_slot(world):
    world.node("n", 1, pods=3)
    world.job("full", 1)
    world.job("idle", 3, cpu=None, min=1)
    world.run()
    assert world.bound("full", "idle") == (1, 2)


def test_a_gang_is_whole_only_with_its_best_effort_pods(world):
    world.node("n", pods=1)
    world.group("g", 2)
    world.pod("g-0", "g")
    world.pod("g-1", "g", None)
    world.run()
    assert world.bound() == 0
    world.node("n", pods=2)
    world.run()
    assert world.bound() == 2


def test_best_effort_pods_wait_for_the_backfill_action():
    world = World(helm("enqueue, allocate"))
    world.node("n")
    world.job("idle", cpu=None)
    world.run()
    assert world.bound() == 0
    assert "backfill" in world.explain("idle").summary
    world.configure(HELM)
    world.run()
    assert world.bound() == 1


def test_a_gated_pod_holds_its_gang_back_and_is_not_called_unschedulable(world):
    world.node("n")
    world.group("g", 2)
    world.pod("g-0", "g")
    world.pod("g-1", "g", schedulingGates=[{"name": "example.com/data"}])
    world.run()
    assert (world.bound(), [each.pod.metadata.name for each in world.decided(ExplainPod)]) == (0, ["g-0"])
    world.pod("g-1", "g")
    world.run()
    assert world.bound() == 2


def zones(world, **cpus):
    for zone, sizes in cpus.items():
        for index, cpu in enumerate(sizes):
            world.node(f"{zone}{index}", cpu, labels={"zone": zone})


def test_a_gang_that_keeps_together_finds_the_zone_that_holds_it(world):
    zones(world, a=[1], b=[3], c=[2, 2])
    world.job("j", 4, labels=WEB, affinity=rules.near(rules.term("zone")))
    world.run()
    assert world.spread() == {"c0": 2, "c1": 2}


def test_workers_follow_a_leader_to_where_all_of_them_fit(world):
    zones(world, a=[2], b=[4], c=[3, 2])
    world.group("g", 3)
    for index in range(2):
        world.pod(f"g-{index}", "g", 2, affinity=rules.near(rules.term("zone")))
    world.pod("g-9", "g", 1, labels=WEB)
    world.run()
    assert world.spread() == {"c0": 2, "c1": 1}


def test_the_leader_may_be_last_and_look_like_the_others(world):
    zones(world, a=[2], b=[3])
    world.group("g", 3)
    for index in range(3):
        world.pod(
            f"g-{index}", "g", labels=WEB if index == 2 else {}, affinity=rules.near(rules.term("zone"))
        )
    world.run()
    assert world.spread() == {"b0": 3}


def test_a_gang_keeps_to_one_zone_and_one_pod_a_node(world):
    zones(world, a=[8, 8], b=[1, 1, 1])
    world.job("j", 3, labels=WEB, affinity=rules.near(rules.term("zone")) | rules.apart(rules.term()))
    world.run()
    assert world.spread() == {"b0": 1, "b1": 1, "b2": 1}


@pytest.mark.parametrize(("replicas", "placed"), [(5, {"a0": 3, "b0": 2}), (6, {})])
def test_a_gang_spreads_or_waits(world, replicas, placed):
    zones(world, a=[8], b=[2])
    world.job("j", replicas, labels=WEB, topologySpreadConstraints=[rules.spread()])
    world.run()
    assert world.spread() == placed


def test_a_gang_keeps_apart_in_two_ways_at_once(world):
    for name, zone, rack in ("a11", "b12", "c21"):
        world.node(name, labels={"zone": zone, "rack": rack})
    world.job("j", 2, labels=WEB, affinity=rules.apart(rules.term("zone"), rules.term("rack")))
    world.run()
    assert world.spread() == {"b": 1, "c": 1}


def partly_bound(world, *, room):
    """As a crash between two binds leaves it."""
    world.node("n", room)
    world.group("g", 3, phase="Inqueue")
    for index, node in enumerate(["n", "", ""]):
        world.pod(f"g-{index}", "g", nodeName=node)


@pytest.mark.parametrize(("conf", "queue"), [(None, "urgent"), (None, "default"), (HELM, "default")])
def test_a_partly_bound_gang_is_completed_before_all_else(conf, queue):
    world = World(conf)
    world.queue("urgent", priority=100)
    world.job("rival", 2, queue=queue, priority="high")
    world.now += 10
    partly_bound(world, room=3)
    world.run()
    assert world.bound("g", "rival") == (3, 0)


def test_or_released_after_a_minute(world):
    partly_bound(world, room=2)
    world.run(55)
    assert world.evicted() == []
    world.run(10)
    assert world.evicted() == ["g-0"]


def test_a_gang_that_has_run_is_not_released_when_it_loses_a_pod(world):
    world.node("n", 2)
    world.job("j", 2)
    world.run()
    world.remove(world.pods()[0])
    world.pod("foreign", None, nodeName="n")
    world.pod("j-w-0", "j")
    world.run(200)
    world.restart()
    world.run(200)
    assert (world.evicted(), world.bound("j"), world.status("j").phase) == ([], 1, "Unknown")


def test_a_failed_bind_is_explained_and_tried_again(world):
    world.node("n", 2)
    world.job("j", 2)
    world.job("later", 1)
    world.refuses_bind = lambda pod: pod.metadata.name == "j-w-1"
    world.run(1)
    [told] = [each for each in world.decided(ExplainPod) if each.reason == "SchedulerError"]
    assert (told.pod.metadata.name, told.message) == ("j-w-1", "failed to bind to node n: refused")
    world.refuses_bind = lambda pod: False
    world.run(200)
    assert (world.bound("j", "later"), world.evicted()) == ((2, 0), [])


def test_a_gang_whose_bind_keeps_failing_gives_its_nodes_back(world):
    world.node("n")
    world.job("j", 2)
    world.job("single", 1)
    world.refuses_bind = lambda pod: pod.metadata.name != "j-w-0"
    world.run(55)
    assert world.evicted() == []
    world.run(100)
    assert (world.evicted(), world.bound()) == (["j-w-0"], 0)


def test_room_that_is_coming_free_is_held_for_one_job(world):
    world.node("n", 4)
    world.pod("staying", None, 1, nodeName="n")
    leaving = world.terminate(world.pod("leaving", None, 2, nodeName="n"))
    for name in ("first", "second"):
        world.group(name)
        world.pod(f"{name}-0", name, 2)
    world.run()
    assert world.bound("first", "second") == (0, 0)
    assert {each.pod.metadata.name: each.message for each in world.decided(ExplainPod)} == {
        "first-0": "Pod default/first-0 can possibly be assigned to n, "
        "once resource is released and minAvailable is satisfied",
        "second-0": "0/1 nodes are unavailable: 1 Insufficient cpu.",
    }
    world.remove(leaving)
    world.run()
    assert world.bound("first", "second") == (1, 0)


@pytest.mark.parametrize("ending", ["remove", "terminate"])
def test_held_room_is_given_up_with_the_group(world, ending):
    world.node("n", 2)
    leaving = world.terminate(world.pod("leaving", None, 2, nodeName="n"))
    group = world.group("first")
    world.pod("first-0", "first", 2)
    world.run()
    getattr(world, ending)(group)
    world.remove(leaving)
    world.job("second", 1, 2)
    world.run()
    assert world.bound("first", "second") == (0, 1)
