"""Brings the state up to date with what the cluster says, and with writes that failed."""

from typing import TypeVar

import msgspec

from volcano_core.engine.model.gangs import NO_GRANTS, WAITING, Gang, Status, Task, Template, lingers
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.state import State
from volcano_core.engine.observing.lone_pods import LonePods, group_of_one
from volcano_core.engine.observing.orphans import recorded_queue
from volcano_core.engine.observing.remit import Remit
from volcano_core.engine.waiting.rejections import Advanced, Change, Eased
from volcano_core.objects import names
from volcano_core.objects.hypernodes import HyperNode
from volcano_core.objects.jobs import Job
from volcano_core.objects.kubernetes import Namespace, Node, PodDisruptionBudget, PriorityClass, ResourceQuota
from volcano_core.objects.meta import Object
from volcano_core.objects.podgroups import GroupPhase, PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import (
    CPU,
    GPU,
    GPU_MODEL_PREFIX,
    MEMORY,
    QuantityError,
    excess,
    parse_quantity,
)
from volcano_core.objects.queues import AnyQueue, NamespaceQueue, Queue, queue_id
from volcano_core.objects.requests import pod_requests
from volcano_core.objects.shards import NodeShard
from volcano_core.quota.tree import QuotaQueue

_OVERSUBSCRIPTION = {CPU: "volcano.sh/oversubscription-cpu", MEMORY: "volcano.sh/oversubscription-memory"}
_BY_PHASE = {
    "Pending": Status.BOUND,
    "Running": Status.RUNNING,
    "Succeeded": Status.SUCCEEDED,
    "Failed": Status.FAILED,
}
_Budget = TypeVar("_Budget", ResourceQuota, PodDisruptionBudget)
_PHASES = {phase.value: phase for phase in GroupPhase}
# A large job makes hundreds of nodes pull an image, which only sways a score but rebuilds the node table.
_IMAGES_SECONDS = 10.0
_FINISHED = (Status.SUCCEEDED, Status.FAILED)


