"""Follows one node, its pods and the ConfigMap, samples the load, and carries out the plans."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.colocation.pod_cgroups import plan_cap, plan_pod
from volcano_core.colocation.pressure import Eviction, History, plan_node
from volcano_core.colocation.settings import (
    CONFIG_MAP_KEY,
    CONFIG_MAP_NAME,
    AgentOptions,
    Policy,
    SettingError,
    Settings,
    node_policy,
    read_settings,
)
from volcano_core.colocation.views import NODE, POD, Node, Pod, Problem
from volcano_core.objects.installation import HOME
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.writes import Write, event
from volcano_core.runtime.agent.host import Host
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

_SOURCE = "volcano-agent"
_GATHER_SECONDS = 0.1


class Agent:
    def __init__(
        self, cluster: Cluster, host: Host, node: str, options: AgentOptions, seconds: float
    ) -> None:
        self._cluster = cluster
        self._host = host
        self._name = node
        self._options = options
        self._seconds = seconds
        self._settings: Settings | None = None  # The last good ones.
        self._history = History()
        self._unmeasured: list[Problem] = []
        self._reported: set[Problem] = set()
        self._news = asyncio.Event()
        self._files = ThreadPoolExecutor(1)  # Lowering a memory limit blocks until the kernel has reclaimed.
        self._watches = Watches(cluster)
        subscribe = self._watches.subscribe
        self._nodes = subscribe(NODE, self._note, Scope.named(node))
        self._pods = subscribe(POD, self._note, Scope(field_selector=f"spec.nodeName={node}"))
        self._maps = subscribe(CONFIG_MAP, self._note, Scope.named(CONFIG_MAP_NAME, HOME))

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._watches.run())
                await self._watches.caught_up.wait()
                logger.info("Looking after node %s, on %s", self._name, self._host.layout)
                await self._work()
        finally:
            self._files.submit(self._host.release_cap)  # After any write that is under way.
            self._files.shutdown()

    def _note(self, _: object) -> None:
        self._news.set()

    async def _work(self) -> None:
        due = time.monotonic()
        while True:
            self._news.clear()
            if sampling := time.monotonic() >= due:
                due = time.monotonic() + self._seconds
            if node := self._nodes.get(("", self._name)):
                await self._step(node, sampling)
            elif sampling:
                logger.warning("The cluster has no node %s", self._name)
            await asyncio.sleep(min(_GATHER_SECONDS, self._seconds))
            with suppress(TimeoutError):
                async with asyncio.timeout(due - time.monotonic()):
                    await self._news.wait()

    async def _step(self, node: Node, sampling: bool) -> None:
        pods = [pod for pod in self._pods.values() if pod.status.phase not in ("Succeeded", "Failed")]
        problems = self._configure(node)
        policy = node_policy(self._options, self._settings, node)
        plan = None
        if sampling:
            try:
                usage, self._unmeasured = self._host.usage(), []
            except (OSError, ValueError, KeyError) as error:
                usage, self._unmeasured = (
                    None,
                    [Problem("UsageUnknown", f"Cannot measure the load: {error!r}")],
                )
            plan = plan_node(node, pods, policy, usage, self._history)
            self._history = plan.history
        problems += await asyncio.wrap_future(self._files.submit(self._write_cgroups, pods, policy))
        if plan:
            for patch in plan.patches:
                await self._send(patch)
            for eviction in plan.evictions:
                await self._evict(eviction, pods)
        await self._report({*problems, *policy.problems, *self._unmeasured}, node, pods)

    def _configure(self, node: Node) -> list[Problem]:
        stored = self._maps.get((HOME, CONFIG_MAP_NAME))
        try:
            if stored and CONFIG_MAP_KEY not in stored.data:
                raise SettingError(f"it has no key {CONFIG_MAP_KEY}")
            self._settings = read_settings(
                stored.data[CONFIG_MAP_KEY] if stored else "{}", node.metadata.labels
            )
        except SettingError as error:
            outcome = "The last good settings stay" if self._settings else "Only batch limits are applied"
            return [Problem("ConfigApplyFailed", f"ConfigMap {CONFIG_MAP_NAME}: {error}. {outcome}")]
        return []

    def _write_cgroups(self, pods: list[Pod], policy: Policy) -> list[Problem]:
        layout = self._host.layout
        plans = [(pod, plan_pod(pod, policy, layout, self._host.quotas(pod))) for pod in pods]
        quotas = (plan.largest_quota for pod, plan in plans if pod.status.qos_class == "BestEffort")
        writes = plan_cap(policy, layout, self._history.cap, max(quotas, default=0))
        writes += [write for _, plan in plans for write in plan.writes]
        return [problem for _, plan in plans for problem in plan.problems] + self._host.apply(writes)

    async def _evict(self, eviction: Eviction, pods: list[Pod]) -> None:
        for candidate in eviction.candidates:
            if await self._send(candidate):
                pod = next(pod for pod in pods if pod.metadata.uid == candidate.uid)
                await self._warn(pod, "Evicted", eviction.message)
                return

    async def _report(self, problems: set[Problem], node: Node, pods: list[Pod]) -> None:
        self._reported &= problems
        for problem in problems - self._reported:
            about = next((pod for pod in pods if pod.metadata.uid == problem.pod), node)
            await self._warn(about, problem.reason, problem.message)
            self._reported.add(problem)

    async def _warn(self, about: Node | Pod, reason: str, message: str) -> None:
        kind = POD if isinstance(about, Pod) else NODE
        logger.warning("%s %s: %s", kind.name, "/".join(filter(None, about.metadata.key)), message)
        await self._send(
            event(kind, about.metadata, "Warning", reason, message, source=_SOURCE, now=time.time())
        )

    async def _send(self, write: Write) -> bool:
        """Nothing is retried: the next sample brings a new plan."""
        try:
            await self._cluster.apply(write)
        except ClusterError as error:
            logger.log(logging.DEBUG if error.overtaken else logging.WARNING, "Refused: %s", error)
            return False
        return True
