"""Programs from conda-forge, installed into a cache folder the first time they are needed."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("VOLCANO_WEB_CACHE_DIR"):
        return Path(chosen).absolute()
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root, and no other user may enter root's home.
        return Path("/var/cache/volcano-web")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "volcano-web"


def installed(*specs: str) -> Path:
    """Returns a folder with the programs of these packages. Several processes may ask at once."""
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    prefix = cache_folder() / f"{specs[0].split()[0]}-{digest}"
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Installing {', '.join(specs)} into {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
                    thread.submit(asyncio.run, _install(specs, prefix)).result()
                complete.touch()
    return prefix / "bin"


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)
