"""Follows the device plugins' ConfigMap, which the scheduler's configuration names."""

import asyncio
import logging
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.cards.settings import KEY
from volcano_core.engine.engine import Engine
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.meta import Key
from volcano_core.runtime.scheduler.terms import Tell
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 5


class DeviceSettingsFeed:
    """Only the engine's thread may call `is_ready`."""

    def __init__(self, cluster: Cluster, tell: Tell) -> None:
        self._cluster = cluster
        self._tell = tell
        self._followed: tuple[SharedCards, Key] | None = None
        self._following: Future[None] | None = None
        self._ready = True

    def is_ready(self, engine: Engine, loop: asyncio.AbstractEventLoop) -> bool:
        """Not until it has been read: the wrong resource names or geometries would book a card twice."""
        cards = engine.state.ledgers.of(SharedCards)
        sharing = cards.settings
        wanted = (cards, sharing.config_map) if sharing and (sharing.vgpu or sharing.ascend) else None
        if wanted != self._followed:
            self.stop()
            self._followed, self._ready = wanted, wanted is None
            if wanted:
                self._following = asyncio.run_coroutine_threadsafe(self._follow(wanted), loop)
        return self._ready

    def stop(self) -> None:
        if self._following:
            self._following.cancel()

    async def _follow(self, followed: tuple[SharedCards, Key]) -> None:
        cards, key = followed

        def read(text: str, _: Engine) -> None:
            if followed == self._followed:
                cards.read_device_settings(text)
                self._ready = True
                if cards.problem:
                    logger.warning("ConfigMap %s is not loaded: %s", "/".join(key), cards.problem)

        def changed(_: object = None) -> None:
            self._tell(partial(read, stored[key].data.get(KEY, "") if key in stored else ""))

        watches = Watches(self._cluster)
        stored = watches.subscribe(CONFIG_MAP, changed, Scope.named(key[1], key[0]))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watches.run())
            while not watches.caught_up.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        await watches.caught_up.wait()
                if not watches.caught_up.is_set() and await self._is_refused(key):
                    logger.warning("ConfigMap %s may not be read; the built-in settings apply", "/".join(key))
                    break
            changed()

    async def _is_refused(self, key: Key) -> bool:
        """An outage is no reason to guess."""
        try:
            await self._cluster.find(CONFIG_MAP, Scope.named(key[1], key[0]))
        except ClusterError as error:
            return not error.transient
        return False
