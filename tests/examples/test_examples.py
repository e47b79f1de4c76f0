"""Runs each example on simulated nodes, and looks at its pods as their programs would."""

import ast
import base64
import json
import re
import time
from contextlib import AsyncExitStack
from pathlib import Path

import msgspec
import pytest

from tests.jobs.harness import Client
from tests.support.cluster import eventually, running
from volcano_core.admission.cron_jobs import admit_cron_job
from volcano_core.admission.documents import read_documents
from volcano_core.admission.flows import admit_job_flow, admit_job_template
from volcano_core.admission.jobs import admit_job
from volcano_core.admission.pod_security import Allowances, check_job
from volcano_core.admission.queues import admit_queue
from volcano_core.cluster import simulated_commands
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects import kinds
from volcano_core.objects.meta import timestamp
from volcano_core.objects.writes import Create, Patch
from volcano_core.runtime.controllers.component import ControllerOptions, Controllers
from volcano_core.runtime.lease import CONTROLLERS_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer

EXAMPLES = Path(__file__).parents[2] / "examples"
MAKERS = {
    "CronJob": (kinds.CRON_JOB, admit_cron_job),
    "JobTemplate": (kinds.JOB_TEMPLATE, admit_job_template),
    "JobFlow": (kinds.JOB_FLOW, admit_job_flow),
}


