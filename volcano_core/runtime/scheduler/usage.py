"""Reads back the fair-share usage that an earlier leader has stored."""

import asyncio
import logging
import time

import msgspec

from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.engine.engine import Engine
from volcano_core.objects import kinds
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.meta import Key
from volcano_core.runtime.scheduler.terms import Tell
from volcano_core.runtime.scheduler.writes import USAGE_KEY

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class UsageFeed:
    """Used on the engine's thread."""

    def __init__(self, cluster: Cluster, tell: Tell) -> None:
        self._cluster = cluster
        self._tell = tell
        self._restoring = False

    def is_ready(self, engine: Engine, loop: asyncio.AbstractEventLoop) -> bool:
        if not self._restoring and (store := engine.fair_shares.unread_store):
            self._restoring = True
            asyncio.run_coroutine_threadsafe(self._restore(store), loop)
        return not self._restoring

    async def _restore(self, store: Key) -> None:
        text = None
        while True:
            try:
                stored = await self._cluster.get(kinds.CONFIG_MAP, *store)
                text = msgspec.json.decode(stored, type=ConfigMap).data.get(USAGE_KEY)
            except ClusterError as error:
                if error.status != 404:
                    logger.warning("Could not read fair-share usage from %s: %s", "/".join(store), error)
                if error.transient:
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
            break

        def restore(engine: Engine) -> None:
            self._restoring = False
            engine.catch_up(time.time())
            try:
                engine.fair_shares.restore(text)
            except ValueError as error:
                logger.warning(
                    "Fair-share usage in %s is corrupt, so it starts anew: %s", "/".join(store), error
                )

        self._tell(restore)
