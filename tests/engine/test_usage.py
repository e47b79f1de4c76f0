"""Placement by measured load, and rescheduling."""

import json
import math

import pytest
from msgspec.structs import replace

from tests.engine.world import World, configuration
from volcano_core.engine.decisions import EvictPod
from volcano_core.engine.model.gangs import Status
from volcano_core.engine.model.loads import NodeLoad
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.transaction import Transaction
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import OwnerReference
from volcano_core.objects.names import COOLDOWN_TIME, PREEMPTABLE

METRICS = {"type": "prometheus", "address": "http://prometheus.test"}


def monitored(actions, *plugins, **more):
    return json.dumps(json.loads(configuration(actions, *plugins)) | {"metrics": METRICS} | more)


def usage(**arguments):
    return {"name": "usage", "arguments": arguments}


def measure(world, **loads):
    """In percent: one figure for both, or CPU and memory."""
    pairs = {name: each if isinstance(each, tuple) else (each, each) for name, each in loads.items()}
    samples = {name: NodeLoad(cpu / 100, memory / 100, world.now) for name, (cpu, memory) in pairs.items()}
    world.engine.observe_loads(samples, world.now)


def cluster(plugin="usage", nodes="ab", actions="allocate, backfill"):
    world = World(monitored(actions, "gang", "priority", "predicates", plugin))
    for name in nodes:
        world.node(name, 10, "10Gi")
    return world


def sized(cpu, memory, cpu_limit=None, memory_limit=None):
    limits = {"cpu": cpu_limit or cpu, "memory": memory_limit or memory}
    return [{"name": "main", "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": limits}}]


def score(world):
    """Of the first node, for a pod that takes next to nothing."""
    world.engine.catch_up(world.now)
    task = world.engine.state.tasks[world.pod("probe", "none", "1m").metadata.uid]
    [plugin] = world.engine.policies.base.preferrers
    return round(sum(100 * each.weight * each.raw[0] for each in plugin.preferences(task)), 3)


def test_volcanos_worked_example():
    world = cluster(nodes="a")
    world.job("job", 2, containers=sized(2, "2Gi"))
    measure(world, a=50)
    state, scores = world.engine.state, [score(world)]
    tasks = list(state.gangs["default", "job"].tasks.values())
    for task in tasks:
        Transaction(state).move(task, Status.BINDING, state.nodes["a"])
        scores.append(score(world))
    state.move(tasks[0], Status.PENDING, None)
    assert [*scores, score(world)] == [250, 180, 96, 166]


ESTIMATES = {
    "a burst counts by its ratio": ({"burst_ratio": 0.5}, sized(1, "1Gi", 3, "3Gi"), 0, 415),
    "never more than the limit": ({"request_ratio": 1, "risk_factor": 3}, sized(1, "1Gi"), 60, 150),
    "best effort has fixed amounts": ({"be_cpu": 1000, "be_mem": 1024}, [{"name": "main"}], 0, 450),
    "as quantities too, and with the risk": ({"be_cpu": "1", "be_mem": "1Gi"}, [{"name": "main"}], 60, 140),
    "load stops at 1": ({"request_ratio": 1}, sized(9, "9Gi"), 70, 0),
}


@pytest.mark.parametrize(("estimator", "containers", "load", "expected"), ESTIMATES.values(), ids=ESTIMATES)
def test_estimates(estimator, containers, load, expected):
    world = cluster(usage(estimator=estimator), "a")
    measure(world, a=load)
    world.job("job", containers=containers)
    world.run()
    assert (world.bound("job"), score(world)) == (1, expected)


def test_an_estimate_is_of_the_capacity_and_lasts_until_monitoring_has_seen_the_pod():
    world = cluster(nodes="")
    status = {
        "allocatable": {"cpu": 5, "memory": "5Gi", "pods": 9},
        "capacity": {"cpu": 10, "memory": "10Gi"},
    }
    world.create(Node, "a", status=status)
    world.job("job", containers=sized(2, "2Gi"))
    world.run()
    scores = []
    for seconds in (0, 20, 20):
        world.run(seconds)
        measure(world, a=0)
        scores.append(score(world))
    assert scores == [430, 430, 500]


