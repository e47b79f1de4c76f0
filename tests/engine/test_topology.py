import pytest

from tests.engine.fabric import SOFT, TREE, FabricWorld, hard, partitions
from tests.engine.world import HELM, configuration
from volcano_core.engine.decisions import SetGroupStatus
from volcano_core.engine.model.nodes import When
from volcano_core.objects.hypernodes import HyperNode

PLAIN = configuration("allocate", "gang", "predicates", "network-topology-aware")
PAIRS = {"parts": "0101", "subGroupPolicy": partitions(2, 2, hard(1))}

# The CPUs in use, the gang, and where its pods go.
CASES = {
    "two pods share a rack": ({}, ([4] * 2, hard(1)), {}, "n0 n1"),
    "three do not fit one": ({}, ([4] * 3, hard(1)), {}, ""),
    "three fit a spine": ({}, ([4] * 3, hard(2)), {}, "n0 n1 n2"),
    "five do not": ({}, ([4] * 5, hard(2)), {}, ""),
    "five run if the rule is soft": ({}, ([4] * 5, SOFT), {}, "n0 n1 n2 n3 n4"),
    "a soft rule's limit is discarded": ({}, ([4] * 3, SOFT | hard(1)), {}, "n0 n1 n2"),
    "a tier by its name": ({"n0": 1}, ([4] * 2, hard("rack")), {}, "n2 n3"),
    "a limit at the root is none": ({}, ([4] * 5, hard(3)), {}, "n0 n1 n2 n3 n4"),
    "the lowest tier wins, whatever the scores": ({"n0": 4, "n2": 4}, ([4] * 2, hard(2)), {}, "n4 n5"),
    "the fullest rack that fits": ({"n0": 3, "n1": 3, "n4": 2}, ([2] * 2, hard(1)), {}, "n4 n5"),
    "a placed pod anchors its sibling": ({"n1": 4}, ([4] * 2, hard(1)), {"on": ["n0"]}, "n0"),
    "which stays as near as it can": ({}, ([4] * 2, SOFT), {"on": ["n3"]}, "n3 n2"),
    "an anchor above the limit admits nothing": ({}, ([1] * 3, hard(1)), {"on": ["n0", "n2"]}, "n0 n2"),
    "further pods stay within the limit": ({}, ([4] * 6, hard(2)), {"min": 1}, "n0 n1 n2 n3"),
    "each subgroup has a rack": ({}, ([4] * 4, hard(2)), PAIRS, "n0 n2 n1 n3"),
    "or the gang waits": ({"n3": 4}, ([4] * 4, hard(2)), PAIRS, ""),
    "subgroups of a gang without a rule": ({"n3": 4}, ([4] * 4, None), PAIRS, "n0 n4 n1 n5"),
    "subgroups share a rack if they can": ({"n0": 1}, ([2] * 4, hard(2)), PAIRS, "n2 n3 n2 n3"),
    "a subgroup is completed in its own rack": ({}, ([4] * 4, None), PAIRS | {"on": ["n4"]}, "n4 n0 n5 n1"),
    "one whose rack is full gives way to a whole one": (
        {"n1": 4},
        ([4] * 4, None),
        {"parts": "0011", "subGroupPolicy": partitions(2, 1, hard(1)), "on": ["n0"], "min": 2},
        "n0 n2 n3",
    ),
    "a soft subgroup spans racks if it must": (
        {"n1": 4, "n3": 4, "n5": 4},
        ([4] * 2, hard(2)),
        {"parts": "00", "subGroupPolicy": partitions(2, 1, SOFT)},
        "n0 n2",
    ),
}


@pytest.mark.parametrize(("used", "gang", "more", "expected"), CASES.values(), ids=CASES.keys())
def test_placement(used, gang, more, expected):
    world = FabricWorld(PLAIN)
    world.occupy(**used)
    world.gang("g", *gang, **more)
    world.run()
    assert (world.where("g"), world.warnings()) == (expected, [])


def node_scores(world, pod):
    world.engine.catch_up(world.now)
    task = world.engine.state.tasks[pod.metadata.uid]
    return world.engine.dispatch.ranker(task.queue).ranked(task, When.NOW).round(2).tolist()


