"""An administrator's browser session can take a tenant's place, to see what its members see."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import hints, schema
from apps.common.errors import Refused
from apps.tenants.access import VIEWING_AS, View
from apps.tenants.audit import audited
from apps.tenants.models import Tenant
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.errors import convert


class ViewingViewSet(RestrictedViewSet):
    @extend_schema(request=schema.body(schema.one(View)), responses={204: None})
    def begin(self, request: Request) -> Response:
        """Narrows an administrator's session, and its sockets, to one role in one tenant."""
        if not self.access.view:
            self.access.require_admin()
        if request.auth:
            raise PermissionDenied("A token cannot view as a tenant. Use the console.")
        view = convert(dict(request.data), View)
        if "\0" in view.tenant or not Tenant.objects.filter(name=view.tenant).exists():
            raise Refused(400, "tenant", "is not the name of a tenant")
        return self._switch("view-as", view.tenant, view)

    @extend_schema(responses={204: None})
    def end(self, request: Request) -> Response:
        """Gives the session its administrator's rights back."""
        view = self.access.view
        return self._switch("end-view-as", view.tenant, None) if view else Response(status=204)

    def _switch(self, action: str, tenant: str, view: View | None) -> Response:
        session: Any = self.request.session
        with audited(self.access.username, action, "Tenant", "", tenant, self.access.view, view):
            session[VIEWING_AS] = msgspec.to_builtins(view)
            session.save()  # Before the sockets are told to look.
        hints.publish(hints.ACCESS)
        return Response(status=204)
