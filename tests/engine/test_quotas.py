"""Admission to queues, their shares and their limits."""

import pytest
from msgspec.structs import replace

from tests.engine.tenants import BUILT_IN, TREE, Tenants, gpus, under
from tests.engine.world import HELM, configuration, resources
from volcano_core.engine.decisions import SetQueueAllocated, WarnQueue
from volcano_core.objects.kubernetes import ResourceQuota
from volcano_core.objects.names import QUEUE_GATE, SUBMITTER
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import HIERARCHY, HIERARCHY_WEIGHTS, NODEGROUP_LIMITS, Queue

TREES = pytest.mark.parametrize("conf", [BUILT_IN, under(TREE)], ids=["built-in", "capacity"])
MODELS = pytest.mark.parametrize(
    "conf",
    [BUILT_IN, under(TREE), under("capacity"), under("proportion")],
    ids=["built-in", "capacity", "flat capacity", "proportion"],
)
DEMANDS = {
    "one-pod jobs": lambda world, queue, n: world.jobs(queue, n, gpu=1, queue=queue),
    "podless one-pod jobs": lambda world, queue, n: world.jobs(queue, n, gpu=1, queue=queue, podless=True),
    "an elastic job": lambda world, queue, n: world.job(queue, n, gpu=1, min=1, queue=queue),
    "a podless elastic job": lambda world, queue, n: world.submit(queue, n, gpu=1, min=1, queue=queue),
}


@pytest.mark.parametrize("want", DEMANDS.values(), ids=DEMANDS)
def test_equal_children_halve_their_parent(want):
    world = Tenants(gpu=16)
    world.queue("P", capability=gpus(6))
    for name in "ab":
        world.queue(name, parent="P")
        want(world, name, 5)
    world.run()
    assert world.running("a", "b") == (3, 3)


@pytest.mark.parametrize("want", DEMANDS.values(), ids=DEMANDS)
def test_weights_divide_what_is_left_above_deserved(want):
    world = Tenants(gpu=12)
    world.queue("a", deserved=gpus(4))
    world.queue("b", weight=3)
    for name in "ab":
        want(world, name, 12)
    world.run()
    assert (world.running("a", "b"), world.evicted()) == ((6, 6), [])


@MODELS
def test_queue_priority_goes_before_shares(conf):
    world = Tenants(conf, cpu=4)
    world.queue("a")
    world.queue("b", priority=1)
    for name in "ab":
        world.job(name, 2, min=1, queue=name)
    world.run()
    assert world.bind_order() == list("bbaa")


@MODELS
@pytest.mark.parametrize(
    ("first", "strategy", "expected"), [(11, "traverse", ["x"]), (12, "traverse", ["y"]), (12, "fifo", [])]
)
def test_admission_counts_minimums_only(conf, first, strategy, expected):
    world = Tenants(conf, cpu=100)
    world.queue("q", capability=resources(20), dequeueStrategy=strategy)
    world.start("a", 10, min=4, queue="q")
    for name, cpu in (("b", 5), ("x", first), ("y", 1)):
        world.group(name, queue="q", minResources=resources(cpu))
    world.run()
    assert world.admitted() == ["a", "b", *expected]


@MODELS
def test_a_limit_binds_only_what_asks_for_it(conf):
    world = Tenants(conf, gpu=8)
    world.queue("q")
    world.start("gpu", 4, gpu=1, queue="q")
    world.queue("q", capability=resources(0, gpu=0, pods=1))
    world.job("more", gpu=1, queue="q")
    world.start("cpu", 3, queue="q")
    assert world.bound("gpu", "more", "cpu") == (4, 0, 3)


@MODELS
@pytest.mark.parametrize("state", ["Closing", "Closed", "Unknown"])
def test_a_queue_that_is_not_open_starts_nothing_and_keeps_what_runs(conf, state):
    world = Tenants(conf, cpu=8)
    world.queue("q")
    world.start("old", queue="q")
    world.queue("q", state=state)
    world.start("new", queue="q")
    assert world.bound("old", "new") == (1, 0)
    assert state in world.explain("new").summary
    world.queue("q", state="Open")
    world.run()
    assert world.bound("new") == 1


@MODELS
def test_an_idle_guarantee_is_withheld_until_it_is_dropped(conf):
    world = Tenants(conf, cpu=8)
    world.queue("root", capability=resources(8))
    world.queue("idle", guarantee=resources(3))
    world.start("j", 8, min=1)
    assert world.bound() == 5
    world.queue("idle")
    world.run()
    assert world.bound() == 8


