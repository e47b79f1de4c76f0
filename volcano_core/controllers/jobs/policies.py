"""Which of a job's policies answers an event."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from volcano_core.controllers.jobs.ledger import Trigger
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.jobs import Action, JobEvent, LifecyclePolicy
from volcano_core.objects.names import EVICTION_PREFIX, MAX_RUN_TIME_EXCEEDED, PREEMPTION
from volcano_core.objects.pods import Pod

OVERRUN = MAX_RUN_TIME_EXCEEDED  # Stands as both event and action: no policy can answer it.
TARGETED_RESTARTS = (Action.RESTART_TASK, Action.RESTART_PARTITION, Action.RESTART_POD)
RESTARTS = (Action.RESTART_JOB, *TARGETED_RESTARTS)


def match(
    policies: Sequence[LifecyclePolicy],
    event: JobEvent,
    task: str = "",
    *,
    exit_codes: Collection[int] = (),
    eviction: str = "",
) -> Trigger | None:
    for policy in policies:
        events = policy.all_events
        if event not in events and JobEvent.ANY not in events and policy.exit_code not in exit_codes:
            continue
        if event == JobEvent.POD_PENDING and not policy.timeout:
            continue  # Every pod starts out pending.
        if policy.action == Action.RESUME_JOB:
            return None  # A job with pods is not suspended.
        return Trigger(event, task, policy.action, parse_duration(policy.timeout or "0"), eviction)
    return None


def pod_trigger(
    policies: Sequence[LifecyclePolicy], task: str, pod: Pod | None, evicted: bool
) -> Trigger | None:
    """`pod` is its last state, if any was seen. A trigger with no action only reports an eviction."""
    eviction = ""
    disruption = pod and pod.status.condition("DisruptionTarget")
    if disruption and disruption.status == "True":
        if disruption.reason == OVERRUN:
            return Trigger(OVERRUN, task, OVERRUN, eviction=disruption.message.removeprefix(EVICTION_PREFIX))
        if disruption.reason == PREEMPTION and disruption.message.startswith(EVICTION_PREFIX):
            eviction = disruption.message.removeprefix(EVICTION_PREFIX)
    if evicted and (trigger := match(policies, JobEvent.POD_EVICTED, task, eviction=eviction)):
        return trigger
    if pod and pod.status.phase == "Failed":
        trigger = match(policies, JobEvent.POD_FAILED, task, exit_codes=_exit_codes(pod), eviction=eviction)
        # The kubelet fails the pods that it kills. That may restart a preempted job, but must not end it.
        if trigger and (not eviction or trigger.action in RESTARTS):
            return trigger
    return Trigger(JobEvent.POD_EVICTED, task, eviction=eviction) if evicted and eviction else None


def unseen_trigger(policies: Sequence[LifecyclePolicy], task: str) -> Trigger:
    trigger = match(policies, JobEvent.POD_EVICTED, task) or Trigger(JobEvent.POD_EVICTED, task)
    return replace(trigger, unseen=True)


def _exit_codes(pod: Pod) -> set[int]:
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    return {status.state.terminated.exit_code for status in statuses if status.state.terminated}
