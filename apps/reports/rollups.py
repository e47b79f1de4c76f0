"""Sums for each account over blocks of time, from which any period is put together.

A holding is two events: its amount is added at its start and taken away at its end. A block keeps the sum of
those changes, and the sum of each change times its time. What was held until T is then
T * sum(changes) - sum(changes * times): work that goes on needs no write, and a period may cut it anywhere.
All is 64-bit integers, whose overflow cancels out.

Writes go to the shortest blocks. A longer block is added up once it is past, and then seldom changes.
"""

import secrets
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from apps.common.batches import batches
from apps.reports.models import Block, Books

Integers = NDArray[np.int64]

SPANS = (900, 2 * 3600, 86400, 8 * 86400, 64 * 86400)
RESOLUTION = SPANS[0]

# The measures. Those from FIRST_BIN on count waits, each bin 7% longer than the one before.
MILLIGPUS, MILLICORES, GPU_MOMENT, MILLICORE_MOMENT, WAITED, FIRST_BIN = range(6)
BIN_STARTS = np.unique([0, *np.round(2 ** (np.arange(251) / 10))]).astype(np.int64)
MEASURES = FIRST_BIN + len(BIN_STARTS)

# A block has two rows, because a period needs the changes of all the time before it, but not the rest.
_CHANGES, _REST = _PARTS = range(2)
_CACHE_BYTES = 192 << 20
_WRITE_BATCH = 200


class Entries(NamedTuple):
    values: Integers
    accounts: NDArray[np.uint32]
    measures: NDArray[np.uint8]

    @classmethod
    def decode(cls, data: bytes | memoryview) -> "Entries":
        count = len(data) // 13
        return cls(
            np.frombuffer(data, "<i8", count),
            np.frombuffer(data, "<u4", count, 8 * count),
            np.frombuffer(data, "u1", count, 12 * count),
        )

    @classmethod
    def joined(cls, several: Sequence["Entries"]) -> "Entries":
        return several[0] if len(several) == 1 else cls(*map(np.concatenate, zip(*several, strict=True)))

    def merged(self) -> bytes:
        """Encoded, with one entry for each account and measure that does not come to zero."""
        slots, places = np.unique(self.accounts.astype(np.int64) << 8 | self.measures, return_inverse=True)
        sums = np.zeros(len(slots), np.int64)
        np.add.at(sums, places, self.values)
        slots, sums = slots[sums != 0], sums[sums != 0]
        columns = (sums.astype("<i8"), (slots >> 8).astype("<u4"), (slots & 255).astype("u1"))
        return b"".join(column.tobytes() for column in columns)


def change_events(changes: Integers) -> Integers:
    """From rows of (time, account, milligpus, millicores) to rows of (time, account, measure, value)."""
    time, account, gpus, millicores = changes.T
    values = {
        MILLIGPUS: gpus,
        MILLICORES: millicores,
        GPU_MOMENT: gpus * time,
        MILLICORE_MOMENT: millicores * time,
    }
    return np.concatenate(
        [np.column_stack((time, account, np.full_like(time, measure), v)) for measure, v in values.items()]
    )


def wait_events(waits: Integers) -> Integers:
    """The same, from rows of (time, account, seconds, 1 or -1)."""
    time, account, seconds, count = waits.T
    bins = FIRST_BIN + np.searchsorted(BIN_STARTS, seconds, side="right") - 1
    total = np.column_stack((time, account, np.full_like(time, WAITED), seconds * count))
    return np.concatenate((total, np.column_stack((time, account, bins, count))))