@TREES
def test_a_root_capability_limits_only_what_it_names(conf):
    world = Tenants(conf, gpu=8)
    world.queue("root", capability=resources(4))
    world.start("j", 8, gpu=1, min=1)
    assert world.bound() == 4


@TREES
def test_branches_are_put_in_order_again_after_each_pod(conf):
    world = Tenants(conf, cpu=6)
    for name in "ab":
        world.queue(name.upper(), deserved=resources(3))
        world.queue(name, parent=name.upper(), deserved=resources(3))
        world.job(name, 6, min=1, queue=name)
    world.run()
    assert world.bind_order() == list("ababab")


@TREES
def test_a_backlog_behind_an_ancestor_sleeps_until_a_cousin_ends(conf):
    world = Tenants(conf, cpu=100)
    world.queue("P", capability=resources(2))
    for name in "ab":
        world.queue(name, parent="P")
    world.start("first", 2, queue="a")
    world.jobs("b", 50, queue="b")
    world.run()
    assert world.run(200) == 0
    world.finish("first")
    assert world.run() < 10
    assert world.running("b") == (2,)


@TREES
def test_a_repaired_queue_recovers_and_is_warned_of_once(conf):
    world = Tenants(conf, cpu=8)
    world.queue("root", capability=resources(4))
    world.queue("q")
    world.start("old", 3, queue="q")
    world.queue("q", parent="q")
    world.job("new", queue="q")
    world.start("other", 2, min=1)
    world.queue("unrelated")
    world.run()
    assert world.bound("old", "new", "other") == (3, 0, 1)
    assert [each.reason for each in world.decided(WarnQueue)] == ["InvalidQueueHierarchy"]
    assert "own ancestor" in world.status("new").conditions[-1].message
    world.queue("q")
    world.delete("other")
    world.run()
    assert world.bound("new") == 1


def test_queue_status_includes_descendants_and_returns_to_zero():
    world = Tenants(gpu=8)
    world.queue("P")
    world.queue("a", parent="P")
    world.start("j", 2, gpu=1, queue="a")
    world.delete("j")
    world.run()
    sent = [each.allocated for each in world.decided(SetQueueAllocated) if each.queue.id == "P"]
    assert sent == [{"cpu": 2000, "memory": 0, GPU: 2, "pods": 2}, {"cpu": 0, "memory": 0}]


def test_an_earlier_leaders_queue_status_that_comes_late_is_corrected():
    world = Tenants(gpu=8)
    world.queue("a")
    [queue] = [each for each in world.all(Queue) if each.id == "a"]
    for allocated in ({"cpu": "0", "memory": "0"}, {"cpu": "3", "memory": "0"}):
        assert not [each for each in world.decided(SetQueueAllocated) if each.queue.id == "a"]
        world.put(replace(queue, status=replace(queue.status, allocated=allocated)))
        world.run()
    sent = [each.allocated for each in world.decided(SetQueueAllocated) if each.queue.id == "a"]
    assert sent == [{"cpu": 0, "memory": 0}]


@MODELS
@pytest.mark.parametrize("end", ["completed", "terminating"])
def test_a_group_that_is_over_holds_no_quota(conf, end):
    world = Tenants(conf, cpu=8)
    world.queue("q", capability=resources(2))
    world.start("old", 2, queue="q")
    if end == "completed":
        world.finish("old")
    else:
        group = world.objects[PodGroup, "default", "old"]
        world.edit(group, deletion_timestamp=group.metadata.creation_timestamp)
    world.run()
    for pod in world.pods("old"):
        world.remove(pod)
    world.start("new", 2, queue="q")
    assert world.bound("new") == 2
    assert world.status("old").phase != "Inqueue"


def test_a_job_that_a_later_plugin_refuses_books_nothing():
    world = Tenants(under("proportion", "resourcequota"), cpu=8)
    world.queue("q", capability=resources(4))
    world.create(ResourceQuota, "tight", "small", status={"hard": {"cpu": 1}})
    world.submit("a", 4, queue="q", namespace="small")
    world.submit("b", 4, queue="q")
    world.run()
    assert world.admitted() == ["b"]


