"""Which queues a tenant may use, and what its own may claim."""

from collections.abc import Mapping

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.queues.models import Queue
from apps.tenants.models import Seat
from volcano_core.admission.queue_tree import PROMISE_FIELDS, QueueTree, promised
from volcano_core.objects import queues
from volcano_core.objects.queues import AnyQueue


def require_grant(seat: Seat, namespace: str, key: str, field: str) -> None:
    """Work in a namespace may use the Queues granted to its owner, and its NamespaceQueues beneath those.

    Another tenant's queue gets the same answer as one that does not exist.
    """
    if key.startswith(f"{namespace}/"):
        tree = QueueTree(gateway().queues)
        if not (key in tree.queues and (anchor := _anchor(tree.queues[key], tree))):
            return  # It leads to no Queue, so it takes no work; admission says why.
        key = anchor.id
    if key in seat.tenant.queues:
        return
    if not Queue.live().filter(Queue.reached_from(seat), key=key.replace("\0", "?"), namespace="").exists():
        granted = ", ".join(seat.tenant.queues) or "none"
        problem = f"the queue {key[:253]} is not among those of the tenant {seat.tenant.name}"
        raise Refused(403, field, f"{problem} (granted, with their subtrees: {granted})")


def require_modesty(seat: Seat, queue: AnyQueue, before: AnyQueue | None) -> None:
    """Beneath a Queue that others use too, a tenant cannot put itself first. An administrator can."""
    known = gateway().queues
    tolerated = _advantages(seat, before, known) if before else {}
    for (field, problem), size in _advantages(seat, queue, known).items():
        if size > tolerated.get((field, problem), 0):
            raise Refused(403, field, f"{problem}; under a shared Queue that takes an administrator")


def _advantages(seat: Seat, queue: AnyQueue, known: Mapping[str, AnyQueue]) -> dict[tuple[str, str], int]:
    """What the queue and its descendants claim that no administrator gave, by field and wording."""
    tree = QueueTree({**known, queue.id: queue})
    anchor = _anchor(queue, tree)
    if not anchor or (
        set(anchor.spec.allowed_namespaces) <= {*seat.namespaces} and not tree.child_queues(anchor)
    ):
        return {}
    found = {}
    if queue.parent_id == anchor.id:
        found["spec.priority", f"{queue.id} would be served before the others in {anchor.id}"] = (
            queue.spec.priority
        )
    for member in (queue, *(member for level in tree.levels(queue) for member in level)):
        parent = tree.queues[member.parent_id or ""]
        for promise, field in PROMISE_FIELDS.items():
            for resource, amount in promised(member, promise).items():
                # Where the parent states an amount, the controller keeps its children's sum within that.
                if resource not in promised(parent, promise):
                    problem = (
                        f"{member.id} is promised {resource}, which is not in the {promise} of {parent.id}"
                    )
                    found[f"{field}[{resource}]", problem] = amount
    return found


def _anchor(queue: AnyQueue, tree: QueueTree) -> queues.Queue | None:
    return next((above for above in tree.ancestors(queue) if isinstance(above, queues.Queue)), None)
