from collections.abc import Sequence
from typing import Any

from django.db import connection, models, transaction
from django.db.models import Q
from django.dispatch import Signal

from apps.common.read_model import MirroredObject, column_text
from apps.jobs.moments import Moment, MomentType
from apps.jobs.requests import requested
from apps.tenants.models import Seat
from volcano_core.objects import jobs
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import queue_id

# Sent inside the transaction, with `moments`: those that were not known before.
recorded = Signal()

# PostgreSQL has a trigram index of exactly this.
SEARCHED_TEXT = "lower(' ' || name || ' ' || namespace || ' ' || queue || ' ' || submitter)"

_LISTED_COLUMNS = ("position", "namespace", "queue", "submitter", "phase", "deleted_at", "gpus", "name")
_MAX_GPUS = 2**31 - 1
_MAX_MESSAGE = 2000


def _newest_first(name: str, *within: str, condition: Q | None = None) -> models.Index:
    """It holds every column that a list filters or counts, so no manifest is read only to be passed over."""
    fields = list(dict.fromkeys((*within, *_LISTED_COLUMNS)))
    return models.Index(fields=fields, name=name, condition=condition)


class Job(MirroredObject):
    queue = models.TextField()  # The queue's key.
    phase = models.TextField()
    submitter = models.TextField(blank=True)
    gpus = models.IntegerField(db_default=0)  # That all its pods ask for.

    topic = "jobs"
    derived_columns = ("queue", "phase", "submitter", "gpus")

    class Meta:
        ordering = ["-position"]
        indexes = [
            _newest_first("job_newest"),
            _newest_first("job_newest_live", condition=Q(deleted_at=None)),
            _newest_first("job_newest_in_namespace", "namespace"),
            _newest_first("job_newest_in_queue", "queue"),
            _newest_first("job_newest_of_submitter", "submitter"),
            _newest_first("job_newest_in_phase", "phase"),
            models.Index(fields=["namespace", "name", "position"], name="job_by_name"),
            models.Index(fields=["deleted_at", "phase", "namespace"], name="job_counts"),
        ]

    @classmethod
    def derive(cls, object: jobs.Job) -> tuple[str, str, str, int]:
        return *cls.labels(object), max(min(requested(object).get(GPU, 0), _MAX_GPUS), 0)

    @staticmethod
    def labels(object: jobs.Job) -> tuple[str, str, str]:
        """Its queue, phase and submitter."""
        about = object.metadata
        return (
            column_text(queue_id(object.spec.queue, about.namespace)),
            column_text(object.status.state.phase or jobs.JobPhase.PENDING.value),
            column_text(about.annotations.get(SUBMITTER, "")),
        )

    @classmethod
    def reached_from(cls, seat: Seat) -> Q:
        """Jobs that were gone before the tenant got the namespace are the previous owner's history."""
        reached = Q(deleted_at=None)
        if seat.owned_since:  # Adds nothing, but tells the planner that nearly every row passes.
            reached |= Q(deleted_at__gte=max(seat.owned_since.values()))
        for namespace, since in seat.owned_since.items():
            reached |= Q(namespace=namespace, deleted_at__gte=since)
        return Q(namespace__in=seat.namespaces) & reached


class JobMoment(models.Model):
    """Something that happened to a job. It may be stored before the job's own row, and is removed with it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    key = models.TextField()
    type = models.TextField()
    time = models.DateTimeField()
    version = models.BigIntegerField(default=0)
    restarts = models.BigIntegerField(default=0)
    reason = models.TextField(blank=True)
    message = models.TextField(blank=True)
    pod = models.TextField(blank=True)
    container = models.TextField(blank=True)
    node = models.TextField(blank=True)
    exit_code = models.BigIntegerField(null=True)
    log = models.TextField(null=True)  # An empty log differs from one that was missed.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="moment_once")]

    @property
    def round(self) -> tuple[int, int]:
        return self.version, self.restarts

    @property
    def sentence(self) -> str:
        if self.type == MomentType.POD_FAILED:
            code = "failed" if self.exit_code is None else f"exited with code {self.exit_code}"
            reason = f" ({self.reason})" if self.reason not in ("", "Error") else ""
            return f"{self.pod} {code}{reason}"
        return f"{self.pod}: {self.message or self.reason}" if self.pod else self.message

    @classmethod
    def store(cls, moments: Sequence[Moment]) -> None:
        """Takes at most one for each job and key. The first stays, except that an earlier failure wins."""
        columns = [field.attname for field in cls._meta.fields if not field.primary_key]
        table, row = cls._meta.db_table, f"({', '.join(['%s'] * len(columns))})"
        replaced = ", ".join(f"{column} = excluded.{column}" for column in columns)
        values: list[Any] = []
        for m in moments:
            texts = (text[:_MAX_MESSAGE] for text in (m.reason, m.message, m.pod, m.container, m.node))
            time = connection.ops.adapt_datetimefield_value(m.time)
            values += (m.job.metadata.uid, m.key, m.type.value, time, *m.round, *texts, m.exit_code, m.log)
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join([row] * len(moments))} "
                f"ON CONFLICT (job_id, key) DO UPDATE SET {replaced} "
                f"WHERE excluded.type = '{MomentType.POD_FAILED}' AND excluded.time < {table}.time "
                "RETURNING job_id, key",
                [value.replace("\0", "") if isinstance(value, str) else value for value in values],
            )
            if new := set(cursor.fetchall()):
                recorded.send(cls, moments=[m for m in moments if (m.job.metadata.uid, m.key) in new])

    @classmethod
    def unknown_among(cls, moments: Sequence[Moment]) -> list[Moment]:
        rows = cls.objects.filter(job__in={m.job.metadata.uid for m in moments}, type=MomentType.POD_FAILED)
        known = {(uid, key): time for uid, key, time in rows.values_list("job", "key", "time")}
        return [m for m in moments if not (time := known.get((m.job.metadata.uid, m.key))) or m.time < time]


class JobMaker(MirroredObject):
    """A CronJob, a JobFlow or a JobTemplate."""

    kind = models.TextField()

    topic = "flows"
    derived_columns = ("kind",)

    class Meta:
        ordering = ["-position"]
        indexes = [models.Index(fields=["namespace", "kind", "position"], name="maker_newest")]

    @classmethod
    def derive(cls, object: Object) -> tuple[str]:
        return (type(object).__name__,)

    @classmethod
    def live_versions(cls, kind: Kind[Object]) -> dict[str, int]:
        return dict(cls.live().filter(kind=kind.name).values_list("uid", "resource_version"))

    @classmethod
    def reached_from(cls, seat: Seat) -> Q:
        return Q(namespace__in=seat.namespaces)
