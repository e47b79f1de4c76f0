from django.urls import path

from apps.quotas.api import FiguresViewSet

urlpatterns = [
    path("quotas/", FiguresViewSet.as_view({"get": "quotas"})),
    path("fair-shares/", FiguresViewSet.as_view({"get": "fair_shares"})),
    path("overview/", FiguresViewSet.as_view({"get": "overview"})),
]
