"""What a change to the queues or to a policy would do, before it is saved."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import Refused
from apps.common.formats import BytesParser, body_of
from apps.common.gateway import gateway
from apps.common.schema import TEXT
from apps.queues.imports import MAX_QUEUES, Import
from apps.queues.policy_store import PolicyStore, policy_text
from apps.scheduling.previews import Preview, preview_change
from apps.tenants.models import Role
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, refuse
from volcano_core.admission.queues import admit_queue_deletion
from volcano_core.objects.previews import Proposal
from volcano_core.objects.queues import AnyQueue, NamespaceQueue, Queue

_DELETE = OpenApiParameter("delete", many=True, description="The id of a queue that is to be deleted.")


class PreviewViewSet(RestrictedViewSet):
    parser_classes = [BytesParser]
    change_parameters = {"of_queues": ("delete",)}

    @extend_schema(tags=["queues"], parameters=[_DELETE], request=TEXT, responses={200: schema.one(Preview)})
    def of_queues(self, request: Request) -> Response:
        """Which jobs would start or be evicted, and how the shares would move. The body is an import's."""
        deleted, documents = (
            request.query_params.getlist("delete"),
            read_documents(body_of(request), most=MAX_QUEUES),
        )
        edited: list[AnyQueue] = []
        if documents or not deleted:
            edited = Import(self.access, documents, if_unchanged=False).goal()
        queues = {**gateway().queues, **{each.id: each for each in edited}}
        for id in deleted:
            self.access.require(Role.MANAGER, id.rpartition("/")[0])
            if id not in queues:
                raise NotFound(f"There is no queue {id[:317]}.")
            refuse([FieldError("delete", f"{id} is changed too")] * any(each.id == id for each in edited))
            admit_queue_deletion(queues[id], queues=queues)
            del queues[id]
        proposal = Proposal(
            queues=[each for each in edited if isinstance(each, Queue)],
            namespace_queues=[each for each in edited if isinstance(each, NamespaceQueue)],
            deleted_queues=deleted,
        )
        return Response(preview_change(self.access, proposal))

    @extend_schema(tags=["policies"], request=TEXT, responses={200: schema.one(Preview)})
    def of_policy(self, request: Request, name: str) -> Response:
        """The same for a policy's text, or for the global configuration as `volcano-scheduler`."""
        self.access.require_admin()
        text = policy_text(body_of(request))
        if error := PolicyStore().check(name, text)[0]:
            raise Refused(400, "text", error)
        return Response(preview_change(self.access, Proposal(policies={name: text})))
