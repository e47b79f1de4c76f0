"""The agent's options, and its settings from the ConfigMap and from its node's labels and annotations."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field, structs

from volcano_core.admission.errors import schema_error
from volcano_core.colocation.views import Node, Problem
from volcano_core.objects.meta import LabelSelector, Manifest
from volcano_core.objects.quantities import CPU, MEMORY
from volcano_core.objects.selectors import compile_selector, matches

CONFIG_MAP_NAME = "volcano-agent-configuration"
CONFIG_MAP_KEY = "colocation-config"
COLOCATION = "volcano.sh/colocation"
OVERSUBSCRIPTION = "volcano.sh/oversubscription"
TRUE = ("1", "t", "T", "true", "True", "TRUE")  # As Go reads a boolean.

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_TYPES = "volcano.sh/oversubscription-types"

Positive = Annotated[int, Meta(ge=1)]


class Feature(StrEnum):
    CPU_QOS = "CPUQoS"
    CPU_BURST = "CPUBurst"
    CPU_THROTTLE = "CPUThrottle"
    MEMORY_QOS = "MemoryQoS"
    MEMORY_QOS_V2 = "MemoryQoSV2"
    NETWORK_QOS = "NetworkQoS"
    OVERSUBSCRIPTION = "OverSubscription"
    EVICTION = "Eviction"
    RESOURCES = "Resources"


@dataclass(frozen=True, slots=True)
class AgentOptions:
    supported: frozenset[Feature] = frozenset(Feature)
    ratio: int = 60  # The percentage of what is idle that is lent.
    batch_cpu: str = "kubernetes.io/batch-cpu"  # Counted in millicores, without the `m`.
    batch_memory: str = "kubernetes.io/batch-memory"

    @property
    def batch(self) -> dict[str, str]:
        return {CPU: self.batch_cpu, MEMORY: self.batch_memory}


class SettingError(ValueError):
    """The message names the setting."""


class _Block(Struct, rename="camel", forbid_unknown_fields=True, frozen=True):
    pass


class Switch(_Block, frozen=True):
    enable: bool = False


class NetworkQos(Switch, frozen=True):
    online_bandwidth_watermark_percent: int = 0
    offline_low_bandwidth_percent: int = 0
    offline_high_bandwidth_percent: int = 0
    qos_check_interval: int = 0


class NodeLabels(_Block, frozen=True):
    """Volcano's agent writes this block into the ConfigMap. There too, only the labels themselves count."""

    node_colocation_enable: bool = True
    node_over_subscription_enable: bool = False


class Lending(_Block, frozen=True):
    enable: bool = True
    types: str = field(default="cpu,memory", name="overSubscriptionTypes")

    def __post_init__(self) -> None:
        if wrong := self.resources - {CPU, MEMORY}:
            raise ValueError(f"overSubscriptionTypes may list cpu and memory, but not {min(wrong)[:50]!r}")

    @property
    def resources(self) -> set[str]:
        return {name.strip() for name in self.types.split(",")} - {""}


class Watermarks(_Block, frozen=True):
    cpu_high: Positive = field(default=80, name="evictingCPUHighWatermark")
    cpu_low: Positive = field(default=30, name="evictingCPULowWatermark")
    memory_high: Positive = field(default=60, name="evictingMemoryHighWatermark")
    memory_low: Positive = field(default=30, name="evictingMemoryLowWatermark")

    def __post_init__(self) -> None:
        for name, (low, high) in zip(("CPU", "Memory"), self.by_resource.values(), strict=True):
            if low > high:
                raise ValueError(f"evicting{name}LowWatermark ({low}) is above the high one ({high})")

    @property
    def by_resource(self) -> dict[str, tuple[int, int]]:
        return {CPU: (self.cpu_low, self.cpu_high), MEMORY: (self.memory_low, self.memory_high)}


class Throttling(Switch, frozen=True):
    threshold: Annotated[int, Meta(ge=1, le=100)] = field(default=80, name="cpuThrottlingThreshold")
    jitter: Annotated[int, Meta(ge=0, le=100)] = field(default=1, name="cpuJitterLimitPercent")
    recovery: Positive = field(default=10, name="cpuRecoverLimitPercent")


class Settings(_Block, frozen=True):
    node_label_config: NodeLabels = NodeLabels()
    cpu_qos_config: Switch = Switch()
    cpu_burst_config: Switch = Switch()
    cpu_throttling_config: Throttling = Throttling()
    memory_qos_config: Switch = Switch()
    memory_qos_v2_config: Switch = Switch()
    network_qos_config: NetworkQos = NetworkQos()
    over_subscription_config: Lending = Lending()
    evicting_config: Watermarks = Watermarks()


