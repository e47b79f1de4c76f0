"""Places a set of tasks all together, or not at all."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from volcano_core.engine.gangs import Status, Task
from volcano_core.engine.nodes import Mask, NodeState, When
from volcano_core.engine.ranking import Ranker
from volcano_core.engine.rejections import Refusal
from volcano_core.engine.shapes import Shape
from volcano_core.engine.state import State
from volcano_core.engine.transaction import Transaction

# Packing mixed sizes is NP-hard, so the searches stop after this many steps beyond one pass.
_EXTRA_STEPS = 2000
_BRANCHES = 8
_PLACED_AS = {When.NOW: Status.BINDING, When.SOON: Status.PIPELINED}


class Placer:
    """A method that fails leaves the transaction as it found it, unless it says otherwise."""

    def __init__(self, state: State, ranker: Ranker, transaction: Transaction) -> None:
        self._state = state
        self.ranker = ranker
        self.transaction = transaction

    def place(self, tasks: Sequence[Task], when: When, held: Mapping[Task, NodeState]) -> Refusal | None:
        """On the nodes that were held for them, or by the scores, or failing that in any way that works."""
        mark = self.transaction.mark()
        tasks = self.hardest_first(tasks)
        if held and self._place_as_held(tasks, held, when):
            return None
        stuck = self.greedily(tasks, when)
        if not stuck:
            return None
        one_of_each = {task.shape: task for task in reversed(stuck)}
        rejections = {
            r.reason: r for task in one_of_each.values() for r in self.ranker.rejections(task, when)
        }
        refusal = Refusal(
            tuple(rejections.values()),
            frozenset(task.shape for task in tasks),
            stuck[0].pod.metadata.name,
            {task.uid: task.node.name for task in tasks if task.node},
        )
        self.transaction.undo(mark)
        worth_searching = len(refusal.shapes) > 1 or tasks[0].shape.relations.together
        if refusal.fitted and worth_searching and self._might_fit(tasks, when):
            for within in self._domains(tasks, when):
                if not self.greedily(tasks, when, within):
                    return None
                self.transaction.undo(mark)
            if len(refusal.shapes) > 1 and self._search(tasks, when):
                return None
        return refusal

    def greedily(self, tasks: Sequence[Task], when: When, within: Mask | None = None) -> list[Task]:
        """Places what it can, and returns the rest."""
        while True:
            stuck: list[Task] = []
            refused: set[Shape] = set()
            for task in tasks:
                if task.shape not in refused and (node := self.ranker.best(task, when, within)):
                    self.put(task, node, when)
                else:
                    refused.add(task.shape)
                    stuck.append(task)
            # A task may have been waiting for the company, or the balance, that later ones have brought.
            if len(stuck) == len(tasks) or not any(
                s.relations.together or s.relations.spreads for s in refused
            ):
                return stuck
            tasks = stuck

    def put(self, task: Task, node: NodeState, when: When) -> None:
        self.transaction.move(task, _PLACED_AS[when], node)

    def _might_fit(self, tasks: Sequence[Task], when: When) -> bool:
        """A quick bound: False is certain."""
        wanted = Counter(task.shape for task in tasks)
        return all(self.ranker.slots(shape, tasks[0].queue, when).sum() >= n for shape, n in wanted.items())

    def could_ever_fit(self, tasks: Sequence[Task]) -> bool:
        wanted = Counter(task.shape for task in tasks)
        return all(self.ranker.capacity(shape, tasks[0].queue) >= count for shape, count in wanted.items())

    def hardest_first(self, tasks: Sequence[Task]) -> Sequence[Task]:
        shapes = {task.shape for task in tasks}
        if len(shapes) == 1:
            return tasks
        choices = {shape: self.ranker.capacity(shape, tasks[0].queue) for shape in shapes}
        sizes = {shape: self._state.share_of_cluster(shape.request) for shape in shapes}
        return sorted(tasks, key=lambda task: (choices[task.shape], -sizes[task.shape]))

    def _place_as_held(self, tasks: Sequence[Task], held: Mapping[Task, NodeState], when: When) -> bool:
        mark = self.transaction.mark()
        for task in sorted(tasks, key=_seeks_company):
            if task not in held or not self.ranker.allows(task, held[task], when):
                self.transaction.undo(mark)
                return False
            self.put(task, held[task], when)
        return True

    def _domains(self, tasks: Sequence[Task], when: When) -> Iterator[Mask]:
        """For tasks that must share a domain, such as a zone: those that are large enough, smallest first."""
        seeker = next((task for task in tasks if task.shape.relations.together), None)
        if seeker is None:
            return
        codes = self._state.table.labels(seeker.shape.relations.together[0].topology_key).codes
        room = np.bincount(codes, self.ranker.slots(seeker.shape, seeker.queue, when))
        large_enough = np.flatnonzero(room >= sum(task.shape is seeker.shape for task in tasks))
        ordered = large_enough[np.argsort(room[large_enough], kind="stable")]
        # The tightest waste least, and the roomiest are likeliest to hold the other shapes too.
        each_end = max(_EXTRA_STEPS // len(tasks), _BRANCHES) // 2
        for code in dict.fromkeys([*ordered[:each_end], *ordered[::-1][:each_end]]):
            if code:
                yield codes == code

    def _search(self, tasks: Sequence[Task], when: When) -> bool:
        """Depth first, trying each task's tightest nodes first."""
        tasks = sorted(tasks, key=_seeks_company)
        start = self.transaction.mark()
        trail = [(start, self._tightest(tasks[0], when))]
        for _ in range(len(tasks) + _EXTRA_STEPS):
            if not trail:
                break
            mark, nodes = trail[-1]
            self.transaction.undo(mark)
            if (node := next(nodes, None)) is None:
                trail.pop()
                continue
            self.put(tasks[len(trail) - 1], node, when)
            if len(trail) == len(tasks):
                return True
            trail.append((self.transaction.mark(), self._tightest(tasks[len(trail)], when)))
        self.transaction.undo(start)
        return False

    def _tightest(self, task: Task, when: When) -> Iterator[NodeState]:
        table = self._state.table
        rows = np.flatnonzero(np.isfinite(self.ranker.scores(task, when)))
        room = np.zeros(len(rows))
        for resource in task.shape.request:
            room += table.column(resource).free[when][rows] / table.total.get(resource, 1)
        if len(rows) > _BRANCHES:
            # Among many nodes, those with equal room are very likely interchangeable.
            chosen = np.unique(room, return_index=True)[1]
        else:
            chosen = np.argsort(room, kind="stable")
        return iter([table.nodes[row] for row in rows[chosen[:_BRANCHES]]])


def _seeks_company(task: Task) -> bool:
    return bool(task.shape.relations.together)
