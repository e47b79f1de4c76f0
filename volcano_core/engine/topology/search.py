"""Finds a domain for each subgroup inside a domain for the gang. Only what arithmetic allows is tried."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.state import State
from volcano_core.engine.model.subgroups import Subgroup
from volcano_core.engine.topology.room import Need, Room
from volcano_core.engine.topology.sites import Site
from volcano_core.engine.topology.siting import Terms

Key = tuple[float, ...]  # The lowest is tried first.

_LOTS_WEIGHED = 4


class Lot(NamedTuple):
    """Subgroups that could take each other's place."""

    need: Need  # That of one.
    domains: set[int]  # Those that its rules allow.
    members: dict[Subgroup | None, list[Task]]


class Demand:
    """Tasks by subgroup, those with the least choice first."""

    def __init__(self, state: State, site: Site, terms: Terms, tasks: Sequence[Task]) -> None:
        self.site = site
        self.terms = terms
        self.whole = Need(state, tasks)
        self.domains = terms.for_gang(site.whole(terms.layout))
        members: dict[Subgroup | None, list[Task]] = {}
        for task in tasks if site.gang.subgroups else ():
            members.setdefault(site.subgroup(task), []).append(task)
        lots: dict[Hashable, Lot] = {}
        for subgroup, its_tasks in members.items():
            need, placed = Need(state, its_tasks), site.part(terms.layout, subgroup)
            key = (need.likeness, terms.limit(subgroup), *placed.anchors)
            if key not in lots:
                lots[key] = Lot(need, set(terms.for_subgroup(subgroup, placed)), {})
            lots[key].members[subgroup] = its_tasks
        self.lots = sorted(
            lots.values(), key=lambda lot: (len(lot.domains), -state.share_of_cluster(lot.need.request))
        )

    def candidates(self, room: Room, domains: Sequence[int]) -> dict[int, list[tuple[Lot, dict[int, int]]]]:
        """Those of the domains that may hold it, with how many of each large lot their subdomains take."""
        layout = self.terms.layout
        found: dict[int, list[tuple[Lot, dict[int, int]]]] = {
            d: [] for d in room.holding(self.whole, domains)
        }
        for lot in sorted(self.lots, key=lambda lot: -len(lot.members) * len(lot.need.tasks))[:_LOTS_WEIGHED]:
            below = sorted({each for domain in found for each in layout.under[domain]} & lot.domains)
            counts = dict(zip(below, room.times(lot.need, below).astype(int).tolist(), strict=True))
            for domain in list(found):
                takes = {each: counts[each] for each in layout.under[domain] if counts.get(each)}
                outermost = (
                    n for each, n in takes.items() if each == domain or layout.parent[each] not in takes
                )
                if sum(outermost) >= len(lot.members):
                    found[domain].append((lot, takes))
                else:
                    del found[domain]
        return found


class Search(ABC):
    """Leaves the site confined to what it found, for the caller to release."""

    costs_rise = False  # Whether using a domain can make another the better one.

    def __init__(self, demand: Demand, room: Room) -> None:
        self.demand = demand
        self.room = room
        self.layout = demand.terms.layout

    @abstractmethod
    def keys(self, need: Need, domains: Sequence[int]) -> list[Key]: ...

    @abstractmethod
    def fill(self, tasks: Sequence[Task], domain: int) -> bool:
        """Places all the tasks, or changes nothing."""

    @abstractmethod
    def mark(self) -> Any: ...

    @abstractmethod
    def undo(self, mark: Any) -> None: ...

    def place_in(self, domain: int) -> bool:
        demand, site = self.demand, self.demand.site
        site.confined, site.pins = domain, {}
        if not demand.lots:
            site.pins[None] = domain
            return self.fill(demand.whole.tasks, domain)
        mark = self.mark()
        if all(self._place_lot(lot, domain) for lot in demand.lots):
            return True
        self.undo(mark)
        site.pins = {}
        return False

    def _place_lot(self, lot: Lot, within: int) -> bool:
        domains = self.room.holding(
            lot.need, [each for each in self.layout.under[within] if each in lot.domains]
        )
        heap = sorted(zip(self.keys(lot.need, domains), domains, strict=True))
        for subgroup, tasks in lot.members.items():
            while heap:
                key, domain = heap[0]
                self.demand.site.pins[subgroup] = domain
                if not self.room.holding(lot.need, [domain]):
                    heapq.heappop(heap)
                elif self.costs_rise and (present := self.keys(lot.need, [domain])[0]) > key:
                    heapq.heapreplace(heap, (present, domain))
                elif self.fill(tasks, domain):
                    break
                else:
                    heapq.heappop(heap)
            else:
                return False
        return True
