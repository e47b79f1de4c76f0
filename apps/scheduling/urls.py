from django.urls import path, re_path

from apps.common.paths import POLICY_NAME
from apps.scheduling.api import PreviewViewSet

urlpatterns = [
    path("queue-tree/preview/", PreviewViewSet.as_view({"post": "of_queues"})),
    re_path(f"^policies/{POLICY_NAME}/preview/$", PreviewViewSet.as_view({"post": "of_policy"})),
]
