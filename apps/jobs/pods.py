"""A job's pods, read from the cluster at each request."""

from datetime import datetime

import msgspec

from apps.common.gateway import gateway
from apps.jobs.models import Job
from volcano_core.cluster.port import ClusterError, Scope
from volcano_core.controllers.jobs.blueprint import JOB_NAME
from volcano_core.objects import jobs
from volcano_core.objects.insight import Message
from volcano_core.objects.kinds import POD
from volcano_core.objects.meta import Object
from volcano_core.objects.names import TASK_SPEC
from volcano_core.objects.pod_reports import PodReport

_decode = msgspec.json.Decoder(PodReport).decode


class JobPod(Message):
    """`phase` is Kubernetes', or Terminating. `reason` and `exitCode` are of a container in trouble."""

    name: str
    uid: str
    task: str
    phase: str
    reason: str
    exit_code: int | None
    node: str
    restarts: int
    containers: list[str]
    started_at: datetime | None


def pods_of(row: Job) -> list[PodReport]:
    """In the order of the job's tasks, then by index."""
    if row.deleted_at:
        return []
    scope = Scope(row.namespace, label_selector=f"{JOB_NAME}={row.name}")
    found = map(_decode, gateway().find(POD, scope))
    tasks = msgspec.json.decode(row.document, type=jobs.Job).spec.tasks
    ranks = {task.name: rank for rank, task in enumerate(tasks)}

    def place(pod: PodReport) -> tuple[int, str, int, str]:
        task, name = _task(pod), pod.metadata.name
        return ranks.get(task, len(ranks)), task, len(name), name

    return sorted((pod for pod in found if _belongs(pod, row)), key=place)


def pod_of(row: Job, name: str) -> PodReport | None:
    try:
        pod = _decode(gateway().get(POD, row.namespace, name))
    except ClusterError as error:
        if error.status == 404:
            return None
        raise
    return pod if _belongs(pod, row) else None


def describe_pod(pod: PodReport) -> JobPod:
    states = [state for c in pod.containers if (state := c.state.waiting or c.state.terminated)]
    trouble = next((state for state in states if state.reason != "Completed"), None)
    codes = [c.state.terminated.exit_code for c in pod.containers if c.state.terminated]
    ended = pod.status.phase in ("Succeeded", "Failed")
    return JobPod(
        name=pod.metadata.name,
        uid=pod.metadata.uid,
        task=_task(pod),
        phase="Terminating" if pod.metadata.deletion_timestamp else pod.status.phase,
        reason=pod.status.reason or (trouble.reason if trouble else ""),
        exit_code=next(filter(None, codes), 0 if ended and codes else None),
        node=pod.spec.node_name,
        restarts=sum(container.restart_count for container in pod.containers),
        containers=pod.container_names,
        started_at=pod.status.start_time,
    )


def _belongs(pod: Object, row: Job) -> bool:
    """Labels and names can be anybody's, and an earlier job's."""
    owner = pod.metadata.controller
    return owner is not None and owner.uid == row.uid


def _task(pod: Object) -> str:
    return pod.metadata.annotations.get(TASK_SPEC, "")
