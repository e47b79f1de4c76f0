"""What the scheduler's metrics say."""

import pytest

from tests.engine.tenants import TREE, Tenants, under
from tests.engine.test_shared_cards import sharing, submit, vgpu, vgpu_node
from tests.engine.world import resources
from volcano_core.objects.quantities import GPU
from volcano_core.runtime.scheduler.gauges import gauges
from volcano_core.runtime.scheduler.metrics import SchedulerMetrics

MODELS = pytest.mark.parametrize("model", ["quota", "proportion", "capacity", TREE], ids=str)


def read(world):
    world.engine.catch_up(world.now)
    samples = gauges(world.engine)
    found = {(name, *labels.values()): value for name, labels, value in samples}
    assert len(found) == len(samples), "Prometheus refuses a repeated series"
    return found


@MODELS
def test_a_queues_figures_follow_its_jobs_and_return_to_zero(model):
    def figures():
        found = read(world)
        return [
            (found[f"queue_{figure}_milli_cpu", "q"], found[f"queue_{figure}_scalar_resources", "q", GPU])
            for figure in ("inqueue", "allocated")
        ] + [found["queue_task_count", "q", status] for status in ("pending", "running")]

    world = Tenants(under(model), gpu=8)
    world.queue("q", capability=resources(gpu=4))
    world.group("podless", queue="q", minResources=resources(2, gpu=3))
    world.run()
    world.start("running", 2, gpu=1, min=1, queue="q")
    world.group("one too many", queue="q", minResources=resources(gpu=1))
    world.run()
    assert world.admitted() == ["podless", "running"]
    assert figures()[0] == (2000, 3000)
    world.delete("podless")
    world.delete("one too many")
    world.run()
    assert figures() == [(0, 0), (2000, 2000), 0, 2]
    world.delete("running")
    world.run()
    assert figures() == [(0, 0), (0, 0), 0, 0]


def test_no_limit_is_not_shown_as_a_huge_number():
    world = Tenants(gpu=8)
    world.start("j", gpu=1)
    found = read(world)
    assert ("queue_capacity_scalar_resources", "default", GPU) not in found
    assert max(value for (name, *_), value in found.items() if name.startswith("queue_")) == 2**40


def test_an_eviction_of_several_pods_is_one_transaction():
    world = Tenants(under(actions="allocate, preempt"), cpu=3)
    world.start("small", 3, min=1, priority="low")
    world.job("large", cpu=2, priority="high")
    metrics = SchedulerMetrics(list)
    metrics.cycle_ended(world.engine.cycle(world.now), 0, world.now)
    found = {(s.name, *s.labels.values()): s.value for family in metrics.collect() for s in family.samples}
    assert found["volcano_eviction_transactions_total", "preempt"] == 1
    assert found["volcano_pod_preemption_victims",] == 2


def test_vgpus_by_card_and_by_pod():
    def on_the_card():
        found = read(world).items()
        return {(key[0].removeprefix("vgpu_device_"), *key[3:]): n for key, n in found if "GPU-a" in key}

    world = sharing(SchedulePolicy="binpack")
    vgpu_node(world)
    submit(world, "a", vgpu(memory=1000, cores=10), vgpu(memory=2000, cores=5))
    submit(world, "b", vgpu(memory=4000, cores=20))
    assert on_the_card() == {
        ("shared_number",): 3,
        ("allocated_memory",): 7000,
        ("allocated_cores",): 35,
        ("memory_limit",): 16000,
        ("memory_allocation_for_a_certain_pod", "a-w-0"): 3000,
        ("core_allocation_for_a_certain_pod", "a-w-0"): 15,
        ("memory_allocation_for_a_certain_pod", "b-w-0"): 4000,
        ("core_allocation_for_a_certain_pod", "b-w-0"): 20,
    }
    world.delete("a")
    assert {key[1] for key in on_the_card() if key[1:]} == {"b-w-0"}


def test_each_namespace_has_its_share_and_its_past_use():
    world = Tenants(gpu=8)
    for namespace in "xy":
        world.job(namespace, 8, gpu=1, min=1, namespace=namespace)
    world.run(10)
    found = read(world)
    assert [found["namespace_share", each, "default", GPU] for each in "xy"] == [4000, 4000]
    used = sum(value for (name, *_), value in found.items() if name == "namespace_decayed_usage")
    assert used == pytest.approx(8000 * 10, rel=0.01)
