"""Keeps a bind's devices booked until the watch of ResourceClaims shows what became of them.

Until then only the pod's place in the engine keeps them from others. So the engine hears neither that the pod
has ended nor that its bind has failed.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from volcano_core.cluster.envelopes import read_identity
from volcano_core.cluster.port import ClusterError
from volcano_core.engine.binds import Send
from volcano_core.engine.decisions import BindPod
from volcano_core.objects.kinds import RESOURCE_CLAIM
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import Pod
from volcano_core.objects.writes import Patch
from volcano_core.runtime.scheduler.lookout import Lookout
from volcano_core.runtime.watches import Update
from volcano_core.runtime.writer import Leadership

_RECHECK_SECONDS = 1.0


class ClaimsInDoubt:
    """For one term, on the event loop. `pass_on` gives the engine what was withheld."""

    def __init__(
        self, lookout: Lookout, term: Leadership, pass_on: Callable[[list[Update[Any]]], None]
    ) -> None:
        self._lookout = lookout
        self._term = term
        self._pass_on = pass_on
        self._withheld: dict[str, list[Update[Any]]] = {}  # By the UID of each pod that is being bound.

    def sift(self, updates: list[Update[Any]]) -> list[Update[Any]]:
        """Returns those that the engine may hear now."""
        if not self._withheld:
            return updates
        heard: list[Update[Any]] = []
        for update in updates:
            withheld = self._withheld.get(update.object.metadata.uid)
            (withheld if withheld is not None and _ends(update) else heard).append(update)
        return heard

    @asynccontextmanager
    async def during(self, decision: BindPod) -> AsyncIterator[None]:
        writes = (step.write for step in decision.steps if isinstance(step, Send))
        patches = (write for write in writes if isinstance(write, Patch) and write.kind is RESOURCE_CLAIM)
        claims, uid = {(each.namespace, each.name): None for each in patches}, decision.pod.metadata.uid
        if claims:
            self._withheld.setdefault(uid, [])
        try:
            yield
            for key in claims:
                await self._until_shown(key, uid)
        finally:
            if withheld := self._withheld.pop(uid, None):
                self._pass_on(withheld)

    async def _until_shown(self, key: Key, pod: str) -> None:
        claims, version = self._lookout.objects[RESOURCE_CLAIM], None
        while self._term.held and (claim := claims.get(key)):
            if any(user.uid == pod for user in claim.status.reserved_for):
                return
            if version is not None and int(claim.metadata.resource_version) >= version:
                return
            if version is None and (version := await self._stored_version(key)) is not None:
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    await self._lookout.change((RESOURCE_CLAIM.type, key))

    async def _stored_version(self, key: Key) -> int | None:
        try:
            return int(read_identity(await self._lookout.cluster.get(RESOURCE_CLAIM, *key)).resource_version)
        except ClusterError as error:
            return None if error.transient else 0


def _ends(update: Update[Pod]) -> bool:
    pod = update.object
    return update.deleted or bool(pod.metadata.deletion_timestamp) or pod.status.finished