def test_a_resource_quota_counts_jobs_that_have_no_pods_yet():
    world = Tenants(cpu=100)
    world.create(ResourceQuota, "limit", "default", status={"hard": {"cpu": 10}, "used": {"cpu": 2}})
    for name in "abc":
        world.group(name, minResources=resources(4))
    world.run()
    assert world.admitted() == ["a", "b"]
    world.delete("a")
    world.run()
    assert world.admitted() == ["b", "c"]


def test_a_job_refused_while_new_pods_counted_twice_gets_in():
    world = Tenants(cpu=100)
    world.create(ResourceQuota, "limit", "default", status={"hard": {"cpu": 10}})
    world.group("a", minResources=resources(4))
    world.run(0.1)
    world.create(ResourceQuota, "limit", "default", status={"hard": {"cpu": 10}, "used": {"cpu": 4}})
    world.group("b", minResources=resources(4))
    world.run(0.1)
    world.pod("a-0", "a", 4)
    world.run(10)
    assert world.admitted() == ["a", "b"]


SLA = "{name: sla, arguments: {sla-waiting-time: 30m}}"


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ("[{plugins: [name: overcommit]}]", ["x"]),
        (f"[{{plugins: [{SLA}]}}, {{plugins: [name: overcommit]}}]", ["x", "y"]),
        (f"[{{plugins: [{SLA}, name: overcommit]}}]", ["x"]),
    ],
    ids=["alone", "sla in an earlier tier", "sla in the same tier"],
)
def test_overcommit(tiers, expected):
    world = Tenants(f"actions: enqueue, allocate\ntiers: {tiers}", cpu=100)
    world.start("a", 1, 90)
    for name, cpu in (("b", 20), ("x", 10), ("y", 1)):
        world.group(name, minResources=resources(cpu))
    world.run(1801)
    assert world.admitted() == ["a", "b", *expected]


def test_overcommit_counts_placed_pods_once():
    world = Tenants(configuration("enqueue, allocate", "overcommit"), cpu=10)
    world.group("a", 2, minResources=resources(8))
    world.pod("a-0", "a", 4)
    world.run()
    world.group("b", minResources=resources(4))
    world.run()
    assert (world.bound("a"), world.admitted()) == (1, ["a", "b"])


@TREES
@pytest.mark.parametrize(("cpu", "keeps_gate"), [(2, True), (1, False)])
def test_a_pod_past_its_gate_reserves_in_every_ancestor(conf, cpu, keeps_gate):
    world = Tenants(conf, cpu=2)
    world.queue("P", capability=resources(4))
    for name, size in (("a", 3), ("b", cpu)):
        world.queue(name, parent="P")
        world.group(name, queue=name)
        world.pod(name, name, size, annotations={QUEUE_GATE: "true"}, schedulingGates=[{"name": QUEUE_GATE}])
        world.run()
    assert [bool(pod.spec.scheduling_gates) for pod in world.pods()] == [False, keeps_gate]
    assert world.bound("a", "b") == (0, not keeps_gate)
    world.delete("a")
    world.run()
    assert world.bound("b") == 1


@MODELS
def test_pods_behind_a_foreign_gate_hold_no_quota(conf):
    world = Tenants(conf, cpu=8)
    world.queue("q", capability=resources(2))
    world.start("gated", 2, queue="q", schedulingGates=[{"name": "example.com/hold"}])
    world.start("free", 2, queue="q")
    assert world.bound("gated", "free") == (0, 2)


def test_drf_serves_the_job_with_the_lower_dominant_share():
    world = Tenants(configuration("allocate", "gang", "drf"))
    world.node("n", 9, "18Gi")
    world.job("a", 9, 1, "4Gi", min=1)
    world.start("b", 9, 3, "1Gi", min=1)
    assert world.bind_order() == list("ababa")


HIERARCHICAL_DRF = {
    "a": ("root/sci", "100/50"),
    "b": ("root/eng/dev", "100/50/50"),
    "c": ("root/eng/prod", "100/50/50"),
}


@pytest.mark.parametrize("one_by_one", [False, True], ids=["together", "by reclaim"])
def test_hierarchical_drf(one_by_one):
    world = Tenants(under({"name": "drf", "enableHierarchy": True}), cpu=40)
    for name, (path, weights) in HIERARCHICAL_DRF.items():
        world.queue(name, annotations={HIERARCHY: path, HIERARCHY_WEIGHTS: weights})
        world.jobs(name, 40, queue=name)
        if one_by_one:
            world.run()
    world.run()
    assert world.running(*"abc") == (20, 10, 10)


