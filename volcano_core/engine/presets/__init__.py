"""The built-in configuration, and the ready-made policies."""

from importlib.resources import files

_TEXTS = {
    name: (files(__name__) / f"{name}.conf").read_bytes() for name in ("default", "binpack", "fair", "spread")
}

DEFAULT_CONFIGURATION = _TEXTS.pop("default")
READY_MADE_POLICIES = _TEXTS
