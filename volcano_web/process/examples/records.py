"""The examples in the database: their tenants, and their past in the job list, reports and charts."""

import asyncio
import logging
from collections.abc import Iterator, Sequence

import msgspec
from django import db
from django.db import transaction

from apps.common import hints
from apps.common.database import delete_in_batches, off_loop
from apps.common.read_model import position_at
from apps.jobs.models import Job, JobMoment
from apps.jobs.moments import MomentType
from apps.queues.models import Queue
from apps.quotas.stated import stated_quotas
from apps.reports import backfill, ledger
from apps.reports.models import Account
from apps.reports.runs import Run
from apps.tenants.models import OwnedNamespace, Tenant
from volcano_core.objects.jobs import JobPhase
from volcano_core.objects.meta import Manifest, Object, timestamp
from volcano_core.objects.names import SIMULATED_SUBMITTER, SUBMITTER
from volcano_core.objects.quantities import CPU, GPU_MODEL_PREFIX, parse_resources
from volcano_core.objects.queues import ROOT_QUEUE
from volcano_web.process.examples.cluster import TENANTS
from volcano_web.process.examples.past import UID_PREFIX, PastJob, past_jobs
from volcano_web.process.examples.workloads import WORKLOADS

logger = logging.getLogger(__name__)

_PAST_WRITTEN = f"{SIMULATED_SUBMITTER}past"  # The submitter of an account that holds nothing.
_ALWAYS = timestamp(0)  # A tenant sees only what came after it got a namespace.
_REMEMBERED_JOBS = 1000  # Of the live scene, whose jobs come a hundred times as fast as real ones.
_TRIM_SECONDS = 600
_LOG = "This job is simulated, and ran no container.\n"
_REQUESTS = {workload: parse_resources(workload.request) for workload in WORKLOADS}


def create_tenants() -> None:
    if not Tenant.objects.exists():
        for name in TENANTS:
            Tenant.objects.create(name=name, queues=[name]).owned_namespaces.create(name=name, since=_ALWAYS)


async def keep(utc_offset: int) -> None:
    while True:
        try:
            await off_loop(write_past)(utc_offset)
            await off_loop(trim)()
        except db.Error as error:
            logger.warning("Cannot write the examples' history: %s", error)
        await asyncio.sleep(_TRIM_SECONDS)


def write_past(utc_offset: int) -> None:
    """Once, for the weeks before the sandbox was made, and only for the example tenants."""
    owned = OwnedNamespace.objects.filter(name__in=TENANTS, since=_ALWAYS)
    if Account.objects.filter(submitter=_PAST_WRITTEN).exists() or owned.count() < len(TENANTS):
        return
    root = msgspec.json.decode(Queue.live().get(key=ROOT_QUEUE).document, type=Object)
    end = int(root.metadata.created) // 60 * 60
    jobs = list(past_jobs(end, utc_offset))
    rows = [_row(job, number) for number, job in enumerate(jobs)]
    moments = [moment for job in jobs for moment in _moments(job)]
    samples = backfill.samples_of(stated_quotas(), _changes(jobs), end)
    with transaction.atomic():
        Account.objects.create(submitter=_PAST_WRITTEN)
        Job.objects.bulk_create(rows)
        JobMoment.objects.bulk_create(moments)
        ledger.record_finished(map(_run, jobs))
        backfill.replace_before(end, samples)
    for topic in (Job.topic, "reports"):
        hints.publish(topic)


def trim() -> None:
    scene = Job.objects.filter(submitter__startswith=SIMULATED_SUBMITTER).exclude(uid__startswith=UID_PREFIX)
    for oldest in scene.values_list("position", flat=True)[_REMEMBERED_JOBS : _REMEMBERED_JOBS + 1]:
        delete_in_batches(scene.filter(position__lte=oldest).exclude(deleted_at=None))


def _row(job: PastJob, number: int) -> Job:
    return Job(
        uid=job.uid,
        position=position_at(timestamp(job.submitted)) + number,  # No two may be equal.
        namespace=job.workload.tenant,
        name=job.name,
        resource_version=1,
        document=msgspec.json.encode(_manifest(job)).decode(),
        deleted_at=timestamp(job.ended),
        queue=job.workload.queue,
        phase=_phase(job),
        submitter=job.submitter,
        gpus=job.gpus,
    )


def _phase(job: PastJob) -> str:
    return (JobPhase.FAILED if job.failed else JobPhase.COMPLETED).value


def _manifest(job: PastJob) -> Manifest:
    manifest = job.workload.manifest(job.name, job.replicas, job.ended - job.started, fails=job.failed)
    manifest["metadata"] |= {
        "uid": job.uid,
        "resourceVersion": "1",
        "creationTimestamp": timestamp(job.submitted),
        "annotations": {SUBMITTER: job.submitter},
    }
    manifest["spec"]["minAvailable"] = job.replicas
    phases = {JobPhase.PENDING: job.submitted, JobPhase.RUNNING: job.started, _phase(job): job.ended}
    manifest["status"] = {
        "state": {"phase": _phase(job), "lastTransitionTime": timestamp(job.ended)},
        "conditions": [{"status": each, "lastTransitionTime": timestamp(at)} for each, at in phases.items()],
        "minAvailable": job.replicas,
        "failed" if job.failed else "succeeded": job.replicas,
    }
    return manifest


def _moments(job: PastJob) -> Iterator[JobMoment]:
    def moment(type: MomentType, time: int, **more: object) -> JobMoment:
        return JobMoment(job_id=job.uid, key=type, type=type, time=timestamp(time), **more)

    yield moment(MomentType.STARTED, job.started)
    if job.failed:
        yield moment(
            MomentType.POD_FAILED,
            job.ended,
            pod=f"{job.name}-worker-0",
            container="main",
            exit_code=1,
            log=_LOG,
        )
    yield moment(MomentType.FAILED if job.failed else MomentType.COMPLETED, job.ended)


def _run(job: PastJob) -> Run:
    return Run(
        uid=job.uid,
        namespace=job.workload.tenant,
        queue=job.workload.queue,
        submitter=job.submitter,
        submitted=job.submitted,
        started=job.started,
        ended=job.ended,
        gpu_model=job.workload.model,
        gpus=job.gpus,
        millicores=_REQUESTS[job.workload][CPU] * job.replicas,
    )


def _changes(jobs: Sequence[PastJob]) -> Iterator[backfill.Change]:
    for job in jobs:
        queue = job.workload.queue
        asked = {name: amount * job.replicas for name, amount in _REQUESTS[job.workload].items()}
        asked[GPU_MODEL_PREFIX + job.workload.model] = job.gpus
        freed = {name: -amount for name, amount in asked.items()}
        yield job.submitted, queue, ({}, asked, {"waiting": 1})
        yield job.started, queue, (asked, {}, {"waiting": -1, "running": 1})
        yield job.ended, queue, (freed, freed, {"running": -1})
