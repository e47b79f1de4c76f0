"""The life of a pod on a simulated node: its containers' states at a given time, and the status they make."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec import field

from volcano_core.cluster.simulated_commands import Behaviour, behaviour
from volcano_core.objects.meta import Int32, Manifest, Object, Wire, timestamp

_MAX_BACK_OFF_SECONDS = 300.0


class _Container(Wire):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()

    @property
    def behaviour(self) -> Behaviour:
        return behaviour(self.image, self.command + self.args)


class _Spec(Wire):
    node_name: str = ""
    restart_policy: str = "Always"
    termination_grace_period_seconds: Int32 = 30
    containers: list[_Container] = []
    init_containers: list[_Container] = []


class _Span(Wire):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _State(Wire):
    running: _Span | None = None
    terminated: _Span | None = None


class _ContainerStatus(Wire):
    name: str = ""
    restart_count: int = 0
    state: _State = field(default_factory=_State)
    last_state: _State = field(default_factory=_State)


class _Status(Wire):
    phase: str = "Pending"
    start_time: datetime | None = None
    container_statuses: list[_ContainerStatus] = []


class NodePod(Object):
    """The fields of a Pod that its node reads."""

    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")


@dataclass(frozen=True, slots=True)
class Run:
    """A container's latest attempt."""

    container: _Container
    started: float
    restarts: int = 0
    ended: bool = False

    @property
    def end(self) -> float:
        return self.started + self.container.behaviour.seconds


def resume(pod: NodePod, now: float) -> list[Run]:
    """Goes on from the pod's status; containers that it does not mention start now."""
    statuses = {status.name: status for status in pod.status.container_statuses}
    runs = []
    for container in pod.spec.containers:
        status = statuses.get(container.name, _ContainerStatus())
        span = status.state.running or status.state.terminated or status.last_state.terminated
        if span and span.started_at:
            ended = not status.state.running and container.behaviour.seconds < math.inf
            runs.append(Run(container, span.started_at.timestamp(), status.restart_count, ended))
        else:
            runs.append(Run(container, now, status.restart_count))
    return runs


def next_change(pod: NodePod, run: Run, back_off: float) -> float:
    if not run.ended:
        return run.end
    if not _restarts(pod, run):
        return math.inf
    return run.end + min(back_off * 2.0 ** min(run.restarts, 30), _MAX_BACK_OFF_SECONDS)


def advance(pod: NodePod, runs: list[Run], now: float, back_off: float) -> list[Run]:
    """Takes each container whose time has come one step on. A higher restart count in the status is kept."""
    counts = {status.name: status.restart_count for status in pod.status.container_statuses}
    advanced = []
    for run in runs:
        restarts = max(run.restarts, counts.get(run.container.name, 0))
        if next_change(pod, run, back_off) > now:
            advanced.append(replace(run, restarts=restarts))
        elif run.ended:
            advanced.append(Run(run.container, now, restarts + 1))
        else:
            advanced.append(replace(run, restarts=restarts, ended=True))
    return advanced


def status_of(pod: NodePod, runs: list[Run], now: float) -> Manifest:
    """For a strategic merge patch."""
    phase = "Running"
    if all(run.ended and not _restarts(pod, run) for run in runs):
        phase = "Failed" if any(run.container.behaviour.exit_code for run in runs) else "Succeeded"
    started = pod.status.start_time or timestamp(now)
    ready = {"status": str(not any(run.ended for run in runs)), "lastTransitionTime": timestamp(now)}
    prepared = {
        "terminated": {"exitCode": 0, "reason": "Completed", "startedAt": started, "finishedAt": started}
    }
    return {
        "phase": phase,
        "startTime": started,
        "conditions": [
            {"type": "Initialized", "status": "True", "lastTransitionTime": started},
            {"type": "ContainersReady", **ready},
            {"type": "Ready", **ready},
        ],
        "initContainerStatuses": [
            {"name": container.name, "image": container.image, "ready": True, "state": prepared}
            for container in pod.spec.init_containers
        ]
        or None,
        "containerStatuses": [_container_status(pod, run) for run in runs],
    }


def _restarts(pod: NodePod, run: Run) -> bool:
    policy = pod.spec.restart_policy
    return policy == "Always" or (policy == "OnFailure" and run.container.behaviour.exit_code != 0)


def _container_status(pod: NodePod, run: Run) -> Manifest:
    status = {
        "name": run.container.name,
        "image": run.container.image,
        "restartCount": run.restarts,
        "ready": not run.ended,
        "started": not run.ended,
    }
    if not run.ended:
        return status | {"state": {"running": {"startedAt": timestamp(run.started)}}}
    code = run.container.behaviour.exit_code
    ending = {
        "exitCode": code,
        "reason": "Error" if code else "Completed",
        "startedAt": timestamp(run.started),
        "finishedAt": timestamp(run.end),
    }
    if _restarts(pod, run):
        return status | {
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": ending},
        }
    return status | {"state": {"terminated": ending}}
