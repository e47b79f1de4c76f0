"""Decayed use per namespace: its arithmetic, the order that it gives, its gate and its store."""

import json

import pytest

from tests.engine.tenants import BUILT_IN, Tenants, gpus, under
from volcano_core.engine.decisions import SaveUsage
from volcano_core.engine.model.usage import Usage
from volcano_core.engine.reporting import insight
from volcano_core.objects.meta import timestamp

HOUR = 3600


def fair(**arguments):
    return under({"name": "fairshare", "arguments": {f"fairshare.{k}": v for k, v in arguments.items()}})


def usage(world):
    world.engine.catch_up(world.now)
    return {each.namespace: each.decayed_usage for each in insight.report(world.engine).namespaces}


@pytest.mark.parametrize(
    ("past", "running", "seconds", "expected", "tolerance"),
    [
        (36_000, 0, HOUR, 30_272.271, 1e-7),
        (36_000, 0, 4 * HOUR, 18_000, 1e-9),
        (3_600, 4, 60, 3_829.618, 1e-4),
    ],
)
def test_decay(past, running, seconds, expected, tolerance):
    assert Usage(4 * HOUR, 0, past, running).at(seconds) == pytest.approx(expected, rel=tolerance)


def test_usage_does_not_depend_on_when_cycles_run():
    results = []
    for steps in (1, 7):
        world = Tenants(gpu=8)
        world.job("j", 4, gpu=1, namespace="x")
        for step in range(steps):
            world.submit(f"noise{step}", namespace="x")
            world.run(700 / steps)
        results.append(usage(world)["x"])
    assert results == pytest.approx([Usage(4 * HOUR, 0, 0, 4).at(700)] * 2)


ORDERS = {
    "the lighter user": (BUILT_IN, "", "", "light"),
    "priority comes first": (BUILT_IN, "", "high", "heavy"),
    "but not under the fair policy": (BUILT_IN, "fair", "high", "light"),
    "only in targeted queues": (fair(targetQueues="other"), "", "", "heavy"),
    "by the queue's own resource": (fair(**{"resourceKey.default": "example.com/fpga"}), "", "", "heavy"),
}


@pytest.mark.parametrize(("conf", "policy", "priority", "first"), ORDERS.values(), ids=ORDERS)
def test_who_goes_first(conf, policy, priority, first):
    world = Tenants(conf, gpu=1)
    world.queue("default", schedulingPolicy=policy)
    world.start("past", gpu=1, namespace="x")
    world.submit("heavy", gpu=1, namespace="x", priority=priority)
    world.run(60)
    world.submit("light", gpu=1, namespace="y")
    world.run()
    world.finish("past")
    world.run()
    assert world.bind_order() == ["past", first]


def test_newcomers_take_turns():
    world = Tenants(gpu=6)
    for namespace in "xy":
        world.jobs(namespace, 6, gpu=1, namespace=namespace)
    world.run()
    assert world.running("x", "y") == (3, 3)


def test_the_gate_stops_a_namespace_that_has_its_share():
    world = Tenants(fair(enableEnqueueGate="TRUE"), gpu=100)
    world.queue("default", capability=gpus(16))
    for namespace, running in (("x", 8), ("z", 6)):
        world.start(f"old-{namespace}", running, gpu=1, namespace=namespace)
    for namespace, wanted in (("x", 4), ("y", 2), ("z", 3)):
        world.group(namespace, namespace=namespace, minResources=gpus(wanted))
    world.run()
    assert [each.share for each in insight.report(world.engine).namespaces] == [7, 2, 7]
    assert world.admitted() == ["old-x", "old-z", "y", "z"]
    world.delete("y")
    world.delete("z")
    world.run()
    assert "x" in world.admitted()


@pytest.mark.parametrize(("resource", "stored_per_second"), [("nvidia.com/gpu", 2000), ("cpu", 2000)])
def test_usage_is_stored_as_volcano_stores_it(resource, stored_per_second):
    world = Tenants(fair(persistState=True, resourceKey=resource), gpu=8)
    world.job("j", 2, gpu=1, namespace="x")
    world.run(10)
    assert world.decided(SaveUsage) == []
    world.engine.catch_up(world.now)
    world.engine.fair_shares.restore(None)
    world.run(31)
    (saved,) = world.decided(SaveUsage)
    assert saved.config_map == ("volcano-system", "fairshare-usage-state")
    assert json.loads(saved.text)["queues"] == {
        "default": {"x": pytest.approx(40 * stored_per_second, rel=1e-2)}
    }
    world.finish("j")
    world.run(HOUR)
    assert len(world.decided(SaveUsage)) == 2


def test_downtime_only_decays():
    world = Tenants(gpu=8)
    world.job("j", 4, gpu=1, namespace="x")
    world.run(0)
    stored = {"lastCycle": timestamp(world.now - 4 * HOUR).isoformat(), "queues": {"default": {"x": 36e6}}}
    world.engine.fair_shares.restore(json.dumps(stored))
    assert usage(world) == {"x": pytest.approx(18_000)}


@pytest.mark.parametrize("text", ["{", "[]", '{"lastCycle": "soon"}'])
def test_a_corrupt_store_means_an_empty_start(text):
    world = Tenants(gpu=8)
    world.run(0)
    with pytest.raises(ValueError):
        world.engine.fair_shares.restore(text)
    world.job("j", gpu=1)
    world.run(31)
    assert len(world.decided(SaveUsage)) == 1
