"""Tells every web process that something has changed. A hint carries no data, and may be lost."""

import asyncio
import logging
from collections.abc import Callable, Iterable

from channels.layers import get_channel_layer

logger = logging.getLogger(__name__)

GROUP = "hints"
ACCESS = "tenants"  # On this topic, open sockets check their permissions again.
TOPICS = (ACCESS, "jobs", "flows", "queues", "policies", "discovery", "maintenance", "reports", "simulations")
ANYWHERE = ""  # Stands for the namespace of what has none, or may have any.
_TIMEOUT_SECONDS = 2
_PAUSE_SECONDS = 0.05

_note: Callable[[str, set[str]], object] | None = None


def publish(topic: str, namespaces: Iterable[str] | None = None) -> None:
    """From any thread, without waiting."""
    if note := _note:
        note(topic, {ANYWHERE} if namespaces is None else set(namespaces))


async def deliver() -> None:
    """Sends the hints, merged. The in-memory channel layer may only be used on the event loop."""
    global _note
    unsent: dict[str, set[str]] = {}
    waiting = asyncio.Event()

    def note(topic: str, namespaces: set[str]) -> None:
        unsent.setdefault(topic, set()).update(namespaces)
        waiting.set()

    loop = asyncio.get_running_loop()
    _note = lambda topic, namespaces: loop.call_soon_threadsafe(note, topic, namespaces)  # noqa: E731
    failing = False
    try:
        while await waiting.wait():
            waiting.clear()
            message = {"type": "hint", "changes": {topic: list(where) for topic, where in unsent.items()}}
            unsent.clear()
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):  # `wait_for` can swallow a cancellation.
                    await get_channel_layer().group_send(GROUP, message)
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("Live updates slow down until Redis is back: %r", error)
                failing = True
            await asyncio.sleep(_TIMEOUT_SECONDS if failing else _PAUSE_SECONDS)
    finally:
        _note = None
