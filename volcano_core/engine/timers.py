import heapq
import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

_K = TypeVar("_K", bound=Hashable)


class Timers(Generic[_K]):
    """At most one time per key."""

    def __init__(self) -> None:
        self._times: dict[_K, float] = {}
        self._heap: list[tuple[float, int, _K]] = []
        self._order = itertools.count()

    def __contains__(self, key: _K) -> bool:
        return key in self._times

    def set(self, key: _K, time: float) -> None:
        if self._times.get(key) != time:
            self._times[key] = time
            heapq.heappush(self._heap, (time, next(self._order), key))
            if len(self._heap) > 2 * len(self._times) + 64:
                self._heap = sorted(entry for entry in self._heap if self._times.get(entry[2]) == entry[0])

    def cancel(self, key: _K) -> None:
        self._times.pop(key, None)
        if not self._times:
            self._heap.clear()

    @property
    def next(self) -> float:
        while self._heap and self._times.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def due(self, now: float) -> Iterator[_K]:
        while self.next <= now:
            key = heapq.heappop(self._heap)[2]
            del self._times[key]
            yield key
