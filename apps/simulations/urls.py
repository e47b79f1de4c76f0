from django.urls import path, re_path

from apps.simulations.api import SimulationViewSet

_ONE = r"^simulations/(?P<id>[0-9]{1,15})"

urlpatterns = [
    path("simulations/", SimulationViewSet.as_view({"get": "list", "post": "create"})),
    path("simulations/choices/", SimulationViewSet.as_view({"get": "choices"})),
    path("simulations/jobs/csv/", SimulationViewSet.as_view({"get": "jobs_csv"})),
    re_path(f"{_ONE}/$", SimulationViewSet.as_view({"get": "retrieve", "delete": "destroy"})),
    re_path(f"{_ONE}/csv/$", SimulationViewSet.as_view({"get": "results_csv"})),
    re_path(f"{_ONE}/cancel/$", SimulationViewSet.as_view({"post": "cancel"})),
]
