"""What every Kubernetes object has. Structs hold only the fields that are read; writes are patches."""

from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

Manifest = dict[str, Any]
Key = tuple[str, str]  # Namespace (empty at cluster scope) and name.

Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
PositiveCount = Annotated[int, Meta(ge=1, le=2**31 - 1)]

DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
DnsLabel = Annotated[str, Meta(max_length=63, pattern=f"^{DNS_LABEL}$")]
DnsSubdomain = Annotated[str, Meta(max_length=253, pattern=f"^{DNS_SUBDOMAIN}$")]
ShortText = Annotated[str, Meta(max_length=253)]


class Wire(Struct, rename="camel", omit_defaults=True, gc=False):
    """A piece of an object as it travels. Instances are shared between threads: never change one."""


class OwnerReference(Wire):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class ObjectMeta(Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[OwnerReference] = []
    finalizers: list[str] = []
    deletion_grace_period_seconds: int | None = None

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    @property
    def created(self) -> float:
        return self.creation_timestamp.timestamp() if self.creation_timestamp else 0.0

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


class Object(Wire):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)


class Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None
    observed_generation: int = 0


class Requirement(Wire):
    key: str = ""
    operator: str = ""
    values: list[str] = []


class LabelSelector(Wire):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []


def timestamp(seconds: float) -> datetime:
    """Unix time at the whole-second precision that Kubernetes stores."""
    return datetime.fromtimestamp(int(seconds), UTC)
