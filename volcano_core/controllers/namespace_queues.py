"""A NamespaceQueue's status and finalizer. `allocated` and `reservation` are the scheduler's to write."""

from collections.abc import Iterable, Mapping
from typing import Literal

from volcano_core.admission.queue_tree import holds_resources
from volcano_core.controllers.namespace_queue_review import Finding, Places, Verdict
from volcano_core.objects.kinds import NAMESPACE_QUEUE
from volcano_core.objects.meta import Condition, Manifest, timestamp
from volcano_core.objects.queues import NamespaceQueue, QueueState
from volcano_core.objects.writes import Patch, Write, event

FINALIZER = "scheduling.volcano.sh/namespacequeue-protection"

# Remembers across restarts which siblings hold a place in their parent's quota.
_QUOTA_ACCEPTED = "QuotaAccepted"
_ACCEPTED = Finding("True", "Accepted", "the queue holds a place in its parent's quota")
_NOT_ACCEPTED = Finding("False", "NotAccepted", "the Ready condition says why")
_LEAVING = {
    QueueState.CLOSING: Finding("False", "QueueClosing", "the queue is deleted once its workloads are gone"),
    QueueState.CLOSED: Finding("False", "QueueClosed", "the queue is drained, and is being deleted"),
}


def stored_places(queues: Iterable[NamespaceQueue]) -> Places:
    """A queue that upstream's controller made Ready holds a place too."""
    return {
        queue.metadata.uid: held.observed_generation
        for queue in queues
        if (held := queue.condition(_QUOTA_ACCEPTED) or queue.condition("Ready")) and held.status == "True"
    }


def plan_namespace_queue(
    queue: NamespaceQueue, verdict: Verdict, counts: Mapping[str, int], *, has_children: bool, now: float
) -> list[Write]:
    """Writes to be sent in order, up to the first refusal. `counts` are its PodGroups, by status field."""
    metadata = queue.metadata
    state = QueueState.OPEN
    if metadata.deletion_timestamp:
        working = any(count for name, count in counts.items() if name != "completed")
        state = QueueState.CLOSING if working or holds_resources(queue) else QueueState.CLOSED
    status, events = _status_change(queue, verdict, state, now)
    # Lists are replaced whole, and events tell of a change: neither may rest on an outdated copy.
    version: Manifest = {"resourceVersion": metadata.resource_version}
    guard = {"metadata": version} if status else {}
    if any(getattr(queue.status, name) != count for name, count in counts.items()) or status:
        status |= counts

    writes: list[Write] = []
    protected = FINALIZER in metadata.finalizers
    unprotected = state == QueueState.OPEN and not protected
    if unprotected or (protected and state == QueueState.CLOSED and not has_children and not status):
        finalizers = [name for name in metadata.finalizers if name != FINALIZER]
        body = {"metadata": version | {"finalizers": [*finalizers, FINALIZER] if unprotected else finalizers}}
        writes.append(Patch(NAMESPACE_QUEUE, *metadata.key, body))
        guard = {}
    if status:
        writes.append(Patch(NAMESPACE_QUEUE, *metadata.key, guard | {"status": status}, status=True))
    return writes + events


def _status_change(
    queue: NamespaceQueue, verdict: Verdict, state: QueueState, now: float
) -> tuple[Manifest, list[Write]]:
    ready = _LEAVING.get(state, verdict.ready) if verdict.ready.status == "True" else verdict.ready
    findings = {
        "Authorized": verdict.authorized,
        "Ready": ready,
        _QUOTA_ACCEPTED: _ACCEPTED if verdict.accepted else _NOT_ACCEPTED,
    }
    conditions = [_condition(queue, type, finding, now) for type, finding in findings.items()]
    status: Manifest = {}
    news: dict[str, tuple[Literal["Normal", "Warning"], str]] = {}  # By reason, which both may share.
    if any(condition != queue.condition(condition.type) for condition in conditions):
        foreign = [condition for condition in queue.status.conditions if condition.type not in findings]
        status["conditions"] = conditions + foreign
        for new in conditions[:2]:
            old = queue.condition(new.type)
            if not old or (old.status, old.reason) != (new.status, new.reason):
                news[new.reason] = "Normal" if new.status == "True" else "Warning", new.message
    if state != queue.status.state:
        status["state"] = state
        if queue.status.state:
            news["LifecycleStateChanged"] = "Normal", f"state changed from {queue.status.state} to {state}"
    return status, [
        event(
            NAMESPACE_QUEUE,
            queue.metadata,
            type,
            reason,
            message,
            source="namespacequeue-controller",
            now=now,
        )
        for reason, (type, message) in news.items()
    ]


def _condition(queue: NamespaceQueue, type: str, finding: Finding, now: float) -> Condition:
    old = queue.condition(type)
    since = old.last_transition_time if old and old.status == finding.status else None
    return Condition(type, *finding, since or timestamp(now), queue.metadata.generation)
