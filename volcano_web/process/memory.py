"""When the garbage collector runs. Most objects live long and form no cycles, so it seldom needs to."""

import asyncio
import gc

from volcano_core.runtime.watches import Watches

_REBUILD_SECONDS = 30


def collect_seldom() -> None:
    gc.set_threshold(100_000, 50, 100)


async def freeze_first_list(watches: Watches) -> None:
    await watches.caught_up.wait()
    gc.freeze()  # No collection need ever walk those objects again.


def sweep_after_term(held: bool) -> None:
    """A scheduler that loses its Lease drops its engine, which is all cycles, and old or frozen."""
    if not held:
        asyncio.get_running_loop().call_later(_REBUILD_SECONDS, _sweep)


def _sweep() -> None:
    gc.unfreeze()
    gc.collect()
    gc.freeze()
