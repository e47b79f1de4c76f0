"""Reservations where amounts do not say it all, where tenants crowd or mislead, and in a large cluster."""

import pytest

from tests.engine.claims import Yard, exactly
from tests.engine.test_reservations import HOUR, SOON, blocked, lasting, maintained, starts_in
from tests.engine.test_shared_cards import card, vgpu, vgpu_node
from tests.engine.world import World
from volcano_core.engine.reserving import planner, shortlists, stand_ins
from volcano_core.objects.jobs import Job
from volcano_core.objects.quantities import GPU

ZONE = "topology.kubernetes.io/zone"


def avoiding(key):
    term = {"labelSelector": {"matchLabels": {"noisy": "yes"}}, "topologyKey": key}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def with_devices(world):
    world.gpus("n", 2)
    return lambda name, large, **job: world.ask(name, exactly(2 if large else 1), **job)


def with_vgpus(world):
    vgpu_node(world, "n", card("GPU-a"))

    def submit(name, large, **job):
        container = {"name": "main", "resources": {"limits": vgpu(1, 16000 if large else 8000, 0)}}
        world.job(name, cpu=None, containers=[container], **job)

    return submit


def with_ports(world):
    world.node("n")

    def submit(name, large, **job):
        numbers = [80, 81] if large else [80 if name == "first" else 81]
        ports = [{"containerPort": each, "hostPort": each} for each in numbers]
        world.job(name, cpu=None, containers=[{"name": "main", "ports": ports}], **job)

    return submit


def with_anti_affinity(world):
    world.node("n")
    rules = {True: avoiding("kubernetes.io/hostname"), False: {"labels": {"noisy": "yes"}}}
    return lambda name, large, **job: world.job(name, **rules[large], **job)


@pytest.mark.parametrize("setup", [with_devices, with_vgpus, with_ports, with_anti_affinity])
def test_what_is_no_amount_is_set_aside_too(setup):
    world = Yard(SOON.replace("NodeLockEnable: true", "NodeLockEnable: false"))
    submit = setup(world)
    submit("first", False, **lasting("1h"))
    world.run()
    submit("big", True)
    world.run(10)
    submit("long", False)
    world.job("unrelated")
    world.run()
    submit("short", False, **lasting("5m"))
    world.run()
    assert (world.bound("long", "short", "unrelated"), starts_in(world, "big")) == ((0, 1, 1), 60)
    world.delete("first")
    world.delete("short")
    world.run()
    assert world.bound("big", "long") == (1, 0)


@pytest.mark.parametrize(("estimate", "minutes"), [("1h", 60), (None, None)])
def test_a_holder_whose_nodes_are_free_is_not_promised_a_start(estimate, minutes):
    world = World(SOON)
    world.node("small", 1, labels={ZONE: "a"})
    world.job("first", labels={"noisy": "yes"}, **lasting(estimate))
    world.run()
    world.node("large", 8, labels={ZONE: "a"})
    world.job("big", cpu=8, **avoiding(ZONE))
    world.run(10)
    assert starts_in(world, "big") == minutes


@pytest.mark.parametrize("conf", [SOON, None], ids=["holder", "no holder"])
def test_maintenance_ends_in_its_turn_among_the_jobs(conf):
    world = World(conf)
    world.node("other", 1)
    world.job("lengthy", **lasting("100h"))
    world.run()
    maintained(world, "n", start=0, end=HOUR)
    world.job("big", cpu=16)
    world.run(10)
    assert starts_in(world, "big") == 60


def test_a_job_that_was_let_in_lets_no_others_in():
    world = blocked()
    world.job("guest", gpu=1, **lasting("50m"))
    world.run(60)
    world.finish("first0")
    world.job("next", gpu=1, **lasting("40m"))
    world.run()
    assert world.bound("guest", "next") == (1, 0)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_namespace_is_not_believed_while_a_job_of_it_is_far_overdue(restarts):
    world = blocked("10h")
    world.job("liar", namespace="sly", **lasting("1m"))
    world.run(HOUR)
    if restarts:
        world.restart()
    world.job("again", gpu=1, namespace="sly", **lasting("1m"))
    world.job("honest", gpu=1, namespace="other", **lasting("2h"))
    world.run()
    assert world.bound("liar", "again", "honest") == (1, 0, 1)
    world.finish("liar")
    world.run(600)
    assert world.bound("again") == 1


