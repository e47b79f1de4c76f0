"""Using the database from outside a request."""

import asyncio
import fcntl
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django import db
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, close_old_connections, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import QuerySet

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_LOCK_SECONDS = 20
_DELETE_BATCH = 1000

# Not the loop's own threads: a database that hangs must not hold up the renewal of cluster credentials.
threads = ThreadPoolExecutor(4, thread_name_prefix="database")


@contextmanager
def borrowed_connection() -> Iterator[None]:
    """Gives this thread's connection back afterwards, as the end of a request does."""
    try:
        yield
    finally:
        close_old_connections()


def off_loop(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(borrowed_connection()(function), *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    return call


class SharedLock:
    """Held by one thread of all the processes that use the database. It keeps nobody from writing."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._local = threading.Lock()  # Unlike the others it can time out, so that no line grows for ever.

    @contextmanager
    def held(self) -> Iterator[None]:
        if not self._local.acquire(timeout=_LOCK_SECONDS):
            raise OperationalError(f"the {self._name} lock was not free within {_LOCK_SECONDS} s")
        try:
            with self._in_file() if connection.vendor == "sqlite" else self._in_server():
                yield
        finally:
            self._local.release()

    @contextmanager
    def _in_file(self) -> Iterator[None]:
        with open(f"{settings.DATABASES['default']['NAME']}.{self._name}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _in_server(self) -> Iterator[None]:
        key = zlib.crc32(self._name.encode())
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [key])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


_migrating = SharedLock("migration")


def migrate() -> None:
    """Safe when several processes start together."""
    with _migrating.held():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        call_command("createcachetable", verbosity=0)


async def hold_open() -> None:
    """SQLite folds its log into the database whenever the last connection closes: on every request, but
    for this one."""
    database = settings.DATABASES["default"]
    if database["ENGINE"] == "django.db.backends.sqlite3":
        with closing(sqlite3.connect(str(database["NAME"]))) as idle:
            idle.execute("PRAGMA schema_version").fetchall()
            await asyncio.Event().wait()


def delete_in_batches(rows: QuerySet[Any]) -> None:
    """Short transactions, so that other writers get their turn."""
    while batch := list(rows.values_list("pk", flat=True)[:_DELETE_BATCH]):
        rows.filter(pk__in=batch).only("pk").delete()


def afterwards(record: Callable[[], object]) -> None:
    """The change that the caller asked for has been made, so a database fault is only logged."""
    try:
        record()
    except db.Error as error:
        logger.warning("Cannot record a change that has been made: %s", error)
