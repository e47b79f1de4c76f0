"""The metrics sources: a real Prometheus, and stand-ins for Elasticsearch and the custom metrics API."""

import asyncio
import json
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

import pytest
import requests
from aiohttp import encode_basic_auth, web
from aiohttp.test_utils import TestServer as Mock

from tests.engine.test_usage import monitored
from tests.runtime.test_scheduler import open_site, reported, samples
from tests.support.cluster import eventually
from tests.support.receivers import receiving
from tests.support.servers import scratch_folder
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.processes import Server, free_ports
from volcano_core.cluster.programs import installed
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.engine.config.metrics_source import metrics_source
from volcano_core.objects.meta import timestamp
from volcano_core.runtime import lease
from volcano_core.runtime.scheduler.monitoring import MonitoringError, read_loads
from volcano_core.runtime.scheduler.outside_services import without_secrets
from volcano_core.runtime.webhooks.certificates import _pair
from volcano_web.install.cluster_checks import ClusterChecks

# Each node's load on its CPUs, its use of memory, and how many seconds ago its exporter stopped.
EXPORTED = {"busy": ([0.8, 1], 0.5, 0), "calm": ([0.1], 0.25, 0), "dead": ([0], 0, 400), "other": ([0], 0, 0)}


class Exporter(BaseHTTPRequestHandler):
    """One scrape brings a quarter of an hour of history."""

    def do_GET(self):
        lines, now = [], int(time.time())
        for age in range(900, -1, -15):
            for node, (cpus, memory, stopped) in EXPORTED.items():
                values = {
                    "node_memory_MemTotal_bytes{": 100,
                    "node_memory_MemAvailable_bytes{": 100 - 100 * memory,
                }
                for cpu, load in enumerate(cpus):
                    for mode, part in (("idle", 1 - load), ("user", load)):
                        values[f'node_cpu_seconds_total{{cpu="{cpu}",mode="{mode}",'] = (5000 - age) * part
                if age >= stopped:
                    lines += [f'{k}instance="{node}"}} {v} {(now - age) * 1000}\n' for k, v in values.items()]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"" if self.server.received else "".join(lines).encode())
        self.server.received.append(self.path)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def prometheus():
    program, [port] = installed("prometheus ==2.34.0") / "prometheus", free_ports(1)
    url = f"http://127.0.0.1:{port}"

    def has_scraped():
        with suppress(requests.ConnectionError):
            return (
                "calm"
                in requests.get(f"{url}/api/v1/query?query=node_memory_MemTotal_bytes", timeout=30).text
            )

    with scratch_folder() as folder, receiving(Exporter) as exporter:
        targets = [{"targets": [f"127.0.0.1:{exporter.port}"]}]
        job = {"job_name": "nodes", "scrape_interval": "2s", "honor_labels": True, "static_configs": targets}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        command = [
            program,
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        with Server(command, folder / "prometheus.log") as server:
            server.wait_until(has_scraped)
            yield url


async def read(nodes, cluster=None, **written):
    problems = []
    loads = await read_loads(cluster, metrics_source(written, problems), nodes)
    assert problems == []
    return {name: f"{each.cpu:.2f} {each.memory:.2f}" for name, each in loads.items()}


async def test_prometheus_gives_averages_and_nothing_for_a_stopped_exporter(prometheus):
    loads = await read({"busy", "calm", "dead", "new"}, type="prometheus", address=f"{prometheus}/")
    assert loads == {"busy": "0.90 0.50", "calm": "0.10 0.25"}


@pytest.mark.parametrize(("path", "error"), [("", "under the name of any node"), ("/wrong", "status 404")])
async def test_a_prometheus_that_is_of_no_use_says_so(prometheus, path, error):
    with pytest.raises(MonitoringError, match=error):
        await read({"unknown"}, address=prometheus + path)


def serving(handler):
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", handler)
    return Mock(application, host="127.0.0.1")


def bucket(node, cpu, memory, age=0):
    values = {"cpu": cpu, "memory": memory, "latest": (time.time() - age) * 1000}
    return {"key": node, "doc_count": 9} | {name: {"value": value} for name, value in values.items()}


async def test_elasticsearch_is_asked_once_over_tls_with_the_configured_names(tmp_path):
    asked = []

    async def search(request):
        asked.append((request.path, request.headers["Authorization"], await request.json()))
        buckets = [bucket("a", 0.5, 0.25), bucket("half", None, 0.9), bucket("old", 0, 0, age=400)]
        return web.json_response({"hits": {}, "aggregations": {"nodes": {"buckets": buckets}}})

    (tmp_path / "pair").write_bytes(b"".join(_pair("localhost", datetime.now(UTC))))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "pair")
    server, nodes = serving(search), {"a", "half", "old"}
    await server.start_server(ssl=context)
    async with server:
        own = {"index": "beats-*", "username": "reader", "password": 1234, "hostnameFieldName": "node"}
        written = {"type": "elasticsearch", "address": str(server.make_url("")), "elasticsearch": own}
        with pytest.raises(MonitoringError, match="certificate"):
            await read(nodes, **written)
        loads = await read(nodes, **written, **{"tls.insecureSkipVerify": "true"})
    assert loads == {"a": "0.50 0.25", "half": "nan 0.90"}
    [(path, authorization, body)] = asked
    assert (path, authorization) == ("/beats-*/_search", encode_basic_auth("reader", "1234"))
    assert body["aggs"]["nodes"]["terms"] == {"field": "node", "size": 3}