def groups(*, likes=None, dislikes=None, **preferred):
    def lists(required, preferred):
        return {
            "requiredDuringSchedulingIgnoredDuringExecution": required or [],
            "preferredDuringSchedulingIgnoredDuringExecution": preferred or [],
        }

    return {
        "nodeGroupAffinity": lists(likes, preferred.get("prefers")),
        "nodeGroupAntiAffinity": lists(dislikes, preferred.get("avoids")),
    }


def grouped(**arguments):
    plugin = {"name": "nodegroup", "enableHierarchy": True, "arguments": arguments}
    world = Tenants(configuration("allocate", "gang", plugin))
    for name in ("fixed", "overflow"):
        world.node(name, 100, labels={"volcano.sh/nodegroup-name": name})
    world.node("plain", 100)
    return world


NODE_GROUPS = {
    "required": (groups(likes=["overflow"]), True, {"overflow": 1}),
    "required beats preferred": (groups(likes=["overflow"], prefers=["fixed"]), True, {"overflow": 1}),
    "an avoided group comes last": (groups(prefers=["overflow"], avoids=["fixed"]), True, {"overflow": 1}),
    "an avoided group is allowed": (groups(avoids=["fixed"]), True, {"fixed": 1}),
    "a required dislike wins": (groups(dislikes=["fixed"], avoids=["fixed"]), True, {}),
    "no rules, strict": (None, True, {}),
    "no rules, lenient": (None, False, {"plain": 1}),
}


@pytest.mark.parametrize(("affinity", "strict", "expected"), NODE_GROUPS.values(), ids=NODE_GROUPS)
def test_node_groups_are_inherited(affinity, strict, expected):
    world = grouped(strict=strict)
    world.queue("P", affinity=affinity)
    world.queue("q", parent="P")
    world.start("j", queue="q")
    assert world.spread() == expected


def test_node_group_limits_overflow_in_the_preferred_order():
    world = grouped(enablePreferredOrder=True)
    limits = {NODEGROUP_LIMITS: '{"fixed": {"cpu": "8"}, "overflow": {"cpu": "4"}}'}
    world.queue("q", affinity=groups(prefers=["fixed", "overflow"]), annotations=limits)
    world.start("j", 7, 2, min=1, queue="q")
    assert world.spread() == {"fixed": 4, "overflow": 2}
    world.set_phase(world.live()[0], "Succeeded")
    world.run()
    assert world.spread() == {"fixed": 4, "overflow": 2}


def test_malformed_node_group_limits_stop_only_their_queue():
    world = grouped()
    world.queue("bad", affinity=groups(likes=["fixed"]), annotations={NODEGROUP_LIMITS: "{"})
    world.queue("good", affinity=groups(likes=["fixed"]))
    for name in ("bad", "good"):
        world.start(name, queue=name)
    assert world.bound("bad", "good") == (0, 1)
    assert "invalid annotation" in world.explain("bad").summary


@pytest.mark.parametrize(
    "conf", [BUILT_IN, HELM, under(actions="allocate")], ids=["built-in", "helm", "bare"]
)
@pytest.mark.parametrize("podless", [False, True])
class TestFifo:
    @pytest.fixture
    def world(self, conf, podless):
        world = Tenants(conf, cpu=4)
        world.queue("default", dequeueStrategy="fifo")
        world.start("a-first", 3)
        world.jobs("b-head", 1, 2, podless=podless)
        world.jobs("c-small", 1, podless=podless)
        world.run()
        return world

    def test_a_blocked_head_blocks_and_is_named(self, world):
        assert world.running("b", "c") == (0, 0)
        assert "b-head00 is ahead" in world.explain("c-small00").summary

    def test_all_follow_when_the_head_starts(self, world):
        world.finish("a-first")
        world.run()
        assert world.running("b", "c") == (2, 1)

    def test_priority_goes_to_the_front(self, world):
        world.start("urgent", priority="high")
        assert world.running("urgent", "b", "c") == (1, 0, 0)

    def test_a_newcomer_does_not_pass_those_that_waited(self, world, podless):
        world.delete("b-head00")
        world.jobs("d-late", 1, podless=podless, namespace="other")
        world.run()
        assert world.running("c", "d") == (1, 0)


