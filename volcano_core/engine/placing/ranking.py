"""Finds a task's best node among all, recomputing only what has changed since its shape last asked."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from volcano_core.engine.config.policy import Policy
from volcano_core.engine.config.stages import Load, Verdict
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import ALL, Amounts, Mask, NodeState, Rows, Scores, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.objects.quantities import PODS
from volcano_core.quota.tree import QuotaQueue

_CACHED_SHAPES = 256
_ROW_BY_ROW = 3  # Up to this many changed nodes, scalars are quicker than arrays.
_SPARSE = 3  # Where fewer than one node in this many fits, picking those out is quicker than scoring all.
_REFUSED = -np.inf


@dataclass(slots=True)
class _Cached:
    eligible: Mask
    scores: Scores
    seen: int  # How far into the node table's log.


class Ranker:
    """Serves one policy, until the nodes or the queues change."""

    def __init__(self, state: State, policy: Policy) -> None:
        self._policy = policy
        self._table = state.table
        self._cached: OrderedDict[Hashable, _Cached] = OrderedDict()
        self._by_queue: dict[QuotaQueue, list[tuple[str, Verdict]]] = {}

    def best(self, task: Task, when: When, within: Mask | None = None) -> NodeState | None:
        """Ties go to the first name."""
        if not len(self._table):
            return None
        scores = self.ranked(task, when, within)
        row = scores.argmax()
        return self._table.nodes[row] if scores[row] > _REFUSED else None

    def ranked(self, task: Task, when: When, within: Mask | None = None) -> Scores:
        """`scores` with the preferences added."""
        scores = self.scores(task, when, within)
        of_plugins = (plugin.preferences(task) for plugin in self._policy.preferrers)
        asked = () if task.shape.obstacle else task.shape.needs
        for preferences in chain(of_plugins, [ledger.preferences(task, when) for ledger in asked]):
            for given, weight, scale in preferences:
                raw = given(scores > _REFUSED) if callable(given) else given
                if scale:
                    among = raw[scores > _REFUSED]
                    if not among.size or (low := among.min()) == (high := among.max()):
                        continue
                    raw = scale(raw, low, high)
                scores = scores + raw * (100 * weight)
        return scores

    def allows(self, task: Task, node: NodeState, when: When) -> bool:
        return (
            node.row >= 0
            and node.has_room(task.shape.request, when)
            and bool(self.eligible(task.shape, task.queue)[node.row])
            and not any(verdict.refused[node.row] for _, verdict in self.task_verdicts(task, when))
        )

    def scores(self, task: Task, when: When, within: Mask | None = None) -> Scores:
        """The load scores, and minus infinity where the task cannot go. Not the caller's to change."""
        scores = self._load_scores(task.shape, task.queue, when)
        for _, verdict in self.task_verdicts(task, when):
            scores = np.where(verdict.refused, _REFUSED, scores)
        return scores if within is None else np.where(within, scores, _REFUSED)

    def eligible(self, shape: Shape, queue: QuotaQueue) -> Mask:
        """The nodes that would take the shape if they had room, and other pods did not matter."""

        def compute() -> Mask:
            mask = np.ones(len(self._table), bool)
            for _, verdict in self.fixed_verdicts(shape, queue):
                mask &= ~verdict.refused
            return mask

        return self._table.remember((self, shape.constraints, self._site(queue)), compute)

    def slots(self, shape: Shape, queue: QuotaQueue, when: When | None) -> Amounts:
        """At most how many pods of the shape each node can take; with no `when`, if it were empty."""
        slots = self.eligible(shape, queue) * np.int64(2**31)
        for resource, amount in shape.request.items():
            np.minimum(slots, self.room(resource, when) // amount, out=slots)
        return slots.clip(min=0)

    def capacity(self, shape: Shape, queue: QuotaQueue) -> int:
        """How many pods of the shape the empty cluster could hold."""
        return self._table.remember(
            (self, shape.size, self._site(queue)), lambda: int(self.slots(shape, queue, None).sum())
        )

    def task_verdicts(self, task: Task, when: When) -> Iterator[tuple[str, Verdict]]:
        for plugin in self._policy.task_filters:
            for verdict in plugin.filter_for_task(task, when):
                yield plugin.name, verdict
        if obstacle := task.shape.obstacle:
            yield obstacle.ledger, Verdict(np.ones(len(self._table), bool), obstacle.reason)
            return
        for ledger in task.shape.needs:
            for verdict in ledger.verdicts(task, when):
                yield ledger.name, verdict

    def rejections(self, task: Task, when: When) -> list[Rejection]:
        if obstacle := task.shape.obstacle:
            return [Rejection(obstacle.ledger, obstacle.reason)]
        return self.shape_rejections(task.shape, task.queue, when, self.task_verdicts(task, when))

    def shape_rejections(
        self,
        shape: Shape,
        queue: QuotaQueue,
        when: When | None = None,
        verdicts: Iterable[tuple[str, Verdict]] = (),
    ) -> list[Rejection]:
        """A node counts for the first kind of rule that refuses it, and for every resource that it lacks."""
        if not len(self._table):
            return [Rejection("resources", "the cluster has no nodes for this scheduler", (Change.NODES,))]
        found: dict[str, Rejection] = {}
        left = np.ones(len(self._table), bool)

        def count(plugin: str, verdict: Verdict) -> None:
            if nodes := int(np.count_nonzero(left & verdict.refused)):
                earlier = found.get(verdict.reason) or Rejection(plugin, verdict.reason, (Change.NODES,))
                wakes, nodes = earlier.wakes + verdict.wakes, nodes + (earlier.nodes or 0)
                found[verdict.reason] = replace(earlier, wakes=wakes, nodes=nodes)
                left[verdict.refused] = False

        for plugin, verdict in self.fixed_verdicts(shape, queue):
            count(plugin, verdict)
        candidates = left.copy()
        for resource, amount in shape.request.items():
            room = self.room(resource, when)
            lacking = candidates & (room < amount)
            if nodes := int(np.count_nonzero(lacking)):
                reason = "node(s) pod number exceeded" if resource == PODS else f"Insufficient {resource}"
                missing = amount - int(room[lacking].max())
                wakes = (Change.NODES, Change.ROOM)
                found[reason] = Rejection(
                    "resources", reason, wakes, resource=resource, missing=missing, nodes=nodes
                )
                left &= ~lacking
        for plugin, verdict in verdicts:
            count(plugin, verdict)
        return list(found.values())

    def room(self, resource: str, when: When | None) -> Amounts:
        column = self._table.column(resource)
        return column.allocatable if when is None else column.free[when]

    def _site(self, queue: QuotaQueue) -> QuotaQueue | None:
        """Queues without rules of their own share their caches."""
        return queue if self._queue_verdicts(queue) else None

    def _queue_verdicts(self, queue: QuotaQueue) -> list[tuple[str, Verdict]]:
        if queue not in self._by_queue:
            self._by_queue[queue] = [
                (plugin.name, verdict)
                for plugin in self._policy.queue_filters
                for verdict in plugin.filter_for_queue(queue)
                if verdict.refused.any()
            ]
        return self._by_queue[queue]

    def fixed_verdicts(self, shape: Shape, queue: QuotaQueue) -> Iterator[tuple[str, Verdict]]:
        for plugin in self._policy.node_filters:
            for verdict in plugin.filter_nodes(shape.constraints):
                yield plugin.name, verdict
        yield from self._queue_verdicts(queue)

    def _load_scores(self, shape: Shape, queue: QuotaQueue, when: When) -> Scores:
        table, key = self._table, (shape.size, self._site(queue), when)
        now_seen = table.log_start + len(table.log)
        cached = self._cached.get(key)
        if cached is None or cached.seen < max(table.log_start, now_seen - _ROW_BY_ROW - len(table) // 10):
            eligible = self.eligible(shape, queue)
            cached = self._cached[key] = _Cached(eligible, self._score(shape, eligible, when, ALL), now_seen)
            if len(self._cached) > _CACHED_SHAPES:
                self._cached.popitem(last=False)
        elif cached.seen < now_seen:
            changed = set(table.log[cached.seen - table.log_start :])
            if len(changed) > _ROW_BY_ROW:
                rows = np.fromiter(changed, np.intp)
                cached.scores[rows] = self._score(shape, cached.eligible, when, rows)
            else:
                for row in changed:
                    fits = cached.eligible[row] and table.nodes[row].has_room(shape.request, when)
                    cached.scores[row] = self._load_score(shape, row) if fits else _REFUSED
            cached.seen = now_seen
        self._cached.move_to_end(key)
        return cached.scores

    def _score(self, shape: Shape, eligible: Mask, when: When, rows: Rows) -> Scores:
        fits = eligible[rows].copy()
        for resource, amount in shape.request.items():
            fits &= self._table.column(resource).free[when][rows] >= amount
        if np.count_nonzero(fits) * _SPARSE > len(fits):
            return np.where(fits, self._load_score(shape, rows), _REFUSED)
        scores, fitting = np.full(len(fits), _REFUSED), np.flatnonzero(fits)
        if fitting.size:
            scores[fitting] = self._load_score(
                shape, rows[fitting] if isinstance(rows, np.ndarray) else fitting
            )
        return scores

    def _load_score(self, shape: Shape, rows: Rows) -> Any:
        load = Load(self._table, shape, rows)
        return sum([scorer.score_load(load) for scorer in self._policy.load_scorers], 0.0)
