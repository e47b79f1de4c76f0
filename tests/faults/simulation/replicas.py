"""The product's processes, put together as `volcano-web up` does it.

Only no watch catches up before a take-over. That can run out of time, so nothing may depend on it.
"""

import asyncio
from contextlib import AsyncExitStack

from tests.faults.simulation.loop import InlineEngine, Process
from tests.faults.simulation.network import Link
from volcano_core.runtime.controllers.component import ControllerOptions, Controllers
from volcano_core.runtime.lease import CONTROLLERS_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


class Replica:
    """It keeps its name through restarts. `components` builds on a link and watches, and returns loops."""

    def __init__(self, name, server, components):
        self.name = name
        self._server = server
        self._components = components
        self.process = self.link = None

    def start(self):
        if self.process is None or self.process.dead:
            self.process = Process(self._server.loop)
            self.link = Link(self._server, self.process)
            self.leases = []
            self._stopping = asyncio.Event()
            self.process.start(self._run(self.process))

    def stop(self):
        """As on SIGTERM."""
        self._stopping.set()

    @property
    def leads(self):
        return not self.process.dead and any(lease.held for lease in self.leases)

    async def _run(self, process):
        self.watches = watches = Watches(self.link)
        writer = Writer(self.link)
        loops = self._components(self.link, watches, writer, self.leases)
        async with AsyncExitStack() as stack:
            for lease in self.leases:
                stack.push_async_callback(_end, self._keep(lease.run()))
            stack.push_async_callback(writer.close)
            for loop in (*loops, watches.run):
                stack.push_async_callback(_end, self._keep(loop()))
            await self._stopping.wait()
        process.kill()

    def _keep(self, work):
        def ended(task):
            if not task.cancelled():
                self._server.loop.errors.append(task.exception() or AssertionError(f"{work} has ended"))

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        return task


async def _end(task):
    task.cancel()
    await asyncio.wait([task])


def scheduling(*components):
    def build(link, watches, writer, leases):
        loops = []
        if "scheduler" in components:
            leases.append(Lease(link, SCHEDULER_LEASE))
            scheduler = Scheduler(
                link, watches, writer, leases[-1], SchedulerOptions(), thread=InlineEngine()
            )
            loops.append(scheduler.run)
        if "controllers" in components:
            leases.append(Lease(link, CONTROLLERS_LEASE))
            loops.append(Controllers(link, watches, writer, leases[-1], ControllerOptions()).run)
            if "scheduler" in components:
                scheduler.local_controllers = leases[-1]
        return loops

    return build


LAYOUTS = {
    "together": {name: scheduling("scheduler", "controllers") for name in ("a", "b")},
    "apart": {f"{part}-{name}": scheduling(part) for part in ("scheduler", "controllers") for name in "ab"},
}
