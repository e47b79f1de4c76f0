"""Results as Markdown tables, ready to paste into the docs."""

import operator
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

_COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    what: str
    comparison: Literal["at least", "at most", "under"]
    limit: float
    measured: float | None
    aim: bool = False  # Hoped for, not required.

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return "not measured"
        if _COMPARISONS[self.comparison](self.measured, self.limit):
            return "met"
        return "not reached" if self.aim else "MISSED"


@dataclass(frozen=True)
class Report:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    targets: Sequence[Target]
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        targets = [
            (
                ("Aim: " if target.aim else "") + target.what,
                f"{target.comparison} {target.limit:,g}",
                target.measured,
                target.verdict,
            )
            for target in self.targets
        ]
        parts = [
            f"## {self.title}",
            _table(self.columns, self.rows),
            "\n".join(f"- {note}" for note in self.notes),
            _table(("Target for volcano-web", "Limit", "Measured", "Result"), targets),
        ]
        return "\n\n".join(filter(None, parts))


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def _cell(value: str | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return (
        f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"
    )


def _table(columns: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    cells = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
