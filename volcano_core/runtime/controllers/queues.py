"""Runs the Queue and NamespaceQueue controllers, which share one tree and one count of PodGroups.

A queue is reconciled by itself, at a fixed cost. What depends on the whole tree (who fits, who is invalid)
is worked out in a review, which only an edit to some queue brings about.
"""

import logging
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TypeVar

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from volcano_core.admission.queue_tree import QueueTree
from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.namespace_queue_review import Places, Verdict, review
from volcano_core.controllers.namespace_queues import plan_namespace_queue, stored_places
from volcano_core.controllers.queue_counts import COUNTERS, PodGroupCounts
from volcano_core.controllers.queue_warnings import fault_warning, queue_fault
from volcano_core.controllers.queues import (
    COMMAND_PATIENCE_SECONDS,
    commanded_queue,
    discard,
    plan_queue,
)
from volcano_core.objects.jobs import Command
from volcano_core.objects.kinds import COMMAND, EVENT, POD_GROUP
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.queues import AnyQueue, NamespaceQueue, Queue, QueueState
from volcano_core.objects.writes import Create, Patch, Write
from volcano_core.runtime.queues_by_id import follow_queues
from volcano_core.runtime.reconcile import Controller, Election, ReconcileLoop, backoff
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Outcome, Writer

logger = logging.getLogger(__name__)

T = TypeVar("T")

_REVIEW = "/"  # A key that is no queue's id.
_REVIEW_REST = 10  # After a review, rest this many times as long as it took.
_STATUS_PERIOD_SECONDS = 1.0


