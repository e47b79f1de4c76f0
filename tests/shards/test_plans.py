"""Reading `sharding.yaml`, dividing the nodes, and handing them over."""

import json
import random

import pytest
from msgspec import convert
from msgspec.structs import replace

from volcano_core.admission.errors import Invalid
from volcano_core.controllers.shards.configuration import read_sharding
from volcano_core.controllers.shards.division import Candidate, divide, shard_writes
from volcano_core.controllers.shards.handover import claimed, status_write, usable
from volcano_core.objects.kinds import NODE_SHARD
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.shards import NodeShard, NodeShardSpec, NodeShardStatus
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_web.process.options import parse_options

NODES = {
    "a": Candidate({}, 0),
    "b": Candidate({"node.volcano.sh/warmup": "true"}, 0),
    "c": Candidate({"pool": "hot"}, 60),
    "d": Candidate({}, 65),
    "e": Candidate({}, 100),
}


def shard(name, desired="", in_use=""):
    return NodeShard(ObjectMeta(name, uid=name), NodeShardSpec([*desired]), NodeShardStatus([*in_use]))


def named(*shards):
    return {each.metadata.name: each for each in shards}


def policy(name, weight=0, **arguments):
    return {"name": name, "weight": weight, "arguments": arguments}


def text(*schedulers, **rest):
    """Each scheduler is its policies, or its fields. They are named s0, s1…"""
    entries = [each if isinstance(each, dict) else {"policies": each} for each in schedulers]
    return json.dumps({"schedulerConfigs": [{"name": f"s{i}", **e} for i, e in enumerate(entries)], **rest})


ONE, RATE = policy("node-limit", maxNodes=1), policy("allocation-rate")
DIVISIONS = {
    "ranges include their ends, and a gap belongs to nobody": (
        [[policy("allocation-rate", maxCPUUtil=0.6)], [policy("allocation-rate", minCPUUtil=0.7)]],
        ["abc", "e"],
    ),
    "with no arguments the range is all": ([[RATE]], ["abcde"]),
    "the busier first, and the next scheduler gets the rest": ([[RATE, ONE], []], ["e", "abcd"]),
    "weights decide": ([[RATE, policy("warmup", 2), ONE]], ["b"]),
    "another label": ([[policy("warmup", warmupLabel="pool", warmupLabelValue="hot"), ONE]], ["c"]),
    "minNodes takes no node from outside the range": (
        [[policy("allocation-rate", minCPUUtil=1), policy("node-limit", minNodes=3)]],
        ["e"],
    ),
    "the older fields": ([{"cpuUtilizationMax": 0.5, "preferWarmupNodes": True, "maxNodes": 1}], ["b"]),
    "zeros that a Go client writes beside policies": (
        [{"policies": [RATE], "cpuUtilizationMax": 0}],
        ["abcde"],
    ),
}


@pytest.mark.parametrize(("schedulers", "expected"), DIVISIONS.values(), ids=DIVISIONS)
def test_division(schedulers, expected):
    division = divide(read_sharding(text(*schedulers)).shards, NODES, {})
    assert ["".join(nodes) for nodes in division.values()] == expected


def test_among_equals_a_node_stays():
    assert divide(read_sharding(text([ONE])).shards, NODES, named(shard("s0", "d"))) == {"s0": ["d"]}


