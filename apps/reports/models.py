"""The accounts. Times are Unix seconds, the precision of the cluster's own."""

from django.db import models
from django.db.models import Q

from apps.queues.models import Queue
from apps.tenants.models import Seat


class Books(models.Model):
    """The one row that says how far accounting has got. Whoever writes accounts or samples locks it first."""

    sealed_until = models.BigIntegerField(default=0)  # Long blocks exist for the time before this.
    watched_until = models.BigIntegerField(default=0)  # Open holdings were known to be running then.
    sampled_at = models.BigIntegerField(default=0)

    @classmethod
    def locked(cls) -> "Books":
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


class Account(models.Model):
    """One combination of all that a report can group by. It outlives what it names."""

    owner = models.BigIntegerField(null=True, db_index=True)  # The tenant's id: a name can be used again.
    tenant = models.TextField(blank=True)
    namespace = models.TextField(db_index=True)
    queue = models.TextField(blank=True)
    submitter = models.TextField(blank=True)
    gpu_model = models.TextField(blank=True)

    @classmethod
    def reached_from(cls, seat: Seat) -> Q:
        return Q(owner=seat.tenant.pk)


class Holding(models.Model):
    """What has been booked for a pod, or for a job's wait, so that nothing is booked twice."""

    uid = models.TextField(primary_key=True)
    account = models.ForeignKey(Account, models.PROTECT, db_index=False)
    job = models.TextField(blank=True)
    milligpus = models.BigIntegerField(default=0)
    millicores = models.BigIntegerField(default=0)
    started = models.BigIntegerField()
    ended = models.BigIntegerField(null=True)
    estimated = models.BooleanField(default=False)  # Nobody saw the end. One who did may correct it.
    checked_at = models.BigIntegerField(db_index=True)
    gone = models.BooleanField(default=False)  # From the cluster, when it was last checked.

    class Meta:
        indexes = [models.Index(fields=["account"], condition=Q(ended=None), name="holding_running")]


class Block(models.Model):
    """The sums of all accounts over one stretch of time; see `rollups`."""

    id = models.BigIntegerField(primary_key=True)
    stamp = models.BigIntegerField()  # Random, and new with each write.
    entries = models.BinaryField()


class QueueSample(models.Model):
    """A queue's figures, from `time` until its next sample; see `history`."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="samples", db_index=False)
    time = models.BigIntegerField()
    until = models.BigIntegerField(null=True)
    first = models.BooleanField(default=False)  # It says when the history began, so it is never thinned.
    figures = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["queue", "time"], name="samples_of_queue"),
            models.Index(fields=["queue"], condition=Q(until=None), name="samples_latest"),
        ]
