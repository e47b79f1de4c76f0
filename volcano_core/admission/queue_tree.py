"""Queues of both kinds as they are stored, which may be broken: no walk here trusts the tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Literal

from volcano_core.objects.quantities import (
    CPU,
    MEMORY,
    QuantityError,
    ResourceList,
    Resources,
    largest,
    parse_quantity,
    summed,
)
from volcano_core.objects.queues import (
    ROOT_QUEUE,
    AnnotationError,
    AnyQueue,
    NamespaceQueue,
    Queue,
    hierarchy_path,
)

MAX_DEPTH = 5  # Of Queues below root, and again of NamespaceQueues below a Queue.
_MAX_WALK = 64  # Far beyond any valid tree, yet cheap enough to take from every queue of a broken one.

Promise = Literal["guarantee", "deserved"]
PROMISE_FIELDS: dict[Promise, str] = {"guarantee": "spec.guarantee.resource", "deserved": "spec.deserved"}


def amounts(written: ResourceList) -> Resources:
    """Leaves out what does not parse: that is its own queue's fault, and reported there."""
    parsed: Resources = {}
    for resource, quantity in written.items():
        try:
            parsed[resource] = parse_quantity(resource, quantity)
        except QuantityError:
            continue
    return parsed


def ceilings(queue: AnyQueue) -> Resources:
    """Its capability, in which a zero for CPU or memory means no limit."""
    return {
        resource: amount
        for resource, amount in amounts(queue.spec.capability).items()
        if amount or resource not in (CPU, MEMORY)
    }


def promised(queue: AnyQueue, promise: Promise) -> Resources:
    """A queue deserves at least its guarantee, whether or not it says so."""
    guarantee = amounts(queue.spec.guarantee.resource)
    if promise == "guarantee":
        return guarantee
    deserved = amounts(queue.spec.deserved)
    return largest(guarantee, deserved) if guarantee else deserved


def holds_resources(queue: AnyQueue) -> bool:
    reservation = queue.status.reservation
    held = summed([amounts(queue.status.allocated), amounts(reservation.resource)])
    return bool(held or reservation.nodes)


def is_drained(queue: AnyQueue) -> bool:
    status = queue.status
    return not (
        status.pending or status.inqueue or status.running or status.unknown or holds_resources(queue)
    )


def allows_namespace(queue: Queue, namespace: str) -> bool:
    return namespace in queue.spec.allowed_namespaces or queue.spec.allowed_namespaces == ["*"]


class QueueTree:
    """Indexes are built on first use, so `queues` must not change while the tree is in use."""

    def __init__(self, queues: Mapping[str, AnyQueue]) -> None:
        self.queues = queues
        self._sums: dict[tuple[str, Promise], Resources] = {}
        self._lines: dict[str | None, list[AnyQueue]] = {}
        self._inherited: dict[str | None, dict[str, tuple[int, AnyQueue]]] = {}

    def parent(self, queue: AnyQueue) -> AnyQueue | None:
        return self.queues.get(queue.parent_id or "")

    def children(self, queue: AnyQueue) -> Sequence[AnyQueue]:
        return self._children.get(queue.id, ())

    def child_queues(self, queue: AnyQueue) -> list[Queue]:
        return [child for child in self.children(queue) if isinstance(child, Queue)]

    def child_namespace_queues(self, queue: AnyQueue) -> list[NamespaceQueue]:
        return [child for child in self.children(queue) if isinstance(child, NamespaceQueue)]

    def ancestors(self, queue: AnyQueue) -> list[AnyQueue]:
        """Nearest first. The list ends short of root, of a missing parent and of a repeat."""
        start = id = queue.parent_id
        if start not in self._lines:  # Siblings share the walk.
            found: dict[str, AnyQueue] = {}
            while (
                id and id != ROOT_QUEUE and id in self.queues and id not in found and len(found) < _MAX_WALK
            ):
                found[id] = self.queues[id]
                id = found[id].parent_id
            self._lines[start] = list(found.values())
        return list(takewhile(lambda ancestor: ancestor is not queue, self._lines[start]))

    def anchor(self, queue: AnyQueue) -> Queue | None:
        """The Queue to which a NamespaceQueue's branch is attached."""
        return next((above for above in self.ancestors(queue) if isinstance(above, Queue)), None)

    def cycle(self, queue: AnyQueue) -> list[str]:
        """The way up from the queue, if that comes back on itself; otherwise empty."""
        line = [queue, *self.ancestors(queue)]
        last = line[-1].parent_id
        if last == ROOT_QUEUE:
            return []
        ids = [member.id for member in line]
        return [*ids, last] if last in ids else []

    def depth(self, queue: AnyQueue) -> int:
        """Among queues of its own kind; a child of root, or an attached NamespaceQueue, has depth 1."""
        return 1 + sum(type(ancestor) is type(queue) for ancestor in self.ancestors(queue))

    def levels(self, queue: AnyQueue) -> Iterator[list[AnyQueue]]:
        """Its descendants of its own kind, a generation at a time."""
        level = [queue]
        for _ in range(_MAX_WALK):
            level = [
                child
                for member in level
                for child in self.children(member)
                if type(child) is type(queue) and child.id != queue.id
            ]
            if not level:
                return
            yield level

    def subtree(self, queue: AnyQueue) -> list[AnyQueue]:
        """The queue, and its descendants of its own kind."""
        return [queue, *(member for level in self.levels(queue) for member in level)]

    def inherited_ceilings(self, queue: AnyQueue) -> dict[str, tuple[int, AnyQueue]]:
        """For each resource, the limit of the nearest ancestor that sets one, and that ancestor."""
        if queue.parent_id not in self._inherited:
            self._inherited[queue.parent_id] = {
                resource: (limit, ancestor)
                for ancestor in reversed(self.ancestors(queue))
                for resource, limit in ceilings(ancestor).items()
            }
        return self._inherited[queue.parent_id]

    def promised_to_child_queues(self, queue: AnyQueue, promise: Promise) -> Resources:
        if (key := (queue.id, promise)) not in self._sums:
            self._sums[key] = summed(promised(child, promise) for child in self.child_queues(queue))
        return self._sums[key]

    @cached_property
    def inner_hierarchy_paths(self) -> Mapping[tuple[str, ...], Queue]:
        """The hierarchical drf paths that some queue's own path runs through, each with such a queue."""
        inner: dict[tuple[str, ...], Queue] = {}
        for queue in self.queues.values():
            if isinstance(queue, Queue):
                path = hierarchy_names(queue) or ()
                inner |= {path[:length]: queue for length in range(len(path))}
        return inner

    @cached_property
    def _children(self) -> Mapping[str | None, list[AnyQueue]]:
        children: dict[str | None, list[AnyQueue]] = defaultdict(list)
        for queue in self.queues.values():
            children[queue.parent_id].append(queue)
        return children


def hierarchy_names(queue: AnyQueue) -> tuple[str, ...] | None:
    try:
        path = hierarchy_path(queue)
    except AnnotationError:
        return None
    return None if path is None else tuple(name for name, _ in path)
