"""Editing one key of a ConfigMap that others edit too."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

import msgspec

from apps.common.gateway import gateway
from volcano_core.cluster.port import ClusterError, Scope, create_if_missing
from volcano_core.objects.gitops import GitOwner, git_owner
from volcano_core.objects.kinds import CONFIG_MAP, NAMESPACE
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.writes import Create, Patch

T = TypeVar("T")

_ATTEMPTS = 5


def read_config_map(namespace: str, name: str) -> tuple[ConfigMap | None, GitOwner | None]:
    found = gateway().find(CONFIG_MAP, Scope.named(name, namespace))
    if not found:
        return None, None
    owner = git_owner({"kind": CONFIG_MAP.name} | msgspec.json.decode(found[0]))
    return msgspec.json.decode(found[0], type=ConfigMap), owner


def write_key(namespace: str, name: str, read: ConfigMap | None, key: str, text: str | None) -> ConfigMap:
    """Fails with a conflict if the ConfigMap has changed since it was `read`."""
    data = {key: text}
    write: Create | Patch
    if read:
        version = {"resourceVersion": read.metadata.resource_version}
        write = Patch(CONFIG_MAP, namespace, name, {"metadata": version, "data": data})
    else:
        home = Create(NAMESPACE, {"metadata": {"name": namespace}})
        gateway().wait_for(create_if_missing(gateway().cluster, home))
        write = Create(CONFIG_MAP, {"metadata": {"namespace": namespace, "name": name}, "data": data})
    return msgspec.json.decode(gateway().apply(write), type=ConfigMap)


def until_no_conflict(attempt: Callable[[], T]) -> T:
    """A write to another key of the ConfigMap is no conflict for the caller."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except ClusterError as error:
            if error.status != 409:
                raise
    return attempt()


def revision_of(text: str | None) -> str:
    return "none" if text is None else hashlib.sha256(text.encode()).hexdigest()[:16]
