"""Long work in short transactions. It needs no Django."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K")

_PAUSE_SECONDS = 0.02  # Between batches, so that other writers get SQLite's lock.


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


async def drain(pending: dict[K, T], size: int, write: Callable[[dict[K, T]], Awaitable[None]]) -> None:
    """An entry stays if `write` fails or takes it out of the batch, or if it is replaced meanwhile."""
    for number, keys in enumerate(batches(list(pending), size)):
        if number:
            await asyncio.sleep(_PAUSE_SECONDS)
        batch = {key: pending[key] for key in keys}
        await write(batch)
        for key, written in batch.items():
            if pending[key] is written:
                del pending[key]
