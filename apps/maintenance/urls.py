from django.urls import path, re_path

from apps.common.paths import IN_NAMESPACE, NAME
from apps.maintenance.api import JobWindowViewSet, WindowViewSet

urlpatterns = [
    path("maintenance/", WindowViewSet.as_view({"get": "windows", "post": "create"})),
    re_path(
        r"^maintenance/(?P<id>[0-9a-f]+)/$", WindowViewSet.as_view({"put": "update", "delete": "destroy"})
    ),
    re_path(f"^{IN_NAMESPACE}/jobs/{NAME}/maintenance/$", JobWindowViewSet.as_view({"get": "windows"})),
]
