"""Files that are read again when they change. They are looked at on use, so nothing polls."""

import logging
import ssl
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from volcano_core.admission.errors import Invalid

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Reloaded(Generic[T]):
    """The first `load` must succeed. After that, a broken version is logged and the last good one stays."""

    def __init__(self, files: Sequence[Path], load: Callable[[], T]) -> None:
        self._files = files
        self._load = load
        self._version = self._look()
        self._value = load()

    def current(self) -> T:
        if (version := self._look()) != self._version:
            self._version = version
            try:
                self._value = self._load()
            except (OSError, Invalid) as error:
                logger.warning("Keeping the last good version of %s: %s", self._files[0], error)
        return self._value

    def _look(self) -> object:
        try:
            return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in map(Path.stat, self._files)]
        except OSError:
            return None


def tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    """Each handshake gets the pair as it then is. Raises OSError."""

    def load() -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key, password="")  # Never a prompt.
        return context

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, _name: str | None, _context: object) -> None:
        connection.context = pair.current()

    pair = Reloaded([certificate, key], load)
    listening = pair.current()
    listening.sni_callback = choose  # Called whether or not the client names a server.
    return listening