class Run(Client):
    """Notes everything that is created, since a job that ends takes its pods and services with it."""

    def __init__(self, cluster):
        super().__init__(cluster, "default")
        self.made = {}
        self._apply, cluster.apply = cluster.apply, self._note

    async def _note(self, write):
        reply = await self._apply(write)
        if isinstance(write, Create):
            manifest = json.loads(reply)
            self.made.setdefault(write.kind, {})[manifest["metadata"]["name"]] = manifest
        return reply

    async def apply(self, file, **spec):
        for manifest in read_documents((EXAMPLES / file).read_bytes()):
            stored = (
                msgspec.json.decode(raw, type=kinds.QUEUE.type)
                for raw in await self.cluster.find(kinds.QUEUE)
            )
            queues = {queue.id: queue for queue in stored}
            manifest["spec"] |= spec
            if manifest["kind"] == "Queue":
                await self.cluster.apply(Create(kinds.QUEUE, admit_queue(manifest, queues=queues)))
            elif manifest["kind"] == "Job":
                admitted = admit_job(manifest, queues=queues, submitter="")
                check_job(admitted, Allowances())
                await self.submit(admitted)
            else:
                kind, admit = MAKERS[manifest["kind"]]
                manifest["metadata"]["namespace"] = self.namespace
                await self.cluster.apply(Create(kind, admit(manifest)))

    async def complete(self, name):
        await self.apply(f"{name}.yaml")
        await self.status("Completed", name, retryCount=0)

    def container(self, pod):
        return self.made[kinds.POD][pod]["spec"]["containers"][0]

    def environment(self, pod):
        def value(variable):
            if source := variable.get("valueFrom", {}).get("configMapKeyRef"):
                return self.made[kinds.CONFIG_MAP][source["name"]]["data"][source["key"]]
            return variable["value"]

        return {variable["name"]: value(variable) for variable in self.container(pod).get("env", [])}

    def command(self, pod):
        """With `$(NAME)` filled in, as a kubelet does."""
        container, environment = self.container(pod), self.environment(pod)
        words = container["command"] + container.get("args", [])
        return [re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], word) for word in words]

    def file(self, pod, path):
        folder, _, name = path.rpartition("/")
        [mount] = [mount for mount in self.container(pod)["volumeMounts"] if mount["mountPath"] == folder]
        [volume] = [v for v in self.made[kinds.POD][pod]["spec"]["volumes"] if v["name"] == mount["name"]]
        if "configMap" in volume:
            return self.made[kinds.CONFIG_MAP][volume["configMap"]["name"]]["data"][name]
        [item] = [item for item in volume["secret"]["items"] if item["path"] == f"{mount['subPath']}/{name}"]
        return base64.b64decode(
            self.made[kinds.SECRET][volume["secret"]["secretName"]]["data"][item["key"]]
        ).decode()

    def resolve(self, address):
        """The one pod that cluster DNS would lead to, from `service` or `hostname.service`."""
        hostname, _, name = address.rpartition(".")
        service = self.made[kinds.SERVICE][name]["spec"]
        assert not hostname or service["clusterIP"] == "None"
        [found] = [
            pod["metadata"]["name"]
            for pod in self.made[kinds.POD].values()
            if service["selector"].items() <= pod["metadata"]["labels"].items()
            and (not hostname or (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == (hostname, name))
        ]
        return found


@pytest.fixture
async def run(monkeypatch):
    monkeypatch.setattr(simulated_commands, "PROGRAM_SECONDS", 0.2)
    simulated_commands.behaviour.cache_clear()
    cluster = SandboxCluster()
    client = Run(cluster)
    await ensure_defaults(cluster, "default")
    for index in range(3):
        await cluster.apply(Create(kinds.NODE, node_manifest(f"n{index}", cpu=64, memory="512Gi", gpus=8)))
    watches, writer = Watches(cluster), Writer(cluster)
    leases = Lease(cluster, SCHEDULER_LEASE), Lease(cluster, CONTROLLERS_LEASE)
    scheduler = Scheduler(cluster, watches, writer, leases[0], SchedulerOptions())
    controllers = Controllers(cluster, watches, writer, leases[1], ControllerOptions())
    nodes = SimulatedNodes(cluster, start_seconds=0.02, stop_seconds=0.02)
    async with AsyncExitStack() as stack:
        stack.callback(simulated_commands.behaviour.cache_clear)
        stack.push_async_callback(writer.close)
        for part in (watches, *leases, scheduler, controllers, nodes):
            await stack.enter_async_context(running(part.run()))
        yield client


def test_every_example_is_run_and_listed():
    tests, readme = Path(__file__).read_text(), (EXAMPLES / "README.md").read_text()
    for file in EXAMPLES.glob("*.yaml"):
        assert f"async def test_{file.stem}(" in tests
        assert f"({file.name})" in readme


async def test_pytorch(run):
    await run.complete("pytorch")
    for rank, pod in enumerate(["pytorch-master-0", "pytorch-worker-0", "pytorch-worker-1"]):
        command = run.command(pod)
        options = dict(word.split("=") for word in command[1:5])
        assert run.resolve(options.pop("--master-addr")) == "pytorch-master-0"
        assert options == {"--nnodes": "3", "--node-rank": str(rank), "--master-port": "23456"}
        assert int(run.container(pod)["resources"]["requests"]["nvidia.com/gpu"]) == 4
        ast.parse(command[-1])


async def test_tensorflow(run):
    await run.complete("tensorflow")
    pods = ["tensorflow-worker-0", "tensorflow-worker-1"]
    for index, pod in enumerate(pods):
        config = json.loads(run.environment(pod)["TF_CONFIG"])
        assert config["task"] == {"type": "worker", "index": index}
        assert [run.resolve(peer.removesuffix(":2222")) for peer in config["cluster"]["worker"]] == pods
        ast.parse(run.command(pod)[-1])


async def test_mpi(run):
    await run.complete("mpi")
    master, workers = "mpi-master-0", ["mpi-worker-0", "mpi-worker-1"]
    assert list(run.made[kinds.POD])[-1] == master
    hosts = run.file(master, "/etc/volcano/worker.host").splitlines()
    assert list(map(run.resolve, hosts)) == workers
    assert "PRIVATE KEY" in run.file(master, "/root/.ssh/id_rsa")
    for worker, host in zip(workers, hosts, strict=True):
        assert f"Host {worker}\n  HostName {host}\n" in run.file(master, "/root/.ssh/config")
        assert run.file(worker, "/root/.ssh/authorized_keys") == run.file(master, "/root/.ssh/id_rsa.pub")
    ast.parse(run.environment(master)["PROGRAM"])


async def test_ray(run):
    await run.complete("ray")
    assert "--head" in run.command("ray-head-0")[-1]
    assert run.resolve(re.search("--address=(.*):6379", run.command("ray-worker-1")[-1])[1]) == "ray-head-0"
    program = run.command("ray-driver-0")[-1]
    service, port = re.search(r"ray://(.*):(\d+)", program).groups()
    assert run.resolve(service) == "ray-head-0"
    assert f"--ray-client-server-port={port}" in run.command("ray-head-0")[-1]
    assert int(port) in [entry["port"] for entry in run.made[kinds.SERVICE][service]["spec"]["ports"]]
    ast.parse(program)


async def test_spark(run):
    await run.complete("spark")
    *_, host, _, port = run.command("spark-master-0")
    assert run.resolve(host) == "spark-master-0"
    assert run.made[kinds.SERVICE]["spark"]["spec"]["publishNotReadyAddresses"]
    for pod in ("spark-worker-0", "spark-worker-1", "spark-driver-0"):
        assert f"spark://{host}:{port}" in run.command(pod)
    driver = re.search(r"spark.driver.host=(\S+)", " ".join(run.command("spark-driver-0")))[1]
    assert run.resolve(driver) == "spark-driver-0"


async def test_queues(run):
    await run.apply("queues.yaml")
    await run.apply("pytorch.yaml", queue="research-experiments")  # 12 GPUs, where the ceiling is 8.
    await run.apply("mpi.yaml", queue="research-training")
    await run.status("Completed", "mpi")
    assert not [pod for pod in run.made[kinds.POD] if pod.startswith("pytorch")]


async def test_cronjob(run):
    await run.apply("cronjob.yaml")
    earlier = {"status": {"lastScheduleTime": timestamp(time.time() - 2 * 86_400)}}
    await run.cluster.apply(Patch(kinds.CRON_JOB, "default", "gpu-report", earlier, status=True))
    [job] = await run.count(kinds.JOB, 1)
    assert re.search(
        r"T04:30:00\+0[12]:00$", job["metadata"]["annotations"]["volcano.sh/cronjob-scheduled-timestamp"]
    )
    await run.status("Completed", job["metadata"]["name"])


async def test_flow(run):
    await run.apply("flow.yaml")

    async def succeeded():
        return (await run.read(kinds.JOB_FLOW, "release")).get("status", {}).get("state") == {
            "phase": "Succeed"
        }

    await eventually(succeeded)
    assert list(run.made[kinds.JOB]) == ["release-prepare", "release-train", "release-evaluate"]
    assert run.environment("release-train-worker-1") == {"EPOCHS": "20"}
