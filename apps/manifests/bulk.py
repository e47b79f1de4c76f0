"""Many changes in one request: sent side by side, audited in a few queries, and each with its own result."""

from collections.abc import Sequence
from functools import partial

from rest_framework.exceptions import APIException

from apps.common.database import afterwards
from apps.common.gateway import gateway
from apps.tenants.audit import note_failure
from apps.tenants.models import AuditEntry
from volcano_core.admission.errors import Invalid
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Key, Object
from volcano_core.objects.writes import Write

MAX_ITEMS = 1000
REFUSALS = (Invalid, APIException, ClusterError)  # What ends one item, and not the request.


def read_each(kind: Kind[Object], keys: Sequence[Key]) -> list[bytes | ClusterError]:
    return gateway().wait_for_each([partial(gateway().cluster.get, kind, *key) for key in keys])


def write_each(changes: Sequence[tuple[Write, AuditEntry]]) -> list[bytes | ClusterError]:
    """Stores the entries before the changes, so that none goes unrecorded, and completes them after."""
    entries = AuditEntry.objects.bulk_create([entry for _, entry in changes])
    replies = gateway().wait_for_each([partial(gateway().cluster.apply, write) for write, _ in changes])
    done, failed = [], []
    for entry, reply in zip(entries, replies, strict=True):
        if isinstance(reply, ClusterError):
            note_failure(entry, reply)
            failed.append(entry)
        else:
            done.append(entry.pk)
    if done:
        afterwards(lambda: AuditEntry.objects.filter(pk__in=done).update(outcome=AuditEntry.Outcome.DONE))
    if failed:
        afterwards(lambda: AuditEntry.objects.bulk_update(failed, ["outcome", "error"]))
    return replies
