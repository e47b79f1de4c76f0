"""The chart, installed on a real API server. Each pod's command line runs under its own service account."""

import asyncio
import base64
import json
import re
import socket
import ssl
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.colocation.hosts import Tree
from tests.install.helm import CHART, HOME, RELEASE, Pod, secret
from tests.install.site import APPS, CORE, DISCOVERY, JOBS, empty_site
from tests.support import servers
from tests.support.cluster import refused
from tests.support.receivers import Webhook, receiving
from tests.web.manifests import cron_job, eventually, flow, job, job_template, queue
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.processes import Server, free_ports
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.kinds import NODE
from volcano_core.objects.writes import Patch
from volcano_core.runtime.webhooks.certificates import renewed

GPU = "nvidia.com/gpu"
KUBELETS = """
import asyncio, pathlib, sys
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes
asyncio.run(SimulatedNodes(KubernetesCluster(pathlib.Path(sys.argv[1]))).run())
"""
pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def site():
    with ExitStack() as stack:
        site = stack.enter_context(empty_site())
        plane, folder = site.plane, site.folder
        database = {"url": stack.enter_context(servers.postgres())}
        plane.send("POST", f"{CORE}/secrets", {"metadata": {"name": "database"}, "stringData": database})
        values = {
            "listenAddress": "127.0.0.1",
            "basic": {"admission_port": free_ports(1)[0]},
            "custom": {
                "beat_log_level": "debug",
                "colocation_enable": True,
                "agent_extra_args": ["--sample-seconds=0.1"],
            },
            "secrets": {
                "databaseUrl": {"existingSecret": "database", "key": "url"},
                "redisUrl": {"value": stack.enter_context(servers.redis_server())},
            },
        }
        (folder / "values.json").write_text(json.dumps(values))
        site.webhook_port = values["basic"]["admission_port"]
        site.install("install")
        site.route_webhooks()

        for name in ("gpu-1", "gpu-2"):
            node = node_manifest(name, cpu="32", memory="128Gi", gpus=2, model="H100", labels={"rack": "a"})
            plane.send("POST", "/api/v1/nodes", node)

        stack.enter_context(Server([sys.executable, "-c", KUBELETS, plane.kubeconfig], folder / "nodes.log"))
        deployments = plane.request("GET", f"{APPS}/deployments")["items"]
        site.pods = {pod.name: pod for pod in (Pod(plane, each, folder) for each in deployments)}
        site.pods["another beat"] = Pod(
            plane, plane.request("GET", f"{APPS}/deployments/volcano-web-beat"), folder
        )
        for pod in site.pods.values():
            stack.callback(pod.start().stop, grace=0)
        for pod in site.pods.values():
            try:
                pod.wait_until_ready()
            finally:
                assert not site.forbidden()
        for each in deployments:
            count = {"replicas": each["spec"]["replicas"], "readyReplicas": each["spec"]["replicas"]}
            plane.send("PATCH", f"{APPS}/deployments/{each['metadata']['name']}/status", {"status": count})
        agents = {"status": {"desiredNumberScheduled": 2, "numberReady": 2}}
        plane.send("PATCH", f"{APPS}/daemonsets/volcano-web-agent/status", agents)
        site.token = site.pods["web"].execute("token", "admin", "--admin").stdout.strip()
        site.api("queues/", queue("team", capability={GPU: 4}))
        site.api("tenants/", {"name": "team", "namespaces": ["team"], "queues": ["team"]})
        yield site


@pytest.fixture(autouse=True)
def nothing_is_forbidden(site):
    yield
    assert not site.forbidden()


