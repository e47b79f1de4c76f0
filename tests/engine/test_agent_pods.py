"""Pods of the agent scheduler: no PodGroup, and no way round a queue."""

import json

import pytest

from tests.engine.world import HELM, World
from volcano_core.admission.grants import GRANT_ANNOTATION
from volcano_core.engine import decisions
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.names import CONTROL_PLANE, QUEUE_NAME


def agent(world, name, queue=None, **pod):
    return world.pod(name, None, annotations={QUEUE_NAME: queue}, schedulerName="agent-scheduler", **pod)


def tenant(world, *granted, queue=None):
    grant = {GRANT_ANNOTATION: json.dumps({"tenant": "vision", "queues": granted})}
    world.create(Namespace, "default", annotations=grant | ({QUEUE_NAME: queue} if queue else {}))


def cpus(world, queue):
    return world.engine.state.tree.queues[queue].total.allocated.get("cpu", 0) / 1000


@pytest.fixture
def world():
    world = World()
    world.node("n", cpu=8)
    world.queue("vision", capability={"cpu": 2})
    world.queue("speech")
    return world


@pytest.mark.parametrize("conf", [None, HELM], ids=["built in", "Helm's"])
def test_one_cycle_binds_it_and_nothing_is_left_of_it_afterwards(world, conf):
    world.configure(conf)
    world.run()
    agent(world, "a"), agent(world, "b")
    binds = [each for each in world.engine.cycle(world.now).decisions if isinstance(each, decisions.BindPod)]
    assert [(each.node, each.annotations) for each in binds] == [("n", {})] * 2
    world.carry_out(binds)
    world.run()
    assert cpus(world, "default") == 2
    finished, deleted = world.pods()
    world.set_phase(finished, "Succeeded"), world.remove(deleted)
    world.run()
    assert {type(each) for each in world.log} <= {decisions.BindPod, decisions.SetQueueAllocated}
    assert (world.engine.state.gangs, world.engine.state.tasks, cpus(world, "default")) == ({}, {}, 0)


def test_those_that_wait_say_why_and_only_one_is_tried_for_each_free_place(world):
    for index in range(40):
        agent(world, f"a-{index}", cpu=4)
    world.run()
    assert world.bound() == 2
    told = world.decided(decisions.ExplainPod)
    assert (len(told), {each.reason for each in told}) == (38, {"Unschedulable"})
    assert not world.decided(decisions.TellGroup | decisions.SetGroupStatus)
    world.remove(world.live()[0])
    assert (world.run(), world.bound()) == (2, 2)


def test_a_refused_bind_is_tried_again_and_a_name_can_be_used_again(world):
    world.refuses_bind = lambda _: True
    agent(world, "a")
    world.run(1)
    world.refuses_bind = lambda _: False
    world.run(10)
    world.remove(*world.live())
    agent(world, "a", cpu=2)
    world.run()
    assert (world.bound(), cpus(world, "default")) == (1, 2)


QUEUES = {  # Granted queues, the namespace's queue and the pod's; how many of three start, and why no more.
    "its own annotation": (None, None, "vision", 2, "capability of queue vision"),
    "its namespace's": (["vision"], "vision", None, 2, "capability of queue vision"),
    "another tenant's": (["vision"], None, "speech", 0, "not among those of the tenant vision"),
    "a default that is not granted": (["vision"], None, None, 0, "the queue default is not among"),
    "a namespace's that is not granted": (["vision"], "speech", None, 0, "the queue default is not among"),
    "one that does not exist": (None, None, "nowhere", 0, "nowhere"),
    "another namespace's": (None, None, "other/queue", 0, "is not the name of a queue"),
}


@pytest.mark.parametrize(("granted", "usual", "named", "bound", "why"), QUEUES.values(), ids=QUEUES)
def test_it_counts_in_a_queue_that_it_may_use(world, granted, usual, named, bound, why):
    for index in range(3):
        agent(world, f"a-{index}", named)
    if granted:
        tenant(world, *granted, queue=usual)  # After the pods, as a first list may have it.
    world.run()
    assert world.bound() == bound
    assert why in world.decided(decisions.ExplainPod)[-1].message


def test_it_starts_once_granted_and_stays_in_the_queue_where_it_started(world):
    tenant(world, "speech", queue="vision")
    agent(world, "a")
    world.run()
    assert world.bound() == 0
    tenant(world, "speech", "vision", queue="vision")
    world.run()
    tenant(world, "speech", "vision", queue="speech")
    world.restart()
    world.run()
    assert (cpus(world, "vision"), cpus(world, "speech")) == (1, 0)


def test_what_it_borrows_is_taken_back(world):
    world.queue("speech", deserved={"cpu": 4})
    agent(world, "a", cpu=4), agent(world, "b", cpu=4)
    world.run()
    world.job("owner", cpu=4, queue="speech")
    world.run()
    assert (world.bound("owner"), len(world.evicted())) == (1, 1)


@pytest.mark.parametrize(("policy", "node"), [("", "other"), ("binpack", "n")])
def test_binpack_applies_only_where_its_queue_chose_it(world, policy, node):
    world.configure(HELM)
    world.queue("default", schedulingPolicy=policy)
    world.node("other", cpu=8)
    world.pod("there", None, cpu=4, nodeName="n")
    agent(world, "a")
    world.run()
    assert [each.node for each in world.decided(decisions.BindPod)] == [node]


def test_among_equals_a_worker_comes_before_the_control_plane(world):
    world.node("control-plane", cpu=8, taints=[{"key": CONTROL_PLANE, "effect": "NoSchedule"}])
    agent(world, "a", tolerations=[{"operator": "Exists"}])
    world.run()
    assert world.spread() == {"n": 1}


def test_the_queues_that_pods_have_named_are_not_kept_for_ever(world, monkeypatch):
    monkeypatch.setattr("volcano_core.engine.observing.lone_pods._MOST_HOMES", 3)
    for index in range(20):
        world.remove(agent(world, "p", f"q{index}" * 10_000))
    assert len(str(world.engine._observer.lone_pods._homes)) < 2000
