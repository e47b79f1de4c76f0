"""Follows bound pods into the ledger. Any number may run at once.

A pod costs a dictionary entry when it is bound and another when it ends. The entries stay until the database
has taken them. Django is imported only in `run`, so that the watches can start before it has loaded.
"""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from apps.common.batches import drain
from apps.jobs.owners import job_of
from apps.reports.gpus import from_claims
from apps.reports.runs import FINISHED, Run, Sighting, deleted_by, run_of, stopped_at
from volcano_core.cluster.envelopes import read_identity
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.objects.kinds import JOB, NODE, POD, POD_GROUP, RESOURCE_CLAIM
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import QuantityError
from volcano_core.objects.queues import DEFAULT_QUEUE
from volcano_core.objects.shards import AGENT_SCHEDULER
from volcano_core.runtime.backlogs import show_backlog
from volcano_core.runtime.watches import Update, Watches

logger = logging.getLogger(__name__)

_BATCH_PODS = 500
_GATHER_SECONDS = 1.0
_MARK_SECONDS = 10.0  # The most that is lost of a pod which vanishes right after a crash.
_RECONCILE_SECONDS = 900.0
_CLAIM_SECONDS = 30.0  # How far the watch of claims may be behind that of pods.


class Accountant:
    def __init__(
        self,
        cluster: Cluster,
        watches: Watches,
        gpu_model_label: str,
        agent_name: str = AGENT_SCHEDULER,
        default_queue: str = DEFAULT_QUEUE,
    ) -> None:
        self._agent_name = agent_name
        self._default_queue = default_queue
        self._cluster = cluster
        self._watches = watches
        self._gpu_model_label = gpu_model_label
        self._pods = watches.subscribe(POD, self._note)
        self._groups = watches.subscribe(POD_GROUP)
        self._jobs = watches.subscribe(JOB)
        self._nodes = watches.subscribe(NODE)
        self._claims = watches.subscribe(RESOURCE_CLAIM)
        self._pending: dict[str, Sighting] = {}
        show_backlog(self, lambda it: {"accounts": len(it._pending)})
        self._changed = asyncio.Event()

    def _note(self, updates: list[Update[Pod]]) -> None:
        for update in updates:
            pod, old = update.object, update.old
            if not self._accountable(pod):
                continue
            if old and self._accountable(old):
                ends = update.deleted or pod.status.phase in FINISHED
                if old.status.phase in FINISHED or not ends:
                    continue
            seen = Sighting(pod, deleted_by(pod, time.time()) if update.deleted else None, not update.raw)
            if earlier := self._pending.get(pod.metadata.uid):
                seen.group, seen.job, seen.gpu_model = earlier.group, earlier.job, earlier.gpu_model
                seen.node, seen.claimed_gpus = earlier.node, earlier.claimed_gpus
            if not (update.deleted or pod.status.phase in FINISHED):
                seen.claims_due = time.monotonic() + _CLAIM_SECONDS
            self._pending[pod.metadata.uid] = self._look_around(seen)
            self._changed.set()

    def _accountable(self, pod: Pod) -> bool:
        queued = GROUP_NAME in pod.metadata.annotations or pod.spec.scheduler_name == self._agent_name
        return queued and bool(pod.spec.node_name)

    def _look_around(self, seen: Sighting) -> Sighting:
        """Done again before booking, since each kind's watch runs at its own pace."""
        about = seen.pod.metadata
        if group := about.annotations.get(GROUP_NAME):
            seen.group = seen.group or self._groups.get((about.namespace, group))
        elif seen.pod.spec.scheduler_name == self._agent_name:
            seen.default_queue = self._default_queue
        seen.job = seen.job or job_of(seen.pod, self._jobs)
        seen.node = seen.node or self._nodes.get(("", seen.pod.spec.node_name))
        if seen.node and not seen.gpu_model:
            seen.gpu_model = seen.node.metadata.labels.get(self._gpu_model_label, "")
        if seen.claimed_gpus is None:
            seen.claimed_gpus = from_claims(seen.pod, self._claims, seen.node)
        return seen

    async def run(self) -> None:
        from django import db

        from apps.common.database import off_loop
        from apps.reports import ledger

        await self._watches.caught_up.wait()
        clock = asyncio.get_running_loop().time
        reconcile_at = mark_at = clock()
        while True:
            self._changed.clear()
            try:
                now = int(time.time())
                await drain(self._pending, _BATCH_PODS, self._book)
                if clock() >= reconcile_at:
                    await self._reconcile()
                    reconcile_at = clock() + _RECONCILE_SECONDS
                running = True
                if clock() >= mark_at:
                    running = await off_loop(ledger.mark_watched)(now)
                    mark_at = clock() + _MARK_SECONDS
            except (db.Error, ClusterError) as error:
                logger.warning("Accounting will catch up later: %s", error)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(mark_at if running else reconcile_at):
                        await self._changed.wait()
            await asyncio.sleep(_GATHER_SECONDS)

    async def _book(self, batch: dict[str, Sighting]) -> None:
        from apps.common.database import off_loop
        from apps.reports import ledger

        for uid, seen in list(batch.items()):
            if self._look_around(seen).claimed_gpus is None and time.monotonic() < seen.claims_due:
                del batch[uid]
                self._changed.set()
        await off_loop(ledger.record)(_runs(batch.values()))

    async def _reconcile(self) -> None:
        """Ends the holdings of pods that went while nobody watched, and books those that also came then."""
        from apps.common.database import off_loop
        from apps.reports import ledger

        jobs_of_running, last_seen = await off_loop(ledger.running)()
        present = {
            each.metadata.uid for kind in (self._pods, self._groups, self._jobs) for each in kind.values()
        }
        if suspects := jobs_of_running.keys() - present - self._pending.keys():
            # Another accountant's watch may be ahead of this one; a list taken after its write cannot be.
            suspects -= {read_identity(raw).uid for raw in await self._cluster.find(POD)}
            jobs = {job.metadata.uid: job for job in self._jobs.values()}
            ends = {uid: stopped_at(jobs.get(jobs_of_running[uid]), last_seen) for uid in suspects}
            await off_loop(ledger.end_unseen)(ends)
        await off_loop(ledger.record_unseen)(list(self._jobs.values()))
        await off_loop(ledger.forget_absent)(present)


def _runs(sightings: Iterable[Sighting]) -> Iterator[Run]:
    for seen in sightings:
        try:
            yield run_of(seen)
        except QuantityError as error:
            logger.warning("Cannot account for pod %s: %s", "/".join(seen.pod.metadata.key), error)