def test_a_newcomer_waits_while_the_line_behind_a_head_is_woken():
    world = Tenants(cpu=4)
    world.queue("default", dequeueStrategy="fifo")
    world.start("a", 4)
    world.job("b", 2)
    world.start("c", 2)
    world.finish("a")
    world.start("d", 2)
    assert world.bound(*"bcd") == (2, 2, 0)


def test_a_running_jobs_surplus_blocks_nobody():
    world = Tenants(cpu=5)
    world.queue("default", dequeueStrategy="fifo")
    world.start("elastic", 3, 2, min=1)
    world.start("later")
    assert world.bound("elastic", "later") == (2, 1)


@pytest.mark.parametrize(
    "conf", [BUILT_IN, HELM, under(actions="allocate")], ids=["built-in", "helm", "bare"]
)
@pytest.mark.parametrize("podless", [False, True])
def test_limits_on_running_jobs_cover_the_subtree(conf, podless):
    world = Tenants(conf, cpu=100)
    world.queue("P", limits={"maxRunningJobs": 3, "maxRunningJobsPerSubmitter": 2})
    for name in "ab":
        world.queue(name, parent="P")
        world.jobs(name, 3, queue=name, podless=podless, group_annotations={SUBMITTER: f"{name}-member"})
        world.run()
    assert world.running("a", "b") == (2, 1)
    assert "P is at its limit" in world.explain("b01").summary
    world.finish("b00")
    world.run()
    assert world.running("a", "b") == (2, 1)


def test_the_shortest_run_time_on_the_way_up_ends_a_job():
    world = Tenants(cpu=8)
    world.queue("P", limits={"maxRunTime": "1h"})
    world.queue("q", parent="P", limits={"maxRunTime": "2h"})
    world.job("limited", 2, queue="q")
    world.job("free")
    world.run(3599)
    assert world.evicted() == []
    world.run(2)
    assert world.evicted() == ["limited-w-0", "limited-w-1"]


def two_models(conf):
    world = Tenants(conf)
    world.node("h", 100, gpu=8, model="H100")
    world.node("l", 100, gpu=8, model="L4")
    return world


H100 = {"nvidia.com/gpu.product": "H100"}


@MODELS
@pytest.mark.parametrize("minimum", [1, 5])
def test_capability_per_gpu_model(conf, minimum):
    world = two_models(conf)
    world.queue("q", capability=gpus(H100=2, L4=3))
    world.start("j", 8, gpu=1, min=minimum, queue="q")
    assert world.spread() == {"h": 2, "l": 3}
    assert world.figures()["q"].allocated.items() >= gpus(5, H100=2, L4=3).items()
    assert "no more H100 GPUs" in world.explain("j").summary


@MODELS
def test_guarantee_per_gpu_model(conf):
    world = two_models(conf)
    world.queue("root", capability=gpus(H100=8))
    world.queue("idle", guarantee=gpus(H100=6))
    world.start("j", 16, gpu=1, min=1)
    assert world.spread() == {"h": 2, "l": 8}


@pytest.mark.parametrize("conf", [BUILT_IN, under(TREE), under("capacity")], ids=["built-in", "tree", "flat"])
@pytest.mark.parametrize("podless", [False, True])
def test_reclaim_per_gpu_model(conf, podless):
    world = two_models(conf)
    world.queue("owner", deserved=gpus(L4=3))
    world.jobs("guest", 16, gpu=1)
    world.run()
    world.jobs("owner", 5, gpu=1, queue="owner", podless=podless)
    world.run()
    assert [pod.spec.node_name for pod in world.live() if "owner" in pod.metadata.name] == ["l"] * 3
    assert len(world.evicted()) == 3


@TREES
def test_a_sibling_gives_back_a_whole_node_of_a_limited_model(conf):
    world = two_models(conf)
    world.node("h2", 100, gpu=8, model="H100")
    world.queue("P", capability=gpus(H100=16))
    for name in "ab":
        world.queue(name, parent="P", deserved=gpus(H100=8))
    world.queue("default", schedulingPolicy="spread")
    world.queue("a", parent="P", deserved=gpus(H100=8), schedulingPolicy="spread")
    for index in range(16):
        world.start(f"a{index}", gpu=1, queue="a", nodeSelector=H100)
    world.start("b", gpu=8, queue="b", nodeSelector=H100)
    assert (world.running("a", "b"), len(world.evicted())) == ((8, 1), 8)