def test_an_equal_job_does_not_take_the_room_of_a_gang_that_waits_for_quota():
    world = World(SOON)
    world.queue("team", capability={GPU: 4}, priority=1)
    for name in "ab":
        world.node(name, 16, gpu=4)
    world.job("first", gpu=4, queue="team", nodeSelector={"kubernetes.io/hostname": "a"}, **lasting("1h"))
    world.run()
    on_b = {"nodeSelector": {"kubernetes.io/hostname": "b"}}
    world.job("big", gpu=4, queue="team", **on_b)
    world.run(10)
    world.job("twin", gpu=4, **on_b)
    world.run()
    world.finish("first")
    world.run()
    assert world.bound("big", "twin") == (1, 0)


def pinned(world, name, namespace, estimate=None):
    """A gang that waits for a node of its own."""
    place = {"nodeSelector": {"kubernetes.io/hostname": name}}
    world.node(name, 16, gpu=4)
    world.job(f"on-{name}", gpu=2, namespace="services", **place, **lasting(estimate))
    world.run()
    world.job(name, gpu=4, namespace=namespace, **place)
    world.run(10)


def holders(world):
    return {each.gang.key[1] for each in world.engine.state.reservations.values()}


def test_a_place_that_comes_free_goes_to_the_longest_wait():
    world = World(SOON)
    for index in range(10):
        pinned(world, f"g{index}", f"tenant{index}", "10h")
    assert holders(world) == {f"g{index}" for index in range(8)}
    world.finish("on-g0")
    world.run()
    assert holders(world) == {f"g{index}" for index in range(1, 9)}


def test_a_gang_behind_endless_work_does_not_keep_its_place_for_ever():
    world = World(SOON)
    pinned(world, "stuck", "default")
    pinned(world, "next", "default")
    assert holders(world) == {"stuck"}
    world.run(25 * HOUR)
    assert holders(world) == {"next"}


@pytest.mark.parametrize(("queue", "widest"), [("default", 210), ("pinned", 400)])
def test_a_plan_in_a_large_cluster_looks_at_few_gangs_unless_it_must(monkeypatch, queue, widest):
    monkeypatch.setattr(shortlists, "_MANY_GANGS", 100)
    looked, endings = [], planner.endings
    monkeypatch.setattr(
        planner, "endings", lambda state, some: looked.append(len(some)) or endings(state, some)
    )
    world = World(SOON)
    world.queue("pinned")
    for index in range(400):
        world.node(f"n{index:03}", gpu=4, labels={ZONE: "a" if index in (0, 399) else f"z{index}"})
        world.job(f"on{index}", gpu=4, **lasting("1h"))
    world.run()
    together = {"labelSelector": {"matchLabels": {"big": "yes"}}, "topologyKey": ZONE}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}}
    rules = {"labels": {"big": "yes"}, "affinity": affinity} if queue == "pinned" else {}
    world.job("big", 2, gpu=4, queue=queue, **rules)
    world.run(10)
    assert (holders(world), starts_in(world, "big")) == ({"big"}, 60)
    assert widest / 3 < max(looked) <= widest


def test_a_gang_whose_priority_is_raised_while_it_is_overdue_gets_the_room():
    world = blocked()
    world.job("urgent", gpu=4)
    world.run(10)
    assert world.engine.state.reservations["default"].gang.key[1] == "big"
    world.group("urgent", priorityClassName="high", minResources={"cpu": 1, GPU: 4})
    world.run()
    assert world.engine.state.reservations["default"].gang.key[1] == "urgent"


@pytest.mark.parametrize(("tasks", "made"), [(2, 20), (50, 0)])
def test_a_trial_makes_a_bounded_number_of_pods_for_a_job_of_many_tasks(monkeypatch, tasks, made):
    monkeypatch.setattr(stand_ins, "_MOST", 10)
    world = World()
    task = {"replicas": 10, "template": {"spec": {"containers": [{"name": "main"}]}}}
    job = world.create(
        Job, "wide", "default", spec={"tasks": [task | {"name": f"t{n}"} for n in range(tasks)]}
    )
    world.group(job.group_name, 10)
    state = world.engine.state
    assert len(stand_ins.stand_ins(state, state.gangs["default", job.group_name])) == made
