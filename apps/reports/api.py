import time
import zoneinfo
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from msgspec.structs import replace
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import FOR_EXCEL, download, options_of
from apps.common.gateway import gateway
from apps.queues.models import Queue, subtrees
from apps.reports import history, periods, usage
from apps.reports.models import Account
from apps.tenants.views import RestrictedViewSet
from volcano_core.objects.quantities import GPU

Figures = TypeVar("Figures", usage.UsageReport, usage.UsageTrend, history.QueueHistory)

_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


class _Zone(serializers.Serializer[None]):
    timeZone = serializers.CharField(
        default="UTC", max_length=64, help_text="For times with no offset, and for where days begin."
    )

    def validate_timeZone(self, name: str) -> zoneinfo.ZoneInfo:
        try:
            return zoneinfo.ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise serializers.ValidationError("is not a time zone, such as Europe/Paris") from None


class _Period(_Zone):
    start = serializers.DateTimeField(required=False, help_text="A date or a time. Default: 30 days earlier.")
    end = serializers.DateTimeField(required=False, help_text="Not included. Default: now.")

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in ("start", "end"):
            if name in given and not _EARLIEST <= given[name] <= _LATEST:
                raise serializers.ValidationError({str(name): "must be in the years 2000 to 2199"})
        now = timezone.now()
        given["end"] = min(given.get("end", now), now)
        if given.setdefault("start", given["end"] - timedelta(days=30)) >= given["end"]:
            raise serializers.ValidationError({"start": "must be before end, and in the past"})
        return given


def _filter(help: str = "") -> serializers.CharField:
    return serializers.CharField(required=False, max_length=400, trim_whitespace=False, help_text=help)


class _UsageQuery(_Period):
    groupBy = serializers.ChoiceField(list(usage.DIMENSIONS), default="tenant")
    tenant = _filter()
    namespace = _filter()
    queue = _filter("That queue and those now beneath it.")
    submitter = _filter()
    gpuModel = _filter()


class _TrendQuery(_UsageQuery):
    step = serializers.ChoiceField(list(periods.STEPS), required=False, help_text="Default: one that fits.")


class _HistoryQuery(_Period):
    queue = serializers.CharField(max_length=400, help_text="A Queue's name, or `NS/NAME`.")
    resource = serializers.CharField(default=GPU, max_length=400)


def _marked(figures: Figures) -> Figures:
    return replace(figures, simulated=gateway().sandbox)


@extend_schema(tags=["reports"])
class ReportViewSet(RestrictedViewSet):
    @extend_schema(parameters=[_UsageQuery], responses={200: schema.one(usage.UsageReport)})
    def totals(self, request: Request) -> Response:
        """GPU-hours, CPU-hours and waits of each group, the heaviest first. Running work counts up to now."""
        return Response(self._usage(self._read(_UsageQuery)))

    @extend_schema(parameters=[_UsageQuery], responses={(200, "text/csv"): str})
    def totals_csv(self, request: Request) -> HttpResponse:
        """The same, for a spreadsheet."""
        query = self._read(_UsageQuery)
        name = f"usage-by-{query['groupBy']}-{query['start'].astimezone(query['timeZone']):%Y-%m-%d}.csv"
        text = usage.as_csv(self._usage(query), query["groupBy"])
        return download(gateway().file_name(name), FOR_EXCEL + text)

    @extend_schema(parameters=[_TrendQuery], responses={200: schema.one(usage.UsageTrend)})
    def trend(self, request: Request) -> Response:
        """The same over time: the totals of each step, and the hours of the heaviest groups."""
        query = self._read(_TrendQuery)
        start, end = periods.widened(query["start"], query["end"])
        step = query.get("step") or periods.fitting_step(end - start)
        if end - start > periods.STEPS[step] * periods.MOST_STEPS:
            raise serializers.ValidationError({"step": f"makes more than {periods.MOST_STEPS} steps"})
        edges = periods.edges(start, end, step, query["timeZone"])
        return Response(
            _marked(usage.trend(self._accounts(query), query["groupBy"], step, edges, int(time.time())))
        )

    @extend_schema(parameters=[_HistoryQuery], responses={200: schema.one(history.QueueHistory)})
    def queue_history(self, request: Request) -> Response:
        """A queue's use of one resource over time, against its quota."""
        query = self._read(_HistoryQuery)
        rows = self.access.restrict(Queue.live()).filter(key=query["queue"]).defer("document")
        queue = rows.order_by("-position").first()
        if queue is None:
            raise NotFound(f"There is no queue {query['queue']}.")
        owned = [since for seat in self.access.seats if (since := seat.owned_since.get(queue.namespace))]
        start, end = periods.widened(query["start"], query["end"], 1)
        not_before = int(owned[0].timestamp()) if owned else 0  # Earlier use is the previous owner's.
        return Response(
            _marked(history.history(queue, query["resource"], start, end, int(time.time()), not_before))
        )

    def _read(self, form: type[_Period]) -> dict[str, Any]:
        with timezone.override(options_of(self.request, _Zone)["timeZone"]):
            return options_of(self.request, form)

    def _usage(self, query: dict[str, Any]) -> usage.UsageReport:
        start, end = periods.widened(query["start"], query["end"])
        return _marked(usage.usage(self._accounts(query), query["groupBy"], start, end, int(time.time())))

    def _accounts(self, query: dict[str, Any]) -> QuerySet[Account]:
        wanted = {column: query[name] for name, column in usage.DIMENSIONS.items() if name in query}
        if queue := wanted.pop("queue", None):
            wanted["queue__in"] = subtrees([queue])
        return self.access.restrict(Account.objects.filter(**wanted))
