"""What a pod has held, from when to when, and for whom. No Django: the watches start before it has loaded."""

from dataclasses import dataclass

from apps.jobs.owners import owning_job
from apps.reports.gpus import from_device_plugins
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.kinds import REPLICA_SET
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.names import QUEUE_NAME, SUBMITTER
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import CPU
from volcano_core.objects.queues import queue_id
from volcano_core.objects.requests import pod_requests

UNLABELLED = "unlabelled"  # The model of GPUs whose node does not name one.
FINISHED = ("Succeeded", "Failed")


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """Resources held for a time, in Unix seconds. Booking the same `uid` again adds nothing."""

    uid: str
    namespace: str
    queue: str
    started: int
    ended: int | None = None
    estimated: bool = False  # Whether `ended` is a guess.
    submitter: str = ""
    gpu_model: str = ""
    gpus: float = 0
    millicores: int = 0
    submitted: int | None = None  # With it, the wait until `started` counts, once for each `job`.
    job: str = ""  # The UID of the Job or PodGroup. Without it, the run is a job of its own.


@dataclass(slots=True)
class Sighting:
    """A bound pod with what surrounded it, which may be gone by the time that it is booked."""

    pod: Pod
    deleted_at: int | None = None
    estimated: bool = False
    group: PodGroup | None = None
    default_queue: str | None = None  # For a pod that needs no group.
    job: Job | None = None
    node: Node | None = None
    claimed_gpus: float | None = None  # None until its claims have been seen to name it.
    claims_due: float = 0.0  # Until then, on the monotonic clock, it waits for that.
    gpu_model: str = ""


def run_of(seen: Sighting) -> Run:
    pod, about = seen.pod, seen.pod.metadata
    requests = pod_requests(pod)
    scheduled = pod.status.condition("PodScheduled")
    bound = scheduled.last_transition_time if scheduled and scheduled.status == "True" else None
    started = int(bound.timestamp() if bound else about.created)  # It was born with a `nodeName`.
    finished = pod.status.phase in FINISHED
    source = seen.group or seen.job
    queue = source.spec.queue if source else about.annotations.get(QUEUE_NAME) or seen.default_queue
    marked = (each.metadata.annotations.get(SUBMITTER) for each in (seen.job, seen.group) if each)
    owner = owning_job(pod)
    gpus = from_device_plugins(pod, requests, seen.node) + (seen.claimed_gpus or 0)
    return Run(
        uid=about.uid,
        namespace=about.namespace,
        queue="" if queue is None else queue_id(queue, about.namespace),
        started=started,
        ended=_finished_at(pod) if finished else seen.deleted_at,
        estimated=seen.estimated and not finished,
        submitter=next(filter(None, marked), ""),
        gpu_model=(seen.gpu_model or UNLABELLED) if gpus else "",
        gpus=gpus,
        millicores=requests.get(CPU, 0),
        submitted=_submitted_at(seen, started),
        job=owner.uid if owner else seen.group.metadata.uid if seen.group else "",
    )


def deleted_by(pod: Pod, heard_at: float) -> int:
    """The news may be late, from a stalled watch or to a paused process."""
    deadline = pod.metadata.deletion_timestamp
    return int(min(heard_at, deadline.timestamp()) if deadline else heard_at)


def stopped_at(job: Job | None, last_seen: int) -> int:
    """The best guess at the end of a pod that vanished unseen: when its Job next stopped its pods."""
    stops = (
        int(condition.last_transition_time.timestamp())
        for condition in (job.status.conditions if job else ())
        if condition.last_transition_time and condition.status not in (JobPhase.PENDING, JobPhase.RUNNING)
    )
    return min((time for time in stops if time >= last_seen), default=last_seen)


def _finished_at(pod: Pod) -> int:
    status = pod.status
    ends = [
        each.state.terminated.finished_at
        for each in status.container_statuses + status.init_container_statuses
        if each.state.terminated
    ]
    if not (ends and all(ends)):  # Its node was lost, or refused it.
        ends += [condition.last_transition_time for condition in status.conditions]
    return max((int(end.timestamp()) for end in ends if end), default=0)


def _submitted_at(seen: Sighting, started: int) -> int | None:
    if seen.job:
        ran = (c.last_transition_time for c in seen.job.status.conditions if c.status == JobPhase.RUNNING)
        first = min((int(time.timestamp()) for time in ran if time), default=started)
        # The pod may be of a later attempt, whose start says nothing of the first wait.
        return int(seen.job.metadata.created) + max(0, started - first)
    if seen.group is None:
        return None
    owner = seen.pod.metadata.controller
    serving = owner and owner.api_version == REPLICA_SET.api_version  # Such a group outlasts many pods.
    return int((seen.pod if serving else seen.group).metadata.created)
