"""The base of every endpoint: it knows the caller's access, and refuses stray parameters."""

from collections.abc import Iterator
from datetime import UTC
from functools import cached_property
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.utils.dateparse import parse_datetime
from rest_framework import viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from apps.tenants.access import Access
from volcano_core.admission.errors import FieldError, refuse


def _unstorable(request: Request) -> Iterator[FieldError]:
    """Parameters that a database, or a change of time zone, would fail on. The parser checks bodies."""
    for name, values in request.query_params.lists():
        if any("\0" in value for value in values):
            yield FieldError(name[:100], "holds a NUL")
        elif any(map(_is_beyond_utc, values)):
            yield FieldError(name[:100], "is too far in the past or the future")


def _is_beyond_utc(text: str) -> bool:
    try:
        if (time := parse_datetime(text.strip())) and time.tzinfo:
            time.astimezone(UTC)
    except ValueError:
        return False  # It is no time; whoever wants one says so.
    except OverflowError:
        return True
    return False


class RestrictedViewSet(viewsets.GenericViewSet[Any]):
    metadata_class = None  # The schema describes them; OPTIONS does not.
    change_parameters: ClassVar[dict[str, tuple[str, ...]]] = {}  # By action.

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """To ignore a `dryRun` or a `uid` would be to make a change that was not meant."""
        super().initial(request, *args, **kwargs)
        refuse(_unstorable(request))
        if request.method not in SAFE_METHODS and self.action:
            known = self.change_parameters.get(self.action, ())
            refuse(
                FieldError(name[:100], "is not a parameter of this request")
                for name in request.query_params
                if name not in known
            )

    @cached_property
    def access(self) -> Access:
        return Access.of(self.request.user, None if self.request.auth else self.request.session)

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        return rows if getattr(self, "swagger_fake_view", False) else self.access.restrict(rows)


class AdminViewSet(RestrictedViewSet):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.access.require_admin()


class AdminWritesViewSet(RestrictedViewSet):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if request.method not in ("GET", "HEAD"):
            self.access.require_admin()
