"""Places a gang that has topology rules: in the lowest tier that can take it, by the scores."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import Mask, NodeState, When
from volcano_core.engine.model.state import State
from volcano_core.engine.model.transaction import Transaction
from volcano_core.engine.placing.placement import Placer, depends_on_order
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.topology.room import Need, Room
from volcano_core.engine.topology.search import Demand, Key, Lot, Search
from volcano_core.engine.topology.sites import Site
from volcano_core.engine.topology.siting import Siting, Terms
from volcano_core.engine.waiting.rejections import Refusal, Rejection, merged

# Where unlike subgroups fail one after another, their pods are searched for together: so many, so often.
_SEARCHED_PODS, _SEARCHES = 64, 8


def placer_for(state: State, siting: Siting, ranker: Ranker, transaction: Transaction, gang: Gang) -> Placer:
    """The gang's peers count as they stand now, whatever the placer then evicts."""
    if gang.site:
        if state.trial:
            gang.site.terms = None  # Other peers may have ended since it last asked.
        else:
            state.news.signals.update(state.peers.update(state.news.changed))
        terms = siting.terms(gang.site)
        for field, why in terms.ignored.items():
            gang.unenforced.setdefault(f"{field} ({why})", False)
        if terms.searched and len(state.table):
            return DomainPlacer(state, ranker, transaction, siting, gang.site, terms)
    return Placer(state, ranker, transaction)


class DomainPlacer(Placer):
    def __init__(
        self, state: State, ranker: Ranker, transaction: Transaction, siting: Siting, site: Site, terms: Terms
    ) -> None:
        super().__init__(state, ranker, transaction)
        self.siting = siting
        self.site = site
        self.terms = terms
        self._searches = _SEARCHES
        self._tried = False  # Whether arithmetic has let any domain through.

    def place(self, tasks: Sequence[Task], when: When, held: Mapping[Task, NodeState]) -> Refusal | None:
        tasks = self.hardest_first(tasks)
        if held and self._place_as_held(tasks, held, when):
            return None
        demand = self.demand(tasks)
        search, later = self._search_at(demand, when), None
        tiers = [list(each) for _, each in groupby(demand.domains, self.terms.layout.tier.item)]
        try:
            for domains in tiers:
                if search.place_in_best(domains):
                    return None
                self.site.release()
                if when is When.NOW and self._state.leaving and domains is not tiers[-1]:
                    # Room that is coming free in a lower tier is worth the wait.
                    later, mark = later or self._search_at(demand, When.SOON), self.transaction.mark()
                    if later.place_in_best(domains):
                        self.transaction.undo(mark)
                        return self._explained(Refusal(()), demand, when)
            return self._in_roomiest(demand, search.room, when)
        finally:
            self.site.release()

    def greedily(self, tasks: Sequence[Task], when: When, within: Mask | None = None) -> list[Task]:
        """Unless a search has chosen a domain, in the roomiest that could ever hold them all."""
        if self.site.confined is not None or not tasks:
            return super().greedily(tasks, when, within)
        demand = self.demand(tasks)
        domains = list(demand.candidates(self._room(demand, None), demand.domains))
        try:
            self._confine_to_roomiest(demand, self._room(demand, when), domains)
            return super().greedily(tasks, when, within) if domains else list(tasks)
        finally:
            self.site.release()

    def could_ever_fit(self, tasks: Sequence[Task]) -> bool:
        if not super().could_ever_fit(tasks):
            return False
        demand = self.demand(tasks)
        return bool(demand.candidates(self._room(demand, None), demand.domains))

    def demand(self, tasks: Sequence[Task]) -> Demand:
        return Demand(self._state, self.site, self.terms, tasks)

    def place_confined(self, tasks: Sequence[Task], when: When) -> Refusal | None:
        self._tried = True
        return super().place(tasks, when, {})

    def search_pods(self, demand: Demand, when: When) -> bool:
        """In the domain that the gang is confined to."""
        tasks = demand.whole.tasks
        alike = len(demand.lots) == len(demand.whole.kinds) == 1 and not any(tasks[0].shape.relations)
        if alike or len(tasks) > _SEARCHED_PODS or not self._searches:
            return False
        self._searches -= 1
        self.renew_steps()
        return super()._by_searching(tasks, when)

    def usable(self, task: Task, when: When | None, *, evicting: bool = False) -> Mask:
        """Leaves out the nodes that no placement of the gang's other pods would open."""
        usable = self.ranker.eligible(task.shape, task.queue)
        if when is not None and not depends_on_order(task):
            for plugin, verdict in self.ranker.task_verdicts(task, when):
                if plugin != Siting.name and not (evicting and verdict.curable):
                    usable = usable & ~verdict.refused
        return usable

    def _kind(self, task: Task) -> Hashable:
        return super()._kind(task), self.site.subgroup(task)

    def _one_of_each(self, tasks: Sequence[Task]) -> list[Task]:
        """Two subgroups of a kind are enough to tell that they differ, and why they are refused."""
        by_kind: dict[Hashable, list[Task]] = {}
        for task in super()._one_of_each(tasks):
            by_kind.setdefault(super()._kind(task), []).append(task)
        return [task for examples in by_kind.values() for task in examples[-2:]]

    def _by_searching(self, tasks: Sequence[Task], when: When) -> bool:
        return bool(self.site.pins) and super()._by_searching(tasks, when)

    def _room(self, demand: Demand, when: When | None) -> Room:
        free, usable = partial(self.ranker.room, when=when), partial(self.usable, when=when)
        return Room(self.terms.layout, demand.whole, free, usable, when)

    def _search_at(self, demand: Demand, when: When) -> "_ByScore":
        return _ByScore(self, demand, self._room(demand, when), when)

    def _confine_to_roomiest(self, demand: Demand, room: Room, domains: list[int]) -> None:
        """Of equals the highest, so that a gang with no limit is told of the whole cluster."""
        if domains:
            self.site.confined = domains[::-1][room.times(demand.whole, domains)[::-1].argmax()]

    def _in_roomiest(self, demand: Demand, room: Room, when: When) -> Refusal | None:
        """A last trial, for what it tells of the nodes."""
        tasks, root = demand.whole.tasks, self.terms.layout.root
        # The rules are all that there is to tell of a large gang that the cluster as a whole has room for.
        by_the_rules = len(tasks) > _SEARCHED_PODS and self.terms.binding and not self._tried
        if not demand.domains or (by_the_rules and room.holding(demand.whole, [root])):
            return self._explained(Refusal(()), demand, when)
        self._confine_to_roomiest(demand, room, demand.domains)
        refusal = self.place_confined(tasks, when)
        return refusal and self._explained(refusal, demand, when)

    def _explained(self, refusal: Refusal, demand: Demand, when: When) -> Refusal:
        examples = [task for _, task, _ in demand.whole.kinds]
        # What refuses nodes of other domains counts too.
        wakes = tuple(
            signal
            for task in examples
            for _, verdict in self.ranker.task_verdicts(task, when)
            for signal in verdict.wakes
        )
        rejections = [*refusal.rejections, *self.terms.rejections, Rejection(Siting.name, "", wakes)]
        if self.site.whole(self.terms.layout).pods and self.terms.binding:
            rejections.append(
                Rejection(Siting.name, "the pods that it has already decide which HyperNode it may use")
            )
        return replace(
            refusal, rejections=merged(rejections), shapes=frozenset(task.shape for task in examples)
        )


