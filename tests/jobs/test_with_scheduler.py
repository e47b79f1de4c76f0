"""Jobs from submission to their end, with the scheduler and simulated nodes."""

from contextlib import AsyncExitStack

import pytest

from tests.jobs.builders import job, on, task, template
from tests.jobs.harness import Client
from tests.support.cluster import create, running
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects.kinds import NODE, POD, POD_GROUP, QUEUE
from volcano_core.objects.writes import Create
from volcano_core.runtime.controllers.component import ControllerOptions, Controllers
from volcano_core.runtime.lease import CONTROLLERS_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


@pytest.fixture
async def client():
    cluster = SandboxCluster()
    await ensure_defaults(cluster, "default")
    await cluster.apply(Create(NODE, node_manifest("node", cpu=8, memory="64Gi")))
    watches, writer = Watches(cluster), Writer(cluster)
    leases = Lease(cluster, SCHEDULER_LEASE), Lease(cluster, CONTROLLERS_LEASE)
    scheduler = Scheduler(cluster, watches, writer, leases[0], SchedulerOptions())
    controllers = Controllers(cluster, watches, writer, leases[1], ControllerOptions())
    nodes = SimulatedNodes(cluster, start_seconds=0.05, stop_seconds=0.05)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(writer.close)
        for part in (watches, *leases, scheduler, controllers, nodes):
            await stack.enter_async_context(running(part.run()))
        yield Client(cluster, "default")


def doing(script, name="w", replicas=1, **fields):
    return task(name, replicas, template=template(container={"command": ["sh", "-c", script]}), **fields)


async def test_dependent_tasks_and_the_gang_do_not_wait_for_each_other(client):
    work = doing("sleep 999", "work", 2, minAvailable=1, dependsOn={"name": ["master"]})
    await client.submit(job(doing("sleep 999", "master", 4, minAvailable=2), work, minAvailable=3))
    await client.status("Running", running=6)


async def test_a_chain_of_short_tasks_completes(client):
    chain = [
        doing("echo", name, dependsOn={"name": list(before)})
        for before, name in (("", "a"), ("a", "b"), ("b", "c"))
    ]
    await client.submit(job(*chain))
    await client.status("Completed", succeeded=3)


@pytest.mark.parametrize("action", ["RestartJob", "RestartPod"])
async def test_a_job_that_always_fails_uses_its_attempts(client, action):
    await client.submit(job(doing("exit 3"), policies=[{"exitCode": 3, "action": action}]))
    await client.status("Failed", reason="MaxRetryExceeded", retryCount=3, failed=1)


async def test_a_reclaimed_job_comes_back_with_its_retries(client):
    await create(client.cluster, QUEUE, "", "prod", spec={"deserved": {"cpu": "8"}})
    await client.submit(job(doing("sleep 999", replicas=8), maxRetry=1, policies=[on("*", "RestartJob")]))
    await client.status("Running", running=8)
    [group] = await client.all(POD_GROUP)
    before = await client.read(POD_GROUP, group)
    await client.submit(job(doing("sleep 999", replicas=8), name="owner", queue="prod"))
    await client.status("Running", "owner")
    assert "its share" in (await client.status("Pending", reason="Preempted"))["state"]["message"]
    await client.command("TerminateJob", "owner")
    await client.status("Running", running=8, retryCount=0)
    assert (await client.read(POD_GROUP, group))["metadata"]["uid"] == before["metadata"]["uid"]


async def test_a_queues_run_time_limit_ends_the_job(client):
    await create(client.cluster, QUEUE, "", "brief", spec={"limits": {"maxRunTime": "1s"}})
    await client.submit(job(doing("sleep 999", replicas=2), queue="brief", policies=[on("*", "RestartJob")]))
    await client.status("Failed", reason="MaxRunTimeExceeded", retryCount=0)
    await client.count(POD, 0)
