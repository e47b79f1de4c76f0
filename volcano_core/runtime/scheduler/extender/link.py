"""Holds the engine's sittings on the event loop, and brings the answers back."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import aiohttp
import msgspec

from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.engine.extender.desk import Desk
from volcano_core.engine.extender.messages import Adjournment, Finding, Sitting
from volcano_core.objects import kinds
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Object
from volcano_core.objects.pods import Pod
from volcano_core.runtime.scheduler.extender import calls
from volcano_core.runtime.scheduler.extender.dialogue import Dialogue
from volcano_core.runtime.scheduler.outside_services import OutsideServices, Service
from volcano_core.runtime.scheduler.terms import Tell
from volcano_core.runtime.watches import Update, Watches

logger = logging.getLogger(__name__)

_KNOCK_SECONDS = 5.0
_CLUSTER_SECONDS = 5.0
_PORTS = {"http": 80, "https": 443}
_REMEDY = "Check that it runs and answers in time, and extender.urlPrefix in the scheduler's configuration."


class ExtenderLink:
    """Serves one desk while its scheduler leads. `tell` runs a function on the engine's thread."""

    def __init__(
        self,
        desk: Desk,
        cluster: Cluster,
        services: OutsideServices,
        tell: Tell,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.desk = desk
        self._settings = desk.settings
        self._cluster = cluster
        self._services = services
        self._tell = tell
        self._loop = loop
        effect = (
            "Jobs are placed without it." if desk.settings.ignorable else "The jobs that it manages wait."
        )
        self._service = Service("The extender", desk.settings.url, effect, _REMEDY)
        self._sittings: asyncio.Queue[Sitting] = asyncio.Queue()
        self._nodes: dict[str, bytes] = {}  # The scheduler's own watch keeps only the fields that it reads.
        self._running = asyncio.run_coroutine_threadsafe(self._run(), loop)

    def hold(self, sitting: Sitting) -> None:
        self._loop.call_soon_threadsafe(self._sittings.put_nowait, sitting)

    def stop(self) -> None:
        self._running.cancel()

    async def _run(self) -> None:
        watches = Watches(self._cluster)
        watches.subscribe(kinds.NODE, self._nodes_changed)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(watches.run())
                connects = await self._knock()
                await watches.caught_up.wait()
                while True:
                    try:
                        async with asyncio.timeout(None if connects else _KNOCK_SECONDS):
                            sitting = await self._sittings.get()
                    except TimeoutError:
                        connects = await self._knock()
                    else:
                        connects = await self._sit(sitting)
        finally:
            self._services.clear(self._service)

    async def _sit(self, sitting: Sitting) -> bool:
        # Connections last for one sitting, so that no call meets one that the extender has closed since.
        async with aiohttp.ClientSession() as session:
            post = partial(calls.post, session, self._settings)
            dialogue = Dialogue(self._settings, sitting, post, self._read_pod, self._nodes)
            try:
                self._answer(await dialogue.run(self._answer))
            except Exception:
                logger.exception("Calling the extender failed unexpectedly")
                self._answer(Adjournment(unreachable=True, undelivered=[]))
        if dialogue.failure:
            self._services.failed(self._service, str(dialogue.failure))
        elif dialogue.calls:
            self._services.clear(self._service)
        return not isinstance(dialogue.failure, calls.NotConnected)

    async def _knock(self) -> bool:
        """Only connects, so that an outage is seen to begin and end even while no job needs the extender."""
        if not self._settings.url:
            return True  # That is reported as a problem of the configuration.
        try:
            url = urlsplit(self._settings.url)
            async with asyncio.timeout(self._settings.timeout):
                _, writer = await asyncio.open_connection(url.hostname, url.port or _PORTS[url.scheme])
        except (OSError, ValueError) as error:
            self._services.failed(self._service, f"cannot connect: {str(error) or 'no answer in time'}")
            return False
        writer.close()
        self._services.clear(self._service)
        return True

    async def _read_pod(self, pod: Pod) -> bytes:
        with suppress(ClusterError, TimeoutError):
            async with asyncio.timeout(_CLUSTER_SECONDS):
                whole = await self._cluster.get(kinds.POD, *pod.metadata.key)
            if msgspec.json.decode(whole, type=Object).metadata.uid == pod.metadata.uid:
                return whole
        return b""

    def _answer(self, answer: Finding | Adjournment) -> None:
        self._tell(lambda _: self.desk.receive(answer, time.time()))

    def _nodes_changed(self, updates: list[Update[Node]]) -> None:
        for update in updates:
            if update.deleted:
                self._nodes.pop(update.object.metadata.name, None)
            else:
                self._nodes[update.object.metadata.name] = bytes(update.raw)
