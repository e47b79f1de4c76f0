from django_filters import rest_framework as filters
from rest_framework import mixins

from apps.tenants.api.serializers import AuditEntrySerializer
from apps.tenants.models import AuditEntry
from apps.tenants.views import AdminViewSet


class _AuditFilter(filters.FilterSet):  # type: ignore[misc]
    search = filters.CharFilter("name", "icontains", help_text="Part of the object's name.")
    username = filters.CharFilter(help_text="Who made the change.")
    action = filters.CharFilter()
    kind = filters.CharFilter()
    namespace = filters.CharFilter()
    outcome = filters.ChoiceFilter(choices=AuditEntry.Outcome.choices)
    since = filters.IsoDateTimeFilter("time", "gte")
    until = filters.IsoDateTimeFilter("time", "lt")


class AuditViewSet(mixins.ListModelMixin, AdminViewSet):
    """Every change and sign-in, newest first. For administrators."""

    queryset = AuditEntry.objects.all()
    serializer_class = AuditEntrySerializer
    filter_backends = [filters.DjangoFilterBackend]
    filterset_class = _AuditFilter
