"""Setting nodes aside for maintenance, and what that means for a job."""

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import CreateOptions, is_dry_run, whole_list
from apps.common.gateway import gateway
from apps.jobs.api.jobs import UID
from apps.jobs.models import Job
from apps.maintenance.planning import PlannedWindow, WindowRequest, end_window, planned_windows, save_window
from apps.manifests.views import ManifestViewSet
from apps.tenants.views import AdminViewSet
from volcano_core.admission.errors import convert
from volcano_core.objects import jobs
from volcano_core.objects.kinds import JOB
from volcano_core.objects.outages import JobWindow
from volcano_core.objects.questions import WindowsOfGroup

_WRITE = {"parameters": [CreateOptions], "request": schema.body(schema.one(WindowRequest))}


@extend_schema(tags=["maintenance"])
class WindowViewSet(AdminViewSet):
    change_parameters = {"create": ("dryRun",), "update": ("dryRun",)}

    @extend_schema(operation_id="maintenance_list", responses={200: schema.page(PlannedWindow)})
    def windows(self, request: Request) -> Response:
        """The earliest first, with those that kubectl wrote."""
        return whole_list(planned_windows())

    @extend_schema(**_WRITE, responses={201: schema.one(PlannedWindow)})  # type: ignore[arg-type]
    def create(self, request: Request) -> Response:
        """With `dryRun` it only tells which jobs the window would hit."""
        return Response(self._save(None), 201)

    @extend_schema(**_WRITE, responses={200: schema.one(PlannedWindow)})  # type: ignore[arg-type]
    def update(self, request: Request, id: str) -> Response:
        """Replaces it. The `id` changes with anything but the nodes."""
        return Response(self._save(id))

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, id: str) -> Response:
        """Ends it, so that its nodes take any job again."""
        end_window(self.access.username, id)
        return Response(status=204)

    def _save(self, id: str | None) -> PlannedWindow:
        dry_run, asked = is_dry_run(self.request), convert(dict(self.request.data), WindowRequest)
        return save_window(self.access.username, asked, id, dry_run=dry_run)


@extend_schema(tags=["maintenance"])
class JobWindowViewSet(ManifestViewSet):
    kind = JOB
    queryset = Job.objects.all()

    @extend_schema(parameters=[UID], responses={200: schema.page(JobWindow)})
    def windows(self, request: Request, **path: str) -> Response:
        """The windows that would hit the job, or that keep it waiting."""
        group = msgspec.json.decode(self.get_object().document, type=jobs.Job).group_name
        return whole_list(gateway().ask(WindowsOfGroup(self.namespace, group)) or [])
