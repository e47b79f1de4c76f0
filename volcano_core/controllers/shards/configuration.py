"""Reads `sharding.yaml`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, Invalid, convert, refuse, unknown_fields
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.meta import Count, DnsSubdomain, Wire

KEY = "sharding.yaml"

_Fraction = Annotated[float, Meta(ge=0, le=1)]
_T = TypeVar("_T")


class AllocationRate(Wire, rename={"low": "minCPUUtil", "high": "maxCPUUtil"}):
    low: _Fraction = 0
    high: _Fraction = 1

    def admits(self, percent: int) -> bool:
        return round(self.low * 100) <= percent <= round(self.high * 100)

    def score(self, percent: int) -> float:
        low, high = round(self.low * 100), round(self.high * 100)
        return (percent - low) / (high - low) if high > low else 1


class Warmup(Wire):
    warmup_label: Annotated[str, Meta(min_length=1)] = "node.volcano.sh/warmup"
    warmup_label_value: str = "true"


class NodeLimit(Wire):
    min_nodes: Count = 0
    max_nodes: Count = 0  # No limit.


@dataclass(slots=True)
class ShardRules:
    name: str
    rates: list[tuple[int, AllocationRate]] = field(default_factory=list)  # Each with its weight.
    warmups: list[tuple[int, Warmup]] = field(default_factory=list)
    limits: list[NodeLimit] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Sharding:
    shards: list[ShardRules]  # The first chooses first.
    period: float
    follows_nodes: bool


class _Policy(Wire):
    name: str
    weight: Count = 0
    arguments: dict[str, Any] | None = None


class _Scheduler(Wire):
    name: DnsSubdomain
    type: str = ""  # Only a description.
    policies: list[_Policy] | None = None
    # The older way to say the same.
    arguments: dict[str, Any] | None = None
    cpu_utilization_min: _Fraction = 0
    cpu_utilization_max: _Fraction = 1
    prefer_warmup_nodes: bool = False
    min_nodes: Count = 0
    max_nodes: Count = 0


class _File(Wire):
    scheduler_configs: Annotated[list[_Scheduler], Meta(min_length=1, max_length=100)]
    shard_sync_period: str = "60s"
    enable_node_event_trigger: bool = True


def read_sharding(text: str) -> Sharding:
    """Raises Invalid. A misspelt field is an error too: without it the nodes would be divided otherwise."""
    documents = read_documents(text.encode()) or [{}]
    refuse(FieldError("", "must be one YAML document") for _ in documents[1:2])
    file = _strictly(documents[0], _File, "")
    try:
        period = parse_duration(file.shard_sync_period)
    except ValueError as error:
        raise Invalid([FieldError("shardSyncPeriod", str(error))]) from None
    if period < 1:
        raise Invalid([FieldError("shardSyncPeriod", "must be at least 1s")])
    shards: dict[str, ShardRules] = {}
    for index, scheduler in enumerate(file.scheduler_configs):
        at = f"schedulerConfigs[{index}]"
        if scheduler.name in shards:
            raise Invalid([FieldError(f"{at}.name", f"{scheduler.name} is listed twice")])
        shards[scheduler.name] = _rules(scheduler, at)
    return Sharding([*shards.values()], period, file.enable_node_event_trigger)


def _rules(scheduler: _Scheduler, at: str) -> ShardRules:
    rules = ShardRules(scheduler.name)
    for policy, where in _policies(scheduler, at):
        weight, arguments = policy.weight or 1, policy.arguments or {}
        match policy.name:
            case "allocation-rate":
                rate = _strictly(arguments, AllocationRate, f"{where}.arguments")
                if rate.low > rate.high:
                    raise Invalid([FieldError(where, "the least CPU use is above the most")])
                rules.rates.append((weight, rate))
            case "warmup":
                rules.warmups.append((weight, _strictly(arguments, Warmup, f"{where}.arguments")))
            case "node-limit":
                limit = _strictly(arguments, NodeLimit, f"{where}.arguments")
                if 0 < limit.max_nodes < limit.min_nodes:
                    raise Invalid([FieldError(where, "minNodes is above maxNodes")])
                rules.limits.append(limit)
            case _:
                raise Invalid([FieldError(f"{where}.name", "must be allocation-rate, warmup or node-limit")])
    return rules


def _policies(scheduler: _Scheduler, at: str) -> Iterator[tuple[_Policy, str]]:
    listed = scheduler.policies or []
    yield from ((policy, f"{at}.policies[{index}]") for index, policy in enumerate(listed))
    if not listed:
        bounds = {"minCPUUtil": scheduler.cpu_utilization_min, "maxCPUUtil": scheduler.cpu_utilization_max}
        yield _Policy("allocation-rate", 1, scheduler.arguments or bounds), at
        if scheduler.prefer_warmup_nodes:
            yield _Policy("warmup"), at
    if all(policy.name != "node-limit" for policy in listed):
        yield _Policy("node-limit", 1, {"minNodes": scheduler.min_nodes, "maxNodes": scheduler.max_nodes}), at


def _strictly(given: object, type: type[_T], at: str) -> _T:
    refuse(FieldError(error.field.lstrip("."), error.message) for error in unknown_fields(given, type, at))
    return convert(given, type, at)
