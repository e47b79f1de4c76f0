"""Reading the configuration, and the policies that queues choose."""

from pathlib import Path

import pytest

from tests.engine.tenants import BUILT_IN, Tenants, under
from tests.engine.world import HELM, configuration, resources
from volcano_core.engine.config.policies import Policies, Sources
from volcano_core.engine.decisions import WarnQueue
from volcano_core.engine.ledgers.catalogue import new_state
from volcano_core.objects.queues import SCHEDULER_POLICY

SAMPLES = Path(__file__).parents[3] / "shared/data/manifests/scheduler"


def loaded(*texts):
    policies = Policies(new_state())
    for text in texts:
        policies.load(Sources(text if isinstance(text, bytes) else text.encode()))
    return policies


CLEAN = {
    "helm": HELM,
    "crlf": HELM.replace("\n", "\r\n"),
    "bom": "\ufeff" + HELM,
    "strings": HELM + "    arguments: {binpack.weight: '10'}\n    enableNodeOrder: 'true'",
}


@pytest.mark.parametrize("text", CLEAN.values(), ids=CLEAN)
def test_loads_with_no_problem(text):
    policies = loaded(text)
    assert (policies.problems, policies.base.quota.name) == ([], "proportion")


def test_the_built_in_configuration_and_policies_have_no_problem():
    policies = loaded(BUILT_IN)
    assert (policies.problems, list(policies.named)) == (
        [],
        ["binpack", "fair", "spread", "volcano-scheduler"],
    )


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="Volcano's sample configurations are not there")
def test_volcanos_samples_load_with_nothing_ignored():
    found = {path.name: loaded(path.read_bytes()).problems for path in SAMPLES.iterdir()}
    assert found and found == {name: [] for name in found}


def plugin(name, **entry):
    return configuration("allocate", {"name": name, **entry})


REPORTED = {
    "unknown plugin nope": plugin("nope"),
    "unknown key tier": "actions: allocate\ntier: []",
    "key metrics has no effect without the plugin usage or rescheduling": (
        "actions: allocate\nmetrics: {type: prometheus_adaptor}"
    ),
    "plugin gang: unknown key enableNope": plugin("gang", enableNope=True),
    "plugin gang: enableJobOrder must be true or false": plugin("gang", enableJobOrder="maybe"),
    "plugin gang: enableJobStarving: false has no effect": plugin("gang", enableJobStarving=False),
    "plugin drf: enablePreemptable: true has no effect": plugin("drf", enablePreemptable=True),
    "plugin sla: unknown argument wait": plugin("sla", arguments={"wait": "1h"}),
    "plugin predicates: argument predicate.CacheEnable has no effect": plugin(
        "predicates", arguments={"predicate.CacheEnable": True}
    ),
    "plugin overcommit: argument overcommit-factor must be at least 1; its default applies": plugin(
        "overcommit", arguments={"overcommit-factor": 0.5}
    ),
    "action gangreclaim: argument maxDomains has no effect": (
        "actions: allocate, gangReclaim\nconfigurations: [{name: gangReclaim, arguments: {maxDomains: 2}}]"
    ),
    "plugin capacity: proportion sets the quota instead": configuration("allocate", "proportion", "capacity"),
}


@pytest.mark.parametrize(("problem", "text"), REPORTED.items(), ids=REPORTED)
def test_what_does_not_count_is_named_and_the_rest_loads(problem, text):
    policies = loaded(text)
    assert policies.problems == [f"configuration: {problem}"]
    assert "enqueue" not in policies.base.actions


UNUSABLE = {
    "empty": b"",
    "not yaml": b"actions: [",
    "not text": b"\xff\xfe\xfa",
    "a list": b"- allocate",
    "two documents": b"actions: allocate\n---\nactions: allocate",
    "an unknown action": b"actions: allocate, nope",
    "no allocate": b"actions: enqueue",
    "a nameless plugin": b"actions: allocate\ntiers: [{plugins: [{}]}]",
    "tiers of the wrong type": b"actions: allocate\ntiers: 3",
    "proportion with hierarchical drf": under("proportion", {"name": "drf", "enableHierarchy": True}),
}


