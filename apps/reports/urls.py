from django.urls import path

from apps.reports.api import ReportViewSet

urlpatterns = [
    path("reports/usage/", ReportViewSet.as_view({"get": "totals"})),
    path("reports/usage/csv/", ReportViewSet.as_view({"get": "totals_csv"})),
    path("reports/trend/", ReportViewSet.as_view({"get": "trend"})),
    path("reports/queue-history/", ReportViewSet.as_view({"get": "queue_history"})),
]
