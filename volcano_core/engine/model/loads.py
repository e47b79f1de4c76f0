"""What monitoring has measured on the nodes, and where the configuration says to ask for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.model.nodes import NodeTable, Scores
from volcano_core.objects.quantities import CPU, MEMORY, parse_quantity

MEASURED = (CPU, MEMORY)
STALE_SECONDS = 300.0
_INTERVAL_SECONDS = 30.0


class Monitoring(StrEnum):
    PROMETHEUS = "prometheus"
    CUSTOM_METRICS = "prometheus_adaptor"
    ELASTICSEARCH = "elasticsearch"


@dataclass(frozen=True, slots=True)
class MetricsSource:
    type: Monitoring
    address: str = field(repr=False)
    interval: float
    verify: bool
    index: str
    host_field: str
    username: str
    password: str = field(repr=False)


class NodeLoad(NamedTuple):
    """Fractions of the node's capacity. NaN for what was not measured."""

    cpu: float
    memory: float
    time: float


class Loads:
    def __init__(self) -> None:
        self.by_node: Mapping[str, NodeLoad] = {}  # Replaced, never changed, and none is stale.
        self.stale_at = math.inf
        self.delay = _INTERVAL_SECONDS  # For how long after its start a pod is missing from them.

    def replace(self, samples: Mapping[str, NodeLoad], now: float) -> None:
        self.by_node = {name: each for name, each in samples.items() if each.time + STALE_SECONDS > now}
        self.stale_at = min((each.time for each in self.by_node.values()), default=math.inf) + STALE_SECONDS

    def measured(self, table: NodeTable) -> Scores:
        """A row for each node, and a column for each of `MEASURED`."""
        unknown = NodeLoad(math.nan, math.nan, 0)
        rows = [self.by_node.get(node.name, unknown)[:2] for node in table.nodes]
        return np.array(rows, float).reshape(-1, 2)


def capacities(table: NodeTable) -> Scores:
    """Laid out as `Loads.measured`. Monitoring sees the whole machine, not just what is allocatable."""

    def compute() -> Scores:
        rows = [
            [
                parse_quantity(name, getattr(each.node.status.capacity, name))
                or each.allocatable.get(name)
                or 1
                for name in MEASURED
            ]
            for each in table.nodes
            if each.node
        ]
        return np.array(rows, float).reshape(-1, 2)

    return table.remember("capacities", compute)


def metrics_source(written: Mapping[str, Any], problems: list[str]) -> MetricsSource | None:
    arguments = Arguments(_flattened(written))
    kind, address = arguments.text("type") or Monitoring.PROMETHEUS, arguments.text("address")
    if kind not in set(Monitoring):
        problems.append(f"metrics: type must be one of {', '.join(Monitoring)}")
        return None
    if kind != Monitoring.CUSTOM_METRICS and not _is_url(address):
        problems.append("metrics: address must be a URL such as http://prometheus.monitoring:9090")
        return None
    if kind == Monitoring.CUSTOM_METRICS and address:
        arguments.note("argument address has no effect")
    source = MetricsSource(
        Monitoring(kind),
        address.rstrip("/"),
        arguments.period("interval", _INTERVAL_SECONDS),
        not arguments.flag("tls.insecureSkipVerify", False),
        arguments.text("elasticsearch.index") or "metricbeat-*",
        arguments.text("elasticsearch.hostnameFieldName") or "host.hostname",
        arguments.text("elasticsearch.username"),
        arguments.text("elasticsearch.password"),
    )
    if source.interval >= STALE_SECONDS:
        arguments.note("argument interval leaves gaps, since figures count for 5m")
    problems += [f"metrics: {problem}" for problem in arguments.problems]
    return source


def _flattened(written: Mapping[str, Any]) -> dict[str, Any]:
    """Volcano reads dotted keys and takes a number as text, and its manual shows nested maps."""
    flat: dict[str, Any] = {}
    for key, value in written.items():
        flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    return {k: str(v) if type(v) is int else v for k, v in flat.items() if v is not None}


def _is_url(address: str) -> bool:
    try:
        parts = urlsplit(address)
        plain = parts.port != 0 and not (parts.query or parts.fragment) and address.split() == [address]
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)
