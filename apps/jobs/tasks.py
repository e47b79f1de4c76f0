from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from apps.common.database import borrowed_connection, delete_in_batches
from apps.jobs.models import Job, JobMaker
from apps.queues.models import Queue
from apps.tenants.models import OwnedNamespace

# The row of a deleted object also keeps a late write from bringing the object back.
_SHORTEST_RETENTION = timedelta(minutes=5)


@shared_task
@borrowed_connection()
def forget_old_jobs() -> None:
    """Removes the rows of objects that were deleted longer ago than their retention."""
    now = timezone.now()
    exceptions = OwnedNamespace.objects.exclude(tenant__history_days=None)
    for namespace, days in exceptions.values_list("name", "tenant__history_days"):
        cutoff = now - max(timedelta(days=days or 0), _SHORTEST_RETENTION)
        delete_in_batches(Job.objects.filter(namespace=namespace, deleted_at__lt=cutoff))
    cutoff = now - max(settings.JOB_RETENTION, _SHORTEST_RETENTION)
    delete_in_batches(
        Job.objects.filter(deleted_at__lt=cutoff).exclude(namespace__in=exceptions.values("name"))
    )
    delete_in_batches(JobMaker.objects.filter(deleted_at__lt=now - _SHORTEST_RETENTION))
    delete_in_batches(Queue.objects.filter(deleted_at__lt=cutoff))
