"""Replays of jobs under several configurations."""

import csv
import logging
from collections.abc import Mapping
from datetime import datetime
from typing import IO, Any, Literal

import msgspec
from django.db import transaction
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from kombu.exceptions import OperationalError as BrokerError
from rest_framework import parsers, serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.database import SharedLock
from apps.common.errors import Refused
from apps.common.formats import FOR_EXCEL, DocumentParser, download, options_of, whole_list
from apps.common.gateway import gateway
from apps.queues.policy_store import PolicyStore
from apps.simulations import checks, history, orders, present
from apps.simulations.models import Simulation, SimulationInput, announce, fail_abandoned, finish
from apps.simulations.orders import ReplayedPeriod, SimulationSettings, Upload
from apps.simulations.tasks import run_queued
from apps.tenants.audit import audited
from apps.tenants.views import AdminViewSet
from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, Invalid, convert, refuse
from volcano_core.objects.insight import Message
from volcano_core.simulation.results import Result

logger = logging.getLogger(__name__)

MOST_UNFINISHED = 5
_KIND = "Simulation"
_admitting = SharedLock("simulations")


class ConfigurationChoice(Message):
    name: str
    description: str


class SimulationRun(Message):
    """`progress` goes from 0 to 1."""

    id: int
    name: str
    username: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str
    files: list[str]
    settings: SimulationSettings


class SimulationOutcome(SimulationRun):
    """`remarks` say how the jobs were read. Once it is done, there is a result for each configuration."""

    remarks: list[str]
    results: list[Result]