PLACES = {
    "the idlest node": ({}, {"a": 50, "b": 20}, 1, {"b": 1}),
    "a burst spreads before any new figures": ({}, {"a": 20, "b": 0}, 7, {"a": 2, "b": 5}),
    "a node without figures is not idle": ({}, {"b": 79}, 1, {"b": 1}),
    "nor is one with half of them": ({}, {"a": (0, math.nan), "b": 79}, 1, {"b": 1}),
    "but it takes what the others refuse": ({}, {"a": 81}, 1, {"b": 1}),
    "half of the figures can refuse": ({}, {"a": (90, math.nan)}, 1, {"b": 1}),
    "no figures stop nothing": ({}, {}, 1, {"a": 1}),
    "the threshold itself passes": ({}, {"a": 80, "b": 90}, 1, {"a": 1}),
    "estimates refuse nothing": ({}, {"a": 75, "b": 90}, 9, {"a": 9}),
    "own thresholds": ({"thresholds": {"mem": 30}}, {"a": (0, 40), "b": (70, 20)}, 1, {"b": 1}),
    "own weights": ({"memory.weight": 0}, {"a": (20, 0), "b": (10, 70)}, 1, {"b": 1}),
}


@pytest.mark.parametrize(("arguments", "loads", "pods", "expected"), PLACES.values(), ids=PLACES)
def test_places(arguments, loads, pods, expected):
    world = cluster(usage(**arguments))
    measure(world, **loads)
    world.job("job", pods, 1, "1Gi")
    world.run()
    assert world.spread() == expected


def test_a_refused_gang_says_why_and_sleeps_until_the_load_falls():
    world = cluster()
    measure(world, a=(90, 0), b=(0, 90))
    world.job("job")
    world.run()
    explanation = world.explain("job")
    assert explanation.summary == (
        "No node can take its pod: too high a measured CPU load on 1 node and "
        "too high a measured memory load on 1 node."
    )
    assert "1 the CPU load of the node exceeds the upper limit." in world.status("job").conditions[0].message
    assert world.run(200) == 0
    measure(world, a=90, b=10)
    world.run(0)
    assert world.spread() == {"b": 1}


def test_figures_count_for_five_minutes():
    world = cluster(nodes="a")
    measure(world, a=90)
    world.run(100)
    world.job("job")
    world.run(199)
    assert world.bound() == 0
    world.run(2)
    assert (world.bound(), score(world)) == (1, 0)


def test_nothing_is_evicted_for_a_node_that_is_too_busy():
    world = cluster(nodes="a", actions="allocate, preempt")
    world.job("low", 1, 10, priority="low")
    world.run()
    measure(world, a=95)
    world.job("high", 1, 10, priority="high")
    world.run()
    assert world.evicted() == []
    measure(world, a=50)
    world.run()
    assert world.bound("low", "high") == (0, 1)


def test_estimates_follow_the_nodes_as_those_come_and_go():
    world = cluster(nodes="b")
    measure(world, a=0, b=0)
    world.job("first", 2, containers=sized(2, "2Gi"))
    world.run(1)
    world.node("a", 10, "10Gi")
    world.job("second", 2, containers=sized(2, "2Gi"))
    world.run(1)
    assert world.spread("second") == {"a": 2}
    world.delete("second")
    assert score(world) == 500
    task = next(iter(world.engine.state.gangs["default", "first"].tasks.values()))
    assert world.engine.dispatch.ranker(task.queue).ranked(task, When.NOW).round().tolist() == [500, 360]


@pytest.mark.parametrize("plugin", ["usage", "numa-aware", "deviceshare"])
def test_a_limit_too_large_to_read_stops_nothing(plugin):
    world = cluster(plugin)
    measure(world, a=0, b=0)
    world.job("job", containers=sized(1, "1Gi", memory_limit="10e9999"))
    world.run()
    assert world.bound() == 1


