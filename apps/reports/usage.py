"""GPU-hours, CPU-hours and waits, by group and over time."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
from django.db.models import QuerySet
from msgspec import structs

from apps.reports.models import Account
from apps.reports.rollups import BIN_STARTS, FIRST_BIN, MILLICORES, MILLIGPUS, WAITED, Integers, Reading
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import timestamp

# The API's name for each column of an account.
DIMENSIONS = {
    "tenant": "tenant",
    "namespace": "namespace",
    "queue": "queue",
    "submitter": "submitter",
    "gpuModel": "gpu_model",
}
_NAMED_SERIES = 7
_BIN_MIDDLES = np.round(np.sqrt(BIN_STARTS * np.append(BIN_STARTS[1:] - 1, BIN_STARTS[-1])))
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class Usage(Message):
    """Waits are those of the jobs that started in the period; null if none did."""

    gpu_hours: float
    cpu_hours: float
    jobs_started: int
    mean_wait_seconds: float | None
    median_wait_seconds: float | None
    p95_wait_seconds: float | None


class GroupUsage(Usage):
    key: str  # Empty for work that has no tenant, submitter or GPU.


class UsageReport(Message):
    start: datetime
    end: datetime
    total: Usage
    results: list[GroupUsage]
    next: None = None
    simulated: bool = False  # Whether these are the sandbox's figures.


class StepUsage(Usage):
    start: datetime
    end: datetime  # Not later than now.


class UsageSeries(Message):
    """A value for each step. The key null stands for all the groups that have no series of their own."""

    key: str | None
    gpu_hours: list[float]
    cpu_hours: list[float]


class UsageTrend(Message):
    step: str
    steps: list[StepUsage]
    series: list[UsageSeries]
    simulated: bool = False


def usage(accounts: QuerySet[Account], by: str, start: int, end: int, now: int) -> UsageReport:
    keys, groups = _groups(accounts, by)
    sums = Reading([start, end], now).whole(groups, len(keys))
    ranked = _ranked(keys, sums)
    [total] = _figures(sums.sum(axis=0, keepdims=True))
    rows = [GroupUsage(*row, keys[i]) for i, row in zip(ranked, _figures(sums[ranked]), strict=True)]  # type: ignore[call-arg]
    return UsageReport(timestamp(start), timestamp(end), Usage(*total), rows)


def trend(accounts: QuerySet[Account], by: str, step: str, edges: Sequence[int], now: int) -> UsageTrend:
    keys, groups = _groups(accounts, by)
    reading = Reading(edges, now)
    ranked = _ranked(keys, reading.whole(groups, len(keys)))
    names: list[str | None] = [keys[index] for index in ranked[:_NAMED_SERIES]]
    if len(ranked) > _NAMED_SERIES:
        names.append(None)
    series_of = np.full(len(keys) + 1, len(names))
    series_of[ranked] = np.minimum(np.arange(len(ranked)), _NAMED_SERIES)
    sums = reading.by_step(series_of[groups], len(names))
    steps = [
        StepUsage(*row, timestamp(start), timestamp(min(end, now)))  # type: ignore[call-arg]
        for row, (start, end) in zip(_figures(sums.sum(axis=1)), pairwise(edges), strict=True)
    ]
    series = [UsageSeries(name, *_hours(sums[:, index])) for index, name in enumerate(names)]
    return UsageTrend(step, steps, series)


def _groups(accounts: QuerySet[Account], by: str) -> tuple[list[str], Integers]:
    """The keys, and by account id the index of its key. Other accounts get the index after the last."""
    rows = list(accounts.values_list("id", DIMENSIONS[by]))
    places: dict[str, int] = {}
    found = [places.setdefault(key, len(places)) for _, key in rows]
    ids = [id for id, _ in rows]
    groups = np.full(max(ids, default=0) + 1, len(places))
    groups[ids] = found
    return list(places), groups


def _ranked(keys: list[str], sums: Integers) -> list[int]:
    """The groups that have anything to show, the heaviest first."""
    gpus, cpus = sums[:, MILLIGPUS].tolist(), sums[:, MILLICORES].tolist()
    active = np.flatnonzero(sums[:, MILLIGPUS] | sums[:, MILLICORES] | sums[:, FIRST_BIN:].sum(axis=1))
    return sorted(active.tolist(), key=lambda index: (-gpus[index], -cpus[index], keys[index]))


def _hours(sums: Integers) -> tuple[list[float], list[float]]:
    gpus, cpus = (sums[:, [MILLIGPUS, MILLICORES]] / 3_600_000).round(6).T.tolist()
    return gpus, cpus


def _figures(sums: Integers) -> Iterator[tuple[Any, ...]]:
    """The fields of a Usage for each row of measures."""
    running = sums[:, FIRST_BIN:].cumsum(axis=1)
    counts = running[:, -1]
    waits = [(sums[:, WAITED] / np.maximum(counts, 1)).round(1).tolist()]
    for percent in (50, 95):
        ranks = -(-counts * percent // 100)
        middles = _BIN_MIDDLES[(running >= ranks[:, None]).argmax(axis=1)]
        waits.append(np.where(counts == 1, sums[:, WAITED], middles).tolist())
    for gpus, cpus, count, *times in zip(*_hours(sums), counts.tolist(), *waits, strict=True):
        yield gpus, cpus, count, *(times if count else (None, None, None))


def as_csv(report: UsageReport, by: str) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    common = {"start": report.start.isoformat(), "end": report.end.isoformat()}
    if report.simulated:
        common["source"] = "simulated"
    writer.writerow([by, *Usage.__struct_encode_fields__, *common])
    writer.writerows(
        (_as_text(row.key), *structs.astuple(row)[:-1], *common.values()) for row in report.results
    )
    return out.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, quoted or not."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) or name[:1].isspace() else name
