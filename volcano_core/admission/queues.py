"""Admission of Queues and NamespaceQueues, and of the workloads that name them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from volcano_core.admission.errors import FieldError, Invalid, convert, refuse, unknown_fields
from volcano_core.admission.metadata import annotation_errors, is_dns_label, is_dns_subdomain, label_errors
from volcano_core.admission.queue_fields import field_errors
from volcano_core.admission.queue_hierarchy import breaches
from volcano_core.admission.queue_tree import QueueTree, allows_namespace, amounts, is_drained
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE, Kind
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import (
    DEFAULT_QUEUE,
    HIERARCHY,
    HIERARCHY_WEIGHTS,
    ROOT_QUEUE,
    AnyQueue,
    NamespaceQueue,
    Queue,
    QueueState,
    queue_id,
)

_SPEC_NESTING = 4


def admit_queue(
    manifest: Manifest,
    *,
    queues: Mapping[str, AnyQueue],
    old: Manifest | None = None,
    policies: Collection[str] | None = None,
) -> Manifest:
    """Returns the manifest with its defaults, or raises Invalid.

    `queues` holds both kinds by id. `policies` are the scheduling policies that exist, if that is known.
    An update is refused only for what it breaks or makes worse, so a broken queue can always be repaired.
    """
    kind = kind_of(manifest)
    check_api_version(manifest, kind)
    manifest = default_queue(manifest, kind, creating=old is None)
    queue = convert(manifest, kind.type)
    # One that the cluster already stores is known to a newer definition, and stays.
    stored = set(unknown_fields((old or {}).get("spec"), type(queue.spec), "spec"))
    refuse(each for each in unknown_fields(manifest["spec"], type(queue.spec), "spec") if each not in stored)
    before = None
    if old is not None:
        with suppress(Invalid):  # One that cannot even be read is replaced as if it were new.
            before = convert(old, kind.type)

    refuse(_metadata_errors(queue, before, generated=bool(manifest.get("metadata", {}).get("generateName"))))
    tolerated = set(field_errors(before, policies)) if before else set()
    refuse(error for error in field_errors(queue, policies) if error not in tolerated)
    refuse([*_new_breaches(queue, before, queues), *_change_errors(queue, before, QueueTree(queues))])
    return manifest


def admit_queue_deletion(queue: AnyQueue, *, queues: Mapping[str, AnyQueue]) -> None:
    """Raises Invalid if the queue must stay."""
    children = [child for child in QueueTree(queues).children(queue) if child.id != queue.id]
    if queue.id in (ROOT_QUEUE, DEFAULT_QUEUE):
        problem = f"`{queue.id}` queue can not be deleted"
    elif children:
        noun = "child queues" if isinstance(queue, Queue) else "child NamespaceQueues"
        problem = f"queue {queue.id} can not be deleted because it has {noun}: {_some(children)}"
    elif isinstance(queue, NamespaceQueue) and not is_drained(queue):
        problem = f"queue {queue.id} must be drained before deletion: it still has workloads"
    else:
        return
    raise Invalid([FieldError("metadata.name", problem)])


def check_submission(
    reference: str, namespace: str, queues: Mapping[str, AnyQueue], workload: str = "job"
) -> str | None:
    """Why a workload in `namespace` may not go to the queue that it names, or None if it may."""
    if reference and not is_dns_subdomain(reference.removeprefix("namespace/")):
        return (
            f"invalid queue reference {reference[:100]!r}: use the name of a Queue, "
            "or the word `namespace`, a slash and the name of a NamespaceQueue"
        )
    id = queue_id(reference, namespace)
    queue = queues.get(id)
    if queue is None:
        return f"unable to find {'job queue' if workload == 'job' else 'queue'} `{id}`"
    if queue.state != QueueState.OPEN:
        return f"can only submit {workload} to queue with state `Open`; queue `{id}` is `{queue.state}`"
    if id == ROOT_QUEUE:
        return f"can not submit {workload} to root queue"
    if any(other.parent_id == id for other in queues.values()):
        return f"can only submit {workload} to leaf queue; queue `{id}` has child queues"
    if isinstance(queue, NamespaceQueue) and not queue.ready:
        authorized, ready = queue.condition("Authorized"), queue.condition("Ready")
        if authorized and authorized.status == "False":
            return f"NamespaceQueue `{id}` is not authorized: {authorized.message}"
        why = ready.message if ready and ready.status == "False" else "its controller has yet to accept it"
        return f"NamespaceQueue `{id}` is not ready: {why}"
    return None


def kind_of(manifest: Manifest) -> Kind[AnyQueue]:
    if manifest.get("kind") not in (QUEUE.name, NAMESPACE_QUEUE.name):
        raise Invalid([FieldError("kind", "must be Queue or NamespaceQueue")])
    return QUEUE if manifest["kind"] == QUEUE.name else NAMESPACE_QUEUE


def check_api_version(manifest: Manifest, kind: Kind[AnyQueue]) -> None:
    if manifest.get("apiVersion", kind.api_version) != kind.api_version:
        raise Invalid([FieldError("apiVersion", f"must be {kind.api_version}")])


def default_queue(manifest: Manifest, kind: Kind[AnyQueue], *, creating: bool) -> Manifest:
    written = manifest.get("spec")
    spec = {} if written is None else _tidied(written, _SPEC_NESTING)
    if not isinstance(spec, dict):
        raise Invalid([FieldError("spec", "must be an object")])
    spec = {"reclaimable": True, "dequeueStrategy": "traverse"} | spec
    manifest = {key: value for key, value in manifest.items() if value is not None}
    manifest |= {"apiVersion": kind.api_version, "spec": spec}
    if isinstance(metadata := manifest.get("metadata"), dict):
        manifest["metadata"] = metadata = {key: value for key, value in metadata.items() if value is not None}
    if kind is NAMESPACE_QUEUE:
        if spec.get("parent", "") == "":
            spec["parent"] = f"cluster/{DEFAULT_QUEUE}"
        return manifest
    if spec.get("weight", 0) == 0:
        spec["weight"] = 1
    if isinstance(metadata, dict):
        # Sparing the controller a write.
        if spec.get("parent", "") == "" and metadata.get("name") != ROOT_QUEUE:
            spec["parent"] = ROOT_QUEUE
        if creating and isinstance(annotations := metadata.get("annotations"), dict):
            metadata["annotations"] = annotations | _rooted_hierarchy(annotations)
    return manifest


def _tidied(value: object, nesting: int) -> object:
    """Drops nulls, as the API server does, and quotes fractions (`cpu: 0.5`), which it would refuse."""
    if isinstance(value, dict) and nesting:
        return {key: _tidied(item, nesting - 1) for key, item in value.items() if item is not None}
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else str(value)
    return value


def _rooted_hierarchy(annotations: Manifest) -> Manifest:
    match annotations.get(HIERARCHY), annotations.get(HIERARCHY_WEIGHTS):
        case str(path), str(weights) if path and weights and path.partition("/")[0] != ROOT_QUEUE:
            return {HIERARCHY: f"{ROOT_QUEUE}/{path}", HIERARCHY_WEIGHTS: f"1/{weights}"}
    return {}


def _metadata_errors(queue: AnyQueue, before: AnyQueue | None, *, generated: bool) -> Iterator[FieldError]:
    name, namespace = queue.metadata.name, queue.metadata.namespace
    if not is_dns_subdomain(name) and (name or not generated):
        yield FieldError(
            "metadata.name",
            "must be 1 to 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end",
        )
    if isinstance(queue, NamespaceQueue) and not is_dns_label(namespace):
        yield FieldError("metadata.namespace", "must be the name of a namespace")
    if before and before.id != queue.id:
        yield FieldError("metadata.name", "cannot be changed")
    yield from label_errors(queue.metadata.labels, "metadata.labels")
    yield from annotation_errors(queue.metadata.annotations, "metadata.annotations")


def _new_breaches(
    queue: AnyQueue, before: AnyQueue | None, queues: Mapping[str, AnyQueue]
) -> list[FieldError]:
    found = list(breaches(queue, QueueTree({**queues, queue.id: queue})))
    if found and before:
        sizes = {old.rule: old.size for old in breaches(before, QueueTree({**queues, before.id: before}))}
        found = [breach for breach in found if breach.size > sizes.get(breach.rule, 0)]
    return [breach.error for breach in [breach for breach in found if breach.misplaced] or found]


def _change_errors(queue: AnyQueue, before: AnyQueue | None, tree: QueueTree) -> Iterator[FieldError]:
    if before is None or before.parent_id != queue.parent_id:
        yield from _attachment_errors(queue, tree)
    if isinstance(queue, Queue):
        unchanged = before.status.state if before else ""
        if queue.status.state not in ("", QueueState.OPEN, QueueState.CLOSED, unchanged):
            yield FieldError("status.state", "queue state must be in [Open Closed]")
    if isinstance(queue, Queue) and isinstance(before, Queue):
        yield from _root_errors(queue, before)
        yield from _revocation_errors(queue, before, tree)
    elif before and before.parent_id != queue.parent_id:
        moved = tree.subtree(before)
        # Work under a parent that is gone can never drain: moving it is the repair.
        if tree.parent(before) and not tree.cycle(before) and not all(map(is_drained, moved)):
            yield FieldError(
                "spec.parent", f"ParentChangeRequiresDrain: queue {queue.id} still has workloads"
            )


def _attachment_errors(queue: AnyQueue, tree: QueueTree) -> Iterator[FieldError]:
    parent = tree.parent(queue)
    if parent is None or parent.id in (ROOT_QUEUE, queue.id):
        return
    attaching = isinstance(queue, NamespaceQueue)
    if attaching and isinstance(parent, Queue) and not allows_namespace(parent, queue.metadata.namespace):
        return  # Refused already, and how busy that Queue is does not concern this tenant.
    if parent.metadata.deletion_timestamp:
        yield FieldError("spec.parent", f"queue {parent.id} is being deleted")
    elif not tree.children(parent) and not is_drained(parent):
        yield FieldError(
            "spec.parent",
            f"queue {parent.id} cannot become a parent while it has allocated Pods or other workloads: "
            "only a leaf queue runs jobs",
        )


def _root_errors(queue: Queue, before: Queue) -> Iterator[FieldError]:
    if queue.id == ROOT_QUEUE:
        for field, new, old in (
            ("spec.capability", queue.spec.capability, before.spec.capability),
            ("spec.deserved", queue.spec.deserved, before.spec.deserved),
            ("spec.guarantee.resource", queue.spec.guarantee.resource, before.spec.guarantee.resource),
        ):
            if amounts(new) != amounts(old):
                yield FieldError(field, "the root queue's resources cannot be modified")


def _revocation_errors(queue: Queue, before: Queue, tree: QueueTree) -> Iterator[FieldError]:
    stranded = [
        child
        for child in tree.child_namespace_queues(queue)
        if allows_namespace(before, child.metadata.namespace)
        and not allows_namespace(queue, child.metadata.namespace)
    ]
    if stranded:
        yield FieldError(
            "spec.allowedNamespaces",
            f"cannot revoke NamespaceQueue authorization while these are attached: {_some(stranded)}",
        )


def _some(queues: Sequence[AnyQueue]) -> str:
    named = ", ".join(sorted(queue.id for queue in queues)[:5])
    return f"{named} and {len(queues) - 5} more" if len(queues) > 5 else named
