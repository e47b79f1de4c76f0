"""ColocationConfiguration, and the pod annotations through which it reaches the node agent."""

from typing import Annotated

from msgspec import Meta, field

from volcano_core.objects.meta import Condition, LabelSelector, Object, Wire

CONFIGURATION_NAME = "volcano.sh/colocation-config-name"
CONFIGURATION = "volcano.sh/colocation-config"

Percentage = Annotated[int, Meta(ge=0, le=100)]


class MemoryQos(Wire, omit_defaults=False):  # Volcano's own agent reads a missing `highRatio` as 0.
    high_ratio: Percentage = 100
    low_ratio: Percentage = 0
    min_ratio: Percentage = 0


class PodColocation(Wire):
    """The value of the annotation. Empty, it restores the defaults."""

    memory_qos: MemoryQos | None = None


class ColocationSpec(PodColocation):
    selector: LabelSelector | None = None


class ColocationStatus(Wire):
    conditions: list[Condition] = []


class ColocationConfiguration(Object):
    spec: ColocationSpec = field(default_factory=ColocationSpec)
    status: ColocationStatus = field(default_factory=ColocationStatus)
