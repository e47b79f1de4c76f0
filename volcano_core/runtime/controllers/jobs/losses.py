"""Asks the cluster before a new leader believes that pods have gone or ended: its watches may be behind."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from volcano_core.cluster.envelopes import read_identity
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.controllers.jobs.blueprint import JOB_NAME
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import JOB, POD
from volcano_core.objects.meta import Key, ObjectMeta
from volcano_core.objects.pods import Pod
from volcano_core.runtime.controllers.jobs.executor import Services

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
_JOBS_AT_ONCE = 8


class Losses:
    """`pods` gives a job's watched pods by name, for its UID."""

    def __init__(
        self,
        cluster: Cluster,
        services: Services,
        jobs: Mapping[Key, Job],
        pods: Callable[[str], Mapping[str, Pod]],
    ) -> None:
        self._cluster = cluster
        self._services = services
        self._jobs = jobs
        self._pods = pods
        self._turns = asyncio.Semaphore(_JOBS_AT_ONCE)
        self._confirmed: dict[str, bool] = {}  # By the job's UID.

    def are_real(self, job: Job) -> bool:
        """If it cannot say so yet, the job is woken when it can."""
        uid = job.metadata.uid
        if uid not in self._confirmed:
            self._confirmed[uid] = False
            self._services.spawn(self._confirm(job.metadata, self._confirmed))
        return self._confirmed[uid]

    def forget(self) -> None:
        self._confirmed = {}

    async def _confirm(self, job: ObjectMeta, confirmed: dict[str, bool]) -> None:
        while confirmed is self._confirmed and self._services.lease.held:
            try:
                async with self._turns:
                    if await self._watches_agree(job):
                        break
            except ClusterError as error:
                if not error.transient:
                    break  # The watches are all there is to go by.
                logger.warning("Cannot look for the pods of job %s: %s", "/".join(job.key), error)
            await asyncio.sleep(_RETRY_SECONDS)
        confirmed[job.uid] = True
        self._services.wake(job.key)

    async def _watches_agree(self, job: ObjectMeta) -> bool:
        stored = await self._cluster.find(JOB, Scope.named(job.name, job.namespace))
        pods = await self._cluster.find(POD, Scope(job.namespace, label_selector=f"{JOB_NAME}={job.name}"))
        if not (watched := self._jobs.get(job.key)) or watched.metadata.uid != job.uid:
            return True
        known = {pod.metadata.uid for pod in self._pods(job.uid).values()}
        ours = (read_identity(raw).uid for raw in pods if job.uid.encode() in raw)
        versions = [read_identity(raw).resource_version for raw in stored]
        return versions == [watched.metadata.resource_version] and known.issuperset(ours)
