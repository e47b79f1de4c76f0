from typing import Any

from django.urls import path, re_path

from apps.common.paths import NAME
from apps.tenants.api.audit import AuditViewSet
from apps.tenants.api.tenants import MemberViewSet, TenantViewSet
from apps.tenants.api.users import MeViewSet, TokenViewSet, UserViewSet
from apps.tenants.api.viewing import ViewingViewSet
from apps.tenants.users import USERNAME

_COLLECTION: dict[str, Any] = {"get": "list", "post": "create"}
_ITEM: dict[str, Any] = {"get": "retrieve", "patch": "partial_update", "delete": "destroy"}
_USER = f"^users/(?P<username>{USERNAME})/"

urlpatterns = [
    path("tenants/", TenantViewSet.as_view(_COLLECTION)),
    re_path(f"^tenants/{NAME}/$", TenantViewSet.as_view(_ITEM)),
    re_path(f"^tenants/{NAME}/members/$", MemberViewSet.as_view(_COLLECTION)),
    re_path(f"^tenants/{NAME}/members/(?P<username>{USERNAME})/$", MemberViewSet.as_view(_ITEM)),
    path("me/", MeViewSet.as_view({"get": "retrieve"})),
    path("me/viewing-as/", ViewingViewSet.as_view({"put": "begin", "delete": "end"})),
    path("tokens/", TokenViewSet.as_view({"get": "list", "post": "create"})),
    path("tokens/<slug:id>/", TokenViewSet.as_view({"delete": "destroy"})),
    path("users/", UserViewSet.as_view({"get": "list", "post": "create"})),
    re_path(
        f"{_USER}$", UserViewSet.as_view({"get": "retrieve", "patch": "partial_update", "delete": "destroy"})
    ),
    re_path(f"{_USER}sign-in-link/$", UserViewSet.as_view({"post": "link"})),
    path("audit/", AuditViewSet.as_view({"get": "list"})),
]
