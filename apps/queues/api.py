from collections.abc import Sequence
from typing import Any

import msgspec
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.commands import send_command
from apps.common.formats import whole_list
from apps.common.gateway import gateway
from apps.common.mirror import readable
from apps.common.views import IN_NAMESPACE, ManifestViewSet, describe
from apps.queues.models import Queue
from apps.queues.services import require_grant, require_modesty
from apps.tenants.access import RestrictedViewSet
from apps.tenants.models import Role
from volcano_core.admission.errors import FieldError, Invalid, convert
from volcano_core.admission.queues import admit_queue, admit_queue_deletion
from volcano_core.objects import queues
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE
from volcano_core.objects.meta import Manifest, ObjectMeta, Wire

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class QueueManifest(Wire):
    api_version: str
    kind: str
    metadata: ObjectMeta
    spec: queues.QueueSpec


class StoredQueue(QueueManifest):
    status: queues.QueueStatus


class NamespaceQueueManifest(Wire):
    api_version: str
    kind: str
    metadata: ObjectMeta
    spec: queues.NamespaceQueueSpec


class StoredNamespaceQueue(NamespaceQueueManifest):
    status: queues.NamespaceQueueStatus


class Policy(msgspec.Struct):
    name: str


class _AnyQueueViewSet(ManifestViewSet):
    model = Queue
    writers = Role.MANAGER

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        spec = manifest.get("spec")
        names_policy = isinstance(spec, dict) and (
            spec.get("schedulingPolicy") or "annotations" in manifest["metadata"]
        )
        report = gateway().wait_for(gateway().insight.report()) if names_policy else None
        return admit_queue(
            manifest, queues=gateway().queues, old=old, policies=report.policies if report else None
        )

    def admit_deletion(self, object: queues.AnyQueue) -> None:
        admit_queue_deletion(object, queues=gateway().queues)

    def present(self, documents: Sequence[tuple[str | bytes, Any]]) -> list[Manifest]:
        return [readable(document) for document, _ in documents]


@describe(QueueManifest, StoredQueue, "queues")
class QueueViewSet(_AnyQueueViewSet):
    """Queues. Tenants read those that they are granted; administrators change them."""

    kind = QUEUE
    queryset = Queue.live().filter(namespace="")

    def present(self, documents: Sequence[tuple[str | bytes, Any]]) -> list[Manifest]:
        manifests = super().present(documents)
        if not self.access.admin:
            for manifest in manifests:  # These would name the other tenants that share the queue.
                manifest["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
                if allowed := manifest.get("spec", {}).get("allowedNamespaces"):
                    allowed[:] = [name for name in allowed if name == "*" or self.access.sees(name)]
        return manifests

    @extend_schema(request=None, responses={202: None})
    def open(self, request: Request, name: str) -> Response:
        """Opens the queue, and the queues that were closed with it. `status.state` follows shortly."""
        self.access.require_admin()
        queue = self.get_object()
        parent = gateway().queues.get(queue.parent)
        if parent and parent.state in (queues.QueueState.CLOSING, queues.QueueState.CLOSED):
            raise Invalid([FieldError("spec.parent", f"open the parent queue {parent.id} first")])
        send_command(self.access.username, QUEUE, ObjectMeta(name, uid=queue.uid), "open", "OpenQueue")
        return Response(status=202)

    @extend_schema(request=None, responses={202: None})
    def close(self, request: Request, name: str) -> Response:
        """Closes the queue and its subtree to new jobs. `status.state` follows shortly."""
        self.access.require_admin()
        if name == queues.ROOT_QUEUE:
            raise Invalid([FieldError("metadata.name", "the root queue cannot be closed")])
        about = ObjectMeta(name, uid=self.get_object().uid)
        send_command(self.access.username, QUEUE, about, "close", "CloseQueue")
        return Response(status=202)


@describe(NamespaceQueueManifest, StoredNamespaceQueue, "queues")
class NamespaceQueueViewSet(_AnyQueueViewSet):
    """NamespaceQueues, with which a tenant's managers divide the share that it is granted."""

    kind = NAMESPACE_QUEUE
    queryset = Queue.live()

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        seat = self.access.require(self.writers, self.namespace)
        if seat and (old is None or manifest.get("spec") != old.get("spec")):
            require_grant(seat, self.namespace, self._parent(manifest), "spec.parent")
        admitted = super().admit(manifest, old)
        if seat:
            before = convert(old, queues.NamespaceQueue) if old else None
            require_modesty(seat, convert(admitted, queues.NamespaceQueue), before)
        return admitted

    def _parent(self, manifest: Manifest) -> str:
        spec = manifest.get("spec")
        given = {"parent": spec["parent"]} if isinstance(spec, dict) and spec.get("parent") else {}
        queue = convert({"metadata": {"namespace": self.namespace}, "spec": given}, queues.NamespaceQueue)
        return queue.parent_id


class PolicyViewSet(RestrictedViewSet):
    pagination_class = None

    @extend_schema(tags=["queues"], responses={200: schema.page(Policy)})
    def list(self, request: Request) -> Response:
        """The scheduling policies that a queue may name. Empty while no scheduler is leading."""
        report = gateway().wait_for(gateway().insight.report())
        return whole_list(map(Policy, report.policies if report else []))


urlpatterns = [
    *QueueViewSet.routes("queues", open="post", close="post"),
    *NamespaceQueueViewSet.routes(f"{IN_NAMESPACE}/queues"),
    path("policies/", PolicyViewSet.as_view({"get": "list"})),
]
