from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import whole_list
from apps.common.gateway import gateway
from apps.quotas.figures import Figures, Overview, visible_queues
from apps.quotas.stated import QueueQuota
from apps.tenants.views import RestrictedViewSet
from volcano_core.objects.insight import NamespaceFigures


@extend_schema(tags=["quotas"])
class FiguresViewSet(RestrictedViewSet):
    @extend_schema(responses={200: schema.page(QueueQuota)})
    def quotas(self, request: Request) -> Response:
        """Quota and use of every queue that the caller may see. Change quota with a PATCH of the queue."""
        return whole_list(Figures(gateway().report()).quotas(visible_queues(self.access)))

    @extend_schema(responses={200: schema.page(NamespaceFigures)})
    def fair_shares(self, request: Request) -> Response:
        """Recent use by each of the caller's namespaces, which orders their jobs within a queue."""
        return whole_list(Figures(gateway().report()).fair_shares(self.access))

    @extend_schema(responses={200: schema.one(Overview)})
    def overview(self, request: Request) -> Response:
        """The cluster at a glance, with the caller's jobs counted by phase."""
        figures = Figures(gateway().report())
        return Response(figures.overview(self.access, figures.quotas(visible_queues(self.access))))
