"""Which node a pod gets, which pods and nodes are this scheduler's, and absurd sizes."""

import pytest
from msgspec.structs import replace

from tests.engine import rules
from tests.engine.world import HELM, World, configuration, resources
from volcano_core.engine.decisions import BindPod
from volcano_core.engine.model.nodes import When
from volcano_core.engine.observing.remit import Remit
from volcano_core.engine.reporting import insight
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.podgroups import PodGroupSpec

WEB = {"app": "web"}
HUGE = 2**31 - 1


def scores(plugin, **asks):
    """Of a node that is partly used, and of an empty one."""
    world = World(configuration("allocate", "gang", plugin))
    for name in "ab":
        world.node(name, 8, "16Gi", 8)
    world.pod("other", None, 4, "4Gi", nodeName="a")
    world.group("g", 2)
    pod = world.pod("g-0", "g", **asks)
    world.run()
    task = world.engine.state.tasks[pod.metadata.uid]
    return world.engine.dispatch.ranker(task.queue).ranked(task, When.NOW).tolist()


@pytest.mark.parametrize(
    ("arguments", "asks", "expected"),
    [
        ({}, {"cpu": 2, "memory": "4Gi"}, [62.5, 25]),
        ({}, {"cpu": 2}, [75, 25]),
        ({}, {"cpu": 2, "gpu": 8}, [75, 25]),
        ({"binpack.weight": 10, "binpack.cpu": 3}, {"cpu": 2, "memory": "4Gi"}, [687.5, 250]),
        (
            {"binpack.resources": "nvidia.com/gpu", "binpack.resources.nvidia.com/gpu": 4},
            {"cpu": 2, "gpu": 8},
            [95, 85],
        ),
    ],
)
def test_binpack(arguments, asks, expected):
    assert scores({"name": "binpack", "arguments": arguments}, **asks) == pytest.approx(expected)


def test_by_default_gpus_are_packed_and_other_work_keeps_off_their_nodes():
    world = World()
    for name in "abc":
        world.node(name, 64, gpu=8)
    world.node("plain", 8)
    for index in range(8):
        world.job(f"small{index}", gpu=1)
        world.run()
    world.job("cpus", 4)
    world.job("whole", 2, gpu=8)
    world.run()
    assert world.spread() == {"a": 8, "b": 1, "c": 1, "plain": 4}


def test_equal_state_gives_an_equal_plan():
    plans = []
    for order in (1, -1):
        world = World(HELM)
        for name in "abc"[::order]:
            world.node(name)
        for name in "xyz"[::order]:
            world.job(name, 3, 2)
        world.run()
        plans.append([(each.pod.metadata.name, each.node) for each in world.decided(BindPod)])
    assert plans[0] == plans[1]
    assert plans[0][0] == ("x-w-0", "a")


SIDECAR = {"name": "proxy", "restartPolicy": "Always", "ports": [{"hostPort": 80}]}
ON_HOST = [{"name": "main", "ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": 1}}}]

# The node, a pod that runs on it, the pod that asks, why it is refused, and the switch that lets it in.
FILTERS = {
    "cordon": ({"unschedulable": True}, {}, {}, "node(s) were unschedulable", None),
    "pod count": ({"pods": 1}, {}, {}, "node(s) pod number exceeded", None),
    "a resource that the node lacks": ({}, {}, {"gpu": 1}, "Insufficient nvidia.com/gpu", None),
    "overhead": ({}, {"overhead": {"cpu": 7}}, {}, "Insufficient cpu", None),
    "selector": (
        {},
        {},
        {"nodeSelector": {"a": "b"}},
        "node(s) didn't match Pod's node affinity/selector",
        "NodeAffinity",
    ),
    "taint": ({"taints": [rules.taint("t")]}, {}, {}, "node(s) had untolerated taint t", "TaintToleration"),
    "a sidecar's port, against the host's network": (
        {},
        {"initContainers": [SIDECAR]},
        {"hostNetwork": True, "containers": ON_HOST},
        "node(s) didn't have free ports for the requested pod ports",
        "NodePorts",
    ),
    "affinity": (
        {},
        {},
        {"affinity": rules.near(rules.term())},
        "node(s) didn't match pod affinity rules",
        "PodAffinity",
    ),
    "anti-affinity": (
        {},
        {"labels": WEB},
        {"affinity": rules.apart(rules.term())},
        "node(s) didn't match pod anti-affinity rules",
        "PodAffinity",
    ),
    "another pod's anti-affinity": (
        {},
        {"affinity": rules.apart(rules.term())},
        {"labels": WEB},
        "node(s) didn't satisfy existing pods anti-affinity rules",
        "PodAffinity",
    ),
    "spread": (
        {},
        {"labels": WEB},
        {"labels": WEB, "topologySpreadConstraints": [rules.spread(rules.HOST, minDomains=2)]},
        "node(s) didn't match pod topology spread constraints",
        "PodTopologySpread",
    ),
    "spread without the label": (
        {},
        {},
        {"topologySpreadConstraints": [rules.spread()]},
        "node(s) didn't match pod topology spread constraints (missing required label)",
        "PodTopologySpread",
    ),
}


