"""Where and when the engine takes its steps."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

# Returns how long there is nothing to do unless it is woken: None for ever.
Step = Callable[[], float | None]

# A lone job's few events are each handled at once. A stream of them is gathered into a step this often.
STEP_SECONDS = 0.02
_BURST_SECONDS = 0.5


class EngineThread:
    def __init__(self) -> None:
        self._woken = threading.Event()
        self._hurried = threading.Event()
        self._running = False
        self._paced_until = 0.0

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def hurry(self) -> None:
        """Ends the rest too."""
        self._hurried.set()
        self.wake()

    @asynccontextmanager
    async def running(self, step: Step) -> AsyncIterator[None]:
        self._running = True
        thread = threading.Thread(target=self._work, args=(step,), name="engine", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._running = False
            self.hurry()
            await asyncio.to_thread(thread.join)

    def rest(self) -> float:
        """How long to let events gather after a step, however soon it is woken."""
        now = time.monotonic()
        self._paced_until = min(max(self._paced_until, now - _BURST_SECONDS), now) + STEP_SECONDS
        return max(self._paced_until - now, 0)

    def _work(self, step: Step) -> None:
        while self._running:
            self._woken.clear()
            self._hurried.clear()
            pause = step()
            if self._running and (pause is None or pause > 0):
                self._hurried.wait(self.rest())
                self._woken.wait(pause)
