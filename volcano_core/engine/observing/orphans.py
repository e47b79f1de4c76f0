"""Pods that outlast their PodGroup go on counting in its queue, also under the next scheduler."""

from volcano_core.admission.grants import TENANT_LABEL
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.state import State
from volcano_core.objects.names import QUEUE_RECORD
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import queue_id


def queue_record(state: State, task: Task) -> dict[str, str] | None:
    """Annotations for the Binding of a tenant's pod. A Job's pods are made with them."""
    gang = task.gang
    if not gang or gang.lone or TENANT_LABEL not in state.census.namespace_labels.get(gang.namespace, ()):
        return None
    if not gang.group or recorded_queue(task.pod) == task.queue.id:
        return None
    return {QUEUE_RECORD: gang.group.spec.queue or task.queue.id}


def recorded_queue(pod: Pod) -> str:
    reference = pod.metadata.annotations.get(QUEUE_RECORD)
    return queue_id(reference, pod.metadata.namespace) if reference else ""