def test_hypernode_scores():
    world = FabricWorld(PLAIN)
    world.occupy(n0=2)
    world.gang("g", [2, 2], hard(1))
    world.engine.catch_up(world.now)
    siting, site = world.engine.policies.base.siting, world.engine.state.gangs["default", "g"].site
    assert siting.scores(siting.terms(site), {"cpu": 4000})[:3].tolist() == [75, 50, 50]


def test_an_ordinary_pod_fills_hypernodes_and_prefers_to_stay_off_the_fabric():
    world = FabricWorld(PLAIN)
    world.occupy(n0=2)
    world.group("g")
    pod = world.pod("p", "g", 2)
    assert node_scores(world, pod) == [33.06, 33.06, 22.81, 22.81, 22.81, 22.81]
    world.node("off", 4)
    world.run()
    assert world.where("g") == "off"


def test_a_pod_scores_by_its_distance_from_the_anchor():
    world = FabricWorld(PLAIN)
    world.gang("g", [2] * 4, SOFT, on=["n0"])
    assert node_scores(world, world.pods("g")[1]) == [125, 125, 50, 50, 0, 0]  # 25 for the pod that s0 holds.


def anchors(world):
    return list(
        dict.fromkeys(each.anchor for each in world.decided(SetGroupStatus) if each.anchor is not None)
    )


def test_the_anchor_is_recorded_and_outlasts_a_restart():
    world = FabricWorld()
    [blocker] = world.occupy(n0=4)
    world.gang("g", [4, 4], hard(1))
    world.run()
    world.remove(blocker)
    world.remove(world.pods("g")[0])
    world.restart()
    world.pod("g-2", "g", 4)
    world.run()
    assert (sorted(world.spread("g")), anchors(world)) == (["n2", "n3"], ["s1"])
    world.finish("g")
    world.run()
    assert anchors(world) == ["s1", ""]


def test_room_that_is_coming_free_in_a_lower_tier_is_held():
    world = FabricWorld()
    leaving, *_ = world.occupy(n0=4, n2=4, n4=4)
    world.terminate(leaving)
    world.gang("g", [4, 4], SOFT)
    world.run()
    assert {pod.status.nominated_node_name for pod in world.pods("g")} == {"n0", "n1"}
    world.remove(leaving)
    world.run()
    assert sorted(world.spread("g")) == ["n0", "n1"]


def test_held_room_is_given_up_when_the_rack_is_no_longer_one():
    world = FabricWorld()
    leaving, *_ = world.occupy(n0=4, n2=4, n4=4)
    world.terminate(leaving)
    world.gang("g", [4, 4], hard(1))
    world.run()
    world.hypernode("s0", 1, "n0")
    world.remove(leaving)
    world.run()
    assert (world.where("g"), {pod.status.nominated_node_name for pod in world.pods("g")}) == ("", {""})


RELIEF = {
    "a pod ends": lambda world: world.remove(world.pods()[0]),
    "a HyperNode gains a member": lambda world: world.hypernode("s0", 1, "n0", "n1", "n3"),
    "a HyperNode is made": lambda world: world.hypernode("s9", 1, "n1", "n3"),
    "a node gets a rack's label": lambda world: world.node("n3", 4, labels={"rack": "0"}),
    "a node joins a rack by its name": lambda world: world.node("new", 4),
}


@pytest.mark.parametrize("relieve", RELIEF.values(), ids=RELIEF.keys())
def test_what_wakes_a_gang(relieve):
    world = FabricWorld(tree=TREE | {"s0": (1, "n0", "n1", "/^new/", {"matchLabels": {"rack": "0"}})})
    world.occupy(n0=4, n2=4, n4=4)
    world.gang("g", [4, 4], hard(1))
    world.run()
    world.put(world.objects[HyperNode, "", "a"])
    assert (world.bound("g"), world.run()) == (0, 0)
    relieve(world)
    world.run()
    assert world.bound("g") == 2


def test_gangs_with_other_rules_do_not_wait_in_one_line():
    world = FabricWorld()
    blockers = world.occupy(n0=4, n1=4, n2=4, n3=4, n4=4, n5=4)
    world.gang("first", [4, 4], hard(1))
    world.gang("second", [4, 4], hard(2))
    world.run()
    world.remove(blockers[0])
    world.remove(blockers[2])
    world.run()
    assert world.bound("first", "second") == (0, 2)


