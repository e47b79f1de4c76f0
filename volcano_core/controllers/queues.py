"""A Queue's life cycle: Open, Closing and Closed.

Everything that must be remembered is in the cluster. `status.state` says whether a queue is closed and an
annotation says whether that was its parent's doing. A Command is deleted only after its effect is stored.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from volcano_core.objects.jobs import Command
from volcano_core.objects.kinds import COMMAND, QUEUE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import CLOSED_BY_PARENT, ROOT_QUEUE, AnyQueue, Queue, QueueState
from volcano_core.objects.writes import Delete, Patch, Write, event

QUEUE_EVENT_SOURCE = "queue-controller"
# How long a Command waits for a Queue that the watch has not shown yet.
COMMAND_PATIENCE_SECONDS = 30.0

# Upstream's controller cannot change a state that is owned under any other name, which would bar a way back.
_STATE_MANAGER = "queue-controller"
_SHUT = (QueueState.CLOSING, QueueState.CLOSED)


class QueueAction(StrEnum):
    OPEN = "OpenQueue"
    CLOSE = "CloseQueue"


def commanded_queue(command: Command) -> str | None:
    """The name of the Queue that a Command is for, if it is for one."""
    target = command.target
    if target and (target.api_version, target.kind) == (QUEUE.api_version, QUEUE.name):
        return target.name if "/" not in target.name else None
    return None


def discard(commands: Iterable[Command]) -> list[Write]:
    return [Delete(COMMAND, *command.metadata.key, uid=command.metadata.uid) for command in commands]


def plan_queue(
    queue: Queue, parent: AnyQueue | None, commands: Sequence[Command], *, empty: bool, now: float
) -> list[Write]:
    """Writes to be sent in order, up to the first refusal. `empty`: no PodGroup names the queue."""
    commands = sorted(commands, key=_arrival)
    actions = [command.action for command in commands if command.action in list(QueueAction)]
    action = actions[-1] if actions else None
    state, by_parent = _next_state(queue, parent, action, empty=empty)

    changes: Manifest = {}
    if by_parent != _closed_by_parent(queue):
        changes["metadata"] = {"annotations": {CLOSED_BY_PARENT: str(by_parent).lower()}}
    if not queue.spec.parent and queue.id != ROOT_QUEUE:
        changes["spec"] = {"parent": ROOT_QUEUE}
    bodies = [changes] if changes else []
    # A Command always writes, so that it is never dropped on the strength of an outdated copy.
    if state != queue.status.state or (action and not changes):
        # The annotation covers the whole time that the parent keeps the queue closed, wherever a crash falls.
        bodies.insert(0 if state == QueueState.OPEN else len(bodies), {"status": {"state": state}})
    if bodies:
        version = {"resourceVersion": queue.metadata.resource_version}
        bodies[0]["metadata"] = bodies[0].get("metadata", {}) | version

    writes: list[Write] = [_patch(queue, body) for body in bodies]
    writes += discard(commands)
    if action == QueueAction.OPEN and by_parent:
        message = f"parent queue {queue.parent_id} is closed; this queue opens when its parent does"
        writes.append(
            event(QUEUE, queue.metadata, "Warning", action, message, source=QUEUE_EVENT_SOURCE, now=now)
        )
    elif state != queue.state:
        reason = QueueAction.OPEN if state == QueueState.OPEN else QueueAction.CLOSE
        message = f"state changed from {queue.state} to {state}"
        writes.append(
            event(QUEUE, queue.metadata, "Normal", reason, message, source=QUEUE_EVENT_SOURCE, now=now)
        )
    return writes


def _patch(queue: Queue, body: Manifest) -> Patch:
    if "status" in body:
        return Patch(QUEUE, "", queue.id, body, status=True, manager=_STATE_MANAGER)
    return Patch(QUEUE, "", queue.id, body)


def _next_state(
    queue: Queue, parent: AnyQueue | None, action: str | None, *, empty: bool
) -> tuple[str, bool]:
    """The state, and whether only the parent keeps the queue closed."""
    shut = QueueState.CLOSED if empty else QueueState.CLOSING
    if queue.id == ROOT_QUEUE:
        return QueueState.OPEN, False
    if action == QueueAction.CLOSE:
        return shut, False
    if action is None and queue.state in _SHUT:
        if not _closed_by_parent(queue):
            return shut, False
        if parent is None:
            return shut, True
    if parent and parent.state in _SHUT:
        return shut, True
    if action is None and queue.state not in (QueueState.OPEN, *_SHUT):
        return queue.state, False
    return QueueState.OPEN, False


def _closed_by_parent(queue: Queue) -> bool:
    return queue.metadata.annotations.get(CLOSED_BY_PARENT) == "true"


def _arrival(command: Command) -> tuple[float, int, str]:
    # Timestamps are whole seconds. Within one, resource versions count up.
    version = command.metadata.resource_version
    return command.metadata.created, len(version), version
