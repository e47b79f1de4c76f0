"""Signs that upstream Volcano is at work in the cluster. Two schedulers would book the same GPUs."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import msgspec

from volcano_core.admission.grants import TENANT_LABEL
from volcano_core.cluster.port import Cluster, Scope
from volcano_core.objects.installation import HOME, OUR_LABEL, SYSTEM_NAMESPACES
from volcano_core.objects.kinds import LEASE, NAMESPACE, POD
from volcano_core.objects.kubernetes import Lease
from volcano_core.objects.pods import Pod
from volcano_core.objects.shards import AGENT_SCHEDULER
from volcano_core.runtime.lease import Lease as Election
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

UPSTREAM_LEASES = ("volcano", "vc-controller-manager", AGENT_SCHEDULER)
_APPS = ("volcano-scheduler", "volcano-controller", AGENT_SCHEDULER)


def is_held(lease: Lease, now: float) -> bool:
    renewed = lease.spec.renew_time.timestamp() if lease.spec.renew_time else 0.0
    return bool(lease.spec.holder_identity) and now < renewed + lease.spec.lease_duration_seconds


def _signs(leases: Iterable[Lease], pods: Iterable[Pod], now: float) -> Iterator[tuple[str, str]]:
    """Each with its namespace."""
    for lease in leases:
        if is_held(lease, now):
            yield lease.metadata.namespace, f"it holds Lease {'/'.join(lease.metadata.key)}"
    for pod in pods:
        images = [container.image for container in pod.spec.containers]
        if pod.metadata.labels.get("app") == AGENT_SCHEDULER and not (
            pod.metadata.namespace in SYSTEM_NAMESPACES
            or any("vc-agent-scheduler" in each for each in images)
        ):
            continue  # Other programs have that name too.
        ready = pod.status.condition("Ready")
        if ready and ready.status == "True" and OUR_LABEL not in pod.metadata.labels.items():
            yield pod.metadata.namespace, f"its pod {'/'.join(pod.metadata.key)} is ready"


async def sign_of_upstream(cluster: Cluster) -> str | None:
    """Looks in every namespace that no tenant owns."""
    leases = [
        msgspec.json.decode(raw, type=Lease)
        for name in UPSTREAM_LEASES
        for raw in await cluster.find(LEASE, Scope.named(name))
    ]
    pods = [
        msgspec.json.decode(raw, type=Pod)
        for app in _APPS
        for raw in await cluster.find(POD, Scope(label_selector=f"app={app}", cached=True))
    ]
    return await _outside_tenants(cluster, _signs(leases, pods, time.time()))


async def other_home(cluster: Cluster, lease: str) -> str | None:
    """The namespace of another installation of ours. Its Leases are not ours, so both would lead."""
    found = await cluster.find(LEASE, Scope.named(lease))
    signs = _signs((msgspec.json.decode(raw, type=Lease) for raw in found), (), time.time())
    return await _outside_tenants(cluster, ((name, name) for name, _ in signs if name != HOME))


async def _outside_tenants(cluster: Cluster, signs: Iterable[tuple[str, str]]) -> str | None:
    for name, sign in signs:
        namespace = msgspec.json.decode(await cluster.get(NAMESPACE, "", name), type=NAMESPACE.type)
        if TENANT_LABEL not in namespace.metadata.labels:
            return sign
    return None


class UpstreamLookout:
    """Makes the holders of `ours` stand aside for as long as upstream Volcano runs."""

    def __init__(self, watches: Watches, ours: Sequence[Election]) -> None:
        self.sign: str | None = None
        self._ours = ours
        self._news = asyncio.Event()
        self._leases = [watches.subscribe(LEASE, self._note, Scope.named(name)) for name in UPSTREAM_LEASES]
        self._pods = [
            watches.subscribe(POD, self._note, Scope(namespace, label_selector=f"app={app}"))
            for namespace in SYSTEM_NAMESPACES
            for app in _APPS
        ]

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):  # A Lease runs out without any event.
                async with asyncio.timeout(1 if self.sign else None):
                    await self._news.wait()
            self._news.clear()
            self._look()

    def _note(self, _: object) -> None:
        self._news.set()

    def _look(self) -> None:
        leases = chain.from_iterable(each.values() for each in self._leases)
        pods = chain.from_iterable(each.values() for each in self._pods)
        signs = _signs(leases, pods, time.time())
        before = self.sign
        # Anybody can label a pod. Only one in these namespaces may stop a scheduler that is at work.
        self.sign = next((sign for namespace, sign in signs if namespace in SYSTEM_NAMESPACES), None)
        if self.sign and not before:
            logger.error("Upstream Volcano is running (%s). Deciding nothing until it has gone", self.sign)
        elif before and not self.sign:
            logger.warning("Upstream Volcano has gone. Deciding again")
        for each in self._ours:
            each.stand_aside(bool(self.sign))