def test_estimates_last_until_there_are_newer_figures():
    world = cluster(nodes="a")
    measure(world, a=0)
    world.job("job", 2, containers=sized(2, "2Gi"))
    world.run(200)
    world.node("b", 10, "10Gi")
    assert score(world) == 360


def rescheduling(params=None, **arguments):
    limits = {"thresholds": {"cpu": 20, "memory": 20}, "targetThresholds": {"cpu": 50, "memory": 50}}
    strategy = {"name": "lowNodeUtilization", "params": limits | (params or {})}
    return {"name": "rescheduling", "arguments": {"interval": "1m", "strategies": [strategy], **arguments}}


def owned(world, pod):
    owners = [OwnerReference(kind="Job", controller=True)]
    world.put(replace(pod, metadata=replace(pod.metadata, owner_references=owners)))


def lopsided(jobs, loads, plugin=None, other=None, **more):
    """All jobs run on node a, and node b joins afterwards."""
    world = World(
        monitored("allocate, shuffle", "gang", "predicates", "cdp", plugin or rescheduling(), **more)
    )
    world.node("a", 10, "10Gi", 1)
    for name, options in jobs.items():
        world.job(name, **options)
    for pod in world.pods():
        if "bare" not in pod.metadata.labels:
            owned(world, pod)
    world.run()
    world.node("b", **{"cpu": 10, "memory": "10Gi"} | (other or {}))
    measure(world, **loads)
    world.run(59)
    assert world.evicted() == []
    world.run(2)
    return world


ELASTIC = {"job": {"replicas": 8, "min": 1}}
SKEWED = {"a": (70, 30), "b": 0}
TWO = ["job-w-6", "job-w-7"]
TIGHT = {"a": 90, "b": 15}
NO_FIT = {"plugin": rescheduling({"nodeFit": False})}
NO_WHOLE = [{"name": "shuffle", "arguments": {"allowWholeBundle": False}}]
MOVES = {
    "until the node is at its target": (ELASTIC, SKEWED, {}, TWO),
    "or the next would take the low node over it": (ELASTIC, TIGHT, {"other": {"cpu": 4}}, TWO[1:]),
    "or, without nodeFit, the headroom is spent": (ELASTIC, TIGHT, {"other": {"cpu": 4}, **NO_FIT}, TWO),
    "a pod that would overload any node stays": ({"job": {"cpu": 9}}, {"a": 90, "b": 0}, {}, []),
    "and one that nothing would create again": ({"job": {"cpu": 2, "labels": {"bare": ""}}}, SKEWED, {}, []),
    "no node is low": (ELASTIC, {"a": 90, "b": (10, 20)}, {}, []),
    "no node is high": (ELASTIC, {"a": 50, "b": 0}, {}, []),
    "a node without figures is not low": (ELASTIC, {"a": 90}, {}, []),
    "nor is a cordoned one": (ELASTIC, SKEWED, {"other": {"unschedulable": True}}, []),
    "a gang goes whole": ({"job": {"replicas": 3}}, SKEWED, {}, ["job-w-0", "job-w-1", "job-w-2"]),
    "unless that is forbidden": ({"job": {"replicas": 3}}, SKEWED, {"configurations": NO_WHOLE}, []),
    "a pod that would fit no low node stays": ({"job": {"gpu": 1}}, SKEWED, {}, []),
    "but for nodeFit": ({"job": {"gpu": 1}}, SKEWED, NO_FIT, ["job-w-0"]),
    "a shield holds": ({"job": {"annotations": {PREEMPTABLE: "false"}}}, SKEWED, {}, []),
    "a group's too": ({"job": {"group_annotations": {PREEMPTABLE: "false"}}}, SKEWED, {}, []),
    "a veto holds": ({"job": {"annotations": {COOLDOWN_TIME: "1h"}}}, SKEWED, {}, []),
    "the lower quality first": (
        {"firm": {"containers": sized(2, "1Gi")}, "loose": {"cpu": 2}},
        SKEWED,
        {},
        ["loose-w-0"],
    ),
    "other queues are left alone": (ELASTIC, SKEWED, {"plugin": rescheduling(queueSelector=["batch"])}, []),
    "and other labels": (
        {"one": {"cpu": 2}, "two": {"cpu": 2, "labels": {"work": "offline"}}},
        SKEWED,
        {"plugin": rescheduling(labelSelector={"work": "offline"})},
        ["two-w-0"],
    ),
}


