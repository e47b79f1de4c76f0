"""One watch per kind, decoded once and shared by every component of the process."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import msgspec

from volcano_core.cluster.envelopes import however_deep, shallow
from volcano_core.cluster.port import EVERYTHING, Change, Cluster, Listing, Scope
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Key, Object, ObjectMeta
from volcano_core.objects.sharing import share

logger = logging.getLogger(__name__)

T = TypeVar("T", bound=Object)

_CATCH_UP_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Update(Generic[T]):
    """`old` and `new` have the same UID: a replacement arrives as a deletion and a creation."""

    object: T  # The last state seen, if deleted.
    old: T | None
    deleted: bool
    raw: bytes  # The whole object as JSON; empty if it is only assumed, or inferred to be gone.


Listener = Callable[[list[Update[T]]], None]
UnreadableListener = Callable[[Kind[Object], ObjectMeta, str], None]


class Watches:
    """Subscribe before `run`. Listeners are called on the event loop and must not block it.

    One that raises while it goes through its updates is called again, with those after the one at fault.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._watches: dict[tuple[Kind[Object], Scope], _Watch[Any]] = {}
        self._unreadable: list[UnreadableListener] = []
        self._streams: dict[AsyncGenerator[Listing | list[Change], None], Kind[Object]] = {}
        self.caught_up = asyncio.Event()  # Set once every kind has been listed.
        self.unlisted: set[tuple[Kind[Object], Scope]] = set()

    def subscribe(
        self, kind: Kind[T], listener: Listener[T] | None = None, scope: Scope = EVERYTHING
    ) -> Mapping[Key, T]:
        """Returns the live objects of that kind, to be read on the event loop."""
        watch = self._watches.setdefault((kind, scope), _Watch(kind, self._unreadable))
        if listener:
            watch.listeners.append(listener)
        return watch.objects

    def watched(self, kind: Kind[T]) -> Mapping[Key, T] | None:
        """The live objects of a kind, if some component has subscribed to all of them."""
        watch = self._watches.get((kind, EVERYTHING))
        return watch.objects if watch else None

    def is_being_listed(self, kind: Kind[Object]) -> bool:
        """Pages come in order of name, so meanwhile one object's version says nothing of the others'."""
        return self._watches[kind, EVERYTHING].being_listed

    def assume(self, kind: Kind[T], key: Key, change: Callable[[T], T | None]) -> None:
        """Shows this process a change of its own at once. The object's next real version replaces it."""
        watch = self._watches[kind, EVERYTHING]
        if (old := watch.objects.get(key)) and (new := change(old)):
            watch.objects[key] = new
            watch.covered.setdefault(key, old)
            watch.tell([Update(new, old, False, b"")])

    def stop_assuming(self, kind: Kind[T]) -> None:
        """For when the writes that would have made it true will not be sent."""
        watch = self._watches[kind, EVERYTHING]
        covered, watch.covered = watch.covered, {}
        updates = [Update(real, watch.objects[key], False, b"") for key, real in covered.items()]
        watch.objects.update(covered)
        watch.tell(updates)

    def on_unreadable(self, listener: UnreadableListener) -> None:
        """An object that does not decode is left as it was last read, and reported with the cause."""
        self._unreadable.append(listener)

    async def catch_up(self) -> None:
        """Waits for the first lists, and then a short while for the changes made before the call.

        A kind that has become forbidden or broken would otherwise leave the cluster without a leader.
        """
        await self.caught_up.wait()
        behind = dict(self._streams)

        async def catch_up(stream: AsyncGenerator[Listing | list[Change], None]) -> None:
            await self._cluster.catch_up(stream)
            del behind[stream]

        try:
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await asyncio.gather(*map(catch_up, self._streams))
        except TimeoutError:
            kinds = ", ".join(sorted({kind.plural for kind in behind.values()}))
            logger.warning("Going on, though these watches may be behind: %s", kinds)

    async def run(self) -> None:
        unlisted = self.unlisted = set(self._watches)

        async def follow(kind: Kind[Object], scope: Scope) -> None:
            stream = self._cluster.watch(kind, replace(scope, in_pages=True))
            self._streams[stream] = kind
            async for batch in stream:
                self._watches[kind, scope].receive(batch)
                if not isinstance(batch, Listing) or batch.last:
                    unlisted.discard((kind, scope))
                if not unlisted:
                    self.caught_up.set()

        if not unlisted:
            self.caught_up.set()
        async with asyncio.TaskGroup() as tasks:
            for kind, scope in self._watches:
                tasks.create_task(follow(kind, scope))


class _Batch(list[Update[T]]):
    """Knows how far it has been read, at no cost for each update."""

    unread: Iterator[Update[T]] = iter(())

    def __iter__(self) -> Iterator[Update[T]]:
        self.unread = super().__iter__()
        return self.unread


class _Watch(Generic[T]):
    def __init__(self, kind: Kind[T], unreadable: list[UnreadableListener]) -> None:
        self._kind = kind
        self._decode = msgspec.json.Decoder(kind.type).decode
        self._unreadable = unreadable
        self._unconfirmed: set[Key] = set()  # Known before the list that is under way, and not in it so far.
        self.being_listed = False
        self.objects: dict[Key, T] = {}
        self.covered: dict[Key, T] = {}  # The real objects under those that are assumed.
        self.listeners: list[Listener[T]] = []

    def receive(self, batch: Listing | list[Change]) -> None:
        self.being_listed = isinstance(batch, Listing) and not batch.last
        if isinstance(batch, Listing) and batch.first:
            self._unconfirmed = set(self.objects)
        changes = map(Change, batch.objects) if isinstance(batch, Listing) else batch
        updates = [update for change in changes for update in self._store(change)]
        if isinstance(batch, Listing) and batch.last:
            gone, self._unconfirmed = self._unconfirmed, set()
            updates[:0] = map(self._forget, gone)
        self.tell(updates)

    def tell(self, updates: list[Update[T]]) -> None:
        for listener in self.listeners:
            batch = _Batch(updates)
            while batch:
                try:
                    listener(batch)
                    break
                except Exception:
                    fault = max(len(batch) - sum(1 for _ in batch.unread) - 1, 0)
                    name = "/".join(batch[fault].object.metadata.key)
                    logger.exception("Skipping a change of %s %s", self._kind.name, name)
                    batch = _Batch(batch[fault + 1 :])

    def _store(self, change: Change) -> Iterator[Update[T]]:
        new: T | None = None
        try:
            new = however_deep(self._decode, change.object)
            metadata = new.metadata
        except msgspec.ValidationError as error:
            metadata = msgspec.json.decode(shallow(change.object), type=Object).metadata
            if not change.deleted:
                logger.warning("Cannot read %s %s: %s", self._kind.name, "/".join(metadata.key), error)
                for listener in self._unreadable:
                    listener(self._kind, metadata, str(error))
        key = metadata.key
        self._unconfirmed.discard(key)
        old = self.objects.get(key)
        if old and (old.metadata.uid != metadata.uid or (change.deleted and new is None)):
            yield self._forget(key)
            old = None
        if new is None:
            return
        if change.deleted:
            if old:
                del self.objects[key]
                self.covered.pop(key, None)
                yield Update(new, old, True, change.object)
        elif old is None or old.metadata.resource_version != metadata.resource_version:
            share(new, old)
            self.objects[new.metadata.key] = new
            self.covered.pop(key, None)
            yield Update(new, old, False, change.object)

    def _forget(self, key: Key) -> Update[T]:
        old = self.objects.pop(key)
        self.covered.pop(key, None)
        return Update(old, old, True, b"")
