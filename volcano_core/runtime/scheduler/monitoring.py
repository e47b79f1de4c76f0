"""Asks a monitoring system for the load of all nodes at once, averaged over ten minutes."""

import math
import time
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from msgspec import Struct

from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.engine.config.metrics_source import MetricsSource, Monitoring
from volcano_core.engine.model.loads import MEASURED, STALE_SECONDS, NodeLoad
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.quantities import CPU, MEMORY, exact_quantity
from volcano_core.runtime.replies import read_at_most

# The API takes the metric's name as a subresource, and `*` for all nodes.
NODE_METRICS = tuple(
    Kind(f"custom.metrics.k8s.io/{version}", "MetricValueList", "nodes/*", Object, namespaced=False)
    for version in ("v1beta2", "v1beta1")
)
CUSTOM_METRICS = {CPU: "node_cpu_usage_avg", MEMORY: "node_memory_usage_avg"}

_SECONDS = 60
_MAX_BYTES = 64 << 20
# The last line drops a node whose exporter has stopped, which the averages would show for long after.
_QUERY = """(
  label_replace(avg_over_time(
    clamp_min(1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[5m])), 0)[10m:30s]
  ), "resource", "cpu", "", "")
  or label_replace(max by (instance) (avg_over_time(
    (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)[10m:30s]
  )), "resource", "memory", "", "")
) and on (instance) count_over_time(node_memory_MemTotal_bytes[5m])"""
_FIELDS = {CPU: "host.cpu.usage", MEMORY: "system.memory.actual.used.pct"}

_T = TypeVar("_T")
_Figure = tuple[str, str, float | None, float]  # Node, resource, fraction, time.


class MonitoringError(Exception):
    pass


async def read_loads(cluster: Cluster, source: MetricsSource, nodes: Collection[str]) -> dict[str, NodeLoad]:
    try:
        match source.type:
            case Monitoring.PROMETHEUS:
                figures = await _from_prometheus(source)
            case Monitoring.CUSTOM_METRICS:
                figures = await _from_custom_metrics(cluster)
            case Monitoring.ELASTICSEARCH:
                figures = await _from_elasticsearch(source, nodes)
    except (msgspec.DecodeError, RecursionError, OverflowError) as error:
        raise MonitoringError(f"its answer is not of the expected form: {error}") from error
    except (aiohttp.ClientError, ClusterError, TimeoutError, ValueError) as error:
        raise MonitoringError(str(error) or "no answer in time") from error
    if not (loads := _by_node(figures, nodes, time.time())):
        raise MonitoringError("it answers, but has no recent figures under the name of any node")
    return loads


def _by_node(figures: Iterable[_Figure], nodes: Collection[str], now: float) -> dict[str, NodeLoad]:
    loads: dict[str, NodeLoad] = {}
    unknown = NodeLoad(math.nan, math.nan, now)
    for node, resource, fraction, when in figures:
        usable = fraction is not None and 0 <= fraction < math.inf and when > now - STALE_SECONDS
        if usable and node in nodes and resource in MEASURED:
            known = loads.get(node, unknown)
            loads[node] = known._replace(**{resource: fraction or 0.0, "time": min(known.time, when)})
    return loads


class _Series(Struct):
    metric: dict[str, str]
    value: tuple[float, str]


class _Vector(Struct):
    result: list[_Series]


class _QueryReply(Struct):
    data: _Vector


async def _from_prometheus(source: MetricsSource) -> list[_Figure]:
    reply = await _fetch(source, "GET", "/api/v1/query", _QueryReply, params={"query": _QUERY})
    now = time.time()
    return [
        (each.metric.get("instance", ""), each.metric.get("resource", ""), float(each.value[1]), now)
        for each in reply.data.result
    ]


class _Described(Struct):
    name: str


class _MetricValue(Struct, rename="camel"):
    described_object: _Described
    timestamp: datetime
    value: str


class _MetricValues(Struct):
    items: list[_MetricValue] | None = None


async def _from_custom_metrics(cluster: Cluster) -> list[_Figure]:
    figures: list[_Figure] = []
    for resource, metric in CUSTOM_METRICS.items():
        try:
            body = await cluster.get(NODE_METRICS[0], "", metric)
        except ClusterError as error:
            if error.status != 404:
                raise
            body = await cluster.get(NODE_METRICS[1], "", metric)  # An adapter may register only this one.
        for each in msgspec.json.decode(body, type=_MetricValues).items or ():
            fraction = float(exact_quantity(metric, each.value))
            figures.append((each.described_object.name, resource, fraction, each.timestamp.timestamp()))
    return figures


class _Aggregate(Struct):
    value: float | None = None


class _Bucket(Struct):
    key: str
    cpu: _Aggregate
    memory: _Aggregate
    latest: _Aggregate


class _Buckets(Struct):
    buckets: list[_Bucket]


class _SearchReply(Struct):
    hits: dict[str, Any]
    aggregations: dict[str, _Buckets] = {}  # Absent if no index matches.


async def _from_elasticsearch(source: MetricsSource, nodes: Collection[str]) -> list[_Figure]:
    recent = {"range": {"@timestamp": {"gte": "now-10m", "lt": "now"}}}
    figures = {resource: {"avg": {"field": field}} for resource, field in _FIELDS.items()}
    search = {
        "size": 0,
        "query": {"bool": {"filter": [recent, {"terms": {source.host_field: sorted(nodes)}}]}},
        "aggs": {
            "nodes": {
                "terms": {"field": source.host_field, "size": len(nodes)},
                "aggs": figures | {"latest": {"max": {"field": "@timestamp"}}},
            }
        },
    }
    signed = source.username or source.password
    reply = await _fetch(
        source,
        "POST",
        f"/{quote(source.index, safe='*,')}/_search",
        _SearchReply,
        json=search,
        headers={"Authorization": aiohttp.encode_basic_auth(source.username, source.password)}
        if signed
        else {},
    )
    return [
        (bucket.key, resource, getattr(bucket, resource).value, (bucket.latest.value or 0) / 1000)
        for each in reply.aggregations.values()
        for bucket in each.buckets
        for resource in MEASURED
    ]


class _Cause(Struct):
    reason: str = ""
    root_cause: "list[_Cause]" = []


class _Refusal(Struct):
    error: str | _Cause


async def _fetch(source: MetricsSource, method: str, path: str, type: type[_T], **request: Any) -> _T:
    url = source.address + path
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_SECONDS, connect=10)) as session,
        session.request(method, url, ssl=source.verify, allow_redirects=False, **request) as reply,
    ):
        if (body := await read_at_most(reply, _MAX_BYTES)) is None:
            raise MonitoringError(f"its answer is larger than {_MAX_BYTES >> 20} MiB")
    if reply.status != 200:
        raise MonitoringError(f"status {reply.status}{_its_reason(body)}")
    return msgspec.json.decode(body, type=type)


def _its_reason(body: bytes) -> str:
    try:
        error = msgspec.json.decode(body, type=_Refusal).error
    except msgspec.DecodeError:
        return ""
    return f": {error if isinstance(error, str) else (error.root_cause or [error])[0].reason}"
