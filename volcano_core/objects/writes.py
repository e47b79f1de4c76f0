"""Changes to the cluster, as data. Bodies may hold structs and datetimes; msgspec encodes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from volcano_core.objects.kinds import EVENT, Kind
from volcano_core.objects.meta import Manifest, Object, ObjectMeta, timestamp

_MAX_EVENT_MESSAGE = 1024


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


def difference(old: Any, new: Any) -> Any:
    """The merge patch that turns `old` into `new`."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: difference(old.get(key), value) for key, value in new.items() if old.get(key) != value}
    return dict.fromkeys(old.keys() - new.keys()) | changed


def event(
    kind: Kind[Object],
    about: ObjectMeta,
    type: Literal["Normal", "Warning"],
    reason: str,
    message: str,
    *,
    source: str,
    now: float,
) -> Create:
    return Create(
        EVENT,
        {
            "metadata": {"generateName": f"{about.name}-", "namespace": about.namespace or "default"},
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
