import asyncio
import json
import os
import ssl
import subprocess
import sys
import urllib.request
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from tests.jobs.builders import job, task, template
from tests.support.cluster import create_pod, eventually, read, refused
from tests.support.servers import scratch_folder
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.processes import Server
from volcano_core.objects.kinds import JOB, LEASE, NODE, POD
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_web.commands.local_cluster_options import parse_local_cluster_options

COMMAND = [sys.executable, "-m", "volcano_web", "local-cluster", "--nodes=2", "--gpus=1", "--start-seconds=3"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--nodes=1001"], "--nodes: must be a number from 0 to 1000"),
        (["--memory=lots"], "--memory: 'lots' is not a quantity"),
        (["--start-seconds=-1"], "--start-seconds: must be a number from 0 to 300"),
        (["--gpu-model=A 100"], "--gpu-model: must be a label value"),
        (["--scheduler-configmap=nameless"], "--scheduler-configmap: must be NAMESPACE/NAME"),
        (["--bare", "--default-queue=other"], "--default-queue has no effect with --bare"),
    ],
)
def test_bad_options_are_refused_by_name(arguments, complaint, capsys):
    with pytest.raises(SystemExit):
        parse_local_cluster_options(arguments)
    assert complaint in capsys.readouterr().err


def test_a_local_cluster_admits_runs_and_collects_a_job_and_stops_cleanly():
    with scratch_folder() as folder:
        env = os.environ | {"VOLCANO_WEB_DATA_DIR": str(folder)}
        with Server(COMMAND, folder / "output", env=env) as server:
            server.wait_until(lambda: server.log_tail().endswith("/kubeconfig\n"))
            kubeconfig = Path(server.log_tail().splitlines()[-1])
            asyncio.run(exercise(KubernetesCluster(kubeconfig)))
            assert first_event(kubeconfig, "/apis/scheduling.volcano.sh/v1beta1/queues") == "ADDED"
            second = subprocess.run(COMMAND, env=env, capture_output=True, text=True)
            assert (second.returncode, second.stdout) == (1, "")
            assert "already running" in second.stderr
            assert server.stop() == 0


def first_event(kubeconfig, path):
    """Of a watch that names no resourceVersion, as the watches of generated Go clients do."""
    access = json.loads(kubeconfig.read_text())
    cluster, token = access["clusters"][0]["cluster"], access["users"][0]["user"]["token"]
    trust = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=cluster["certificate-authority"])
    )
    url, headers = f"{cluster['server']}{path}?watch=true", {"Authorization": f"Bearer {token}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
    with opener.open(urllib.request.Request(url, headers=headers), timeout=30) as events:
        return json.loads(events.readline())["type"]


async def exercise(cluster):
    async def pod_is(name, phase):
        pod = await read(cluster, POD, "default", name)
        return (pod and pod["status"]["phase"]) == phase

    async def node_is_ready():
        conditions = (await read(cluster, NODE, "", "node-1"))["status"]["conditions"]
        return [each["status"] for each in conditions if each["type"] == "Ready"] == ["True"]

    server = template({"limits": {"nvidia.com/gpu": 1}}, {"image": "nginx"})
    gang = job(task(replicas=2, template=server), metadata={"namespace": "default"})
    try:
        taints = (await read(cluster, NODE, "", "control-plane"))["spec"]["taints"]
        assert {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"} in taints
        homeless = gang | {"spec": gang["spec"] | {"queue": "missing"}}
        assert "spec.queue" in str(await refused(cluster.apply(Create(JOB, homeless))))

        await cluster.apply(Create(JOB, gang))
        await create_pod(cluster, "default", "for-kube-scheduler")
        for name in ("j-w-0", "j-w-1", "for-kube-scheduler"):
            await eventually(partial(pod_is, name, "Running"))
        pod = await read(cluster, POD, "default", "j-w-0")
        started = datetime.fromisoformat(
            pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]
        )
        assert started - datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) >= timedelta(seconds=3)
        await cluster.apply(Delete(JOB, "default", "j"))
        await eventually(partial(pod_is, "j-w-0", None))

        given_up = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
        await cluster.apply(Patch(NODE, "", "node-1", given_up, status=True))
        await eventually(node_is_ready)
        await eventually(partial(read, cluster, LEASE, "kube-node-lease", "node-2"))
    finally:
        await cluster.close()
