"""Runs the engine on its own thread, between the watches and the writer."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from volcano_core.cluster.port import Cluster
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.decisions import SaveUsage, SetGroupStatus, SetQueueAllocated, WarnQueue
from volcano_core.engine.engine import Engine
from volcano_core.engine.ledgers.catalogue import LEDGERS
from volcano_core.engine.observing.remit import Remit
from volcano_core.objects import kinds
from volcano_core.objects.meta import Object
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.runtime.backlogs import show_backlog
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.policy_places import DEFAULT_CONFIG_MAP
from volcano_core.runtime.scheduler.claims import ClaimsInDoubt
from volcano_core.runtime.scheduler.devices import DeviceSettingsFeed
from volcano_core.runtime.scheduler.engine_thread import STEP_SECONDS, EngineThread
from volcano_core.runtime.scheduler.extender.feed import ExtenderFeed
from volcano_core.runtime.scheduler.fence import Fence
from volcano_core.runtime.scheduler.loads import LoadFeed
from volcano_core.runtime.scheduler.lookout import Lookout
from volcano_core.runtime.scheduler.metrics import SchedulerMetrics
from volcano_core.runtime.scheduler.outside_services import OutsideServices
from volcano_core.runtime.scheduler.questions import Questions
from volcano_core.runtime.scheduler.shards import ShardKeeper
from volcano_core.runtime.scheduler.sources import (
    follow_config_map,
    follow_files,
    read_files,
)
from volcano_core.runtime.scheduler.terms import Term
from volcano_core.runtime.scheduler.usage import UsageFeed
from volcano_core.runtime.scheduler.writes import Applier
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Leadership, Writer

logger = logging.getLogger(__name__)

_WATCHED = (
    kinds.NODE, kinds.HYPER_NODE, kinds.NAMESPACE, kinds.PRIORITY_CLASS, kinds.QUEUE, kinds.NAMESPACE_QUEUE,
    kinds.RESOURCE_QUOTA, kinds.DISRUPTION_BUDGET, kinds.JOB, kinds.POD_GROUP, kinds.POD,
)  # fmt: skip
# Deciding further ahead would only slow the writes down, and queue a newcomer behind them whatever its rank.
_BINDS_AHEAD = 256
_RECOVERY_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class SchedulerOptions(Remit):
    conf_file: Path | None = None
    configmap: str = DEFAULT_CONFIG_MAP  # The only one that need not exist.


class Scheduler:
    """`run_cycle` is called on the engine's thread for each cycle, and must call `cycle`."""

    def __init__(
        self,
        cluster: Cluster,
        watches: Watches,
        writer: Writer,
        lease: Lease,
        options: SchedulerOptions,
        run_cycle: Callable[[], object] | None = None,
        thread: EngineThread | None = None,
    ) -> None:
        self._cluster = cluster
        self._watches = watches
        self._writer = writer
        self._lease = lease
        self._options = options
        self._run_cycle = run_cycle or self.cycle
        self._engine = self._new_engine()
        self._inbox: deque[Callable[[Engine], object]] = deque()
        show_backlog(self, lambda it: {"engine messages": len(it._inbox)})
        self._thread = thread or EngineThread()
        self._running = False
        self._leading = self._fenced = False  # As the engine's thread knows it.
        self._sources = Sources()
        self._loaded: list[Sources] = []  # From the last faultless ones, which a broken text falls back on.
        self.local_controllers: Leadership | None = None  # Their Lease, if they run in this process.
        self._services = OutsideServices(lease)
        questions = Questions(self._services, self._tell, lambda: self._running and lease.held)
        self.report, self.explain, self.ask = questions.report, questions.explain, questions.ask
        self.collector = SchedulerMetrics(questions.gauges)
        self._lookout = Lookout(cluster)
        self._extender = ExtenderFeed(cluster, self._services, self._tell)
        self._usage = UsageFeed(cluster, self._tell)
        self._device_settings = DeviceSettingsFeed(cluster, self._tell)
        self._unanswered: list[set[str]] = []  # The binds of earlier terms.
        self._applier = self._begin_term()  # Replaced with the engine, on its thread.
        for kind in dict.fromkeys([*(kind for each in LEDGERS for kind in each.kinds), *_WATCHED]):
            self._lookout.objects[kind] = watches.subscribe(kind, self._observed)
        self._loads = LoadFeed(cluster, self._lookout.objects[kinds.NODE], self._services, self._tell)
        self._shards: ShardKeeper | None = None
        if options.shards:
            self._lookout.objects[kinds.NODE_SHARD] = watches.subscribe(kinds.NODE_SHARD, self._observed)
            self._shards = ShardKeeper(cluster, watches, lease, options.shards, lambda: self._term)
        if options.conf_file:
            self._configure(read_files(options.conf_file))
            if self._sources.problem:
                raise StartupError(f"cannot read the scheduler's configuration: {self._sources.problem}")
        else:
            self._config_maps = follow_config_map(watches, options.configmap, self._configure)
        lease.on_change(self._leadership_changed)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            async with self._thread.running(self._work), asyncio.TaskGroup() as tasks:
                await self._watches.caught_up.wait()  # Meanwhile the engine takes in each page.
                name = self._options.configmap
                if not (self._options.conf_file or name == DEFAULT_CONFIG_MAP or self._config_maps):
                    self._configure(Sources(problem=f"ConfigMap {name.partition(':')[0]} does not exist"))
                self._running = True
                self._thread.wake()
                if self._shards:
                    tasks.create_task(self._shards.run())
                try:
                    if self._options.conf_file:
                        await follow_files(self._options.conf_file, self._sources, self._configure)
                    await asyncio.Event().wait()
                finally:
                    self._running = False
        finally:
            self._device_settings.stop()
            self._extender.stop()
            self._loads.stop()

    def cycle(self) -> None:
        started, now = time.perf_counter(), time.time()
        cycle = self._engine.cycle(now)
        if self._options.secondary:
            shared = (SetQueueAllocated, WarnQueue, SaveUsage)
            cycle.decisions = [each for each in cycle.decisions if not isinstance(each, shared)]
        if cycle.decisions:
            self._loop.call_soon_threadsafe(self._applier.apply, cycle.decisions)
        if cycle.sitting:
            self._extender.hold(cycle.sitting)
        self.collector.cycle_ended(cycle, time.perf_counter() - started, now)

    def _tell(self, message: Callable[[Engine], object]) -> None:
        self._inbox.append(message)
        self._thread.wake()

    def _hand_over(self, admission: SetGroupStatus) -> bool:
        """Lets a Job's pods be created without waiting for a write, which the next one may then replace."""
        owner = admission.group.controller
        if not (owner and owner.api_version == kinds.JOB.api_version):
            return False
        if not (self.local_controllers and self.local_controllers.held):
            return False

        def admit(group: PodGroup) -> PodGroup | None:
            same = group.metadata.uid == admission.group.uid
            return msgspec.structs.replace(group, status=admission.status) if same else None

        self._watches.assume(kinds.POD_GROUP, admission.group.key, admit)
        return True

    def _observed(self, updates: list[Update[Any]]) -> None:
        self._fence.observed(updates)
        self._pass_on(self._claims.sift(updates))
        self._lookout.observed(updates)
        if updates and type(updates[0].object) is Pod and any(map(self._is_urgent, updates)):
            self._thread.hurry()

    def _is_urgent(self, update: Update[Pod]) -> bool:
        """An agent pod has arrived, or a pod has left its room."""
        pod, old = update.object, update.old
        if not pod.spec.node_name:
            return old is None and pod.spec.scheduler_name == self._options.agent_name
        return old is not None and not old.status.finished and (update.deleted or pod.status.finished)

    def _pass_on(self, updates: list[Update[Any]]) -> None:
        if real := [(update.object, update.deleted) for update in updates if update.raw or update.deleted]:
            self._tell(partial(_observe, real))

    def _configure(self, sources: Sources) -> None:
        def configure(engine: Engine) -> None:
            engine.configure(sources)
            self._loaded = [*self._loaded, sources] if engine.policies.problems else [sources]
            logger.info("Scheduler configuration in force: %s", engine.policies.outline)
            for problem in engine.policies.problems:
                logger.warning("Scheduler %s", problem)

        if sources != self._sources:
            self._sources = sources
            self._tell(configure)

    def _leadership_changed(self, held: bool) -> None:
        if held:
            self._fence.begin(self._lease.taken_at_version)
        self._tell(lambda _: setattr(self, "_leading", held))
        if not held and self._running:
            self._start_afresh()

    def _start_afresh(self) -> None:
        """Drops all that the engine assumed, by building another from what the watches have seen."""
        self._watches.stop_assuming(kinds.POD_GROUP)
        objects = [(each, False) for store in self._lookout.objects.values() for each in store.values()]
        self._term.end()
        self._unanswered = [*filter(None, self._unanswered), self._applier.binding]
        applier = self._begin_term()
        if self._lease.held:
            self._fence.begin(self._lease.taken_at_version)

        def replace(_: Engine) -> None:
            self._engine, self._applier = self._new_engine(), applier
            for sources in self._loaded:
                self._engine.configure(sources)
            # An object that failed the last engine must not fail every next one.
            _observe(objects, self._engine, ignoring=Exception)

        self._tell(replace)
        if self._shards:
            self._shards.wake()

    def _begin_term(self) -> Applier:
        term = self._term = Term(self._lease, self._tell)

        def shut(fenced: bool) -> None:
            term.tell(lambda _: setattr(self, "_fenced", fenced))

        def pass_on(updates: list[Update[Any]]) -> None:
            if term is self._term:
                self._pass_on(updates)

        listed, names = self._watches.is_being_listed, self._options.names
        self._fence = Fence(self._writer, term, self._lookout, listed, names, shut, self._unanswered)
        self._claims = ClaimsInDoubt(self._lookout, term, pass_on)
        source = self._options.scheduler_names[0]
        return Applier(
            self._writer,
            self._term,
            source,
            self.collector.bound,
            self._hand_over,
            self._lookout,
            self._claims,
        )

    def _new_engine(self) -> Engine:
        return Engine(self._options, time.perf_counter)

    def _work(self) -> float | None:
        try:
            return self._step()
        except Exception:
            logger.exception("The scheduling cycle failed; its state is being rebuilt")
            time.sleep(_RECOVERY_SECONDS)
            self._loop.call_soon_threadsafe(self._start_afresh)
            return None

    def _step(self) -> float | None:
        """Returns how long there is nothing to do, unless something is observed."""
        informed_of_all = self._running  # Read first: the last pages are in the inbox before it is set.
        for _ in range(len(self._inbox)):
            self._inbox.popleft()(self._engine)
        if not informed_of_all:
            return None
        engine = self._engine
        self._loads.follow(engine, self._loop)
        self._extender.follow(engine.state.extender if self._leading else None, self._loop)
        informed = self._device_settings.is_ready(engine, self._loop)
        if engine.state.shards and not engine.state.shards.known:
            informed = False
        if not (self._leading and informed) or self._fenced or not self._usage.is_ready(engine, self._loop):
            engine.catch_up(time.time())
            return None
        if len(self._applier.binding) > _BINDS_AHEAD:
            return STEP_SECONDS
        if engine.next_cycle <= time.time():
            self._run_cycle()
        return min(engine.next_cycle - time.time(), 60)


def _observe(
    changes: list[tuple[Object, bool]], engine: Engine, ignoring: type[Exception] = ValueError
) -> None:
    for thing, deleted in changes:
        try:
            engine.observe(thing, deleted)
        except ignoring as error:
            logger.warning("Ignoring %s %s: %s", type(thing).__name__, "/".join(thing.metadata.key), error)
