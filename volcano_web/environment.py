"""The settings that a process needs whether or not it loads Django."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


def setting(name: str) -> str:
    return os.environ.get(f"VOLCANO_WEB_{name}", "")


def data_dir() -> Path:
    user_data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    folder = Path(setting("DATA_DIR") or user_data / "volcano-web").absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@cache
def secret_key() -> str:
    """The configured key, or else a random one that is kept in the data folder."""
    if configured := setting("SECRET_KEY"):
        return configured
    path = data_dir() / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # Of processes that start together, the first wins.
                os.link(draft.name, path)
    return path.read_text()
