"""The plugins resource-strategy-fit and task-topology."""

import pytest

from tests.engine.world import World, configuration
from volcano_core.engine.decisions import TellGroup
from volcano_core.engine.model.nodes import When
from volcano_core.objects.quantities import GPU

TYPE, WEIGHTS = "volcano.sh/resource-strategy-scoring-type", "volcano.sh/resource-strategy-weight"
MOST = {"type": "MostAllocated"}


def fit(**arguments):
    return {"name": "resource-strategy-fit", "arguments": arguments}


def scores(world, pod):
    world.engine.catch_up(world.now)
    task = world.engine.state.tasks[pod.metadata.uid]
    return world.engine.dispatch.ranker(task.queue).ranked(task, When.NOW).tolist()


SCORES = {
    "binpack": ("binpack", {}, [62.5, 25]),
    "the defaults": (fit(), {}, [375, 750]),
    "binpack's arithmetic": (fit(resources={"cpu": MOST, "memory": MOST}), {}, [625, 250]),
    "mixed": (fit(resources={"cpu": MOST | {"weight": 3}, "memory": {}}), {}, [687.5, 375]),
    "a name beats a prefix": (fit(resources={"cp*": {}, "cpu": MOST}), {}, [750, 250]),
    "the longest prefix wins": (fit(resources={"c*": {}, "cp*": MOST}), {}, [750, 250]),
    "the pod's own": (fit(), {TYPE: "MostAllocated", WEIGHTS: '{"cpu": 2}'}, [750, 250]),
    "its weights are missing": (fit(), {TYPE: "MostAllocated"}, [0, 0]),
    "its weights are wrong": (fit(), {TYPE: "MostAllocated", WEIGHTS: '{"cpu": "x"}'}, [0, 0]),
    "scarce resources": (
        fit(
            resourceStrategyFitWeight=0,
            sra={"enable": True, "resources": f"{GPU}, a.io/fpga", "weight": 2, "resourceWeight": {GPU: 3}},
        ),
        {},
        [200, 50],
    ),
    "not enabled": (fit(sra={"resources": GPU}), {}, [375, 750]),
}


@pytest.mark.parametrize(("plugin", "annotations", "expected"), SCORES.values(), ids=SCORES)
def test_scores(plugin, annotations, expected):
    world = World(configuration("allocate", plugin))
    world.node("a", 8, "16Gi")
    world.node("b", 8, "16Gi", gpu=1)
    world.pod("there", None, 4, "4Gi", nodeName="a")
    world.group("j")
    assert scores(world, world.pod("p", "j", 2, "4Gi", annotations=annotations)) == pytest.approx(expected)
    assert world.engine.policies.problems == []


WRONG = {
    "resources.cpu.type must be MostAllocated or LeastAllocated": fit(resources={"cpu": {"type": "Most"}}),
    "resources.cpu.weight must be at least 1": fit(resources={"cpu": {"weight": 0}}),
    "resources.* must be a name, or a prefix": fit(resources={"*": MOST}),
    "resources must be a map": fit(resources="cpu"),
    "unknown argument sra.resourceWeight.cpu": fit(sra={"resourceWeight": {"cpu": 1}}),
    "proportional.enable must be true or false": fit(proportional={"enable": "perhaps"}),
    "task-topology.weight must be a": {"name": "task-topology", "arguments": {"task-topology.weight": "x"}},
}


@pytest.mark.parametrize("expected", WRONG)
def test_a_wrong_argument_is_named(expected):
    [problem] = World(configuration("allocate", WRONG[expected])).engine.policies.problems
    assert expected in problem


def test_idle_gpus_keep_their_proportion_of_cpu_and_memory():
    ratios = {f"{GPU}.cpu": 4, f"{GPU}.memory": 8}
    plugin = fit(proportional={"enable": True, "resources": GPU, "resourceProportion": ratios})
    world = World(configuration("allocate", plugin))
    world.node("a", 10, "20G", gpu=2)
    world.job("large", memory="4001M")
    world.job("small", 3, min=1)
    world.run()
    assert world.bound("large", "small") == (0, 2)
    assert f"kept for idle {GPU}" in world.told("large")
    world.job("training", gpu=1)
    world.run()
    assert world.bound("large", "small", "training") == (1, 3, 1)


def training(affinity="", anti_affinity="", order="", cpu=8, other="nodeorder", minimum=6):
    topology = {"name": "task-topology", "arguments": {"task-topology.weight": 10}}
    world = World(configuration("allocate", "gang", topology, other))
    for name in "abc":
        world.node(name, cpu)
    rules = {"affinity": affinity, "anti-affinity": anti_affinity, "task-order": order}
    world.group("j", minimum, annotations={f"volcano.sh/task-topology-{k}": v for k, v in rules.items()})
    for role, count in (("ps", 2), ("worker", 4)):
        for index in range(count):
            world.pod(f"j-{role}-{index}", "j", role=role)
    return world


def layout(world):
    world.run()
    on = {}
    for pod in world.live():
        on[pod.spec.node_name] = on.get(pod.spec.node_name, "") + pod.metadata.name[2]
    return sorted("".join(sorted(roles)) for roles in on.values())


LAYOUTS = {
    "together": ({"affinity": "ps,worker;ps;worker"}, ["ppwwww"]),
    "each server with its workers": ({"affinity": "ps, worker", "anti_affinity": "ps"}, ["pww"] * 2),
    "one pod at a time": ({"affinity": "ps,worker", "anti_affinity": "ps", "minimum": 1}, ["pww"] * 2),
    "roles apart": ({"anti_affinity": "ps,worker", "other": "binpack"}, ["pp", "wwww"]),
    "it never filters": ({"anti_affinity": "worker;ps", "cpu": 2}, ["pw", "pw", "ww"]),
}


@pytest.mark.parametrize(("rules", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_task_topology(rules, expected):
    assert layout(training(**rules)) == expected


def test_a_bucket_scores_by_how_much_of_it_a_node_would_hold():
    world = training("ps,worker", other="gang")
    world.node("a", 2)
    world.node("b", 3)
    assert scores(world, world.pods()[0]) == pytest.approx([1000 * 2 / 6, 1000 * 3 / 6, 1000])


def test_the_task_order_decides_who_gets_scarce_room():
    assert layout(training("ps,worker", order="worker,ps", cpu=1, minimum=1)) == ["w"] * 3


def test_a_replacement_joins_its_bucket():
    world = training("ps,worker", "ps")
    world.run()
    world.remove(world.pods()[1])
    world.pod("j-ps-1", "j", role="ps")
    assert layout(world) == ["pww"] * 2


@pytest.mark.parametrize(
    ("written", "why"),
    [("ps,chief", "there is no task chief"), ("ps,ps", "it repeats"), ("ps;" * 257, "more than 256 tasks")],
    ids=["unknown", "repeated", "too many"],
)
def test_a_wrong_role_turns_the_rules_off_and_is_reported(written, why):
    world = training(written)
    assert layout(world) == layout(training())
    [event] = world.decided(TellGroup)
    assert event.reason == "RuleNotEnforced" and why in event.message
