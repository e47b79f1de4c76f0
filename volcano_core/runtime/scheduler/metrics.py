"""The scheduler's metrics, under Volcano's names and in its units."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily, UnknownMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector, CollectorRegistry

from volcano_core.engine.cards.choice import Share
from volcano_core.engine.cards.dialect import Taken
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.cards.vgpu import Vgpu
from volcano_core.engine.config.configuration import PREEMPTING
from volcano_core.engine.decisions import BindPod, Cycle, EvictPod
from volcano_core.engine.engine import Engine
from volcano_core.engine.model.gangs import Status, Task
from volcano_core.engine.model.nodes import When
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import CPU, MEMORY, PODS
from volcano_core.quota.tree import Measure, QuotaQueue

Sample = tuple[str, dict[str, str], float]

_TASK_STATUS = {status: status.name.lower() for status in Status} | {Status.EVICTING: "releasing"}


class SchedulerMetrics(Collector):
    """Histograms and counters follow each cycle; gauges are read from the engine when they are scraped."""

    def __init__(self, read_gauges: Callable[[], list[Sample]]) -> None:
        self._read_gauges = read_gauges
        self._registry = registry = CollectorRegistry()

        def histogram(name: str, text: str, low: float, high: float, count: int, *labels: str) -> Histogram:
            buckets = np.geomspace(low, high, count).tolist()
            return Histogram(f"volcano_{name}_milliseconds", text, labels, registry=registry, buckets=buckets)

        self._cycle = histogram("e2e_scheduling_latency", "One cycle.", 1, 5000, 20)
        self._open = histogram(
            "open_session_duration", "Catching up with the cluster in a cycle.", 1, 5000, 20
        )
        self._action = histogram("action_scheduling_latency", "One action of a cycle.", 1, 2000, 20, "action")
        self._job = histogram(
            "e2e_job_scheduling_latency", "From a group's creation to its start.", 100, 120000, 30
        )
        task = histogram(
            "task_scheduling_latency", "From a pod's creation to a stage.", 50, 60000, 30, "stage"
        )
        self._assumed, self._bound = task.labels("Assumed"), task.labels("Bound")
        self._bind = histogram(
            "scheduling_stage_duration", "One stage for a pod.", 0.1, 500, 20, "stage"
        ).labels("Bind")
        self._attempts = Counter(
            "volcano_schedule_attempts", "Turns of gangs.", ["result"], registry=registry
        )
        self._evictions = Counter(
            "volcano_eviction_transactions", "Decisions to evict.", ["action"], registry=registry
        )
        self._preemptions = 0
        self._victims = Gauge(
            "volcano_pod_preemption_victims", "Pods in the latest eviction.", registry=registry
        )

    def cycle_ended(self, cycle: Cycle, seconds: float, now: float) -> None:
        self._cycle.observe(seconds * 1000)
        for action, spent in cycle.seconds.items():
            (self._open if action == "open" else self._action.labels(action)).observe(spent * 1000)
        for waited in cycle.waits:
            self._job.observe(waited * 1000)
        for result, count in cycle.attempts.items():
            self._attempts.labels(result).inc(count)
        for action, count in cycle.evictions.items():
            self._evictions.labels(action).inc(count)
            self._preemptions += count * (action in PREEMPTING)
            self._victims.set(sum(isinstance(each, EvictPod) for each in cycle.decisions))
        for decision in cycle.decisions:
            if isinstance(decision, BindPod):
                self._assumed.observe((now - decision.pod.metadata.created) * 1000)

    def bound(self, pod: Pod, seconds: float) -> None:
        self._bind.observe(seconds * 1000)
        self._bound.observe((time.time() - pod.metadata.created) * 1000)

    def describe(self) -> Iterable[Metric]:
        return ()

    def collect(self) -> Iterator[Metric]:
        yield from self._registry.collect()
        # Not a Counter, whose name would have to end in _total.
        yield UnknownMetricFamily(
            "volcano_total_preemption_attempts", "Decisions to preempt.", self._preemptions
        )
        families: dict[str, Metric] = {}
        for name, labels, value in self._read_gauges():
            if name not in families:
                families[name] = GaugeMetricFamily(f"volcano_{name}", name.replace("_", " ").capitalize())
            families[name].add_sample(f"volcano_{name}", labels, value)
        yield from families.values()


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
