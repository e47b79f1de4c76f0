"""The scheduler's metrics, under Volcano's names and in its units."""

import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily, UnknownMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector, CollectorRegistry

from volcano_core.engine.config.configuration import PREEMPTING
from volcano_core.engine.decisions import BindPod, Cycle, EvictPod
from volcano_core.objects.pods import Pod
from volcano_core.runtime.scheduler.gauges import Sample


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
