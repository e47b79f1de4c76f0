from django.urls import path, re_path

from apps.common.paths import IN_NAMESPACE, POLICY_NAME
from apps.queues.api.policies import PolicyViewSet
from apps.queues.api.queues import NamespaceQueueViewSet, QueueViewSet
from apps.queues.api.tree import TreeViewSet

urlpatterns = [
    *QueueViewSet.routes("queues", open="post", close="post"),
    *NamespaceQueueViewSet.routes(f"{IN_NAMESPACE}/queues"),
    path("queue-tree/", TreeViewSet.as_view({"get": "outline"})),
    path("queue-tree/room/", TreeViewSet.as_view({"get": "room"})),
    path("queue-tree/export/", TreeViewSet.as_view({"get": "export"})),
    path("queue-tree/import/", TreeViewSet.as_view({"post": "import_tree"})),
    path("policies/", PolicyViewSet.as_view({"get": "names"})),
    re_path(
        f"^policies/{POLICY_NAME}/$",
        PolicyViewSet.as_view({"get": "retrieve", "put": "update", "delete": "destroy"}),
    ),
    re_path(f"^policies/{POLICY_NAME}/versions/$", PolicyViewSet.as_view({"get": "list"})),
]
