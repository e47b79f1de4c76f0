"""Follows the watches into the read model.

On the event loop a change costs one dictionary entry, which the object's next change replaces. The entries
are written in batches on another thread, and the busier the cluster, the longer they gather. Django is
imported only in `run`, so that the watches can start before it has loaded.
"""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from apps.common.batches import batches, drain
from volcano_core.cluster.envelopes import read_identity
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.runtime.backlogs import show_backlog
from volcano_core.runtime.watches import Update, Watches

if TYPE_CHECKING:
    from apps.common.read_model import MirroredObject

logger = logging.getLogger(__name__)

_BATCH_ROWS = 200
_GATHER_SECONDS = 0.1
_GATHER_SECONDS_PER_ROW = 0.02  # Of the round before.
_MAX_GATHER_SECONDS = 2.0
_RETRY_SECONDS = 1.0
_RECONCILE_SECONDS = 900.0


class Projector:
    def __init__(self, cluster: Cluster, watches: Watches, kinds: Sequence[Kind[Object]]) -> None:
        self._cluster = cluster
        self._watches = watches
        self._pending: dict[Kind[Object], dict[str, Update[Any]]] = {kind: {} for kind in kinds}
        show_backlog(self, lambda it: {"projector": sum(map(len, it._pending.values()))})
        self._existing = {kind: watches.subscribe(kind, partial(self._note, kind)) for kind in kinds}
        self._changed = asyncio.Event()
        self.caught_up = asyncio.Event()  # Set once the first lists are in the database.

    def _note(self, kind: Kind[Object], updates: list[Update[Any]]) -> None:
        pending = self._pending[kind]
        for update in updates:
            uid = update.object.metadata.uid
            if not update.raw and uid in pending:  # Keep the unwritten last state of what has vanished.
                update = Update(update.object, update.old, True, pending[uid].raw)
            pending[uid] = update
        self._changed.set()

    async def run(self, models: Mapping[Kind[Object], type["MirroredObject"]]) -> None:
        from django import db

        await self._watches.caught_up.wait()
        clock = asyncio.get_running_loop().time
        reconcile_at = clock()
        while True:
            self._changed.clear()
            try:
                if clock() >= reconcile_at:
                    settled = [await self._reconcile(kind, model) for kind, model in models.items()]
                    reconcile_at = clock() + (_RECONCILE_SECONDS if all(settled) else 10 * _RETRY_SECONDS)
                written = sum([await self._flush(kind, model) for kind, model in models.items()])
            except db.Error as error:
                logger.warning("Changes are kept until the database is back: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            self.caught_up.set()
            try:
                async with asyncio.timeout_at(reconcile_at):
                    await self._changed.wait()
            except TimeoutError:
                continue
            await asyncio.sleep(min(_GATHER_SECONDS + written * _GATHER_SECONDS_PER_ROW, _MAX_GATHER_SECONDS))

    async def _reconcile(self, kind: Kind[Object], model: type["MirroredObject"]) -> bool:
        """Marks the rows whose objects went while nobody watched. False if the cluster could not say.

        It also unmarks those that were only out of sight, while the database served another cluster.
        """
        from apps.common.database import off_loop

        versions = await off_loop(model.live_versions)(kind)
        pending = self._pending[kind]
        unknown = []
        for object in self._existing[kind].values():
            about = object.metadata
            if about.uid not in versions:
                unknown.append(about.uid)
            elif versions.pop(about.uid) >= int(about.resource_version):
                pending.pop(about.uid, None)  # After a restart most rows are right already.
        suspects = versions.keys() - pending.keys()
        buried = {
            uid
            for batch in batches(unknown, _BATCH_ROWS)
            for uid in await off_loop(model.deleted_among)(batch)
        }
        if not (suspects or buried):
            return True
        # A row that REST has just stored may be ahead of the watch; a list taken after it cannot be.
        try:
            listed = await self._cluster.find(kind)
        except ClusterError as error:
            if error.status != 404:
                logger.warning("Cannot list %s: %s", kind.plural, error)
                return False
            listed = []
        existing = {read_identity(raw).uid for raw in listed}
        for batch in batches(suspects - existing, _BATCH_ROWS):
            await off_loop(model.mark_deleted)(batch)
        for batch in batches(buried & existing, _BATCH_ROWS):
            await off_loop(model.mark_live)(batch)
        _announce(model, None)
        return True

    async def _flush(self, kind: Kind[Object], model: type["MirroredObject"]) -> int:
        from apps.common.database import off_loop

        async def write(batch: dict[str, Update[Any]]) -> None:
            await off_loop(_write)(model, list(batch.values()))
            _announce(model, {update.object.metadata.namespace for update in batch.values()})

        count = len(self._pending[kind])
        await drain(self._pending[kind], _BATCH_ROWS, write)
        return count


def _write(model: type["MirroredObject"], batch: Sequence[Update[Any]]) -> None:
    """Raises only if the database is out of reach or read-only; an object that it refuses is left out."""
    from django.db import InterfaceError, InternalError, OperationalError, ProgrammingError

    try:
        if described := [update for update in batch if update.raw]:
            model.store(described)
        if vanished := [update.object.metadata.uid for update in batch if not update.raw]:
            model.mark_deleted(vanished)
    except (OperationalError, InterfaceError, InternalError, ProgrammingError):
        raise
    except Exception as error:
        if len(batch) == 1:
            logger.warning("Cannot store %s: %r", "/".join(batch[0].object.metadata.key), error)
            return
        for update in batch:
            _write(model, [update])


def _announce(model: type["MirroredObject"], namespaces: set[str] | None) -> None:
    from apps.common import hints

    hints.publish(model.topic, namespaces)
