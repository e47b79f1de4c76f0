"""Throwaway control planes, PostgreSQL and Redis, on loopback and free ports."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
import redis

from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.cluster.processes import Server, free_ports
from volcano_core.cluster.programs import installed

_MEMORY = Path("/dev/shm")
_ROOM_NEEDED = 4 << 30


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In memory where there is room, so that no server waits for a disk."""
    roomy = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED
    with tempfile.TemporaryDirectory(prefix="volcano-web-", dir=_MEMORY if roomy else None) as folder:
        yield Path(folder)


@contextmanager
def temporary_control_plane(**options: Any) -> Iterator[ControlPlane]:
    with scratch_folder() as folder, ControlPlane(folder, **options) as control_plane:
        yield control_plane


@dataclass
class Postgres:
    url: str
    launch: Callable[[], Server]
    server: Server = field(init=False)

    def start(self) -> None:
        """Also brings it back, with its data, after `server.stop()`."""
        self.server = self.launch()
        self.server.wait_until(lambda: _postgres_answers(self.url))


@contextmanager
def postgres() -> Iterator[str]:
    """Yields the URL of a database whose user may create others."""
    with postgres_server() as database:
        yield database.url


@contextmanager
def postgres_server() -> Iterator[Postgres]:
    programs = installed("postgresql ==18.6")
    password = secrets.token_hex()
    with scratch_folder() as folder:
        (folder / "password").write_text(password)
        user, identity = None, {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            user = (nobody.pw_uid, nobody.pw_gid)
            identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, *user)
            os.chown(folder / "password", *user)
        setup = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run(
            [programs / "initdb", "--pgdata=data", "--encoding=UTF8", "--no-locale", *setup],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **identity,
        )
        [port] = free_ports(1)
        url = f"postgres://postgres:{password}@127.0.0.1:{port}/postgres"
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        log = folder / "postgres.log"
        database = Postgres(url, partial(Server, command, log, user=user, stop_signal=signal.SIGINT))
        try:
            database.start()
            yield database
        finally:
            database.server.stop()


def _postgres_answers(url: str) -> bool:
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@contextmanager
def redis_server(port: int | None = None) -> Iterator[str]:
    """Yields its URL. Give the port of one that was stopped to bring it back, empty."""
    program = installed("redis-server ==8.8.0") / "redis-server"
    port = port or free_ports(1)[0]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with scratch_folder() as folder, Server(command, folder / "redis.log") as server:
        url = f"redis://127.0.0.1:{port}/0"
        server.wait_until(lambda: _redis_answers(url))
        yield url


def _redis_answers(url: str) -> bool:
    try:
        with redis.Redis.from_url(url) as client:
            return bool(client.ping())
    except redis.ConnectionError:
        return False
