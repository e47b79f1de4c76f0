"""The Cluster port inside this process: an API server and its garbage collector, for any kind.

A write and all that follows from it happen in one step of the event loop, and are stored together.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import msgspec

from volcano_core.cluster import sandbox_rules as rules
from volcano_core.cluster import simulated_logs
from volcano_core.cluster.port import EVERYTHING, Change, ClusterError, Listing, LogOptions, Scope, not_found
from volcano_core.cluster.sandbox_store import Store, Stored, Table, Transition, address_of, owners_of
from volcano_core.objects.kinds import EVENT, NAMESPACE, POD, PRIORITY_CLASS, Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.writes import Bind, Create, Delete, Patch, Write, merge

_EVENT_SECONDS = 3600
_FOREGROUND = "foregroundDeletion"
_MAX_UNREAD_CHANGES = 100_000  # A watcher that falls further behind gets a new Listing.
_REMEMBERED_DELETIONS = 10_000


@dataclass(slots=True, eq=False)
class _Watcher:
    table: Table
    matches: Callable[[Manifest], bool]
    unread: list[Change] | None = None  # None when it needs a Listing.
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self, transition: Transition) -> None:
        (table, _), old, new, deleted = transition
        if table != self.table or self.unread is None:
            return
        if not deleted and self.matches(new.manifest):
            self.unread.append(Change(new.raw))
        elif old and self.matches(old.manifest):
            # Leaving the selection looks like a deletion, of the last state that was in it.
            version = {"metadata": {"resourceVersion": new.manifest["metadata"]["resourceVersion"]}}
            last = new.raw if deleted else msgspec.json.encode(merge(old.manifest, version))
            self.unread.append(Change(last, deleted=True))
        else:
            return
        if len(self.unread) > _MAX_UNREAD_CHANGES:
            self.unread = None
        self.woken.set()


class SandboxCluster:
    """With no `folder` nothing outlasts it. Raises SandboxInUseError if another process has the folder."""

    def __init__(self, folder: Path | None = None, *, clock: Callable[[], float] = time.time) -> None:
        self._store = Store(folder)
        self._clock = clock
        self._watchers: set[_Watcher] = set()
        self._deleted: OrderedDict[str, None] = OrderedDict()  # UIDs, for dependents that arrive late.
        if not self._store.get((_table(NAMESPACE), ("", "default"))):
            self._create(Create(NAMESPACE, {"metadata": {"name": "default"}}))
            self._store.commit()

    async def get(self, kind: Kind[Object], namespace: str, name: str) -> bytes:
        return self._existing(kind, namespace, name).raw

    async def find(self, kind: Kind[Object], scope: Scope = EVERYTHING) -> list[bytes]:
        return self._select(_table(kind), rules.selector(kind, scope))

    async def watch(
        self, kind: Kind[Object], scope: Scope = EVERYTHING
    ) -> AsyncGenerator[Listing | list[Change], None]:
        watcher = _Watcher(_table(kind), rules.selector(kind, scope))
        self._watchers.add(watcher)
        try:
            while True:
                watcher.woken.clear()
                changes, watcher.unread = watcher.unread, []
                yield Listing(self._select(watcher.table, watcher.matches)) if changes is None else changes
                await watcher.woken.wait()
        finally:
            self._watchers.remove(watcher)

    async def catch_up(self, watch: AsyncGenerator[Listing | list[Change], None]) -> None:
        await asyncio.sleep(0)  # Each write wakes the watchers, so they are ahead in the loop's queue.

    async def apply(self, write: Write) -> bytes:
        await asyncio.sleep(0)  # Like a request, it lets others run: a long series must not hold the loop.
        try:
            reply = self._carry_out(write)
            self._expire_events()
            transitions = self._store.commit()
        except BaseException:
            self._store.roll_back()
            raise
        for transition in transitions:
            for watcher in self._watchers:
                watcher.tell(transition)
        return reply

    def logs(self, namespace: str, pod: str, options: LogOptions) -> AsyncGenerator[bytes, None]:
        return simulated_logs.stream(lambda: self._existing(POD, namespace, pod).raw, options, self._clock)

    async def close(self) -> None:
        self._store.close()

    def _carry_out(self, write: Write) -> bytes:
        match write:
            case Create():
                return self._create(write)
            case Patch():
                old = self._existing(write.kind, write.namespace, write.name)
                new = rules.patched(old.manifest, write)
                if new == old.manifest:
                    return old.raw
                stored = self._store.put(new)
                self._finish_deletion(stored.manifest)
                return stored.raw
            case Bind():
                pod = self._existing(POD, write.namespace, write.name).manifest
                return self._store.put(rules.bound(pod, write, self._time())).raw
            case Delete():
                old = self._existing(write.kind, write.namespace, write.name)
                rules.check_preconditions(old.manifest, uid=write.uid)
                if write.kind is NAMESPACE and write.name == "default":
                    raise ClusterError(403, "Forbidden", "this namespace may not be deleted")
                self._delete(old.manifest, write.grace_seconds, write.foreground)
                return old.raw

    def _create(self, write: Create) -> bytes:
        kind = write.kind
        new = rules.created(kind, write.manifest, self._time())
        _, (namespace, name) = address = address_of(new)
        if kind.namespaced and _is_terminating(self._existing(NAMESPACE, "", namespace).manifest):
            raise ClusterError(403, "Forbidden", f"namespace {namespace} is being terminated")
        if kind is POD:
            rules.default_pod(new, (c.manifest for c in self._store.tables[_table(PRIORITY_CLASS)].values()))
        if self._store.get(address):
            if not write.manifest["metadata"].get("name"):
                return self._create(write)  # Draw another name.
            raise ClusterError(409, "AlreadyExists", f'{kind.plural} "{name}" already exists')
        if write.dry_run:
            return msgspec.json.encode(new)
        stored = self._store.put(new)
        if (owners := owners_of(new)) and all(owner in self._deleted for owner in owners):
            self._delete(stored.manifest)
        return stored.raw

    def _delete(self, target: Manifest, grace: int | None = None, foreground: bool = False) -> None:
        if not (manifest := self._latest(target)):
            return
        metadata = manifest["metadata"]
        grace = rules.grace_seconds(manifest, grace)
        contents = self._contents(manifest)
        if foreground and (dependents := list(self._store.dependents(metadata["uid"]))):
            contents += dependents
            finalizers = list(dict.fromkeys([*metadata.get("finalizers", ()), _FOREGROUND]))
            metadata = metadata | {"finalizers": finalizers}
        if not (grace or contents or metadata.get("finalizers")):
            if manifest["kind"] == "Pod":
                manifest = manifest | {"metadata": metadata | {"deletionTimestamp": self._time(0)}}
            self._remove(manifest)
            return
        if grace < metadata.get("deletionGracePeriodSeconds", grace + 1):
            metadata = metadata | {
                "deletionTimestamp": self._time(grace),
                "deletionGracePeriodSeconds": grace,
                "generation": metadata["generation"] + (not _is_terminating(manifest)),
            }
        if metadata != manifest["metadata"]:
            self._store.put(manifest | {"metadata": metadata})
        for content in contents:
            self._delete(content)
        self._finish_deletion(manifest)

    def _finish_deletion(self, target: Manifest) -> None:
        """Removes an object that is marked for deletion, once nothing holds it back."""
        manifest = self._latest(target)
        if not manifest or manifest["metadata"].get("deletionGracePeriodSeconds") != 0:
            return
        uid, finalizers = manifest["metadata"]["uid"], manifest["metadata"].get("finalizers", [])
        if _FOREGROUND in finalizers and not any(_blocks(d, uid) for d in self._store.dependents(uid)):
            finalizers = [finalizer for finalizer in finalizers if finalizer != _FOREGROUND]
            manifest = self._store.put(merge(manifest, {"metadata": {"finalizers": finalizers}})).manifest
        table, (_, name) = address_of(manifest)
        if not finalizers and not (table == _table(NAMESPACE) and self._store.population[name]):
            self._remove(manifest)

    def _remove(self, manifest: Manifest) -> None:
        store, metadata = self._store, manifest["metadata"]
        store.put(manifest, deleted=True)
        for dependent in list(store.dependents(metadata["uid"])):
            if not any(owner in store.by_uid for owner in owners_of(dependent)):
                self._delete(dependent)
        self._deleted[metadata["uid"]] = None
        if len(self._deleted) > _REMEMBERED_DELETIONS:
            self._deleted.popitem(last=False)
        waiting = [store.by_uid[owner] for owner in owners_of(manifest) if owner in store.by_uid]
        for address in (*waiting, (_table(NAMESPACE), ("", metadata.get("namespace", "")))):
            if holder := store.get(address):
                self._finish_deletion(holder.manifest)

    def _contents(self, manifest: Manifest) -> list[Manifest]:
        """What is in a namespace; nothing for any other kind."""
        table, (_, name) = address_of(manifest)
        if table != _table(NAMESPACE):
            return []
        tables = self._store.tables.values()
        return [stored.manifest for objects in tables for key, stored in objects.items() if key[0] == name]

    def _expire_events(self) -> None:
        cutoff = self._time(-_EVENT_SECONDS)
        events = (stored.manifest for stored in self._store.tables[_table(EVENT)].values())
        for event in list(takewhile(lambda event: event["metadata"]["creationTimestamp"] < cutoff, events)):
            self._store.put(event, deleted=True)

    def _existing(self, kind: Kind[Object], namespace: str, name: str) -> Stored:
        if stored := self._store.get((_table(kind), (namespace if kind.namespaced else "", name))):
            return stored
        raise not_found(kind, name)

    def _latest(self, manifest: Manifest) -> Manifest | None:
        stored = self._store.get(address_of(manifest))
        return stored.manifest if stored else None

    def _select(self, table: Table, matches: Callable[[Manifest], bool]) -> list[bytes]:
        return [raw for _, (manifest, raw) in sorted(self._store.tables[table].items()) if matches(manifest)]

    def _time(self, seconds_from_now: float = 0) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._clock() + seconds_from_now))


def _table(kind: Kind[Object]) -> Table:
    return kind.api_version, kind.name


def _is_terminating(manifest: Manifest) -> bool:
    return "deletionTimestamp" in manifest["metadata"]


def _blocks(dependent: Manifest, owner_uid: str) -> bool:
    references = dependent["metadata"]["ownerReferences"]
    return any(owner.get("uid") == owner_uid and owner.get("blockOwnerDeletion") for owner in references)