@pytest.mark.parametrize("text", UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_file_leaves_the_last_good_one(text):
    policies = loaded(HELM, text)
    assert policies.base.quota.name == "proportion"
    assert [problem[:26] for problem in policies.problems] == ["configuration: not loaded:"]


SPREADING, PACK = under("nodeorder", "capacity"), under("binpack")
BY_ANNOTATION = {"annotations": {SCHEDULER_POLICY: "pack"}}


def two_nodes(**policies):
    world = Tenants(SPREADING, policies=policies)
    for name in "ab":
        world.node(name)
    return world


def layout(world, queue):
    world.start("probe", 4, queue=queue)
    counts = sorted(world.spread("probe").values())
    world.delete("probe")
    return counts


CHOICES = {  # The parent's settings, the child's, and where four pods of the child go.
    "none": ({}, {}, [2, 2]),
    "inherited": ({"schedulingPolicy": "pack"}, {}, [4]),
    "by annotation": ({}, BY_ANNOTATION, [4]),
    "the field wins": ({}, BY_ANNOTATION | {"schedulingPolicy": "spread"}, [2, 2]),
    "opting out": ({"schedulingPolicy": "pack"}, {"schedulingPolicy": "volcano-scheduler"}, [2, 2]),
    "an unknown name inherits": ({"schedulingPolicy": "pack"}, {"schedulingPolicy": "nope"}, [4]),
    "ready-made": ({}, {"schedulingPolicy": "binpack"}, [4]),
}


@pytest.mark.parametrize(("parent", "child", "expected"), CHOICES.values(), ids=CHOICES)
def test_choice_of_policy(parent, child, expected):
    world = two_nodes(pack=PACK)
    world.queue("P", **parent)
    world.queue("q", parent="P", **child)
    assert layout(world, "q") == expected


def test_a_namespace_queue_inherits_from_its_queue():
    world = two_nodes(pack=PACK)
    world.queue("P", schedulingPolicy="pack")
    world.namespace_queue("default/own", "cluster/P")
    assert layout(world, "namespace/own") == [4]


def test_a_broken_policy_keeps_its_last_version_and_a_removed_one_is_warned_of_once():
    world = two_nodes(pack=PACK)
    world.queue("q", schedulingPolicy="pack")
    world.configure(SPREADING, {"pack": "actions: nope"})
    assert (layout(world, "q"), world.decided(WarnQueue)) == ([4], [])
    for _ in range(2):
        world.configure(SPREADING)
        assert layout(world, "q") == [2, 2]
    assert [(each.queue.id, each.reason) for each in world.decided(WarnQueue)] == [
        ("q", "UnknownSchedulingPolicy")
    ]


def with_policy(conf, policy, cpu=4, **queue):
    world = Tenants(conf, policies={"own": policy}, cpu=cpu)
    world.queue("q", schedulingPolicy="own", **queue)
    return world


OVERDUE = (
    "tiers: [{plugins: [{name: sla, arguments: {sla-waiting-time: 1s}}]}, {plugins: [name: proportion]}]"
)


@pytest.mark.parametrize(("policy", "admitted"), [(OVERDUE, []), ("actions: allocate", ["j"])])
def test_no_policy_gets_past_the_global_quota(policy, admitted):
    world = with_policy(BUILT_IN, policy + "\n", capability=resources(2))
    world.submit("j", 3, queue="q", min=3)
    world.run(10)
    assert world.bound() <= 2
    assert world.admitted() == admitted


def test_a_policy_keeps_drfs_job_order_but_not_its_hierarchy():
    world = with_policy(BUILT_IN, configuration("allocate", {"name": "drf", "enableHierarchy": True}))
    for name in "ab":
        world.job(name, 4, min=1, queue="q")
    world.run()
    assert world.bind_order() == list("abab")
    assert world.engine.policies.problems == [
        "policy own: plugin drf: enableHierarchy counts only in the global configuration"
    ]


def test_an_action_of_a_policy_serves_its_queues_only():
    world = with_policy(HELM, under(actions="preempt, allocate"))
    for priority in ("low", "high"):
        for queue in ("q", "default"):
            world.job(f"{queue}-{priority}", 2, queue=queue, priority=priority)
        world.run()
    assert world.evicted() == ["q-low-w-0", "q-low-w-1"]


BETWEEN_POLICIES = {  # The victim's policy, and how many of its gang of four in kube-system go for one pod.
    "its conformance protects": (under(actions="allocate"), 0),
    "leaving out reclaim is no immunity": (configuration("allocate", "gang"), 4),
    "without gang it loses one pod": (configuration("allocate", "priority"), 1),
}


@pytest.mark.parametrize(("policy", "evicted"), BETWEEN_POLICIES.values(), ids=BETWEEN_POLICIES)
def test_the_victims_policy_protects(policy, evicted):
    world = with_policy(BUILT_IN, policy)
    world.queue("owner", deserved=resources(1))
    world.start("victim", 4, queue="q", namespace="kube-system")
    world.start("claim", queue="owner")
    assert len(world.evicted()) == evicted


def test_a_policy_without_reclaim_takes_nothing_back():
    world = with_policy(BUILT_IN, under(actions="enqueue, allocate"), deserved=resources(4))
    world.start("guest", 4, min=1)
    world.start("claim", queue="q")
    assert world.evicted() == []


def test_global_node_groups_apply_under_every_policy():
    world = with_policy(BUILT_IN, configuration("allocate", "gang"), cpu=None)
    world.node("kept", labels={"volcano.sh/nodegroup-name": "special"})
    world.start("j", queue="q")
    assert world.bound() == 0
