"""What can be wrong between a queue and its neighbours.

Each fault has a size, so that an edit can be judged by whether it makes anything worse.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from volcano_core.admission.errors import FieldError
from volcano_core.admission.queue_fields import annotation_field, parent_reference_problem
from volcano_core.admission.queue_tree import (
    MAX_DEPTH,
    PROMISE_FIELDS,
    Promise,
    QueueTree,
    allows_namespace,
    ceilings,
    hierarchy_names,
    promised,
)
from volcano_core.objects.quantities import Resources, excess, format_quantity, largest
from volcano_core.objects.queues import HIERARCHY, ROOT_QUEUE, AnyQueue, NamespaceQueue, Queue


@dataclass(frozen=True, slots=True)
class Breach:
    error: FieldError
    rule: Hashable  # Equal before and after an edit if it is still the same fault.
    size: int = 1
    misplaced: bool = False  # The queue is not where it should be, so its other faults mean little.


def breaches(queue: AnyQueue, tree: QueueTree) -> Iterator[Breach]:
    """`tree` holds `queue`. A NamespaceQueue's quota is judged by its controller, and blocks no Queue."""
    if queue.id == ROOT_QUEUE or parent_reference_problem(queue):
        return
    if misplaced := _misplacement(queue, tree):
        yield misplaced
    if isinstance(queue, NamespaceQueue):
        yield from _authorization_breaches(queue, tree)
    else:
        yield from _capability_breaches(queue, tree)
        yield from _promise_breaches(queue, tree)
        yield from _hierarchy_path_breaches(queue, tree)


def missing_parent_message(queue: AnyQueue) -> str:
    parent = queue.parent_id or ""
    if isinstance(queue, Queue):
        return f"failed to get parent queue {parent!r}: it does not exist"
    return f"unable to find parent {'NamespaceQueue' if '/' in parent else 'Queue'} {parent!r}"


def cycle_message(cycle: list[str]) -> str:
    if len(cycle) == 2:
        return f"queue {cycle[0]} cannot use itself as parent"
    return f"the parents form a cycle: {' -> '.join(cycle)}"


def depth_message(queue: AnyQueue, depth: int) -> str:
    limit = "the maximum allowed depth of" if isinstance(queue, Queue) else "maximum depth"
    return f"queue {queue.id} at depth {depth} exceeds {limit} {MAX_DEPTH}"


def not_allowed_message(queue: NamespaceQueue, anchor: Queue) -> str:
    return (
        f"namespace {queue.metadata.namespace} is not allowed to attach to Queue {anchor.id}: "
        "an administrator must list it in that Queue's spec.allowedNamespaces"
    )


def above_ancestor_message(queue: AnyQueue, resource: str, amount: int, ancestor: AnyQueue) -> str:
    return (
        f"queue {queue.id} capability[{resource}]={format_quantity(resource, amount)} exceeds its ancestor's "
        f"capability ({format_quantity(resource, ceilings(ancestor)[resource])} in {ancestor.id})"
    )


def overpromise_message(parent: AnyQueue, promise: Promise, resource: str, total: int) -> str:
    limit = format_quantity(resource, promised(parent, promise).get(resource, 0))
    return (
        f"sum of children's {promise} ({resource} {format_quantity(resource, total)}) "
        f"exceeds the {promise} of parent {parent.id} ({limit})"
    )


def _misplacement(queue: AnyQueue, tree: QueueTree) -> Breach | None:
    def breach(message: str, rule: Hashable, size: int = 1) -> Breach:
        return Breach(FieldError("spec.parent", message), rule, size, misplaced=True)

    if cycle := tree.cycle(queue):
        return breach(cycle_message(cycle), ("cycle", queue.parent_id))
    ancestors = tree.ancestors(queue)
    top = ancestors[-1] if ancestors else queue
    if top.parent_id != ROOT_QUEUE and not tree.parent(top):
        return breach(missing_parent_message(top), ("missing", queue.parent_id))
    levels = list(tree.levels(queue))
    if (depth := tree.depth(queue) + len(levels)) > MAX_DEPTH:
        return breach(depth_message(levels[-1][0] if levels else queue, depth), "depth", depth)
    return None


def _authorization_breaches(queue: NamespaceQueue, tree: QueueTree) -> Iterator[Breach]:
    anchor = tree.anchor(queue)
    if anchor and not allows_namespace(anchor, queue.metadata.namespace):
        yield Breach(FieldError("spec.parent", not_allowed_message(queue, anchor)), ("allowed", anchor.id))


def _capability_breaches(queue: Queue, tree: QueueTree) -> Iterator[Breach]:
    own = ceilings(queue)
    below = _ceilings_below(queue, tree)
    for resource, (limit, ancestor) in tree.inherited_ceilings(queue).items():
        # Where the queue sets no limit, a move brings its descendants' limits under the new ancestors.
        amount, holder = (own[resource], queue) if resource in own else below.get(resource, (0, queue))
        if amount > limit:
            field = f"spec.capability[{resource}]" if resource in own else "spec.parent"
            error = FieldError(field, above_ancestor_message(holder, resource, amount, ancestor))
            yield Breach(error, ("above", ancestor.id, resource), amount - limit)
    for resource, limit in own.items():
        amount, holder = below.get(resource, (0, queue))
        if amount > limit:
            message = (
                f"{format_quantity(resource, limit)} is smaller than its descendants' max capability "
                f"({format_quantity(resource, amount)} in {holder.id})"
            )
            yield Breach(
                FieldError(f"spec.capability[{resource}]", message), ("below", resource), amount - limit
            )


def _ceilings_below(queue: Queue, tree: QueueTree) -> dict[str, tuple[int, AnyQueue]]:
    """The highest limit on each resource among the descendants that are the first to set one."""
    highest: dict[str, tuple[int, AnyQueue]] = {}
    limited: dict[str | None, Resources] = {queue.id: {}}  # On the way down to each descendant.
    for level in tree.levels(queue):
        for member in level:
            own, above = ceilings(member), limited[member.parent_id]
            limited[member.id] = largest(above, own)
            for resource, amount in own.items():
                if resource not in above and amount > highest.get(resource, (0,))[0]:
                    highest[resource] = amount, member
    return highest


def _promise_breaches(queue: Queue, tree: QueueTree) -> Iterator[Breach]:
    parent = tree.parent(queue)
    for giver in [parent, queue] if parent and parent.id != ROOT_QUEUE else [queue]:
        for promise, field in PROMISE_FIELDS.items():
            totals = tree.promised_to_child_queues(giver, promise)
            for resource, over in excess(totals, promised(giver, promise)).items():
                if giver is queue or promised(queue, promise).get(resource):
                    message = overpromise_message(giver, promise, resource, totals[resource])
                    yield Breach(
                        FieldError(f"{field}[{resource}]", message), (promise, giver.id, resource), over
                    )


def _hierarchy_path_breaches(queue: Queue, tree: QueueTree) -> Iterator[Breach]:
    path = hierarchy_names(queue)
    if path is not None and (other := tree.inner_hierarchy_paths.get(path)):
        message = (
            f"{queue.metadata.annotations[HIERARCHY]} is not allowed to be in the sub path of "
            f"{other.metadata.annotations[HIERARCHY]} of queue {other.id}"
        )
        yield Breach(FieldError(annotation_field(HIERARCHY), message), ("path", path))