@MODELS
def test_namespace_queues_share_their_sponsors_capability(conf):
    world = Tenants(conf, cpu=100)
    world.queue("P", capability=resources(6))
    for team in "ab":
        world.namespace_queue(f"{team}/train", "cluster/P")
        world.job(team, 5, min=1, queue="namespace/train", namespace=team)
    world.job("stranger", queue="namespace/train", namespace="c")
    world.run()
    assert (world.bound(), world.bound("stranger")) == (6, 0)


@TREES
def test_a_namespace_queue_that_is_not_ready_still_counts(conf):
    world = Tenants(conf, cpu=100)
    world.queue("P", capability=resources(6))
    train = world.namespace_queue("a/train", "cluster/P")
    world.namespace_queue("b/train", "cluster/P")
    world.start("a", 4, queue="namespace/train", namespace="a")
    world.put(replace(train, metadata=replace(train.metadata, generation=2)))
    world.job("more", queue="namespace/train", namespace="a")
    world.start("b", 5, min=1, queue="namespace/train", namespace="b")
    assert world.bound("a", "more", "b") == (4, 0, 2)


SELF_SERVED = pytest.mark.parametrize(
    "conf",
    [BUILT_IN, under("capacity"), under("proportion")],
    ids=["built-in", "flat capacity", "proportion"],
)


@SELF_SERVED
def test_a_tenant_cannot_promise_itself_the_cluster(conf):
    world = Tenants(conf, gpu=8)
    world.queue("P")
    world.namespace_queue("a/train", "cluster/P", deserved=gpus(8), guarantee=gpus(8))
    world.start("other", 8, gpu=1, min=1)
    assert world.bound("other") == 8
    world.start("a", 8, gpu=1, queue="namespace/train", namespace="a")
    assert world.evicted() == []


@SELF_SERVED
def test_a_tenants_own_promise_is_no_shield(conf):
    world = Tenants(conf, gpu=8)
    world.queue("P")
    world.queue("owner", deserved=gpus(4))
    world.namespace_queue("a/train", "cluster/P", deserved=gpus(8), guarantee=gpus(8))
    world.start("a", 8, gpu=1, min=1, queue="namespace/train", namespace="a")
    world.start("owner", 4, gpu=1, queue="owner")
    assert world.bound("a", "owner") == (4, 4)


@TREES
def test_namespace_queues_reclaim_from_each_other(conf):
    world = Tenants(conf, gpu=16)
    world.queue("P", capability=gpus(8))
    for team in "ab":
        world.namespace_queue(f"{team}/train", "cluster/P", deserved=gpus(4))
    for team in "ab":
        world.jobs(team, 8, gpu=1, queue="namespace/train", namespace=team)
        world.run()
    assert world.running("a", "b") == (4, 4)


@TREES
def test_a_refused_namespace_queue_withholds_nothing(conf):
    world = Tenants(conf, cpu=100)
    world.queue("P", capability=resources(6))
    world.namespace_queue("a/train", "cluster/P")
    world.namespace_queue("b/big", "cluster/P", guarantee=resources(70), ready=False)
    world.start("a", 6, queue="namespace/train", namespace="a")
    assert world.bound() == 6


@MODELS
def test_a_gang_sleeps_through_pod_ends_that_cannot_make_up_its_quota(conf):
    world = Tenants(conf.replace("enqueue, ", ""), cpu=100)
    world.queue("default", capability=resources(8))
    world.start("small", 8, min=1)
    world.start("large", 6)
    turns = []
    for pod in world.live()[:6]:
        world.remove(pod)
        turns.append(world.run())
    assert (turns, world.bound("large")) == ([0, 0, 0, 0, 0, 1], 6)


@pytest.mark.parametrize("plugin", ["quota", "capacity", {"name": "capacity", "enableHierarchy": True}])
def test_a_tenants_priority_does_not_outrank_another_queue(plugin):
    world = Tenants(configuration("allocate", "gang", plugin))
    world.node("n", 8)
    world.queue("important", priority=1)
    world.queue("shared")
    world.namespace_queue("team/mine", "cluster/shared", priority=99)
    world.job("tenant", 8, min=1, queue="namespace/mine", namespace="team")
    world.job("important", 8, min=1, queue="important")
    world.run()
    assert world.bound("important", "tenant") == (8, 0)
