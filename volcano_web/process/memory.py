"""When the garbage collector runs. Most objects live long and form no cycles, so it seldom needs to."""

import asyncio
import gc
import time

from volcano_core.runtime.watches import Watches

_REBUILD_SECONDS = 30
_SWEEP_SECONDS = 60
_REST_PER_SECOND = 1_000  # A sweep stops the process, so it gets a thousandth of the time at most.


def collect_seldom() -> None:
    gc.set_threshold(100_000, 50, 100)


async def keep_tidy(watches: Watches) -> None:
    """Under steady work the collector would never get round to cycles that have lived for a while."""
    await watches.caught_up.wait()
    gc.freeze()  # Only a sweep walks those objects again.
    seconds = 0.0
    while True:
        await asyncio.sleep(max(_SWEEP_SECONDS, seconds * _REST_PER_SECOND))
        started = time.thread_time()
        _sweep()
        seconds = time.thread_time() - started


def sweep_after_term(held: bool) -> None:
    """A scheduler that loses its Lease drops its engine, which is all cycles, and old or frozen."""
    if not held:
        asyncio.get_running_loop().call_later(_REBUILD_SECONDS, _sweep)


def _sweep() -> None:
    gc.unfreeze()
    gc.collect()
    gc.freeze()