def test_a_job_runs_to_its_end_and_a_worker_tells_of_it(site):
    with receiving(Webhook) as chat:
        target = {"name": "chat", "url": f"json://127.0.0.1:{chat.port}/", "tenants": ["team"]}
        site.api("notifications/targets/", target)
        wish = {"tenant": "team", "scope": "all", "events": ["end"], "target": "chat"}
        site.api("notifications/subscriptions/", wish)
        storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        extras = {"plugins": {"svc": [], "ssh": [], "env": []}}
        site.api("namespaces/team/jobs/", job("train", "team", replicas=3, command="sleep 1", **extras))
        site.api("namespaces/team/jobs/", job("broken", "team", command="exit 1", maxRetry=1))
        volumes = [{"mountPath": "/data", "volumeClaim": storage}]
        site.api("namespaces/team/jobs/", job("stored", "team", gpus=0, volumes=volumes))
        eventually(lambda: (site.phase("train"), site.phase("broken")) == ("Completed", "Failed"), 60)
        assert (
            site.plane.request("GET", f"{JOBS}/train")["metadata"]["annotations"]["volcano.sh/submitter"]
            == "admin"
        )
        assert "train" in "".join(eventually(lambda: chat.received, 60)[0])
    due = [
        any("Due: " in line["message"] for line in site.pods[each].log()) for each in ("beat", "another beat")
    ]
    assert sorted(due) == [False, True]


def test_the_console_and_the_controllers_can_do_the_rest(site):
    api, here = site.api, "namespaces/team"
    api("discovery/", {"text": DISCOVERY}, "PUT")
    api("policies/pack/", {"tiers": [{"plugins": [{"name": "binpack"}]}]}, "PUT")
    api(f"{here}/jobs/", job("long", "team", plugins={"svc": []}))
    api(f"{here}/cronjobs/", cron_job(of=job(queue="team")))
    api(f"{here}/jobtemplates/", job_template("step", of=job(queue="team", gpus=0, command="true")))
    api(f"{here}/jobflows/", flow(step="step"))
    plain = job()["spec"]["tasks"][0]["template"]["spec"] | {"schedulerName": "volcano"}
    site.plane.send("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": "plain"}, "spec": plain})
    eventually(lambda: site.phase("long") == "Running", 60)
    api(f"{here}/jobs/long/scale/", {"task": "worker", "replicas": 2})
    eventually(lambda: api(f"{here}/jobs/long/")["status"].get("running") == 2, 60)

    # Whatever can be read without naming more than a job.
    known = {"namespace": "team", "name": "long"}
    for path, methods in yaml.safe_load(requests.get(f"{site.pods['web'].url}/api/v1/schema/").text)[
        "paths"
    ].items():
        if "get" in methods and ("{" not in path or "{namespace}" in path):
            url = site.pods["web"].url + re.sub(r"{(\w+)}", lambda name: known.get(name[1], "none"), path)
            status = requests.get(
                url, headers={"Authorization": f"Bearer {site.token}"}, timeout=30
            ).status_code
            assert status in ((503,) if path.endswith("/logs/") else (200, 400, 404)), path  # No kubelet.
    assert api(f"{here}/jobs/long/explanation/")["summary"]
    assert api("overview/")["features"]["insight"]

    api(f"{here}/jobs/long/suspend/", {})
    eventually(lambda: site.phase("long") == "Aborted", 60)
    api(f"{here}/jobs/long/", method="DELETE")
    eventually(
        lambda: api(f"{here}/jobflows/release/")["status"].get("state", {}).get("phase") == "Succeed", 60
    )
    eventually(
        lambda: site.plane.request("GET", "/api/v1/namespaces/default/pods/plain")["spec"].get("nodeName")
    )
    hypernodes = "/apis/topology.volcano.sh/v1alpha1/hypernodes"
    eventually(
        lambda: (
            [
                each.get("status", {}).get("nodeCount")
                for each in site.plane.request("GET", hypernodes)["items"]
            ]
            == [2]
        )
    )
    window = {"name": "firmware", "start": "2100-03-01T08:00:00Z", "end": "2100-03-01T12:00:00Z"}
    api("maintenance/", window | {"selector": "rack=a"})
    api("queues/", queue("shared", allowedNamespaces=["default"]))
    api("namespaces/default/queues/", queue("mine", "NamespaceQueue", parent="cluster/shared"))
    eventually(lambda: api("namespaces/default/queues/mine/")["status"].get("state") == "Open")
    api("queues/", queue("spare"))
    api("queues/spare/close/", {})
    eventually(lambda: api("queues/spare/")["status"].get("state") == "Closed")
    api("queues/spare/", method="DELETE")


