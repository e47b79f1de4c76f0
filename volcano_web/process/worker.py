"""The components `tasks` and `beat`: a Celery worker and Celery beat, each on threads of this process."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from celery.beat import Scheduler, Service
from celery.worker import state
from kombu.exceptions import OperationalError
from redis import RedisError

from volcano_core.runtime.lease import Lease
from volcano_web.celery import app

logger = logging.getLogger(__name__)

_STOP_SECONDS = 2


async def run_worker() -> None:
    controller = await asyncio.to_thread(
        app.WorkController,
        pool="threads",
        concurrency=2,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker, ended = _start("Celery worker", controller.start)
    try:
        await ended
    finally:
        state.should_stop = 0  # type: ignore[assignment]  # An exit status asks for a warm shutdown.
        await asyncio.to_thread(worker.join, _STOP_SECONDS)


async def run_beat(lease: Lease) -> None:
    """Every copy keeps the time, and only the Lease's holder sends what is due."""

    class Elected(Scheduler):
        producer: Any = None  # Each message takes one from the pool, so that nothing waits for the broker.

        def apply_entry(self, entry: Any, producer: Any = None) -> None:
            if lease.held:
                logger.debug("Due: %s", entry.task)
                try:
                    app.send_task(entry.task)
                except (OperationalError, RedisError) as error:
                    logger.warning("Periodic tasks wait until Redis is back: %s", error)

    beat: Any = Service(app, scheduler_cls=Elected, max_interval=60)
    _, ended = _start("Celery beat", beat.start)
    try:
        await ended
    finally:
        beat.stop(wait=False)


def _start(name: str, work: Callable[[], object]) -> tuple[threading.Thread, asyncio.Future[None]]:
    """The future fails if the thread ends: a process must not go on looking healthy without it."""
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        finally:
            ended.set_exception(RuntimeError(f"the {name} has stopped"))

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread, asyncio.wrap_future(ended)
