"""Users, for administrators; and each user's own account and tokens."""

from datetime import timedelta
from typing import Any

import msgspec
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import mixins
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import hints, schema
from apps.common.errors import Refused
from apps.tenants.access import View, seats_of
from apps.tenants.api import serializers
from apps.tenants.authentication import DEFAULT_TOKEN_DAYS, issue_token, revoke_token
from apps.tenants.models import Role
from apps.tenants.sign_in import issue_link
from apps.tenants.users import change_user, create_user, delete_user, uses_provider
from apps.tenants.views import AdminViewSet, RestrictedViewSet
from volcano_core.admission.errors import FieldError, Invalid


class Membership(msgspec.Struct):
    name: str
    role: Role
    namespaces: list[str]
    queues: list[str]


class Me(msgspec.Struct, rename="camel"):
    username: str
    admin: bool
    has_password: bool
    uses_provider: bool
    provider: str | None  # The name of the installation's identity provider.
    tenants: list[Membership]
    viewing_as: View | None  # Then `admin` and `tenants` are that view's.


class SignInLink(msgspec.Struct):
    url: str


class MeViewSet(RestrictedViewSet):
    @extend_schema(responses={200: schema.one(Me)})
    def retrieve(self, request: Request) -> Response:
        """Who the caller is, and what their tenants have."""
        user: Any = request.user
        seats = seats_of(user) if self.access.admin else self.access.seats
        tenants = [Membership(s.tenant.name, s.role, s.namespaces, s.tenant.queues) for s in seats]
        provider = settings.OIDC_NAME if settings.OIDC_ISSUER else None
        ways_in = user.has_usable_password(), uses_provider(user), provider
        return Response(Me(user.username, self.access.admin, *ways_in, tenants, self.access.view))


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, RestrictedViewSet):
    """The caller's own API tokens."""

    serializer_class = serializers.TokenSerializer
    lookup_field = "token_key"
    lookup_url_kwarg = "id"

    def get_queryset(self) -> QuerySet[Any]:
        own: QuerySet[Any] = AuthToken.objects.filter(user=self.request.user.pk, expiry__gt=timezone.now())
        return own.select_related("label").order_by("-created")

    @extend_schema(responses={201: serializers.NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """A token that is made with a token ends no later than that one."""
        if self.access.view:
            raise PermissionDenied(
                "A token would have all your rights, not the tenant's. Leave its view first."
            )
        wanted = self.get_serializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        user: Any = request.user
        days, name = wanted.validated_data.get("days"), wanted.validated_data["label"]["name"]
        limit: Any = request.auth
        if days and limit and timezone.now() + timedelta(days) > limit:
            problem = (
                f"would outlive the token that asks, which ends on {limit:%Y-%m-%d}; leave it out to end then"
            )
            raise Invalid([FieldError("days", problem)])
        if days and days > DEFAULT_TOKEN_DAYS and uses_provider(user):
            # Their groups are checked only when they sign in.
            raise Invalid(
                [FieldError("days", f"may be {DEFAULT_TOKEN_DAYS} at most for the provider's users")]
            )
        stored, text = issue_token(user, days or DEFAULT_TOKEN_DAYS, by=user.username, name=name, limit=limit)
        stored.token = text
        return Response(serializers.NewTokenSerializer(stored).data, status=201)

    def perform_destroy(self, instance: Any) -> None:
        revoke_token(instance, by=self.access.username)
        hints.publish(hints.ACCESS)


class _UserFilter(filters.FilterSet):  # type: ignore[misc]
    search = filters.CharFilter("username", "icontains", help_text="Part of the name.")


class UserViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.CreateModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    AdminViewSet,
):
    """Every user, by name. For administrators, who cannot lock themselves out."""

    queryset = (
        User.objects.select_related("identity").prefetch_related("memberships__tenant").order_by("username")
    )
    serializer_class = serializers.UserSerializer
    filter_backends = [filters.DjangoFilterBackend]
    filterset_class = _UserFilter
    lookup_field = "username__iexact"
    lookup_url_kwarg = "username"

    def perform_create(self, serializer: Any) -> None:
        serializer.instance, new = create_user(serializer.validated_data["username"], by=self.access.username)
        if not new:
            raise Refused(409, "username", f"the user {serializer.instance.username} exists already")
        self._apply(serializer)

    def perform_update(self, serializer: Any) -> None:
        user, values = serializer.instance, serializer.validated_data
        if values.get("username", user.username) != user.username:
            raise Invalid([FieldError("username", "cannot be changed")])
        if False in (values.get("is_superuser"), values.get("is_active")):
            self._spare_oneself(user)
        self._apply(serializer)

    def perform_destroy(self, instance: User) -> None:
        self._spare_oneself(instance)
        delete_user(instance, by=self.access.username)

    @extend_schema(request=None, responses={201: schema.one(SignInLink)})
    def link(self, request: Request, username: str) -> Response:
        """A link that signs the user in once, within a day. It takes a browser's session, not a token."""
        user = self.get_object()
        if request.auth:  # Or a token could sign in, and then make one that outlives it.
            raise PermissionDenied(
                "A token cannot issue a sign-in link. Use the console or the command line."
            )
        if not user.is_active or uses_provider(user):
            state = "signs in through the identity provider" if user.is_active else "is deactivated"
            raise Refused(409, "", f"{user.username} {state}")
        url = issue_link(user, request.build_absolute_uri("/").rstrip("/"), by=self.access.username)
        return Response(SignInLink(url), status=201)

    def _apply(self, serializer: Any) -> None:
        admin, active, email = map(serializer.validated_data.get, ("is_superuser", "is_active", "email"))
        change_user(serializer.instance, admin=admin, active=active, email=email, by=self.access.username)

    def _spare_oneself(self, user: User) -> None:
        if user == self.request.user:
            raise Refused(409, "", "you would lock yourself out; another administrator can do this")
