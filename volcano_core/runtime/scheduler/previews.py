"""Takes previews in turn, each in a child process, so that they cost the scheduler little."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakValueDictionary

import msgspec

from volcano_core.engine.engine import Engine
from volcano_core.objects.previews import Effect, Proposal
from volcano_core.preview.effects import preview
from volcano_core.runtime.scheduler.forks import Child, ChildFailed

logger = logging.getLogger(__name__)

_AT_ONCE = 2
_QUEUE_SECONDS = 2.5
_WORK_SECONDS = 4.0  # Then it reports what it has found so far.
_LIFE_SECONDS = 6.0
_PAUSE_PER_SECOND = 10  # So that forking takes about a tenth of the engine's time at most.
_BUSY = "The scheduler is busy with other previews. Try again in a moment."

Ask = Callable[[Callable[[Engine], Child | OSError]], Future[Child | OSError | None]]


def start_preview(engine: Engine, proposal: Proposal, now: float, seconds: float = _WORK_SECONDS) -> Child:
    """On the engine's thread, between two steps. The child's result is an `Effect` as JSON."""
    soft_end = time.monotonic() + seconds
    hard_end = soft_end + _LIFE_SECONDS - _WORK_SECONDS

    def on_copy(work: Callable[[], bytes]) -> bytes:
        return Child(work, hard_end - time.monotonic()).result()

    def work() -> bytes:
        return msgspec.json.encode(
            preview(engine, proposal, now, on_copy, lambda: time.monotonic() > soft_end)
        )

    return Child(work, hard_end - time.monotonic())


class Previews:
    """`ask` runs a function on the engine's thread; its answer is None unless this scheduler leads."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # By asker.
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._waiters = ThreadPoolExecutor(_AT_ONCE, "preview")
        self._tasks: set[asyncio.Task[Effect | None]] = set()
        self._paused_until = 0.0

    async def make(self, proposal: Proposal) -> Effect | None:
        """A caller who gives up cancels nothing, so that each child keeps its place until it is reaped."""
        task = asyncio.create_task(self._in_turn(proposal))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def _in_turn(self, proposal: Proposal) -> Effect | None:
        turn = self._turns.setdefault(proposal.asker, asyncio.Lock())
        try:
            async with asyncio.timeout(_QUEUE_SECONDS) as patience, turn, self._places:
                await asyncio.sleep(self._paused_until - time.monotonic())
                patience.reschedule(None)
                return await self._run(proposal)
        except TimeoutError:
            return Effect(failure=_BUSY)

    async def _run(self, proposal: Proposal) -> Effect | None:
        def fork(engine: Engine) -> Child | OSError:
            started = time.thread_time()
            try:
                return start_preview(engine, proposal, time.time())
            except OSError as error:
                return error  # Raised here, it would count as a fault of the engine.
            finally:
                pause = (time.thread_time() - started) * _PAUSE_PER_SECOND
                self._paused_until = max(self._paused_until, time.monotonic()) + pause

        child = await asyncio.wrap_future(self._ask(fork))
        if child is None:
            return None
        try:
            if isinstance(child, OSError):
                raise ChildFailed(child)
            output = await asyncio.wrap_future(self._waiters.submit(child.result))
        except TimeoutError:
            return Effect(failure="The preview took too long.")
        except ChildFailed as error:
            logger.warning("A preview failed: %s", error)
            return Effect(failure="The preview failed; the scheduler's log says why.")
        return msgspec.json.decode(output, type=Effect)
