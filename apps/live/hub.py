"""Pushes figures and hints to the open sockets of this process. With none open it does nothing.

A hint from the channel layer starts a round: the figures are read once, compared and encoded once for each
audience, and the changes are sent. A slow round without a hint covers lost hints, decay of fair share, and a
scheduler that comes or goes.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field

from channels.layers import get_channel_layer

from apps.common import hints
from apps.common.database import off_loop
from apps.common.gateway import gateway
from apps.live.audience import Audience, audience_key, encode
from apps.quotas.figures import Figures
from apps.tenants.access import Access
from apps.tenants.credentials import Credentials

logger = logging.getLogger(__name__)

REVOKED = 4401  # The close code for credentials that are no longer good.

_MIN_PAUSE_SECONDS = 0.2
_PAUSE_PER_SECOND_OF_WORK = 2  # So rounds take a third of a core at most.
_SETTLE_SECONDS = 1.0
_IDLE_SECONDS = 10.0
_REJOIN_SECONDS = 30.0
_EVERYTHING = {topic: [hints.ANYWHERE] for topic in hints.TOPICS}


@dataclass(eq=False, slots=True)
class Viewer:
    credentials: Credentials
    access: Access | None
    send: Callable[[str], Awaitable[None]]
    close: Callable[[int], Awaitable[None]]
    audience: Audience | None = None
    round: int = 0  # The last of its audience's that it was sent.
    sent_at: float = 0.0
    unsent_topics: set[str] = field(default_factory=set)
    sending: asyncio.Task[None] | None = None


class Hub:
    def __init__(self) -> None:
        self._viewers: set[Viewer] = set()
        self._tasks: list[asyncio.Task[None]] = []
        self._wake = asyncio.Event()
        self._recheck = asyncio.Event()
        self._checked = asyncio.Event()  # Unset from a change of permissions until it has been applied.
        self._audiences: dict[Hashable, Audience] = {}
        self._tree: object = None

    def join(self, viewer: Viewer) -> None:
        if not self._viewers:
            self._wake, self._recheck, self._checked = asyncio.Event(), asyncio.Event(), asyncio.Event()
            self._checked.set()
            # In a context of their own: they outlive the connection that happened to be first.
            loops = (self._listen(), self._guard(), self._push())
            self._tasks = [asyncio.create_task(work, context=Context()) for work in loops]
        self._viewers.add(viewer)
        self._wake.set()

    def sockets_of(self, username: str) -> int:
        return sum(each.access.username == username for each in self._viewers if each.access)

    def leave(self, viewer: Viewer) -> None:
        self._viewers.discard(viewer)
        if viewer.sending:
            viewer.sending.cancel()
        if not self._viewers:
            self._audiences = {}
            for task in self._tasks:
                task.cancel()

    async def _listen(self) -> None:
        layer = get_channel_layer()
        while True:
            try:
                channel = await layer.new_channel()
                try:
                    await self._receive(channel)
                finally:
                    async with asyncio.timeout(1):
                        await layer.group_discard(hints.GROUP, channel)
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    return
                logger.warning("Cannot listen for changes: %r", error)
                await asyncio.sleep(_IDLE_SECONDS)
                self._note(_EVERYTHING)

    async def _receive(self, channel: str) -> None:
        layer = get_channel_layer()

        async def stay_in_group() -> None:  # The in-memory layer lets a membership expire.
            while True:
                await layer.group_add(hints.GROUP, channel)
                await asyncio.sleep(_REJOIN_SECONDS)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(stay_in_group())
            while True:
                self._note((await layer.receive(channel))["changes"])

    def _note(self, changes: Mapping[str, list[str]]) -> None:
        if hints.ACCESS in changes:
            self._checked.clear()
            self._recheck.set()
        for topic, namespaces in changes.items():
            anywhere = hints.ANYWHERE in namespaces
            for viewer in self._viewers:
                if anywhere or (viewer.access and any(map(viewer.access.sees, namespaces))):
                    viewer.unsent_topics.add(topic)
        self._wake.set()

    async def _guard(self) -> None:
        """Asks again who is behind each socket. Rounds wait for that only if permissions have changed."""
        patience = _IDLE_SECONDS
        while True:
            patience = await _woken(self._recheck, patience)
            viewers = list(self._viewers)
            try:
                current = await off_loop(_current_access)({viewer.credentials for viewer in viewers})
            except Exception as error:
                logger.warning("Cannot check the sockets' credentials: %r", error)
                patience = _SETTLE_SECONDS
                continue
            for viewer in self._viewers.intersection(viewers):
                access = current[viewer.credentials]
                if access is None and viewer.access:
                    if viewer.sending:
                        viewer.sending.cancel()
                    viewer.sending = asyncio.create_task(_close(viewer))
                viewer.access = viewer.access and access  # A closing socket stays so.
            if not self._recheck.is_set():
                self._checked.set()

    async def _push(self) -> None:
        clock = asyncio.get_running_loop().time
        patience = _IDLE_SECONDS
        while True:
            patience = await _woken(self._wake, patience)
            started = clock()
            try:
                figures = Figures(await gateway().insight.report())
                await self._checked.wait()
                started = clock()
                await self._round(figures, started)
            except Exception as error:
                logger.warning("Cannot push live figures: %r", error)
            if patience == _SETTLE_SECONDS:  # A round without a hint has had its pause beforehand.
                pause = (clock() - started) * _PAUSE_PER_SECOND_OF_WORK
                await asyncio.sleep(min(max(pause, _MIN_PAUSE_SECONDS), _IDLE_SECONDS))

    async def _round(self, figures: Figures, now: float) -> None:
        ready, audiences = [], {}
        for viewer in self._viewers:
            if viewer.access:
                key = audience_key(viewer.access)
                if key not in audiences:
                    audiences[key] = self._audiences.get(key) or Audience(viewer.access)
                if viewer.audience is not audiences[key]:
                    viewer.audience, viewer.round = audiences[key], 0
                # A socket that has not taken the last round misses this one: it holds up no other, nothing
                # piles up for it, and its next delta covers both.
                if viewer.sending is None or viewer.sending.done():
                    ready.append((viewer, audiences[key]))
        self._audiences = audiences
        await off_loop(self._prepare)(figures, {(audience, viewer.round) for viewer, audience in ready})
        for viewer, audience in ready:
            if viewer.access and viewer in self._viewers:
                messages = audience.messages(viewer.round)
                viewer.round = audience.round
                if viewer.unsent_topics or (not messages and now - viewer.sent_at >= _IDLE_SECONDS):
                    # With no topics it is a sign of life, by which a browser tells quiet from a dead line.
                    messages = [*messages, encode("changed", topics=sorted(viewer.unsent_topics))]
                    viewer.unsent_topics.clear()
                if messages:
                    viewer.sent_at = now
                    viewer.sending = asyncio.create_task(_send(viewer, messages))

    def _prepare(self, figures: Figures, wanted: set[tuple[Audience, int]]) -> None:
        if (tree := {uid: row.parent for uid, row in figures.by_uid.items()}) != self._tree:
            self._tree = tree
        for audience in {audience for audience, _ in wanted}:
            audience.update(figures, self._tree)
        for audience, since in wanted:
            audience.messages(since)


async def _woken(event: asyncio.Event, patience: float) -> float:
    """Returns how long to wait the next time: what was hinted at may take a moment to show."""
    with suppress(TimeoutError):
        async with asyncio.timeout(patience):
            await event.wait()
    hinted = event.is_set()
    event.clear()
    return _SETTLE_SECONDS if hinted else _IDLE_SECONDS


def _current_access(everyone: set[Credentials]) -> dict[Credentials, Access | None]:
    return {credentials: credentials.access() for credentials in everyone}


async def _send(viewer: Viewer, messages: list[str]) -> None:
    with suppress(OSError, RuntimeError):  # The socket has closed meanwhile.
        for text in messages:
            await viewer.send(text)


async def _close(viewer: Viewer) -> None:
    with suppress(OSError, RuntimeError):
        await viewer.close(REVOKED)


hub = Hub()
