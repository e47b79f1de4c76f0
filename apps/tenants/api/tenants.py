"""Tenants and their members."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import mixins
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from apps.common import hints
from apps.common.errors import Refused
from apps.tenants.api import serializers
from apps.tenants.audit import audited
from apps.tenants.groups import withdraw_unmapped
from apps.tenants.mirror import mirror_now
from apps.tenants.models import Member, Role, Tenant
from apps.tenants.services import save_tenant
from apps.tenants.users import ensure_user
from apps.tenants.views import AdminWritesViewSet, RestrictedViewSet
from volcano_core.admission.errors import FieldError, Invalid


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


class TenantViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, _Audited, AdminWritesViewSet):
    """Members read their own tenants; administrators change them."""

    queryset = Tenant.objects.prefetch_related("owned_namespaces")
    serializer_class = serializers.TenantSerializer
    lookup_field = "name"

    def perform_create(self, serializer: Any) -> None:
        with self.change("create", serializer.validated_data["name"], None, self.request.data):
            serializer.instance = Tenant()
            save_tenant(serializer.instance, dict(serializer.validated_data))
        self._mirror(serializer.instance)

    def perform_update(self, serializer: Any) -> None:
        with self.change("update", serializer.instance.name, serializer.instance, self.request.data):
            save_tenant(serializer.instance, dict(serializer.validated_data))
        withdraw_unmapped(serializer.instance, by=self.access.username)
        self._mirror(serializer.instance)

    def perform_destroy(self, instance: Tenant) -> None:
        roles = dict(instance.members.values_list("user__username", "role"))
        before = {**self.get_serializer(instance).data, "members": roles}
        with audited(self.access.username, "delete", "Tenant", "", instance.name, before):
            instance.delete()
        mirror_now()

    def _mirror(self, tenant: Tenant) -> None:
        mirror_now()
        tenant.mirrored = Tenant.objects.filter(pk=tenant.pk, mirrored=True).exists()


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
        user = ensure_user(serializer.validated_data["user"]["username"], by=self.access.username)
        with self.change("create", f"{self.tenant.name}/{user.username}", None, self.request.data):
            role = {"role": serializer.validated_data["role"], "from_groups": False}
            self.tenant.members.filter(user=user, from_groups=True).delete()
            serializer.instance, new = self.tenant.members.get_or_create(user=user, defaults=role)
            if not new:
                raise Refused(
                    409, "username", f"{user.username} is a member already; change the role instead"
                )

    def perform_update(self, serializer: Any) -> None:
        member, values = serializer.instance, serializer.validated_data
        if "user" in values and values["user"]["username"] != member.user.username:
            raise Invalid([FieldError("username", "cannot be changed")])
        if member.from_groups:
            problem = "comes from a group; adding the user as a member gives a role that no sign-in changes"
            raise Refused(409, "role", problem)
        with self.change("update", f"{self.tenant.name}/{member.user.username}", member, self.request.data):
            member.role = values.get("role", member.role)
            member.save()

    def perform_destroy(self, instance: Member) -> None:
        with self.change("delete", f"{self.tenant.name}/{instance.user.username}", instance):
            instance.delete()
