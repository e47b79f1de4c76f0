from collections.abc import Sequence

from django.db import models
from django.db.models import Q
from django.db.models.expressions import RawSQL

from apps.common.read_model import MirroredObject, column_text
from apps.tenants.access import Access
from apps.tenants.models import Seat
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.queues import AnyQueue


class Queue(MirroredObject):
    """A Queue, or if it has a namespace, a NamespaceQueue."""

    key = models.TextField(db_index=True)  # The queue's id: its name, or `namespace/name`.
    parent = models.TextField(db_index=True, blank=True)  # The parent's key.
    state = models.TextField()
    weight = models.IntegerField()
    priority = models.IntegerField()
    waiting_jobs = models.BigIntegerField()
    running_jobs = models.BigIntegerField()

    topic = "queues"
    derived_columns = ("key", "parent", "state", "weight", "priority", "waiting_jobs", "running_jobs")

    class Meta:
        ordering = ["key"]

    @classmethod
    def derive(cls, object: AnyQueue) -> tuple[object, ...]:
        status = object.status
        return (
            object.id,
            column_text(object.parent_id or ""),
            column_text(str(object.state)),
            getattr(object.spec, "weight", 1),
            object.spec.priority,
            status.pending + status.inqueue,
            status.running,
        )

    @classmethod
    def live_versions(cls, kind: Kind[Object]) -> dict[str, int]:
        rows = cls.live().exclude(namespace="") if kind.namespaced else cls.live().filter(namespace="")
        return dict(rows.values_list("uid", "resource_version"))

    @classmethod
    def reached_from(cls, seat: Seat) -> Q:
        """A grant covers the Queues beneath it, but not the NamespaceQueues that others have put there."""
        return Q(namespace="", key__in=subtrees(seat.tenant.queues)) | Q(namespace__in=seat.namespaces)


class PolicyVersion(models.Model):
    """A text that a scheduling policy has had. Only administrators read them."""

    name = models.CharField(max_length=253)
    text = models.TextField(null=True)  # Null once it is deleted.
    username = models.TextField(blank=True)  # Empty if it was written past the API.
    seen_at = models.DateTimeField(auto_now_add=True)
    source_uid = models.CharField(max_length=64, blank=True)  # Of the ConfigMap; empty once that is gone.
    resource_version = models.BigIntegerField()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["name", "-id"])]
        constraints = [
            models.UniqueConstraint(
                fields=["name", "source_uid", "resource_version"],
                condition=~Q(source_uid=""),
                name="policy_version_once",
            )
        ]


def subtrees(keys: Sequence[str]) -> RawSQL | list[str]:
    """Those keys and the keys of all their descendants, for `__in`. UNION ends at a cycle."""
    if not keys:
        return []
    given = ", ".join(["(CAST(%s AS TEXT))"] * len(keys))
    return RawSQL(
        f"WITH RECURSIVE tops (key) AS (VALUES {given}), tree (key) AS (SELECT key FROM tops UNION "
        f"SELECT child.key FROM {Queue._meta.db_table} child JOIN tree ON child.parent = tree.key "
        "WHERE child.deleted_at IS NULL) SELECT key FROM tree",
        list(keys),
    )


def visible_ids(access: Access) -> set[str]:
    return set(access.restrict(Queue.live()).values_list("key", flat=True))