def test_a_gang_that_no_rack_could_hold_says_so_and_keeps_no_quota():
    world = FabricWorld()
    world.queue("default", capability={"cpu": 12})
    world.gang("g", [4] * 3, hard(1), minResources={"cpu": 12})
    world.run()
    world.job("next", cpu=4)
    world.run()
    assert world.bound("g", "next") == (0, 1)
    world.delete("next")
    world.run(400)
    assert world.explain("g").summary == (
        "It can never run as written: even when empty, one network domain (HyperNode) that its rules allow "
        "could hold only 2 of its 3 pods."
    )


# What is added to the tree, the rule of a gang that needs the spine a, and what that gang is told.
FAULTS = {
    "an unknown tier name": ({}, hard("hall"), "no HyperNode has the tier name hall"),
    "a cycle": ({"s1": (1, "n2", "n3", "a")}, hard(2), "a cycle of members among HyperNodes a, s1"),
    "a second parent": ({"b": (2, "s1")}, hard(2), "HyperNode s1 has more than one parent: a, b"),
    "a bad pattern": ({"s1": (1, "/n[23/")}, hard(2), "spec.members[0] of HyperNode s1 is invalid"),
}


@pytest.mark.parametrize(("more", "rule", "told"), FAULTS.values(), ids=FAULTS.keys())
def test_a_fault_stops_only_the_gang_that_depends_on_it(more, rule, told):
    world = FabricWorld(tree=TREE | more)
    world.gang("g", [3] * 3, rule)
    world.gang("other", [1] * 2, hard(1))
    world.run()
    assert world.bound("g", "other") == (0, 2)
    assert told in world.explain("g").summary
    for name, (tier, *members) in TREE.items():
        world.hypernode(name, tier, *members)
    world.hypernode("c", 3, "a", tier_name="hall")
    world.run()
    assert world.bound("g") == 3


def test_a_name_that_two_tiers_have_is_not_guessed():
    world = FabricWorld()
    world.hypernode("b", 2, "s2", tier_name="rack")
    world.gang("g", [1], hard("rack"))
    world.run()
    assert "the tier name rack is given to more than one tier: 1, 2" in world.explain("g").summary


IGNORED = {
    "the plugin network-topology-aware is not on": (configuration("allocate", "gang"), TREE, hard(1)),
    "it is hard, but names no tier": (None, TREE, {"mode": "hard"}),
    "the cluster has no HyperNodes": (None, {}, hard(1)),
}


@pytest.mark.parametrize("why", IGNORED)
def test_a_rule_without_effect_gets_one_warning(why):
    conf, tree, rule = IGNORED[why]
    world = FabricWorld(conf, tree)
    world.gang("g", [4] * 5, rule)
    world.run()
    [warning] = world.warnings()
    assert (world.bound("g"), f"spec.networkTopology ({why})" in warning) == (5, True)


@pytest.mark.parametrize("policy", ["binpack", "spread", "fair"])
def test_the_ready_made_policies_enforce_limits(policy):
    world = FabricWorld()
    world.queue("default", schedulingPolicy=policy)
    world.gang("g", [4] * 3, hard(1))
    world.run()
    assert world.bound("g") == 0


def test_in_a_rack_the_emptier_node_wins_where_spreading_and_packing_cancel_out():
    world = FabricWorld(HELM + "  - name: network-topology-aware", cpus=[8] * 6)
    world.pod("on-n0", None, 4, "4Gi", nodeName="n0")
    world.group("g", 1, networkTopology=hard(1))
    world.pod("g-0", "g", 2, "2Gi")
    world.run()
    assert world.where("g") == "n1"


def test_a_large_gang_that_only_its_limit_stops_is_told_so():
    world = FabricWorld(cpus=[40] * 6)
    world.occupy(n0=20, n2=20, n4=20)
    world.gang("g", [1] * 70, hard(1))
    world.run()
    assert world.explain("g").summary.startswith("By its networkTopology, its pods must fit in one network")
    world.remove(world.pods()[1])
    world.run()
    assert sorted(world.spread("g")) == ["n2", "n3"]
