"""Many changes in one request: sent side by side, audited in a few queries, and each with its own result."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from django.db import DatabaseError, InterfaceError
from rest_framework.exceptions import APIException

from apps.common.errors import Error, handle_exception
from apps.common.gateway import gateway
from apps.tenants.audit import recorded
from apps.tenants.models import AuditEntry
from apps.tenants.redaction import redacted_text
from volcano_core.admission.errors import Invalid
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Key, Object
from volcano_core.objects.writes import Write

logger = logging.getLogger(__name__)

MAX_ITEMS = 1000
REFUSALS = (Invalid, APIException, ClusterError)  # What ends one item, and not the request.


def read_each(kind: Kind[Object], keys: Sequence[Key]) -> list[bytes | ClusterError]:
    return gateway().wait_for_each([partial(gateway().cluster.get, kind, *key) for key in keys])


def audit_entry(
    username: str, action: str, kind: Kind[Object], key: Key, before: object = None, after: object = None
) -> AuditEntry:
    return AuditEntry(
        username=username,
        action=action,
        kind=kind.name,
        namespace=key[0],
        name=key[1],
        before=recorded(before),
        after=recorded(after),
    )


def write_each(changes: Sequence[tuple[Write, AuditEntry]]) -> list[bytes | ClusterError]:
    """Stores the entries before the changes, so that none goes unrecorded, and completes them after."""
    entries = AuditEntry.objects.bulk_create([entry for _, entry in changes])
    replies = gateway().wait_for_each([partial(gateway().cluster.apply, write) for write, _ in changes])
    done, failed = [], []
    for entry, reply in zip(entries, replies, strict=True):
        if isinstance(reply, ClusterError):
            entry.error = redacted_text(str(reply).replace("\0", ""))
            entry.outcome = AuditEntry.Outcome.UNKNOWN if reply.transient else AuditEntry.Outcome.REFUSED
            failed.append(entry)
        else:
            done.append(entry.pk)
    if done:
        afterwards(lambda: AuditEntry.objects.filter(pk__in=done).update(outcome=AuditEntry.Outcome.DONE))
    if failed:
        afterwards(lambda: AuditEntry.objects.bulk_update(failed, ["outcome", "error"]))
    return replies


def afterwards(record: Callable[[], object]) -> None:
    """The cluster has the change, which is what the caller asked for, so a database fault is only logged."""
    try:
        record()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("Cannot record a change that the cluster has made: %s", error)


def as_reply(error: Exception) -> tuple[int, Error]:
    """The status and the body that a request for this item alone would have got."""
    response = handle_exception(error, {})
    assert response is not None
    return response.status_code, response.data