class _ByScore(Search):
    def __init__(self, placer: DomainPlacer, demand: Demand, room: Room, when: When) -> None:
        super().__init__(demand, room)
        self._placer = placer
        self._when = when

    def place_in_best(self, domains: Sequence[int]) -> bool:
        for domain in self._best_first(domains):
            if self.place_in(domain) or (
                self.demand.lots and self._placer.search_pods(self.demand, self._when)
            ):
                return True
        return False

    def keys(self, need: Need, domains: Sequence[int]) -> list[Key]:
        scores = self._scores(need)
        return [(self.layout.tier.item(domain), -scores[domain]) for domain in domains]

    def fill(self, tasks: Sequence[Task], domain: int) -> bool:
        return self._placer.place_confined(tasks, self._when) is None

    def mark(self) -> int:
        return self._placer.transaction.mark()

    def undo(self, mark: int) -> None:
        self._placer.transaction.undo(mark)

    def _best_first(self, domains: Sequence[int]) -> Iterable[int]:
        candidates = self.demand.candidates(self.room, domains)
        if len(candidates) < 2:
            return candidates
        if not self.demand.lots:
            scores = self._scores(self.demand.whole)
            return sorted(candidates, key=lambda domain: -scores[domain])
        lots = [lot for lot, _ in next(iter(candidates.values()))]
        rates = [(self._scores(lot.need), self._scores(lot.need, 2)) for lot in lots]
        totals = {
            domain: sum(
                self._total(lot, takes, *rate) for (lot, takes), rate in zip(taken, rates, strict=True)
            )
            for domain, taken in candidates.items()
        }
        return sorted(candidates, key=lambda domain: -round(totals[domain], 6))

    def _total(self, lot: Lot, takes: dict[int, int], first: list[float], second: list[float]) -> float:
        """The sum of the subgroups' scores, were they to fill the best of the lowest domains in turn."""
        left, total, tier = len(lot.members), 0.0, self.layout.tier.item
        lowest = tier(next(iter(takes)))
        for domain in sorted((each for each in takes if tier(each) == lowest), key=lambda each: -first[each]):
            count = min(left, takes[domain])
            total += count * first[domain] + (second[domain] - first[domain]) * count * (count - 1) / 2
            if not (left := left - count):
                break
        return total

    def _scores(self, need: Need, times: int = 1) -> list[float]:
        request = {resource: amount * times for resource, amount in need.request.items()}
        return np.round(self._placer.siting.scores(self.demand.terms, request), 9).tolist()  # type: ignore[no-any-return]
