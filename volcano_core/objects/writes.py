"""Changes to the cluster, as data. Bodies may hold structs and datetimes; msgspec encodes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from volcano_core.objects.kinds import EVENT, Kind
from volcano_core.objects.meta import Manifest, Object, ObjectMeta, Wire, timestamp

_MAX_EVENT_MESSAGE = 1024
_MERGE_KEYS = {"conditions": "type", "reservedFor": "uid"}


@dataclass(frozen=True, slots=True)
class Create:
    kind: Kind[Object]
    manifest: Manifest  # The adapter supplies `apiVersion` and `kind`.
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Patch:
    """A JSON merge patch. A `metadata.resourceVersion` or `metadata.uid` in it is a precondition."""

    kind: Kind[Object]
    namespace: str
    name: str
    body: Manifest
    status: bool = False  # Send it to the status subresource.
    strategic: bool = False  # Built-in kinds only: merge `status.conditions` by type.
    manager: str = ""  # Own the fields under this name (server-side apply). Always send all of them.


@dataclass(frozen=True, slots=True)
class Delete:
    kind: Kind[Object]
    namespace: str
    name: str
    uid: str = ""  # A precondition: a replacement reuses the name.
    grace_seconds: int | None = None
    foreground: bool = False
    evict: bool = False  # For a pod: a real cluster refuses, with 429, if a disruption budget forbids it.


@dataclass(frozen=True, slots=True)
class Bind:
    namespace: str
    name: str
    uid: str
    node: str
    annotations: Mapping[str, str] = field(default_factory=dict)


Write = Create | Patch | Delete | Bind


def merge(target: Any, patch: Any, strategic: bool = False) -> Any:
    """RFC 7386, sharing what did not change. If `strategic`, some lists merge by a key."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif strategic and (by := _MERGE_KEYS.get(key)):
            changes = {item[by]: None if item.get("$patch") == "delete" else item for item in value}
            merged[key] = list(merge({item[by]: item for item in merged.get(key, ())}, changes).values())
        else:
            merged[key] = merge(merged.get(key), value, strategic)
    return merged


def difference(old: Any, new: Any) -> Any:
    """The merge patch that turns `old` into `new`."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: difference(old.get(key), value) for key, value in new.items() if old.get(key) != value}
    return dict.fromkeys(old.keys() - new.keys()) | changed


def status_patch(kind: Kind[Object], about: ObjectMeta, stored: Wire, status: Wire) -> Patch:
    """Refused if the object has changed since it was read, so a decision is never made twice."""
    changes = difference(msgspec.to_builtins(stored), msgspec.to_builtins(status))
    body = {"metadata": {"resourceVersion": about.resource_version}, "status": changes}
    return Patch(kind, *about.key, body, status=True)


def event(
    kind: Kind[Object],
    about: ObjectMeta,
    type: Literal["Normal", "Warning"],
    reason: str,
    message: str,
    *,
    source: str,
    now: float,
    name: str = "",
) -> Create:
    """With a `name`, the cluster refuses a repeat, whichever process sends it."""
    key, value = ("name", name) if name else ("generateName", f"{about.name}-")
    return Create(
        EVENT,
        {
            "metadata": {key: value, "namespace": about.namespace or "default"},
            "involvedObject": {
                "apiVersion": kind.api_version,
                "kind": kind.name,
                "namespace": about.namespace,
                "name": about.name,
                "uid": about.uid,
            },
            "type": type,
            "reason": reason,
            "message": message[:_MAX_EVENT_MESSAGE],
            "source": {"component": source},
            "count": 1,
            "firstTimestamp": timestamp(now),
            "lastTimestamp": timestamp(now),
        },
    )
