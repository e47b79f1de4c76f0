"""Places a set of tasks all together, or not at all."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from volcano_core.engine.model.gangs import Status, Task
from volcano_core.engine.model.nodes import Mask, NodeState, When
from volcano_core.engine.model.state import State
from volcano_core.engine.model.transaction import Transaction
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.waiting.rejections import Refusal, merged

# Packing mixed sizes is NP-hard, so one turn's searches stop after this many steps beyond one pass each.
_EXTRA_STEPS = 500
_BRANCHES = 8
_PLACED_AS = {When.NOW: Status.BINDING, When.SOON: Status.PIPELINED}


class Placer:
    """A method that fails leaves the transaction as it found it, unless it says otherwise."""

    def __init__(self, state: State, ranker: Ranker, transaction: Transaction) -> None:
        self._state = state
        self.ranker = ranker
        self.transaction = transaction
        self.renew_steps()

    def renew_steps(self) -> None:
        self._extra_steps = _EXTRA_STEPS

    def place(self, tasks: Sequence[Task], when: When, held: Mapping[Task, NodeState]) -> Refusal | None:
        """On the nodes that were held for them, or by the scores, or failing that in any way that works."""
        mark = self.transaction.mark()
        tasks = self.hardest_first(tasks)
        if held and self._place_as_held(tasks, held, when):
            return None
        stuck = self.greedily(tasks, when)
        if not stuck:
            return None
        refusal = Refusal(
            merged(r for task in self._one_of_each(stuck) for r in self.ranker.rejections(task, when)),
            frozenset(task.shape for task in tasks),
            stuck[0].pod.metadata.name,
            {task.uid: task.node.name for task in tasks if task.node},
        )
        self.transaction.undo(mark)
        return None if refusal.fitted and self._by_searching(tasks, when) else refusal

    def greedily(self, tasks: Sequence[Task], when: When, within: Mask | None = None) -> list[Task]:
        """Places what it can, and returns the rest."""
        kind = self._kind
        while True:
            stuck: list[Task] = []
            refused: set[Hashable] = set()
            for task in tasks:
                if not (refused and kind(task) in refused) and (node := self.ranker.best(task, when, within)):
                    self.put(task, node, when)
                else:
                    refused.add(kind(task))
                    stuck.append(task)
            # A task may have been waiting for the company, or the balance, that later ones have brought.
            if len(stuck) == len(tasks) or not any(map(depends_on_order, stuck)):
                return stuck
            tasks = stuck

    def _kind(self, task: Task) -> Hashable:
        return self._state.census.kind(task)

    def _one_of_each(self, tasks: Sequence[Task]) -> list[Task]:
        return list({self._kind(task): task for task in reversed(tasks)}.values())

    def put(self, task: Task, node: NodeState, when: When) -> None:
        self.transaction.move(task, _PLACED_AS[when], node)

    def could_ever_fit(self, tasks: Sequence[Task]) -> bool:
        wanted = Counter(task.shape for task in tasks)
        return all(
            not shape.obstacle and self.ranker.capacity(shape, tasks[0].queue) >= count
            for shape, count in wanted.items()
        )

    def hardest_first(self, tasks: Sequence[Task]) -> Sequence[Task]:
        shapes = {task.shape: index for index, task in enumerate(tasks)}
        if len(shapes) == 1:
            return tasks
        choices = {shape: self.ranker.capacity(shape, tasks[0].queue) for shape in shapes}
        sizes = {shape: self._state.share_of_cluster(shape.request) for shape in shapes}
        return sorted(tasks, key=lambda task: (choices[task.shape], -sizes[task.shape], shapes[task.shape]))

    def _place_as_held(self, tasks: Sequence[Task], held: Mapping[Task, NodeState], when: When) -> bool:
        mark = self.transaction.mark()
        for task in sorted(tasks, key=self._company_first):
            if task not in held or not self.ranker.allows(task, held[task], when):
                self.transaction.undo(mark)
                return False
            self.put(task, held[task], when)
        return True

    def _by_searching(self, tasks: Sequence[Task], when: When) -> bool:
        relations = tasks[0].shape.relations
        # For pods that are all alike and have one such rule at most, the greedy way is the best there is.
        intricate = len(self._one_of_each(tasks)) > 1 or len(relations.apart) + len(relations.spreads) > 1
        if not (intricate or relations.together) or not self._might_fit(tasks, when):
            return False
        mark = self.transaction.mark()
        for within in self._domains(tasks, when):
            if not self.greedily(tasks, when, within):
                return True
            self.transaction.undo(mark)
        tasks = sorted(tasks, key=self._company_first)
        return intricate and (self._search(tasks, when, tight=True) or self._search(tasks, when, tight=False))

    def _might_fit(self, tasks: Sequence[Task], when: When) -> bool:
        """A quick bound: False is certain."""
        usable = np.zeros(len(self._state.table), bool)
        asked: dict[str, Counter[int]] = {}  # How many pods ask for each amount of each resource.
        for shape, count in Counter(task.shape for task in tasks).items():
            slots = self.ranker.slots(shape, tasks[0].queue, when)
            if slots.sum() < count:
                return False
            usable |= slots > 0
            for resource, amount in shape.request.items():
                asked.setdefault(resource, Counter())[amount] += count
        for resource, amounts in asked.items():
            room = self.ranker.room(resource, when)[usable].clip(min=0)
            pods = total = 0
            # The pods of at least each size need a place of that size each, on nodes that have one.
            for amount, count in sorted(amounts.items(), reverse=True):
                pods, total = pods + count, total + amount * count
                if (room // amount).sum(dtype=object) < pods or room[room >= amount].sum(
                    dtype=object
                ) < total:
                    return False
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

    def _search(self, tasks: Sequence[Task], when: When, *, tight: bool) -> bool:
        """Depth first, trying each task's tightest nodes first, or its roomiest."""
        kinds = [self._kind(task) for task in tasks]
        start = self.transaction.mark()
        trail = [_Level(start, self._nodes_to_try(tasks[0], when, tight, []), [])]
        self._extra_steps += len(tasks)
        while trail and self._extra_steps:
            level, depth = trail[-1], len(trail)
            self.transaction.undo(level.mark)
            if (row := next(level.untried, None)) is None:
                trail.pop()
                continue
            self._extra_steps -= 1
            level.excluded.append(row)
            self.put(tasks[depth - 1], self._state.table.nodes[row], when)
            if depth == len(tasks):
                return True
            # Where a task has led nowhere, the next one like it would only repeat that.
            alike = kinds[depth] == kinds[depth - 1] and not depends_on_order(tasks[depth])
            excluded = level.excluded[:-1] if alike else []
            untried = self._nodes_to_try(tasks[depth], when, tight, excluded)
            trail.append(_Level(self.transaction.mark(), untried, excluded))
        self.transaction.undo(start)
        return False

    def _nodes_to_try(self, task: Task, when: When, tight: bool, excluded: list[int]) -> Iterator[int]:
        fits = np.isfinite(self.ranker.scores(task, when))
        fits[excluded] = False
        rows = np.flatnonzero(fits)
        room = np.zeros(len(rows))
        for resource in task.shape.request:
            room += self.ranker.room(resource, when)[rows] / float(self._state.table.total.get(resource, 1))
        room = room if tight else -room
        if len(rows) > _BRANCHES:
            # Among many nodes, those with equal room are very likely interchangeable.
            chosen = np.unique(room, return_index=True)[1]
        else:
            chosen = np.argsort(room, kind="stable")
        return map(int, rows[chosen[:_BRANCHES]])

    def _company_first(self, task: Task) -> tuple[bool, bool]:
        """Those that need no company, then those that can be their own."""
        together = task.shape.relations.together
        return bool(together), bool(together) and not self._state.census.selects(together[0].selection, task)


class _Level(NamedTuple):
    """One task in a search."""

    mark: int
    untried: Iterator[int]
    excluded: list[int]  # Rows that have been tried, ending with the present one.


def depends_on_order(task: Task) -> bool:
    return bool(task.shape.relations.together or task.shape.relations.spreads)
