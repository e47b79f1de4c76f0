"""Finds Chromium, or installs it."""

import os
import shutil
import subprocess
import sys

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_PLAYWRIGHT_PATH = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(playwright.chromium.executable_path)
"""


def chromium_path() -> str:
    if chosen := os.environ.get("VOLCANO_WEB_CHROMIUM"):
        if found := shutil.which(chosen):
            return found
        raise FileNotFoundError(f"VOLCANO_WEB_CHROMIUM names {chosen}, which is not a program")
    return _on_path() or _from_apt() or _from_playwright()


def _on_path() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


def _from_apt() -> str | None:
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return None
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for arguments in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
        subprocess.run(["apt-get", "-qq", *arguments], env=env, stdout=sys.stderr, check=False)
    return _on_path()


def _from_playwright() -> str:
    install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    subprocess.run(install, stdout=sys.stderr, check=True)
    # In a process of its own, since Playwright's blocking API refuses to start inside an event loop.
    return subprocess.check_output([sys.executable, "-c", _PLAYWRIGHT_PATH], text=True).strip()