def add(books: Books, events: Integers, now: int) -> None:
    """Needs the lock on `books`, and the caller saves it. No event may be later than `now`."""
    events = events[events[:, 3] != 0]
    for level, span in enumerate(SPANS):
        if level:
            events = events[events[:, 0] < books.sealed_until // span * span]
        if not len(events):
            break
        ids = _id(0, level, 0) + events[:, 0] // span + (events[:, 2] > MILLICORES) * _id(_REST, 0, 0)
        order = np.argsort(ids, kind="stable")
        found, starts = np.unique(ids[order], return_index=True)
        for pieces in batches(zip(found.tolist(), np.split(order, starts[1:]), strict=True), _WRITE_BATCH):
            blocks = {id: [_entries(events[rows])] for id, rows in pieces}
            for id, data in Block.objects.filter(id__in=blocks).values_list("id", "entries"):
                blocks[id].append(Entries.decode(data))
            _store(blocks)
    _seal(books, (now // RESOLUTION - 1) * RESOLUTION)


def _entries(events: Integers) -> Entries:
    return Entries(events[:, 3], events[:, 1].astype(np.uint32), events[:, 2].astype(np.uint8))


def _id(part: int, level: int, index: int) -> int:
    return (part * len(SPANS) + level) << 32 | index


def _store(blocks: dict[int, list[Entries]]) -> None:
    Block.objects.bulk_create(
        [Block(id, secrets.randbits(62), Entries.joined(parts).merged()) for id, parts in blocks.items()],
        batch_size=_WRITE_BATCH,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["stamp", "entries"],
    )


def _seal(books: Books, until: int) -> None:
    for level, (short, long) in enumerate(pairwise(SPANS)):
        first, last, each = books.sealed_until // long, until // long, long // short
        for part in _PARTS if first < last else ():
            base = _id(part, level, 0)
            rows = Block.objects.filter(id__gte=base + first * each, id__lt=base + last * each)
            blocks = defaultdict(list)
            for id, data in rows.values_list("id", "entries"):
                blocks[_id(part, level + 1, (id - base) // each)].append(Entries.decode(data))
            _store(blocks)
    books.sealed_until = max(books.sealed_until, until)


def _cover(start: int, end: int, sealed_until: int, parts: Iterable[int]) -> Iterator[int]:
    """The fewest blocks that make up a period."""
    end = min(end, sealed_until + 2 * RESOLUTION)  # Each write seals, so there is nothing later.
    while start < end:
        limit = min(end, sealed_until)
        level = 0
        while level + 1 < len(SPANS) and start % SPANS[level + 1] == 0 and start + SPANS[level + 1] <= limit:
            level += 1
        for part in parts:
            yield _id(part, level, start // SPANS[level])
        start += SPANS[level]


class _Cache:
    """The blocks last used. The query that reads the others also says which of these still hold."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[int, tuple[int, Entries]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def read(self, ids: set[int]) -> dict[int, Entries]:
        with self._lock:
            known = {id: self._blocks[id] for id in ids if id in self._blocks}
        stamps = ",".join([str(stamp) for stamp, _ in known.values()]) or "-1"
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id, stamp, CASE WHEN stamp NOT IN ({stamps}) THEN entries END "
                f"FROM {Block._meta.db_table} WHERE id IN ({','.join(map(str, ids)) or -1})"
            )
            rows = cursor.fetchall()
        found = {id: known[id] if data is None else (stamp, Entries.decode(data)) for id, stamp, data in rows}
        with self._lock:
            for id, block in found.items():
                self._bytes += self._size(block) - self._size(self._blocks.pop(id, None))
                self._blocks[id] = block
            while self._bytes > _CACHE_BYTES:
                self._bytes -= self._size(self._blocks.popitem(last=False)[1])
        return {id: entries for id, (_, entries) in found.items()}

    @staticmethod
    def _size(block: tuple[int, Entries] | None) -> int:
        return 600 + 13 * len(block[1].values) if block else 0


_cache = _Cache()


class Reading:
    """The blocks of a period and of its steps, as they were at one moment. It takes two queries."""

    def __init__(self, edges: Sequence[int], now: int) -> None:
        self._edges = edges
        self._now = now
        sealed = Books.objects.values_list("sealed_until", flat=True).first() or 0
        self._before = list(_cover(0, edges[0], sealed, [_CHANGES]))
        self._whole = list(_cover(edges[0], edges[-1], sealed, _PARTS))
        self._steps = [list(_cover(start, end, sealed, _PARTS)) for start, end in pairwise(edges)]
        self._blocks = _cache.read(set(self._before).union(self._whole, *self._steps))

    def whole(self, groups: Integers, count: int) -> Integers:
        """A row of measures for each of `count` groups. `groups` has each account's, or `count` for none.

        In the result, MILLIGPUS and MILLICORES are what was held times the seconds that it was held.
        """
        sums: Integers = self._sums([self._whole], [self._edges[0], self._edges[-1]], groups, count)[0]
        return sums

    def by_step(self, groups: Integers, count: int) -> Integers:
        return self._sums(self._steps, self._edges, groups, count)

    def _sums(self, steps: list[list[int]], edges: Sequence[int], groups: Integers, count: int) -> Integers:
        offsets = np.append(groups, count) * MEASURES  # The last is for accounts newer than `groups`.
        sums = np.zeros((len(steps) + 1, (count + 1) * MEASURES), np.int64)
        for into, ids in zip(sums, [self._before, *steps], strict=True):
            blocks = [self._blocks[id] for id in ids if id in self._blocks]
            large = [block for block in blocks if len(block.values) > 2000]
            if small := [block for block in blocks if len(block.values) <= 2000]:
                large.append(Entries.joined(small))
            for values, accounts, measures in large:
                places = offsets.take(accounts, mode="clip")
                places += measures
                np.add.at(into, places, values)
        sums = sums.reshape(len(steps) + 1, count + 1, MEASURES)[:, :count]
        held = sums[:, :, MILLIGPUS : MILLICORES + 1].cumsum(axis=0)  # At each edge.
        times = np.minimum(edges, self._now)[:, None, None]
        areas = np.diff(held * times, axis=0) - sums[1:, :, GPU_MOMENT : MILLICORE_MOMENT + 1]
        sums[1:, :, MILLIGPUS : MILLICORES + 1] = np.maximum(areas, 0)  # This clock may trail the writer's.
        return sums[1:]
