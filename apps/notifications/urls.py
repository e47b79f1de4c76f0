from django.urls import path, re_path

from apps.common.paths import NAME
from apps.notifications.api.subscriptions import SubscriptionViewSet
from apps.notifications.api.targets import TargetViewSet

_TARGETS = "notifications/targets/"
_SUBSCRIPTIONS = "notifications/subscriptions/"

urlpatterns = [
    path(_TARGETS, TargetViewSet.as_view({"get": "targets", "post": "create"})),
    re_path(f"^{_TARGETS}{NAME}/$", TargetViewSet.as_view({"patch": "partial_update", "delete": "destroy"})),
    re_path(f"^{_TARGETS}{NAME}/test/$", TargetViewSet.as_view({"post": "test"})),
    path(_SUBSCRIPTIONS, SubscriptionViewSet.as_view({"get": "subscriptions", "post": "create"})),
    path(f"{_SUBSCRIPTIONS}<int:id>/", SubscriptionViewSet.as_view({"delete": "destroy"})),
    path("notifications/email/", SubscriptionViewSet.as_view({"get": "email"})),
]
