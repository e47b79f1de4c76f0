"""Keeps the jobs of CronJobs and flows within their tenant's grant, as it is when each job is due."""

from collections.abc import Collection

import msgspec

from volcano_core.admission.errors import Invalid
from volcano_core.admission.grants import check_tenant_job, grant_on
from volcano_core.objects.kinds import NAMESPACE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import AnyQueue
from volcano_core.runtime.controllers.job_makers.backlogs import Waker
from volcano_core.runtime.queues_by_id import follow_queues
from volcano_core.runtime.watches import Update, Watches


class Tenancy:
    def __init__(self, watches: Watches, scheduler_names: Collection[str]) -> None:
        self._schedulers = scheduler_names
        self._held: set[Waker] = set()
        self._namespaces = watches.subscribe(NAMESPACE, lambda updates: self._wake())
        self._queues = follow_queues(watches, self._on_queues)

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

    def _on_queues(self, updates: list[Update[AnyQueue]]) -> None:
        if any(not each.old or each.old.parent_id != each.object.parent_id for each in updates):
            self._wake()

    def _wake(self) -> None:
        held, self._held = self._held, set()
        for wake, key in held:
            wake(key)