class _Selector(LabelSelector, forbid_unknown_fields=True):
    """With a misspelt key it would otherwise be empty, and select every node."""


_Blocks = dict[str, Manifest | None]


class _Document(_Block, frozen=True):
    global_config: _Blocks | None = None
    nodes_config: list[_Blocks] | None = None


def read_settings(text: str, labels: dict[str, str]) -> Settings:
    """The global settings, overlaid by the last entry of `nodesConfig` that selects these labels."""
    try:
        document = msgspec.json.decode(text.removeprefix("\ufeff"), type=_Document)
    except msgspec.ValidationError as error:
        raise SettingError(str(schema_error(str(error)))) from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise SettingError(str(error)) from error
    common = _overlaid({}, document.global_config or {})
    _converted(common, Settings, "globalConfig")
    place, chosen = "globalConfig", common
    for index, entry in enumerate(document.nodes_config or ()):
        selector = _converted(entry.pop("selector", None), _Selector, f"nodesConfig[{index}].selector")
        if any(each.operator not in _OPERATORS for each in selector.match_expressions):
            raise SettingError(f"nodesConfig[{index}].selector: an operator must be one of {_OPERATORS}")
        if matches(compile_selector(selector), labels):
            place, chosen = f"nodesConfig[{index}]", _overlaid(common, entry)
    settings: Settings = _converted(chosen, Settings, place)
    return settings


def _overlaid(base: dict[str, Manifest], blocks: _Blocks) -> dict[str, Manifest]:
    return base | {
        name: base.get(name, {}) | {key: value for key, value in block.items() if value is not None}
        for name, block in blocks.items()
        if block is not None
    }


def _converted(value: object, type: type[Struct], place: str) -> Any:
    try:
        return msgspec.convert(value, type)
    except msgspec.ValidationError as error:
        raise SettingError(str(schema_error(str(error), place))) from error


@dataclass(frozen=True, slots=True)
class Policy:
    """What holds on one node."""

    options: AgentOptions
    settings: Settings
    on: frozenset[Feature]
    off: frozenset[Feature] = frozenset()  # What these did earlier is to be undone.
    problems: tuple[Problem, ...] = ()


def node_policy(options: AgentOptions, settings: Settings | None, node: Node) -> Policy:
    """Without `settings` nothing is switched either way, but batch pods still get their limits."""
    if settings is None:
        return Policy(options, Settings(), options.supported & {Feature.RESOURCES})
    lends = node.metadata.labels.get(OVERSUBSCRIPTION) in TRUE
    colocates = lends or node.metadata.labels.get(COLOCATION) in TRUE
    switches = {
        Feature.CPU_QOS: colocates and settings.cpu_qos_config.enable,
        Feature.CPU_BURST: colocates and settings.cpu_burst_config.enable,
        Feature.MEMORY_QOS: colocates and settings.memory_qos_config.enable,
        Feature.MEMORY_QOS_V2: colocates and settings.memory_qos_v2_config.enable,
        Feature.CPU_THROTTLE: lends and settings.cpu_throttling_config.enable,
        Feature.OVERSUBSCRIPTION: lends and settings.over_subscription_config.enable,
    }
    wanted = {feature for feature, on in switches.items() if on}
    problems = [
        Problem("FeatureUnsupported", f"{feature} is enabled, but --supported-features leaves it out")
        for feature in sorted(wanted - options.supported)
    ]
    if colocates and settings.network_qos_config.enable:
        message = "networkQosConfig has no effect: this agent does not limit bandwidth"
        problems.append(Problem("NetworkQoSUnsupported", message))
    try:
        settings = _with_annotations(settings, node.metadata.annotations)
    except ValueError as error:
        problems.append(Problem("ConfigApplyFailed", f"The node's annotations are ignored: {error}"))
    on = options.supported & {*wanted, Feature.RESOURCES, *([Feature.EVICTION] if lends else [])}
    return Policy(options, settings, on, options.supported - on, tuple(problems))


def _with_annotations(settings: Settings, annotations: dict[str, str]) -> Settings:
    marks = structs.asdict(settings.evicting_config)
    for name in marks:
        for prefix in ("oversubscription-", ""):  # The second is the newer name, and wins.
            key = f"volcano.sh/{prefix}evicting-{name.replace('_', '-')}-watermark"
            if key in annotations:
                if not annotations[key].isdecimal():
                    raise ValueError(f"{key} must be a whole percentage")
                marks[name] = int(annotations[key])
    lending = settings.over_subscription_config
    return structs.replace(
        settings,
        evicting_config=Watermarks(**marks),
        over_subscription_config=Lending(lending.enable, annotations.get(_TYPES) or lending.types),
    )
