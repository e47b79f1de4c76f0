"""The one permission check. REST, the WebSocket and explanations all read through `Access.restrict`."""

from dataclasses import dataclass
from datetime import UTC
from typing import Any, Self, TypeVar

import msgspec
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import Q, QuerySet
from rest_framework.exceptions import NotFound, PermissionDenied

from apps.tenants.models import Member, OwnedNamespace, Role, Seat, Tenant

Rows = TypeVar("Rows", bound=QuerySet[Any])

# Every request runs this, and the ORM takes several times as long to write it as the database to answer.
_SEATS = (
    f"SELECT tenant.*, seat.role, owned.name AS namespace, owned.since FROM {Member._meta.db_table} seat "
    f"JOIN {Tenant._meta.db_table} tenant ON tenant.id = seat.tenant_id "
    f"LEFT JOIN {OwnedNamespace._meta.db_table} owned ON owned.tenant_id = tenant.id "
    "WHERE seat.user_id = %s ORDER BY seat.id, owned.name"
)


VIEWING_AS = "viewing_as"  # A session's key for its View.


class View(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The place in a tenant to which an administrator has narrowed a session."""

    tenant: str
    role: Role = Role.MEMBER

    def seats(self) -> tuple[Seat, ...]:
        """None once the tenant is deleted."""
        return tuple(
            Seat(
                tenant, self.role, dict(tenant.owned_namespaces.order_by("name").values_list("name", "since"))
            )
            for tenant in Tenant.objects.filter(name=self.tenant)
        )


@dataclass(frozen=True, slots=True)
class Access:
    username: str
    admin: bool
    seats: tuple[Seat, ...]  # Left empty for an administrator, who needs none.
    view: View | None = None

    @classmethod
    def of(cls, user: Any, session: SessionBase | None = None) -> Self:
        """Only an administrator's view counts, so it can give nobody a right."""
        if not user.is_superuser:
            return cls(user.username, False, seats_of(user))
        if session is not None and (stored := session.get(VIEWING_AS)):
            view = msgspec.convert(stored, View)
            return cls(user.username, False, view.seats(), view)
        return cls(user.username, True, ())

    def restrict(self, rows: Rows, role: Role = Role.VIEWER) -> Rows:
        """The rows on which the user has at least `role`. Each model says what a seat reaches."""
        if self.admin:
            return rows
        reached = Q(pk__in=[])
        for seat in self.seats:
            if seat.role.includes(role):
                reached |= rows.model.reached_from(seat)
        return rows.filter(reached)

    def namespaces(self, role: Role = Role.VIEWER) -> set[str]:
        """Those in which a seat gives at least `role`. An administrator has no seats."""
        return {name for seat in self.seats if seat.role.includes(role) for name in seat.owned_since}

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
    rows: Any = Tenant.objects.raw(_SEATS, [user.pk])  # One for each namespace of each tenant.
    seats: dict[int, Seat] = {}
    for row in rows:
        seat = seats.setdefault(row.pk, Seat(row, Role(row.role), {}))
        if row.namespace:
            seat.owned_since[row.namespace] = row.since.replace(tzinfo=row.since.tzinfo or UTC)
    return tuple(seats.values())
