"""Behaviour that Volcano's users count on, under its customary configuration."""

import pytest

from tests.engine.tenants import Tenants
from tests.engine.world import helm, resources
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import OwnerReference
from volcano_core.objects.names import CONTROL_PLANE
from volcano_core.objects.podgroups import PodGroup

EVICTING = helm("enqueue, allocate, backfill, reclaim, preempt")
WITH_SLA = EVICTING.replace("  - name: conformance\n", "  - name: conformance\n  - name: sla\n")


@pytest.mark.parametrize(
    ("priority", "replicas", "admitted", "running"),
    [("high", 8, True, (0, 8, 8)), ("low", 8, False, (8, 8, 0)), ("high", 12, False, (8, 8, 0))],
    ids=["it outranks enough", "it outranks nobody", "it outranks too little"],
)
def test_overcommit_admits_a_job_on_room_that_it_may_preempt(priority, replicas, admitted, running):
    world = Tenants(helm("enqueue, allocate, preempt").replace("  - name: proportion\n", ""), cpu=16)
    world.queue("other")
    world.start("own", 8, priority="low")
    world.start("theirs", 8, priority="low", queue="other")
    world.submit("new", replicas, priority=priority)
    world.run()
    assert ("new" in world.admitted(), world.running("own", "theirs", "new")) == (admitted, running)


@pytest.mark.parametrize("control_plane", ["none", "idle", "with a daemon"])
def test_proportion_reclaims_where_other_schedulers_fill_the_cluster(control_plane):
    world = Tenants(EVICTING, cpu=16)
    if control_plane != "none":
        world.node("control-plane", 4, taints=[{"key": CONTROL_PLANE, "effect": "NoSchedule"}])
    if control_plane == "with a daemon":
        world.pod("network", None, 1, nodeName="control-plane", schedulerName="default-scheduler")
    world.pod("foreign", None, 12, nodeName="n", schedulerName="default-scheduler")
    for name, replicas, running in (
        ("a", 2, [0, 0, 0, 2]),
        ("b", 2, [0, 0, 2, 2]),
        ("c", 1, [0, 1, 1, 2]),
        ("d", 1, [1, 1, 1, 1]),
    ):
        world.queue(name)
        world.submit(name, replicas, min=1, queue=name)
        world.run(30)
        assert sorted(world.running(*"abcd")) == running
    world.queue("e")
    world.submit("e", queue="e")
    world.run(600)
    assert len(world.evicted()) == 2


@pytest.mark.parametrize(("waiting_time", "winner"), [("3s", "fast"), ("1h", "slow")])
def test_an_overdue_job_keeps_its_room_even_if_it_can_never_fit(waiting_time, winner):
    world = Tenants(WITH_SLA, cpu=4)
    for name, replicas, time in (("huge", 8, waiting_time), ("slow", 4, "1h"), ("fast", 4, "30m")):
        world.submit(name, replicas, group_annotations={"sla-waiting-time": time})
        world.run(10)
    world.delete("huge")
    world.run()
    assert world.bound(winner) == 4


@pytest.mark.parametrize(("owners", "phase"), [([], "Unknown"), ([JOB], "Running")], ids=["bare", "a Job's"])
def test_a_group_that_has_lost_a_member(owners, phase):
    world = Tenants(cpu=4)
    world.start("g", 2)
    references = [
        OwnerReference(api_version=k.api_version, kind=k.name, name="g", controller=True) for k in owners
    ]
    world.edit(world.objects[PodGroup, "default", "g"], owner_references=references)
    world.remove(world.pods("g")[0])
    world.run()
    assert world.status("g").phase == phase
    world.pod("g-w-0", "g")
    world.run()
    assert world.status("g").phase == "Running"


@pytest.mark.parametrize(
    ("members", "needs", "phase"), [(0, {}, "Running"), (1, {}, "Inqueue"), (0, resources(1), "Inqueue")]
)
def test_an_empty_group_runs_if_it_asks_for_nothing(members, needs, phase):
    world = Tenants(cpu=4)
    world.group("g", members, minResources=needs)
    world.run()
    assert world.status("g").phase == phase
    world.restart()
    world.run()
    assert world.status("g").phase == phase
    world.pod("g-0", "g", 5)
    world.run()
    assert world.status("g").phase == "Inqueue"
