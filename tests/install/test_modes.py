"""The smaller modes of the chart, each on a cluster that has only its CRDs, under its service accounts."""

import json
import os
from contextlib import ExitStack

import pytest

from tests.install.helm import CHART, RELEASE, Pod
from tests.install.site import APPS, DISCOVERY, JOBS, empty_site
from tests.support import servers
from tests.web.manifests import eventually, job, queue
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.crds import definitions

pytestmark = [
    pytest.mark.timeout(400),
    pytest.mark.skipif(int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", 1)) < 2, reason="only in a longer run"),
]


@pytest.fixture
def site():
    with ExitStack() as stack:
        site = stack.enter_context(empty_site())
        site.stack = stack
        yield site
        assert not site.forbidden()
        assert [line for pod in site.pods.values() for line in pod.log() if line["level"] != "info"] == []


def configure(site, **values):
    (site.folder / "values.json").write_text(json.dumps(values | {"listenAddress": "127.0.0.1"}))


def start(site):
    deployments = site.plane.request("GET", f"{APPS}/deployments")["items"]
    site.pods = {pod.name: pod for pod in (Pod(site.plane, each, site.folder) for each in deployments)}
    for pod in site.pods.values():
        site.stack.callback(pod.start().stop, grace=0)
    for pod, each in zip(site.pods.values(), deployments, strict=True):
        pod.wait_until_ready()
        count = {"replicas": each["spec"]["replicas"], "readyReplicas": each["spec"]["replicas"]}
        site.plane.send("PATCH", f"{APPS}/deployments/{each['metadata']['name']}/status", {"status": count})


def test_discovery_alone(site):
    configure(site, mode="hypernode", custom={"controller_config_override": DISCOVERY})
    with site.helm("install", RELEASE, CHART, f"--values={site.folder / 'values.json'}") as helm:
        assert helm.process.wait(120) == 0, helm.log_tail()
    site.plane.send("POST", "/api/v1/nodes", node_manifest("a", cpu=1, memory="1Gi", labels={"rack": "a"}))
    start(site)

    def counts():
        found = site.plane.request("GET", "/apis/topology.volcano.sh/v1alpha1/hypernodes")["items"]
        return [each.get("status", {}).get("nodeCount") for each in found]

    eventually(lambda: counts() == [1])
    report = site.doctor()
    assert report.returncode == 0 and "volcano-web-web" not in report.stdout, report.stdout


def test_the_console_alone(site):
    oldest = ("Job", "PodGroup", "Queue", "Command")
    site.plane.define([each for each in definitions() if each["spec"]["names"]["kind"] in oldest])
    for name in ("root", "default"):
        site.plane.send("POST", "/apis/scheduling.volcano.sh/v1beta1/queues", queue(name))
    urls = {"databaseUrl": servers.postgres(), "redisUrl": servers.redis_server()}
    secrets = {key: {"value": site.stack.enter_context(server)} for key, server in urls.items()}
    configure(site, mode="console", secrets=secrets)
    site.install("install")
    start(site)
    site.token = site.pods["web"].execute("token", "admin", "--admin").stdout.strip()
    site.api("queues/", queue("team"))
    site.api("tenants/", {"name": "team", "namespaces": ["team"], "queues": ["team"]})
    site.api("namespaces/team/jobs/", job("train", "team"))
    site.plane.send("PATCH", f"{JOBS}/train/status", {"status": {"state": {"phase": "Running"}}})
    eventually(lambda: site.phase("train") == "Running")
    site.api("namespaces/team/jobs/train/suspend/", {})
    assert not site.api("overview/")["features"]["insight"]
    report = site.doctor()
    assert report.returncode == 0, report.stdout
