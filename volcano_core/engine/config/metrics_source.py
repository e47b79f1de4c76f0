"""The key `metrics` of the configuration: where to ask for the nodes' load."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.model.loads import INTERVAL_SECONDS, STALE_SECONDS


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
        arguments.period("interval", INTERVAL_SECONDS),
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
