"""The product as a user runs it: `volcano-web up` in a process of its own."""

import os
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from volcano_core.cluster.processes import Server, free_ports

_COMMAND = Path(sys.executable).with_name("volcano-web")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Product:
    """`with Product("--empty") as product:` starts it, waits until it is ready, and stops it afterwards.

    It sees none of the caller's VOLCANO_WEB_ settings, only `env`. Without `data_dir` it gets an empty one.
    """

    server: Server

    def __init__(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, data_dir: Path | None = None
    ) -> None:
        self._arguments = arguments
        self._scratch = tempfile.TemporaryDirectory(prefix="volcano-web-")
        self.data_dir = data_dir or Path(self._scratch.name, "data")
        [self.port] = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        self._env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("VOLCANO_WEB_", "DJANGO_SETTINGS_MODULE"))
        }
        self._env |= {"VOLCANO_WEB_DATA_DIR": str(self.data_dir), "PYTHONUNBUFFERED": "1", **(env or {})}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(self.close)
            self.start()
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, *, wait: bool = True) -> None:
        """Also starts it again after `stop`, on the same port and data."""
        command = [_COMMAND, "up", "--port", str(self.port), *self._arguments]
        self.server = Server(command, Path(self._scratch.name, "volcano-web.log"), env=self._env)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self, timeout: float = 120) -> None:
        self.server.wait_until(lambda: _DIRECT.open(f"{self.url}/readyz", timeout=5).close() is None, timeout)

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit status."""
        return self.server.stop()

    def close(self) -> None:
        if hasattr(self, "server"):
            self.stop()
        self._scratch.cleanup()

    @property
    def output(self) -> str:
        """All that it has printed so far."""
        return self.server.log.read_text(errors="replace")

    def command(self, *arguments: str) -> str:
        """Runs another `volcano-web` command with the same settings, and returns what it prints."""
        return subprocess.check_output([_COMMAND, *arguments], env=self._env, text=True)

    def token(self, user: str, *, admin: bool = False) -> str:
        return self.command("token", user, *(["--admin"] if admin else [])).strip()
