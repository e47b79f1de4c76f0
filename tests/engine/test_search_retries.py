"""A search for victims that failed is repeated as soon as what stood in its way has gone."""

from tests.engine.test_reservations import ENTRY, maintained
from tests.engine.world import World, helm

PREEMPTING = helm("allocate, preempt").replace("tiers:", f"tiers:\n- plugins: [{ENTRY}]")


def test_after_a_reservation_lapses():
    world = World(PREEMPTING)
    world.queue("other")
    world.node("n", 16)
    world.job("low", cpu=8, queue="other", priority="low")
    world.run()
    world.job("big", cpu=16, namespace="first")
    world.run(10)
    world.job("urgent", cpu=12, queue="other", priority="high")
    world.run()
    world.remove(world.pods("big")[0])
    while "first" in world.engine.state.reservations:
        assert world.evicted() == []
        world.run(5)
    assert world.bound("urgent") == 1


def test_after_maintenance_ends():
    world = World(PREEMPTING)
    world.node("n", 16)
    world.job("low", cpu=16, priority="low")
    world.run()
    maintained(world, "n", start=0, end=60)
    world.job("urgent", cpu=16, priority="high")
    world.run(59)
    assert world.evicted() == []
    world.run(2)
    assert world.bound("urgent") == 1