INVALID = {
    "schedulerConfigs: is required": "",
    "schedulerConfigs[0].policies[0].name: must be": text([policy("busy")]),
    "schedulerConfigs[0].policies[0].weight: should be": text([policy("warmup", -1)]),
    "schedulerConfigs[0].policies[0].arguments.maxNodes: unknown field": text([policy("warmup", maxNodes=1)]),
    "policies[0].arguments.maxCPUUtil: should be less": text([policy("allocation-rate", maxCPUUtil=60)]),
    "policies[0]: the least CPU": text([policy("allocation-rate", minCPUUtil=0.7, maxCPUUtil=0.6)]),
    "policies[0]: minNodes is above": text([policy("node-limit", minNodes=2, maxNodes=1)]),
    "schedulerConfigs[1].name: s0 is listed twice": text([], {"name": "s0"}),
    "schedulerConfigs[0].name: should match": text({"name": "Not A Name"}),
    "shardSyncPeriod: 'soon' is not": text([], shardSyncPeriod="soon"),
    "shardSyncPeriod: must be at least": text([], shardSyncPeriod="0"),
    "shardsyncperiod: unknown field": text([], shardsyncperiod="1m"),
}


@pytest.mark.parametrize("message", INVALID)
def test_an_invalid_configuration_names_its_field(message):
    with pytest.raises(Invalid) as caught:
        read_sharding(INVALID[message])
    assert message in str(caught.value)


def desire(name, nodes):
    return Patch(NODE_SHARD, "", name, {"spec": {"nodesDesired": [*nodes]}})


WRITES = {
    "none if nothing changed": ({"x": "ab"}, [shard("x", "ba")], []),
    "the loser first": (
        {"x": "ab", "y": ""},
        [shard("x", "a"), shard("y", "b")],
        [desire("y", ""), desire("x", "ab")],
    ),
    "a missing one": (
        {"x": ""},
        [],
        [Create(NODE_SHARD, {"metadata": {"name": "x"}, "spec": {"nodesDesired": []}})],
    ),
    "an unwanted one is emptied": ({}, [shard("x", "a", "a")], [desire("x", "")]),
    "and kept while in use": ({}, [shard("x", "", "a")], []),
    "and then deleted": ({}, [shard("x")], [Delete(NODE_SHARD, "", "x", "x")]),
}


@pytest.mark.parametrize(("division", "shards", "expected"), WRITES.values(), ids=WRITES)
def test_writes(division, shards, expected):
    assert shard_writes({name: [*nodes] for name, nodes in division.items()}, named(*shards)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_order_of_reads_and_writes_gives_two_schedulers_one_node(seed):
    choose, shards = random.Random(seed), named(*map(shard, "xyz"))
    using, unsent = {name: frozenset() for name in shards}, {}

    def step(name):
        if write := unsent.pop(name, None):
            shards[name] = replace(shards[name], status=convert(write.body["status"], NodeShardStatus))
        else:
            using[name] = usable(name, shards)
            unsent[name] = status_write(shards[name], claimed(name, shards), 0)
        assert sum(map(len, using.values())) == len(frozenset().union(*using.values()))

    for _ in range(500):
        name = choose.choice("xyz")
        if choose.random() < 0.2:  # The desires may overlap.
            shards[name] = replace(shards[name], spec=NodeShardSpec(choose.sample("abcd", 2)))
        step(choose.choice("xyz"))
    for name in "xxyyzz" * 5:
        step(name)
    desired = {node for each in shards.values() for node in each.spec.nodes_desired}
    assert (frozenset().union(*using.values()), any(unsent.values())) == (desired, False)


SECONDARY = "--secondary --components=scheduler"
BAD_OPTIONS = {
    "--secondary": "needs --components scheduler",
    f"{SECONDARY} --scheduler-name=second": "needs --scheduler-sharding-mode",
    f"{SECONDARY} --scheduler-sharding-mode=hard": "needs one --scheduler-name of its own",
    "--scheduler-name=agent-scheduler": "the main scheduler places",
    "--scheduler-sharding-name=agent-scheduler": "must differ",
    "--sharding-configmap=a/b --components=scheduler": "is for the controllers",
}


@pytest.mark.parametrize("given", BAD_OPTIONS)
def test_options_that_would_divide_nothing_are_refused(given, capsys):
    with pytest.raises(SystemExit):
        parse_options(given.split())
    assert BAD_OPTIONS[given] in capsys.readouterr().err
