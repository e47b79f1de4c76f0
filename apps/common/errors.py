"""One error format: a message, and the fields at fault."""

import logging
from collections.abc import Iterator
from typing import Any

import msgspec
from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, InternalError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, views
from rest_framework.response import Response

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.grants import NotGranted
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.gitops import GitOwner

logger = logging.getLogger(__name__)

_UNWRITABLE = ("25006", "53100", "58030", "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_READONLY")


class Error(msgspec.Struct):
    message: str
    errors: list[FieldError]


class Refused(Invalid):
    """A well-formed request that is not allowed (403) or clashes with what exists (409)."""

    def __init__(self, status: int, field: str, message: str) -> None:
        super().__init__([FieldError(field, message)])
        self.status = status


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case Refused():
            return Response(Error(str(error), error.errors), error.status)
        case Invalid():
            return Response(Error(str(error), error.errors), 403 if isinstance(error, NotGranted) else 400)
        case exceptions.ValidationError():
            return handle_exception(Invalid(_field_errors(error.detail, "")), context)
        case ClusterError(transient=True):
            logger.warning("The cluster is not available: %s", error)
            message = "The cluster is not available. A change may or may not have been made."
            return Response(Error(message, []), 503, headers={"Retry-After": "2"})
        case ClusterError():
            causes = [FieldError(field, problem) for field, problem in error.causes]
            if error.reason == "AlreadyExists":
                causes = [FieldError("metadata.name", "is in use")]
            return Response(
                Error(str(error), causes), error.status if error.status in (403, 404, 409, 413) else 400
            )
        case SuspiciousOperation():  # A malformed Host header, or a thousand parameters.
            return Response(Error(str(error)[:300], []), 400)
        case OperationalError() | InterfaceError() | InternalError():
            logger.warning("The database is not available: %s", error)
            return Response(Error(_database_trouble(error), []), 503, headers={"Retry-After": "2"})
    response = views.exception_handler(error, context)
    if response is not None:
        response.data = Error(str(response.data["detail"]), [])
    return response


def _database_trouble(error: Exception) -> str:
    cause = error.__cause__
    if getattr(cause, "sqlstate", getattr(cause, "sqlite_errorname", "")) in _UNWRITABLE:
        return "The database cannot store changes: its disk is full or failing, or it is read-only."
    return "The database is not available."


def _field_errors(detail: object, field: str) -> Iterator[FieldError]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            step = f"[{key}]" if isinstance(key, int) else "" if key == "non_field_errors" else f".{key}"
            yield from _field_errors(inner, f"{field}{step}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _field_errors(inner, field)
    else:
        yield FieldError(field, str(detail))


@csrf_exempt
def no_such_endpoint(request: HttpRequest) -> HttpResponse:
    message = "No such endpoint. Paths end with a slash; /api/v1/docs/ lists them."
    return JsonResponse({"message": message, "errors": []}, status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return defaults.server_error(request)
    return JsonResponse(
        {"message": "Something went wrong; the server's log has it.", "errors": []}, status=500
    )


def kept_in_git(owner: GitOwner) -> Refused:
    return Refused(
        409, "metadata", f"{owner} manages this and would undo a change made here; commit it to Git"
    )


def as_reply(error: Exception) -> tuple[int, Error]:
    """The status and the body that a request for this item alone would have got."""
    response = handle_exception(error, {})
    assert response is not None
    return response.status_code, response.data