FAILURES = {
    "status 400: not a keyword": (
        400,
        '{"error": {"reason": "x", "root_cause": [{"reason": "not a keyword"}]}}',
    ),
    "status 302$": (302, ""),
    "not of the expected form": (200, "<html>Sign in</html>"),
    "no recent figures": (200, '{"hits": {}}'),
}


@pytest.mark.parametrize(("error", "answer"), FAILURES.items(), ids=FAILURES)
async def test_a_bad_answer_is_no_load_of_zero(error, answer):
    async def search(_):
        return web.Response(status=answer[0], text=answer[1], headers={"Location": "/elsewhere"})

    async with serving(search) as server:
        with pytest.raises(MonitoringError, match=error):
            await read({"a"}, type="elasticsearch", address=str(server.make_url("")))


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
async def test_the_custom_metrics_api(tmp_path, version):
    async def metrics(request):
        metric = request.path.removeprefix(f"/apis/custom.metrics.k8s.io/{version}/nodes/*/")
        if not (value := {"node_cpu_usage_avg": "850m", "node_memory_usage_avg": "1"}.get(metric)):
            raise web.HTTPNotFound
        times = {name: timestamp(time.time() - age).isoformat() for name, age in (("a", 0), ("old", 400))}
        items = [{"describedObject": {"name": n}, "timestamp": t, "value": value} for n, t in times.items()]
        return web.json_response({"kind": "MetricValueList", "items": items})

    async with serving(metrics) as server:
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": {"server": str(server.make_url(""))}}],
            "users": [{"name": "u", "user": {"token": "secret"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        cluster = KubernetesCluster(tmp_path / "kubeconfig")
        try:
            assert await read({"a", "old"}, cluster, type="prometheus_adaptor") == {"a": "0.85 1.00"}
        finally:
            await cluster.close()


@pytest.fixture
async def site(caplog):
    async for each in open_site(SandboxCluster(), caplog):
        yield each


async def test_a_source_that_hangs_or_fails_stops_no_job_and_its_figures_wake_one(site, monkeypatch):
    answering, source = asyncio.Event(), {"load": None}

    async def query(_):
        await answering.wait()
        if source["load"] is None:
            raise web.HTTPServiceUnavailable
        series = [{"metric": {"instance": site.own("a"), "resource": "cpu"}, "value": [0, source["load"]]}]
        return web.json_response({"data": {"result": series}})

    async def doctor():
        findings = [each async for each in ClusterChecks(site.cluster, [], {}).services()]
        return [each for each in findings if each.verdict == "problem"]

    async def refused():
        explanation = await scheduler.explain(site.namespace, "second")
        return explanation and "measured CPU load" in explanation.summary

    monkeypatch.setattr(lease, "SCHEDULER_LEASE", site.namespace)
    async with serving(query) as server:
        address = str(server.make_url(""))
        metrics = {"address": address.replace("//", "//reader:hidden@"), "interval": "1s"}
        await site.node("a")
        await site.configure(volcano_scheduler=monitored("allocate", "usage", metrics=metrics))
        scheduler = await site.start(controllers=False)
        await site.gang("first", 1)
        assert await site.bound(1) == ["a"]

        answering.set()
        [down] = (await reported(scheduler, lambda report: report.unreachable_services)).unreachable_services
        assert (down.name, down.address, down.error) == ("Prometheus", address, "status 503")
        assert (await samples(scheduler))["volcano_web_unreachable_services",] == 1
        [finding] = await eventually(doctor)
        assert f"Prometheus at {address} is unreachable since" in finding.text
        assert "metrics.address" in finding.remedy

        source["load"] = "0.95"
        await reported(scheduler, lambda report: not report.unreachable_services)
        await site.gang("second", 1)
        await eventually(refused)
        source["load"] = "0.5"
        assert await site.bound(2) == ["a", "a"]


SECRETS = {
    "https://user:p@ss@host:9200/path": "https://host:9200/path",
    "400, url='http://host/api?token=abc' failed": "400, url='http://host/api' failed",
    "Cannot connect to host a:1": "Cannot connect to host a:1",
}


@pytest.mark.parametrize(("text", "shown"), SECRETS.items())
def test_urls_are_shown_without_credentials(text, shown):
    assert without_secrets(text) == shown
