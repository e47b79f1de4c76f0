"""The read model: a row for each object of the cluster, which outlives the object."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, Self

import msgspec
from django.db import connection, models, transaction
from django.dispatch import Signal
from django.utils import timezone

from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.runtime.watches import Update

# Sent inside the transaction, with `objects`: the live ones whose rows were replaced.
stored = Signal()

_COMMON_COLUMNS = ("uid", "position", "namespace", "name", "resource_version", "document", "deleted_at")
_POSITIONS_PER_SECOND = 10**9


class MirroredObject(models.Model):
    uid = models.CharField(primary_key=True, max_length=64)
    # Orders by creation. Timestamps are whole seconds, so the first resourceVersion seen breaks ties.
    position = models.BigIntegerField()
    namespace = models.CharField(max_length=63, blank=True)
    name = models.CharField(max_length=253)
    resource_version = models.BigIntegerField()
    document = models.TextField()  # The JSON as the cluster sent it; storing it takes no decoding.
    deleted_at = models.DateTimeField(null=True)

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    topic: ClassVar[str]  # What open sockets are told has changed.
    derived_columns: ClassVar[tuple[str, ...]]

    class Meta:
        abstract = True

    @classmethod
    def derive(cls, object: Any) -> tuple[object, ...]:
        """The values of `derived_columns`, ready for the database driver."""
        raise NotImplementedError

    @classmethod
    def live(cls) -> models.QuerySet[Self]:
        return cls.objects.filter(deleted_at=None)

    @classmethod
    def live_versions(cls, kind: Kind[Object]) -> dict[str, int]:
        """The resourceVersion of each object of that kind that is believed to exist, by UID."""
        return dict(cls.live().values_list("uid", "resource_version"))

    @classmethod
    def store(cls, updates: Sequence[Update[Any]]) -> None:
        """Takes at most one update for each UID. Whoever writes, and in whatever order, the newer
        resourceVersion wins and a deletion is final.

        This is plain SQL, because the ORM's upsert has no condition and costs ten times as much a row.
        """
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        values: list[Any] = []
        # In one order for all, or two writers of the same rows could wait for each other.
        for update in sorted(updates, key=lambda update: update.object.metadata.uid):
            about = update.object.metadata
            version = int(about.resource_version)
            position = int(about.created) * _POSITIONS_PER_SECOND + version % _POSITIONS_PER_SECOND
            values += (about.uid, position, about.namespace, about.name, version, update.raw.decode())
            values += (now if update.deleted else None, *cls.derive(update.object))
        if not stored.has_listeners(cls):
            with connection.cursor() as cursor:
                cursor.execute(cls._upsert(len(updates)), values)
            return
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"{cls._upsert(len(updates))} RETURNING uid", values)
            won = {uid for (uid,) in cursor.fetchall()}
            stored.send(cls, objects=[u.object for u in updates if u.object.metadata.uid in won])

    @classmethod
    def mark_deleted(cls, uids: Sequence[str]) -> None:
        cls.live().filter(uid__in=uids).update(deleted_at=timezone.now())

    @classmethod
    def deleted_among(cls, uids: Sequence[str]) -> list[str]:
        return list(cls.objects.filter(uid__in=uids).exclude(deleted_at=None).values_list("uid", flat=True))

    @classmethod
    def mark_live(cls, uids: Sequence[str]) -> None:
        cls.objects.filter(uid__in=uids).update(deleted_at=None)

    @classmethod
    def _upsert(cls, rows: int) -> str:
        table = cls._meta.db_table
        columns = (*_COMMON_COLUMNS, *cls.derived_columns)
        row = f"({', '.join(['%s'] * len(columns))})"
        replaced = ("resource_version", "document", *cls.derived_columns)
        return (
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join([row] * rows)} "
            f"ON CONFLICT (uid) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in replaced)}, "
            f"deleted_at = COALESCE({table}.deleted_at, excluded.deleted_at) "
            f"WHERE excluded.resource_version > {table}.resource_version "
            f"OR (excluded.resource_version = {table}.resource_version AND excluded.deleted_at IS NOT NULL)"
        )


def position_at(time: datetime) -> int:
    """Objects created before `time` have a lower position. Creation times are whole seconds."""
    return math.ceil(time.timestamp()) * _POSITIONS_PER_SECOND


def readable(document: str | bytes) -> Manifest:
    """The manifest without the API server's record of who set each field."""
    manifest: Manifest = msgspec.json.decode(document)
    manifest["metadata"].pop("managedFields", None)
    manifest.setdefault("status", {})
    return manifest


def column_text(text: str) -> str:
    """Anybody's text, made fit for an indexed column."""
    return text[:317].replace("\0", "")
