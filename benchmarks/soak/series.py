"""Samples over time, and whether they grow."""

import statistics
import time
from collections import defaultdict
from enum import Enum, auto

from benchmarks.report import Target


class Measure(Enum):
    MEMORY = auto()
    HEAP = auto()
    QUEUE = auto()
    LAG = auto()


# The unit, and by how much the last third may exceed the middle one: a part of that, plus an amount.
_NOISE = {
    Measure.MEMORY: ("MB", 0.03, 0),
    Measure.HEAP: ("MB", 0.05, 0),
    Measure.QUEUE: ("waiting", 0.25, 2),
    Measure.LAG: ("ms", 0.25, 10),
}


class Series:
    def __init__(self, seconds: float, started: float | None = None) -> None:
        self._started = time.time() if started is None else started
        self._third = seconds / 3
        self._samples: defaultdict[tuple[Measure, str], list[list[float]]] = defaultdict(lambda: [[], [], []])

    def add(self, measure: Measure, name: str, value: float, at: float | None = None) -> None:
        third = int(((time.time() if at is None else at) - self._started) / self._third)
        self._samples[measure, name][min(third, 2)].append(value)

    def rows(self) -> list[tuple[str | float | None, ...]]:
        return [(name, *thirds, highest) for _, name, thirds, highest in self._summaries()]

    def targets(self) -> list[Target]:
        targets = []
        for measure, name, (_, middle, last), _ in self._summaries():
            _, part, amount = _NOISE[measure]
            limit = round((middle or 0) * (1 + part) + amount, 1)
            targets.append(
                Target(f"last third of {name}", "at most", limit, None if middle is None else last)
            )
        return targets

    def _summaries(self) -> list[tuple[Measure, str, list[float | None], float]]:
        """Medians, but means for queues, which are mostly empty."""
        return [
            (
                measure,
                f"{name}, {_NOISE[measure][0]}",
                [usual(each) if each else None for each in thirds],
                max(value for each in thirds for value in each),
            )
            for (measure, name), thirds in sorted(self._samples.items(), key=lambda it: it[0][0].value)
            for usual in [statistics.fmean if measure is Measure.QUEUE else statistics.median]
        ]
