"""Queue samples for a time in which nothing sampled, such as a simulated past."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import msgspec

from apps.quotas.stated import QueueQuota
from apps.reports.history import Sample, thinned_to
from apps.reports.models import QueueSample
from volcano_core.objects.quantities import Resources

Levels = tuple[Resources, Resources, Resources]  # As a Sample has them.
Change = tuple[int, str, Levels]  # When, in which queue, and by how much.


def samples_of(queues: Mapping[str, QueueQuota], changes: Iterable[Change], end: int) -> list[QueueSample]:
    """`queues` is by UID. The changes count for the queues above too, and come to nothing by `end`."""
    parents = {queue.id: queue.parent for queue in queues.values()}
    beneath: dict[str, list[Change]] = defaultdict(list)
    for change in sorted(changes, key=itemgetter(0)):
        id, passed = change[1], set()
        while id in parents and id not in passed:
            passed.add(id)
            beneath[id].append(change)
            id = parents[id] or ""
    return [row for uid, queue in queues.items() for row in _rows(uid, queue, beneath[queue.id], end)]


def replace_before(end: int, samples: Sequence[QueueSample]) -> None:
    QueueSample.objects.filter(queue__in={sample.queue_id for sample in samples}, time__lt=end).delete()
    QueueSample.objects.bulk_create(samples)


def _rows(uid: str, queue: QueueQuota, changes: list[Change], end: int) -> Iterator[QueueSample]:
    """Thinned already. Only differences of integrals are read, so these count up to the live ones' zero."""
    levels: list[Counter[str]] = [Counter(), Counter(), Counter()]
    moments: list[Counter[str]] = [Counter(), Counter(), Counter()]  # Each change times its age at `end`.
    kept = []
    for _, window in groupby(changes, lambda change: change[0] // thinned_to(end - change[0])):
        for time, _, amounts in window:
            for level, moment, amount in zip(levels, moments, amounts, strict=True):
                for name, value in amount.items():
                    level[name] += value
                    moment[name] += value * (end - time)
        kept.append((time, [dict(level) for level in levels], [dict(moment) for moment in moments]))
    quotas = Sample.of(queue).quotas
    untils = [time for time, *_ in kept[1:]] + [end]
    for (time, held, aged), until in zip(kept, untils, strict=False):
        integrals = tuple(
            {
                name: float(moment.get(name, 0) - level.get(name, 0) * (end - time) - whole)
                for name, whole in total.items()
            }
            for level, moment, total in zip(held, aged, moments, strict=True)
        )
        figures = msgspec.msgpack.encode(Sample((held[0], held[1], held[2]), quotas, integrals))
        yield QueueSample(queue_id=uid, time=time, until=until, first=time == kept[0][0], figures=figures)
