"""Dynamic resource allocation. tests/runtime/test_like_kube_scheduler.py compares it with the reference."""

import msgspec
import pytest

from tests.engine.claims import (
    DRIVER,
    ZONE,
    Yard,
    among,
    attribute,
    claim_spec,
    device,
    exactly,
    naming,
    slice_spec,
)
from tests.engine.world import configuration, helm
from volcano_core.engine.decisions import SetQueueAllocated
from volcano_core.objects import kinds
from volcano_core.objects.resource_claims import ResourceClaim

FAST, SLOW = f"{attribute('fast')}", f"!{attribute('fast')}"
MIXED = [device(f"d{i}", "40Gi" if i < 3 else "80Gi", fast=i % 2 == 1, numa=i // 2) for i in range(4)]
TAINTED = [device("d0", spec={"taints": [{"key": "hot", "effect": "NoSchedule"}]}), device("d1")]
SAME, APART = {"matchAttribute": f"{DRIVER}/numa"}, {"distinctAttribute": f"{DRIVER}/numa"}
QUOTA = f"deviceclass/{DRIVER}"


def shared(policy=None):
    memory = {"value": "10Gi"} | ({"requestPolicy": {"default": "2Gi", **policy}} if policy else {})
    return [device("d0", memory, spec={"allowMultipleAllocations": True})]


def part(name, slices):
    counters = [{"counterSet": "card", "counters": {"slices": {"value": str(slices)}}}]
    return device(name, spec={"consumesCounters": counters}, size=slices)


@pytest.fixture
def yard():
    return Yard()


# A node's devices; claims that arrive one by one, each a request or (requests, constraint); what each gets.
CASES = {
    "counts": (3, [exactly(2), exactly(2), exactly(1)], ["d0 d1", "", "d2"]),
    "selectors": (MIXED, [exactly(2, FAST), exactly(1, FAST)], ["d1 d3", ""]),
    "all": (MIXED, [exactly("All", SLOW), exactly("All"), exactly("All", "false")], ["d0 d2", "", ""]),
    "a later request makes an earlier one choose again": (
        MIXED,
        [([exactly(2), exactly(2, SLOW)], None)],
        ["d1 d3 d0 d2"],
    ),
    "matchAttribute": (MIXED, [exactly(1), ([exactly(2)], SAME), ([exactly(2)], SAME)], ["d0", "d2 d3", ""]),
    "a constraint on some requests": (
        MIXED,
        [([exactly(1), exactly(2)], SAME | {"requests": ["r1"]})],
        ["d0 d2 d3"],
    ),
    "distinctAttribute": (MIXED, [([exactly(3)], APART), ([exactly(2)], APART)], ["", "d0 d2"]),
    "a constraint on an attribute that is absent": (2, [([exactly(1)], SAME)], [""]),
    "prioritized list": (MIXED, [[exactly(2, FAST), exactly(1)]] * 2, ["d1 d3", "d0"]),
    "capacity selects among whole devices": (MIXED, [exactly(memory="50Gi")] * 2, ["d3", ""]),
    "shared capacity": (
        shared(),
        [exactly(memory="6Gi"), exactly(memory="5Gi"), exactly(memory="4Gi")],
        ["d0", "", "d0"],
    ),
    "no amount takes all of it": (shared(), [exactly(), exactly(memory="1")], ["d0", ""]),
    "rounded to a step": (
        shared({"validRange": {"min": "2Gi", "step": "2Gi"}}),
        [exactly(memory="3Gi")] * 3,
        ["d0", "d0", ""],
    ),
    "valid values": (
        shared({"validValues": ["2Gi", "8Gi"]}),
        [exactly(memory="9Gi"), exactly(memory="3Gi"), exactly(), exactly()],
        ["", "d0", "d0", ""],
    ),
    "taints": (
        TAINTED,
        [exactly(), exactly(), exactly(tolerations=[{"key": "hot", "operator": "Exists"}])],
        ["d1", "", "d0"],
    ),
    "admin access neither waits nor takes": (
        2,
        [exactly(), exactly("All", adminAccess=True), exactly()],
        ["d0", "d0 d1", "d1"],
    ),
}


@pytest.mark.parametrize(("devices", "claims", "expected"), CASES.values(), ids=CASES)
def test_allocation(yard, devices, claims, expected):
    yard.gpus("n", devices)
    for index, claim in enumerate(claims):
        requests, constraint = claim if isinstance(claim, tuple) else ([claim], None)
        yard.ask(f"j{index}", *requests, constraints=filter(None, [constraint]))
        yard.run()
        yard.restart()
    assert [" ".join(yard.devices(f"j{i}")).replace("n/", "") for i in range(len(claims))] == expected
    assert yard.bound() == sum(map(bool, expected))


def test_partitions_draw_on_their_card(yard):
    yard.gpus("n", [part("whole", 4), part("left", 2), part("right", 2)], parts=2)
    counters = [{"name": "card", "counters": {"slices": {"value": "4"}}}]
    yard.add(
        kinds.RESOURCE_SLICE, "counters", spec=slice_spec("n", [], parts=2) | {"sharedCounters": counters}
    )
    for name, size in (("a", 2), ("b", 4), ("c", 2)):
        yard.ask(name, exactly(1, f"{attribute('size')} == {size}"))
        yard.run()
    assert [yard.devices(name) for name in "abc"] == [["n/left"], [], ["n/right"]]


def test_what_is_written(yard):
    opaque = {"opaque": {"driver": DRIVER, "parameters": {"mode": "x"}}}
    yard.add(kinds.DEVICE_CLASS, DRIVER, spec={"config": [opaque]})
    yard.gpus("n", 1)
    config = [opaque | {"requests": [name]} for name in ("r0/o0", "r0/o1")]
    yard.claim("c", [exactly(2), exactly(1)], config=config)
    yard.job("j", resourceClaims=naming("c"))
    yard.run()
    claim = yard.get(kinds.RESOURCE_CLAIM, "c")
    assert claim.metadata.finalizers == ["resource.kubernetes.io/delete-protection"]
    assert msgspec.to_builtins(claim.status) == {
        "allocation": {
            "devices": {
                "results": [{"request": "r0/o1", "driver": DRIVER, "pool": "n", "device": "d0"}],
                "config": [
                    opaque | {"source": each, "requests": ["r0/o1"]} for each in ("FromClass", "FromClaim")
                ],
            },
            "nodeSelector": {
                "nodeSelectorTerms": [
                    {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}
                ]
            },
        },
        "reservedFor": [{"uid": yard.pods()[0].metadata.uid}],
    }


def test_the_node_with_the_earlier_choice_wins(yard):
    yard.gpus("a", [device("d", fast=False)])
    yard.gpus("b", [device("d", fast=True)])
    yard.ask("j", [exactly(1, FAST), exactly(1)])
    yard.run()
    assert yard.spread() == {"b": 1}


def test_a_gang_gets_distinct_devices_or_none(yard):
    yard.gpus("a", 3)
    yard.gpus("b", 3)
    yard.templated("big", 3, exactly(2))
    yard.templated("fits", 6, exactly(1))
    yard.run()
    assert yard.bound("big", "fits") == (0, 6)
    assert len({each for index in range(6) for each in yard.devices(f"fits-w-{index}")}) == 6
    yard.gpus("c", 2)
    yard.delete("fits")
    yard.run()
    assert yard.spread("big") == {"a": 1, "b": 1, "c": 1}


def test_pods_that_share_a_claim_go_where_it_reaches(yard):
    for name, zone in (("a", "x"), ("b", "y"), ("c", "y")):
        yard.node(name, 1, labels={ZONE: zone})
    yard.add(kinds.RESOURCE_SLICE, "s", spec=slice_spec("net", [device("d")], nodeSelector=among(ZONE, "y")))
    yard.claim("link", exactly())
    yard.job("j", 3, min=2, resourceClaims=naming("link", "link"))
    yard.ask("other", exactly(), cpu=None)
    yard.run()
    assert (yard.spread(), yard.devices("link")) == ({"b": 1, "c": 1}, ["net/d"])
    assert len(yard.get(kinds.RESOURCE_CLAIM, "link").status.reserved_for) == 2


def test_a_claim_has_at_most_256_pods(yard):
    yard.gpus("n", 1)
    yard.node("n", 1000, pods=1000)
    yard.claim("c", exactly())
    yard.job("j", 257, min=256, resourceClaims=naming("c"))
    yard.run()
    assert yard.bound() == 256


def test_only_a_pool_s_newest_generation_counts_and_only_when_complete(yard):
    yard.gpus("n", [device("old")])
    yard.add(kinds.RESOURCE_SLICE, "one", spec=slice_spec("n", [device("new")], generation=2, parts=2))
    yard.ask("j", exactly())
    yard.run()
    assert f"the pool of driver {DRIVER} is incomplete" in yard.why("j")
    yard.add(kinds.RESOURCE_SLICE, "two", spec=slice_spec("n", [], generation=2, parts=2))
    yard.run()
    assert yard.devices("j") == ["n/new"]


def test_a_taint_rule_keeps_devices_back_until_it_is_deleted(yard):
    yard.gpus("n", 1)
    spec = {"deviceSelector": {"pool": "n"}, "taint": {"key": "drain", "effect": "NoExecute"}}
    rule = yard.add(kinds.DEVICE_TAINT_RULES[0], "drain", spec=spec)
    yard.ask("j", exactly())
    yard.run()
    assert yard.bound() == 0
    yard.remove(rule)
    yard.run()
    assert yard.bound() == 1


REASONS = {
    "device class other does not exist": [exactly(device_class="other")],
    f"it asks for {2**63 - 1} devices, and a claim can hold 32": [exactly(2**63 - 1)],
    "the allocation mode Some is not supported": [exactly(allocationMode="Some")],
    "request r0: a selector is not supported": [exactly(1, "nope()")],
    'a selector fails: Key not found in map : "colour"': [exactly(1, attribute("colour"))],
    "1 node(s) had too few matching devices for request r1": [exactly(), exactly(31)],
    "too few matching devices for request r0": [exactly(memory="1e5000")],
    "had no allocation that could be found in 4000 steps": [
        exactly(12, f"{attribute('index')} >= 0"),
        *[exactly(1, f"{attribute('index')} != {index}") for index in range(16)],
        *[exactly(1, f"{attribute('index')} == 29")] * 2,
    ],
}


@pytest.mark.parametrize(("reason", "requests"), REASONS.items(), ids=[each[:30] for each in REASONS])
def test_a_claim_that_cannot_be_served_says_why_and_stops_no_other(yard, reason, requests):
    yard.gpus("n", [device(f"d{index}", index=index) for index in range(30)])
    yard.ask("bad", *requests)
    yard.ask("good", exactly())
    yard.run()
    assert yard.bound("bad", "good") == (0, 1)
    yard.delete("good")
    yard.run()
    assert reason in yard.why("bad")


def test_a_claim_and_its_class_may_come_late(yard):
    yard.gpus("n", 1)
    yard.job("j", resourceClaims=naming("c"))
    yard.run()
    assert 'resourceclaim "c" not found' in yard.why("j")
    yard.claim("c", exactly(device_class="late"))
    yard.run()
    yard.add(kinds.DEVICE_CLASS, "late")
    yard.run()
    assert yard.bound() == 1


def test_eviction_frees_devices_and_waits_for_their_claims():
    yard = Yard(helm("enqueue, allocate, backfill, preempt"))
    yard.gpus("n", 4)
    yard.templated("low", 4, exactly(), min=1, priority="low")
    yard.run()
    yard.frees_claims = False
    yard.ask("high", exactly(2), priority="high")
    yard.run(30)
    assert (yard.evicted(), yard.bound("high")) == (["low-w-2", "low-w-3"], 0)
    yard.free_claims()
    yard.run()
    assert (yard.devices("high"), len(yard.evicted())) == (["n/d2", "n/d3"], 2)


def test_a_claim_that_a_crash_left_on_an_unusable_node_is_given_back(yard):
    yard.gpus("a", 1)
    yard.ask("j", exactly())
    yard.refuses_bind = lambda pod: True
    yard.run(0)
    yard.refuses_bind = lambda pod: False
    yard.node("a", unschedulable=True)
    yard.gpus("b", 1)
    yard.restart()
    assert yard.devices("j") == ["a/d0"]
    yard.run()
    assert (yard.devices("j"), yard.spread()) == (["b/d0"], {"b": 1})


def test_a_bind_waits_for_a_device_to_be_prepared(yard):
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    yard.gpus("n", [device("d", spec=conditions)])
    yard.ask("j", exactly())
    yard.run()
    assert yard.bound() == 0
    status = {
        "driver": DRIVER,
        "pool": "n",
        "device": "d",
        "conditions": [{"type": "Attached", "status": "True"}],
    }
    yard.change(yard.get(kinds.RESOURCE_CLAIM, "j"), {"status": {"devices": [status]}})
    yard.resume()
    assert yard.bound() == 1


@pytest.mark.parametrize("plugin", ["quota", "capacity", "proportion"])
def test_a_shared_claim_counts_once_against_its_queue(plugin):
    yard = Yard(configuration("enqueue, allocate", "gang", "predicates", plugin))
    yard.gpus("n", 8)
    yard.queue("q", capability={QUOTA: 4})
    yard.claim("pair", exactly(2))
    yard.job("two", 2, queue="q", resourceClaims=naming("pair"))
    yard.run()
    yard.restart()
    yard.run()
    statuses = [each for each in yard.decided(SetQueueAllocated) if each.queue.id == "q"]
    assert statuses[-1].allocated[QUOTA] == 2
    for name, count in (("more", 2), ("over", 1)):
        yard.ask(name, exactly(count), queue="q")
        yard.run()
    yard.job("third", queue="q", resourceClaims=naming("pair"))
    yard.run()
    assert yard.bound("more", "over", "third") == (1, 0, 1)
    assert f"insufficient {QUOTA} within the capability of queue q (1 missing)" in yard.why("over")
    yard.delete("more")
    yard.run()
    assert yard.bound("over") == 1


def test_no_kind_of_request_escapes_a_parent_s_quota(yard):
    yard.gpus("n", 4)
    yard.queue("parent", capability={QUOTA: 3})
    yard.queue("q", parent="parent")
    for name, request in (("all", exactly("All")), ("list", [exactly(4), exactly(2)]), ("two", exactly(2))):
        yard.ask(name, request, queue="q")
        yard.run()
    assert [len(yard.devices(name)) for name in ("all", "list", "two")] == [0, 2, 0]


def test_shared_capacity_has_a_quota_too(yard):
    yard.gpus("n", shared())
    yard.queue("q", capability={f"memory.{QUOTA}": "5Gi"})
    for name, memory in (("whole", None), ("a", "3Gi"), ("b", "3Gi"), ("c", "2Gi")):
        yard.ask(name, exactly(memory=memory), queue="q")
        yard.run()
    assert yard.bound("whole", "a", "b", "c") == (0, 1, 0, 1)


def test_preemption_frees_device_quota():
    yard = Yard(configuration("enqueue, allocate, preempt", "priority", "gang", "quota"))
    yard.gpus("n", 8)
    yard.queue("q", capability={QUOTA: 2})
    yard.job("idle", queue="q", priority="low")
    yard.templated("low", 2, exactly(), min=1, queue="q", priority="low")
    yard.run()
    yard.ask("high", exactly(), queue="q", priority="high")
    yard.run()
    assert (yard.evicted(), yard.bound("high")) == (["low-w-1"], 1)


@pytest.mark.parametrize(
    ("first", "second", "shares"),
    [
        ({"queue": "light"}, {"queue": "heavy"}, (2, 6)),
        ({"namespace": "default"}, {"namespace": "other"}, (0, 8)),
    ],
    ids=["queues by weight", "namespaces by past use"],
)
def test_devices_count_in_fair_shares(first, second, shares):
    yard = Yard()
    yard.gpus("n", 8)
    yard.queue("light")
    yard.queue("heavy", weight=3)
    for prefix, count, where in (("a", 60, first), ("b", 12, second)):
        for index in range(count):
            name = f"{prefix}{index}"
            yard.create(ResourceClaim, name, where.get("namespace", "default"), spec=claim_spec(exactly(1)))
            yard.job(name, resourceClaims=naming(name), **where)
        yard.run(600)
    for pod in yard.live():
        yard.delete(pod.metadata.name.partition("-")[0])
        yard.run()
    names = [pod.metadata.name[0] for pod in yard.live()]
    assert (names.count("a"), names.count("b")) == shares


@pytest.mark.parametrize("meanwhile", ["nothing", "the device is replaced"])
def test_jobs_that_hold_room_with_one_shared_claim_start_once_its_devices_are_free(meanwhile):
    yard = Yard()
    yard.gpus("n", 1)
    yard.ask("old", exactly())
    yard.run()
    leaving = yard.terminate(yard.pods("old")[0])
    yard.claim("both", exactly())
    for name in "ab":
        yard.job(name, resourceClaims=naming("both"))
    yard.run()
    assert yard.bound("a", "b") == (0, 0)
    if meanwhile != "nothing":
        yard.gpus("n", [device("new")], generation=2)
    yard.remove(leaving)
    yard.run()
    assert yard.bound("a", "b") == (1, 1)
    assert yard.devices("both") == ["n/d0" if meanwhile == "nothing" else "n/new"]


@pytest.mark.parametrize("holders", [["a"], ["a", "b"]])
def test_room_is_given_up_when_the_claim_that_was_to_free_its_device_gets_a_new_pod(holders):
    yard = Yard()
    yard.gpus("n", 1)
    yard.ask("old", exactly())
    yard.run()
    leaving = yard.terminate(yard.pods("old")[0])
    yard.claim("next", exactly())
    for name in holders:
        yard.job(name, cpu=40, resourceClaims=naming("next"))
    yard.run()
    yard.frees_claims = False
    yard.remove(leaving)
    yard.run()
    yard.job("again", resourceClaims=naming("old"))
    yard.run()
    assert yard.bound("again") == 1
    assert not any(yard.engine.state.nodes["n"].held.values())


def test_room_is_not_held_with_the_device_of_the_pods_own_other_claim():
    yard = Yard()
    yard.gpus("n", 1)
    yard.ask("old", exactly())
    yard.run()
    yard.terminate(yard.pods("old")[0])
    yard.claim("more", exactly())
    yard.job("both", resourceClaims=naming("old", "more"))
    yard.run()
    assert not any(yard.engine.state.nodes["n"].held.values())
