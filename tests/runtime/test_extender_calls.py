"""The scheduler with an extender on loopback."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from tests.engine.world import configuration
from tests.runtime.test_scheduler import reported, sandbox  # noqa: F401
from volcano_core.cluster.processes import free_ports
from volcano_core.engine.extender.settings import Hook, Settings
from volcano_core.objects.quantities import GPU
from volcano_core.runtime.scheduler.extender import calls


@asynccontextmanager
async def serving(port, handler):
    app = web.Application()
    app.router.add_post("/prefix/{verb}", handler)
    runner = web.AppRunner(app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        yield
    finally:
        await runner.cleanup()


async def test_an_outage_is_reported_and_stops_only_managed_jobs(sandbox):  # noqa: F811
    port, requests = free_ports(1)[0], []

    async def predicate(request):
        requests.append(body := await request.json())
        return web.json_response({"status": "" if body["node"]["Name"] == sandbox.own("b") else "no licence"})

    arguments = {
        "extender.urlPrefix": f"http://user:secret@127.0.0.1:{port}/prefix/",
        "extender.predicateVerb": "predicate",
        "extender.httpTimeout": "30s",
        "extender.managedResources": [GPU],
    }
    extender = {"name": "extender", "arguments": arguments}
    await sandbox.configure(volcano_scheduler=configuration("enqueue, allocate", "gang", extender))
    for name in "ab":
        await sandbox.node(name, gpus=8)
    scheduler = await sandbox.start()
    [service] = (await reported(scheduler, lambda report: report.unreachable_services)).unreachable_services
    assert (service.name, service.address) == ("The extender", f"http://127.0.0.1:{port}/prefix")

    await sandbox.run("managed", 2, gpus=1)
    await sandbox.run("other")
    assert await sandbox.bound(1) == ["a"]
    assert "extender must agree" in (await sandbox.event("Unschedulable"))["message"]
    async with serving(port, predicate):
        assert await sandbox.bound(3) == ["a", "b", "b"]
        await reported(scheduler, lambda report: not report.unreachable_services)
    # The pod and the node in question are whole, with fields that the scheduler does not read.
    assert requests[0]["task"]["Pod"]["spec"]["containers"][0]["command"] == ["sleep", "999"]
    assert requests[0]["node"]["Node"]["status"]["conditions"]


async def hanging(request):
    await asyncio.Event().wait()


def replying(**reply):
    async def handler(request):
        return web.Response(**reply)

    return handler


FAILURES = {
    "no answer within 0.05 s": (hanging, 0.05),
    "status 204": (replying(status=204), 30),
    "status 307": (replying(status=307, headers={"Location": "/prefix/elsewhere"}), 30),
    "larger than 10 MiB": (replying(body=b" " * (calls.MOST_BYTES - 1) + b"{}"), 30),
}


@pytest.mark.parametrize("expected", FAILURES)
async def test_a_call_fails(expected):
    port, (handler, timeout) = free_ports(1)[0], FAILURES[expected]
    settings = Settings(f"http://127.0.0.1:{port}/prefix", {Hook.READY: "ready"}, timeout, False, frozenset())
    async with serving(port, handler), aiohttp.ClientSession() as session:
        with pytest.raises(calls.CallFailed, match=expected):
            await calls.post(session, settings, Hook.READY, b"{}")
