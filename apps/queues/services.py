"""Grants, and opening and closing queues."""

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.queues.models import Queue
from apps.tenants.audit import audited
from apps.tenants.models import Seat
from volcano_core.objects.kinds import COMMAND, QUEUE
from volcano_core.objects.writes import Create

_COMMAND_NAMESPACE = "default"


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


def send_command(username: str, queue: Queue, verb: str) -> None:
    """Asks the queue controller, whichever product runs it, to `open` or `close` the queue."""
    target = {"apiVersion": QUEUE.api_version, "kind": QUEUE.name, "name": queue.name, "uid": queue.uid}
    command = {
        "metadata": {
            "generateName": f"{queue.name[:40].rstrip('.-')}-{verb}-",
            "namespace": _COMMAND_NAMESPACE,
            "ownerReferences": [target],
        },
        "action": f"{verb.title()}Queue",
        "target": target,
    }
    with audited(username, verb, QUEUE.name, "", queue.name):
        gateway().wait_for(gateway().cluster.apply(Create(COMMAND, command)))
