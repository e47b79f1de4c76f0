"""What a user may run, directly or through a CronJob or a flow."""

from collections.abc import Callable, Mapping
from functools import cached_property

from apps.common.gateway import gateway
from apps.tenants.access import Access
from apps.tenants.models import Role
from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.grants import NotGranted, check_queue
from volcano_core.admission.jobs import admit_job
from volcano_core.admission.pod_security import check_job
from volcano_core.controllers.job_makers import written_spec
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import AnyQueue, queue_id

WRITERS = Role.MEMBER


class Gate:
    """Judges one caller's jobs during one request. What it learns of a queue serves all the jobs."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._grants: dict[tuple[str, str], NotGranted | None] = {}
        self._families: dict[str, dict[str, AnyQueue]] = {}

    @cached_property
    def queues(self) -> Mapping[str, AnyQueue]:
        return gateway().queues

    def require_grant(self, namespace: str, queue: str) -> None:
        seat = self.access.require(WRITERS, namespace)
        if seat and (namespace, queue) not in self._grants:
            try:
                check_queue(seat.grant, namespace, queue, self.queues, "spec.queue")
                self._grants[namespace, queue] = None
            except NotGranted as error:
                self._grants[namespace, queue] = error
        if refusal := self._grants.get((namespace, queue)):
            raise refusal.with_traceback(None)

    def admit(self, namespace: str, manifest: Manifest, old: Manifest | None = None) -> Manifest:
        seat = self.access.require(WRITERS, namespace)
        queue = _queue(manifest, namespace)
        # Before admission, whose refusals would tell of other tenants' queues.
        if queue and (old is None or manifest.get("spec") != old.get("spec")):
            self.require_grant(namespace, queue)
        admitted = admit_job(
            manifest,
            queues=self.family(queue) if queue else self.queues,
            submitter=self.access.username,
            old=old,
            scheduler_name=gateway().scheduler_names[0],
            default_queue=gateway().default_queue,
        )
        if seat:
            check_job(admitted, seat.tenant.allowances, gateway().scheduler_names)
        return admitted

    def family(self, id: str) -> Mapping[str, AnyQueue]:
        """A queue with its children and ancestors: all that admission reads, of what may be thousands."""
        if id not in self._families:
            family = {child.id: child for child in self._children.get(id, ())}
            queue = self.queues.get(id)
            while queue and queue.id not in family:
                family[queue.id] = queue
                queue = self.queues.get(queue.parent_id or "")
            self._families[id] = family
        return self._families[id]

    @cached_property
    def _children(self) -> dict[str | None, list[AnyQueue]]:
        children: dict[str | None, list[AnyQueue]] = {}
        for queue in self.queues.values():
            children.setdefault(queue.parent_id, []).append(queue)
        return children


def check_future_job(
    access: Access,
    namespace: str,
    metadata: Manifest,
    spec: Callable[[], JobSpec],
    locate: Callable[[FieldError], FieldError],
) -> None:
    """Refuses a job that a controller would make for the user, unless they could submit it themselves.

    `locate` turns an error of the job, or of working out its `spec`, into one of what the user sent.
    """
    try:
        manifest = {"metadata": metadata | {"namespace": namespace}, "spec": written_spec(spec())}
        Gate(access).admit(namespace, manifest)
    except NotGranted as refusal:
        error = locate(refusal.errors[0])
        raise NotGranted(error.field, error.message) from None
    except Invalid as refusal:
        raise Invalid(map(locate, refusal.errors)) from None


def _queue(manifest: Manifest, namespace: str) -> str | None:
    """None if the manifest is too malformed to say, which admission refuses."""
    spec = manifest.get("spec")
    if not (isinstance(spec, dict) and isinstance(spec.get("queue"), str | None)):
        return None
    return queue_id(spec.get("queue") or gateway().default_queue, namespace)
