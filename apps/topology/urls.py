from django.urls import path, re_path
from django.views.decorators.gzip import gzip_page

from apps.common.paths import IN_NAMESPACE, NAME
from apps.topology.api.discovery import DiscoveryViewSet
from apps.topology.api.fabric import FabricViewSet, PlacementViewSet

urlpatterns = [
    path("fabric/", gzip_page(FabricViewSet.as_view({"get": "retrieve"}))),
    re_path(f"^{IN_NAMESPACE}/jobs/{NAME}/placement/$", PlacementViewSet.as_view({"get": "placement"})),
    path("discovery/", DiscoveryViewSet.as_view({"get": "retrieve", "put": "update"})),
    path("discovery/preview/", DiscoveryViewSet.as_view({"post": "preview"})),
    path("discovery/labels/", DiscoveryViewSet.as_view({"get": "labels"})),
]
