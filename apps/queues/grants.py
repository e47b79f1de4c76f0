"""Which queues a tenant may see and use, and what its own may claim."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.queues.models import Queue
from apps.tenants.access import Access
from apps.tenants.models import Seat
from volcano_core.admission.grants import NotGranted, check_modesty, check_queue
from volcano_core.objects.queues import AnyQueue


def visible_ids(access: Access) -> set[str]:
    return set(access.restrict(Queue.live()).values_list("key", flat=True))


def require_grant(
    seat: Seat, namespace: str, key: str, field: str, queues: Mapping[str, AnyQueue] | None = None
) -> None:
    with _as_forbidden():
        check_queue(seat.grant, namespace, key, queues or gateway().queues, field)


def require_modesty(
    seat: Seat, queue: AnyQueue, before: AnyQueue | None, queues: Mapping[str, AnyQueue] | None = None
) -> None:
    with _as_forbidden():
        check_modesty(seat.grant, queue, before, queues or gateway().queues)


@contextmanager
def _as_forbidden() -> Iterator[None]:
    try:
        yield
    except NotGranted as refusal:
        raise Refused(403, refusal.errors[0].field, refusal.errors[0].message) from None
