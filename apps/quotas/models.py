from collections.abc import Iterator, Sequence
from typing import Any

from django.db import models
from django.dispatch import receiver

from apps.common.read_model import column_text, stored
from apps.queues.models import Queue
from volcano_core.admission.queue_tree import amounts
from volcano_core.objects.queues import AnyQueue

AMOUNTS = ("guarantee", "deserved", "capability", "allocated")


class Quota(models.Model):
    """One resource of one queue, in millicores, bytes or units. Null is "not set"."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="quotas")
    resource = models.TextField()
    guarantee = models.BigIntegerField(null=True)
    deserved = models.BigIntegerField(null=True)
    capability = models.BigIntegerField(null=True)
    allocated = models.BigIntegerField(null=True)  # As the queue's status last said.


@receiver(stored, sender=Queue)
def replace_quotas(objects: Sequence[AnyQueue], **context: Any) -> None:
    Quota.objects.filter(queue__in=[queue.metadata.uid for queue in objects]).delete()
    Quota.objects.bulk_create(quota for queue in objects for quota in _quotas(queue))


def _quotas(queue: AnyQueue) -> Iterator[Quota]:
    spec = queue.spec
    written = (spec.guarantee.resource, spec.deserved, spec.capability, queue.status.allocated)
    columns = dict(zip(AMOUNTS, map(amounts, written), strict=True))
    for resource in set().union(*columns.values()):
        values = {column: parsed.get(resource) for column, parsed in columns.items()}
        yield Quota(queue_id=queue.metadata.uid, resource=column_text(resource), **values)
