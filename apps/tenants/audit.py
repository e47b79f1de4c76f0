"""Who changed what."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from apps.common.database import afterwards
from apps.tenants.models import AuditEntry
from apps.tenants.redaction import redacted, redacted_text
from volcano_core.cluster.port import ClusterError


@contextmanager
def audited(
    username: str,
    action: str,
    kind: str,
    namespace: str,
    name: str,
    before: object = None,
    after: object = None,
) -> Iterator[AuditEntry]:
    """Stores the entry before the change, so that none goes unrecorded, and completes it after."""
    entry = audit_entry(username, action, kind, namespace, name, before, after)
    entry.save()
    try:
        yield entry
        entry.outcome = AuditEntry.Outcome.DONE
    except Exception as error:
        note_failure(entry, error)
        raise
    finally:
        afterwards(lambda: entry.save(update_fields=["name", "outcome", "error"]))


def audit_entry(
    username: str,
    action: str,
    kind: str,
    namespace: str,
    name: str,
    before: object = None,
    after: object = None,
) -> AuditEntry:
    """Not stored yet."""
    return AuditEntry(
        username=username,
        action=action,
        kind=kind,
        namespace=namespace,
        name=name,
        before=_recorded(before),
        after=_recorded(after),
    )


def note_failure(entry: AuditEntry, error: Exception) -> None:
    entry.error = redacted_text(str(error).replace("\0", ""))
    if not (isinstance(error, ClusterError) and error.transient):  # Else the change may have been made.
        entry.outcome = AuditEntry.Outcome.REFUSED


def _recorded(state: object) -> str:
    return msgspec.json.encode(redacted(msgspec.json.decode(msgspec.json.encode(state)))).decode()
