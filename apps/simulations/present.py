"""Reads what a run takes from the cluster and the database."""

from collections.abc import Iterator

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from apps.common.batches import batches
from apps.common.gateway import gateway
from apps.common.read_model import position_at
from apps.jobs.models import Job
from apps.queues.policy_store import PolicyStore
from apps.simulations.history import Record, as_queue
from apps.simulations.orders import Present, ReplayedPeriod
from volcano_core.objects.kinds import NODE, PRIORITY_CLASS
from volcano_core.objects.kubernetes import Node, PriorityClass
from volcano_core.objects.quantities import QuantityError, parse_resources
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.simulation.workload import TraceNode

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_BATCH = 500


def present(store: PolicyStore) -> Present:
    policies = {name: text.encode() for name, text in store.texts.items()}
    return Present(
        timezone.now(),
        list(_schedulable(gateway().watched(NODE))),
        [as_queue(queue) for _, queue in sorted(gateway().queues.items())],
        priorities(),
        policies.pop(GLOBAL_POLICY),
        policies,
    )


def priorities() -> dict[str, int]:
    """By class. A job that names none has the default's."""
    found = gateway().find(PRIORITY_CLASS)
    classes = [msgspec.json.decode(each, type=PriorityClass) for each in found]
    default = min((each.value for each in classes if each.global_default), default=0)
    return {"": default} | {each.metadata.name: each.value for each in classes}


def submitted_in(period: ReplayedPeriod) -> QuerySet[Job]:
    return Job.objects.filter(position__gte=position_at(period.start), position__lt=position_at(period.end))


def records(period: ReplayedPeriod) -> Iterator[Record]:
    """In whole queries: SQLite refuses a write on a connection that is still reading an older state."""
    uids = list(submitted_in(period).order_by("position").values_list("pk", flat=True))
    for some in batches(uids, _BATCH):
        batch = Job.objects.filter(pk__in=some).order_by("position")
        yield from batch.values_list("document", "deleted_at")


def _schedulable(nodes: list[Node]) -> Iterator[TraceNode]:
    for node in nodes:
        if node.spec.unschedulable or any(taint.key == _CONTROL_PLANE for taint in node.spec.taints):
            continue
        try:
            yield TraceNode(
                node.metadata.name, parse_resources(node.status.allocatable), node.metadata.labels
            )
        except QuantityError:
            continue
