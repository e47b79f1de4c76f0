"""The `tasks` component: a Celery worker and its beat, on threads of this process."""

import asyncio
import threading
from typing import Any

from celery.beat import EmbeddedService
from celery.worker import state

from volcano_web.celery import app

_STOP_SECONDS = 2


async def run_worker() -> None:
    worker, beat = await asyncio.to_thread(_start)
    try:
        await asyncio.Event().wait()
    finally:
        state.should_stop = 0  # type: ignore[assignment]  # An exit status asks for a warm shutdown.
        beat.service.stop(wait=False)
        await asyncio.to_thread(worker.join, _STOP_SECONDS)


def _start() -> tuple[threading.Thread, Any]:
    controller = app.WorkController(
        pool="threads", concurrency=2, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    worker = threading.Thread(target=controller.start, name="celery-worker", daemon=True)
    beat: Any = EmbeddedService(app, thread=True, scheduler_cls="celery.beat:Scheduler", max_interval=60)
    worker.start()
    beat.start()
    return worker, beat