def test_the_pods_are_restricted_and_the_accounts_can_do_little_else(site):
    assert (
        site.plane.request("GET", "/api/v1/namespaces?fieldSelector=metadata.name=volcano-system")["items"]
        == []
    )
    for each in site.plane.request("GET", f"{APPS}/deployments")["items"]:
        pod = {"metadata": {"name": "trial"}, "spec": each["spec"]["template"]["spec"]}
        site.plane.send("POST", f"{CORE}/pods?dryRun=All", pod)

    def allowed(verb, resource, subresource=""):
        asked = {"verb": verb, "resource": resource, "subresource": subresource, "namespace": "team"}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return {
            name
            for name in site.pods
            for spec in [
                {"user": f"system:serviceaccount:{HOME}:volcano-web-{name}", "resourceAttributes": asked}
            ]
            if site.plane.request("POST", reviews, {"spec": spec})["status"]["allowed"]
        }

    assert allowed("list", "secrets") == allowed("create", "pods", "exec") == set()
    assert allowed("get", "secrets") == allowed("create", "pods") == {"controllers"}
    assert allowed("create", "pods", "binding") == {"scheduler"}
    assert allowed("get", "pods", "log") == {"web", "projector"}


def test_the_dashboard_and_the_alerts_read_series_that_exist(site):
    families = [
        text_string_to_metric_families(site.metrics(each)) for each in ("scheduler", "controllers", "web")
    ]
    labels = {"up": set()}
    for family in (family for each in families for family in each):
        if family.type == "counter" and not family.samples:  # It has yet to count anything.
            labels[f"{family.name}_total"] = set()
        for sample in family.samples:
            labels.setdefault(sample.name, set()).update(sample.labels)
    dashboard = json.loads((CHART / "monitoring/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries.append(dashboard["templating"]["list"][1]["query"])
    groups = yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())["groups"]
    queries += [rule["expr"] for group in groups for rule in group["rules"]]
    for query in queries:
        series = re.findall(r"\b((?:volcano|process)_\w+|up)\b(?:{(.*?)})?", query)
        assert series, query
        for name, selector in series:
            assert set(re.findall(r"(\w+)=", selector)) - {"job", "container"} <= labels[name], query


def test_the_agent_lends_limits_and_evicts(site):
    plane, node, pods = site.plane, "/api/v1/nodes/gpu-1", "/api/v1/namespaces/team/pods"
    cpu, memory = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"
    tree = Tree(site.folder / "cgroup")
    tree.use_memory(28 * 2**30)
    # A stand-in for the agent's own pod, which this namespace is too strict for.
    spec = plane.request("GET", f"{APPS}/deployments/volcano-web-beat")["spec"]["template"]["spec"]
    spec |= {"serviceAccountName": "volcano-web-agent", "nodeName": "gpu-1"}
    own = plane.request("POST", f"{CORE}/pods", {"metadata": {"name": "agent"}, "spec": spec})
    instead = {"--cgroup-root=/host/cgroup": f"--cgroup-root={tree.root}"}
    workload = plane.request("GET", f"{APPS}/daemonsets/volcano-web-agent")
    agent = Pod(plane, workload, site.folder, bound_to=own, instead=instead)

    def settings(**blocks):
        data = {"colocation-config": json.dumps({"globalConfig": blocks})}
        return {"metadata": {"name": "volcano-agent-configuration"}, "data": data}

    def events(namespace, reason):
        found = plane.request("GET", f"/api/v1/namespaces/{namespace}/events?fieldSelector=reason={reason}")
        return [(each["involvedObject"]["name"], each["message"]) for each in found["items"]]

    def taints():
        return [each["key"] for each in plane.request("GET", node)["spec"].get("taints", [])]

    on = {"enable": True}
    plane.send("POST", f"{CORE}/configmaps", settings(memoryQosV2Config=on, networkQosConfig=on))
    plane.send("PATCH", node, {"metadata": {"labels": {"volcano.sh/oversubscription": "true"}}})
    ratios = {"metadata": {"name": "half"}, "spec": {"selector": {}, "memoryQos": {"highRatio": 50}}}
    ratios |= {"apiVersion": "config.volcano.sh/v1alpha1", "kind": "ColocationConfiguration"}
    plane.send("POST", "/apis/config.volcano.sh/v1alpha1/namespaces/team/colocationconfigurations", ratios)
    for name, size in {"guarded": "4Gi", "offline": "2Gi"}.items():
        offline = job(name, "team", gpus=0)
        template = offline["spec"]["tasks"][0]["template"]
        template["metadata"] = {"annotations": {"volcano.sh/qos-level": "BE"}}
        template["spec"]["containers"][0]["resources"] = {"limits": {cpu: "2000", memory: size}}
        site.api("namespaces/team/jobs/", offline)
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"volcano.sh/job-name": "guarded"}}}
    budgets = "/apis/policy/v1/namespaces/team/poddisruptionbudgets"
    plane.send("POST", budgets, {"metadata": {"name": "guarded"}, "spec": budget})

    with agent.start() as running:
        eventually(lambda: site.phase("offline") == site.phase("guarded") == "Running", 60)
        lent = plane.request("GET", node)["status"]["allocatable"]
        assert (lent[cpu], lent[memory]) == ("19200", str(60 * 2**30))
        assert [name for name, _ in events("default", "NetworkQoSUnsupported")] == ["gpu-1"]
        pod = plane.request("GET", f"{pods}/offline-worker-0")
        [status] = pod["status"]["containerStatuses"]
        started = {"status": {"containerStatuses": [status | {"containerID": "containerd://aa"}]}}
        plane.send("PATCH", f"{pods}/offline-worker-0/status", started)
        _, container = tree.pod("BestEffort", pod["metadata"]["uid"], "aa")
        eventually(lambda: tree.read(container, "memory.high") == str(2**30))
        assert tree.read(container, "cpu.max") == "200000 100000"

        wrong = settings(evictingConfig={"evictingMemoryHighWatermark": "high"})
        plane.send("PATCH", f"{CORE}/configmaps/volcano-agent-configuration", wrong)
        [(_, message)] = eventually(lambda: events("default", "ConfigApplyFailed"))
        assert "globalConfig.evictingConfig.evictingMemoryHighWatermark" in message
        assert tree.read(container, "memory.high") == str(2**30)

        tree.use_memory(100 * 2**30)
        assert {name for name, _ in eventually(lambda: events("team", "Evicted"))} == {"offline-worker-0"}
        assert taints() == ["volcano.sh/offline-job-evicting"]
        plane.send("PATCH", node, {"metadata": {"labels": {"volcano.sh/oversubscription": None}}})
        eventually(lambda: not taints() and cpu not in plane.request("GET", node)["status"]["allocatable"])
        running.process.terminate()
        assert running.process.wait(30) == 0
    assert [line for line in agent.log() if "exception" in line] == []
    assert not site.forbidden()

    async def change(name, body):
        cluster = KubernetesCluster(agent.kubeconfig)
        refusal = await refused(cluster.apply(Patch(NODE, "", name, body)))
        await cluster.close()
        return str(refusal)

    assert "only its own node" in asyncio.run(change("gpu-2", {"spec": {"unschedulable": True}}))
    assert "no label" in asyncio.run(change("gpu-1", {"metadata": {"labels": {"rack": "b"}}}))
    for name in ("offline", "guarded"):
        site.api(f"namespaces/team/jobs/{name}/", method="DELETE")


