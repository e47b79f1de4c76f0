"""Spares the victims that later ones have made needless."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from volcano_core.engine.actions.claims import Claim
from volcano_core.engine.actions.entitlements import Entitlement
from volcano_core.engine.actions.prices import Prices
from volcano_core.engine.model.gangs import Gang, Status, Task, charges
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.placing.placement import Placer
from volcano_core.objects.quantities import Resources, add, largest
from volcano_core.quota.model import Rank

# Where pods' affinities are at stake, sparing one means placing the whole claim again. Up to this many pods.
_REPLACEMENTS = 8192


class Place(NamedTuple):
    status: Status
    node: NodeState | None


class Bundle(NamedTuple):
    """Pods that go or stay together: one that its gang can spare, or else all that it has left."""

    gang: Gang
    ends: bool
    places: dict[Task, Place]


def reprieve(
    placer: Placer, claim: Claim, entitlement: Entitlement, prices: Prices, bundles: list[Bundle]
) -> list[Bundle]:
    """Returns those that are needed. The dearest get the first chance."""

    def dearness(bundle: Bundle) -> Rank:
        tasks = bundle.places
        return max(map(prices.level, tasks)), len(tasks), bundle.ends, sum(map(prices.work, tasks))

    trial = _Trial(placer, claim, entitlement, bundles)
    ended = {bundle.gang for bundle in bundles if bundle.ends}
    ordered = sorted(bundles, key=dearness, reverse=True)
    # A gang's surplus cannot stay without the rest.
    ordered.sort(key=lambda bundle: bundle.gang in ended and not bundle.ends)
    needed = []
    for bundle in ordered:
        if (bundle.ends or bundle.gang not in ended) and trial.spare(bundle):
            ended.discard(bundle.gang)
        else:
            needed.append(bundle)
    claim.recount()
    return needed


class _Trial:
    def __init__(self, placer: Placer, claim: Claim, entitlement: Entitlement, bundles: list[Bundle]) -> None:
        self._placer = placer
        self._claim = claim
        self._entitlement = entitlement
        self._losers = {bundle.gang.queue for bundle in bundles if bundle.gang.queue}
        self._order = {task: place for place, task in enumerate(claim.tasks)}
        self._shapes = {task.shape for task in claim.tasks}
        self._largest = largest(*(shape.request for shape in self._shapes))
        self._spare_slots = self._count_slots()
        self._over_quota: set[Hashable] = set()  # Sparing only adds, so the like of these would be too.
        self._replacements = _REPLACEMENTS

    def spare(self, bundle: Bundle) -> bool:
        returning: dict[NodeState, Resources] = {}
        for task, (_, node) in bundle.places.items():
            if node:
                add(returning.setdefault(node, {}), task.shape.request)
        crowded = {node: count for node in returning if (count := self._crowded_out(node, returning[node]))}
        if sum(crowded.values()) > self._spare_slots:
            return False
        likeness = (bundle.gang.queue, frozenset(charges(bundle.places).items()))
        if likeness in self._over_quota:
            return False
        transaction, claim = self._placer.transaction, self._claim
        mark = transaction.mark()
        for task, place in bundle.places.items():
            transaction.move(task, *place)
        transaction.book(bundle.gang)
        if claim.shortfall() or not self._entitlement.holds_for(claim.need, self._losers):
            self._over_quota.add(likeness)
        elif self._make_way(bundle, list(returning if claim.related else crowded)):
            self._spare_slots = self._count_slots()
            return True
        transaction.undo(mark)
        return False

    def _make_way(self, bundle: Bundle, nodes: list[NodeState]) -> bool:
        displaced = [task for node in nodes for task in node.tasks.values() if task in self._order]
        if not self._place_again(sorted(displaced, key=self._order.__getitem__)):
            return False
        if not any(map(self._claim.minds, bundle.places)):
            return True
        self._replacements -= len(self._order)
        return self._replacements >= 0 and self._place_again(self._claim.tasks)

    def _place_again(self, tasks: Sequence[Task]) -> bool:
        for task in tasks:
            self._placer.transaction.move(task, Status.PENDING, None)
        return not self._placer.greedily(tasks, When.SOON, self._claim.within)

    def _crowded_out(self, node: NodeState, returning: Resources) -> int:
        """At least how many of the claiming tasks would have to leave the node."""
        count = 0
        for resource, amount in returning.items():
            if resource in self._largest and resource in node.held:
                count = max(count, -((node.free(resource, When.SOON) - amount) // self._largest[resource]))
        return count

    def _count_slots(self) -> int:
        claim, ranker = self._claim, self._placer.ranker
        return sum(
            int(ranker.slots(shape, claim.queue, When.SOON)[claim.eligible(shape)].sum())
            for shape in self._shapes
        )
