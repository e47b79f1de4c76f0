"""The gauges that are read from the engine's state, under Volcano's names and in its units."""

from collections.abc import Iterable, Iterator, Mapping

from volcano_core.engine.cards.choice import Share
from volcano_core.engine.cards.dialect import Taken
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.cards.vgpu import Vgpu
from volcano_core.engine.engine import Engine
from volcano_core.engine.model.gangs import Status, Task
from volcano_core.engine.model.nodes import When
from volcano_core.objects.quantities import CPU, MEMORY, PODS
from volcano_core.quota.tree import Measure, QuotaQueue

Sample = tuple[str, dict[str, str], float]

_TASK_STATUS = {status: status.name.lower() for status in Status} | {Status.EVICTING: "releasing"}


def gauges(engine: Engine) -> list[Sample]:
    engine.state.quota.demand_changed()
    queues = [queue for queue in engine.state.tree.queues.values() if queue.source]
    return [
        *(sample for queue in queues for sample in _queue(engine, queue)),
        *_namespaces(engine),
        *_jobs(engine),
        *_vgpus(engine),
    ]


def _queue(engine: Engine, queue: QuotaQueue) -> Iterator[Sample]:
    quota, name = engine.state.quota, {"queue_name": queue.id}
    account = quota.account(queue)
    figures: dict[str, Mapping[str, float]] = {
        "allocated": account.allocated,
        "request": account.demand,
        "deserved": quota.fair_share(queue),
        "inqueue": account.sums[Measure.INQUEUE],
        "capacity": queue.capability,
        "real_capacity": quota.limit(queue),
    }
    for figure, amounts in figures.items():
        yield f"queue_{figure}_milli_cpu", name, amounts.get(CPU, 0)
        yield f"queue_{figure}_memory_bytes", name, amounts.get(MEMORY, 0)
        # A limit that is absent is not zero, but use that has ended is.
        zeros = () if figure.endswith("capacity") else engine.state.table.divisible
        for resource in {*amounts, *zeros} - {CPU, MEMORY}:
            labels = name | {"resource": resource}
            yield (
                f"queue_{figure}_scalar_resources",
                labels,
                _in_volcano_units(resource, amounts.get(resource, 0)),
            )
    share = quota.share(queue)
    yield "queue_share", name, share
    yield "queue_weight", name, queue.weight
    yield "queue_overused", name, share > 1
    tasks = dict.fromkeys(["allocated", *_TASK_STATUS.values()], 0)
    for gang in engine.state.gangs_in.get(queue, ()):
        if gang.tasks:
            for status, label in _TASK_STATUS.items():
                tasks[label] += gang.counts[status]
    for label, count in tasks.items():
        yield "queue_task_count", name | {"status": label}, count


def _namespaces(engine: Engine) -> Iterator[Sample]:
    for each in engine.fair_shares.figures():
        labels = {"namespace_name": each.namespace, "queue": each.queue, "resource": each.resource}
        if each.share:
            yield "namespace_share", labels, _in_volcano_units(each.resource, each.share)
        if each.decayed_usage:
            yield "namespace_decayed_usage", labels, _in_volcano_units(each.resource, each.decayed_usage)


def _jobs(engine: Engine) -> Iterator[Sample]:
    state, unschedulable = engine.state, 0
    for gang in state.gangs.values():
        if gang.lone or gang.foreign:
            continue
        namespace, name = gang.key
        if gang.refusal and gang.tasks and not gang.started:
            unschedulable += 1
            yield "unschedule_task_count", {"job_id": name}, gang.missing
        if gang.allocated:
            yield "job_share", {"job_ns": namespace, "job_id": name}, state.share_of_cluster(gang.allocated)
        if gang.scheduled_at and gang.queue:
            labels = {"job_name": name, "queue": gang.queue.id, "job_namespace": namespace}
            yield "e2e_job_scheduling_start_time", labels, gang.metadata.created
            yield "e2e_job_scheduling_last_time", labels, gang.scheduled_at
            yield "e2e_job_scheduling_duration", labels, (gang.scheduled_at - gang.metadata.created) * 1000
    yield "unschedule_job_count", {}, unschedulable


def _vgpus(engine: Engine) -> Iterator[Sample]:
    cards = engine.state.ledgers.of(SharedCards)
    for vgpu in (each for each in cards.dialects if isinstance(each, Vgpu)):
        for node in (node for node in engine.state.table.nodes if vgpu.resources[0] in node.allocatable):
            uses = cards.uses(node, vgpu, When.NOW)
            for (id, card, *_), use in zip(cards.shelf(node, vgpu).listed, uses, strict=True):
                labels = {"devID": id, "NodeName": node.name}
                yield "vgpu_device_shared_number", labels, use.sharers
                yield "vgpu_device_allocated_memory", labels, use.memory
                yield "vgpu_device_allocated_cores", labels, use.cores
                yield "vgpu_device_memory_limit", labels, card.memory if card else 0
            yield from _vgpus_of_pods(node.name, cards.holdings(node, vgpu, When.NOW))


def _vgpus_of_pods(node: str, holdings: Iterable[tuple[Task, Taken]]) -> Iterator[Sample]:
    """Volcano's labels have no namespace, so pods of one name on one card add up, as containers do."""
    shares: dict[tuple[str, str], list[Share]] = {}
    for task, taken in holdings:
        shares.setdefault((taken.id, task.pod.metadata.name), []).append(taken.share)
    for (id, pod), own in shares.items():
        labels = {"devID": id, "NodeName": node, "podName": pod}
        yield "vgpu_device_memory_allocation_for_a_certain_pod", labels, sum(each.memory for each in own)
        yield "vgpu_device_core_allocation_for_a_certain_pod", labels, sum(each.cores for each in own)


def _in_volcano_units(resource: str, amount: float) -> float:
    return amount if resource in (CPU, MEMORY, PODS) else amount * 1000
