"""Sends writes in order of urgency, since the API server's time is what limits scheduling."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from volcano_core.cluster.port import Cluster, ClusterError, sender
from volcano_core.cluster.port import Leadership as Leadership
from volcano_core.objects.writes import Write
from volcano_core.runtime.backlogs import show_backlog

logger = logging.getLogger(__name__)

Outcome = bytes | ClusterError  # The reply to the last write, or the refusal that ended the series.
NOT_LEADING = ClusterError(409, "NotLeading", "this process does not hold the Lease")

_URGENT_CONNECTIONS = 64
_BACKGROUND_CONNECTIONS = 16
_SATURATED = 8  # With this many urgent writes under way, the others wait…
_LULL_SECONDS = 0.15  # …and for this long after, since a burst has gaps…
_PATIENCE_SECONDS = 20.0  # …but no longer than this in all.
_MAX_WAITING_EVENTS = 200_000
_MAX_RETRY_SECONDS = 5.0


class Lane(IntEnum):
    URGENT = 0  # On the way from a submission to a running pod.
    STATUS = 1
    EVENT = 2


@dataclass(slots=True)
class _Series:
    writes: Sequence[Write]
    lane: Lane
    leadership: Leadership
    done: Callable[[Outcome], None] | None
    since: float


class Writer:
    """One per process, used on the event loop. Transient failures are retried while the Lease is held."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._lanes: list[OrderedDict[Hashable, _Series]] = [OrderedDict() for _ in Lane]
        self._in_flight: dict[Hashable, _Series | None] = {}  # With the series that waits for each.
        self._active = [0 for _ in Lane]
        self._saturated_until = 0.0
        self._recheck: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        show_backlog(self, lambda it: {f"{lane.name.lower()} writes": len(it._lanes[lane]) for lane in Lane})

    def submit(
        self,
        writes: Sequence[Write],
        lane: Lane,
        leadership: Leadership,
        *,
        key: Hashable = None,
        done: Callable[[Outcome], None] | None = None,
    ) -> None:
        """Queues writes that are sent one after another, up to the first refusal.

        A series replaces the unsent one with the same `key`, whose `done` is then never called, and takes
        over its place. Two with the same key are never under way together.
        """
        series = _Series(writes, lane, leadership, done, time.monotonic())
        if key is None:
            key = object()
        if key in self._in_flight:
            series.lane = min(lane, (self._in_flight[key] or series).lane)
            self._in_flight[key] = series
            return
        self._enqueue(key, series)
        self._dispatch()

    def send(self, writes: Sequence[Write], leadership: Leadership) -> asyncio.Future[Outcome]:
        """Submits urgent writes, for a caller who awaits them. They go out even if it gives up."""
        outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.submit(writes, Lane.URGENT, leadership, done=outcome.set_result)
        return asyncio.shield(outcome)

    @property
    def idle(self) -> bool:
        return not self._in_flight and not any(self._lanes)

    async def close(self, grace_seconds: float = 3.0) -> None:
        """Sends what it can in the time given."""
        deadline = time.monotonic() + grace_seconds
        self._saturated_until = 0.0
        self._dispatch()
        while self._tasks and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait(self._tasks, timeout=left)
        for task in self._tasks:
            task.cancel()

    def _enqueue(self, key: Hashable, series: _Series) -> None:
        for lane, waiting in zip(Lane, self._lanes, strict=True):
            if replaced := waiting.get(key):
                series.since = replaced.since
                if lane > series.lane:
                    del waiting[key]
                series.lane = min(lane, series.lane)
        self._lanes[series.lane][key] = series
        if len(self._lanes[Lane.EVENT]) > _MAX_WAITING_EVENTS:
            self._lanes[Lane.EVENT].popitem(last=False)

    def _take(self) -> tuple[Hashable, _Series] | None:
        urgent, *background = self._lanes
        if self._active[Lane.URGENT] >= _SATURATED:
            self._saturated_until = time.monotonic() + _LULL_SECONDS
        if urgent and self._active[Lane.URGENT] < _URGENT_CONNECTIONS:
            return self._start(urgent)
        if self._active[Lane.STATUS] + self._active[Lane.EVENT] >= _BACKGROUND_CONNECTIONS:
            return None
        now = time.monotonic()
        overdue = now - _PATIENCE_SECONDS
        for waiting in reversed(background):
            if waiting and next(iter(waiting.values())).since < overdue:
                return self._start(waiting)
        if now >= self._saturated_until:
            for waiting in background:
                if waiting:
                    return self._start(waiting)
        elif any(background) and not self._recheck:
            self._recheck = asyncio.get_running_loop().call_later(_LULL_SECONDS, self._after_lull)
        return None

    def _start(self, waiting: OrderedDict[Hashable, _Series]) -> tuple[Hashable, _Series]:
        key, series = waiting.popitem(last=False)
        self._in_flight[key] = None
        self._active[series.lane] += 1
        return key, series

    def _after_lull(self) -> None:
        self._recheck = None
        self._dispatch()

    def _dispatch(self) -> None:
        while taken := self._take():
            task = asyncio.create_task(self._work(taken))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _work(self, taken: tuple[Hashable, _Series] | None) -> None:
        while taken:
            key, series = taken
            try:
                outcome = await self._send(series)
                if series.done:
                    series.done(outcome)
                elif isinstance(outcome, ClusterError) and not _is_moot(outcome):
                    logger.warning("The cluster refused a write: %s", outcome)
            except Exception:
                logger.exception("A write failed unexpectedly")
            self._active[series.lane] -= 1
            if successor := self._in_flight.pop(key):
                self._enqueue(key, successor)
            taken = self._take()
            self._dispatch()

    async def _send(self, series: _Series) -> Outcome:
        reply = b""
        for write in series.writes:
            pause = 0.05
            while True:
                if not series.leadership.held:
                    return NOT_LEADING
                sending = sender.set(series.leadership)
                try:
                    reply = await self._cluster.apply(write)
                    break
                except ClusterError as error:
                    # A server that answers 500 has done nothing, and may answer so for ever (a broken
                    # webhook): that must not use up the connections. No answer leaves the outcome open.
                    if not error.transient or (error.status == 500 and pause > 1):
                        return error
                    wait = max(pause, error.retry_after)
                except Exception as error:
                    # Whoever waits for the outcome must still hear of it.
                    logger.exception("A write could not be sent")
                    return ClusterError(400, "BadRequest", f"the write could not be sent: {error}")
                finally:
                    sender.reset(sending)
                await asyncio.sleep(wait)
                pause = min(pause * 2, _MAX_RETRY_SECONDS)
        return reply


def _is_moot(refusal: ClusterError) -> bool:
    """Whether the write's object or namespace has gone, or has changed, in the meantime."""
    return refusal.overtaken or (refusal.status == 403 and "is being terminated" in str(refusal))
