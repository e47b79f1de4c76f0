"""The scheduler's configuration and policies, where the scheduler reads them.

The engine is imported late, since a web process that never shows a policy has no other use for NumPy.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from apps.common.config_maps import read_config_map, write_key
from apps.common.gateway import gateway
from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.engine.presets import DEFAULT_CONFIGURATION, READY_MADE_POLICIES
from volcano_core.objects.gitops import GitOwner
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.runtime.policy_places import DEFAULT_CONFIG_MAP, PolicyPlace, files_beside

_MAX_BYTES = 64 * 1024  # All policies share one ConfigMap of 1 MiB.
Origin = Literal["builtIn", "configMap", "file"]

BUILT_IN = {
    name: text.decode()
    for name, text in {GLOBAL_POLICY: DEFAULT_CONFIGURATION, **READY_MADE_POLICIES}.items()
}


class PolicyStore:
    """One reading. The global configuration is the policy `volcano-scheduler`."""

    def __init__(self) -> None:
        self.place = PolicyPlace.parse(gateway().scheduler_configmap or DEFAULT_CONFIG_MAP)
        self.file = gateway().scheduler_conf
        self.config_map: ConfigMap | None = None
        self.managed_by: GitOwner | None = None
        self.stored: dict[str, str] = {}
        if self.file:
            self.stored = _read_files(self.file)
        else:
            self.config_map, self.managed_by = read_config_map(self.place.namespace, self.place.name)
            self.stored = self.place.texts(self.config_map) if self.config_map else {}
        self.texts = BUILT_IN | self.stored
        self.names = self.texts.keys()

    def origin(self, name: str) -> Origin:
        return "builtIn" if name not in self.stored else "file" if self.file else "configMap"

    def check(self, name: str, text: str) -> tuple[str, list[str]]:
        """Why the scheduler would not load the text, or else what it would leave out."""
        from volcano_core.engine.config.policies import check_policy

        return check_policy(name, text.encode(), self.texts[GLOBAL_POLICY].encode())

    def write(self, name: str, text: str | None) -> ConfigMap:
        """Fails with a conflict if the ConfigMap has changed since it was read."""
        return write_key(self.place.namespace, self.place.name, self.config_map, self.place.key(name), text)


def decoded(text: bytes, errors: str = "strict") -> str:
    return text.decode(json.detect_encoding(text), errors).replace("\r\n", "\n")


def _read_files(file: Path) -> dict[str, str]:
    texts = files_beside(file)
    with suppress(OSError):  # The scheduler reports it.
        texts[GLOBAL_POLICY] = file.read_bytes()
    return {name: decoded(text, "replace") for name, text in texts.items()}


def policy_text(body: bytes) -> str:
    if len(body) > _MAX_BYTES:
        raise Invalid([FieldError("text", f"must be at most {_MAX_BYTES // 1024} KiB")])
    try:
        return decoded(body)
    except UnicodeDecodeError:
        raise Invalid([FieldError("text", "is not text in UTF-8 or UTF-16")]) from None
