"""Where HyperNodes are discovered from, as Volcano's controller configuration says, and how that went."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from volcano_core.objects.installation import HOME, ConfigMapPlace
from volcano_core.objects.meta import Wire

DEFAULT_PLACE = f"{HOME}/volcano-controller-configmap"
DEFAULT_KEY = "volcano-controller.conf"
STATUS_CONFIG_MAP = "volcano-web-discovery"  # Beside the configuration: an Outcome, as JSON, for each source.
SOURCE_LABEL = "volcano.sh/network-topology-source"


def discovery_place(reference: str) -> ConfigMapPlace:
    return ConfigMapPlace.parse(reference, DEFAULT_KEY)


class Level(Wire):
    node_label: str


class LabelConfig(Wire):
    # For each network, its labels from coarse to fine. The last stands for the node itself, and is not read.
    network_topology_types: dict[str, Annotated[list[Level], Meta(max_length=16)]] = {}


class UfmConfig(Wire):
    endpoint: Annotated[str, Meta(min_length=1)]
    insecure_skip_verify: bool = False


class SecretReference(Wire):
    name: str
    namespace: str = ""


class Credentials(Wire):
    secret_ref: SecretReference | None = None


class SourceEntry(Wire):
    source: Literal["label", "ufm"]
    enabled: bool = False
    interval: str | int = ""
    credentials: Credentials = field(default_factory=Credentials)
    config: dict[str, Any] = {}


class Outcome(Wire):
    hypernodes: int
    problems: list[str]
    since: datetime
