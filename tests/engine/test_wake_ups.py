"""A refused job gets another turn when, and only when, the answer may have changed."""

import pytest
from msgspec.structs import replace

from tests.engine import rules
from tests.engine.world import HELM, World, configuration, resources
from volcano_core.objects.kubernetes import Namespace, Node, PriorityClass
from volcano_core.objects.podgroups import PodGroup

WEB = {"app": "web"}


@pytest.fixture(params=[None, HELM], ids=["built-in", "helm"])
def world(request):
    return World(request.param)


@pytest.fixture
def backlog(world):
    """Jobs held back by a capability, by full GPU nodes and by a selector, beside a free CPU node."""
    world.node("cpus", 64)
    world.node("gpus", 8, gpu=2)
    world.queue("small", capability=resources(1))
    world.job("holder", gpu=2)
    world.job("tenant", queue="small")
    world.run()
    for index in range(20):
        world.job(f"capped{index}", queue="small")
        for name, asks in ((f"gpu{index}", {"gpu": 2}), (f"picky{index}", {"nodeSelector": {"no": "where"}})):
            world.group(name)
            world.pod(f"{name}-0", name, **asks)
    world.run()
    assert world.bound() == 2
    return world


def test_a_heartbeat_gives_no_turns(backlog):
    for node in backlog.all(Node):
        backlog.put(replace(node, metadata=replace(node.metadata, annotations={"seen": "now"})))
    for thing in backlog.pods() + backlog.all(PodGroup):
        backlog.put(replace(thing, metadata=replace(thing.metadata, resource_version="2")))
    assert backlog.run(60) == 0


def test_an_unrelated_job_takes_only_its_own_turns(backlog):
    backlog.job("passing", nodeSelector={rules.HOST: "cpus"})
    assert backlog.run() == 2
    backlog.finish("passing")
    assert backlog.run() == 0
    backlog.delete("passing")
    assert backlog.run() == 0


def test_room_for_one_costs_a_few_turns_however_many_wait(backlog):
    backlog.finish("holder")
    assert backlog.run() <= 4
    assert backlog.bound("gpu0", "gpu1") == (1, 0)


def test_the_safety_net_asks_one_job_of_each_kind(backlog):
    assert 1 <= backlog.run(300) <= 3


@pytest.mark.parametrize(("minimum", "at_first"), [(4, 0), (3, 3)])
def test_the_wanted_label_wakes_a_job_and_a_heartbeat_does_not(world, minimum, at_first):
    node = world.node("n")
    world.group("g", minimum)
    for index in range(4):
        world.pod(f"g-{index}", "g", nodeSelector={} if index else {"disk": "ssd"})
    world.run()
    world.put(replace(node))
    assert (world.run(), world.bound()) == (0, at_first)
    world.node("n", labels={"disk": "ssd"})
    world.run(0)
    assert world.bound() == 4


def other(world, **fields):
    return world.pod("other", None, **{"nodeName": "n", "schedulerName": "default-scheduler", **fields})


def remove_other(world):
    world.remove(world.pods()[0])


TEAM = rules.term(namespaceSelector={"matchLabels": {"team": "t"}})

# What is in the way, the pod's rules, and what clears the way.
CHANGES = {
    "a pod ends": (lambda w: other(w, cpu=8), {}, lambda w: w.set_phase(w.pods()[0], "Failed")),
    "a pod shrinks": (lambda w: other(w, cpu=8), {}, lambda w: other(w, cpu=7)),
    "a node grows": (lambda w: other(w, cpu=8), {}, lambda w: w.node("n", 9)),
    "a node joins": (lambda w: other(w, cpu=8), {}, lambda w: w.node("m")),
    "a cordon is lifted": (lambda w: w.node("n", unschedulable=True), {}, lambda w: w.node("n")),
    "a taint goes": (lambda w: w.node("n", taints=[rules.taint("t")]), {}, lambda w: w.node("n")),
    "the pod gains a toleration": (
        lambda w: w.node("n", taints=[rules.taint("t")]),
        {},
        lambda w: w.pod("g-0", "g", tolerations=[{"operator": "Exists"}]),
    ),
    "the queue opens": (lambda w: w.queue("default", state="Closed"), {}, lambda w: w.queue("default")),
    "a port is freed": (
        lambda w: other(w, containers=rules.with_port(80)),
        {"containers": rules.with_port(80)},
        remove_other,
    ),
    "company arrives": (
        lambda w: None,
        {"affinity": rules.near(rules.term())},
        lambda w: other(w, labels=WEB),
    ),
    "a rival is relabelled": (lambda w: other(w, labels=WEB), {"affinity": rules.apart(rules.term())}, other),
    "a pod that forbade it goes": (
        lambda w: other(w, affinity=rules.apart(rules.term())),
        {"labels": WEB},
        remove_other,
    ),
    "a namespace is labelled": (
        lambda w: other(w, labels=WEB),
        {"affinity": rules.near(TEAM)},
        lambda w: w.create(Namespace, "default", labels={"team": "t"}),
    ),
    "an empty domain goes": (
        lambda w: (other(w, labels=WEB), w.node("m", 0)),
        {"labels": WEB, "topologySpreadConstraints": [rules.spread(rules.HOST)]},
        lambda w: w.remove(w.all(Node)[1]),
    ),
}