def test_a_renewed_certificate_is_served_and_trusted(site):
    host = f"volcano-web-webhooks.{HOME}.svc"
    aged = renewed({}, host, datetime.now(UTC) - timedelta(days=121))
    data = {key: base64.b64encode(value).decode() for key, value in aged.items()}
    site.plane.send("PATCH", f"{CORE}/secrets/volcano-web-webhooks-tls", {"data": data})

    def trusted():
        path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        bundles = {
            each["webhooks"][0]["clientConfig"]["caBundle"]
            for each in site.plane.request("GET", path)["items"]
        }
        bundle = base64.b64decode(bundles.pop())
        return not bundles and aged["next.crt"] in bundle and bundle.decode()

    trust = ssl.create_default_context(cadata=eventually(trusted))
    with trust.wrap_socket(
        socket.create_connection(("127.0.0.1", site.webhook_port)), server_hostname=host
    ) as tls:
        assert tls.getpeercert(binary_form=True) == ssl.PEM_cert_to_DER_cert(aged["next.crt"].decode())
    with pytest.raises(HTTPError) as refusal:
        site.plane.send("POST", JOBS, job("elsewhere", "default"))
    assert "denied the request" in refusal.value.__notes__[0]


def test_an_upgrade_keeps_the_keys_and_the_certificate(site):
    before = [secret(site.plane, name) for name in ("volcano-web-keys", "volcano-web-webhooks-tls")]
    site.plane.send("DELETE", f"{CORE}/services/volcano-web-webhooks")  # This test's own change to it.
    site.install("upgrade")
    site.route_webhooks()
    assert [secret(site.plane, name) for name in ("volcano-web-keys", "volcano-web-webhooks-tls")] == before
    site.api("namespaces/team/jobs/?dryRun=true", job("later", "team"))


