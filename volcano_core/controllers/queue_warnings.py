"""Reports of queues that admission would have refused, had it been asked."""

from hashlib import sha256
from itertools import islice

from volcano_core.admission.queue_fields import field_errors
from volcano_core.admission.queue_hierarchy import breaches
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.controllers.queues import QUEUE_EVENT_SOURCE
from volcano_core.objects.kinds import QUEUE
from volcano_core.objects.queues import Queue
from volcano_core.objects.writes import Create, event

INVALID_QUEUE = "InvalidQueue"
INVALID_HIERARCHY = "InvalidQueueHierarchy"
_ERRORS_SHOWN = 5


def queue_fault(queue: Queue, tree: QueueTree) -> tuple[str, str] | None:
    """A reason, and a message that names the fields."""
    found = list(breaches(queue, tree))
    if found and found[0].misplaced:
        return INVALID_HIERARCHY, str(found[0].error)
    errors = [*islice(field_errors(queue), _ERRORS_SHOWN), *(breach.error for breach in found)]
    return (INVALID_QUEUE, "; ".join(map(str, errors[:_ERRORS_SHOWN]))) if errors else None


def fault_warning(queue: Queue, reason: str, message: str, now: float) -> Create:
    """Named after what it says, so that the cluster itself refuses a repeat, even after a restart."""
    about = queue.metadata
    digest = sha256(f"{about.uid} {message}".encode()).hexdigest()[:16]
    name = f"{about.name[:200].rstrip('.-')}.{digest}"
    return event(QUEUE, about, "Warning", reason, message, source=QUEUE_EVENT_SOURCE, now=now, name=name)
