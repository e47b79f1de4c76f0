"""The way from a request's thread to the cluster and the scheduler, which live on the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from volcano_core.cluster.port import EVERYTHING, Cluster, ClusterError, Scope
from volcano_core.objects.discovery import DEFAULT_PLACE, discovery_place
from volcano_core.objects.insight import Report
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE, Kind, T_co
from volcano_core.objects.meta import Object
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.questions import Answer, Question
from volcano_core.objects.queues import AnyQueue
from volcano_core.objects.writes import Write
from volcano_core.runtime.features import FeatureProbe, Features
from volcano_core.runtime.insight import Insight
from volcano_core.runtime.on_demand import OnDemand
from volcano_core.runtime.watches import Update, Watches

T = TypeVar("T")

_TIMEOUT_SECONDS = 10
_WATCH_LAG_SECONDS = 1
_CALLS_AT_ONCE = 16  # Of one request; the scheduler and the controllers share the connections.


class Gateway:
    """Made on the event loop, before the watches run."""

    def __init__(
        self,
        cluster: Cluster,
        watches: Watches,
        insight: Insight,
        *,
        sandbox: bool,
        scheduler_names: tuple[str, ...],
        default_queue: str,
        gpu_model_label: str = GPU_MODEL,
        scheduler_conf: Path | None = None,
        scheduler_configmap: str | None = None,
        controller_configmap: str = DEFAULT_PLACE,
    ) -> None:
        self.cluster = cluster
        self.insight = insight
        self.sandbox = sandbox
        self.scheduler_names = scheduler_names
        self.default_queue = default_queue
        self.gpu_model_label = gpu_model_label
        self.scheduler_conf = scheduler_conf
        self.scheduler_configmap = scheduler_configmap
        self.discovery_place = discovery_place(controller_configmap)
        self.on_demand = OnDemand(cluster, watches)
        self._probe = FeatureProbe(cluster, sandbox=sandbox)
        self._loop = asyncio.get_running_loop()
        self._queues: dict[str, AnyQueue] = {}
        self._queues_changed = asyncio.Event()
        watches.subscribe(QUEUE, self._follow_queues)
        watches.subscribe(NAMESPACE_QUEUE, self._follow_queues)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` on the event loop, and blocks the calling thread until it is done."""
        try:
            return asyncio.run_coroutine_threadsafe(
                asyncio.wait_for(work, _TIMEOUT_SECONDS), self._loop
            ).result()
        except TimeoutError:
            raise ClusterError(0, "Timeout", f"no answer within {_TIMEOUT_SECONDS} s") from None

    def wait_for_each(self, calls: Sequence[Callable[[], Awaitable[T]]]) -> list[T | ClusterError]:
        """Runs them side by side. Once one has timed out no more are started, so that the wait ends."""
        skipped = ClusterError(0, "Timeout", "not sent, since an earlier request got no answer")
        results: list[T | ClusterError] = [skipped] * len(calls)
        waiting = list(enumerate(calls))[::-1]

        async def work() -> None:
            while waiting:
                index, call = waiting.pop()
                try:
                    async with asyncio.timeout(_TIMEOUT_SECONDS):
                        results[index] = await call()
                except ClusterError as error:
                    results[index] = error
                except TimeoutError:
                    results[index] = ClusterError(0, "Timeout", f"no answer within {_TIMEOUT_SECONDS} s")
                    waiting.clear()

        async def work_together() -> None:
            await asyncio.gather(*(work() for _ in calls[:_CALLS_AT_ONCE]))

        if calls:
            asyncio.run_coroutine_threadsafe(work_together(), self._loop).result()
        return results

    def get(self, kind: Kind[Object], namespace: str, name: str) -> bytes:
        return self.wait_for(self.cluster.get(kind, namespace, name))

    def find(self, kind: Kind[Object], scope: Scope = EVERYTHING) -> list[bytes]:
        return self.wait_for(self.cluster.find(kind, scope))

    def apply(self, write: Write) -> bytes:
        return self.wait_for(self.cluster.apply(write))

    def watched(self, kind: Kind[T_co]) -> list[T_co]:
        """From a watch, which goes on for as long as somebody keeps asking."""
        return self.wait_for(self.on_demand.objects(kind))

    def report(self) -> Report | None:
        return self.wait_for(self.insight.report())

    def ask(self, question: Question[Answer]) -> Answer | None:
        return self.wait_for(self.insight.ask(question))

    def file_name(self, name: str) -> str:
        """For a download of what has run, which must not pass for real if it is the sandbox's."""
        return f"simulated-{name}" if self.sandbox else name

    def features(self, *, reporting: bool = False) -> Features:
        return self.wait_for(self._probe.features(reporting=reporting))

    @property
    def queues(self) -> Mapping[str, AnyQueue]:
        """Every queue by id, as the watches last saw it. Safe on any thread: the copy is one atomic step."""
        return self._queues.copy()

    async def queue_seen(self, queue: AnyQueue, *, deleted: bool = False) -> None:
        """Waits until the watch has delivered a write, so that the next request is admitted against it."""

        def seen() -> bool:
            known = self._queues.get(queue.id)
            if known is None or known.metadata.uid != queue.metadata.uid:
                return deleted
            if deleted:
                return known.metadata.deletion_timestamp is not None
            return int(known.metadata.resource_version) >= int(queue.metadata.resource_version)

        with suppress(TimeoutError):
            async with asyncio.timeout(_WATCH_LAG_SECONDS):
                while not seen():
                    self._queues_changed.clear()
                    await self._queues_changed.wait()

    def _follow_queues(self, updates: list[Update[Any]]) -> None:
        for update in updates:
            if update.deleted:
                self._queues.pop(update.object.id, None)
            else:
                self._queues[update.object.id] = update.object
        self._queues_changed.set()


_connected: Gateway | None = None


def connect(gateway: Gateway | None) -> None:
    global _connected
    _connected = gateway


def gateway() -> Gateway:
    if _connected is None:
        raise ClusterError(0, "NotConnected", "the API has no cluster; serve it with `volcano-web up`")
    return _connected