class Observer:
    def __init__(self, state: State, remit: Remit) -> None:
        self._state = state
        self._remit = remit
        self._default_priority = 0
        self._pulled: set[NodeState] = set()  # Only their images have changed.
        self._images_due = 0.0
        self.lone_pods = LonePods(state, remit.default_queue)

    def observe(self, thing: Object, deleted: bool = False) -> None:
        match thing:
            case Pod():
                self._pod(thing, deleted)
            case PodGroup():
                self._group(thing, deleted)
            case Job():
                self._job(thing, deleted)
            case Node():
                self._node(thing, deleted)
            case HyperNode():
                self._state.network.observe(thing, deleted)
            case Queue() | NamespaceQueue():
                self._queue(thing, deleted)
            case PriorityClass():
                self._priority_class(thing, deleted)
            case Namespace():
                self._namespace(thing, deleted)
            case NodeShard() if self._state.shards:
                self._state.shards.observe(thing, deleted)
            case ResourceQuota():
                self._budget(self._state.resource_quotas, thing, deleted)
            case PodDisruptionBudget():
                self._budget(self._state.disruption_budgets, thing, deleted)
        for ledger in self._state.ledgers.by_type.get(type(thing), ()):
            ledger.observe(thing, deleted)

    def reread(self) -> None:
        """Follows the changes to the objects that pods name, such as their claims."""
        state = self._state
        if self._pulled and state.now >= self._images_due:
            state.news.nodes.update(each for each in self._pulled if each.node)
            self._pulled, self._images_due = set(), state.now + _IMAGES_SECONDS
        if self.lone_pods.outdated:
            self.lone_pods.outdated = False
            for pod in [task.pod for task in state.tasks.values() if task.gang and task.gang.lone]:
                self._gang_of_one(pod)
        stale, state.ledgers.stale = state.ledgers.stale, {}
        for task in filter(None, map(state.tasks.get, stale)):
            if (shape := state.shapes.of(task.pod, task.pod.metadata.namespace)) is not task.shape:
                self._succeed(task, Task(task.pod, shape, task.gang), task.status, task.node)
            elif shape.needs:
                if task.node:
                    state.regrant(task, task.node)
                if task.status in WAITING:
                    state.stir(task.gang)

    def _succeed(self, old: Task | None, new: Task, status: Status, node: NodeState | None) -> None:
        granted = NO_GRANTS
        if old:
            granted = old.grants if node is old.node else NO_GRANTS
            new.failures = old.failures
            self._state.remove(old)
        self._state.add(new, status, node, granted)

    def stop_assuming(self, uid: str) -> None:
        """Returns a task to what the cluster last said, after a write to its pod failed."""
        if task := self._state.tasks.get(uid):
            self._state.remove(task)
            self._pod(task.pod, deleted=False)
            if uid in self._state.tasks:
                self._state.tasks[uid].failures = task.failures

    def _pod(self, pod: Pod, deleted: bool) -> None:
        state = self._state
        old = state.tasks.get(pod.metadata.uid)
        group = pod.metadata.annotations.get(names.GROUP_NAME)
        status, node = self._observed(pod)
        agent = pod.spec.scheduler_name == self._remit.agent_name
        if state.shards:
            state.shards.observe_pod(pod, deleted)
        if node is None and status not in _FINISHED:
            ours = bool(group) and pod.spec.scheduler_name in self._remit.scheduler_names
            ours = ours or (agent and not self._remit.secondary)
            deleted = deleted or not ours or pod.metadata.deletion_timestamp is not None
        if deleted or (status in _FINISHED and not group):
            if old:
                state.remove(old)
            if node:
                state.drop_if_unused(node)
            return
        # What this scheduler has decided stands until the cluster has caught up with it.
        if old and (status is Status.PENDING or (old.status is Status.EVICTING and status < Status.EVICTING)):
            status, node = old.status, old.node
        if old and _same_task(old.pod, pod):
            old.pod = pod
            if (status, node) != (old.status, old.node):
                if old.status in WAITING or status > Status.EVICTING:
                    state.stir(old.gang)
                state.change(old, status, node)
            return
        shape = state.shapes.of(pod, pod.metadata.namespace)
        gang = state.gang((pod.metadata.namespace, group)) if group else None
        if agent and not gang:
            gang = self._gang_of_one(pod)
        elif gang and node and not gang.queue and (recorded := recorded_queue(pod)):
            self._assign(gang, state.tree.queue(recorded))
        self._succeed(old, Task(pod, shape, gang), status, node)

    def _gang_of_one(self, pod: Pod) -> Gang:
        home = self.lone_pods.home(pod)
        group = group_of_one(pod, home.queue)
        gang = self._state.gang(group.metadata.key)
        if group != gang.group or home.problem != gang.invalid:
            gang.group, gang.lone = None, True
            self._group(group, deleted=False)
        gang.invalid, gang.record = home.problem, home.record
        return gang

    def _observed(self, pod: Pod) -> tuple[Status, NodeState | None]:
        status = _BY_PHASE.get(pod.status.phase, Status.UNKNOWN)
        if status in _FINISHED:
            return status, None
        if not pod.spec.node_name:
            return Status.PENDING, None
        return Status.RELEASING if pod.metadata.deletion_timestamp else status, self._state.node(
            pod.spec.node_name
        )

    def _group(self, group: PodGroup, deleted: bool) -> None:
        state = self._state
        gang = state.gang(group.metadata.key)
        old = gang.group
        if state.shards:
            state.shards.review([gang.key])
        if deleted:
            # Pods that outlast their group go on counting against its queue.
            gang.group = gang.min_resources = gang.sent = gang.agreed = gang.reported = None
            gang.phase = GroupPhase.COMPLETED
            gang.unenforced.clear()
            gang.revision += 1
            state.stir(gang)
            return
        if group.status == gang.sent:
            gang.sent = None
        # Once this scheduler has set the phase, all that anyone else can do is admit the group.
        if gang.agreed is None or (gang.sent is None and not gang.admitted):
            phase = _PHASES.get(group.status.phase, GroupPhase.PENDING)
            if phase is not gang.phase:
                gang.phase = phase
                gang.was_whole = phase is GroupPhase.RUNNING or (
                    phase is GroupPhase.UNKNOWN
                    and any(c.type == "Scheduled" for c in group.status.conditions)
                )
                state.stir(gang)
        if old and old.spec == group.spec and _same_marks(old, group):
            gang.group = group
            if gang.sent is None and group.status != gang.agreed:
                state.news.changed[gang] = None
            return
        gang.define(group)
        gang.priority = self._priority(group)
        self._assign(
            gang, state.tree.queue(queue_id(group.spec.queue or self._remit.default_queue, gang.namespace))
        )
        state.stir(gang)

    def _assign(self, gang: Gang, queue: QuotaQueue) -> None:
        if queue is not gang.queue:
            leave_queue(self._state, gang)
            gang.queue = queue
            self._state.gangs_in.setdefault(queue, {})[gang] = None
            self._state.ledgers.requeue(gang)

    def _job(self, job: Job, deleted: bool) -> None:
        state, namespace = self._state, job.metadata.namespace
        key = (namespace, job.group_name)
        gang = state.gangs.get(key)
        if deleted:
            state.run_times.jobs.pop(key, None)
        else:
            if job.spec.running_estimate and key not in state.run_times.jobs:
                state.stir(gang)  # Its group came first, and was ordered without the estimate.
            state.run_times.jobs[key] = job
            if state.shards:
                state.shards.review([key])
        if deleted or (gang and gang.admitted):
            state.templates.pop(key, None)
            return
        try:
            state.templates[key] = [
                Template(
                    task.name,
                    state.shapes.of(msgspec.convert(task.template, Pod), namespace, job.metadata.annotations),
                    task.replicas,
                )
                for task in job.spec.tasks
            ]
        except (msgspec.ValidationError, QuantityError):
            state.templates.pop(key, None)  # The job controller tells its owner.

    def _node(self, node: Node, deleted: bool) -> None:
        state, labels = self._state, node.metadata.labels
        if state.maintenance.observe(node, deleted):
            state.news.signals.add(Change.MAINTENANCE)
        wanted = self._remit.node_selector
        ours = not wanted or any(f"{key}:{value}" in wanted for key, value in labels.items())
        current = state.node(node.metadata.name)
        old, current.node = current.node, None if deleted or not ours else node
        if old is None and current.node is None:
            state.drop_if_unused(current)
            return
        allocatable = {name: parse_quantity(name, amount) for name, amount in node.status.allocatable.items()}
        for resource, annotation in _OVERSUBSCRIPTION.items():
            if (extra := node.metadata.annotations.get(annotation, "")).isdecimal() and len(extra) < 16:
                allocatable[resource] = allocatable.get(resource, 0) + int(extra)
        model = current.node and labels.get(self._remit.gpu_model_label)
        gpu_model = GPU_MODEL_PREFIX + model if model else ""
        if gpu_model and allocatable.get(GPU):
            allocatable[gpu_model] = allocatable[GPU]
        if old and current.node and _same_node(old, node) and allocatable == current.allocatable:
            if old.status.images != node.status.images:
                self._pulled.add(current)
            return
        if excess(current.allocatable, allocatable):
            state.news.signals.add(Change.NODES)  # A gang that waits for this node may have become hopeless.
        current.allocatable = allocatable
        if gpu_model != current.gpu_model:
            current.gpu_model = gpu_model
            for task in list(current.tasks.values()):
                status, grants = task.status, task.grants
                state.move(task, Status.PENDING, None)
                state.change(task, status, current, grants)
        state.news.nodes.add(current)

    def _queue(self, source: AnyQueue, deleted: bool) -> None:
        queue = self._state.tree.queue(source.id)
        old, was_available = queue.source, queue.unavailable
        if old and not deleted and old.spec == source.spec and _same_marks(old, source):
            queue.source = queue.defined = source
            if old.status.allocated != source.status.allocated:
                self._state.news.restated.add(queue)
            if queue.unavailable == was_available:
                return
        queue.define(None if deleted else source)
        self._state.news.queues.add(queue)
        self.lone_pods.queues_changed()

    def _priority_class(self, priority_class: PriorityClass, deleted: bool) -> None:
        classes = self._state.priority_classes
        if deleted:
            classes.pop(priority_class.metadata.name, None)
        else:
            classes[priority_class.metadata.name] = priority_class
        self._default_priority = min(
            (each.value for each in classes.values() if each.global_default), default=0
        )
        for gang in self._state.gangs.values():
            if gang.group and (priority := self._priority(gang.group)) != gang.priority:
                gang.priority = priority
                self._state.stir(gang)

    def _priority(self, group: PodGroup) -> int:
        named = self._state.priority_classes.get(group.spec.priority_class_name)
        return named.value if named else self._default_priority

    def _namespace(self, namespace: Namespace, deleted: bool) -> None:
        census, metadata = self._state.census, namespace.metadata
        self.lone_pods.observe(namespace, deleted)
        labels = {} if deleted else metadata.labels
        if labels != census.namespace_labels.get(metadata.name, {}):
            self._state.news.signals.update(self._state.peers.namespace_relabelled())
        if affected := census.relabel(metadata.name, labels):
            self._state.news.signals.update(affected, [Change.NAMESPACES])

    def _budget(self, budgets: dict[str, dict[str, _Budget]], budget: _Budget, deleted: bool) -> None:
        namespace, name = budget.metadata.key
        budgets.setdefault(namespace, {})[name] = budget
        if deleted:
            del budgets[namespace][name]
            if not budgets[namespace]:
                del budgets[namespace]
        self._state.news.signals.add(Change.BUDGETS)


