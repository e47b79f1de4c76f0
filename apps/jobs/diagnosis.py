"""Why a job waits, and what has happened to it."""

import asyncio
import re
from datetime import datetime
from functools import partial

import msgspec
from msgspec import structs

from apps.common.gateway import gateway
from apps.common.mirror import MirroredObject
from apps.jobs.models import Job
from apps.jobs.summaries import FINISHED
from apps.queues.models import Queue
from apps.tenants.access import Access
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.objects import jobs
from volcano_core.objects.insight import Explanation, Message, Reason
from volcano_core.objects.kinds import EVENT, POD_GROUP
from volcano_core.objects.kubernetes import Event
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.queues import ROOT_QUEUE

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
    explanation = gateway().wait_for(gateway().insight.explain(row.namespace, job.group_name))
    if explanation is None:
        return gateway().wait_for(_from_status(gateway().cluster, job))
    return _without_foreign_queues(explanation, row.queue, access)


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


def _without_foreign_queues(explanation: Explanation, own_queue: str, access: Access) -> Explanation:
    """A tenant learns of the queues that it sees, and of those above its job, whose limits apply to it."""
    hidden = {reason.queue for reason in explanation.reasons if reason.queue} - {own_queue, ROOT_QUEUE}
    if access.admin or not hidden:
        return explanation
    tree = QueueTree(gateway().queues)
    if queue := tree.queues.get(own_queue):
        hidden -= {ancestor.id for ancestor in tree.ancestors(queue)}
    hidden -= set(access.restrict(Queue.live()).filter(key__in=hidden).values_list("key", flat=True))
    if not hidden:
        return explanation
    names = re.compile(rf"(?<![\w/-])(?:{'|'.join(map(re.escape, hidden))})(?![\w/-])")
    reasons = [
        structs.replace(
            r, message=names.sub("(another)", r.message), queue=None if r.queue in hidden else r.queue
        )
        for r in explanation.reasons
    ]
    return structs.replace(explanation, summary=names.sub("(another)", explanation.summary), reasons=reasons)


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
