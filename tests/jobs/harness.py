import asyncio
import json
from contextlib import AsyncExitStack, suppress

from tests.support.cluster import create, eventually, read, running
from volcano_core.cluster.port import ClusterError, Scope
from volcano_core.objects import kinds
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_core.runtime.controllers.jobs.controller import JobController
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


class Switch:
    """A Lease that the test hands over."""

    held = True

    def on_change(self, callback):
        self._callback = callback

    def set(self, held):
        self.held = held
        self._callback(held)


class Recorded:
    """A cluster that shows one namespace, and notes the writes made through it."""

    def __init__(self, cluster, namespace):
        self._cluster, self._scope = cluster, Scope(namespace)
        self.get, self.find = cluster.get, cluster.find
        self.writes = []

    def watch(self, kind, scope):
        return self._cluster.watch(kind, self._scope if kind.namespaced else scope)

    async def apply(self, write):
        self.writes.append(write)
        return await self._cluster.apply(write)


class Client:
    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace

    async def submit(self, manifest):
        manifest = manifest | {"metadata": manifest["metadata"] | {"namespace": self.namespace}}
        return json.loads(await self.cluster.apply(Create(kinds.JOB, manifest)))

    async def read(self, kind, name):
        return await read(self.cluster, kind, self.namespace, name)

    async def all(self, kind):
        found = map(json.loads, await self.cluster.find(kind, Scope(self.namespace)))
        return {item["metadata"]["name"]: item for item in found}

    async def status(self, phase=None, name="j", reason=None, **counts):
        """Waits until the job's status is as described."""
        seen = {}

        async def matches():
            nonlocal seen
            seen = (await self.read(kinds.JOB, name)).get("status", {})
            state = seen.get("state", {})
            fits = phase in (None, state.get("phase")) and reason in (None, state.get("reason", ""))
            return fits and all(seen.get(key, 0) == value for key, value in counts.items()) and seen

        try:
            return await eventually(matches)
        except TimeoutError:
            raise AssertionError(f"wanted {phase} {reason} {counts}, but the status is {seen}") from None

    async def pods(self, *names, unlike=None):
        """Waits until just these exist, none of them one of `unlike`."""
        old = {pod["metadata"]["uid"] for pod in (unlike or {}).values()}

        async def matches():
            pods = await self.all(kinds.POD)
            fresh = old.isdisjoint(pod["metadata"]["uid"] for pod in pods.values())
            return fresh and set(pods) == set(names) and [pods]

        return (await eventually(matches))[0]

    async def count(self, kind, count):
        async def matches():
            return len(found := await self.all(kind)) == count and [list(found.values())]

        return (await eventually(matches))[0]

    async def events(self, count):
        return sorted((e["type"], e["reason"], e["message"]) for e in await self.count(kinds.EVENT, count))

    async def set_pods(self, phase, *names, **status):
        for name in names:
            body = {"status": {"phase": phase, **status}}
            await self.cluster.apply(Patch(kinds.POD, self.namespace, name, body, status=True))

    async def run_pods(self, *names, unlike=None):
        pods = await self.pods(*names, unlike=unlike)
        await self.set_pods("Running", *names)
        return pods

    async def delete(self, kind, name):
        await self.cluster.apply(Delete(kind, self.namespace, name))

    async def edit(self, spec, name="j"):
        await self.cluster.apply(Patch(kinds.JOB, self.namespace, name, {"spec": spec}))

    async def command(self, action, name="j", uid=None):
        uid = uid or (await self.read(kinds.JOB, name))["metadata"]["uid"]
        target = {"apiVersion": kinds.JOB.api_version, "kind": "Job", "name": name, "uid": uid}
        metadata = {"generateName": "command-"}
        await create(self.cluster, kinds.COMMAND, self.namespace, "", metadata, action=action, target=target)

    async def settle(self):
        """Long enough for a merged status to be written."""
        await asyncio.sleep(0.6)


class Harness(Client):
    """Runs a Job controller, and admits every PodGroup."""

    def __init__(self, cluster, namespace):
        super().__init__(cluster, namespace)
        self.recorded = Recorded(cluster, namespace)
        self._controller_stack, self._stack = AsyncExitStack(), AsyncExitStack()

    async def __aenter__(self):
        await self._stack.enter_async_context(running(self._admit_groups()))
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()
        await self._stack.aclose()

    async def start(self):
        watches, writer, self.lease = Watches(self.recorded), Writer(self.recorded), Switch()
        self.controller = JobController(self.recorded, watches, writer, self.lease, "volcano")
        self._controller_stack.push_async_callback(writer.close)
        for work in (watches.run(), self.controller.run()):
            await self._controller_stack.enter_async_context(running(work))
        await watches.caught_up.wait()

    async def stop(self):
        await self._controller_stack.aclose()

    async def _admit_groups(self):
        async for _ in self.cluster.watch(kinds.POD_GROUP, Scope(self.namespace)):
            for name, group in (await self.all(kinds.POD_GROUP)).items():
                if group["status"]["phase"] == "Pending":
                    with suppress(ClusterError):
                        body = {"status": {"phase": "Inqueue"}}
                        await self.cluster.apply(Patch(kinds.POD_GROUP, self.namespace, name, body))
