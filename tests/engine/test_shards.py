"""An engine that has only some of the nodes, and only some of the gangs."""

import pytest

from tests.engine.world import World
from volcano_core.engine import decisions
from volcano_core.engine.observing.remit import Remit
from volcano_core.objects.shards import NodeShard, ShardMode, ShardUse

HARD, SOFT, NONE = ShardMode.HARD, ShardMode.SOFT, ShardMode.NONE


def sharded(remit, **shards):
    world = World(remit=remit)
    for name in "abc":
        world.node(name, cpu=2)
    use(world, **shards)
    return world


def use(world, **shards):
    world.engine.state.shards.use({name: frozenset(nodes) for name, nodes in shards.items()})


MODES = {
    "hard keeps to its shard": (HARD, HARD, {"b": 2, "c": 1}),
    "soft fills its shard first": (SOFT, SOFT, {"b": 2, "c": 2}),
    "none ignores it": (HARD, NONE, {"a": 1, "b": 2}),
}


@pytest.mark.parametrize(("mode", "agent_mode", "expected"), MODES.values(), ids=MODES)
def test_modes(mode, agent_mode, expected):
    remit = Remit(shard=ShardUse("main", mode), agent_shard=ShardUse("agents", agent_mode))
    world = sharded(remit, main="b", agents="c")
    world.pod("agent", None, schedulerName="agent-scheduler")
    world.run()
    world.job("j", 3, min=1)
    world.run()
    assert world.spread() == expected


def test_a_gang_that_waits_for_nodes_starts_when_its_shard_gains_one():
    world = sharded(Remit(shard=ShardUse("main", HARD)), main="a")
    world.job("j", 3)
    world.run()
    assert "2 node isn't in scheduler node shard" in world.status("j").conditions[-1].message
    use(world, main="ac")
    world.run()
    assert set(world.spread()) == {"a", "c"}


def test_a_node_is_busy_until_the_cluster_shows_the_pod_on_it():
    world = sharded(Remit(shard=ShardUse("main", HARD)), main="a")
    world.job("j")
    cycle, shards = world.engine.cycle(world.now), world.engine.state.shards
    assert shards.still_binding("main", "abz") == {"a"}
    world.carry_out(cycle.decisions)
    assert shards.still_binding("main", "abz") == set()


@pytest.mark.parametrize("name", ["volcano", "second"])
def test_each_writes_only_to_its_own_gangs_and_counts_all_in_their_queue(name):
    world = sharded(Remit((name,), shard=ShardUse(name, HARD), secondary=name == "second"), **{name: "ab"})
    other = "second" if name == "volcano" else "volcano"
    world.queue("default", capability={"cpu": 2})
    world.job("theirs", schedulerName=other, nodeName="c")
    world.job("theirs-waiting", schedulerName=other)
    world.job("ours", 2, min=1, schedulerName=name)
    world.create(NodeShard, other), world.create(NodeShard, name)
    world.run()
    assert world.bound("ours", "theirs-waiting") == (1, 0)
    assert {each.group.name for each in world.decided(decisions.SetGroupStatus)} == {"ours"}