class _Period(serializers.Serializer[None]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()


class _FormOrDocument(parsers.MultiPartParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        is_form = (media_type or "").startswith(self.media_type)
        return (super().parse if is_form else DocumentParser().parse)(stream, media_type, parser_context)


_FORM = {
    "type": "object",
    "required": ["settings", "files"],
    "properties": {
        "settings": schema.one(SimulationSettings),
        "files": {"type": "array", "maxItems": 2, "items": {"type": "string", "format": "binary"}},
    },
}


@extend_schema(tags=["simulations"])
class SimulationViewSet(AdminViewSet):
    queryset = Simulation.objects.all()
    parser_classes = [_FormOrDocument]

    @extend_schema(responses={200: schema.page(ConfigurationChoice)})
    def choices(self, request: Request) -> Response:
        """The configurations that have a name."""
        return whole_list(
            ConfigurationChoice(*each) for each in checks.named_configurations(PolicyStore()).items()
        )

    @extend_schema(parameters=[_Period], responses={(200, "text/csv"): str})
    def jobs_csv(self, request: Request) -> HttpResponse:
        """The jobs that were submitted in a period and have run, as `volcano-web simulate` reads them."""
        period = convert(options_of(request, _Period), ReplayedPeriod)
        refuse(checks.size_errors(period, "start"))
        jobs, _ = history.replayable(present.records(period), present.priorities(), timezone.now())
        return download(gateway().file_name("jobs.csv"), history.as_csv(jobs))

    @extend_schema(
        request=schema.body(schema.one(SimulationSettings)) | {"multipart/form-data": _FORM},
        responses={202: schema.one(SimulationOutcome)},
    )
    def create(self, request: Request) -> Response:
        """Queues a run. Files are read when it starts, so a fault in one becomes the run's `error`."""
        settings, uploads = _asked(request)
        store = PolicyStore()
        refuse([*checks.source_errors(settings, uploads), *checks.configuration_errors(settings, store)])
        order = msgspec.msgpack.encode(orders.Order(settings, uploads, present.present(store)))
        files = [upload.name for upload in uploads]
        name = settings.name.strip() or ", ".join(files) or "The cluster's history"
        run = Simulation(
            name=name, username=self.access.username, files=files, settings=msgspec.json.encode(settings)
        )
        fail_abandoned()
        with _admitting.held():
            if Simulation.unfinished().count() >= MOST_UNFINISHED:
                raise Refused(429, "", f"{MOST_UNFINISHED} simulations are unfinished: wait, or cancel one")
            with audited(run.username, "create", _KIND, "", name, after=settings), transaction.atomic():
                run.save()
                SimulationInput.objects.create(simulation=run, order=order)
        try:
            run_queued.delay()
        except BrokerError as error:
            logger.warning("Simulation %s waits for Redis: %s", run.pk, error)
        announce()
        return Response(_outcome(run), 202)

    @extend_schema(responses={200: schema.one(SimulationOutcome)})
    def retrieve(self, request: Request, id: str) -> Response:
        return Response(_outcome(self._run(id)))

    @extend_schema(responses={(200, "text/csv"): str})
    def results_csv(self, request: Request, id: str) -> HttpResponse:
        """A row for each configuration. Times are in seconds."""
        run = _outcome(self._run(id))
        if run.state != "done":
            raise Refused(409, "", f"the simulation has no results: it is {run.state}")
        response, rows = download(f"simulation-{run.id}.csv", FOR_EXCEL), list(map(_figures, run.results))
        csv.writer(response).writerows([rows[0].keys(), *(row.values() for row in rows)])
        return response

    @extend_schema(request=None, responses={200: schema.one(SimulationOutcome)})
    def cancel(self, request: Request, id: str) -> Response:
        run = self._run(id)
        with audited(self.access.username, "cancel", _KIND, "", run.name):
            if not finish(Simulation.unfinished().filter(pk=run.pk), Simulation.State.CANCELLED):
                raise Refused(409, "", "the simulation has already ended")
        return Response(_outcome(self._run(id)))

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, id: str) -> Response:
        """Also stops it."""
        run = self._run(id)
        with audited(self.access.username, "delete", _KIND, "", run.name):
            run.delete()
        announce()
        return Response(status=204)

    @extend_schema(operation_id="simulations_list", responses={200: schema.one(SimulationRun)})
    def list(self, request: Request) -> Response:
        """Newest first."""
        fail_abandoned()
        runs = self.paginate_queryset(self.get_queryset().defer("results")) or []
        return self.get_paginated_response([SimulationRun(*_facts(run)) for run in runs])

    def _run(self, id: str) -> Simulation:
        fail_abandoned()
        run: Simulation | None = self.get_queryset().filter(pk=id).first()
        if run is None:
            raise NotFound(f"There is no simulation {id}.")
        return run


def _asked(request: Request) -> tuple[SimulationSettings, list[Upload]]:
    document: Any = request.data
    files = []
    if request.content_type.startswith(_FormOrDocument.media_type):
        refuse(
            FieldError(part[:100], "unknown part") for part in document if part not in ("settings", "files")
        )
        files, part = request.FILES.getlist("files"), document.get("settings", "")
        documents = read_documents(part.encode() if isinstance(part, str) else part.read())
        if len(documents) != 1:
            raise Invalid([FieldError("settings", "must hold one JSON or YAML document")])
        document = documents[0]
    if len(files) > 2 or sum(file.size or 0 for file in files) > orders.MAX_UPLOAD_BYTES:
        raise Invalid([FieldError("files", f"at most two, of {orders.MAX_UPLOAD_BYTES >> 20} MiB together")])
    return convert(dict(document), SimulationSettings), [
        Upload(file.name or "", file.read()) for file in files
    ]


def _facts(run: Simulation) -> tuple[Any, ...]:
    times = run.created_at, run.started_at, run.finished_at
    settings = msgspec.json.decode(run.settings, type=SimulationSettings)
    return (
        run.pk,
        run.name,
        run.username,
        str(run.state),
        run.progress,
        *times,
        run.error,
        run.files,
        settings,
    )


def _outcome(run: Simulation) -> SimulationOutcome:
    fields: tuple[Any, ...] = (*_facts(run), run.remarks, msgspec.json.decode(run.results, type=list[Result]))
    return SimulationOutcome(*fields)


def _figures(result: Result) -> dict[str, object]:
    waits = {f"wait_{name}": round(getattr(result.waits, name), 1) for name in ("mean", "p50", "p99", "max")}
    return {
        "configuration": result.scenario,
        "jobs": result.jobs,
        "never_started": result.unfinished,
        **waits,
        "utilisation": round(result.utilisation, 4),
        "fairness": round(result.fairness, 4),
        "evictions": result.evictions,
        "makespan": round(result.makespan),
    }
