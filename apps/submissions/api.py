"""Batches, presets, and what a caller may choose."""

import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import Refused, as_reply
from apps.common.formats import BytesParser, CreateOptions, body_of, is_dry_run, whole_list
from apps.common.gateway import gateway
from apps.jobs.admission import WRITERS
from apps.jobs.api.jobs import JobManifest, JobViewSet, StoredJob
from apps.jobs.commands import JobResult
from apps.manifests import bulk
from apps.scheduling.previews import forecasts
from apps.submissions import choices
from apps.submissions.presets import PRESETS, Preset, render
from apps.submissions.presets.parameters import PresetParameters, full_gpu_model
from apps.submissions.receipts import HEADER, IDEMPOTENCY_KEY
from apps.submissions.services import Submission, submit
from apps.tenants.models import Tenant
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, convert
from volcano_core.objects.insight import Message


class SubmissionResult(JobResult):
    uid: str
    replayed: bool  # An earlier request with the same key made the job.
    warnings: list[FieldError]
    job: StoredJob | None = None  # After a dry run: the job as it would be stored.


class SubmissionChoices(Message):
    namespaces: list[str]
    presets: list[Preset]
    gpu_models: list[str]


class NamespaceChoices(Message):
    queues: list[str]  # As `spec.queue` names them.
    priority_classes: list[str]  # Those granted to the namespace's tenant.


class BatchViewSet(JobViewSet):
    parser_classes = [BytesParser]
    change_parameters = {"batch": ("dryRun", "namespace")}

    @extend_schema(
        parameters=[
            CreateOptions,
            OpenApiParameter("namespace", description="For the manifests that name none."),
            IDEMPOTENCY_KEY,
        ],
        request=schema.body({"type": "array", "items": schema.one(JobManifest), "maxItems": bulk.MAX_ITEMS}),
        responses={200: schema.page(SubmissionResult)},
    )
    def batch(self, request: Request) -> Response:
        """Submits up to 1,000 jobs (a list, a `List` or several documents), with a result for each."""
        dry_run, bodies = is_dry_run(request), read_documents(body_of(request))
        if not bodies:
            raise Refused(400, "", "the body holds no manifest; send Jobs as JSON or YAML")
        namespace, key = request.query_params.get("namespace", ""), request.headers.get(HEADER)
        submissions = submit(self.access, bodies, namespace, anywhere=True, key=key, dry_run=dry_run)
        results = [_result(submission) for submission in submissions]
        if dry_run:
            accepted = [each for each in submissions if each.document]
            jobs = self.present([(each.document, None) for each in accepted])
            foreseen = forecasts(self.access, [each.job for each in accepted])
            for each, job, forecast in zip(accepted, jobs, foreseen, strict=True):
                results[each.position].job = job | {"forecast": forecast}  # type: ignore[assignment]
        if key and any(result.status == 503 for result in results):  # So that a client's retries set in.
            message = "The cluster gave no answer for some jobs. Send the same request again."
            reply = {"message": message, "errors": [], "results": results, "next": None}
            return Response(reply, 503, headers={"Retry-After": "2"})
        return whole_list(results)


def _result(submission: Submission) -> SubmissionResult:
    where = submission.namespace, submission.name
    if submission.refusal:
        status, error = as_reply(submission.refusal)
        return SubmissionResult(*where, status, error.message, error.errors, "", False, [])
    uid = submission.job.metadata.uid
    return SubmissionResult(*where, 201, "", [], uid, submission.replayed, submission.warnings)


@extend_schema(tags=["jobs"])
class PresetViewSet(RestrictedViewSet):
    @extend_schema(responses={200: schema.one(SubmissionChoices)})
    def choices(self, request: Request) -> Response:
        """The namespaces in which the caller may submit, the presets, and the cluster's GPU models."""
        namespaces = choices.namespaces_of(self.access)
        models = choices.gpu_models() if namespaces else []
        return Response(SubmissionChoices(namespaces, list(PRESETS.values()), models))

    @extend_schema(responses={200: schema.one(NamespaceChoices)})
    def choices_in(self, request: Request, namespace: str) -> Response:
        """The queues that would take the caller's job in this namespace."""
        tenant = self._tenant(namespace)
        classes = tenant.priority_classes if tenant else []
        return Response(NamespaceChoices(choices.queues_of(self.access, namespace), classes))

    @extend_schema(
        parameters=[OpenApiParameter("preset", location=OpenApiParameter.PATH, enum=list(PRESETS))],
        request=schema.body(schema.one(PresetParameters)),
        responses={200: schema.one(JobManifest)},
    )
    def render(self, request: Request, namespace: str, preset: str) -> Response:
        """The manifest of a preset job. It stores nothing: submit the reply."""
        tenant = self._tenant(namespace)
        if preset not in PRESETS:
            raise NotFound(f"There is no such preset. There are {', '.join(PRESETS)}.")
        given = convert(dict(request.data), PresetParameters)
        if not given.queue and len(queues := choices.queues_of(self.access, namespace)) == 1:
            given = msgspec.structs.replace(given, queue=queues[0])
        if given.gpu_model:
            model = full_gpu_model(given.gpu_model, choices.gpu_models())
            given = msgspec.structs.replace(given, gpu_model=model)
        granted = tenant is not None and (tenant.privileged or "IPC_LOCK" in tenant.capabilities)
        label = gateway().gpu_model_label
        return Response(render(PRESETS[preset], given, namespace, gpu_model_label=label, lock_memory=granted))

    def _tenant(self, namespace: str) -> Tenant | None:
        seat = self.access.require(WRITERS, namespace)
        return seat.tenant if seat else Tenant.objects.filter(owned_namespaces__name=namespace).first()
