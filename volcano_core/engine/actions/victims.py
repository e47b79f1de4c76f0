"""The victim search: evicts on trial until a set of tasks has room, then spares all that it can."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from volcano_core.engine.actions.claims import Claim
from volcano_core.engine.actions.entitlements import Entitlement
from volcano_core.engine.actions.prices import Cost, Plan, Prices
from volcano_core.engine.actions.reprieves import Bundle, Place, reprieve
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import STAYING, Status, Task
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.placing.placement import Placer
from volcano_core.engine.waiting.rejections import Rejection

_LOOKAHEAD = 16  # How many nodes are priced exactly while the estimates promise a cheaper one.
# Roughly what the steps take, in seconds.
_PER_COHORT, _PER_CANDIDATE, _PER_PLAN, _PER_VETO, _PER_EVICTION = 1e-5, 5e-7, 5e-5, 1e-5, 1e-4


class VictimSearch:
    def __init__(
        self,
        state: State,
        policies: Policies,
        placer: Placer,
        claim: Claim,
        entitlement: Entitlement,
        whole_gangs: bool,
        last: Collection[Task] = (),
    ) -> None:
        self._last = last
        self._state = state
        self._policies = policies
        self._placer = placer
        self._transaction = placer.transaction
        self.claim = claim
        self._entitlement = entitlement
        self._whole_gangs = whole_gangs
        self._bundles: list[Bundle] = []
        self._cheapest: dict[Shape, list[tuple[Cost, int]]] = {}  # A heap of node rows for each shape.
        self.vetoes: dict[str, Rejection] = {}  # For each reason, the one that ends first.
        self.protected: dict[Task, Rejection] = {}  # The vetoes that owe nothing to its trial evictions.
        self.effort = 0.0

    def run(self, protected: dict[Task, Rejection]) -> list[Task]:
        """The victims, evicted in the transaction with room held for the tasks; or none, and no change."""
        ranks = self._entitlement.victims()
        self.vetoes = {veto.reason: veto for veto in self._entitlement.vetoes}
        self.effort = self._entitlement.weighed * _PER_COHORT
        if not ranks:
            return []
        cohort_of = self._state.holdings.cohort_of
        protected = {task: veto for task, veto in protected.items() if cohort_of.get(task) in ranks}
        for veto in protected.values():
            self._note(veto)
        self._prices = Prices(self._state, self._policies, ranks, protected, self._last)
        self.effort += (len(self._prices) + 2 * len(protected)) * _PER_CANDIDATE
        start = self._transaction.mark()
        # Nodes come first: what is evicted for them frees quota too, but hardly the other way round.
        if self._might_fit() and self._place_all() and self._free_quota():
            needed = reprieve(self._placer, self.claim, self._entitlement, self._prices, self._bundles)
            victims = [task for bundle in needed for task in bundle.places]
            if victims and self._entitlement.holds_for(self.claim.need, {task.queue for task in victims}):
                return victims
        self._transaction.undo(start)
        self.claim.recount()
        return []

    def _might_fit(self) -> bool:
        claim = self.claim
        return all(
            self._prices.slots_when_cleared(shape)[claim.eligible(shape)].sum() >= count
            for shape, count in Counter(task.shape for task in claim.tasks).items()
        )

    def _place_all(self) -> bool:
        placed = self._place(self.claim.tasks)
        self.claim.recount()
        return placed

    def _place(self, tasks: Sequence[Task]) -> bool:
        # Those that seek company come last, when there is some.
        tasks = sorted(tasks, key=lambda task: bool(task.shape.relations.together))
        for placed, task in enumerate(tasks):
            self._prices.unplaced = len(tasks) - placed
            node = self._placer.ranker.best(task, When.SOON, self.claim.within) or self._clear_a_node(task)
            if node is None:
                return False
            self._placer.put(task, node, When.SOON)
        return True

    def _free_quota(self) -> bool:
        self._prices.excluded.clear()
        while shortfall := self.claim.shortfall():
            limit, useless = shortfall.subject, set()
            for task in self._prices.holders(shortfall.resource, shortfall.missing):
                cohort = self._state.holdings.cohort_of[task]
                if cohort in useless or shortfall.queue not in cohort.queue.path:
                    continue
                mark = self._mark()
                if not self._evict(task):
                    continue
                left = self.claim.shortfall()
                if left is None or left.subject != limit:
                    break
                if left.missing >= shortfall.missing:
                    useless.add(cohort)
                    self._undo(mark)
                else:
                    shortfall = left
            else:
                return False
        return True

    def _clear_a_node(self, task: Task) -> NodeState | None:
        nodes = self._state.table.nodes
        conflicts: set[Hashable] = set()
        barred = np.zeros(len(nodes), bool)
        for _, verdict in self._placer.ranker.task_verdicts(task, When.SOON):
            if verdict.curable:
                conflicts.update(verdict.wakes)
            else:
                barred |= verdict.refused
        if task.shape not in self._cheapest:
            self._cheapest[task.shape] = self._prices.estimates(task.shape, self.claim.eligible(task.shape))
        heap, eligible = self._cheapest[task.shape], self.claim.eligible(task.shape)
        while True:
            plans: list[tuple[Plan, int]] = []
            best: tuple[Cost, float] = ((math.inf,), 0)
            while heap and heap[0] < best and len(plans) < _LOOKAHEAD:
                row = heapq.heappop(heap)[1]
                self.effort += _PER_PLAN
                if (
                    eligible[row]
                    and not barred[row]
                    and (plan := self._prices.plan(task, nodes[row], conflicts))
                ):
                    plans.append((plan, row))
                    best = min(best, (plan.cost, row))
            if not plans:
                return None
            for plan, row in plans:
                heapq.heappush(
                    heap, (plan.cost, row)
                )  # Even the best stays in the running, for the next task.
            plan, row = min(plans, key=lambda each: (each[0].cost, each[1]))
            if self._clear(task, nodes[row], plan.victims):
                return nodes[row]

    def _clear(self, task: Task, node: NodeState, victims: list[Task]) -> bool:
        """Failing that, it excludes some of the node's pods, so that the next plan is another."""
        mark = self._mark()
        refused = next((each for each in victims if each.status in STAYING and not self._evict(each)), None)
        if refused is None and self._placer.ranker.allows(task, node, When.SOON):
            return True
        self._undo(mark)
        candidates = self._prices.candidates(node)
        self.effort += len(candidates) * _PER_VETO
        if refused is None:
            self._prices.excluded.update(candidates)
        else:
            self._prices.excluded.update([refused], filter(self._vetoed, candidates))
            for cohort in {self._state.holdings.cohort_of[each] for each in candidates}:
                if self._entitlement.exhausted(cohort):
                    del self._prices.levels[cohort]
        return False

    def _evict(self, victim: Task) -> bool:
        """Takes the pod or its subgroup if the gang can spare that, and otherwise the whole gang."""
        gang = victim.gang
        assert gang
        self.effort += _PER_EVICTION
        spare = self._prices.spare_part(victim)
        tasks = spare or [task for task in gang.tasks.values() if task.status in STAYING]
        mark, places = self._transaction.mark(), {}
        if (self._whole_gangs or spare or len(tasks) == 1) and self._entitlement.covers(tasks):
            for task in tasks:
                if self._vetoed(task):
                    break
                places[task] = Place(task.status, task.node)
                self._transaction.move(task, Status.EVICTING, task.node)
        self.effort += len(places) * _PER_EVICTION
        if len(places) < len(tasks):
            self._transaction.undo(mark)
            if len(tasks) > 1:
                self._prices.excluded.update(t for t in tasks if not self._prices.can_spare(t, []))
            return False
        self._transaction.book(gang)
        self._bundles.append(Bundle(gang, not spare, places))
        if len(tasks) > 1:
            self._reconsider({task.node.row for task in tasks if task.node and task.node.row >= 0})
        return True

    def _vetoed(self, task: Task) -> bool:
        if veto := self._entitlement.veto(task):
            self._note(veto)
            if not (self._bundles or (task.gang and task.gang.counts[Status.EVICTING])):
                self.protected[task] = veto
        return veto is not None

    def _note(self, veto: Rejection) -> None:
        if (veto.until or 0) < (self.vetoes.setdefault(veto.reason, veto).until or 0):
            self.vetoes[veto.reason] = veto

    def _reconsider(self, rows: set[int]) -> None:
        """A gang's end leaves its other nodes cheaper than they were estimated."""
        for heap in self._cheapest.values():
            for row in sorted(rows):
                heapq.heappush(heap, ((), row))

    def _mark(self) -> Sequence[int]:
        return self._transaction.mark(), len(self._bundles)

    def _undo(self, mark: Sequence[int]) -> None:
        self._transaction.undo(mark[0])
        del self._bundles[mark[1] :]
