"""Pushes figures and hints to the open sockets of this process. With none open it does nothing.

A hint from the channel layer starts a round: the figures are read once, filtered once for each user, and
sent to the sockets for which they have changed. A slow round without a hint covers lost hints, decay of
fair share, and a scheduler that comes or goes.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field

import msgspec
from channels.layers import get_channel_layer

from apps.common import hints
from apps.common.database import off_loop
from apps.common.gateway import gateway
from apps.live.credentials import Credentials
from apps.quotas.figures import Figures
from apps.tenants.access import Access

logger = logging.getLogger(__name__)

REVOKED = 4401  # The close code for credentials that are no longer good.

_MIN_PAUSE_SECONDS = 0.25
_PAUSE_PER_SECOND_OF_WORK = 4  # So rounds take a fifth of a core at most.
_SETTLE_SECONDS = 1.0  # The scheduler's figures may trail the change that was hinted at.
_IDLE_SECONDS = 10.0
_REJOIN_SECONDS = 30.0
_EVERYTHING = {topic: [hints.ANYWHERE] for topic in ("jobs", "flows", "queues", hints.ACCESS)}


@dataclass(eq=False, slots=True)
class Viewer:
    credentials: Credentials
    access: Access | None
    send: Callable[[str], Awaitable[None]]
    close: Callable[[int], Awaitable[None]]
    last_sent: dict[str, str] = field(default_factory=dict)
    unsent_topics: set[str] = field(default_factory=set)
    sending: asyncio.Task[None] | None = None


class Hub:
    def __init__(self) -> None:
        self._viewers: set[Viewer] = set()
        self._tasks: list[asyncio.Task[None]] = []
        self._wake = asyncio.Event()
        self._access_changed = False

    def join(self, viewer: Viewer) -> None:
        if not self._viewers:
            self._wake = asyncio.Event()
            # In a context of their own: they outlive the connection that happened to be first.
            self._tasks = [
                asyncio.create_task(work, context=Context()) for work in (self._listen(), self._push())
            ]
        self._viewers.add(viewer)
        self._wake.set()

    def leave(self, viewer: Viewer) -> None:
        self._viewers.discard(viewer)
        if viewer.sending:
            viewer.sending.cancel()
        if not self._viewers:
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
                    await asyncio.wait_for(layer.group_discard(hints.GROUP, channel), 1)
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
        self._access_changed |= hints.ACCESS in changes
        for topic, namespaces in changes.items():
            anywhere = hints.ANYWHERE in namespaces
            for viewer in self._viewers:
                if anywhere or (viewer.access and any(map(viewer.access.sees, namespaces))):
                    viewer.unsent_topics.add(topic)
        self._wake.set()

    async def _push(self) -> None:
        clock = asyncio.get_running_loop().time
        checked_at = clock()
        patience = _IDLE_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), patience)
            patience = _SETTLE_SECONDS if self._wake.is_set() else _IDLE_SECONDS
            self._wake.clear()
            started = clock()
            try:
                if self._access_changed or started - checked_at >= _IDLE_SECONDS:
                    self._access_changed = False
                    await off_loop(_check_access)(list(self._viewers))
                    checked_at = started
                await self._round()
            except Exception as error:
                logger.warning("Cannot push live figures: %r", error)
            pause = (clock() - started) * _PAUSE_PER_SECOND_OF_WORK
            await asyncio.sleep(min(max(pause, _MIN_PAUSE_SECONDS), _IDLE_SECONDS))

    async def _round(self) -> None:
        # A socket that has not taken the last round yet misses this one, and holds up no other.
        viewers = [viewer for viewer in self._viewers if viewer.sending is None or viewer.sending.done()]
        figures = Figures(await gateway().insight.report(), sandbox=gateway().sandbox)
        messages = await off_loop(_messages)(figures, viewers)
        for viewer in self._viewers.intersection(viewers):
            viewer.sending = asyncio.create_task(_send(viewer, messages.get(viewer, {})))


def _check_access(viewers: list[Viewer]) -> None:
    current = {
        credentials: credentials.access() for credentials in {viewer.credentials for viewer in viewers}
    }
    for viewer in viewers:
        viewer.access = current[viewer.credentials]


def _messages(figures: Figures, viewers: list[Viewer]) -> dict[Viewer, dict[str, str]]:
    """Each viewer's messages by type. People in the same tenants share theirs."""
    shared: dict[object, dict[str, str]] = {}
    messages = {}
    for viewer in viewers:
        if access := viewer.access:
            audience = (
                access.admin,
                tuple((s.tenant.pk, *s.namespaces, *s.tenant.queues) for s in access.seats),
            )
            if audience not in shared:
                bodies = {
                    "quotas": {"results": figures.quotas(access)},
                    "overview": msgspec.to_builtins(figures.overview(access)),
                    "fairShares": {"results": figures.fair_shares(access)},
                }
                shared[audience] = {type: _encode(type, body) for type, body in bodies.items()}
            messages[viewer] = shared[audience]
    return messages


async def _send(viewer: Viewer, messages: dict[str, str]) -> None:
    with suppress(OSError, RuntimeError):  # The socket has closed meanwhile.
        if viewer.access is None:
            await viewer.close(REVOKED)
            return
        for type, text in messages.items():
            if viewer.last_sent.get(type) != text:
                await viewer.send(text)
        viewer.last_sent = messages
        if topics := sorted(viewer.unsent_topics):
            viewer.unsent_topics.clear()
            await viewer.send(_encode("changed", {"topics": topics}))


def _encode(type: str, body: Mapping[str, object]) -> str:
    return msgspec.json.encode({"type": type, **body}).decode()


hub = Hub()
