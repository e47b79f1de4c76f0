"""The sandbox's objects: in memory with their indexes, and in a SQLite file that one process locks."""

import fcntl
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import LEASE
from volcano_core.objects.meta import Key, Manifest

Table = tuple[str, str]  # API version and kind.
Address = tuple[Table, Key]

# A Lease's holder lives in the sandbox's own process, so after a restart there is no one to wait for.
_UNSAVED = (LEASE.api_version, LEASE.name)
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS objects (uid TEXT PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS revision (id INTEGER PRIMARY KEY, value INTEGER NOT NULL);
"""


class SandboxInUseError(Exception):
    pass


class Stored(NamedTuple):
    manifest: Manifest  # Never changed in place.
    raw: bytes


class Transition(NamedTuple):
    address: Address
    old: Stored | None
    new: Stored  # The last state, if deleted.
    deleted: bool


def address_of(manifest: Manifest) -> Address:
    metadata = manifest["metadata"]
    return (manifest["apiVersion"], manifest["kind"]), (metadata.get("namespace", ""), metadata["name"])


def owners_of(manifest: Manifest) -> list[str]:
    return [owner.get("uid", "") for owner in manifest["metadata"].get("ownerReferences", ())]


class Store:
    """Changes show at once, and are made to last by `commit` or undone by `roll_back`."""

    def __init__(self, folder: Path | None) -> None:
        self.tables: defaultdict[Table, dict[Key, Stored]] = defaultdict(dict)  # Each oldest first.
        self.by_uid: dict[str, Address] = {}
        self.population: Counter[str] = Counter()  # Objects in each namespace.
        self._dependents: defaultdict[str, dict[Address, None]] = defaultdict(dict)  # By owner's UID.
        self._revision = 0
        self._pending: list[Transition] = []
        self._database: sqlite3.Connection | None = None
        if folder:
            self._open(folder)

    def get(self, address: Address) -> Stored | None:
        return self.tables[address[0]].get(address[1])

    def dependents(self, uid: str) -> Iterator[Manifest]:
        return (self.tables[table][key].manifest for table, key in self._dependents.get(uid, ()))

    def put(self, manifest: Manifest, *, deleted: bool = False) -> Stored:
        self._revision += 1
        manifest = manifest | {"metadata": manifest["metadata"] | {"resourceVersion": str(self._revision)}}
        address, new = address_of(manifest), Stored(manifest, msgspec.json.encode(manifest))
        self._pending.append(Transition(address, self.get(address), new, deleted))
        self._set(address, None if deleted else new)
        return new

    def commit(self) -> list[Transition]:
        saved = [transition for transition in self._pending if transition.address[0] != _UNSAVED]
        if self._database and saved:
            try:
                self._save(self._database, saved)
            except sqlite3.Error as error:
                raise ClusterError(500, "InternalError", f"the sandbox cannot store this: {error}") from error
        committed, self._pending = self._pending, []
        return committed

    def roll_back(self) -> None:
        while self._pending:
            transition = self._pending.pop()
            self._set(transition.address, transition.old)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._lock.close()

    def _open(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / "sandbox.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise SandboxInUseError(
                f"Another process is running the sandbox in {folder}. Stop it, or use another data folder."
            ) from None
        self._database = sqlite3.connect(folder / "sandbox.sqlite3", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        (self._revision,) = self._database.execute("SELECT coalesce(max(value), 0) FROM revision").fetchone()
        for (raw,) in self._database.execute("SELECT body FROM objects ORDER BY rowid"):
            manifest = msgspec.json.decode(raw)
            self._set(address_of(manifest), Stored(manifest, raw))

    def _save(self, database: sqlite3.Connection, transitions: list[Transition]) -> None:
        with database:
            for _, _, (manifest, raw), deleted in transitions:
                uid = manifest["metadata"]["uid"]
                if deleted:
                    database.execute("DELETE FROM objects WHERE uid = ?", (uid,))
                else:
                    database.execute(
                        "INSERT INTO objects VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
                        (uid, raw),
                    )
            database.execute("REPLACE INTO revision VALUES (0, ?)", (self._revision,))

    def _set(self, address: Address, new: Stored | None) -> None:
        table, key = address
        if old := self.get(address):
            self.population[key[0]] -= 1
            del self.by_uid[old.manifest["metadata"]["uid"]]
            for owner in set(owners_of(old.manifest)):
                del self._dependents[owner][address]
                if not self._dependents[owner]:
                    del self._dependents[owner]
        if new is None:
            self.tables[table].pop(key, None)
            return
        self.tables[table][key] = new
        self.population[key[0]] += 1
        self.by_uid[new.manifest["metadata"]["uid"]] = address
        for owner in owners_of(new.manifest):
            self._dependents[owner][address] = None
