"""The gangs that are due a turn, and the order in which they get it."""

import heapq
import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from sortedcontainers import SortedKeyList

from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.state import State
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import PODS
from volcano_core.quota.model import Rank, seniority
from volcano_core.quota.tree import QuotaQueue


class Line:
    """Gangs of one namespace in one queue, in job order."""

    def __init__(self) -> None:
        self._entries: SortedKeyList[tuple[Rank, Gang], Rank] = SortedKeyList(key=itemgetter(0))
        self._keys: dict[Gang, Rank] = {}

    def add(self, gang: Gang, key: Rank) -> None:
        self._keys[gang] = key
        self._entries.add((key, gang))

    def remove(self, gang: Gang) -> None:
        key = self._keys.pop(gang)
        if self._entries[0][1] is gang:  # As it mostly is, and then no search is needed.
            del self._entries[0]
        else:
            self._entries.remove((key, gang))

    def rank(self, gang: Gang) -> Rank:
        return self._keys[gang]

    @property
    def only(self) -> tuple[Rank, Gang] | None:
        """Its gang with the rank, if it has just one."""
        if len(self._keys) != 1:
            return None
        [(gang, key)] = self._keys.items()
        return key, gang

    @property
    def first_rank(self) -> Rank:
        return self._entries[0][0]

    def __getitem__(self, index: int) -> Gang:
        return self._entries[index][1]

    def __iter__(self) -> Iterator[Gang]:
        return (gang for _, gang in self._entries)

    def __contains__(self, gang: Gang) -> bool:
        return gang in self._keys

    def __len__(self) -> int:
        return len(self._keys)


@dataclass(eq=False)
class _Fork:
    """A branch of the quota model's tree or, below a queue, one namespace's line."""

    branch: Hashable = None
    line: tuple[QuotaQueue, str] | None = None
    below: dict[Hashable, "_Fork"] = field(default_factory=dict)
    heap: list[tuple[Rank, Rank, int, "_Fork"]] = field(default_factory=list)


class Agenda:
    def __init__(self, state: State, policies: Policies, *, admitting: bool) -> None:
        self._state = state
        self._policies = policies
        self._admitting = admitting
        self._order = itertools.count()
        self.lines: dict[tuple[QuotaQueue, str], Line] = {}
        self._line_of: dict[Gang, tuple[QuotaQueue, str]] = {}

    def __bool__(self) -> bool:
        return bool(self.lines)

    def add(self, gang: Gang, queue: QuotaQueue) -> None:
        where = self._line_of[gang] = (queue, gang.namespace)
        if where not in self.lines:
            self.lines[where] = Line()
        self.lines[where].add(gang, self._policies.of(queue).job_key(gang))

    def discard(self, gang: Gang) -> None:
        if where := self._line_of.pop(gang, None):
            self.lines[where].remove(gang)
            if not self.lines[where]:
                del self.lines[where]

    def turns(self) -> Iterator[Gang]:
        """Takes out the best gang of the best queue, again and again, reordering after each turn.

        Between two turns only the line that was just served may change.
        """
        top = _Fork()
        for where in self.lines:
            fork = top
            for branch in self._state.quota.route(where[0]):
                if branch not in fork.below:
                    fork.below[branch] = _Fork(branch)
                fork = fork.below[branch]
            fork.below[where] = _Fork(line=where)
        self._fill(top)
        while top.heap:
            path = [top]
            while path[-1].line is None:
                path.append(heapq.heappop(path[-1].heap)[-1])
            gang = self.lines[path[-1].line][0]
            self.discard(gang)
            yield gang
            for level in range(len(path) - 1, 0, -1):
                self._push(path[level - 1], path[level])

    def _fill(self, fork: _Fork) -> None:
        for child in fork.below.values():
            self._fill(child)
            self._push(fork, child)

    def _push(self, parent: _Fork, fork: _Fork) -> None:
        """`lead` rises to the top of the tree: a partly placed gang goes before all else, in any queue."""
        alone = len(parent.below) == 1  # Then its rank, which may take a water-fill, is not needed.
        quota = self._state.quota
        if fork.line:
            if fork.line not in self.lines:
                return
            queue, head = fork.line[0], self.lines[fork.line][0]
            policy = self._policies.of(queue)
            by_priority = quota.leaf_priority_first and policy.orders_queues
            lead: Rank = (not policy.partly_placed(head), -queue.standing if by_priority else 0)
            rank = () if alone else policy.full_job_key(head)
        elif fork.heap:
            lead = fork.heap[0][0]
            if alone:
                rank = ()
            elif self._policies.base.orders_queues:
                rank = quota.rank(fork.branch, self._admitting)
            else:
                rank = seniority(fork.branch) if isinstance(fork.branch, QuotaQueue) else ()
        else:
            return
        heapq.heappush(parent.heap, (lead, rank, next(self._order), fork))


def next_action(gang: Gang) -> Action | None:
    if gang.group is None or gang.foreign or gang.metadata.deletion_timestamp:
        return None
    if not gang.admitted:
        return Action.ENQUEUE
    if gang.waiting:
        only_best_effort = gang.pending.keys() == {PODS} and not gang.counts[Status.PIPELINED]
        return Action.BACKFILL if only_best_effort else Action.ALLOCATE
    # With no pods yet it can still be the head of a first-in, first-out queue.
    fifo = gang.queue and gang.queue.defined.spec.dequeue_strategy == "fifo"
    return Action.ALLOCATE if fifo and gang.phase is GroupPhase.INQUEUE and gang.missing else None