@pytest.mark.parametrize(("obstacle", "pod", "change"), CHANGES.values(), ids=CHANGES)
def test_what_wakes_a_job(world, obstacle, pod, change):
    world.node("n")
    obstacle(world)
    world.group("g")
    world.pod("g-0", "g", **pod)
    world.run()
    assert world.bound("g") == 0
    change(world)
    world.run(0)
    assert world.bound("g") == 1


def test_room_for_any_choice_of_pods_wakes_a_gang(world):
    world.node("n", 4)
    other(world, cpu=4)
    world.group("g", 1)
    world.pod("g-0", "g", 3)
    world.pod("g-1", "g", 1)
    world.run()
    other(world, cpu=3)
    world.run(0)
    assert world.bound("g") == 1


def test_room_for_a_pod_that_stood_in_its_own_gangs_way_wakes_the_gang(world):
    world.node("a", labels={"pool": "both"})
    world.node("n", 4, labels={"pool": "both"})
    world.node("z", 0, labels={"pool": "small"})
    other(world, labels=WEB, cpu=0)
    world.group("g", 2)
    world.pod("g-0", "g", containers=rules.with_port(80, 4), affinity=rules.apart(rules.term()))
    world.pod("g-1", "g", containers=rules.with_port(80), nodeSelector={rules.HOST: "a"})
    world.run()
    assert world.bound("g") == 0
    remove_other(world)
    world.run(0)
    assert world.spread("g") == {"a": 1, "n": 1}


def test_when_the_head_of_a_line_drops_back_the_next_job_is_tried():
    world = World()
    world.node("n", 4)
    world.queue("default", dequeueStrategy="fifo")
    other(world, cpu=2)
    world.job("head", 1, 3, priority="high")
    world.job("next", 1, 1, priority="mid")
    world.run()
    assert world.bound("head", "next") == (0, 0)
    world.remove(world.objects[PriorityClass, "", "high"])
    world.run(0)
    assert world.bound("head", "next") == (0, 1)


def test_a_job_that_no_node_can_hold_any_more_gives_up_its_quota(world):
    world.node("n", 8)
    world.queue("default", capability=resources(4))
    other(world, cpu=5)
    world.job("large", 1, 4)
    world.job("small", 1, 1)
    world.node("spare", 3)
    world.run()
    assert world.bound("large", "small") == (0, 0)
    world.node("n", 3)
    world.run(0)
    assert world.bound("large", "small") == (0, 1)


def test_another_job_order_sorts_the_lines_without_waking_all():
    world = World(configuration("allocate", "gang", "priority", "sla"))
    world.node("n", cpu=1)
    world.job("running")
    world.run()
    for index in range(30):
        world.job(f"job-{index}", group_annotations={"sla-waiting-time": f"{100 - index}h"})
    world.run()
    world.configure(configuration("allocate", "gang", "sla"))
    assert world.run() < 5
    world.job("newcomer", group_annotations={"sla-waiting-time": "90h"})
    world.run()
    world.delete("running")
    world.run()
    assert world.bound("job-29") == 1


@pytest.mark.parametrize("admitted", [False, True], ids=["at admission", "at placement"])
def test_room_for_one_costs_a_few_turns_however_much_the_waiting_jobs_differ(world, admitted):
    world.node("gpus", 640, gpu=2)
    world.job("holder", gpu=2)
    world.run()
    for index in range(30):
        if admitted:
            world.group(f"job{index:02}")
            world.pod(f"job{index:02}-0", f"job{index:02}", cpu=30 - index, gpu=2)
        else:
            world.job(f"job{index:02}", cpu=30 - index, gpu=2)
    world.run()
    for ending, next_one in (("holder", "job00"), ("job00", "job01")):
        world.finish(ending)
        assert world.run() <= 4
        assert world.bound(next_one) == 1


def test_room_for_several_different_jobs_starts_all_that_fit_in_order(world):
    world.node("node", 10)
    world.job("holder", cpu=10)
    world.run()
    for name, cpu in zip("abcde", (5, 6, 3, 4, 2), strict=True):
        world.group(name)
        world.pod(f"{name}-0", name, cpu=cpu)
    world.run()
    world.finish("holder")
    world.run()
    assert world.bound(*"abcde") == (1, 0, 1, 0, 1)
