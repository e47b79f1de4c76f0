"""What a caller may choose when submitting."""

import msgspec

from apps.common.gateway import gateway
from apps.jobs.admission import WRITERS, Gate
from apps.queues.models import Queue
from apps.tenants.access import Access
from volcano_core.admission.grants import NotGranted
from volcano_core.admission.queues import check_submission
from volcano_core.objects.kinds import NAMESPACE
from volcano_core.objects.meta import Object
from volcano_core.objects.quantities import GPU_MODEL_PREFIX


def namespaces_of(access: Access) -> list[str]:
    if not access.admin:
        return sorted(access.namespaces(WRITERS))
    found = gateway().find(NAMESPACE)
    everything = (msgspec.json.decode(raw, type=Object).metadata for raw in found)
    return sorted(about.name for about in everything if not about.deletion_timestamp)


def queues_of(access: Access, namespace: str) -> list[str]:
    """The queues that would take a job now, as `spec.queue` names them."""
    seat, gate = access.require(WRITERS, namespace), Gate(access)
    rows = Queue.live().filter(Queue.reached_from(seat)) if seat else Queue.live()
    usable = []
    for key, home, name in rows.filter(namespace__in=["", namespace]).values_list("key", "namespace", "name"):
        reference = f"namespace/{name}" if home else name
        try:
            if home:
                gate.require_grant(namespace, key)
        except NotGranted:
            continue
        if not check_submission(reference, namespace, gate.family(key)):
            usable.append(reference)
    return usable


def gpu_models() -> list[str]:
    report = gateway().report()
    names = report.capacity if report else {}
    return sorted(name.removeprefix(GPU_MODEL_PREFIX) for name in names if name.startswith(GPU_MODEL_PREFIX))
