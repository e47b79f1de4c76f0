"""Why a job waits, and what has happened to it."""

import asyncio
from datetime import datetime
from functools import partial

import msgspec

from apps.common.gateway import gateway
from apps.common.read_model import MirroredObject
from apps.jobs.models import Job
from apps.jobs.summaries import FINISHED
from apps.scheduling.privacy import without_foreign_queues
from apps.tenants.access import Access
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.controllers.jobs.plan import CLAIM_ERROR, REFUSALS
from volcano_core.objects import jobs
from volcano_core.objects.insight import Explanation, Message, Reason
from volcano_core.objects.kinds import EVENT, POD_GROUP
from volcano_core.objects.kubernetes import Event
from volcano_core.objects.podgroups import PodGroup

_MAX_EVENTS = 500


class JobEvent(Message):
    time: datetime
    type: str
    reason: str
    message: str
    kind: str
    name: str


def explain(row: Job, access: Access) -> Explanation:
    if row.deleted_at:
        return Explanation("The job has been deleted.", [], None)
    if row.phase in FINISHED:
        return Explanation(f"The job is not waiting: it is {row.phase}.", [], None)
    job = msgspec.json.decode(row.document, type=jobs.Job)
    if (state := job.status.state).reason in REFUSALS:  # The scheduler cannot know why no pods come.
        summary = "The cluster has refused to create or delete what the job needs."
        if state.reason == CLAIM_ERROR:
            summary = "One of its volume claims does not exist yet, so it has no pods."
        return Explanation(summary, [Reason("controller", state.message)], None)
    explanation = gateway().wait_for(gateway().insight.explain(row.namespace, job.group_name))
    if explanation is None:
        return gateway().wait_for(_from_status(gateway().cluster, job))
    return without_foreign_queues([(explanation, row.queue)], access)[0]


async def _from_status(cluster: Cluster, job: jobs.Job) -> Explanation:
    """What the objects say, when no scheduler of this product has seen the job."""
    if job.status.state.phase == jobs.JobPhase.RUNNING:
        return Explanation("The job is running.", [], None)
    try:
        group = msgspec.json.decode(
            await cluster.get(POD_GROUP, job.metadata.namespace, job.group_name), type=PodGroup
        )
    except ClusterError as error:
        if error.status != 404:
            raise
        return Explanation(
            job.status.state.message or "The job controller has not taken up the job yet.", [], None
        )
    reasons = [
        Reason("podgroup", condition.message)
        for condition in group.status.conditions
        if condition.type == "Unschedulable" and condition.status == "True"
    ]
    return Explanation(
        reasons[-1].message if reasons else "No scheduler has judged the job yet.", reasons, None
    )


async def events(cluster: Cluster, row: Job) -> list[JobEvent]:
    """The latest events of the job and its PodGroup, and the warnings of its pods; newest first."""
    job = msgspec.json.decode(row.document, type=jobs.Job)
    find = partial(_find_events, cluster, row.namespace)
    of_job, of_group, of_pods = await asyncio.gather(
        find(f"involvedObject.uid={row.uid}"),
        find(f"involvedObject.name={job.group_name}"),
        find("involvedObject.kind=Pod,type=Warning"),
    )
    # Pod names are all that ties a pod's event to its job, and an earlier job may have had the same.
    stems = {f"{row.name}-{task.name or f'default{index}'}" for index, task in enumerate(job.spec.tasks)}
    own_pods = [
        event
        for event in of_pods
        if event.involved_object.name.rpartition("-")[0] in stems
        and event.metadata.created >= job.metadata.created
    ]
    return _latest(of_job + of_group + own_pods)


async def own_events(cluster: Cluster, row: MirroredObject) -> list[JobEvent]:
    return _latest(await _find_events(cluster, row.namespace, f"involvedObject.uid={row.uid}"))


async def _find_events(cluster: Cluster, namespace: str, selector: str) -> list[Event]:
    found = await cluster.find(EVENT, Scope(namespace, field_selector=selector))
    return [msgspec.json.decode(event, type=Event) for event in found]


def _latest(events: list[Event]) -> list[JobEvent]:
    found = sorted(events, key=lambda event: -int(event.metadata.resource_version))
    return [
        JobEvent(time, e.type, e.reason, e.message, e.involved_object.kind, e.involved_object.name)
        for e in found[:_MAX_EVENTS]
        if (time := e.last_timestamp or e.metadata.creation_timestamp)
    ]
