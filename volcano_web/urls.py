from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView
from rest_framework.negotiation import DefaultContentNegotiation

from apps.common.errors import no_such_endpoint
from volcano_web.pages import shell

schema = SpectacularAPIView.as_view(content_negotiation_class=DefaultContentNegotiation)

_APPS = (
    *("jobs", "submissions", "queues", "quotas", "reports", "scheduling"),
    *("maintenance", "notifications", "simulations", "tenants", "topology"),
)

api: list[URLPattern | URLResolver] = [
    *(path("", include(f"apps.{app}.urls")) for app in _APPS),
    path("schema/", schema, name="schema"),
    path("docs/", SpectacularSwaggerView.as_view(url_name="schema")),
]

urlpatterns = [
    path("api/v1/", include(api)),
    re_path(r"^api/", no_such_endpoint),
    path("accounts/", include("apps.tenants.sign_in")),
    re_path(r"^(?!static/|accounts/|ws/)", shell),
]

handler500 = "apps.common.errors.server_error"
