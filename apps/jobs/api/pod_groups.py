"""PodGroups are read from the cluster: they change too often to be worth a place in the read model."""

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.common import schema
from apps.common.formats import Pagination, options_of
from apps.common.gateway import gateway
from apps.common.read_model import readable
from apps.manifests.views import Envelope
from apps.tenants.models import Role
from apps.tenants.views import RestrictedViewSet
from volcano_core.cluster.port import Scope
from volcano_core.objects.kinds import POD_GROUP
from volcano_core.objects.meta import Object
from volcano_core.objects.podgroups import PodGroupSpec, PodGroupStatus


class StoredPodGroup(Envelope):
    spec: PodGroupSpec
    status: PodGroupStatus


class _PageOptions(serializers.Serializer[None]):
    cursor = serializers.CharField(required=False, help_text="From `next`.")
    limit = serializers.IntegerField(min_value=1, default=Pagination.page_size)


@extend_schema(tags=["jobs"])
class PodGroupViewSet(RestrictedViewSet):
    """The PodGroups of jobs and of other workloads, by name."""

    pagination_class = None

    @extend_schema(parameters=[_PageOptions], responses={200: schema.page(StoredPodGroup)})
    def list(self, request: Request, namespace: str) -> Response:
        self.access.require(Role.VIEWER, namespace)
        options = options_of(request, _PageOptions)
        limit = min(options["limit"], Pagination.max_page_size)
        found = gateway().find(POD_GROUP, Scope(namespace))
        groups = {msgspec.json.decode(raw, type=Object).metadata.name: raw for raw in found}
        names = sorted(name for name in groups if name > options.get("cursor", ""))
        more = len(names) > limit
        next_page = (
            replace_query_param(request.build_absolute_uri(), "cursor", names[limit - 1]) if more else None
        )
        return Response({"results": [readable(groups[name]) for name in names[:limit]], "next": next_page})

    @extend_schema(responses={200: schema.one(StoredPodGroup)})
    def retrieve(self, request: Request, namespace: str, name: str) -> Response:
        self.access.require(Role.VIEWER, namespace)
        return Response(readable(gateway().get(POD_GROUP, namespace, name)))
