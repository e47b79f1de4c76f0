"""Work that can come by the ten thousand, and must not stand in front of the rest."""

from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

K = TypeVar("K")

Pace = Callable[[Callable[[], None]], None]  # Calls back once the writes that are queued now have gone out.

_AT_ONCE = 16


class Intake(Generic[K]):
    """Hands out keys from each line in turn, and no faster than their writes are sent."""

    def __init__(self, pace: Pace, resume: Callable[[], None]) -> None:
        self._pace = pace
        self._resume = resume
        self._lines: OrderedDict[Hashable, deque[K]] = OrderedDict()
        self._allowance = _AT_ONCE

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

    @property
    def ready(self) -> bool:
        return bool(self._allowance and self._lines)

    def add(self, key: K, line: Hashable) -> None:
        self._lines.setdefault(line, deque()).append(key)

    def restart(self, keys: Iterable[K] = ()) -> None:
        self._lines.clear()
        self._allowance = _AT_ONCE
        for key in keys:
            self.add(key, None)

    def take(self) -> K:
        line, keys = self._lines.popitem(last=False)
        key = keys.popleft()
        if keys:
            self._lines[line] = keys
        self._allowance -= 1
        if not self._allowance:
            self._pace(self._renew)
        return key

    def _renew(self) -> None:
        self._allowance = _AT_ONCE
        self._resume()
