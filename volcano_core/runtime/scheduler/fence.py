"""Keeps a new leader from placing pods until its watches show what was booked before its time.

A watch cannot say that it is up to date, but it keeps the order of changes. So one change from after the
take-over proves it, and if pods wait while none comes, the fence makes one. If that is
refused, it finds the latest change in a list.
"""

import asyncio
import logging
import math
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from volcano_core.cluster.envelopes import read_identity
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import POD, RESOURCE_CLAIM, Kind
from volcano_core.objects.meta import Key, Object
from volcano_core.objects.pods import Pod
from volcano_core.objects.writes import Patch
from volcano_core.runtime.scheduler.lookout import Lookout
from volcano_core.runtime.watches import Update
from volcano_core.runtime.writer import Leadership, Writer

logger = logging.getLogger(__name__)

PROBE = "volcano.sh/scheduler-probe"
_KINDS: dict[type, Kind[Object]] = {POD.type: POD, RESOURCE_CLAIM.type: RESOURCE_CLAIM}
_RECHECK_SECONDS = 0.1
_RETRY_SECONDS = 1.0


class Fence:
    """For one term, on the event loop. `shut` is told whenever the engine must wait, or may go on.

    `unanswered` holds the binds of this process's earlier terms, if it had any, until they are answered.
    """

    def __init__(
        self,
        writer: Writer,
        term: Leadership,
        lookout: Lookout,
        being_listed: Callable[[Kind[Object]], bool],
        scheduler_names: Collection[str],
        shut: Callable[[bool], None],
        unanswered: Sequence[Collection[str]],
    ) -> None:
        self._writer = writer
        self._term = term
        self._lookout = lookout
        self._being_listed = being_listed
        self._names = scheduler_names
        self._shut = shut
        self._unanswered = unanswered
        self._awaited: dict[Kind[Object], float] = {}  # The version that would prove each watch.
        self._seen: dict[Kind[Object], int] = {}
        self._probes: dict[Kind[Object], asyncio.Task[None]] = {}

    def begin(self, version: int) -> None:
        """`version` is that of the write which took the Lease, or 0 if nobody has held it before."""
        if not (self._unanswered or version):
            return
        for kind in _KINDS.values():
            self._awaited[kind] = math.inf if self._unanswered else version
            self._look(kind, self._lookout.objects[kind].values())
        self._shut(bool(self._probes))

    def observed(self, updates: Sequence[Update[Any]]) -> None:
        """Before the engine is told of them."""
        if self._awaited and updates and (kind := _KINDS.get(type(updates[0].object))) in self._awaited:
            assert kind
            self._look(kind, [update.object for update in updates])

    def _look(self, kind: Kind[Object], things: Collection[Object]) -> None:
        versions = (int(thing.metadata.resource_version) for thing in things)
        self._seen[kind] = max(self._seen.get(kind, 0), max(versions, default=0))
        if kind in self._probes:
            return
        if self._is_proven(kind):
            del self._awaited[kind]
        elif self._at_stake(things):
            self._probes[kind] = asyncio.create_task(self._prove(kind))
            self._shut(True)

    def _is_proven(self, kind: Kind[Object]) -> bool:
        return self._seen[kind] >= self._awaited[kind] and not self._being_listed(kind)

    def _at_stake(self, things: Iterable[Object]) -> Object | None:
        """A claim, or a pod that waits for this scheduler."""
        for thing in things:
            if not isinstance(thing, Pod):
                return thing
            if not thing.spec.node_name and thing.spec.scheduler_name in self._names:
                return thing
        return None

    async def _prove(self, kind: Kind[Object]) -> None:
        while any(self._unanswered) and self._term.held:  # noqa: ASYNC110 (seldom, and soon over)
            await asyncio.sleep(_RECHECK_SECONDS)
        objects: Mapping[Key, Object] = self._lookout.objects[kind]
        probed: Object | None = None
        while self._term.held and not self._is_proven(kind):
            if probed is None or probed is not objects.get(probed.metadata.key):
                if not (probed := self._at_stake(objects.values())):
                    break
                await self._probe(kind, probed)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    await self._lookout.change((kind.type, probed.metadata.key))
        if self._is_proven(kind):
            del self._awaited[kind]
        del self._probes[kind]
        self._shut(bool(self._probes))

    async def _probe(self, kind: Kind[Object], thing: Object) -> None:
        about = thing.metadata
        body = {"metadata": {"uid": about.uid, "annotations": {PROBE: str(uuid.uuid4())}}}
        patch = Patch(kind, *about.key, body, status=kind is POD)  # That way no pod webhook is asked.
        outcome = await self._writer.send([patch], self._term)
        if not isinstance(outcome, ClusterError):
            version = _version(outcome)
        elif outcome.overtaken:
            return
        else:
            logger.warning("Listing all %s, since one could not be annotated: %s", kind.plural, outcome)
            version = await self._newest_stored(kind)
        self._awaited[kind] = min(self._awaited[kind], version)

    async def _newest_stored(self, kind: Kind[Object]) -> float:
        """A watch that has come so far lacks only deletions, which book nothing."""
        while self._term.held:
            try:
                return max(map(_version, await self._lookout.cluster.find(kind)), default=0)
            except ClusterError as error:
                logger.warning("Cannot make sure that the watch of %s is up to date: %s", kind.plural, error)
                if not error.transient:
                    return 0
            await asyncio.sleep(_RETRY_SECONDS)
        return math.inf


def _version(raw: bytes) -> float:
    return int(read_identity(raw).resource_version)
