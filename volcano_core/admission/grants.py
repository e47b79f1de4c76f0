"""What a tenant is granted, and the rules that REST, the webhooks and the controllers draw from it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import msgspec

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.pod_security import Allowances, check_job
from volcano_core.admission.queue_tree import PROMISE_FIELDS, QueueTree, promised
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import QUEUE_NAME
from volcano_core.objects.queues import ROOT_QUEUE, AnyQueue, Queue, queue_id

# On each namespace that a tenant owns. The label sends its pods to the webhooks.
TENANT_LABEL = "volcano.sh/tenant"
GRANT_ANNOTATION = "volcano.sh/tenant-grant"
# With one of these, a namespace's claims can have devices that others are using, at no cost.
ADMIN_ACCESS_LABELS = ("resource.kubernetes.io/admin-access", "resource.k8s.io/admin-access")


@dataclass(frozen=True, slots=True)
class Grant:
    tenant: str
    namespaces: tuple[str, ...] = ()
    queues: tuple[str, ...] = ()  # Each with its subtree.
    allowances: Allowances = Allowances()  # noqa: RUF009 (frozen)
    installation: str = ""  # Whose database it comes from.


class NotGranted(Invalid):
    """Well formed, but beyond what the tenant was given."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__([FieldError(field, message)])


_decode = msgspec.json.Decoder(Grant).decode


def grant_on(namespace: Namespace | None) -> Grant | None:
    """None outside a tenant's namespace. A grant that cannot be read grants nothing."""
    text = namespace.metadata.annotations.get(GRANT_ANNOTATION) if namespace else None
    if namespace is None or text is None:
        return None
    try:
        return _decode(text)
    except msgspec.DecodeError:
        return Grant(namespace.metadata.labels.get(TENANT_LABEL, ""))


def check_queue(grant: Grant, namespace: str, key: str, queues: Mapping[str, AnyQueue], field: str) -> None:
    """Work in a namespace may use the Queues granted to its owner, and its NamespaceQueues beneath those.

    Another tenant's queue gets the same answer as one that does not exist.
    """
    tree = QueueTree(queues)
    if key.startswith(f"{namespace}/"):
        if not (key in queues and (anchor := tree.anchor(queues[key]))):
            return  # It leads to no Queue, so it takes no work; admission says why.
        key = anchor.id
    line = {key}
    if isinstance(queue := queues.get(key), Queue):
        line |= {ROOT_QUEUE, *(above.id for above in tree.ancestors(queue))}
    if line.isdisjoint(grant.queues):
        problem = f"the queue {key[:253]} is not among those of the tenant {grant.tenant}"
        granted = ", ".join(grant.queues) or "none"
        raise NotGranted(field, f"{problem} (granted, with their subtrees: {granted})")


def queue_of_namespace(namespace: Namespace | None, queues: Mapping[str, AnyQueue]) -> str | None:
    """The queue that its annotation names, unless that is not granted: a tenant may be able to write it."""
    queue = namespace.metadata.annotations.get(QUEUE_NAME) if namespace else None
    if namespace and queue and (grant := grant_on(namespace)):
        name = namespace.metadata.name
        try:
            check_queue(grant, name, queue_id(queue, name), queues, "")
        except NotGranted:
            return None
    return queue


def check_tenant_job(
    grant: Grant, namespace: str, job: Manifest, queues: Mapping[str, AnyQueue], schedulers: Collection[str]
) -> None:
    """For a Job that names its queue. Raises Invalid."""
    check_queue(grant, namespace, queue_id(str(job["spec"]["queue"]), namespace), queues, "spec.queue")
    check_job(job, grant.allowances, schedulers)


def check_modesty(
    grant: Grant, queue: AnyQueue, before: AnyQueue | None, queues: Mapping[str, AnyQueue]
) -> None:
    """Beneath a Queue that others use too, a tenant cannot put itself first. An administrator can."""
    tolerated = dict(_advantages(grant, before, queues)) if before else {}
    for (field, problem), size in _advantages(grant, queue, queues):
        if size > tolerated.get((field, problem), 0):
            raise NotGranted(field, f"{problem}; under a shared Queue that takes an administrator")


def _advantages(
    grant: Grant, queue: AnyQueue, known: Mapping[str, AnyQueue]
) -> Iterator[tuple[tuple[str, str], int]]:
    """What the queue and its descendants claim that no administrator gave, by field and wording."""
    tree = QueueTree({**known, queue.id: queue})
    anchor = tree.anchor(queue)
    if not anchor or (
        set(anchor.spec.allowed_namespaces) <= {*grant.namespaces} and not tree.child_queues(anchor)
    ):
        return
    if queue.parent_id == anchor.id:
        problem = f"{queue.id} would be served before the others in {anchor.id}"
        yield ("spec.priority", problem), queue.spec.priority
    for member in tree.subtree(queue):
        parent = tree.queues[member.parent_id or ""]
        for promise, field in PROMISE_FIELDS.items():
            for resource, amount in promised(member, promise).items():
                # Where the parent states an amount, the controller keeps its children's sum within that.
                if resource not in promised(parent, promise):
                    problem = (
                        f"{member.id} is promised {resource}, which is not in the {promise} of {parent.id}"
                    )
                    yield (f"{field}[{resource}]", problem), amount
