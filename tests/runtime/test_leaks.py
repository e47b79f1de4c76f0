"""Nothing of a job stays in the scheduler or the controllers once it is gone."""

import asyncio
import gc
import os
import types
from collections import deque
from contextlib import AsyncExitStack, suppress

from prometheus_client import generate_latest

from tests.jobs.builders import job, on
from tests.jobs.harness import Client
from tests.jobs.test_with_scheduler import doing
from tests.support.cluster import create, eventually, running
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.objects.kinds import JOB, NODE, POD, POD_GROUP, QUEUE
from volcano_core.objects.writes import Create
from volcano_core.runtime.controllers.component import ControllerOptions, Controllers
from volcano_core.runtime.lease import CONTROLLERS_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer

ROUNDS = 2 * int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", "1"))
MARK = "mortal"
EACH = 5
ENDING = {
    "completes": lambda: job(doing("echo", replicas=2), plugins={"svc": [], "env": []}),
    "fails": lambda: job(doing("exit 1"), maxRetry=1, policies=[on("PodFailed", "RestartJob")]),
    "has-an-estimate": lambda: job(doing("echo"), runningEstimate="1m"),
}
DELETED = {
    "runs": lambda: job(doing("sleep 999", replicas=2)),
    "too-large": lambda: job(doing("echo", replicas=2_000), queue="small"),
    "no-queue": lambda: job(doing("echo"), queue="missing"),
    "no-claim": lambda: job(doing("echo"), volumes=[{"mountPath": "/data", "volumeClaimName": "missing"}]),
    "invalid": lambda: job(doing("echo"), minAvailable=9),
}
NOT_OURS = (
    type,
    types.ModuleType,
    types.FrameType,
    asyncio.AbstractEventLoop,
    asyncio.Future,
    SandboxCluster,
)


def remains(roots, uids):
    """The ways from `roots` to whatever belongs to a job."""
    ways, seen, found = deque((root, ()) for root in roots), set(), []
    while ways:
        thing, way = ways.popleft()
        if id(thing) in seen or isinstance(thing, NOT_OURS):
            continue
        seen.add(id(thing))
        if isinstance(thing, Gang | Task) or (isinstance(thing, str) and (MARK in thing or thing in uids)):
            found.append(" ".join(way))
        elif isinstance(thing, dict):
            for key, value in thing.copy().items():
                ways += [(key, way), (value, (*way, str(key)[:40]))]
        else:
            inner = (
                thing.__closure__ or () if isinstance(thing, types.FunctionType) else gc.get_referents(thing)
            )
            ways += ((each, (*way, type(thing).__name__)) for each in inner)
    return found


async def live_and_die(client, round):
    uids = set()
    for name, make in (ENDING | DELETED).items():
        for index in range(EACH):
            manifest = make()
            manifest["metadata"]["name"] = f"{MARK}-{name}-{round}-{index}"
            manifest["spec"]["ttlSecondsAfterFinished"] = 0
            uids.add((await client.submit(manifest))["metadata"]["uid"])
    for name in await client.count(JOB, EACH * len(DELETED)):
        await client.delete(JOB, name["metadata"]["name"])
    for kind in (JOB, POD_GROUP, POD):
        await client.count(kind, 0)
    return uids


async def test_nothing_is_kept_of_jobs_that_are_gone():
    cluster = SandboxCluster()
    await ensure_defaults(cluster)
    await create(cluster, QUEUE, "", "small", spec={"capability": {"cpu": "1"}})
    await cluster.apply(Create(NODE, node_manifest("node", cpu=64, memory="64Gi")))
    watches, writer = Watches(cluster), Writer(cluster)
    leases = Lease(cluster, SCHEDULER_LEASE), Lease(cluster, CONTROLLERS_LEASE)
    scheduler = Scheduler(cluster, watches, writer, leases[0], SchedulerOptions())
    controllers = Controllers(cluster, watches, writer, leases[1], ControllerOptions())
    nodes = SimulatedNodes(cluster, start_seconds=0.01, stop_seconds=0.01)
    roots = watches, writer, scheduler, controllers
    async with AsyncExitStack() as stack:
        stack.push_async_callback(writer.close)
        for part in (watches, *leases, scheduler, controllers, nodes):
            await stack.enter_async_context(running(part.run()))
        uids = set()
        for round in range(ROUNDS):
            uids |= await live_and_die(Client(cluster, "default"), round)
        with suppress(TimeoutError):
            await eventually(lambda: not remains(roots, uids))
        assert set(remains(roots, uids)) == set()
        for collector in (scheduler.collector, controllers.collector):
            assert MARK.encode() not in await asyncio.to_thread(generate_latest, collector)
