"""The victim search for a gang with topology rules: one domain at a time, the cheapest to clear first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from volcano_core.engine.actions.prices import Cost
from volcano_core.engine.actions.victims import VictimSearch
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Amounts, Mask, Scores, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.topology.placer import DomainPlacer
from volcano_core.engine.topology.room import Need, Room
from volcano_core.engine.topology.search import Demand, Key, Search
from volcano_core.engine.waiting.rejections import Rejection

# A search ends once it has both failed in this many domains and spent this long on them.
_FAILURES, _WASTED_SECONDS = 8, 0.25
_LEVEL, _PODS, _WORK = 0, 1, 4  # Places in a Cost.


class _Estimates(NamedTuple):
    """What it costs to make room for one pod of a shape on each node."""

    by_row: dict[int, tuple[Cost, int]]
    rank: Amounts
    costs: Scores  # A row for each part of a Cost.


class DomainVictimSearch(VictimSearch):
    _placer: DomainPlacer

    def run(self, protected: dict[Task, Rejection]) -> list[Task]:
        try:
            return super().run(protected)
        finally:
            self._placer.site.release()

    def _place_all(self) -> bool:
        demand = self._placer.demand(self.claim.tasks)
        self._prices.unplaced = len(self.claim.tasks)
        shapes = {task.shape for task in self.claim.tasks}
        self._estimates = {shape: self._estimate(shape) for shape in shapes}
        self._failures, self._wasted = 0, 0.0
        cleared = {
            name: self._prices.room_when_cleared(name).astype(np.int64) for name in demand.whole.request
        }
        search = _ByCost(self, demand, cleared)
        domains = list(demand.candidates(search.room, demand.domains))
        for _, domain in sorted(zip(search.keys(demand.whole, domains), domains, strict=True)):
            wasted, effort = self._wasted, self.effort
            if search.place_in(domain):
                self.claim.recount()
                return True
            self._wasted = wasted + self.effort - effort
        return False

    def fill(self, tasks: Sequence[Task], rows: list[int]) -> bool:
        if self._failures >= _FAILURES and self._wasted > _WASTED_SECONDS:
            return False
        self._cheapest = {}
        for shape in {task.shape for task in tasks}:
            by_row = self._estimates[shape].by_row
            self._cheapest[shape] = sorted(by_row[row] for row in rows if row in by_row)
        mark, effort = self.mark(), self.effort
        if self._place(tasks):
            return True
        self.undo(mark)
        self._failures += 1
        self._wasted += self.effort - effort
        return False

    def mark(self) -> Any:
        return self._mark(), dict(self._prices.levels), set(self._prices.excluded)

    def undo(self, mark: Any) -> None:
        """Pods that were struck out because of those evictions are candidates again."""
        self._undo(mark[0])
        self._prices.levels, self._prices.excluded = dict(mark[1]), mark[2] | self.protected.keys()

    def usable(self, task: Task) -> Mask:
        return self._placer.usable(task, When.SOON, evicting=True) & self.claim.eligible(task.shape)

    def free(self, resource: str) -> Amounts:
        return self._placer.ranker.room(resource, When.SOON)

    def estimates(self, shape: Shape) -> _Estimates:
        return self._estimates[shape]

    def _estimate(self, shape: Shape) -> _Estimates:
        ordered, size = self._prices.estimates(shape, self.claim.eligible(shape)), len(self._state.table)
        rank, costs = np.full(size, size), np.zeros((_WORK + 1, size))
        if rows := [row for _, row in ordered]:
            rank[rows] = np.arange(len(rows))
            costs[:, rows] = np.array([cost for cost, _ in ordered]).T[: _WORK + 1]
        return _Estimates(dict(zip(rows, ordered, strict=True)), rank, costs)


class _ByCost(Search):
    costs_rise = True

    def __init__(self, victims: DomainVictimSearch, demand: Demand, cleared: dict[str, Amounts]) -> None:
        layout = demand.terms.layout
        room = Room(layout, demand.whole, cleared.__getitem__, victims.usable, When.SOON, emptied=True)
        super().__init__(demand, room)
        self._victims = victims
        self._cleared = cleared  # What each node would have left, were every candidate gone.
        self._free = Room(layout, demand.whole, victims.free, victims.usable, When.SOON)
        self._placed: list[Task] = []

    def keys(self, need: Need, domains: Sequence[int]) -> list[Key]:
        """By the victims for its hardest kind of pod. A lower tier is worth no more victims."""
        _, task, count = need.kinds[0]
        _, rank, costs = self._victims.estimates(task.shape)
        keys: list[Key] = []
        for domain in domains:
            rows = self.layout.rows[domain]
            rows = rows[np.argsort(rank[rows])]
            free = self._free.slots(need, 0, rows)
            gain = np.maximum(self.room.slots(need, 0, rows) - free, 0)
            taken = np.clip(count - free.sum() - (np.cumsum(gain) - gain), 0, gain)
            level = costs[_LEVEL, rows[taken > 0]].max(initial=-1)
            pods = round(float(taken @ np.maximum(costs[_PODS, rows], 1)), 6)
            place = self.layout.tier.item(domain), -self.demand.terms.bonus.item(domain)
            keys.append((float(level), pods, *place, float(taken @ costs[_WORK, rows])))
        return keys

    def fill(self, tasks: Sequence[Task], domain: int) -> bool:
        if not self._victims.fill(tasks, self.layout.rows[domain].tolist()):
            return False
        self._placed += tasks
        self._count(tasks, -1)
        return True

    def mark(self) -> Any:
        return self._victims.mark(), len(self._placed)

    def undo(self, mark: Any) -> None:
        self._count(self._placed[mark[1] :], 1)
        del self._placed[mark[1] :]
        self._victims.undo(mark[0])

    def _count(self, tasks: Sequence[Task], sign: int) -> None:
        for task in tasks:
            assert task.node
            for resource, amount in task.shape.request.items():
                self._cleared[resource][task.node.row] += sign * amount
