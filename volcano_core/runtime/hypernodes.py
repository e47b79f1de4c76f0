"""The `hypernode` component: keeps the HyperNodes that discovery finds, and the status of all."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from volcano_core.admission.discovery import LabelSource, UfmSource, read_discovery
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.controllers.discovery import Found, Plan, Port, from_labels, from_ports, plan_discovery
from volcano_core.controllers.hypernodes import plan_statuses
from volcano_core.objects.discovery import STATUS_CONFIG_MAP, Outcome, discovery_place
from volcano_core.objects.fabric import NodeLabels
from volcano_core.objects.kinds import CONFIG_MAP, HYPER_NODE, NODE
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import timestamp
from volcano_core.objects.writes import Create, Patch, Write
from volcano_core.runtime.reconcile import Election, backoff
from volcano_core.runtime.ufm import UfmError, read_ports
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Writer

logger = logging.getLogger(__name__)

RunTask = Callable[[Callable[[], Any]], Any]  # Calls a function as a Celery task, and gives its result.

_GATHER_SECONDS = 0.2


class HyperNodeController:
    """`reference` is the configuration's NAMESPACE/NAME, with an optional :KEY."""

    def __init__(
        self,
        cluster: Cluster,
        watches: Watches,
        writer: Writer,
        lease: Election,
        reference: str,
        run_task: RunTask,
    ) -> None:
        self._cluster = cluster
        self._watches = watches
        self._writer = writer
        self._lease = lease
        self._run_task = run_task
        self._namespace, name, self._key = discovery_place(reference)
        self._discovery = read_discovery("")
        self._from_ufm: dict[str, Found] | str | None = None  # Or why it failed; None until it is asked.
        self._changed, self._reconfigured = asyncio.Event(), asyncio.Event()
        self._nodes = watches.subscribe(NODE, self._on_nodes)
        self._hypernodes = watches.subscribe(HYPER_NODE, lambda _: self._changed.set())
        self._configuration = watches.subscribe(CONFIG_MAP, self._configure, self._named(name))
        self._stored = watches.subscribe(CONFIG_MAP, scope=self._named(STATUS_CONFIG_MAP))
        lease.on_change(self._configure)

    async def run(self) -> None:
        await self._watches.caught_up.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._repeat(self._reconcile, self._changed))
            tasks.create_task(self._repeat(self._ask_ufm, self._reconfigured))

    def _named(self, name: str) -> Scope:
        return Scope.named(name, self._namespace)

    def _configure(self, _: object) -> None:
        discovery = read_discovery(
            "".join(each.data.get(self._key, "") for each in self._configuration.values())
        )
        if discovery.sources.get("ufm") != self._discovery.sources.get("ufm") or not self._lease.held:
            self._from_ufm = None
        self._discovery = discovery
        self._changed.set()
        self._reconfigured.set()

    def _on_nodes(self, updates: list[Update[Node]]) -> None:
        if any(u.deleted or not u.old or u.old.metadata.labels != u.object.metadata.labels for u in updates):
            self._changed.set()

    async def _repeat(
        self, step: Callable[[], Awaitable[tuple[bool, float | None]]], due: asyncio.Event
    ) -> None:
        """A step gives whether it went well, and after how long it is due by itself."""
        failures = 0
        while True:
            due.clear()
            succeeded, pause = await step() if self._lease.held else (True, None)
            failures = 0 if succeeded else failures + 1
            with suppress(TimeoutError):
                async with asyncio.timeout(min(4 * backoff(failures), pause or 60) if failures else pause):
                    await due.wait()
            await asyncio.sleep(_GATHER_SECONDS)

    async def _ask_ufm(self) -> tuple[bool, float | None]:
        source = self._discovery.sources.get("ufm")
        if not isinstance(source, UfmSource):
            return True, None
        found: dict[str, Found] | str
        try:
            body = await read_ports(self._cluster, source, self._namespace)
            found = await self._task(lambda: from_ports(msgspec.json.decode(body, type=list[Port])))
        except UfmError as error:
            found = str(error)
        except msgspec.DecodeError as error:
            found = f"UFM's answer is not a list of ports: {error}"
        if source == self._discovery.sources.get("ufm") and found != self._from_ufm:
            self._from_ufm = found
            self._changed.set()
        return not isinstance(found, str), source.interval

    async def _reconcile(self) -> tuple[bool, None]:
        if not (self._hypernodes or self._stored or any(self._discovery)):
            return True, None
        nodes = {name: node.metadata.labels for (_, name), node in self._nodes.items()}
        problems = (
            {"configuration": [str(error) for error in self._discovery.errors]}
            if self._discovery.errors
            else {}
        )
        refused: list[str] = []
        sizes = {}
        for name, source in self._discovery.sources.items():
            sizes[name], plan = await self._plan(name, source, nodes)
            failed: list[str] = []
            for stage in plan.stages:
                # Nothing is deleted unless what replaces it has been stored.
                failed = failed or await self._send(stage)
            problems[name], refused = plan.problems + failed[:3], refused + failed
        hypernodes = list(self._hypernodes.values())
        refused += await self._send(await asyncio.to_thread(plan_statuses, hypernodes, nodes, time.time()))
        refused += await self._send(self._outcomes(sizes, problems))
        if refused:
            logger.warning("A write for the HyperNodes was refused: %s", refused[0])
        return not refused, None

    async def _plan(self, name: str, source: LabelSource | UfmSource, nodes: NodeLabels) -> tuple[int, Plan]:
        existing, from_ufm = list(self._hypernodes.values()), self._from_ufm
        if isinstance(source, LabelSource):
            found = await self._task(lambda: from_labels(source.networks, nodes, existing))
        elif isinstance(from_ufm, dict):
            found = from_ufm
        else:
            return 0, Plan([], [from_ufm or "UFM has not answered yet"])
        return len(found), await asyncio.to_thread(plan_discovery, name, found, existing)

    async def _task(self, discover: Callable[[], dict[str, Found]]) -> dict[str, Found]:
        found: dict[str, Found] = await asyncio.to_thread(self._run_task, discover)
        return found

    def _outcomes(self, sizes: dict[str, int], problems: dict[str, list[str]]) -> list[Write]:
        stored = next(iter(self._stored.values()), None)
        old = stored.data if stored else {}
        changes: dict[str, str | None] = dict.fromkeys(old.keys() - problems)
        for name, found in problems.items():
            outcome = Outcome(sizes.get(name, 0), found, timestamp(time.time()))
            if not _says_the_same(old.get(name, ""), outcome):
                changes[name] = msgspec.json.encode(outcome).decode()
                for problem in found:
                    logger.warning("Discovery, %s: %s", name, problem)
        if not changes:
            return []
        if stored:
            return [Patch(CONFIG_MAP, self._namespace, STATUS_CONFIG_MAP, {"data": changes})]
        return [
            Create(
                CONFIG_MAP,
                {"metadata": {"namespace": self._namespace, "name": STATUS_CONFIG_MAP}, "data": changes},
            )
        ]

    async def _send(self, writes: Sequence[Write]) -> list[str]:
        """Side by side. Returns the refusals."""
        answers = await asyncio.gather(*(self._writer.send([write], self._lease) for write in writes))
        return [str(each) for each in answers if isinstance(each, ClusterError) and not each.overtaken]


def _says_the_same(stored: str, outcome: Outcome) -> bool:
    try:
        return (
            msgspec.structs.replace(msgspec.json.decode(stored, type=Outcome), since=outcome.since) == outcome
        )
    except msgspec.DecodeError:
        return False
