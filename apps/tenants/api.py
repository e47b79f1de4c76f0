from typing import Any

import msgspec
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path, re_path
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import mixins
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import hints, schema
from apps.common.errors import Refused
from apps.common.views import NAME
from apps.tenants import serializers
from apps.tenants.access import RestrictedViewSet, seats_of
from apps.tenants.audit import audited
from apps.tenants.authentication import issue_token
from apps.tenants.models import AuditEntry, Member, Role, Tenant
from apps.tenants.services import save_tenant
from apps.tenants.users import USERNAME, ensure_user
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
    tenants: list[Membership]


class MeViewSet(RestrictedViewSet):
    @extend_schema(responses={200: schema.one(Me)})
    def retrieve(self, request: Request) -> Response:
        """Who the caller is, and what their tenants have."""
        user: Any = request.user
        tenants = [Membership(s.tenant.name, s.role, s.namespaces, s.tenant.queues) for s in seats_of(user)]
        return Response(Me(user.username, user.is_superuser, user.has_usable_password(), tenants))


class _Audited(mixins.CreateModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, RestrictedViewSet):
    """Changes to who may do what."""

    def change(self, action: str, name: str, instance: Any, request_body: object = None) -> Any:
        before = self.get_serializer(instance).data if instance else None
        after = request_body and dict(before or {}) | dict(self.request.data)
        kind = self.get_queryset().model.__name__
        return audited(self.access.username, action, kind, "", name, before, after)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if request.method != "GET" and response.status_code < 300:
            hints.publish(hints.ACCESS)
        return super().finalize_response(request, response, *args, **kwargs)


class TenantViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, _Audited):
    """Members read their own tenants; administrators change them."""

    queryset = Tenant.objects.prefetch_related("owned_namespaces")
    serializer_class = serializers.TenantSerializer
    lookup_field = "name"

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if request.method not in ("GET", "HEAD"):
            self.access.require_admin()

    def perform_create(self, serializer: Any) -> None:
        with self.change("create", serializer.validated_data["name"], None, self.request.data):
            serializer.instance = Tenant()
            save_tenant(serializer.instance, dict(serializer.validated_data))

    def perform_update(self, serializer: Any) -> None:
        with self.change("update", serializer.instance.name, serializer.instance, self.request.data):
            save_tenant(serializer.instance, dict(serializer.validated_data))

    def perform_destroy(self, instance: Tenant) -> None:
        with self.change("delete", instance.name, instance):
            instance.delete()


class MemberViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, _Audited):
    """Members see one another; managers change the list. A user who does not exist yet is created."""

    queryset = Member.objects.select_related("user")
    serializer_class = serializers.MemberSerializer
    lookup_field = "user__username__iexact"
    lookup_url_kwarg = "username"
    tenant: Tenant

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        named = Tenant.objects.filter(name=self.kwargs["name"])
        self.tenant = get_object_or_404(self.access.restrict(named))
        if request.method not in ("GET", "HEAD") and not self.access.restrict(named, Role.MANAGER).exists():
            raise PermissionDenied(f"This takes the role {Role.MANAGER} in the tenant {self.tenant.name}.")

    def get_queryset(self) -> QuerySet[Member]:
        return super().get_queryset().filter(tenant__name=self.kwargs.get("name", ""))

    def perform_create(self, serializer: Any) -> None:
        user = ensure_user(serializer.validated_data["user"]["username"])
        with self.change("create", f"{self.tenant.name}/{user.username}", None, self.request.data):
            role = {"role": serializer.validated_data["role"]}
            serializer.instance, new = self.tenant.members.get_or_create(user=user, defaults=role)
            if not new:
                raise Refused(409, "username", f"{user.username} is a member already; PATCH changes the role")

    def perform_update(self, serializer: Any) -> None:
        member, values = serializer.instance, serializer.validated_data
        if "user" in values and values["user"]["username"] != member.user.username:
            raise Invalid([FieldError("username", "cannot be changed")])
        with self.change("update", f"{self.tenant.name}/{member.user.username}", member, self.request.data):
            member.role = values.get("role", member.role)
            member.save()

    def perform_destroy(self, instance: Member) -> None:
        with self.change("delete", f"{self.tenant.name}/{instance.user.username}", instance):
            instance.delete()


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, RestrictedViewSet):
    """The caller's own API tokens."""

    serializer_class = serializers.TokenSerializer
    lookup_field = "token_key"
    lookup_url_kwarg = "id"

    def get_queryset(self) -> QuerySet[Any]:
        tokens: QuerySet[Any] = AuthToken.objects.filter(user=self.request.user.pk).order_by("-created")
        return tokens

    @extend_schema(responses={201: serializers.NewTokenSerializer})
    def create(self, request: Request) -> Response:
        wanted = self.get_serializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        user: Any = request.user
        stored, text = issue_token(user, wanted.validated_data["days"], by=user.username)
        stored.token = text
        return Response(serializers.NewTokenSerializer(stored).data, status=201)

    def perform_destroy(self, instance: Any) -> None:
        with audited(self.access.username, "delete", "Token", "", self.access.username):
            instance.delete()
        hints.publish(hints.ACCESS)


class AuditViewSet(mixins.ListModelMixin, RestrictedViewSet):
    """Every change made through the API, newest first. For administrators."""

    queryset = AuditEntry.objects.all()
    serializer_class = serializers.AuditEntrySerializer

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.access.require_admin()


_COLLECTION: dict[str, Any] = {"get": "list", "post": "create"}
_ITEM: dict[str, Any] = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}

urlpatterns = [
    path("me/", MeViewSet.as_view({"get": "retrieve"})),
    path("tenants/", TenantViewSet.as_view(_COLLECTION)),
    re_path(f"^tenants/{NAME}/$", TenantViewSet.as_view(_ITEM)),
    re_path(f"^tenants/{NAME}/members/$", MemberViewSet.as_view(_COLLECTION)),
    re_path(f"^tenants/{NAME}/members/(?P<username>{USERNAME})/$", MemberViewSet.as_view(_ITEM)),
    path("tokens/", TokenViewSet.as_view(_COLLECTION)),
    path("tokens/<slug:id>/", TokenViewSet.as_view({"delete": "destroy"})),
    path("audit/", AuditViewSet.as_view({"get": "list"})),
]
