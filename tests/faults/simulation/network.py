"""The sandbox as an API server that fails, and each process's connection to it."""

import asyncio
from collections import defaultdict
from contextlib import aclosing

from tests.faults.simulation.loop import EPOCH, Process, settle
from volcano_core.cluster.port import EVERYTHING, ClusterError, Listing, sender
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.sandbox_store import Store
from volcano_core.objects import kinds
from volcano_core.objects.writes import Bind


class _Disk(Store):
    def __init__(self, server):
        super().__init__(None)
        self._server = server

    def commit(self):
        # The sandbox keeps its Leases off the disk.
        if self._server.has("full disk") and any(t.address[0][1] != "Lease" for t in self._pending):
            raise ClusterError(500, "InternalError", "database or disk is full")
        for ((_, kind), _), old, new, _ in self._pending:
            if kind == "ResourceClaim" and old:
                _check_claim(old.manifest, new.manifest)
        transitions = super().commit()
        self._server.committed(transitions)
        return transitions


class Server(SandboxCluster):
    """Used directly, it is what the cluster's own parts see: they suffer only an outage or a full disk."""

    def __init__(self, loop, chance):
        super().__init__(clock=lambda: EPOCH + loop.now)
        self._store = _Disk(self)
        self.loop = loop
        self.chance = chance
        self.process = Process(loop)
        self.until = defaultdict(float)  # When each trouble ends.
        self.committed = lambda transitions: None
        self.intercept = lambda link, write: None  # Told of a process's write, as it arrives.

    def has(self, trouble):
        return self.loop.now < self.until[trouble]

    def all(self, kind):
        return [stored.manifest for stored in self._store.tables[kind.api_version, kind.name].values()]

    async def apply(self, write):
        if self.has("outage"):
            raise ClusterError(0, "NoAnswer", "connection refused")
        return await super().apply(write)


class Link:
    """One process's Cluster. A request that has been sent arrives, whatever becomes of its sender."""

    def __init__(self, server, process):
        self._server = server
        self._chance = server.chance
        self._loop = server.loop
        self.process = process
        self.cut_until = 0.0
        self._stalled_until = defaultdict(float)  # By kind; None for all.
        self._expiries = defaultdict(int)

    def stall_watches(self, kind, until, expire):
        """Changes are held back, and then delivered or, if the watch `expire`s, replaced by a list."""
        self._stalled_until[kind] = max(self._stalled_until[kind], until)
        self._expiries[kind] += expire

    async def get(self, kind, namespace, name):
        return await self._request(self._server.get, kind, namespace, name)

    async def find(self, kind, scope=EVERYTHING):
        return await self._request(self._server.find, kind, scope)

    async def apply(self, write):
        if self._chance.random() < 0.2:  # It waits for a connection, where a pause may catch it.
            await asyncio.sleep(self._chance.uniform(0, 0.05))
            if (leadership := sender.get()) and not leadership.held:
                raise ClusterError(0, "NotSent", "its sender's Lease ran out while it waited")
        return await self._request(self._write, write)

    async def watch(self, kind, scope=EVERYTHING):
        lag = self._chance.choice([0, 0, 0.002, 0.03])  # So kinds overtake each other.
        while True:
            await self._flowing(kind)
            expiries = self._expiries[kind] + self._expiries[None]
            async with aclosing(self._server.watch(kind, scope)) as batches:
                async for batch in batches:
                    if lag:
                        await asyncio.sleep(lag)
                    await self._flowing(kind)
                    if expiries != self._expiries[kind] + self._expiries[None]:
                        break
                    if not (scope.in_pages and isinstance(batch, Listing) and batch.objects[1:]):
                        yield batch
                        continue
                    half = len(batch.objects) // 2
                    yield Listing(batch.objects[:half], last=False)
                    await asyncio.sleep(0.3)
                    yield Listing(batch.objects[half:], first=False)

    async def _flowing(self, kind):
        stalled = self._stalled_until
        while (left := max(stalled[kind], stalled[None], self.cut_until) - self._loop.now) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)

    async def _request(self, method, *arguments):
        if self.process.dead:
            raise asyncio.CancelledError
        server, reply = self._server, self._loop.create_future()
        delay = self._chance.uniform(0, 2 if server.has("slowness") else 0.02)
        self._loop.call_later(delay, self._serve, reply, method, arguments, context=server.process.context)
        return await reply

    def _write(self, write):
        server = self._server
        if getattr(write, "kind", None) is kinds.EVENT:
            return _nothing()  # No decision depends on them, and they are a fifth of the work.
        server.intercept(self, write)
        if isinstance(write, Bind) and server.has("refused binds") and write.name.endswith("-1"):
            raise ClusterError(403, "Forbidden", "an admission webhook denied the request")
        return server.apply(write)

    def _serve(self, reply, method, arguments):
        server, chance = self._server, self._chance
        silence = ClusterError(0, "NoAnswer", "no answer from the API server")
        unlucky = chance.random() < 0.5
        delay = chance.uniform(0, 0.01)
        if server.has("outage") or self._loop.now < self.cut_until:
            outcome = silence
        elif unlucky and server.has("throttling"):
            outcome = ClusterError(429, "TooManyRequests", "too many requests", (), chance.randint(1, 4))
        elif unlucky and server.has("lost requests"):
            outcome, delay = silence, chance.uniform(0, 8)
        else:
            try:
                outcome = _at_once(method(*arguments))
            except ClusterError as error:
                outcome = error
            if unlucky and server.has("lost replies"):
                timeout = ClusterError(504, "Timeout", "the request did not complete in time")
                outcome, delay = chance.choice([silence, timeout]), 8 ** chance.uniform(-1, 1)
        self._loop.call_later(delay, settle, reply, outcome)


async def _nothing():
    return b"{}"


def _at_once(request):
    """The sandbox never waits for anything, so a request needs no task."""
    try:
        while True:
            request.send(None)
    except StopIteration as end:
        return end.value


def _check_claim(old, new):
    """Two rules of the real API server that the binds rely on."""
    before, after = (each.get("status", {}) for each in (old, new))
    if after.get("reservedFor") and not after.get("allocation"):
        raise ClusterError(422, "Invalid", "status.reservedFor: may not be specified without an allocation")
    if before.get("allocation") and after.get("allocation", before["allocation"]) != before["allocation"]:
        raise ClusterError(422, "Invalid", "status.allocation: field is immutable")
