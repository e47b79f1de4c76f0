"""Each queue's figures over time.

They are sampled every minute, and stored only if they have changed. A sample also carries the integral of use
up to its time. Old samples are thinned to the last of each window, which leaves every window's mean exact.
"""

import asyncio
import logging
import time
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import msgspec
from django import db
from django.db import transaction
from django.db.models import F, Q

from apps.common.batches import batches
from apps.common.database import off_loop
from apps.queues.models import Queue
from apps.quotas.figures import Figures
from apps.quotas.stated import QueueQuota
from apps.reports.models import Books, QueueSample
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import timestamp
from volcano_core.objects.quantities import Resources
from volcano_core.runtime.insight import Insight

logger = logging.getLogger(__name__)

_SAMPLE_SECONDS = 60
# From that age on, one sample is kept for each window. Each window is a multiple of the one before.
_WINDOWS = ((0, _SAMPLE_SECONDS), (3 * 3600, 900), (2 * 86400, 7200), (32 * 86400, 86400))
_THINNING_SECONDS = 3600
_MOST_POINTS = 400
_BATCH = 500


class QueuePoint(Message):
    """Use, demand and jobs are means over the step, and quotas are those at its end. Null is "not set"."""

    time: datetime
    allocated: float
    requested: float | None
    running_jobs: float
    waiting_jobs: float
    guarantee: int | None
    deserved: int | None
    limit: int | None


class QueueHistory(Message):
    step_seconds: int
    results: list[QueuePoint]
    next: None = None
    simulated: bool = False


class Sample(msgspec.Struct, array_like=True):
    levels: tuple[Resources, Resources | None, Resources]  # Allocated, requested, and jobs by state.
    quotas: tuple[Resources, Resources, Resources]  # Guarantee, deserved and limit.
    integrals: tuple[dict[str, float], ...] = ({}, {}, {})  # Of each level.

    @classmethod
    def of(cls, row: QueueQuota) -> "Sample":
        jobs = {"running": row.running_jobs, "waiting": row.waiting_jobs}
        limit = row.capability if row.limit is None else row.limit
        return cls((row.allocated, row.requested, jobs), (row.guarantee, row.deserved, limit))

    def integral(self, level: int, name: str, seconds_later: int) -> float:
        return self.integrals[level].get(name, 0.0) + (self.levels[level] or {}).get(name, 0) * seconds_later

    def integrals_after(self, seconds: int) -> tuple[dict[str, float], ...]:
        return tuple(
            {name: self.integral(level, name, seconds) for name in {*so_far, *(self.levels[level] or ())}}
            for level, so_far in enumerate(self.integrals)
        )


_decode = msgspec.msgpack.Decoder(Sample).decode


async def keep_sampling(insight: Insight) -> None:
    while True:
        try:
            figures = Figures(await insight.report())
            await off_loop(sample)(figures, int(time.time()))
        except db.Error as error:
            logger.warning("Cannot sample the queues: %s", error)
        await asyncio.sleep(_SAMPLE_SECONDS - time.time() % _SAMPLE_SECONDS)


def sample(figures: Figures, now: int) -> None:
    """Of several processes, the first in each minute does it."""
    now -= now % _SAMPLE_SECONDS
    rows = figures.by_uid
    with transaction.atomic():
        books = Books.locked()
        before = books.sampled_at
        if before >= now:
            return
        latest = QueueSample.objects.filter(until=None).values_list("queue", "id", "time", "figures")
        previous = {row[0]: row[1:] for row in latest}
        samples, replaced = [], []
        for uid, row in rows.items():
            new = Sample.of(row)
            if uid in previous:
                id, since, data = previous[uid]
                old = _decode(data)
                if (old.levels, old.quotas) == (new.levels, new.quotas):
                    continue
                new.integrals = old.integrals_after(now - since)
                replaced.append(id)
            encoded = msgspec.msgpack.encode(new)
            samples.append(QueueSample(queue_id=uid, time=now, first=uid not in previous, figures=encoded))
        for ids in batches(replaced, _BATCH):
            QueueSample.objects.filter(id__in=ids).update(until=now)
        QueueSample.objects.bulk_create(samples, batch_size=_BATCH)
        books.sampled_at = now
        books.save()
    if before // _THINNING_SECONDS != now // _THINNING_SECONDS:
        thin(now)


def thin(now: int) -> None:
    superseded = Q(pk__in=[])
    for age, window in _WINDOWS[1:]:
        # A window late, since a reading starts up to a step earlier than it was asked to.
        superseded |= Q(until__lt=now - age - window) & Q(until__lt=(F("time") / window + 1) * window)
    QueueSample.objects.filter(superseded, first=False).delete()


def thinned_to(age: int) -> int:
    """The window of which `thin` leaves one sample at that age."""
    return max(window for since, window in _WINDOWS if age > since + window or since == 0)


def history(queue: Queue, resource: str, start: int, end: int, now: int, not_before: int) -> QueueHistory:
    window = max(window for age, window in _WINDOWS if now - start >= age or age == 0)
    step = window * -((start - end) // (window * _MOST_POINTS))
    start = max(start // step, -(-not_before // step)) * step
    rows = queue.samples.filter(Q(until=None) | Q(until__gte=start), time__lte=end + step).order_by("time")
    stored = list(rows.values_list("time", "figures"))
    times, samples = [time for time, _ in stored], [_decode(data) for _, data in stored]
    edges = [min(edge, now) for edge in range(start, min(end, now + 1) + step, step)]
    points = [
        _point(times, samples, resource, begin, finish)
        for begin, finish in pairwise(edges)
        if times and times[0] < finish and begin < finish
    ]
    return QueueHistory(step, points)


def _point(
    times: Sequence[int], samples: Sequence[Sample], resource: str, start: int, end: int
) -> QueuePoint:
    begin = max(start, times[0])
    # A sample at the very edge belongs to the next window, and may have been thinned away.
    first, last = max(bisect_right(times, begin - 1) - 1, 0), bisect_right(times, end - 1) - 1

    def mean(level: int, name: str) -> float:
        until_end = samples[last].integral(level, name, end - times[last])
        until_begin = samples[first].integral(level, name, begin - times[first])
        return round((until_end - until_begin) / (end - begin), 2)

    guarantee, deserved, limit = (quota.get(resource) for quota in samples[last].quotas)
    return QueuePoint(
        time=timestamp(start),
        allocated=mean(0, resource),
        requested=None if samples[last].levels[1] is None else mean(1, resource),
        running_jobs=mean(2, "running"),
        waiting_jobs=mean(2, "waiting"),
        guarantee=guarantee,
        deserved=deserved,
        limit=limit,
    )
