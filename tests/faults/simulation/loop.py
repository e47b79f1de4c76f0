"""An event loop that skips to its next timer, and knows which simulated process each callback belongs to."""

import asyncio
import contextvars
import heapq
import itertools
import math
import random
import time
import uuid
from collections import deque
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from unittest import mock

from volcano_core.runtime.scheduler.engine_thread import EngineThread

EPOCH = 1_800_000_000.0
_TICK = 1e-6  # Some time passes before any timer, or a wait that rounds to nothing would never end.
_MAX_CALLBACKS = 2_000_000

_process = contextvars.ContextVar("process", default=None)


class Process:
    """What is started in its `context`, and all that this starts in turn."""

    def __init__(self, loop):
        self.loop = loop
        self.context = contextvars.Context()
        self.context.run(_process.set, self)
        self.tasks = {}
        self.dead = False
        self.held_back = None  # Its callbacks, while it is paused.

    def start(self, work):
        return self.loop.create_task(work, context=self.context.copy())

    def kill(self):
        """Its tasks unwind, but whatever stands for the outside must no longer answer them."""
        self.dead = True
        self.resume()
        for task in list(self.tasks):
            task.cancel()

    def pause(self):
        self.held_back = self.held_back or []

    def resume(self):
        self.loop.ready.extend(self.held_back or ())
        self.held_back = None


class _Callback:
    __slots__ = ("arguments", "context", "function")

    def __init__(self, function, arguments, context):
        self.function, self.arguments = function, arguments
        self.context = contextvars.copy_context() if context is None else context

    def cancel(self):
        self.function = None


class VirtualLoop(asyncio.AbstractEventLoop):
    def __init__(self):
        self.now = 0.0
        self.ready = deque()
        self.errors = []
        self._timers = []
        self._order = itertools.count()
        self._allowance = _MAX_CALLBACKS

    @contextmanager
    def installed(self, seed):
        """The clocks, and the chance behind names and UIDs, are this loop's meanwhile."""
        chance, state = random.Random(seed), random.getstate()
        with ExitStack() as stack:
            for module, name, stand_in in [
                (time, "time", lambda: EPOCH + self.now),
                (time, "monotonic", lambda: self.now),
                (time, "perf_counter", lambda: self.now),
                (uuid, "uuid4", lambda: uuid.UUID(int=chance.getrandbits(128), version=4)),
            ]:
                stack.enter_context(mock.patch.object(module, name, stand_in))
            stack.callback(random.setstate, state)
            random.seed(seed)
            yield self

    def run(self, until=math.inf, done=lambda: False):
        """Until that time, until `done`, or until nothing more can happen."""
        ready, timers = self.ready, self._timers
        asyncio._set_running_loop(self)
        try:
            while not done():
                if not ready:
                    if not timers or timers[0][0] > until:
                        self.now = self.now if until == math.inf else max(self.now, until)
                        return
                    self.now = max(self.now, timers[0][0])
                    ready.append(heapq.heappop(timers)[2])
                self._allowance -= len(ready)
                assert self._allowance > 0, "something spins without waiting"
                for _ in range(len(ready)):
                    self._call(ready.popleft())
        finally:
            asyncio._set_running_loop(None)

    def _call(self, callback):
        process = callback.context.get(_process)
        if process and process.held_back is not None:
            process.held_back.append(callback)
        elif callback.function:
            try:
                callback.context.run(callback.function, *callback.arguments)
            except Exception as error:
                self.call_exception_handler({"exception": error})

    def time(self):
        return self.now

    def call_soon(self, function, *arguments, context=None):
        self.ready.append(callback := _Callback(function, arguments, context))
        return callback

    call_soon_threadsafe = call_soon

    def call_later(self, delay, function, *arguments, context=None):
        return self.call_at(self.now + delay, function, *arguments, context=context)

    def call_at(self, when, function, *arguments, context=None):
        callback = _Callback(function, arguments, context)
        heapq.heappush(self._timers, (max(when, self.now + _TICK), next(self._order), callback))
        return callback

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, work, *, context=None, **options):
        context = contextvars.copy_context() if context is None else context
        task = asyncio.Task(work, loop=self, context=context, **options)
        if process := context.get(_process):
            process.tasks[task] = None
            task.add_done_callback(process.tasks.pop, context=context)
            if process.dead:
                task.cancel()
        return task

    def run_in_executor(self, executor, function, *arguments):
        """The work is done at once, and its result takes a moment."""
        process, result = _process.get(), self.create_future()
        asyncio._set_running_loop(None)
        try:
            if process.dead:
                result.cancel()
            else:
                self.call_later(0.003, settle, result, function(*arguments))
        except Exception as error:
            self.call_later(0.003, settle, result, error)
        finally:
            asyncio._set_running_loop(self)
        return result

    def call_exception_handler(self, context):
        self.errors.append(context.get("exception") or AssertionError(context["message"]))

    def get_debug(self):
        return False

    def is_closed(self):
        return False


def settle(future, outcome):
    if not future.done():
        (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)


class InlineEngine(EngineThread):
    """Takes the engine's steps on the loop, at the thread's pace."""

    def __init__(self):
        super().__init__()
        self._woken = asyncio.Event()

    @asynccontextmanager
    async def running(self, step):
        task = asyncio.create_task(self._work(step))
        try:
            yield
        finally:
            task.cancel()

    async def _work(self, step):
        while True:
            self._woken.clear()
            pause = step()
            waits = pause is None or pause > 0
            await asyncio.sleep(self.rest() if waits else 0.001)
            if waits:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._woken.wait()
