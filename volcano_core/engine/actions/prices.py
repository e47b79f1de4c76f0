"""What evictions cost: exactly for one node, and as an estimate for all nodes at once."""

from collections.abc import Collection, Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from volcano_core.engine.actions.sparing import Sparing
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import STAYING, Gang, Task
from volcano_core.engine.model.holdings import Cohort
from volcano_core.engine.model.nodes import Mask, NodeState, Scores, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.objects.quantities import GPU, GPU_MODEL_PREFIX, Resources
from volcano_core.quota.model import Rank

# The highest level among the victims; pods, with a gang that ends spread over the claim; gangs that end;
# task priorities; work lost; and minus the pods' indexes. The lowest is taken.
Cost = tuple[float, ...]

_WORK_UNITS = 1e6  # Per second of the whole cluster. Whole units add up alike in any order.
_FEW = 16  # Up to this many pods of a node are put in order again after each choice.


class Plan(NamedTuple):
    cost: Cost
    victims: list[Task]


class Prices(Sparing):
    def __init__(
        self,
        state: State,
        policies: Policies,
        ranks: dict[Cohort, Rank],
        protected: Collection[Task],
        last: Collection[Task],
    ) -> None:
        """The pods in `last` go after all others."""
        super().__init__(policies)
        self._state = state
        self._holdings = holdings = state.holdings
        places = {rank: place for place, rank in enumerate(sorted(set(ranks.values())))}
        self.levels = {cohort: places[rank] for cohort, rank in ranks.items()}  # The search strikes some out,
        self.excluded: set[Task] = set()  # and single pods too.
        self.unplaced = 1  # How many of the claiming tasks could still gain by a gang's end.

        cohorts = sorted(ranks, key=lambda cohort: cohort.code)
        self._protected = protected
        self._slots = holdings.slots_of(cohorts)
        if protected:
            skipped = [holdings.cohort_of[task].slots[task] for task in protected]
            self._slots = self._slots[~np.isin(self._slots, skipped)]
        self._pods = {
            name: holdings.records[name][self._slots] for name in holdings.records.dtype.names or ()
        }
        found = np.searchsorted([cohort.code for cohort in cohorts], self._pods["cohort"])
        self._level = np.array([self.levels[cohort] for cohort in cohorts])[found]
        self._last, self._level_count = last, len(ranks)
        if last:
            late = [cohort.slots[task] for task in last if (cohort := holdings.cohort_of.get(task))]
            self._level += np.isin(self._slots, late) * self._level_count
        self._rows = self._pods["row"] % (
            len(state.table) + 1
        )  # Pods on no known node get a row past the last.
        size = np.zeros(len(holdings.records))
        for resource, total in state.table.divisible.items():
            if total:
                np.maximum(size, holdings.amounts(resource) / total, out=size)
        started = holdings.records["started"]
        self._work = np.floor(np.maximum(state.now - started, 0) * (started > 0) * size * _WORK_UNITS)

    def __len__(self) -> int:
        return len(self._slots)

    def level(self, task: Task) -> int:
        cohort = self._holdings.cohort_of.get(task)
        return (self.levels.get(cohort, 0) if cohort else 0) + (task in self._last) * self._level_count

    def work(self, task: Task) -> float:
        """Its share of the cluster, times the time that it has run."""
        return float(self._work.item(self._holdings.cohort_of[task].slots[task]))

    def candidates(self, node: NodeState) -> list[Task]:
        return [task for task in node.tasks.values() if self._open(task)]

    def room_when_cleared(self, resource: str) -> Scores:
        return self._state.table.column(resource).free[When.SOON] + self._by_node(self._held(resource))

    def slots_when_cleared(self, shape: Shape) -> Scores:
        """How many pods of the shape each node would take, were every candidate gone."""
        room = [self.room_when_cleared(resource) // amount for resource, amount in shape.request.items()]
        return np.maximum(np.min(room, axis=0), 0)  # type: ignore[no-any-return]

    def estimates(self, shape: Shape, usable: Mask) -> list[tuple[Cost, int]]:
        """The cost of `plan` for each node that it may clear, with its row, cheapest first."""
        table, pods, rows = self._state.table, self._pods, self._rows
        usable = usable & (self.slots_when_cleared(shape) > 0) & (self._by_node(None) > 0)
        lacking = [
            (self._held(resource), np.append(short, 0)[rows])
            for resource, amount in shape.request.items()
            if (short := np.maximum(amount - table.column(resource).free[When.SOON], 0) * usable).any()
        ]
        relief = np.zeros(len(rows))
        for held, short in lacking:
            relief += np.minimum(held / np.maximum(short, 1), short > 0)
        price = np.where(pods["spare"], 1, np.maximum(pods["gang_size"] / self.unplaced, 1))
        order = self._in_order(price / np.maximum(relief, 1e-9), rows)
        first = np.searchsorted(rows[order], np.arange(len(table) + 1))[rows[order]]
        taken = np.zeros(len(rows), bool)
        for held, short in lacking:
            before = np.cumsum(held[order]) - held[order]
            taken[order] |= before - before[first] < short[order]
        taken &= relief > 0
        highest, dearest = np.zeros((2, len(table) + 1))
        np.maximum.at(highest, rows, (self._level * taken).astype(float))
        np.maximum.at(dearest, rows, price * taken)
        costs = [
            highest[:-1],
            np.maximum(self._by_node(taken), dearest[:-1]),
            np.ceil(self._by_node((taken & ~pods["spare"]) / pods["gang_size"]) - 1e-9),
            self._by_node(taken * pods["standing"]),
            self._by_node(taken * self._work[self._slots]),
            -self._by_node(taken * pods["index"]),
        ]
        nodes = np.lexsort(costs[::-1])
        nodes = nodes[usable[nodes]]
        return list(
            zip(zip(*[each[nodes].tolist() for each in costs], strict=True), nodes.tolist(), strict=True)
        )

    def plan(self, task: Task, node: NodeState, conflicts: set[Hashable]) -> Plan | None:
        """The cheapest victims that would fit the task on a node, before vetoes and quota have a say."""
        candidates = self.candidates(node)
        if not candidates:
            return None
        lacking = {
            resource: short
            for resource, amount in task.shape.request.items()
            if (short := amount - node.free(resource, When.SOON)) > 0
        }
        subjects = self._state.census.subjects
        forced = (
            [each for each in candidates if not conflicts.isdisjoint(subjects(each))] if conflicts else []
        )
        if task.shape.needs:
            # Those that must go anyway come first, and then those that their gangs can spare.
            holders = sorted(
                candidates, key=lambda v: (v not in forced, self.level(v), self._order(v, {}, {}))
            )
            if (in_the_way := self._state.ledgers.in_the_way(task, node, holders)) is None:
                return None
            forced += in_the_way
        mixed = len(candidates) <= _FEW and len({each.shape for each in candidates}) > 1
        taken: dict[Gang | None, list[Task]] = {}
        ended: set[Gang | None] = set()
        victims: list[Task] = []
        ordered = False
        while forced or (lacking and candidates):
            if not (forced or ordered):
                candidates.sort(key=lambda each: self._order(each, lacking, taken), reverse=True)
            victim = forced.pop() if forced else candidates.pop()
            gang, ours = victim.gang, taken.setdefault(victim.gang, [])
            assert gang
            if gang in ended or victim in ours:
                continue
            if self.can_spare(victim, ours):
                going = [victim]
                ordered = not (mixed or gang.role_minimums or gang.subgroups) and self.can_spare(
                    victim, [*ours, victim]
                )
            else:
                ended.add(gang)
                going = [victim] if gang.placed == 1 else _on_node(gang, node, ours)
                ordered = not mixed
            ordered = ordered and not conflicts
            ours += going
            victims.append(victim)
            for each in going:
                _relieve(lacking, each)
        return Plan(self._cost(taken, ended), victims) if victims and not lacking else None

    def holders(self, resource: str, missing: int) -> Iterator[Task]:
        """The candidates anywhere that hold some of a resource, cheapest first for freeing that much."""
        held = self._held(GPU if resource.startswith(GPU_MODEL_PREFIX) else resource)
        size = np.where(self._pods["spare"], 1, self._pods["gang_size"])
        order = self._in_order(size / np.clip(size * held / missing, 1e-30, 1), np.zeros(len(held)))
        places = zip(self._level[order].tolist(), self._slots[order].tolist(), strict=True)
        for _, level in groupby(places, key=lambda place: place[0]):
            spent = []  # Their gangs have given up all that they could spare.
            for _, slot in level:
                task = self._holdings.tasks[slot]
                if task and self._open(task) and _uses(task, resource):
                    if self._holdings.records["spare"][slot] and not self.can_spare(task, []):
                        spent.append(task)
                    else:
                        yield task
            yield from filter(self._open, spent)

    def _open(self, task: Task) -> bool:
        cohort = self._holdings.cohort_of.get(task)
        return (
            cohort in self.levels
            and task.status in STAYING
            and task not in self.excluded
            and task not in self._protected
        )

    def _held(self, resource: str) -> Scores:
        return self._holdings.amounts(resource)[self._slots].astype(float)

    def _by_node(self, weights: Scores | Mask | None) -> Scores:
        return np.bincount(self._rows, weights, len(self._state.table) + 1)[:-1]  # type: ignore[return-value]

    def _in_order(self, price: Scores, groups: Scores) -> np.ndarray:
        """As `_order`, within each group."""
        pods, work = self._pods, self._work[self._slots]
        keys = (groups, self._level, price, ~pods["spare"], pods["standing"], work, -pods["index"])
        return np.lexsort([key for key in reversed(keys) if key is groups or (key != key[:1]).any()])

    def _order(self, victim: Task, lacking: Resources, taken: dict[Gang | None, list[Task]]) -> Rank:
        request, relief = victim.shape.request, 0.0
        for resource, short in lacking.items():
            relief += min(request.get(resource, 0) / short, 1)
        spare = self.can_spare(victim, taken.get(victim.gang, []))
        price = (1 if spare else self._price_of_ending(victim.gang)) / (relief or 1e-9)
        cohort = self._holdings.cohort_of[victim]
        slot = cohort.slots[victim]
        level = self.level(victim) if relief else 2 * self._level_count
        return level, price, not spare, self._standing(victim), self._work.item(slot), -victim.order[0]

    def _cost(self, taken: dict[Gang | None, list[Task]], ended: set[Gang | None]) -> Cost:
        victims = [task for tasks in taken.values() for task in tasks]
        pods = [
            max(self._price_of_ending(g), len(tasks)) if g in ended else len(tasks)
            for g, tasks in taken.items()
        ]
        return (
            max(map(self.level, victims)),
            sum(pods),
            len(ended),
            sum(map(self._standing, victims)),
            sum(map(self.work, victims)),
            -sum([task.order[0] for task in victims]),
        )

    def _standing(self, task: Task) -> int:
        return int(self._holdings.records["standing"].item(self._holdings.cohort_of[task].slots[task]))

    def _price_of_ending(self, gang: Gang | None) -> float:
        assert gang
        return max(gang.placed / self.unplaced, 1)


def _uses(task: Task, resource: str) -> bool:
    return resource in task.charges or any(ledger.charges(task, resource) for ledger in task.grants)


def _on_node(gang: Gang, node: NodeState, but: list[Task]) -> list[Task]:
    return [t for t in node.tasks.values() if t.gang is gang and t.status in STAYING and t not in but]


def _relieve(lacking: Resources, victim: Task) -> None:
    request = victim.shape.request
    for resource in list(lacking):
        lacking[resource] -= request.get(resource, 0)
        if lacking[resource] <= 0:
            del lacking[resource]
