"""A waiting gang's place among the others of its queue."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import takewhile

from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.waiting.agenda import Line
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.quota.model import Rank
from volcano_core.quota.tree import QuotaQueue


class Position:
    def __init__(
        self, dispatch: Dispatch, gang: Gang, queue: QuotaQueue, order: Callable[[Gang], Rank]
    ) -> None:
        self._order, self._own = order, order(gang)
        self._lines: list[Line] = []
        # There may be as many lines as jobs, and `order` is too slow to ask of each.
        self._alone: dict[tuple[str, bool], list[tuple[Rank, Gang]]] = {}
        for waitlist in dispatch.waitlists.in_queue.get(queue, ()):
            if (entry := waitlist.line.only) is None:
                self._lines.append(waitlist.line)
            elif not (other := entry[1]).started:
                self._alone.setdefault((other.namespace, other.admitted), []).append(entry)
        for agenda in dispatch.agendas.values():
            self._lines += [line for (owner, _), line in agenda.lines.items() if owner is queue]
        self._alone_ahead = [
            other for entries in self._alone.values() for _, other in self._ahead_of(entries)
        ]
        in_lines = sum(bisect_left(line, self._own, key=order) for line in self._lines)
        self.number = 1 + len(self._alone_ahead) + in_lines

    def ahead(self) -> list[Gang]:
        lines = (takewhile(lambda other: self._order(other) < self._own, line) for line in self._lines)
        return sorted([*self._alone_ahead, *(other for line in lines for other in line)], key=self._order)

    def _ahead_of(self, entries: list[tuple[Rank, Gang]]) -> list[tuple[Rank, Gang]]:
        """Within one namespace and stage the stored ranks agree with `order`, so a pivot speaks for many."""
        found: list[tuple[Rank, Gang]] = []
        while entries:
            rank, pivot = entries[len(entries) // 2]
            if self._order(pivot) < self._own:
                later: list[tuple[Rank, Gang]] = []
                for entry in entries:
                    (later if entry[0] > rank else found).append(entry)
                entries = later
            else:
                entries = [entry for entry in entries if entry[0] < rank]
        return found
