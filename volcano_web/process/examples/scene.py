"""The sandbox's present. It only submits jobs: what starts, waits or is evicted is the scheduler's doing."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from volcano_core.admission.errors import Invalid
from volcano_core.admission.jobs import admit_job
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.controllers.jobs.lifecycle import FINAL_PHASES
from volcano_core.objects.flows import JobFlow
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.kinds import HYPER_NODE, JOB, JOB_FLOW, QUEUE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import SIMULATED_SUBMITTER
from volcano_core.objects.queues import Queue
from volcano_core.objects.writes import Create, Delete
from volcano_web.process.examples import job_makers
from volcano_web.process.examples.cluster import TENANTS, gpus_of
from volcano_web.process.examples.workloads import EXAMPLE_LABEL, FAILURE_RATE, WORKLOADS, Workload

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_ROUNDS = 2


async def keep_busy(cluster: Cluster, scheduler_name: str) -> None:
    chance = random.Random()
    await _apply(cluster, job_makers.standing())
    while True:
        flows = [msgspec.json.decode(flow, type=JobFlow) for flow in await cluster.find(JOB_FLOW)]
        await _apply(cluster, job_makers.flows_due(flows, chance))
        stored = [raw for tenant in TENANTS for raw in await cluster.find(JOB, Scope(tenant))]
        jobs = [msgspec.json.decode(job, type=Job) for job in stored]
        queues = [msgspec.json.decode(queue, type=Queue) for queue in await cluster.find(QUEUE)]
        for manifest in due(jobs, chance, racks_known=bool(await cluster.find(HYPER_NODE))):
            member = f"{manifest['metadata']['namespace']}-{chance.randint(1, 3)}"
            try:
                job = admit_job(
                    manifest,
                    queues={queue.id: queue for queue in queues},
                    submitter=SIMULATED_SUBMITTER + member,
                    scheduler_name=scheduler_name,
                )
                await cluster.apply(Create(JOB, job))
            except (Invalid, ClusterError) as error:  # Somebody has closed or changed the queue.
                logger.debug("An example job was refused: %s", error)
        await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)


async def _apply(cluster: Cluster, writes: Iterable[Create | Delete]) -> None:
    for write in writes:
        try:
            await cluster.apply(write)
        except ClusterError as error:  # It is there from the last start, or its namespace is gone.
            logger.debug("An example was refused: %s", error)


def due(jobs: Sequence[Job], chance: random.Random, *, racks_known: bool) -> Iterator[Manifest]:
    """Tops each workload up to its demand, which bounds the number of jobs."""
    own = {
        workload: [job for job in jobs if job.metadata.labels.get(EXAMPLE_LABEL) == workload.name]
        for workload in WORKLOADS
    }
    held: Counter[str] = Counter()
    for workload, some in own.items():
        running = (job for job in some if job.status.state.phase == JobPhase.RUNNING)
        held[workload.model] += sum(_replicas(job) for job in running) * workload.gpus
    for workload, some in own.items():
        if workload.latecomer:
            # One that has finished counts until it is deleted, which leaves a pause.
            if not some and held[workload.model] + workload.demand > gpus_of(workload.model):
                yield _job(workload, workload.replicas[0], chance)
        elif racks_known or not workload.in_one_rack:  # Before that, its limit would have no effect.
            unfinished = (job for job in some if job.status.state.phase not in FINAL_PHASES)
            missing = workload.demand // workload.gpus - sum(map(_replicas, unfinished))
            while sizes := [size for size in workload.replicas if size <= missing]:
                missing -= (replicas := chance.choice(sizes))
                yield _job(workload, replicas, chance)


def _replicas(job: Job) -> int:
    return sum(task.replicas for task in job.spec.tasks)


def _job(workload: Workload, replicas: int, chance: random.Random) -> Manifest:
    seconds = round(workload.seconds * chance.uniform(0.5, 1.5))
    fails = not workload.latecomer and chance.random() < FAILURE_RATE
    return workload.manifest(workload.job_name(chance), replicas, seconds, fails=fails)
