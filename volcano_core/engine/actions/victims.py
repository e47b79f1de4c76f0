"""The victim search: evicts on trial until a set of tasks has room, then spares all that it can."""

import heapq
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from volcano_core.engine.actions.entitlements import Entitlement
from volcano_core.engine.gangs import STAYING, Gang, Status, Task, charges
from volcano_core.engine.nodes import Mask, NodeState, When
from volcano_core.engine.placement import Placer
from volcano_core.engine.policy import Policy
from volcano_core.engine.rejections import Rejection
from volcano_core.engine.shapes import UNRELATED, Shape
from volcano_core.engine.state import State
from volcano_core.objects.quantities import GPU
from volcano_core.quota.model import Rank


class _Place(NamedTuple):
    status: Status
    node: NodeState | None


# Pods that go or stay together: one that its gang can spare, or else the whole gang. With where each was.
_Bundle = dict[Task, _Place]


class _Cost(NamedTuple):
    rank: Rank
    pods: float
    gangs: int  # How many would end.
    work: float  # Lost: each pod's share of the cluster, times the time that it has run.


class VictimSearch:
    def __init__(
        self,
        state: State,
        policy: Policy,
        placer: Placer,
        gang: Gang,
        tasks: Sequence[Task],
        entitlement: Entitlement,
        whole_gangs: bool,
        gpu_model: str,
    ) -> None:
        self._state = state
        self._policy = policy
        self._placer = placer
        self._transaction = placer.transaction
        self._gang = gang
        self._tasks = placer.hardest_first(tasks)
        self._claimed = {task: place for place, task in enumerate(self._tasks)}
        self._entitlement = entitlement
        self._whole_gangs = whole_gangs
        self._gpu_model = gpu_model
        self._ranks = entitlement.victims()
        self._within: Mask | None = None
        if gpu_model:
            self._within = state.table.column(gpu_model).allocatable == state.table.column(GPU).allocatable
        self._bundles: list[_Bundle] = []
        self._cheapest: dict[Shape, list[tuple[_Cost, int]]] = {}  # A heap of node rows for each shape.
        self._terms: dict[Gang, tuple[int, float]] = {}
        self._sizes: dict[Shape, float] = {}
        self.vetoes: set[Rejection] = set()

    def run(self) -> list[Task]:
        """The victims, evicted in the transaction with room held for the tasks; or none, and no change."""
        start = self._transaction.mark()
        if self._ranks and self._free_quota() and self._place_all():
            self._spare_the_needless()
            if self._bundles and self._entitlement.holds_for(charges(self._tasks)):
                return [task for bundle in self._bundles for task in bundle]
        self._transaction.undo(start)
        return []

    def _over_quota(self) -> Rejection | None:
        # The claimant's own trial placements are never booked, so they count here and only here.
        return self._policy.quota_rejection(self._gang, self._tasks, When.SOON, self._gpu_model)

    def _free_quota(self) -> bool:
        while rejection := self._over_quota():
            resource, missing = rejection.resource or "", rejection.missing or 0
            under = self._state.tree.queues[rejection.queue or ""]
            holders = [gang for gang in self._ranks if gang.queue and under in gang.queue.path]
            candidates = [
                t for g in holders for t in g.tasks.values() if t.status in STAYING and resource in t.charges
            ]
            for task in sorted(candidates, key=lambda task: self._order(task, {resource: missing})):
                if task.status in STAYING and self._evict(task):
                    now = self._over_quota()
                    if now is None or (now.resource, now.queue) != (resource, rejection.queue):
                        break
            else:
                return False
        return True

    def _place_all(self) -> bool:
        # Those that seek company come last, when there is some.
        for task in sorted(self._tasks, key=lambda task: bool(task.shape.relations.together)):
            node = self._placer.ranker.best(task, When.SOON, self._within) or self._clear_a_node(task)
            if node is None:
                return False
            self._placer.put(task, node, When.SOON)
        return True

    def _clear_a_node(self, task: Task) -> NodeState | None:
        nodes, ranker = self._state.table.nodes, self._placer.ranker
        usable = ranker.slots(task.shape, task.queue, None) > 0 if task.shape not in self._cheapest else None
        conflicts: set[Hashable] = set()
        barred = np.zeros(len(nodes), bool) if self._within is None else ~self._within
        for _, verdict in ranker.task_verdicts(task, When.SOON):
            if verdict.curable:
                conflicts.update(verdict.wakes)
            else:
                barred |= verdict.refused
        if usable is not None:
            rows = {
                t.node.row for gang in self._ranks for t in gang.tasks.values() if t.node and t.node.row >= 0
            }
            plans = (
                (self._plan(task, nodes[row], conflicts), row)
                for row in rows
                if usable[row] and not barred[row]
            )
            self._cheapest[task.shape] = sorted((plan[0], row) for plan, row in plans if plan)
        heap = self._cheapest[task.shape]
        while heap:
            expected, row = heapq.heappop(heap)
            if barred[row] or not (plan := self._plan(task, nodes[row], conflicts)):
                continue
            cost, victims = plan
            if cost > expected:
                heapq.heappush(heap, (cost, row))
            elif self._clear(task, nodes[row], victims):
                heapq.heappush(heap, (cost, row))  # It stays in the running for the next task.
                return nodes[row]
        return None

    def _clear(self, task: Task, node: NodeState, victims: list[Task]) -> bool:
        mark, bundles = self._transaction.mark(), list(self._bundles)
        spare = [t for t in node.tasks.values() if t.gang in self._ranks and t not in victims]
        for victim in (*victims, *sorted(spare, key=lambda each: self._order(each, {}))):
            if (
                victim.status in STAYING
                and self._evict(victim)
                and self._placer.ranker.allows(task, node, When.SOON)
            ):
                return True
        self._transaction.undo(mark)
        self._bundles = bundles
        self._terms.clear()
        return False

    def _plan(self, task: Task, node: NodeState, conflicts: set[Hashable]) -> tuple[_Cost, list[Task]] | None:
        """The cheapest victims that would fit the task on a node, before vetoes and quota have a say."""
        lacking = {
            resource: short
            for resource, amount in task.shape.request.items()
            if (short := amount - node.free(resource, When.SOON)) > 0
        }
        candidates = [
            each for each in node.tasks.values() if each.gang in self._ranks and each.status in STAYING
        ]
        subjects = self._state.census.subjects
        victims = (
            [each for each in candidates if not conflicts.isdisjoint(subjects(each))] if conflicts else []
        )
        if len(candidates) > 1:
            candidates.sort(key=lambda each: self._order(each, lacking))
        for each in victims:
            _relieve(lacking, each)
        for each in candidates:
            if not lacking:
                break
            if each not in victims and _relieve(lacking, each):
                victims.append(each)
        return (self._cost(victims), victims) if victims and not lacking else None

    def _cost(self, victims: list[Task]) -> _Cost:
        by_gang: dict[Gang, list[Task]] = {}
        for victim in victims:
            assert victim.gang
            by_gang.setdefault(victim.gang, []).append(victim)
        pods, gangs, work = 0.0, 0, 0.0
        for gang, tasks in by_gang.items():
            surplus, whole = self._terms_of(gang)
            ends = len(tasks) > surplus
            pods += max(whole, len(tasks)) if ends else len(tasks)
            gangs += ends
            work += sum(map(self._work, tasks))
        return _Cost(max(self._ranks[gang] for gang in by_gang), pods, gangs, work)

    def _order(self, victim: Task, lacking: dict[str, int]) -> Rank:
        assert victim.gang
        surplus, whole = self._terms_of(victim.gang)
        held = victim.charges
        relief = sum([min(held.get(name, 0) / short, 1) for name, short in lacking.items()])
        price = (1 if surplus else whole) / (relief or 1e-9)
        rank = self._ranks[victim.gang]
        return rank, price, not surplus, victim.priority, self._work(victim), -victim.order[0], victim.order

    def _terms_of(self, gang: Gang) -> tuple[int, float]:
        """How many pods it can spare, and the cost of ending it per task that could gain by that."""
        if gang not in self._terms:
            size = gang.count(STAYING)
            broken = gang.missing and not gang.was_whole
            surplus = size if broken else max(gang.ready - gang.min_member, 0)
            self._terms[gang] = surplus, max(size / len(self._tasks), 1)
        return self._terms[gang]

    def _work(self, task: Task) -> float:
        if task.shape not in self._sizes:
            self._sizes[task.shape] = self._state.share_of_cluster(task.shape.request)
        started = task.started
        return (self._state.now - started) * self._sizes[task.shape] if started else 0.0

    def _evict(self, victim: Task) -> _Bundle | None:
        """Takes the pod alone if its gang can spare it, and otherwise the whole gang."""
        gang = victim.gang
        assert gang
        spared = self._terms_of(gang)[0] and gang.ready_by_role[victim.role] > gang.role_minimums.get(
            victim.role, 0
        )
        tasks = [victim] if spared else [task for task in gang.tasks.values() if task.status in STAYING]
        if (not spared and len(tasks) > 1 and not self._whole_gangs) or not self._entitlement.covers(tasks):
            return None
        mark, bundle = self._transaction.mark(), {}
        for task in tasks:
            if veto := self._entitlement.veto(task):
                self.vetoes.add(veto)
                self._transaction.undo(mark)
                return None
            bundle[task] = _Place(task.status, task.node)
            self._transaction.move(task, Status.EVICTING, task.node)
        self._transaction.book(gang)
        del self._terms[gang]
        if not spared and gang.counts[Status.EVICTING] > len(tasks):
            # Its surplus, taken earlier, cannot be spared without the rest.
            earlier = [each for each in self._bundles if next(iter(each)).gang is gang]
            self._bundles = [each for each in self._bundles if next(iter(each)).gang is not gang]
            bundle |= {task: place for each in earlier for task, place in each.items()}
        self._bundles.append(bundle)
        return bundle

    def _spare_the_needless(self) -> None:
        """An early victim may have become needless through a later one. The dearest get the first chance."""
        related = (
            any(task.shape.relations is not UNRELATED for task in self._tasks) or self._state.census.has_terms
        )
        dearest_first = sorted(self._bundles, key=self._dearness, reverse=True)
        self._bundles = [bundle for bundle in dearest_first if not self._spare(bundle, related)]

    def _dearness(self, bundle: _Bundle) -> Rank:
        gang = next(iter(bundle)).gang
        assert gang
        return self._ranks[gang], len(bundle), sum(map(self._work, bundle))

    def _spare(self, bundle: _Bundle, related: bool) -> bool:
        transaction, mark = self._transaction, self._transaction.mark()
        for task, place in bundle.items():
            transaction.move(task, *place)
        nodes = {place.node for place in bundle.values() if place.node}
        if related and any(self._state.census.subjects(task) for task in bundle):
            displaced = list(self._tasks)
        else:
            displaced = [t for node in nodes for t in node.tasks.values() if t in self._claimed]
            displaced.sort(key=self._claimed.__getitem__)
        for task in displaced:
            transaction.move(task, Status.PENDING, None)
        if not self._placer.greedily(displaced, When.SOON, self._within):
            gang = next(iter(bundle)).gang
            assert gang
            transaction.book(gang)
            if not self._over_quota():
                return True
        transaction.undo(mark)
        return False


def _relieve(lacking: dict[str, int], victim: Task) -> bool:
    """Takes what the victim frees off `lacking`, and says whether that was anything."""
    request = victim.shape.request
    helped = [resource for resource in lacking if resource in request]
    for resource in helped:
        lacking[resource] -= request[resource]
        if lacking[resource] <= 0:
            del lacking[resource]
    return bool(helped)
