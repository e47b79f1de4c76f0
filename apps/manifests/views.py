"""The endpoints of a Volcano kind: reads come from the read model, writes go through to the cluster."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.urls import URLPattern, re_path
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import CreateOptions, is_dry_run
from apps.common.paths import NAME
from apps.common.read_model import MirroredObject, readable
from apps.manifests.write_through import WriteThrough
from apps.tenants.models import Role
from apps.tenants.views import RestrictedViewSet
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, ObjectMeta, Wire


class Envelope(Wire):
    api_version: str
    kind: str
    metadata: ObjectMeta


class ManifestViewSet(RestrictedViewSet):
    kind: ClassVar[Kind[Any]]
    model: ClassVar[type[MirroredObject]]
    writers: ClassVar[Role]  # In a namespace. Outside one, only administrators write.
    change_parameters = {"create": ("dryRun",)}

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        raise NotImplementedError

    def admit_deletion(self, object: Any) -> None:
        pass

    def present(self, documents: Sequence[tuple[str | bytes, Any]]) -> list[Manifest]:
        """Takes each object's JSON with the time of its deletion."""
        return [readable(document) for document, _ in documents]

    def present_one(self, document: str | bytes, deleted_at: datetime | None = None) -> Manifest:
        return self.present([(document, deleted_at)])[0]

    @property
    def namespace(self) -> str:
        return str(self.kwargs.get("namespace", ""))

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        if not self.namespace:
            return rows
        self.access.require(Role.VIEWER, self.namespace)
        return rows.filter(namespace=self.namespace)

    def get_object(self) -> Any:
        """The latest of that name, or the one with the `uid` asked for."""
        rows = self.get_queryset().filter(name=self.kwargs["name"])
        if uid := self.request.query_params.get("uid"):
            rows = rows.filter(uid=uid.replace("\0", ""))
        row = rows.order_by("-position").first()
        if row is None:
            raise NotFound(f"There is no {self.kind.name} {self.kwargs['name']}.")
        return row

    def list(self, request: Request, **path: str) -> Response:
        rows = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response(self.present([(row.document, row.deleted_at) for row in rows]))

    def retrieve(self, request: Request, **path: str) -> Response:
        row = self.get_object()
        return Response(self.present_one(row.document, row.deleted_at))

    def create(self, request: Request, **path: str) -> Response:
        writer = self.writer()
        reply = writer.create(dict(request.data), dry_run=is_dry_run(request))
        return Response(self.present_one(reply), status=201)

    def partial_update(self, request: Request, name: str, **path: str) -> Response:
        reply = self.writer().patch(name, dict(request.data))
        return Response(self.present_one(reply))

    def destroy(self, request: Request, name: str, **path: str) -> Response:
        self.writer().delete(name, self.admit_deletion)
        return Response(status=204)

    def writer(self) -> WriteThrough:
        self.access.require(self.writers, self.namespace)
        return WriteThrough(self.access.username, self.kind, self.model, self.namespace, self.admit)

    @classmethod
    def routes(cls, prefix: str, **actions: str) -> Sequence[URLPattern]:
        """`actions` gives the HTTP method of each further action on one object."""
        detail: dict[str, Any] = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}
        return [
            re_path(f"^{prefix}/$", cls.as_view({"get": "list", "post": "create"})),
            re_path(f"^{prefix}/{NAME}/$", cls.as_view(detail)),
            *(
                re_path(f"^{prefix}/{NAME}/{name}/$", cls.as_view({verb: name}))
                for name, verb in actions.items()
            ),
        ]


def describe(
    written: type, returned: type, tag: str, lookup: Sequence[OpenApiParameter] = ()
) -> Callable[[Any], Any]:
    """Describes a ManifestViewSet in the OpenAPI schema."""
    one = schema.one(returned)
    any_object = {"type": "object", "additionalProperties": True}
    views = extend_schema_view(
        list=extend_schema(responses={200: one}),  # The paginator wraps it in a page.
        retrieve=extend_schema(parameters=lookup, responses={200: one}),
        create=extend_schema(
            parameters=[CreateOptions], request=schema.body(schema.one(written)), responses={201: one}
        ),
        partial_update=extend_schema(
            description="A JSON merge patch. A `metadata.resourceVersion` makes it conditional.",
            request=schema.body(any_object),
            responses={200: one},
        ),
        destroy=extend_schema(responses={204: None}),
    )
    return lambda view: extend_schema(tags=[tag])(views(view))
