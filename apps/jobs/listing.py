"""Finding and counting jobs. Every condition here can be judged within one of `Job`'s indexes."""

from datetime import datetime
from typing import Any

import django_filters
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BooleanField, Case, F, Q, QuerySet, TextField, Value, When
from django.db.models.expressions import RawSQL
from django_filters.rest_framework import FilterSet
from rest_framework import serializers

from apps.common.read_model import position_at
from apps.jobs.models import SEARCHED_TEXT, Job
from apps.jobs.summaries import FINISHED
from apps.queues.models import Queue, subtrees
from apps.tenants.models import OwnedNamespace
from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.objects.insight import Message
from volcano_core.objects.jobs import JobPhase

GROUPINGS = ("queue", "submitter", "namespace", "phase")
COUNTED_JOBS = 25_000
_TRIGRAM = 3
# History keeps the phase that a job had when it was deleted, but such a job neither waits nor runs.
_DELETED = "Deleted"
_CUT_SHORT = Q(
    deleted_at__isnull=False, phase__in=[phase.value for phase in JobPhase if phase not in FINISHED]
)


class JobFilter(FilterSet):  # type: ignore[misc]
    search = django_filters.CharFilter(
        method="containing",
        max_length=253,
        help_text="In the name, namespace, queue or submitter. One or two characters must begin it.",
    )
    phase = django_filters.ChoiceFilter(choices=[(phase.value, phase.value) for phase in JobPhase])
    queue = django_filters.CharFilter(method="beneath", help_text="A queue's id; covers its subtree.")
    namespace = django_filters.CharFilter()
    tenant = django_filters.CharFilter(method="owned_by", help_text="In the namespaces that it owns.")
    submitter = django_filters.CharFilter()
    since = django_filters.IsoDateTimeFilter(method="submitted", help_text="Submitted at or after.")
    until = django_filters.IsoDateTimeFilter(method="submitted", help_text="Submitted before.")
    deleted = django_filters.ChoiceFilter(
        "deleted_at",
        choices=[("true", "true"), ("false", "false")],
        method="gone",
        help_text="Only history, or only what the cluster still has. By default, both.",
    )
    group = django_filters.CharFilter(
        method="in_group", help_text="One group of `jobs/groups/`, as `BY:KEY`, such as `queue:training`."
    )

    def containing(self, rows: QuerySet[Job], name: str, text: str) -> QuerySet[Job]:
        """A shorter part of a word has no trigram, so to look for it would be to read every row."""
        if not any(map(str.isalnum, text)):
            return rows.none()
        words = "".join(character if character.isalnum() else " " for character in text).split()
        anywhere = len(words) > 1 or len(words[0]) >= _TRIGRAM or not text[0].isalnum()
        pattern = connection.ops.prep_for_like_query(text if anywhere else f" {text}")
        found = f"({SEARCHED_TEXT}) LIKE lower(%s) ESCAPE '\\'"
        return rows.filter(RawSQL(found, [f"%{pattern}%"], BooleanField()))

    def beneath(self, rows: QuerySet[Job], name: str, key: str) -> QuerySet[Job]:
        """The keys go in as values, so that the planner can weigh them."""
        known = Queue.objects.filter(key__in=subtrees([key])).values_list("key", flat=True)
        return rows.filter(queue__in={key, *known})

    def owned_by(self, rows: QuerySet[Job], name: str, tenant: str) -> QuerySet[Job]:
        owned = OwnedNamespace.objects.filter(tenant__name=tenant)
        return rows.filter(namespace__in=list(owned.values_list("name", flat=True)))

    def submitted(self, rows: QuerySet[Job], name: str, time: datetime) -> QuerySet[Job]:
        bound = position_at(time)
        return rows.filter(position__gte=bound) if name == "since" else rows.filter(position__lt=bound)

    def gone(self, rows: QuerySet[Job], name: str, answer: str) -> QuerySet[Job]:
        return rows.filter(deleted_at__isnull=answer == "false")

    def in_group(self, rows: QuerySet[Job], name: str, group: str) -> QuerySet[Job]:
        by, colon, key = group.partition(":")
        if not colon or by not in GROUPINGS:
            raise Invalid([FieldError("group", f"must be BY:KEY, with BY one of {', '.join(GROUPINGS)}")])
        if by != "phase":
            return rows.filter(**{by: key})
        return rows.filter(_CUT_SHORT if key == _DELETED else Q(phase=key) & ~_CUT_SHORT)


class GroupQuery(serializers.Serializer[None]):
    by = serializers.ChoiceField(GROUPINGS)
    all = serializers.BooleanField(
        default=False, help_text=f"Counts beyond the newest {COUNTED_JOBS:,} jobs, which takes longer."
    )


class JobGroup(Message):
    key: str
    jobs: int
    gpus: int  # That they ask for.


class JobGroups(Message):
    """Largest first. Unless `complete`, they count only the newest of the matching jobs."""

    results: list[JobGroup]
    next: None
    complete: bool


def groups_of(rows: QuerySet[Job], by: str, *, count_all: bool) -> JobGroups:
    phase = Case(When(_CUT_SHORT, Value(_DELETED)), default="phase", output_field=TextField())
    pairs: Any = rows.annotate(label=phase if by == "phase" else F(by)).values_list("label", "gpus")
    counted = pairs.order_by() if count_all else pairs[:COUNTED_JOBS]
    try:
        source, parameters = counted.query.sql_with_params()
    except EmptyResultSet:
        return JobGroups([], None, True)
    with connection.cursor() as cursor:  # The ORM cannot group a slice.
        cursor.execute(
            f"SELECT label, COUNT(*), SUM(gpus) FROM ({source}) counted GROUP BY label", parameters
        )
        groups = [JobGroup(key, jobs, int(gpus)) for key, jobs, gpus in cursor.fetchall()]
    groups.sort(key=lambda group: (-group.jobs, group.key))
    return JobGroups(groups, None, count_all or sum(group.jobs for group in groups) < COUNTED_JOBS)
