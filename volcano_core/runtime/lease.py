"""Leader election on a Kubernetes Lease.

A holder trusts the Lease for two thirds of its duration, counted from when it *sent* the last renewal. A
standby waits the whole duration from when it *saw* that renewal. Both count on their own monotonic clocks, so
the holder has stopped before another can start, however the machines' wall clocks differ.
"""

import asyncio
import logging
import socket
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from volcano_core.cluster.port import Cluster, ClusterError, create_if_missing
from volcano_core.objects import kubernetes
from volcano_core.objects.installation import HOME
from volcano_core.objects.kinds import LEASE, NAMESPACE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.writes import Create, Patch, Write

logger = logging.getLogger(__name__)

LEASE_NAMESPACE = HOME
SCHEDULER_LEASE = "volcano-web-scheduler"
CONTROLLERS_LEASE = "volcano-web-controllers"
HYPERNODE_LEASE = "volcano-web-hypernode"
BEAT_LEASE = "volcano-web-beat"
HOLDER_ADDRESS = "volcano.sh/holder-address"

_RELEASE_SECONDS = 2.0


class Lease:
    """`catch_up` is awaited between another holder's end and taking over, to learn of what it wrote."""

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        *,
        address: str = "",
        seconds: int = 15,
        catch_up: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._catch_up = catch_up
        self._caught_up_with = ""
        self._cluster = cluster
        self.name = name
        self.notes: dict[str, str] = {}  # Annotations that go out with each renewal.
        self._address = address
        self._seconds = seconds
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._callbacks: list[Callable[[bool], None]] = []
        self._held_until = 0.0
        self._announced = False
        self._lapse: asyncio.TimerHandle | None = None
        self._ours: kubernetes.Lease | None = None  # As last written, while no write is in doubt.
        self._seen_version = ""
        self._seen_at = 0.0
        self._aside = False
        self.taken_at_version = 0  # Of the write that last took it; 0 if that made it.

    @property
    def held(self) -> bool:
        """Safe to read from any thread."""
        return time.monotonic() < self._held_until

    def on_change(self, callback: Callable[[bool], None]) -> None:
        """Called on the event loop, with True and False in turn."""
        self._callbacks.append(callback)

    def stand_aside(self, aside: bool) -> None:
        """Stops holding it at once, and does not compete again until this is called with False."""
        self._aside = aside
        if aside:
            self._hold_until(0.0)

    async def run(self) -> None:
        """Competes until cancelled, and then hands the Lease back."""
        try:
            while True:
                try:
                    await self._compete()
                except TimeoutError:
                    logger.warning("No answer in time about Lease %s", self.name)
                except ClusterError as error:
                    if error.status != 409:  # Another was quicker.
                        logger.warning("Cannot take or renew Lease %s: %s", self.name, error)
                await asyncio.sleep(self._seconds / (5 if self._ours else 30))
        finally:
            self._hold_until(0.0)
            with suppress(ClusterError, TimeoutError):
                async with asyncio.timeout(_RELEASE_SECONDS):
                    await self._release()

    async def _compete(self) -> None:
        current, self._ours = self._ours, None
        if self._aside:
            return
        async with asyncio.timeout(self._seconds / 3):
            current = current or await _read(self._cluster, self.name)
        if current and current.spec.holder_identity not in ("", self._identity):
            self._hold_until(0.0)
            if not self._has_run_out(current):
                return
        if current and current.spec.holder_identity != self._identity:
            await self._catch_up_once(current.metadata.resource_version)
        async with asyncio.timeout(self._seconds / 3):
            await self._take(current)

    async def _catch_up_once(self, version: str) -> None:
        """Doing it for every try would add to the load on a server that is too slow to grant the Lease."""
        if self._catch_up and version != self._caught_up_with:
            await self._catch_up()
            self._caught_up_with = version

    async def _take(self, current: kubernetes.Lease | None) -> None:
        sent = time.monotonic()
        try:
            reply = await self._cluster.apply(self._claim(current))
        except ClusterError as error:
            if current or error.status != 404:
                raise
            await create_if_missing(self._cluster, Create(NAMESPACE, {"metadata": {"name": LEASE_NAMESPACE}}))
            reply = await self._cluster.apply(self._claim(None))
        self._ours = msgspec.json.decode(reply, type=kubernetes.Lease)
        if not self.held:
            self.taken_at_version = int(self._ours.metadata.resource_version) if current else 0
        self._hold_until(sent + self._seconds * 2 / 3)

    def _has_run_out(self, lease: kubernetes.Lease) -> bool:
        if lease.metadata.resource_version != self._seen_version:
            self._seen_version, self._seen_at = lease.metadata.resource_version, time.monotonic()
        return time.monotonic() - self._seen_at >= (lease.spec.lease_duration_seconds or self._seconds)

    def _claim(self, current: kubernetes.Lease | None) -> Write:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # The server insists on six decimals.
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        metadata: Manifest = {"annotations": {HOLDER_ADDRESS: self._address, **self.notes}}
        if current is None:
            metadata |= {"name": self.name, "namespace": LEASE_NAMESPACE}
            return Create(LEASE, {"metadata": metadata, "spec": spec | {"acquireTime": now}})
        if current.spec.holder_identity != self._identity:
            spec |= {"acquireTime": now, "leaseTransitions": current.spec.lease_transitions + 1}
        metadata["resourceVersion"] = current.metadata.resource_version
        return Patch(LEASE, LEASE_NAMESPACE, self.name, {"metadata": metadata, "spec": spec})

    async def _release(self) -> None:
        current = await _read(self._cluster, self.name)
        if current and current.spec.holder_identity == self._identity:
            body = {
                "metadata": {"resourceVersion": current.metadata.resource_version},
                "spec": {"holderIdentity": None},
            }
            await self._cluster.apply(Patch(LEASE, LEASE_NAMESPACE, self.name, body))

    def _hold_until(self, deadline: float) -> None:
        if not self.held:
            self._announce(False)  # A blocked loop may have kept the timer from telling of a lapse.
        self._held_until = 0.0 if self._aside else deadline
        if self._lapse:
            self._lapse.cancel()
        if held := self.held:
            left = deadline - time.monotonic()
            self._lapse = asyncio.get_running_loop().call_later(left, self._hold_until, 0.0)
        self._announce(held)

    def _announce(self, held: bool) -> None:
        if held != self._announced:
            self._announced = held
            logger.info("%s Lease %s", "Holding" if held else "No longer holding", self.name)
            for callback in self._callbacks:
                callback(held)


async def holder_address(cluster: Cluster, name: str) -> str:
    """Where the Lease's holder said it can be reached; empty if there is none."""
    lease = await _read(cluster, name)
    return lease.metadata.annotations.get(HOLDER_ADDRESS, "") if lease and lease.spec.holder_identity else ""


async def _read(cluster: Cluster, name: str) -> kubernetes.Lease | None:
    try:
        return msgspec.json.decode(await cluster.get(LEASE, LEASE_NAMESPACE, name), type=kubernetes.Lease)
    except ClusterError as error:
        if error.status == 404:
            return None
        raise
