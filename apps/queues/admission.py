"""Admission of a queue on a user's behalf: their rights, what the cluster supports, and the tree's rules."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.queues.policy_store import PolicyStore
from apps.tenants.access import Access
from apps.tenants.models import Role
from volcano_core.admission.errors import FieldError, Invalid, convert, refuse
from volcano_core.admission.grants import check_modesty, check_queue
from volcano_core.admission.queue_plans import typed_queue
from volcano_core.admission.queues import admit_queue
from volcano_core.objects.gitops import git_owner
from volcano_core.objects.meta import Manifest
from volcano_core.objects.quantities import GPU_MODEL_PREFIX
from volcano_core.objects.queues import SCHEDULER_POLICY, AnyQueue, NamespaceQueue, QueueLimits, policy_name
from volcano_core.runtime.features import Features


class QueueRules:
    """For one request."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def admit(
        self, manifest: Manifest, old: Manifest | None, queues: Mapping[str, AnyQueue] | None = None
    ) -> Manifest:
        queues = gateway().queues if queues is None else queues
        namespace = manifest["metadata"].get("namespace", "") if manifest["kind"] == "NamespaceQueue" else ""
        seat = self._access.require(Role.MANAGER, namespace)
        if seat and (old is None or manifest.get("spec") != old.get("spec")):
            check_queue(seat.grant, namespace, _parent(manifest, namespace), queues, "spec.parent")
        if namespace and not self._features.namespace_queues:
            refuse([FieldError("kind", "this cluster has no NamespaceQueues")])
        policies = self._policies if _names_policy(manifest) and self._features.policies else None
        admitted = admit_queue(manifest, queues=queues, old=old, policies=policies)
        queue, before = typed_queue(admitted), None
        with suppress(Invalid):  # One that cannot be read is replaced as if it were new.
            before = typed_queue(old) if old else None
        tolerated = set(_without_effect(before, self._features)) if before else set()
        refuse(
            FieldError(field, "this cluster's scheduler does not support it")
            for field in _without_effect(queue, self._features)
            if field not in tolerated
        )
        if seat:
            check_modesty(seat.grant, queue, before, queues)
            if git_owner(admitted) and not (old and git_owner(old)):  # It would lock out the administrators.
                raise Refused(403, "metadata.labels", "only Argo CD and Flux may mark a queue as theirs")
        return admitted

    @cached_property
    def _features(self) -> Features:
        return gateway().features()

    @cached_property
    def _policies(self) -> set[str]:
        """A scheduler in another process may have files of its own, and may not have seen a new key yet."""
        report = gateway().report()
        return {*PolicyStore().names, *(report.policies if report else ())}


def _names_policy(manifest: Manifest) -> bool:
    spec, annotations = manifest.get("spec"), manifest["metadata"].get("annotations")
    return bool(isinstance(spec, dict) and spec.get("schedulingPolicy")) or (
        isinstance(annotations, dict) and SCHEDULER_POLICY in annotations
    )


def _parent(manifest: Manifest, namespace: str) -> str:
    spec = manifest.get("spec")
    given = {"parent": spec["parent"]} if isinstance(spec, dict) and spec.get("parent") else {}
    return convert({"metadata": {"namespace": namespace}, "spec": given}, NamespaceQueue).parent_id


def _without_effect(queue: AnyQueue, features: Features) -> Iterator[str]:
    """The fields that upstream's definitions would drop, or its scheduler ignore."""
    spec = queue.spec
    if policy_name(queue) and not features.policies:
        yield "spec.schedulingPolicy"
    if getattr(spec, "allowed_namespaces", None) and not features.namespace_queues:
        yield "spec.allowedNamespaces"
    if features.queue_limits:
        return
    if spec.limits != QueueLimits():
        yield "spec.limits"
    if spec.dequeue_strategy == "fifo":
        yield "spec.dequeueStrategy"
    lists = {"capability": spec.capability, "deserved": spec.deserved}
    for field, written in (lists | {"guarantee.resource": spec.guarantee.resource}).items():
        yield from (f"spec.{field}[{name}]" for name in written if name.startswith(GPU_MODEL_PREFIX))
