"""The one permission check. REST, the WebSocket and explanations all read through `Access.restrict`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

from django.db.models import F, Q, QuerySet
from rest_framework import viewsets
from rest_framework.exceptions import NotFound, PermissionDenied

from apps.tenants.models import Member, Role, Seat

Rows = TypeVar("Rows", bound=QuerySet[Any])


@dataclass(frozen=True, slots=True)
class Access:
    username: str
    admin: bool
    seats: tuple[Seat, ...]  # Left empty for an administrator, who needs none.

    @classmethod
    def of(cls, user: Any) -> Self:
        return cls(user.username, user.is_superuser, () if user.is_superuser else seats_of(user))

    def restrict(self, rows: Rows, role: Role = Role.VIEWER) -> Rows:
        """The rows on which the user has at least `role`. Each model says what a seat reaches."""
        if self.admin:
            return rows
        reached = Q(pk__in=[])
        for seat in self.seats:
            if seat.role.includes(role):
                reached |= rows.model.reached_from(seat)
        return rows.filter(reached)

    def sees(self, namespace: str) -> bool:
        return self.admin or any(namespace in seat.owned_since for seat in self.seats)

    def require(self, role: Role, namespace: str) -> Seat | None:
        """The seat that gives `role` in the namespace; None for an administrator.

        Another tenant's namespace gets the same answer as one that does not exist.
        """
        if self.admin or not namespace:
            self.require_admin()
            return None
        for seat in self.seats:
            if namespace in seat.owned_since:
                if not seat.role.includes(role):
                    raise PermissionDenied(f"This takes the role {role} in the tenant {seat.tenant.name}.")
                return seat
        raise NotFound(f"None of your tenants has the namespace {namespace}.")

    def require_admin(self) -> None:
        if not self.admin:
            raise PermissionDenied("Only an administrator may do this.")


def seats_of(user: Any) -> tuple[Seat, ...]:
    """In one query, since every request asks: a row for each namespace of each of the user's tenants."""
    rows = Member.objects.filter(user=user).select_related("tenant")
    owned = {column: F(f"tenant__owned_namespaces__{column}") for column in ("name", "since")}
    seats: dict[int, Seat] = {}
    for member in rows.annotate(namespace=owned["name"], since=owned["since"]).order_by("id", "namespace"):
        seat = seats.setdefault(member.pk, Seat(member.tenant, Role(member.role), {}))
        if member.namespace:
            seat.owned_since[member.namespace] = member.since
    return tuple(seats.values())


class RestrictedViewSet(viewsets.GenericViewSet[Any]):
    """The base of every endpoint."""

    @cached_property
    def access(self) -> Access:
        return Access.of(self.request.user)

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        return rows if getattr(self, "swagger_fake_view", False) else self.access.restrict(rows)
