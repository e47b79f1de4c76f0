"""The queue tree as a whole."""

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import BytesParser, body_of, download, options_of, whole_list
from apps.common.gateway import gateway
from apps.common.schema import TEXT
from apps.queues.imports import MAX_QUEUES, Import, QueueImport
from apps.queues.models import visible_ids
from apps.queues.outline import QueueOutline, outlines
from apps.queues.stored import stored_queues
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.documents import read_documents
from volcano_core.admission.queue_files import as_yaml, with_defaults
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.controllers.queue_room import QueueRoom, room_under


class _ImportOptions(serializers.Serializer[None]):
    dryRun = serializers.BooleanField(default=False, help_text="Give the plan, and store nothing.")
    ifUnchanged = serializers.BooleanField(
        default=False,
        help_text="Each queue must still have its document's `metadata.uid` and `generation`, "
        "or without those, must not exist.",
    )


class _RoomOptions(serializers.Serializer[None]):
    parent = serializers.CharField(help_text="A queue's id.")  # type: ignore[assignment]
    child = serializers.CharField(
        default="", allow_blank=True, help_text="What this one holds counts as free."
    )


@extend_schema(tags=["queues"])
class TreeViewSet(RestrictedViewSet):
    parser_classes = [BytesParser]
    change_parameters = {"import_tree": ("dryRun", "ifUnchanged")}

    @extend_schema(responses={200: schema.page(QueueOutline)})
    def outline(self, request: Request) -> Response:
        """What the caller may do with each queue, and the policy that it follows."""
        return whole_list(outlines(self.access))

    @extend_schema(parameters=[_RoomOptions], responses={200: schema.one(QueueRoom)})
    def room(self, request: Request) -> Response:
        """What a queue has left for a child."""
        options, tree = options_of(request, _RoomOptions), QueueTree(gateway().queues)
        visible = tree.queues.keys() if self.access.admin else visible_ids(self.access) & tree.queues.keys()
        if options["parent"] not in visible:
            raise NotFound(f"There is no queue {options['parent'][:317]}.")
        child = options["child"] if options["child"] in visible else ""
        return Response(room_under(tree.queues[options["parent"]], tree, child=child))

    @extend_schema(responses={(200, "application/yaml"): {"type": "string"}})
    def export(self, request: Request) -> HttpResponse:
        """The queues as YAML documents, parents first. A tenant gets its NamespaceQueues."""
        tree = QueueTree(gateway().queues)

        def place(id: str) -> tuple[bool, list[str]]:
            above = tree.ancestors(tree.queues[id]) if id in tree.queues else []
            return id != "root", [*(each.id for each in reversed(above)), id]

        stored = stored_queues()
        own = [id for id in stored if self.access.sees(stored[id]["metadata"].get("namespace", ""))]
        text = as_yaml(with_defaults(stored[id]) for id in sorted(own, key=place))
        return download("queues.yaml", text, "application/yaml")

    @extend_schema(parameters=[_ImportOptions], request=TEXT, responses={200: schema.one(QueueImport)})
    def import_tree(self, request: Request) -> Response:
        """Creates and updates queues from YAML documents or a List, in an order that admission accepts.

        Queues that the body does not name stay as they are. A refusal of single queues has the same fields
        as a success, and says which changes were applied.
        """
        options = options_of(request, _ImportOptions)
        documents = read_documents(body_of(request), most=MAX_QUEUES)
        planned = Import(self.access, documents, if_unchanged=options["ifUnchanged"])
        if not options["dryRun"]:
            planned.apply()
        return Response(planned.result(), planned.status)
