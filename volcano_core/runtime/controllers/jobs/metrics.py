"""The Job controller's metrics, under Volcano's names."""

from collections.abc import Iterator

from prometheus_client import Histogram, Metric
from prometheus_client.core import UnknownMetricFamily

from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.meta import Key

_BUCKETS = [50 * (60_000 / 50) ** (step / 29) for step in range(30)]


class JobMetrics:
    def __init__(self) -> None:
        self._ended: dict[str, dict[Key, str]] = {JobPhase.COMPLETED: {}, JobPhase.FAILED: {}}
        self._latency = Histogram(
            "volcano_controller_job_to_pod_creation_latency_milliseconds",
            "Time from the creation of a job to that of each of its first pods",
            buckets=_BUCKETS,
            registry=None,
        )

    def see(self, job: Job, deleted: bool) -> None:
        for phase, queues in self._ended.items():
            if phase == job.status.state.phase and not deleted:
                queues[job.metadata.key] = job.spec.queue
            else:
                queues.pop(job.metadata.key, None)

    def pod_created(self, job: Job, now: float) -> None:
        if not job.status.version and not job.status.retry_count:
            self._latency.observe(max(now - job.metadata.created, 0) * 1000)

    def collect(self) -> Iterator[Metric]:
        yield from self._latency.collect()
        for phase, queues in self._ended.items():
            # Untyped, because the client would add `_total` to the name of a counter.
            family = UnknownMetricFamily(
                f"volcano_job_{phase.lower()}_phase_count",
                f"1 for each job that is {phase}",
                labels=["job_name", "queue_name"],
            )
            for key, queue in queues.copy().items():
                family.add_metric(["/".join(key), queue], 1)
            yield family
