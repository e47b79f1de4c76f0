"""The loop that every controller runs: events mark keys, and each marked key is reconciled once."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, Protocol, TypeVar

from prometheus_client import Metric

from volcano_core.runtime.backlogs import show_backlog
from volcano_core.runtime.intake import Intake, Pace
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)

EVENT_SOURCE = "vc-controller-manager"

_SLICE_SECONDS = 0.005  # Then replies and watches get their turn.
_PAUSE_AFTER_BUG_SECONDS = 30.0
_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 30.0


class Election(Protocol):
    @property
    def held(self) -> bool: ...

    def on_change(self, callback: Callable[[bool], None]) -> None: ...


def backoff(failures: int) -> float:
    """Seconds to wait after that many failures in a row."""
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(failures - 1, 20), _LAST_RETRY_SECONDS)


class ReconcileLoop(Generic[K]):
    """Calls `reconcile(key, now)` on the event loop, only while leading and once the watches have caught up.

    Each time that it takes the lead it calls `take_over`, which drops what the controller remembers of
    an earlier term and returns every key. With no key marked and no timer due, it does nothing at all.

    Those keys, and the ones given to `line_up`, come after all that are marked, and keep to `pace`.
    """

    def __init__(
        self,
        reconcile: Callable[[K, float], None],
        take_over: Callable[[], Iterable[K]],
        watches: Watches,
        lease: Election,
        pace: Pace = lambda go_on: go_on(),
    ) -> None:
        self._reconcile = reconcile
        self._take_over = take_over
        self._watches = watches
        self._lease = lease
        self._marked: OrderedDict[K, None] = OrderedDict()
        self._timers: dict[K, tuple[float, asyncio.TimerHandle]] = {}
        self._woken = asyncio.Event()
        self._intake: Intake[K] = Intake(pace, self._woken.set)
        self._leading = False
        lease.on_change(self._on_election)
        show_backlog(self, lambda it: {"reconciles": len(it._marked) + it._intake.waiting})

    def wake(self, key: K) -> None:
        if self._leading:
            self._marked[key] = None
            self._woken.set()

    def line_up(self, key: K, line: Hashable) -> None:
        if self._leading:
            self._intake.add(key, line)
            self._woken.set()

    def wake_at(self, key: K, when: float) -> None:
        """`when` is Unix time. A key has one timer, its earliest: ask again at each reconcile."""
        if timer := self._timers.get(key):
            if timer[0] <= when:
                return
            timer[1].cancel()
        # The loop's clock is coarser than `time.time`, and must not wake the key just before its time.
        handle = asyncio.get_running_loop().call_later(when - time.time() + 0.002, self._ring, key)
        self._timers[key] = when, handle

    def forget(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer[1].cancel()

    async def run(self) -> None:
        await self._watches.caught_up.wait()
        try:
            while True:
                self._woken.clear()
                if not self._lease.held:
                    self._stand_by()
                elif not self._leading:
                    self._leading = True
                    self._intake.restart(self._take_over())
                self._work()
                await (asyncio.sleep(0) if self._marked or self._intake.ready else self._woken.wait())
        finally:
            self._stand_by()

    def _work(self) -> None:
        until = time.monotonic() + _SLICE_SECONDS
        if self._intake.ready:
            self._marked[self._intake.take()] = None  # However busy it is, the lines move.
        while (self._marked or self._intake.ready) and time.monotonic() < until:
            key = self._marked.popitem(last=False)[0] if self._marked else self._intake.take()
            try:
                self._reconcile(key, time.time())
            except Exception:
                logger.exception("Cannot reconcile %s", key)
                self.wake_at(key, time.time() + _PAUSE_AFTER_BUG_SECONDS)

    def _ring(self, key: K) -> None:
        del self._timers[key]
        self.wake(key)

    def _on_election(self, _held: bool) -> None:
        self._stand_by()
        self._woken.set()

    def _stand_by(self) -> None:
        self._leading = False
        self._marked.clear()
        self._intake.restart()
        for key in list(self._timers):
            self.forget(key)


class Controller:
    """Subscribes to its watches, and makes its loop, when it is made."""

    _loop: ReconcileLoop[Any]

    async def run(self) -> None:
        await self._loop.run()

    def collect(self) -> Iterable[Metric]:
        """Called from another thread."""
        return ()