def leave_queue(state: State, gang: Gang) -> None:
    if not (queue := gang.queue):
        return
    state.tree.book(queue, gang.namespace, gang.booked, {})
    freed = {name for amounts in (*gang.booked.values(), *gang.announced.values()) for name in amounts}
    state.news.signals.update((Eased(each, name) for each in queue.path for name in freed), [Advanced(queue)])
    state.news.accounts.add((queue, gang.namespace))
    del state.gangs_in[queue][gang]
    if not state.gangs_in[queue]:
        del state.gangs_in[queue]
        if queue.source is None:
            state.news.queues.add(queue)  # It was in the tree only because a job named it.
    gang.queue, gang.booked_at, gang.booked, gang.announced = None, None, {}, {}


def _same_marks(old: Object, new: Object) -> bool:
    one, other = old.metadata, new.metadata
    return (one.labels, one.annotations, one.owner_references, one.deletion_timestamp) == (
        other.labels,
        other.annotations,
        other.owner_references,
        other.deletion_timestamp,
    )


def _same_node(old: Node, new: Node) -> bool:
    """But for its images and its heartbeat."""
    status = msgspec.structs.replace(new.status, images=old.status.images)
    return (old.spec, old.status, old.metadata.labels) == (new.spec, status, new.metadata.labels)


def _same_task(old: Pod, new: Pod) -> bool:
    def sizes(pod: Pod) -> list[object]:
        statuses = pod.status.container_statuses + pod.status.init_container_statuses
        return [(each.resources, each.allocated_resources) for each in statuses if each.resources]

    return (
        old.metadata.labels == new.metadata.labels
        and old.metadata.annotations == new.metadata.annotations
        and (new.metadata.deletion_timestamp is None or lingers(old) == lingers(new))
        and msgspec.structs.replace(old.spec, node_name=new.spec.node_name) == new.spec
        and old.status.resource_claim_statuses == new.status.resource_claim_statuses
        and (sizes(old) == sizes(new) or pod_requests(old) == pod_requests(new))
    )