@pytest.mark.parametrize(("jobs", "loads", "options", "expected"), MOVES.values(), ids=MOVES)
def test_rescheduling(jobs, loads, options, expected):
    assert lopsided(jobs, loads, **options).evicted() == expected


def test_averages_that_do_not_show_its_evictions_yet_cause_no_more():
    world = lopsided({f"job{index}": {} for index in range(8)}, SKEWED)
    for _ in range(14):
        measure(world, **SKEWED)
        world.run(60)
    assert len(world.evicted()) == 2
    measure(world, **SKEWED)
    world.run(120)
    assert len(world.evicted()) == 4


def test_a_job_that_overloads_every_node_is_moved_ever_less_often():
    world = lopsided({"job": {}}, {"a": 90, "b": 0})
    for _ in range(8 * 15):
        if not world.pods("job"):
            owned(world, world.pod("job-w-0", "job"))
            world.run(1)
        measure(world, **{"a": 0, "b": 0} | dict.fromkeys(world.spread(), 90))
        world.run(240)
    assert len(world.evicted()) == 6


def test_rescheduling_tells_pods_of_one_name_apart_and_says_why():
    world = lopsided({"job": {"cpu": 2}}, {"a": 0, "b": 0})
    world.job("job", 1, 9, namespace="other")
    world.run()
    measure(world, a=70, b=30, c=0)
    world.node("c", 10, "10Gi")
    world.run(60)
    assert [(each.pod.metadata.key, each.action, each.why) for each in world.decided(EvictPod)] == [
        (("default", "job-w-0"), "shuffle", "node a was overloaded while others were nearly idle")
    ]


def with_metrics(**metrics):
    return monitored("allocate", "usage", metrics=metrics)


PROBLEMS = {
    "usage: argument thresholds.cpu must be from 0 to 100": monitored(
        "allocate", usage(thresholds={"cpu": 120})
    ),
    "usage: unknown argument thresholds.memory": monitored("allocate", usage(thresholds={"memory": 5})),
    "usage: argument thresholds must be a map": monitored("allocate", usage(thresholds=5)),
    "usage: argument estimator.be_mem must be a quantity": monitored(
        "allocate", usage(estimator={"be_mem": [1]})
    ),
    "usage has no effect without the key metrics": configuration("allocate", "usage"),
    "rescheduling has no effect without the action shuffle": monitored("allocate", rescheduling()),
    "unknown strategy 'offlineOnly'": monitored(
        "allocate, shuffle", rescheduling(strategies=[{"name": "offlineOnly"}])
    ),
    "argument strategies[0].params.thresholds.pods has no effect": monitored(
        "allocate, shuffle", rescheduling({"thresholds": {"pods": 5}})
    ),
    "metrics: type must be one of": with_metrics(type="influx"),
    "metrics: address must be a URL": with_metrics(address="prometheus:9090"),
    "metrics: argument interval must be a duration": with_metrics(**METRICS, interval=30),
    "metrics: unknown argument tls.verify": with_metrics(**METRICS, tls={"verify": True}),
}


@pytest.mark.parametrize(("problem", "text"), PROBLEMS.items(), ids=PROBLEMS)
def test_wrong_settings_are_named(problem, text):
    assert problem in World(text).engine.policies.problems[0]


def test_a_policy_may_use_the_global_metrics():
    world = World(monitored("allocate"), policies={"calm": configuration("allocate", "usage")})
    assert (world.engine.policies.problems, world.engine.policies.metrics.interval) == ([], 30)
