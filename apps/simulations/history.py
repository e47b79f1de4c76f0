"""The cluster's own jobs and queues as the simulator takes them."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict, replace

from volcano_core.objects.durations import parse_duration
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import CPU, GPU, MEMORY, Resources
from volcano_core.objects.queues import AnyQueue, Queue, QueueSpec, queue_id
from volcano_core.objects.requests import pod_requests
from volcano_core.simulation.workload import TraceJob

Record = tuple[str | bytes, datetime | None]  # A Job's JSON, and when it was deleted.

_HEADER = "name,namespace,queue,submitted,duration,pods,gpus,cpu,memory,priority,estimate"
_UNREADABLE = "Jobs that could not be read are left out"
_NEVER_RAN = "Jobs that have not run are left out, since their length is not known"
_RUNNING = "Jobs that still run count as long as they have run so far"
_MIXED = "Jobs with unequal pods are replayed as equal pods like those of their largest task"
_CLAIMS = "Jobs with resource claims are replayed without those devices"
_AFFINITY = "Jobs with affinity or network topology are replayed without it"


def queue_name(id: str) -> str:
    """The simulator has only Queues, whose names hold no slash."""
    return id.replace("/", ".")


def as_queue(queue: AnyQueue) -> Queue:
    about = ObjectMeta(name=queue_name(queue.id), annotations=queue.metadata.annotations)
    return Queue(about, replace(QueueSpec(**asdict(queue.spec)), parent=queue_name(queue.parent_id or "")))


def replayable(
    records: Iterable[Record], priorities: Mapping[str, int], now: datetime
) -> tuple[list[TraceJob], list[str]]:
    """The jobs, and remarks on those that are not replayed as they were."""
    jobs, noted = [], Counter[str]()
    for document, deleted_at in records:
        try:
            job = msgspec.json.decode(document, type=Job)
            duration = _time_running(job, deleted_at or now)
            if duration is None:
                noted[_NEVER_RAN] += 1
                continue
            pod, request, pods, mixed = _gang(job)
        except (ValueError, msgspec.DecodeError):
            noted[_UNREADABLE] += 1
            continue
        noted[_MIXED] += mixed
        noted[_CLAIMS] += bool(pod.spec.resource_claims)
        noted[_AFFINITY] += bool(pod.spec.affinity or job.spec.network_topology)
        noted[_RUNNING] += job.status.state.phase == JobPhase.RUNNING and not deleted_at
        about = job.metadata
        jobs.append(
            TraceJob(
                about.name,
                about.created,
                duration,
                request,
                pods,
                queue_name(queue_id(job.spec.queue, about.namespace)),
                about.namespace,
                priorities.get(job.spec.priority_class_name, 0),
                _estimate(job),
                {key: [value] for key, value in pod.spec.node_selector.items()},
            )
        )
    return jobs, [f"{remark}: {count:,}." for remark, count in noted.items() if count]


def as_csv(jobs: Iterable[TraceJob]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADER.split(","))
    for job in jobs:
        submitted = f"{datetime.fromtimestamp(job.submitted, UTC):%Y-%m-%dT%H:%M:%SZ}"
        cpu, memory = f"{job.request.get(CPU, 0)}m", f"{math.ceil(job.request.get(MEMORY, 0) / 1024)}Ki"
        size = (job.pods, job.request.get(GPU, 0), cpu, memory)
        estimate = job.estimate and math.ceil(job.estimate)
        writer.writerow(
            (
                job.name,
                job.namespace,
                job.queue,
                submitted,
                round(job.duration),
                *size,
                job.priority,
                estimate,
            )
        )
    return text.getvalue()


def _time_running(job: Job, until: datetime) -> float | None:
    """Of its last attempt. The conditions are in order, and Volcano's controller keeps every attempt's."""
    changes = [(c.status, c.last_transition_time) for c in job.status.conditions if c.last_transition_time]
    ends = [time for _, time in changes[1:]] + [until]
    for (phase, start), end in reversed([*zip(changes, ends, strict=False)]):
        if phase == JobPhase.RUNNING:
            return max(round(end.timestamp() - start.timestamp()), 0)
    return None


def _gang(job: Job) -> tuple[Pod, Resources, int, bool]:
    """Pods like those of its largest task, as many as hold all its GPUs, or else all its CPU."""
    pods = [(msgspec.convert(task.template, Pod), task.replicas) for task in job.spec.tasks if task.replicas]
    tasks = [(pod, pod_requests(pod), replicas) for pod, replicas in pods]
    resource = GPU if any(request.get(GPU) for _, request, _ in tasks) else CPU
    pod, largest, _ = max(tasks, key=lambda task: task[1].get(resource, 0) * task[2])
    total = sum(request.get(resource, 0) * replicas for _, request, replicas in tasks)
    count = math.ceil(total / largest[resource]) if total else sum(replicas for _, replicas in pods)
    mixed = any(request != largest for _, request, _ in tasks)
    return pod, {name: amount for name, amount in largest.items() if amount and name != "pods"}, count, mixed


def _estimate(job: Job) -> float | None:
    with suppress(ValueError):
        return max(parse_duration(job.spec.running_estimate), 0) or None
    return None
