"""Runs the PodGroup controller. A pod that came with a group of its own costs two look-ups and no more."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.pod_groups import GROUP_PREFIX, adoption, group_name, plan_group
from volcano_core.objects.kinds import NAMESPACE_QUEUE, POD, POD_GROUP, QUEUE, WORKLOADS
from volcano_core.objects.meta import Key
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import NamespaceQueue, Queue
from volcano_core.objects.workloads import Workload
from volcano_core.objects.writes import event
from volcano_core.runtime.reconcile import EVENT_SOURCE, Controller, Election, ReconcileLoop, backoff
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Outcome, Writer

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Members:
    """The live pods of one group, by UID."""

    pods: dict[str, Pod] = field(default_factory=dict)
    waiting: dict[str, None] = field(default_factory=dict)  # Not yet pointed at the group.


@dataclass(slots=True)
class _Trouble:
    failures: int
    message: str
    retry_at: float


class PodGroupController(Controller):
    def __init__(
        self,
        watches: Watches,
        writer: Writer,
        lease: Election,
        scheduler_names: Collection[str],
        default_queue: str,
    ) -> None:
        self._writer = writer
        self._lease = lease
        self._scheduler_names = scheduler_names
        self._default_queue = default_queue
        self._loop = ReconcileLoop(self._reconcile, self._take_over, watches, lease)
        # Everything is filed under the key of the PodGroup, whether or not that exists.
        self._members: dict[Key, _Members] = {}
        self._owners: dict[Key, Workload] = {}
        self._homes: dict[str, Key] = {}  # By the pod's UID.
        self._writing: dict[Key, bool] = {}  # With whether it has been woken since.
        self._troubles: dict[Key, _Trouble] = {}

        self._groups = watches.subscribe(POD_GROUP, self._on_groups)
        watches.subscribe(POD, self._on_pods)
        for kind in WORKLOADS:
            watches.subscribe(kind, self._on_owners)
        watches.subscribe(QUEUE, self._on_queues)
        watches.subscribe(NAMESPACE_QUEUE, self._on_queues)

    def _on_pods(self, updates: list[Update[Pod]]) -> None:
        for update in updates:
            metadata = update.object.metadata
            named = metadata.annotations.get(GROUP_NAME)
            if not named or named.startswith(GROUP_PREFIX) or metadata.uid in self._homes:
                self._file(update, named)

    def _file(self, update: Update[Pod], named: str | None) -> None:
        pod, home = update.object, None
        uid = pod.metadata.uid
        live = not (update.deleted or pod.metadata.deletion_timestamp or pod.status.finished)
        if live and pod.spec.scheduler_name in self._scheduler_names:
            name = group_name(pod)
            home = (pod.metadata.namespace, name) if not named or named == name else None
        former = self._homes.pop(uid, None)
        if former and former != home:
            members = self._members[former]
            del members.pods[uid]
            members.waiting.pop(uid, None)
            if not members.pods:
                del self._members[former]
                self._troubles.pop(former, None)
        if home is None:
            return
        self._homes[uid] = home
        members = self._members.get(home) or self._members.setdefault(home, _Members())
        before, members.pods[uid] = members.pods.get(uid), pod
        if named:
            members.waiting.pop(uid, None)
        elif before is None or before.metadata.annotations != pod.metadata.annotations:
            members.waiting[uid] = None
            self._loop.wake(home)

    def _on_owners(self, updates: list[Update[Workload]]) -> None:
        for update in updates:
            owner, old = update.object, update.old
            key = owner.metadata.namespace, GROUP_PREFIX + owner.metadata.uid
            if update.deleted:
                del self._owners[key]
                continue
            self._owners[key] = owner
            edited = not old or (old.spec, old.metadata.annotations) != (
                owner.spec,
                owner.metadata.annotations,
            )
            if edited and (key in self._members or key in self._groups):
                self._loop.wake(key)

    def _on_groups(self, updates: list[Update[PodGroup]]) -> None:
        for update in updates:
            if update.deleted or update.old is None:
                key = update.object.metadata.key
                if key in self._members or key in self._owners:
                    self._loop.wake(key)

    def _on_queues(self, updates: Sequence[Update[Queue] | Update[NamespaceQueue]]) -> None:
        """A group that was refused for its queue need not sit out its pause."""
        if self._troubles and any(not each.old or each.old.state != each.object.state for each in updates):
            for key, trouble in self._troubles.items():
                trouble.retry_at = 0.0
                self._loop.wake(key)

    def _take_over(self) -> Iterable[Key]:
        self._troubles.clear()
        for members in self._members.values():
            members.waiting = {
                uid: None for uid, pod in members.pods.items() if not pod.metadata.annotations.get(GROUP_NAME)
            }
        return [*self._members, *(self._owners.keys() & self._groups.keys())]

    def _reconcile(self, key: Key, now: float) -> None:
        if key in self._writing:
            self._writing[key] = True
            return
        if (trouble := self._troubles.get(key)) and now < trouble.retry_at:
            self._loop.wake_at(key, trouble.retry_at)
            return
        members = self._members.get(key) or _Members()
        waiting = [members.pods[uid] for uid in members.waiting]
        newest = max(waiting or members.pods.values(), key=lambda pod: pod.metadata.created, default=None)
        plan = plan_group(newest, self._owners.get(key), self._groups.get(key), self._default_queue)
        if plan.write:
            self._writing[key] = False
            self._writer.submit(
                [plan.write], Lane.URGENT, self._lease, done=partial(self._written, key, newest)
            )
        elif not members.pods:
            self._troubles.pop(key, None)
        if plan.adopt:
            members.waiting.clear()
            for pod in waiting:
                self._writer.submit(
                    [adoption(pod)], Lane.URGENT, self._lease, done=partial(self._adopted, key, pod)
                )

    def _written(self, key: Key, pod: Pod | None, outcome: Outcome) -> None:
        if self._writing.pop(key):
            self._loop.wake(key)
        if isinstance(outcome, ClusterError):
            self._failed(key, pod, outcome)
        else:
            self._troubles.pop(key, None)

    def _adopted(self, key: Key, pod: Pod, outcome: Outcome) -> None:
        uid = pod.metadata.uid
        if not isinstance(outcome, ClusterError) or self._homes.get(uid) != key:
            return
        if not self._members[key].pods[uid].metadata.annotations.get(GROUP_NAME):
            self._members[key].waiting[uid] = None
            self._failed(key, pod, outcome)

    def _failed(self, key: Key, pod: Pod | None, error: ClusterError) -> None:
        now = time.time()
        if error.overtaken:
            self._loop.wake_at(key, now + backoff(3))
            return
        trouble = self._troubles.setdefault(key, _Trouble(0, "", 0.0))
        if now >= trouble.retry_at:  # The refusals of one attempt count once.
            trouble.failures += 1
            trouble.retry_at = now + backoff(trouble.failures)
        self._loop.wake_at(key, trouble.retry_at)
        if pod is None:
            logger.warning("Cannot delete PodGroup %s: %s", "/".join(key), error)
        message = f"Cannot put the pod into PodGroup {key[1]}, and will try again: {error}"
        if pod and message != trouble.message:
            trouble.message = message
            warning = event(
                POD, pod.metadata, "Warning", "PodGroupError", message, source=EVENT_SOURCE, now=now
            )
            self._writer.submit([warning], Lane.EVENT, self._lease)