@pytest.mark.parametrize(("node", "running", "asking", "reason", "switch"), FILTERS.values(), ids=FILTERS)
def test_filters(node, running, asking, reason, switch):
    world = World(configuration("allocate", "gang", "predicates"))
    world.node("n", **node)
    world.pod("other", None, nodeName="n", **running)
    world.group("g")
    world.pod("g-0", "g", **asking)
    world.run()
    assert world.pods("g")[0].status.conditions[0].message == f"0/1 nodes are unavailable: 1 {reason}."
    assert "node(s)" not in world.explain("g").summary
    arguments = {f"predicate.{switch or 'NodePorts'}Enable": False}
    world.configure(configuration("allocate", "gang", {"name": "predicates", "arguments": arguments}))
    world.run()
    assert world.bound("g") == bool(switch)


def test_an_overfull_resource_does_not_stop_a_pod_that_wants_none_of_it():
    world = World()
    world.node("n", gpu=0)
    world.pod("other", None, gpu=2, nodeName="n")
    world.job("j")
    world.run()
    assert world.bound("j") == 1


def test_a_node_may_be_oversubscribed():
    world = World()
    marks = {"volcano.sh/oversubscription-cpu": "2000"}
    world.create(Node, "n", annotations=marks, status={"allocatable": {"cpu": 1, "pods": 9}})
    world.job("j", 4, min=1)
    world.run()
    assert world.bound() == 3


def test_only_pods_with_one_of_its_names_are_placed():
    world = World(remit=Remit(scheduler_names=("batch", "training")))
    world.node("n")
    for name in ("batch", "training", "volcano"):
        world.job(name, schedulerName=name)
    world.run()
    assert world.bound("batch", "training", "volcano") == (1, 1, 0)


def test_a_group_without_a_queue_goes_to_the_default_one():
    world = World(remit=Remit(default_queue="shared"))
    world.node("n")
    world.queue("shared", capability=resources(2))
    world.put(replace(world.group("g"), spec=PodGroupSpec(queue="")))
    for index in range(3):
        world.pod(f"g-{index}", "g")
    world.run()
    assert world.bound() == 2


def test_only_selected_nodes_are_used_or_counted():
    world = World(remit=Remit(node_selector=("pool:a", "pool:b")))
    for name in "abc":
        world.node(name, 1, labels={"pool": name})
    world.job("j", 3, min=1)
    world.run()
    assert (world.spread(), insight.report(world.engine).nodes) == ({"a": 1, "b": 1}, 2)
    world.node("c", 1, labels={"pool": "b"})
    world.run()
    assert world.bound() == 3


def test_the_label_that_names_a_gpu_model_can_be_chosen():
    world = World(remit=Remit(gpu_model_label="accelerator"))
    world.node("n", gpu=4, model="ignored", labels={"accelerator": "H100"})
    world.job("j", gpu=3)
    world.run()
    used = insight.report(world.engine).used
    assert {name: n for name, n in used.items() if name.startswith("gpu-model/")} == {"gpu-model/H100": 3}


@pytest.mark.parametrize("conf", [None, HELM], ids=["built-in", "helm"])
def test_absurd_sizes_wait_and_stop_nothing(conf):
    world = World(conf)
    world.node("n", pods=HUGE)
    world.node("vast", "1e30", "1e30", pods=0)
    world.group("many", HUGE, minTaskMember={"w": HUGE})
    world.pod("many-0", "many", role="w")
    world.group("greedy", minResources=resources("1e30", "1e30", "1e30"))
    world.group("heavy", 3)
    for index in range(2):
        world.pod(f"heavy-{index}", "heavy", memory="1e30")
    world.pod("heavy-2", "heavy", containers=[{"resources": {"requests": {"memory": "1e30"}}}] * 9000)
    world.group("skewed")
    spreads = [rules.spread(rules.HOST, maxSkew=HUGE, minDomains=HUGE)]
    world.pod("skewed-0", "skewed", topologySpreadConstraints=spreads)
    for index in range(9000):
        world.pod(f"foreign-{index}", None, None, "1e30", nodeName="vast")
    world.job("plain")
    world.run()
    assert world.bound("many", "heavy", "skewed", "plain") == (0, 0, 1, 1)
    assert all(world.explain(name).reasons for name in ("many", "greedy", "heavy"))
