"""The targets that administrators allow."""

from typing import Annotated

import msgspec
from django.db import IntegrityError, transaction
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from msgspec import UNSET, Meta, UnsetType
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import Refused
from apps.common.formats import whole_list
from apps.notifications import transports
from apps.notifications.models import UNREADABLE, Outbox, Target
from apps.tenants.audit import audited
from apps.tenants.models import Tenant
from apps.tenants.views import AdminWritesViewSet
from volcano_core.admission.errors import convert
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import DnsLabel

_Url = Annotated[str, Meta(max_length=2000, description="An Apprise URL. It is never shown again.")]
_Tenants = Annotated[list[DnsLabel], Meta(max_length=1000)]


class NewTarget(Message, forbid_unknown_fields=True):
    name: DnsLabel
    url: _Url
    tenants: _Tenants = []


class TargetChange(Message, forbid_unknown_fields=True):
    url: _Url | UnsetType = UNSET
    tenants: _Tenants | UnsetType = UNSET


class NotificationTarget(Message):
    """`tenants` are those of the caller's that may use it."""

    name: str
    service: str
    tenants: list[str]


@extend_schema(tags=["notifications"])
class TargetViewSet(AdminWritesViewSet):
    """Where notifications may go besides e-mail. Members see those of their tenants."""

    queryset = Target.objects.prefetch_related("tenants")
    lookup_field = "name"

    @extend_schema(responses={200: schema.page(NotificationTarget)})
    def targets(self, request: Request) -> Response:
        return whole_list(map(self._shown, self.get_queryset()))

    @extend_schema(
        request=schema.body(schema.one(NewTarget)), responses={201: schema.one(NotificationTarget)}
    )
    def create(self, request: Request) -> Response:
        new = convert(dict(request.data), NewTarget)
        return Response(self._save(Target(name=new.name), new.url, new.tenants), 201)

    @extend_schema(
        request=schema.body(schema.one(TargetChange)), responses={200: schema.one(NotificationTarget)}
    )
    def partial_update(self, request: Request, name: str) -> Response:
        change = convert(dict(request.data), TargetChange)
        return Response(self._save(self.get_object(), change.url, change.tenants))

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, name: str) -> Response:
        """Also ends the subscriptions to it."""
        target = self.get_object()
        with audited(self.access.username, "delete", "NotificationTarget", "", name, self._shown(target)):
            target.delete()
        return Response(status=204)

    @extend_schema(request=None, responses={204: None})
    def test(self, request: Request, name: str) -> Response:
        """Sends a message now. The answer is 409 if the service does not take it."""
        target = self.get_object()
        with audited(self.access.username, "test", "NotificationTarget", "", name):
            if not target.url:
                raise Refused(409, "url", UNREADABLE)
            if not transports.send_to_target(target.url, "Volcano Web", f"A test of the target {name}."):
                raise Refused(409, "url", f"{target.service} did not take the message")
        return Response(status=204)

    def _save(self, target: Target, url: str | UnsetType, names: list[str] | UnsetType) -> NotificationTarget:
        before = self._shown(target) if target.pk else None
        if url is not UNSET:
            if not (url.isprintable() and (service := transports.service_of(url.strip()))):
                raise Refused(400, "url", "is not an Apprise URL, such as slack://… or jsons://host/path")
            target.url, target.service = url.strip(), service
        wanted = set(names if names is not UNSET else before.tenants if before else ())
        tenants = list(Tenant.objects.filter(name__in=wanted))
        if unknown := wanted - {tenant.name for tenant in tenants}:
            raise Refused(400, "tenants", f"there is no tenant {min(unknown)!r}")
        shown = NotificationTarget(target.name, target.service, sorted(wanted))
        after = msgspec.to_builtins(shown) | ({} if url is UNSET else {"url": "(set, and not recorded)"})
        action = "update" if before else "create"
        with audited(self.access.username, action, "NotificationTarget", "", target.name, before, after):
            try:
                with transaction.atomic():
                    target.save()
                    target.tenants.set(tenants)
            except IntegrityError:
                raise Refused(409, "name", "is in use") from None
        Outbox.objects.filter(target=target, failures__gt=0).update(due_at=timezone.now())
        return shown

    def _shown(self, target: Target) -> NotificationTarget:
        own = {seat.tenant.name for seat in self.access.seats}
        names = [tenant.name for tenant in target.tenants.all() if self.access.admin or tenant.name in own]
        return NotificationTarget(target.name, target.service, names)
