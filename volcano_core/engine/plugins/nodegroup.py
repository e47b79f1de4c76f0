"""Ties queues to groups of nodes, and limits what a queue takes from each group."""

from collections.abc import Iterator

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference, Verdict
from volcano_core.engine.model.gangs import LEAVING, Task
from volcano_core.engine.model.nodes import Mask, NodeState, Scores, When
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Eased
from volcano_core.objects.quantities import Resources, add
from volcano_core.objects.queues import Queue, QueueAffinity, nodegroup_limits
from volcano_core.objects.selectors import Clause
from volcano_core.quota.tree import QuotaQueue

GROUP_LABEL = "volcano.sh/nodegroup-name"


class NodeGroup(Plugin):
    name = "nodegroup"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._inherits = arguments.hierarchy
        self._strict = arguments.flag("strict", True)
        self._ordered = arguments.flag("enablePreferredOrder", False)
        # Filled with the cached verdicts, and so renewed whenever a node or a queue changes.
        self._limits: dict[QuotaQueue, dict[str, Resources]] = {}
        self._scores: dict[QuotaQueue, Scores] = {}
        self._used: dict[tuple[QuotaQueue, str], Resources] = {}
        self._counted: dict[Task, tuple[QuotaQueue, str]] = {}
        state.observers.append(self._count)

    def filter_for_queue(self, queue: QuotaQueue) -> Iterator[Verdict]:
        labelled = self.state.table.matching((Clause(GROUP_LABEL, "Exists"),))
        self._scores.pop(queue, None)
        try:
            self._set_limits(queue, nodegroup_limits(queue.defined))
        except ValueError:
            yield Verdict(np.ones_like(labelled), "node group resource limit annotation invalid")
        rules = self._rules(queue)
        if rules or self._strict:
            yield Verdict(~labelled, "node group label not found")
        if rules is None:
            yield Verdict(labelled, "node group affinity not specified")
            return
        likes, dislikes = rules.node_group_affinity, rules.node_group_anti_affinity
        allowed = {*likes.required, *likes.preferred, *dislikes.preferred} - set(dislikes.required)
        yield Verdict(labelled & ~self._in(*allowed), "node does not satisfy the node group affinity")
        scores = 100.0 * self._in(*likes.required)
        for place, group in enumerate(dict.fromkeys(likes.preferred)):
            scores += self._in(group) * (50 * (1 - place / len(likes.preferred)) if self._ordered else 50)
        self._scores[queue] = np.where(self._in(*dislikes.preferred), -1, scores) / 100

    def filter_for_task(self, task: Task, when: When) -> Iterator[Verdict]:
        if not (self._limits and task.gang and (queue := task.gang.queue)):
            return
        for group, limits in self._limits.get(queue, {}).items():
            used, request = self._used.get((queue, group), {}), task.shape.request
            over = [
                name for name, limit in limits.items() if used.get(name, 0) + request.get(name, 0) > limit
            ]
            if over:
                wakes = (Eased(queue, over[0]), Change.QUOTAS)
                yield Verdict(self._in(group), "node group resource limit exceeded", wakes)

    def preferences(self, task: Task) -> Iterator[Preference]:
        if self._scores and task.gang and task.gang.queue in self._scores:
            yield Preference(self._scores[task.gang.queue], 1)

    def _rules(self, queue: QuotaQueue) -> QueueAffinity | None:
        for each in queue.path if self._inherits else (queue,):
            if isinstance(each.source, Queue) and each.source.spec.affinity not in (None, QueueAffinity()):
                return each.source.spec.affinity
        return None

    def _in(self, *groups: str) -> Mask:
        return self.state.table.matching((Clause(GROUP_LABEL, "In", frozenset(groups)),))

    def _set_limits(self, queue: QuotaQueue, limits: dict[str, Resources]) -> None:
        for task in [task for task, (owner, _) in self._counted.items() if owner is queue]:
            add(self._used[self._counted.pop(task)], task.shape.request, -1)
        self._limits.pop(queue, None)
        if limits:
            self._limits[queue] = limits
            for gang in self.state.gangs_in.get(queue, ()):
                for task in gang.tasks.values():
                    if task.node and task.status not in LEAVING:
                        self._count(task, task.node, 1)

    def _count(self, task: Task, node: NodeState, sign: int) -> None:
        if sign < 0:
            if task in self._counted:
                add(self._used[self._counted.pop(task)], task.shape.request, -1)
        elif task.gang and (queue := task.gang.queue) and queue in self._limits and node.node:
            key = self._counted[task] = (queue, node.node.metadata.labels.get(GROUP_LABEL, ""))
            add(self._used.setdefault(key, {}), task.shape.request)
