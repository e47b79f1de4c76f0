import subprocess
import sys
from urllib.error import HTTPError

import psutil
import psycopg
import pytest
import redis

from volcano_core.cluster.processes import Server, ServerError


def test_a_server_that_ends_is_reported_with_its_log(tmp_path):
    command = ["/bin/sh", "-c", "echo no such flag; exit 3"]
    with (
        Server(command, tmp_path / "log") as server,
        pytest.raises(ServerError, match=r"(?s)3.*no such flag"),
    ):
        server.wait_until(lambda: False)


def test_a_server_does_not_outlive_a_killed_parent(tmp_path):
    script = (
        "import pathlib, sys; from volcano_core.cluster.processes import Server;"
        "server = Server(['sleep', '600'], pathlib.Path(sys.argv[1]));"
        "print(server.process.pid, flush=True); server.process.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "log"], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, left = psutil.wait_procs([child], timeout=5)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []


def test_pods_and_nodes_need_no_controller_manager(control_plane):
    pod = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "main", "image": "busybox"}]}}
    created = control_plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)
    node = control_plane.request("POST", "/api/v1/nodes?dryRun=All", {"metadata": {"name": "a"}})
    assert (created["status"]["phase"], node["spec"]) == ("Pending", {})


def test_the_control_plane_keeps_objects_and_crds_over_a_restart(fresh_control_plane):
    queues = "/apis/scheduling.volcano.sh/v1beta1/queues"
    queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "kept"}}
    fresh_control_plane.send("POST", queues, queue)
    fresh_control_plane.__exit__()
    with fresh_control_plane, pytest.raises(HTTPError, match="409"):
        fresh_control_plane.send("POST", queues, queue)


def test_postgres_lets_tests_create_databases(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        query = "SELECT rolcreatedb FROM pg_roles WHERE rolname = current_user"
        assert connection.execute(query).fetchone() == (True,)


def test_redis_answers(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        assert client.echo("hello") == b"hello"
