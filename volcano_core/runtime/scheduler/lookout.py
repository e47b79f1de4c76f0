"""The scheduler's watched objects, for the binds and the fence that wait on them."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from volcano_core.cluster.port import Cluster
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Key, Object
from volcano_core.runtime.watches import Update


class Line(asyncio.Lock):
    version = 0  # That the last to leave it wrote. The next has nothing to decide before the watch shows it.


class Lookout:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.objects: dict[Kind[Object], Mapping[Key, Any]] = {}
        self._waiting: dict[tuple[type, Key], set[asyncio.Event]] = {}
        self.lines: WeakValueDictionary[tuple[Key, str], Line] = WeakValueDictionary()

    def observed(self, updates: Iterable[Update[Any]]) -> None:
        for update in updates if self._waiting else ():
            for event in self._waiting.get((type(update.object), update.object.metadata.key), ()):
                event.set()

    async def change(self, *subjects: tuple[type, Key]) -> None:
        event = asyncio.Event()
        for subject in subjects:
            self._waiting.setdefault(subject, set()).add(event)
        try:
            await event.wait()
        finally:
            for subject in set(subjects):
                self._waiting[subject].remove(event)
                if not self._waiting[subject]:
                    del self._waiting[subject]
