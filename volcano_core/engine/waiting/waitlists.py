"""Refused gangs sleep until something happens that could change the answer.

Gangs that ask for the same thing sleep in one line, and only its head is woken. If the head is refused
again, so would the rest be; if not, the next one follows. So a backlog costs as much as its variety.
Lines that are woken for the same room go one after another, and those that come too late for it sleep on.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.shapes import UNRELATED
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.agenda import Line, next_action
from volcano_core.engine.waiting.rejections import Change, Refusal
from volcano_core.objects.quantities import CPU, MEMORY
from volcano_core.quota.model import Rank
from volcano_core.quota.tree import QuotaQueue


@dataclass(eq=False)
class Waitlist:
    key: Hashable
    queue: QuotaQueue
    refusal: Refusal  # The latest that any of its gangs got.
    line: Line = field(default_factory=Line)
    signals: set[Hashable] = field(default_factory=set)
    shortest: float | None = None  # None of its gangs runs for less, if anyone has asked.

    def reorder(self, rank: Callable[[Gang], Rank]) -> None:
        old, self.line = self.line, Line()
        for gang in old:
            self.line.add(gang, rank(gang))


class Waitlists:
    def __init__(self, state: State) -> None:
        self._state = state
        self._census = state.census
        self._by_key: dict[Hashable, Waitlist] = {}
        self._by_signal: dict[Hashable, set[Waitlist]] = {}
        self._scouting: dict[Gang, Hashable] = {}  # Woken heads, with the key of the line behind them.
        self._relays: dict[Gang, list[Iterator[Waitlist]]] = {}  # Woken heads, with the lines next in turn.
        self.of: dict[Gang, Waitlist] = {}
        self.in_queue: dict[QuotaQueue, set[Waitlist]] = {}

    def sleep(self, gang: Gang, queue: QuotaQueue, refusal: Refusal, order: Rank) -> None:
        signals = {signal for rejection in refusal.rejections for signal in rejection.wakes}
        key = self._likeness(gang, refusal) if signals and Change.ALONE not in signals else gang
        if self._scouting.get(gang) == key:
            del self._scouting[gang]
        if key not in self._by_key:
            self._by_key[key] = Waitlist(key, queue, refusal)
            self.in_queue.setdefault(queue, set()).add(self._by_key[key])
        waitlist = self.of[gang] = self._by_key[key]
        waitlist.refusal = refusal
        waitlist.line.add(gang, order)
        if waitlist.shortest is not None:
            waitlist.shortest = min(waitlist.shortest, self._state.run_times.length(gang))
        for signal in signals - waitlist.signals:
            self._by_signal.setdefault(signal, set()).add(waitlist)
        waitlist.signals |= signals

    def discard(self, gang: Gang) -> None:
        if waitlist := self.of.pop(gang, None):
            waitlist.line.remove(gang)
            if not waitlist.line:
                del self._by_key[waitlist.key]
                _unlist(self.in_queue, waitlist.queue, waitlist)
                for signal in waitlist.signals:
                    _unlist(self._by_signal, signal, waitlist)

    def wake(self, signals: Iterable[Hashable]) -> list[Gang]:
        return [self._send_head(waitlist) for waitlist in self._awaiting(signals)]

    def wake_helped(self, signals: Iterable[Hashable], helps: Callable[[Waitlist], bool]) -> list[Gang]:
        """Of lines that take their turns in a known order, the first. `helps` is asked again for the rest."""
        rivals: dict[Hashable, list[Waitlist]] = {}
        for waitlist in filter(helps, self._awaiting(signals)):
            head = waitlist.line[0]
            rivals.setdefault((waitlist.queue, head.namespace, next_action(head)), []).append(waitlist)
        woken = []
        for lines in rivals.values():
            first, *others = sorted(lines, key=lambda waitlist: waitlist.line.first_rank)
            woken.append(head := self._send_head(first))
            if others:
                self._relays.setdefault(head, []).append(each for each in others if each.line and helps(each))
        return woken

    def _awaiting(self, signals: Iterable[Hashable]) -> set[Waitlist]:
        return {waitlist for signal in signals for waitlist in self._by_signal.get(signal, ())}

    def awaits(self, signal: Hashable) -> bool:
        return signal in self._by_signal

    def wake_shorter(self, refused: Gang, longest: float) -> Gang | None:
        """For a gang that would run too long: the first in its line that runs no longer than `longest`."""
        waitlist, length = self.of[refused], self._state.run_times.length
        if longest <= 0 or (waitlist.shortest or 0) > longest:
            return None
        shortest, own = math.inf, length(refused)
        for gang in waitlist.line:
            if (seconds := length(gang)) <= longest and seconds < own:
                return self._send(waitlist, gang)
            shortest = min(shortest, seconds)
        waitlist.shortest = shortest
        return None

    def wake_all(self) -> list[Gang]:
        return self.wake_lines(self._by_key.values())

    def wake_lines(self, waitlists: Iterable[Waitlist]) -> list[Gang]:
        waitlists = list(waitlists)
        for waitlist in waitlists:
            waitlist.shortest = None  # History may say otherwise by now.
        return [self._send_head(waitlist) for waitlist in waitlists]

    def followers(self, gang: Gang) -> list[Gang]:
        """After a gang's turn: the next in the line that it has left, and the head of the next line."""
        waitlist = self._by_key.get(self._scouting.pop(gang, None))
        following = [self._send_head(waitlist)] if waitlist else []
        for relay in self._relays.pop(gang, ()):
            if waitlist := next(relay, None):
                following.append(head := self._send_head(waitlist))
                self._relays.setdefault(head, []).append(relay)
        return following

    def _send_head(self, waitlist: Waitlist) -> Gang:
        return self._send(waitlist, waitlist.line[0])

    def _send(self, waitlist: Waitlist, gang: Gang) -> Gang:
        self.discard(gang)
        self._scouting[gang] = waitlist.key
        return gang

    def _likeness(self, gang: Gang, refusal: Refusal) -> Hashable:
        """Equal for gangs that would get the same answer. The gang itself if its own pods matter."""
        if gang.group is None or gang.subgroups or gang.counts[Status.PENDING] < len(gang.tasks):
            return gang
        if (held := self._state.reservations.get(gang.namespace)) and held.gang is gang:
            return gang
        place = (gang.queue, gang.namespace, gang.admitted)
        if refusal.in_line:
            return place
        extender = self._state.extender
        asks = (
            gang.priority,
            gang.submitter,
            gang.hopeless,
            gang.min_member,
            gang.unevictable,
            gang.site and gang.site.rules,
            len(gang.tasks),
            extender and extender.manages(gang),
        )
        if not gang.admitted:
            return place, asks, _deciding_amounts(gang, refusal)
        tasks = gang.tasks.values()
        if any(task.shape.relations is not UNRELATED or self._census.terms_about(task) for task in tasks):
            return gang
        roles = len({task.role for task in tasks}) > 1  # A lone role's name makes no difference.
        pods = Counter(
            (
                t.shape,
                roles and t.role,
                t.priority,
                t.shielded,
                t.gated,
                extender and extender.settings.manages(t),
                t.reserves,
                t.pod.spec.preemption_policy,
            )
            for t in tasks
        )
        return place, asks, frozenset(pods.items()), roles and frozenset(gang.role_minimums.items())


def _deciding_amounts(gang: Gang, refusal: Refusal) -> Hashable:
    """Jobs differ most in CPU and memory, which are of no account to a queue that is out of GPUs."""
    assert gang.group and gang.queue
    written: dict[str, Any] = dict(gang.group.spec.min_resources or {})
    [first, *others] = refusal.rejections or [None]
    if first and first.persists and not others:
        for name in {CPU, MEMORY}.intersection(written) - {first.resource}:
            if not any(name in queue.promised for queue in gang.queue.path):
                written[name] = None
    return frozenset(written.items())


def _unlist(index: dict[Any, set[Waitlist]], key: Hashable, waitlist: Waitlist) -> None:
    index[key].remove(waitlist)
    if not index[key]:
        del index[key]
