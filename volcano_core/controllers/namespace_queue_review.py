"""Which NamespaceQueues are authorized, and which fit their parents.

Siblings compete for their parent's quota. Those that hold a place keep it, and the rest are taken oldest
first, so a newcomer or an edit can put only its own queue out of service.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from volcano_core.admission import queue_hierarchy as wording
from volcano_core.admission.queue_fields import field_errors, parent_reference_problem
from volcano_core.admission.queue_tree import (
    MAX_DEPTH,
    PROMISE_FIELDS,
    Promise,
    QueueTree,
    allows_namespace,
    amounts,
    ceilings,
    promised,
)
from volcano_core.objects.quantities import Resources, add, format_quantity, summed
from volcano_core.objects.queues import AnyQueue, NamespaceQueue, Queue, QueueState

VIOLATION = "ParentConstraintViolation"

Places = Mapping[str, int]  # By UID, the generation of each queue whose quota was accepted.


class Finding(NamedTuple):
    status: str
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Verdict:
    uid: str
    generation: int
    authorized: Finding
    ready: Finding  # Deletion aside.
    accepted: bool = False  # Whether it holds a place in its parent's quota, as it can while not Ready.


_ALLOWED = Finding("True", "NamespaceAllowed", "the namespace may use the parent Queue")
_READY = Finding("True", "Ready", "the queue takes workloads")


def review(tree: QueueTree, places: Places) -> dict[str, Verdict]:
    """A verdict on every NamespaceQueue, by id."""
    verdicts: dict[str, Verdict] = {}
    families: dict[tuple[int, str], list[NamespaceQueue]] = defaultdict(list)
    for queue in tree.queues.values():
        if isinstance(queue, NamespaceQueue):
            if fault := _misplacement(queue, tree):
                verdicts[queue.id] = _verdict(queue, Finding("Unknown", *fault), Finding("False", *fault))
            else:
                families[tree.depth(queue), queue.parent_id].append(queue)
    for (_, parent), siblings in sorted(families.items()):
        family = _Family(tree.queues[parent], verdicts.get(parent), tree, places)
        for queue in sorted(siblings, key=family.precedence):
            verdicts[queue.id] = family.judge(queue)
    return verdicts


def _verdict(queue: NamespaceQueue, authorized: Finding, ready: Finding, accepted: bool = False) -> Verdict:
    return Verdict(queue.metadata.uid, queue.metadata.generation, authorized, ready, accepted)


def _misplacement(queue: NamespaceQueue, tree: QueueTree) -> tuple[str, str] | None:
    if problem := parent_reference_problem(queue):
        reason = "InvalidParentReference"
    elif not tree.parent(queue):
        reason, problem = "ParentNotFound", wording.missing_parent_message(queue)
    elif cycle := tree.cycle(queue):
        reason, problem = "HierarchyCycle", wording.cycle_message(cycle)
    elif (depth := tree.depth(queue)) > MAX_DEPTH:
        reason, problem = "HierarchyDepthExceeded", wording.depth_message(queue, depth)
    else:
        return None
    return reason, f"spec.parent: {problem}"


class _Family:
    """Hands out one parent's quota to its children, in the order in which they are judged."""

    def __init__(self, parent: AnyQueue, above: Verdict | None, tree: QueueTree, places: Places) -> None:
        self._parent = parent
        self._above = above  # The verdict on the parent, if that is a NamespaceQueue.
        self._tree = tree
        self._places = places
        self._taken = {kind: dict(tree.promised_to_child_queues(parent, kind)) for kind in PROMISE_FIELDS}

    def precedence(self, queue: NamespaceQueue) -> tuple[bool, bool, float, str]:
        """Unchanged holders, then edited ones, then the rest; by age within each."""
        return (
            not self._holds(queue),
            queue.metadata.uid not in self._places,
            queue.metadata.created,
            queue.id,
        )

    def judge(self, queue: NamespaceQueue) -> Verdict:
        parent, above = self._parent, self._above
        if isinstance(parent, Queue) and not allows_namespace(parent, queue.metadata.namespace):
            message = f"spec.parent: {wording.not_allowed_message(queue, parent)}"
            refusal = Finding("False", "NamespaceNotAllowed", message)
            return _verdict(queue, refusal, refusal)
        if above and above.authorized != _ALLOWED:
            message = f"parent {parent.id} is not authorized"
            return _verdict(queue, above.authorized, Finding("False", "ParentNotAuthorized", message))

        if above and not above.accepted:
            # The parent's figures are not in force, so nobody gains or loses a place by them.
            fault, accepted = None, self._holds(queue)
        else:
            fault = self._take_place(queue)
            accepted = fault is None
        if parent.state != QueueState.OPEN:
            fault = Finding("False", "ParentNotReady", f"parent {parent.id} is {parent.state}")
        elif above and above.ready != _READY:
            fault = Finding("False", "ParentNotReady", f"parent {parent.id} is not ready")
        return _verdict(queue, _ALLOWED, fault or _READY, accepted)

    def _holds(self, queue: NamespaceQueue) -> bool:
        return self._places.get(queue.metadata.uid) == queue.metadata.generation

    def _take_place(self, queue: NamespaceQueue) -> Finding | None:
        if error := next(field_errors(queue), None):
            return Finding("False", "InvalidSpec", str(error))
        asked = {kind: promised(queue, kind) for kind in PROMISE_FIELDS}
        problem = self._above_ancestors(queue, asked["deserved"]) or self._below_children(queue)
        for kind, wanted in asked.items():
            totals = {
                name: amount + self._taken[kind].get(name, 0) for name, amount in wanted.items() if amount
            }
            problem = problem or _overpromise(self._parent, kind, totals)
        if problem:
            return Finding("False", VIOLATION, problem)
        for kind, wanted in asked.items():
            add(self._taken[kind], wanted)
        return None

    def _above_ancestors(self, queue: NamespaceQueue, deserved: Resources) -> str | None:
        own = ceilings(queue)
        for name, (limit, ancestor) in self._tree.inherited_ceilings(queue).items():
            if own.get(name, 0) > limit:
                message = wording.above_ancestor_message(queue, name, own[name], ancestor)
                return f"spec.capability[{name}]: {message}"
            if deserved.get(name, 0) > limit:
                return (
                    f"spec.deserved[{name}]: the queue is promised {format_quantity(name, deserved[name])}, "
                    f"above the capability of {ancestor.id} ({format_quantity(name, limit)})"
                )
        return None

    def _below_children(self, queue: NamespaceQueue) -> str | None:
        """An edit may not take away what the queue's children hold."""
        holders = [child for child in self._tree.child_namespace_queues(queue) if self._holds(child)]
        if holders and not self._holds(queue):
            for kind in PROMISE_FIELDS:
                if problem := _overpromise(queue, kind, summed(promised(child, kind) for child in holders)):
                    return problem
        return None


def _overpromise(parent: AnyQueue, kind: Promise, totals: Resources) -> str | None:
    """A resource that the parent does not name is not limited."""
    if not totals:
        return None
    limits = amounts(parent.spec.deserved if kind == "deserved" else parent.spec.guarantee.resource)
    for name, total in totals.items():
        if total > limits.get(name, total):
            return f"{PROMISE_FIELDS[kind]}[{name}]: {wording.overpromise_message(parent, kind, name, total)}"
    return None
