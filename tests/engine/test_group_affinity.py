import pytest
from msgspec.structs import replace

from tests.engine.fabric import FabricWorld, apart, avoiding, hard
from tests.engine.world import configuration
from volcano_core.engine.model.run_times import RUNNING_ESTIMATE
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.podgroups import PodGroup

X = {"app": "x"}
SPINES = {"n0": "a", "n1": "a", "n2": "a", "n3": "a", "n4": "b", "n5": "b", "": ""}


def spines(world, *groups):
    return [SPINES[world.where(group)] for group in groups]


@pytest.mark.parametrize("cpu", [1, None], ids=["with requests", "best effort"])
def test_groups_that_select_each_other_take_a_spine_each(cpu):
    world = FabricWorld()
    for name in "123":
        world.gang(name, [cpu], labels=X, **apart(avoiding(2)))
    world.gang("no-rule", [cpu], labels=X)
    world.run()
    assert (spines(world, *"123"), world.bound("no-rule")) == (["a", "b", ""], 1)
    world.delete("no-rule")
    world.terminate(world.pods("2")[0])
    world.run()
    assert spines(world, "3") == ["b"]


TEAM = {"namespaceSelector": {"matchLabels": {"team": "t"}}}
# The peer's namespace and nodes, the gang, its terms, and where it goes.
CASES = {
    "another rack": ("default", ["n0"], [4], [avoiding(1)], "n2"),
    "another spine, by its name": ("default", ["n0"], [4], [avoiding("spine")], "n4"),
    "a peer occupies its racks, not their ancestor": ("default", ["n0", "n4"], [4], [avoiding(1)], "n2"),
    "every term holds": ("default", ["n0"], [4], [avoiding(1), avoiding(2)], "n4"),
    "a term confines the gang to one domain": ("default", ["n0"], [4] * 3, [avoiding(1)], ""),
    "other namespaces do not count": ("other", ["n0"], [4], [avoiding(2)], "n1"),
    "unless all are selected": ("other", ["n0"], [4], [avoiding(2, namespaceSelector={})], "n4"),
    "or that one is": ("other", ["n0"], [4], [avoiding(2, **TEAM)], "n4"),
    "a selector replaces its own namespace": ("default", ["n0"], [4], [avoiding(2, **TEAM)], "n1"),
    "a preference": ("default", ["n0"], [4], [avoiding(1, 50)], "n2"),
    "a preference gives way": ("default", ["n0", "n2", "n4"], [4], [avoiding(1, 100)], "n1"),
}


@pytest.mark.parametrize(("namespace", "on", "cpus", "terms", "expected"), CASES.values(), ids=CASES.keys())
def test_placement(namespace, on, cpus, terms, expected):
    world = FabricWorld()
    world.create(Namespace, "other", labels={"team": "t"})
    world.gang("peer", [1] * len(on), on=on, labels=X, namespace=namespace)
    world.gang("g", cpus, **apart(*terms))
    world.run()
    assert (world.where("g"), world.warnings()) == (expected, [])


def test_a_group_does_not_avoid_itself_and_keeps_its_network_limit():
    world = FabricWorld()
    world.gang("g", [4] * 3, hard(1), min=1, labels=X, **apart(avoiding(2)))
    world.run()
    assert world.where("g") == "n0 n1"


@pytest.mark.parametrize(("weights", "expected"), [([30], [700, 1000, 1000]), ([60, 60], [0, 1000, 1000])])
def test_preferred_scores(weights, expected):
    plugin = {"name": "group-topology-affinity", "arguments": {"weight": 10}}
    world = FabricWorld(configuration("allocate", plugin))
    world.gang("peer", [1], on=["n0"], labels=X)
    world.gang("g", [1], **apart(*(avoiding(1, weight) for weight in weights)))
    world.run()
    siting, site = world.engine.policies.base.siting, world.engine.state.gangs["default", "g"].site
    assert (siting.scores(siting.terms(site), {})[:3].tolist(), world.where("g")) == (expected, "n2")


def relabel(world):
    group = world.objects[PodGroup, "other", "secret"]
    world.put(replace(group, metadata=replace(group.metadata, labels={})))


RELIEF = {
    "the peer finishes": lambda world: world.finish("secret"),
    "the peer is deleted": lambda world: world.delete("secret"),
    "the peer loses its label": relabel,
    "its namespace does": lambda world: world.create(Namespace, "other"),
    "a spine is added": lambda world: world.hypernode("c", 2, "n1"),
}


@pytest.mark.parametrize("relieve", RELIEF.values(), ids=RELIEF.keys())
def test_a_refusal_names_no_peer_and_ends_with_its_cause(relieve):
    world = FabricWorld()
    world.create(Namespace, "other", labels={"team": "t"})
    world.gang("secret", [1, 1], on=["n0", "n4"], labels=X, namespace="other")
    world.gang("g", [1], **apart(avoiding(2, **TEAM)))
    world.run()
    assert world.explain("g").summary == (
        "By its podGroupAntiAffinity, its pods must fit in one network domain (HyperNode) of tier 2 "
        "that holds none of the groups it avoids, and none has room."
    )
    assert "secret" not in repr((world.explain("g"), world.status("g"), world.pods("g")))
    relieve(world)
    world.run()
    assert world.bound("g") == 1


@pytest.mark.parametrize(("tier", "told"), [("hall", "has the tier name hall"), (7, "has tier 7")])
def test_an_unknown_tier_stops_a_required_term_and_voids_a_preferred_one(tier, told):
    world = FabricWorld()
    world.gang("required", [1], **apart(avoiding(tier)))
    world.gang("preferred", [1], **apart(avoiding(tier, 10)))
    world.run()
    [warning] = world.warnings()
    assert world.bound("required", "preferred") == (0, 1)
    assert told in warning
    assert told in world.explain("required").summary


def test_the_estimated_start_is_when_a_peer_ends_and_the_trial_leaves_no_trace():
    world = FabricWorld()
    started = world.now
    for name, node, lasts in (("long", "n0", "2h"), ("short", "n4", "1h")):
        world.create(PodGroup, name, "default", X, {RUNNING_ESTIMATE: lasts}, spec={"minMember": 1})
        world.set_phase(world.pod(name, name, nodeName=node), "Running")
    world.gang("g", [1], **apart(avoiding(2)))
    world.run()
    assert world.explain("g").estimated_start.timestamp() == pytest.approx(started + 3600, abs=5)
    world.run(600)
    assert world.bound("g") == 0
