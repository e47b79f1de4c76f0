"""Child servers that keep a log, say why they failed to start, and never outlive their parent."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

# Reads a pipe that only the parent holds open, so it acts even when the parent is killed outright.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'
_LOG_TAIL = 4000


class ServerError(Exception):
    """A child server ended, or did not become ready in time."""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


class Server:
    """Starts at once, in a process group of its own."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        name: str = "",
        env: Mapping[str, str] | None = None,
        user: tuple[int, int] | None = None,  # User and group id.
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self.name = name or Path(command[0]).name
        self.log = log
        self._stop_signal = stop_signal
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=env,
                start_new_session=True,
                user=user[0] if user else None,
                group=user[1] if user else None,
                extra_groups=[] if user else None,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise self._error(f"ended with status {self.process.returncode}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """An OSError from `ready` counts as not yet."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self.check_running()
            with suppress(OSError):
                if ready():
                    return
            time.sleep(0.05)
        raise self._error(f"was not ready after {timeout:g} s")

    def stop(self, grace: float = 15) -> int:
        """Asks it to stop, then kills whatever is left of its group. Returns its exit status."""
        if self._watchdog.returncode is None:
            self.process.send_signal(self._stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(grace)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self._watchdog.kill()
            self._watchdog.communicate()
        return self.process.wait()

    def log_tail(self) -> str:
        return self.log.read_text(errors="replace")[-_LOG_TAIL:]

    def _error(self, problem: str) -> ServerError:
        return ServerError(f"{self.name} {problem}. Its log ends:\n{self.log_tail()}")
