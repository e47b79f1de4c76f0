"""Which queues a tenant may use."""

from apps.common.errors import Refused
from apps.queues.models import Queue
from apps.tenants.models import Seat


def require_grant(seat: Seat, namespace: str, key: str, field: str) -> None:
    """Work in a namespace may use its own NamespaceQueues, and what is granted to the tenant that owns it.

    Another tenant's queue gets the same answer as one that does not exist.
    """
    if key.startswith(f"{namespace}/") or key in seat.tenant.queues:
        return
    if not Queue.live().filter(Queue.reached_from(seat), key=key.replace("\0", "?"), namespace="").exists():
        granted = ", ".join(seat.tenant.queues) or "none"
        problem = f"the queue {key[:253]} is not among those of the tenant {seat.tenant.name}"
        raise Refused(403, field, f"{problem} (granted, with their subtrees: {granted})")
