"""Bodies in, bodies out, and pages."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import DataError
from django.http import HttpResponse
from rest_framework import negotiation, pagination, parsers, renderers, serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.objects.meta import Manifest

FOR_EXCEL = "\ufeff"  # Without it, Excel does not read a CSV as UTF-8.


class DocumentParser(parsers.BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Manifest:
        documents = read_documents(stream.read())
        if len(documents) != 1:
            raise Invalid([FieldError("", f"the body must hold one document, not {len(documents)}")])
        return documents[0]


def options_of(request: Request, form: type[serializers.Serializer[None]]) -> dict[str, Any]:
    """The query parameters, checked."""
    options = form(data=request.query_params)
    options.is_valid(raise_exception=True)
    return dict(options.validated_data)


class JSONRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: Any,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return b"" if data is None else msgspec.json.encode(data)


class AnyContentType(negotiation.BaseContentNegotiation):
    """A body is JSON or YAML whatever its label, so that `curl --data-binary @job.yaml` just works."""

    def select_parser(self, request: Request, parsers: Iterable[parsers.BaseParser]) -> parsers.BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[renderers.BaseRenderer], format_suffix: str | None = None
    ) -> tuple[renderers.BaseRenderer, str]:
        return next(iter(renderers)), JSONRenderer.media_type


class Pagination(pagination.CursorPagination):
    """In the order of the model's `Meta.ordering`."""

    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(queryset.query.order_by or queryset.model._meta.ordering)

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (ValueError, ValidationError, NotFound, DataError):
            raise Invalid([FieldError("cursor", "is not one that this list gave")]) from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return page_schema(schema)


def page_schema(results: dict[str, Any]) -> dict[str, Any]:
    next_page = {"type": ["string", "null"], "description": "The URL of the next page."}
    return {
        "type": "object",
        "required": ["results", "next"],
        "properties": {"results": results, "next": next_page},
    }


def whole_list(results: Iterable[object]) -> Response:
    return Response({"results": list(results), "next": None})


class CreateOptions(serializers.Serializer[None]):
    dryRun = serializers.BooleanField(default=False, help_text="Check the manifest, and store nothing.")


def is_dry_run(request: Request) -> bool:
    return bool(request.query_params and options_of(request, CreateOptions)["dryRun"])


class BytesParser(parsers.BaseParser):
    media_type = "application/yaml"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return {"bytes": stream.read()}


def body_of(request: Request) -> bytes:
    """For a view whose parser is BytesParser."""
    return bytes(dict(request.data).get("bytes", b""))


def download(name: str, content: str, media_type: str = "text/csv") -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(content, content_type=f"{media_type}; charset=utf-8", headers=headers)
