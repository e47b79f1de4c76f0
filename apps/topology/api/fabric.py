"""The map of the fabric, and where on it a job has landed."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import options_of
from apps.common.gateway import gateway
from apps.jobs.api.jobs import UID
from apps.jobs.models import Job
from apps.jobs.pods import pods_of
from apps.manifests.views import ManifestViewSet
from apps.tenants.views import AdminViewSet
from apps.topology.maps import FabricMap, Placement, map_of, placement_of
from apps.topology.survey import surveyor
from volcano_core.objects.kinds import HYPER_NODE, JOB, NODE


class _MapQuery(serializers.Serializer[None]):
    podGpus = serializers.IntegerField(
        default=8, min_value=1, max_value=1024, help_text="The GPUs of each pod of the largest gangs."
    )


@extend_schema(tags=["topology"])
class FabricViewSet(AdminViewSet):
    @extend_schema(parameters=[_MapQuery], responses={200: schema.one(FabricMap)})
    def retrieve(self, request: Request) -> Response:
        """Every HyperNode and node, what holds their GPUs, and the largest gang that each can take."""
        pod_gpus = options_of(request, _MapQuery)["podGpus"]
        return Response(map_of(*surveyor().survey(), pod_gpus))


@extend_schema(tags=["topology"])
class PlacementViewSet(ManifestViewSet):
    kind = JOB
    queryset = Job.objects.all()

    @extend_schema(parameters=[UID], responses={200: schema.one(Placement)})
    def placement(self, request: Request, **path: str) -> Response:
        """The nodes of the job's pods, within their HyperNodes."""
        job = self.get_object()
        if not gateway().watched(HYPER_NODE):
            return Response(Placement(None, [], []))
        nodes = [pod.spec.node_name for pod in pods_of(job) if pod.spec.node_name]
        return Response(placement_of(surveyor().tree(gateway().watched(NODE)), nodes))
