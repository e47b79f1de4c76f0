from django.db import models
from django.db.models import Q

from apps.common.mirror import MirroredObject, column_text
from apps.tenants.models import Seat
from volcano_core.objects import jobs
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.queues import queue_id


class Job(MirroredObject):
    queue = models.TextField()  # The queue's key.
    phase = models.TextField()
    submitter = models.TextField(blank=True)

    topic = "jobs"
    derived_columns = ("queue", "phase", "submitter")

    class Meta:
        ordering = ["-position"]
        indexes = [
            models.Index(fields=["position"], name="job_newest"),
            models.Index(fields=["namespace", "position"], name="job_newest_in_namespace"),
            models.Index(fields=["queue", "position"], name="job_newest_in_queue"),
            models.Index(fields=["namespace", "name", "position"], name="job_by_name"),
            models.Index(fields=["deleted_at", "phase", "namespace"], name="job_counts"),
        ]

    @classmethod
    def derive(cls, object: jobs.Job) -> tuple[str, str, str]:
        about = object.metadata
        return (
            column_text(queue_id(object.spec.queue, about.namespace)),
            column_text(object.status.state.phase or jobs.JobPhase.PENDING.value),
            column_text(about.annotations.get(SUBMITTER, "")),
        )

    @classmethod
    def reached_from(cls, seat: Seat) -> Q:
        """Jobs that were gone before the tenant got the namespace are the previous owner's history."""
        reached = Q(namespace__in=seat.namespaces, deleted_at=None)
        for namespace, since in seat.owned_since.items():
            reached |= Q(namespace=namespace, deleted_at__gte=since)
        return Q(namespace__in=seat.namespaces) & reached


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