class QueueController(Controller):
    def __init__(self, watches: Watches, writer: Writer, lease: Election) -> None:
        self._writer = writer
        self._lease = lease
        self._loop = ReconcileLoop(self._reconcile, self._take_over, watches, lease)
        self._children: dict[str, dict[str, None]] = {}
        self._commands: dict[str, dict[str, Command]] = {}  # By Queue, then by UID.
        self._counts = PodGroupCounts()

        self._verdicts: dict[str, Verdict] = {}
        self._places: Places = {}
        self._edited: dict[str, Queue] = {}  # Since the last review.
        self._faults: dict[str, tuple[str, str]] = {}  # Those reported.

        self._writing: set[str] = set()
        self._failures: dict[str, int] = {}
        self._not_before: dict[str, float] = {}  # On the monotonic clock.

        self._queues = follow_queues(watches, self._on_queues)
        watches.subscribe(POD_GROUP, self._on_pod_groups)
        watches.subscribe(COMMAND, self._on_commands)

    def collect(self) -> Iterator[Metric]:
        counts = {id: self._counts.of(id) for id in list(self._queues)}
        for counter in COUNTERS:
            family = GaugeMetricFamily(
                f"volcano_queue_pod_group_{counter}_count",
                f"The number of {counter} PodGroups in the queue",
                labels=["queue_name"],
            )
            for id, count in counts.items():
                family.add_metric([id], count[counter])
            yield family

    def _on_queues(self, updates: list[Update[AnyQueue]]) -> None:
        for update in updates:
            queue, old = update.object, update.old
            id = queue.id
            if old:
                _remove(self._children, old.parent_id or "", id)
            if update.deleted:
                for memory in (self._faults, self._failures, self._not_before):
                    memory.pop(id, None)
            else:
                self._children.setdefault(queue.parent_id or "", {})[id] = None
            if update.deleted or old is None or _shape(old) != _shape(queue):
                if isinstance(queue, Queue):
                    self._edited[id] = queue
                former_parent = [old.parent_id] if old and old.parent_id else []
                for key in (_REVIEW, *self._children.get(id, ()), *former_parent):
                    self._loop.wake(key)
            self._loop.wake(id)

    def _on_pod_groups(self, updates: list[Update[PodGroup]]) -> None:
        for update in updates:
            for id in self._counts.replace(update.old, None if update.deleted else update.object):
                queue = self._queues.get(id)
                if queue and (isinstance(queue, NamespaceQueue) or queue.state != QueueState.OPEN):
                    self._loop.wake(id)

    def _on_commands(self, updates: list[Update[Command]]) -> None:
        for update in updates:
            command = update.object
            if update.old and (name := commanded_queue(update.old)):
                _remove(self._commands, name, command.metadata.uid)
            taken = update.deleted or command.metadata.deletion_timestamp
            if not taken and (name := commanded_queue(command)):
                self._commands.setdefault(name, {})[command.metadata.uid] = command
                self._loop.wake(name)

    def _take_over(self) -> Iterable[str]:
        queues = self._queues.values()
        self._verdicts, self._faults = {}, {}
        self._places = stored_places(queue for queue in queues if isinstance(queue, NamespaceQueue))
        self._edited = {queue.id: queue for queue in queues if isinstance(queue, Queue)}
        return [_REVIEW, *self._queues, *self._commands]

    def _reconcile(self, key: str, now: float) -> None:
        if key in self._writing:
            return  # The reply wakes it.
        rest = self._not_before.get(key, 0) - time.monotonic()
        if key == _REVIEW:
            if rest > 0:
                self._loop.wake_at(key, now + rest)
            else:
                self._review(now)
            return
        queue = self._queues.get(key)
        commands = self._due_commands(key, now)
        writes = self._plan(queue, commands, now) if queue else []
        writes = discard(command for command in commands if not command.is_for(queue)) + writes
        paced = any(isinstance(write, Patch) and write.status for write in writes)
        if writes and rest > 0 and (paced or key in self._failures):
            self._loop.wake_at(key, now + rest)
        elif writes:
            self._writing.add(key)
            events = [write for write in writes if isinstance(write, Create) and write.kind is EVENT]
            done = partial(self._on_written, key, commands, events, paced)
            changes = [write for write in writes if write not in events]
            self._writer.submit(changes, Lane.URGENT if commands else Lane.STATUS, self._lease, done=done)

    def _due_commands(self, key: str, now: float) -> list[Command]:
        """Those for the Queue of that name, and those that have waited for theirs in vain."""
        due = []
        for command in self._commands.get(key, {}).values():
            deadline = command.metadata.created + COMMAND_PATIENCE_SECONDS
            if command.is_for(self._queues.get(key)) or deadline <= now:
                due.append(command)
            else:
                self._loop.wake_at(key, deadline)
        return due

    def _plan(self, queue: AnyQueue, commands: list[Command], now: float) -> list[Write]:
        if isinstance(queue, Queue):
            parent = self._queues.get(queue.parent_id or "")
            own = [command for command in commands if command.is_for(queue)]
            return plan_queue(queue, parent, own, empty=self._counts.is_empty(queue.id), now=now)
        verdict = self._verdicts.get(queue.id)
        if not verdict or (verdict.uid, verdict.generation) != (
            queue.metadata.uid,
            queue.metadata.generation,
        ):
            return []  # The review that is on its way wakes it.
        has_children = any(child != queue.id for child in self._children.get(queue.id, ()))
        return plan_namespace_queue(
            queue, verdict, self._counts.of(queue.id), has_children=has_children, now=now
        )

    def _on_written(
        self, key: str, commands: list[Command], events: list[Create], paced: bool, outcome: Outcome
    ) -> None:
        self._writing.discard(key)
        if isinstance(outcome, ClusterError):
            if not outcome.overtaken:
                logger.warning("Cannot update queue %s: %s", key, outcome)
            self._failures[key] = self._failures.get(key, 0) + 1
            self._not_before[key] = time.monotonic() + backoff(self._failures[key])
        else:
            self._failures.pop(key, None)
            for command in commands:
                _remove(self._commands, key, command.metadata.uid)
            for write in events:
                self._writer.submit([write], Lane.EVENT, self._lease)
            if paced:
                self._not_before[key] = time.monotonic() + _STATUS_PERIOD_SECONDS
        # Not at once: the watch has yet to bring back what was written, and wakes the key when it does.
        self._loop.wake_at(key, time.time() + backoff(1))

    def _review(self, now: float) -> None:
        started = time.monotonic()
        tree = QueueTree(self._queues)
        before, self._verdicts = self._verdicts, review(tree, self._places)
        self._places = {each.uid: each.generation for each in self._verdicts.values() if each.accepted}
        for id, verdict in self._verdicts.items():
            if verdict != before.get(id):
                self._loop.wake(id)
        for warning in self._warnings(tree, now):
            self._writer.submit([warning], Lane.EVENT, self._lease)
        self._not_before[_REVIEW] = started + (time.monotonic() - started) * (1 + _REVIEW_REST)

    def _warnings(self, tree: QueueTree, now: float) -> Iterator[Create]:
        edited, self._edited = self._edited, {}
        for id in {member.id for queue in edited.values() for member in tree.subtree(queue)}:
            if isinstance(queue := self._queues.get(id), Queue):
                reported = self._faults.pop(id, None)
                if fault := queue_fault(queue, tree):
                    self._faults[id] = fault
                    if fault != reported:
                        yield fault_warning(queue, *fault, now)


def _shape(queue: AnyQueue) -> tuple[object, ...]:
    """All that a review, or a neighbour, reads of a queue."""
    return queue.metadata.generation, queue.spec, queue.metadata.annotations, queue.state


def _remove(index: dict[str, dict[str, T]], group: str, member: str) -> None:
    members = index.get(group, {})
    members.pop(member, None)
    if not members:
        index.pop(group, None)