def test_it_stands_aside_while_upstream_runs(site):
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{HOME}/leases"
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "upstream", "leaseDurationSeconds": 600, "renewTime": now}
    site.plane.send("POST", leases, {"metadata": {"name": "volcano"}, "spec": spec})
    for name in ("scheduler", "controllers"):
        eventually(lambda name=name: f'lease_held{{lease="volcano-web-{name}"}} 0.0' in site.metrics(name))
    site.api("namespaces/team/jobs/", job("meanwhile", "team", gpus=0))
    assert "problem  Upstream  Upstream Volcano is running" in site.doctor().stdout
    assert "status" not in site.plane.request("GET", f"{JOBS}/meanwhile")
    site.plane.send("DELETE", f"{leases}/volcano")
    eventually(lambda: site.phase("meanwhile") == "Running", 60)


def test_the_doctor_and_then_the_end(site):
    kept = site.api("namespaces/team/jobs/", job("kept", "team", gpus=0))["metadata"]["uid"]
    inside = site.pods["web"].execute("doctor", "--in-cluster", "--components=web")
    assert (
        inside.returncode == 0 and "PostgreSQL answers" in inside.stdout and "Redis answers" in inside.stdout
    )
    assert f"set VOLCANO_WEB_NAMESPACE={HOME}" in site.doctor(home="").stderr
    healthy = site.doctor()
    assert {line.split()[0] for line in healthy.stdout.splitlines()[:-2]} == {"ok"}, healthy.stdout

    for pod in site.pods.values():
        pod.server.process.terminate()
    for name, pod in site.pods.items():
        assert pod.server.process.wait(60) == 0, name
        assert [line for line in pod.log() if "exception" in line or "/accounts/" in line["message"]] == []
    rbac, definitions = (
        "/apis/rbac.authorization.k8s.io/v1",
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    )
    site.plane.send("DELETE", f"{rbac}/namespaces/{HOME}/rolebindings/volcano-web-beat")
    site.plane.send("DELETE", f"{definitions}/numatopologies.nodeinfo.volcano.sh")
    broken = site.doctor()
    assert broken.returncode == 1
    assert set(re.findall(r"^problem +(\w+)", broken.stdout, re.M)) == {"CRDs", "RBAC", "Webhooks", "Leases"}
    assert "volcano-web-beat may not: create leases" in broken.stdout

    with site.helm("uninstall", RELEASE) as helm:
        assert helm.process.wait(120) == 0, helm.log_tail()
    assert site.plane.request("GET", f"{APPS}/deployments")["items"] == []
    assert site.plane.request("GET", f"{JOBS}/kept")["metadata"]["uid"] == kept
