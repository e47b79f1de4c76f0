"""Each user's subscriptions."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from msgspec import Meta
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import Refused
from apps.common.formats import whole_list
from apps.notifications.models import UNREADABLE, Event, Outbox, Subscription, Target
from apps.notifications.rules import objection
from apps.tenants.audit import audited
from apps.tenants.models import Tenant
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.errors import convert
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import DnsLabel, ShortText

_MAX_SUBSCRIPTIONS = 50

_EventName = Literal["start", "end", "failure", "eviction"]


class EmailOptions(Message):
    """Mail goes to the account's `address`, or to any address in `domains`."""

    available: bool
    address: str
    domains: list[str]


class NewSubscription(Message, forbid_unknown_fields=True):
    """Give a `target` or an `email`. An administrator may leave out `tenant`, for every namespace."""

    events: Annotated[list[_EventName], Meta(min_length=1, max_length=len(Event))]
    scope: Literal["own", "all"] = "own"
    tenant: DnsLabel | None = None
    target: DnsLabel | None = None
    email: ShortText | None = None


class NotificationSubscription(Message):
    """`problem` says why nothing is sent for now."""

    id: int
    events: list[_EventName]
    scope: str
    tenant: str | None
    target: str | None
    email: str | None
    waiting: int
    sent_at: datetime | None
    problem: str | None


@extend_schema(tags=["notifications"])
class SubscriptionViewSet(RestrictedViewSet):
    """The caller's own subscriptions."""

    def _own(self) -> QuerySet[Any]:
        rows = Subscription.objects.filter(user=self.request.user.pk).annotate(waiting=Count("notices"))
        return rows.select_related("tenant", "outbox__target").order_by("id")

    @extend_schema(responses={200: schema.page(NotificationSubscription)})
    def subscriptions(self, request: Request) -> Response:
        return whole_list(map(self._shown, self._own()))

    @extend_schema(responses={200: schema.one(EmailOptions)})
    def email(self, request: Request) -> Response:
        """Whether notifications can go by e-mail, and to which addresses."""
        user: Any = request.user
        return Response(EmailOptions(settings.SENDS_EMAIL, user.email, settings.EMAIL_DOMAINS))

    @extend_schema(
        request=schema.body(schema.one(NewSubscription)),
        responses={201: schema.one(NotificationSubscription)},
    )
    def create(self, request: Request) -> Response:
        user: Any = request.user
        new = convert(dict(request.data), NewSubscription)
        tenant, target, email = self._tenant(new.tenant), self._target(new.target), _address(new)
        if refusal := objection(user, self.access, tenant, target, email):
            raise Refused(403, refusal.field, refusal.message)
        if self._own().count() >= _MAX_SUBSCRIPTIONS:
            raise Refused(409, "", f"a user has at most {_MAX_SUBSCRIPTIONS} subscriptions")
        with audited(self.access.username, "create", "Subscription", "", self.access.username, after=new):
            outbox, _ = Outbox.objects.get_or_create(target=target, email=email)
            events = list(dict.fromkeys(new.events))
            row = outbox.subscriptions.create(user=user, tenant=tenant, scope=new.scope, events=events)
        return Response(self._shown(self._own().get(pk=row.pk)), 201)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, id: int) -> Response:
        row, username = get_object_or_404(self._own(), pk=id), self.access.username
        with audited(username, "delete", "Subscription", "", username, self._shown(row)):
            row.delete()
        return Response(status=204)

    def _tenant(self, name: str | None) -> Tenant | None:
        tenant = self.access.restrict(Tenant.objects.filter(name=name)).first()
        if tenant is None and (name or not self.access.admin):
            raise Refused(400, "tenant", "must be one of your tenants")
        return tenant

    def _target(self, name: str | None) -> Target | None:
        target = self.access.restrict(Target.objects.filter(name=name)).first()
        if name and target is None:
            raise Refused(400, "target", "must be one that your tenant may use")
        return target

    def _shown(self, row: Any) -> NotificationSubscription:
        outbox, problem = row.outbox, None
        if refusal := objection(self.request.user, self.access, row.tenant, outbox.target, outbox.email):
            problem = f"The {refusal.field} {refusal.message}."
        elif outbox.target and not outbox.target.url:
            problem = f"The target's URL {UNREADABLE}."
        elif outbox.failures and row.waiting:
            problem = "The last message was not taken. It will be sent again."
        return NotificationSubscription(
            id=row.pk,
            events=row.events,
            scope=row.scope,
            tenant=row.tenant and row.tenant.name,
            target=outbox.target and outbox.target.name,
            email=outbox.email,
            waiting=row.waiting,
            sent_at=outbox.sent_at if outbox.email or self.access.admin else None,  # Tenants may share it.
            problem=problem,
        )


def _address(new: NewSubscription) -> str | None:
    if (new.target is None) == (new.email is None):
        raise Refused(400, "target", "give either a target or an email")
    if new.email is None:
        return None
    try:
        validate_email(address := new.email.strip().lower())
    except ValidationError:
        raise Refused(400, "email", "is not an e-mail address") from None
    return address
