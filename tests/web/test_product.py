"""`volcano-web up` as users run it, on real servers."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import requests
import yaml
from celery import Celery

from tests.support import servers
from tests.support.product import Product
from tests.web.harness import background_loop
from tests.web.manifests import eventually, job, queue
from tests.web.sockets import open_socket, receive_until
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.processes import ServerError, free_ports
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest

GPU = "nvidia.com/gpu"


class Api:
    def __init__(self, product, user="admin"):
        self._url = f"{product.url}/api/v1/"
        self.token = product.token(user, admin=user == "admin")

    def send(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(method, self._url + path, json=body, headers=headers, timeout=30)

    def __call__(self, path, body=None, method=None):
        response = self.send(method or ("POST" if body else "GET"), path, body)
        assert response.ok, response.text
        return response.json() if response.content else None

    def wait_for_phase(self, path, phase):
        eventually(lambda: self(path)["summary"]["phase"] == phase, timeout=60)
        return self(path)


@pytest.fixture
def cluster(fresh_control_plane):
    """A real API server with one simulated node of four GPUs."""
    node = node_manifest("gpu-1", cpu="32", memory="128Gi", gpus=4, model="H100")
    fresh_control_plane.request("POST", "/api/v1/nodes", {"apiVersion": "v1", "kind": "Node", **node})
    with background_loop() as run:

        async def simulate():
            adapter = KubernetesCluster(fresh_control_plane.kubeconfig)
            try:
                await SimulatedNodes(adapter).run()
            finally:
                await adapter.close()

        run(simulate(), wait=False)
        yield fresh_control_plane


def add_team(admin, gpus):
    admin("queues/", queue("team", capability={GPU: gpus}))
    admin("tenants/", {"name": "team", "namespaces": ["team"], "queues": ["team"]})
    admin("tenants/team/members/", {"username": "team-member", "role": "member"})


def test_a_two_task_job_goes_from_rest_to_completed_on_a_real_api_server(cluster):
    with Product("--kubeconfig", cluster.kubeconfig) as product:
        admin, member = Api(product), Api(product, "team-member")
        add_team(admin, gpus=4)
        manifest = job(queue="team", replicas=2, command="sleep 1")
        manifest["spec"]["tasks"].append(manifest["spec"]["tasks"][0] | {"name": "master", "replicas": 1})
        member("namespaces/team/jobs/", manifest)

        done = member.wait_for_phase("namespaces/team/jobs/train/", "Completed")
        assert done["status"]["succeeded"] == 3
        assert done["summary"]["createdAt"] <= done["summary"]["finishedAt"]
        assert "managedFields" not in done["metadata"]
        assert isinstance(member("namespaces/team/jobs/train/events/")["results"], list)
        assert member.send("POST", "namespaces/team/jobs/", manifest).status_code == 409

        admin("queues/team/close/", method="POST")
        eventually(lambda: admin("queues/team/")["status"].get("state") in ("Closing", "Closed"))
        eventually(
            lambda: "Open" in member.send("POST", "namespaces/team/jobs/?dryRun=true", job("b", "team")).text
        )
        assert admin("overview/")["mode"] == "cluster"
        assert product.stop() == 0
        assert "Traceback" not in product.output


def test_components_work_as_separate_processes_on_postgresql_and_redis(cluster, postgres_url):
    [redis_port, closed_port] = free_ports(2)
    secret = {"VOLCANO_WEB_SECRET_KEY": "only for this test"}
    services = secret | {"VOLCANO_WEB_DATABASE_URL": postgres_url}
    nothing_there = secret | {
        "VOLCANO_WEB_DATABASE_URL": f"postgres://127.0.0.1:{closed_port}/none",
        "VOLCANO_WEB_REDIS_URL": f"redis://127.0.0.1:{closed_port}/0",
    }
    with ExitStack() as stack:
        redis = stack.enter_context(ExitStack())
        services["VOLCANO_WEB_REDIS_URL"] = redis.enter_context(servers.redis_server(redis_port))
        mixes = {
            "scheduler": nothing_there,
            "controllers": nothing_there,
            "projector,tasks,beat": services,
            "web": services,
        }
        products = []
        for components, env in mixes.items():  # Together, so that they race to migrate the database.
            products.append(Product("--kubeconfig", cluster.kubeconfig, "--components", components, env=env))
            stack.callback(products[-1].close)
            products[-1].start(wait=False)
        for product in products:
            product.wait_until_ready()
        scheduler, *_, web = products
        admin, member = Api(web), Api(web, "team-member")
        add_team(admin, gpus=2)

        database = stack.enter_context(psycopg.connect(postgres_url, autocommit=True))
        database.execute("INSERT INTO django_session VALUES ('old', '', '2000-01-01')")
        with Celery(broker=services["VOLCANO_WEB_REDIS_URL"], fixups=[], set_as_current=False) as broker:
            broker.send_task("apps.tenants.tasks.forget_expired_credentials")
        eventually(lambda: not database.execute("SELECT * FROM django_session").fetchall())

        def allocated(gpus):
            return lambda message: any(
                row["allocated"].get(GPU, 0) == gpus for row in message.get("results") or message["changed"]
            )

        with open_socket(web.url, member.token) as socket:
            member("namespaces/team/jobs/", job("first", "team", replicas=2))
            receive_until(socket, "quotas", allocated(2))
            member.wait_for_phase("namespaces/team/jobs/first/", "Running")

            # Made behind the web's back, this job can only be announced by the projector, through Redis.
            cluster.request(
                "POST", "/apis/batch.volcano.sh/v1alpha1/namespaces/team/jobs", job("second", "team")
            )
            receive_until(socket, "overview", lambda message: message["jobs"] == {"Pending": 1, "Running": 1})
            receive_until(socket, "changed", lambda message: "jobs" in message["topics"])
            path = "namespaces/team/jobs/second/explanation/"
            eventually(lambda: member(path)["position"] == 1)
            assert "team" in member(path)["summary"] and "GPU" in member(path)["summary"]
            preview = admin("queue-tree/preview/", queue("team", capability={GPU: 3}))  # By the Lease holder.
            assert [each["name"] for each in preview["starting"]["jobs"]] == ["second"]

            redis.close()
            database.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid <> pg_backend_pid() "
                "AND backend_type = 'client backend'"
            )
            admin("queues/team/", {"spec": {"capability": {GPU: 3}}}, "PATCH")
            member.wait_for_phase("namespaces/team/jobs/second/", "Running")
            receive_until(socket, "quotas", allocated(3))

            redis.enter_context(servers.redis_server(redis_port))
            admin("queues/team/", {"spec": {"capability": {GPU: 4}}}, "PATCH")
            member("namespaces/team/jobs/", job("third", "team"))
            receive_until(socket, "quotas", allocated(4))

            def hints_flow_again():
                admin("tenants/team/", {"privileged": False}, "PATCH")
                return json.loads(socket.recv(timeout=30)).get("topics")

            eventually(hints_flow_again)

        assert "volcano_" in requests.get(f"{scheduler.url}/metrics").text
        assert requests.get(f"{scheduler.url}/api/v1/jobs/").status_code == 404
        assert [product.stop() for product in products] == [0] * 4


def test_the_read_model_and_the_permissions_hold_on_postgresql(postgres_url):
    tests = [Path(__file__).with_name(f"test_{name}.py") for name in ("projector", "permissions", "jobs")]
    environment = os.environ | {"TEST_DATABASE_URL": postgres_url}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout


def test_scheduling_does_not_wait_for_a_database_that_is_down(cluster):
    [closed_port] = free_ports(1)
    env = {"VOLCANO_WEB_DATABASE_URL": f"postgres://127.0.0.1:{closed_port}/none"}
    with ExitStack() as stack:
        product = Product("--kubeconfig", cluster.kubeconfig, env=env)
        stack.callback(product.close)
        product.start(wait=False)
        jobs = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs"
        cluster.request("POST", jobs, job(queue="default"))

        eventually(
            lambda: cluster.request("GET", f"{jobs}/train").get("status", {}).get("running"), timeout=60
        )
        answers = [
            requests.get(product.url + path).status_code for path in ("/healthz", "/readyz", "/api/v1/me/")
        ]
        assert answers == [200, 503, 503]
        assert product.stop() == 0


def test_an_empty_sandbox_keeps_its_jobs_across_a_restart():
    with Product("--empty") as product:
        admin = Api(product)
        assert admin("tenants/")["results"] == admin("jobs/")["results"] == []
        uid = admin("namespaces/default/jobs/", job(queue="default", replicas=2))["metadata"]["uid"]
        admin.wait_for_phase("namespaces/default/jobs/train/", "Running")

        with (
            pytest.raises(ServerError, match="volcano-web up: "),
            Product("--empty", data_dir=product.data_dir),
        ):
            pass
        assert product.stop() == 0
        product.start()

        kept = admin("namespaces/default/jobs/train/")
        assert (kept["metadata"]["uid"], kept["summary"]["phase"], kept["summary"]["deletedAt"]) == (
            uid,
            "Running",
            None,
        )
        eventually(lambda: (admin("overview/")["used"] or {}).get(GPU) == 2)


def test_crds_prints_yaml_and_a_scheduler_loads_no_django():
    product = Product()
    assert "jobs.batch.volcano.sh" in [
        crd["metadata"]["name"] for crd in yaml.safe_load_all(product.command("crds"))
    ]
    product.close()
    with Product(
        "--empty", "--components", "scheduler,controllers", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ) as product:
        imported = re.findall(r"\| +([\w.]+)$", product.output, re.MULTILINE)
        assert "celery" in imported and "django.db" not in imported
        assert not (product.data_dir / "volcano-web.sqlite3").exists()
