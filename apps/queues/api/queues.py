from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common.gateway import gateway
from apps.manifests.commands import send_command
from apps.manifests.views import Envelope, ManifestViewSet, describe
from apps.queues.admission import QueueRules
from apps.queues.models import Queue
from apps.tenants.models import Role
from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.queues import admit_queue_deletion
from volcano_core.objects import queues
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE
from volcano_core.objects.meta import Manifest, ObjectMeta

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class QueueManifest(Envelope):
    spec: queues.QueueSpec


class StoredQueue(QueueManifest):
    status: queues.QueueStatus


class NamespaceQueueManifest(Envelope):
    spec: queues.NamespaceQueueSpec


class StoredNamespaceQueue(NamespaceQueueManifest):
    status: queues.NamespaceQueueStatus


class _AnyQueueViewSet(ManifestViewSet):
    model = Queue
    writers = Role.MANAGER

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        return QueueRules(self.access).admit(manifest, old)

    def admit_deletion(self, object: queues.AnyQueue) -> None:
        admit_queue_deletion(object, queues=gateway().queues)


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
