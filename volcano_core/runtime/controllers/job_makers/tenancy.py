"""Keeps the jobs of CronJobs and flows within their tenant's grant, as it is when each job is due."""

from collections.abc import Collection
from typing import Any

import msgspec

from volcano_core.admission.errors import Invalid
from volcano_core.admission.grants import check_tenant_job, grant_on
from volcano_core.objects.kinds import NAMESPACE, NAMESPACE_QUEUE, QUEUE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import AnyQueue
from volcano_core.runtime.controllers.job_makers.backlogs import Waker
from volcano_core.runtime.watches import Update, Watches


class Tenancy:
    def __init__(self, watches: Watches, scheduler_names: Collection[str]) -> None:
        self._schedulers = scheduler_names
        self._queues: dict[str, AnyQueue] = {}
        self._held: set[Waker] = set()
        self._namespaces = watches.subscribe(NAMESPACE, lambda updates: self._wake())
        watches.subscribe(QUEUE, self._on_queues)
        watches.subscribe(NAMESPACE_QUEUE, self._on_queues)

    def refusal(self, job: Manifest, waker: Waker) -> str | None:
        """Why the job may not be made. `waker` is then called once that may have changed."""
        namespace = job["metadata"]["namespace"]
        if grant := grant_on(self._namespaces.get(("", namespace))):
            try:
                check_tenant_job(grant, namespace, msgspec.to_builtins(job), self._queues, self._schedulers)
            except Invalid as invalid:
                self._held.add(waker)
                return str(invalid)
        return None

    def _on_queues(self, updates: list[Update[Any]]) -> None:
        moved = False
        for update in updates:
            queue = update.object
            moved |= update.old is None or update.old.parent_id != queue.parent_id
            if update.deleted:
                del self._queues[queue.id]
            else:
                self._queues[queue.id] = queue
        if moved:
            self._wake()

    def _wake(self) -> None:
        held, self._held = self._held, set()
        for wake, key in held:
            wake(key)
