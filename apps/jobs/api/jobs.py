import builtins
from collections.abc import Sequence
from typing import Any

import msgspec
from django.http import StreamingHttpResponse
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import is_dry_run, options_of, whole_list
from apps.common.gateway import gateway
from apps.common.read_model import readable
from apps.jobs import diagnosis
from apps.jobs.admission import WRITERS, Gate
from apps.jobs.commands import command_job
from apps.jobs.highlights import Highlights, highlights_of
from apps.jobs.history import JobHistory, history_of
from apps.jobs.listing import GroupQuery, JobFilter, JobGroups, groups_of
from apps.jobs.logs import LogQuery, log_response
from apps.jobs.models import Job
from apps.jobs.pods import JobPod, describe_pod, pods_of
from apps.jobs.summaries import JobSummary, summarize
from apps.manifests.views import Envelope, ManifestViewSet, describe
from apps.scheduling.previews import forecasts
from apps.submissions.receipts import IDEMPOTENCY_KEY
from apps.submissions.services import submit
from apps.tenants.models import OwnedNamespace
from volcano_core.admission.errors import FieldError
from volcano_core.objects import jobs
from volcano_core.objects.insight import Explanation
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest
from volcano_core.objects.previews import Forecast

UID = OpenApiParameter("uid", description="Picks an earlier job of the same name instead of the latest.")
_command = extend_schema(request=None, responses={202: None})


class JobManifest(Envelope):
    spec: jobs.JobSpec


class StoredJob(JobManifest):
    status: jobs.JobStatus
    summary: JobSummary
    warnings: list[FieldError] = []  # Only in the reply to a submission: settings that have no effect.
    forecast: Forecast | None = None  # Only after a dry run, and with a scheduler that makes previews.


@describe(JobManifest, StoredJob, "jobs", [UID])
class JobViewSet(ManifestViewSet):
    """Jobs, newest first. One that the cluster has deleted stays readable, with `summary.deletedAt`."""

    kind = JOB
    model = Job
    writers = WRITERS
    queryset = Job.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_class = JobFilter

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        return Gate(self.access).admit(self.namespace, manifest, old)

    def create(self, request: Request, **path: str) -> Response:
        self.access.require(WRITERS, self.namespace)
        key, dry_run = request.headers.get(IDEMPOTENCY_KEY.name), is_dry_run(request)
        [made] = submit(self.access, [dict(request.data)], self.namespace, key=key, dry_run=dry_run)
        if made.refusal:
            raise made.refusal
        job = self.present_one(made.document, made.deleted_at)
        if warnings := made.warnings:
            job["warnings"] = warnings
        if dry_run:
            [job["forecast"]] = forecasts(self.access, [made.job])
        return Response(job, 201, headers={"Idempotent-Replayed": "true"} if made.replayed else None)

    def list(self, request: Request, **path: str) -> Response:
        """In two steps, since an index can answer the first alone, however many jobs it passes over."""
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset()).values("position")) or []
        rows = self.get_queryset().filter(position__in=[row["position"] for row in page])
        return self.get_paginated_response(self.present([*rows.values_list("document", "deleted_at")]))

    @extend_schema(parameters=[GroupQuery], filters=True, responses={200: schema.one(JobGroups)})
    def groups(self, request: Request) -> Response:
        """Counts the matching jobs, and the GPUs that they ask for, by one of their fields."""
        query = options_of(request, GroupQuery)
        rows = self.filter_queryset(self.get_queryset())
        return Response(groups_of(rows, query["by"], count_all=query["all"]))

    @extend_schema(responses={200: schema.one(Highlights)})
    def highlights(self, request: Request) -> Response:
        """The job that last had GPUs taken back, and the waiting job that asks for the most."""
        return Response(highlights_of(self.get_queryset()))

    def present(self, documents: Sequence[tuple[str | bytes, Any]]) -> builtins.list[Manifest]:
        decoded = [msgspec.json.decode(document, type=jobs.Job) for document, _ in documents]
        tenants = self._tenants({job.metadata.namespace for job in decoded})
        writable = self.access.namespaces(WRITERS)
        manifests = []
        for job, (document, deleted_at) in zip(decoded, documents, strict=True):
            namespace = job.metadata.namespace
            writer = self.access.admin or namespace in writable
            summary = summarize(job, tenants.get(namespace), deleted_at, writer=writer)
            manifests.append(readable(document) | {"summary": summary})
        return manifests

    def _tenants(self, namespaces: set[str]) -> dict[str, str]:
        if self.access.admin:
            return dict(
                OwnedNamespace.objects.filter(name__in=namespaces).values_list("name", "tenant__name")
            )
        return {namespace: seat.tenant.name for seat in self.access.seats for namespace in seat.namespaces}

    @extend_schema(parameters=[UID], responses={200: schema.one(Explanation)})
    def explanation(self, request: Request, **path: str) -> Response:
        """Why the job waits."""
        return Response(diagnosis.explain(self.get_object(), self.access))

    @extend_schema(parameters=[UID], responses={200: schema.page(diagnosis.JobEvent)})
    def events(self, request: Request, **path: str) -> Response:
        """The events of the job and its PodGroup, and its pods' warnings, while the cluster keeps them."""
        return whole_list(gateway().wait_for(diagnosis.events(gateway().cluster, self.get_object())))

    @extend_schema(parameters=[UID], responses={200: schema.page(JobPod)})
    def pods(self, request: Request, **path: str) -> Response:
        """The pods that exist, in the order of the job's tasks, as one page."""
        return whole_list(map(describe_pod, pods_of(self.get_object())))

    @extend_schema(parameters=[UID, LogQuery], responses={(200, "text/plain"): str})
    def logs(self, request: Request, **path: str) -> StreamingHttpResponse:
        """The log of one container, streamed. The answer is 409 until it has started."""
        return log_response(request, self.get_object())

    @extend_schema(parameters=[UID], responses={200: schema.one(JobHistory)})
    def history(self, request: Request, **path: str) -> Response:
        """The job's timeline and attempts, which stay after the cluster has deleted it."""
        return Response(history_of(self.get_object()))

    @_command
    def suspend(self, request: Request, name: str, **path: str) -> Response:
        """Stops the job's pods, and leaves it Aborted until it is resumed."""
        return self._order(name, "suspend")

    @_command
    def resume(self, request: Request, name: str, **path: str) -> Response:
        """Puts a suspended job back into its queue."""
        return self._order(name, "resume")

    @_command
    def restart(self, request: Request, name: str, **path: str) -> Response:
        """Replaces all the job's pods, which uses one of its attempts."""
        return self._order(name, "restart")

    @_command
    def terminate(self, request: Request, name: str, **path: str) -> Response:
        """Ends the job for good."""
        return self._order(name, "terminate")

    def _order(self, name: str, verb: str) -> Response:
        command_job(self.access, self.namespace, name, verb)
        return Response(status=202)
