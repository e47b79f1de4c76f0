from django.urls import path, re_path

from apps.common.paths import IN_NAMESPACE
from apps.submissions.api import BatchViewSet, PresetViewSet

urlpatterns = [
    path("jobs/batch/", BatchViewSet.as_view({"post": "batch"})),
    path("submission-choices/", PresetViewSet.as_view({"get": "choices"})),
    re_path(f"^{IN_NAMESPACE}/submission-choices/$", PresetViewSet.as_view({"get": "choices_in"})),
    re_path(f"^{IN_NAMESPACE}/presets/(?P<preset>[a-z]+)/$", PresetViewSet.as_view({"post": "render"})),
]
