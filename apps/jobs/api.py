from collections.abc import Sequence
from typing import Any

import django_filters
import msgspec
from django.db.models import Q, QuerySet
from django.urls import path
from django_filters.rest_framework import DjangoFilterBackend, FilterSet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import Refused
from apps.common.formats import whole_list
from apps.common.gateway import gateway
from apps.common.mirror import readable
from apps.common.views import IN_NAMESPACE, ManifestViewSet, describe
from apps.jobs import diagnosis
from apps.jobs.models import Job
from apps.jobs.summaries import JobSummary, summarize
from apps.queues.models import subtrees
from apps.queues.services import require_grant
from apps.tenants.models import OwnedNamespace, Role
from volcano_core.admission.backlogs import check_backlog
from volcano_core.admission.jobs import admit_job
from volcano_core.admission.pod_security import Allowances, check_job
from volcano_core.objects import jobs
from volcano_core.objects.insight import Explanation
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest, ObjectMeta, Wire
from volcano_core.objects.queues import queue_id

_UID = OpenApiParameter("uid", description="Picks an earlier job of the same name instead of the latest.")


class JobManifest(Wire):
    api_version: str
    kind: str
    metadata: ObjectMeta
    spec: jobs.JobSpec


class StoredJob(JobManifest):
    status: jobs.JobStatus
    summary: JobSummary


class JobFilter(FilterSet):  # type: ignore[misc]
    search = django_filters.CharFilter(
        method="containing", help_text="In the name, namespace, queue or submitter."
    )
    phase = django_filters.ChoiceFilter(choices=[(phase.value, phase.value) for phase in jobs.JobPhase])
    queue = django_filters.CharFilter(method="beneath", help_text="A queue's id; covers its subtree.")
    namespace = django_filters.CharFilter()
    submitter = django_filters.CharFilter()
    deleted = django_filters.ChoiceFilter(
        "deleted_at",
        choices=[("true", "true"), ("false", "false")],
        method="gone",
        help_text="Only history, or only what the cluster still has. By default, both.",
    )

    def containing(self, rows: QuerySet[Job], name: str, text: str) -> QuerySet[Job]:
        lower = text.lower()  # As Kubernetes' names are.
        names = Q(name__contains=lower) | Q(namespace__contains=lower) | Q(queue__contains=lower)
        return rows.filter(names | Q(submitter__icontains=text))

    def beneath(self, rows: QuerySet[Job], name: str, key: str) -> QuerySet[Job]:
        return rows.filter(queue__in=subtrees([key]))

    def gone(self, rows: QuerySet[Job], name: str, answer: str) -> QuerySet[Job]:
        return rows.filter(deleted_at__isnull=answer == "false")


@describe(JobManifest, StoredJob, "jobs", [_UID])
class JobViewSet(ManifestViewSet):
    """Jobs, newest first. One that the cluster has deleted stays readable, with `summary.deletedAt`."""

    kind = JOB
    model = Job
    writers = Role.MEMBER
    queryset = Job.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_class = JobFilter

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        seat = self.access.require(self.writers, self.namespace)
        # Before admission, whose refusals would tell of other tenants' queues.
        if seat and (queue := self._queue(manifest)) != (old and self._queue(old)):
            require_grant(seat, self.namespace, queue, "spec.queue")
        admitted = admit_job(
            manifest,
            queues=gateway().queues,
            submitter=self.access.username,
            old=old,
            scheduler_name=gateway().scheduler_name,
            default_queue=gateway().default_queue,
        )
        if seat:
            tenant = seat.tenant
            allowances = Allowances(tenant.service_accounts, tenant.priority_classes, tenant.privileged)
            check_job(admitted, allowances, [gateway().scheduler_name])
        if old is None:
            full = check_backlog(self._queue(admitted), self.access.username, gateway().queues, _waiting)
            if full:
                raise Refused(429, "spec.queue", full)
        return admitted

    def _queue(self, manifest: Manifest) -> str:
        spec = manifest.get("spec")
        named = spec.get("queue") if isinstance(spec, dict) else None
        return queue_id(str(named or gateway().default_queue), self.namespace)

    def present(self, documents: Sequence[tuple[str | bytes, Any]]) -> list[Manifest]:
        decoded = [msgspec.json.decode(document, type=jobs.Job) for document, _ in documents]
        tenants = self._tenants({job.metadata.namespace for job in decoded})
        return [
            readable(document) | {"summary": summarize(job, tenants.get(job.metadata.namespace), deleted_at)}
            for job, (document, deleted_at) in zip(decoded, documents, strict=True)
        ]

    def _tenants(self, namespaces: set[str]) -> dict[str, str]:
        if self.access.admin:
            return dict(
                OwnedNamespace.objects.filter(name__in=namespaces).values_list("name", "tenant__name")
            )
        return {namespace: seat.tenant.name for seat in self.access.seats for namespace in seat.namespaces}

    @extend_schema(parameters=[_UID], responses={200: schema.one(Explanation)})
    def explanation(self, request: Request, **path: str) -> Response:
        """Why the job waits."""
        return Response(diagnosis.explain(self.get_object(), self.access))

    @extend_schema(parameters=[_UID], responses={200: schema.page(diagnosis.JobEvent)})
    def events(self, request: Request, **path: str) -> Response:
        """The events of the job and its PodGroup, and its pods' warnings, while the cluster keeps them."""
        return whole_list(gateway().wait_for(diagnosis.events(gateway().cluster, self.get_object())))


def _waiting(queue: str, submitter: str) -> int:
    rows = Job.live().filter(phase=jobs.JobPhase.PENDING, queue__in=subtrees([queue]))
    return (rows.filter(submitter=submitter) if submitter else rows).count()


urlpatterns = [
    path("jobs/", JobViewSet.as_view({"get": "list"})),
    *JobViewSet.routes(f"{IN_NAMESPACE}/jobs", explanation="get", events="get"),
]
