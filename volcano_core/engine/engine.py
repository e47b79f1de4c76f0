"""The scheduler without its I/O: observations and the time go in, decisions come out."""

import math
from collections.abc import Callable, Mapping

from volcano_core.engine.actions import evict
from volcano_core.engine.actions.shuffle import Shuffle
from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies, Sources
from volcano_core.engine.decisions import Cycle, Decision, ExplainPod
from volcano_core.engine.duties import Duties
from volcano_core.engine.fair_shares import FairShares
from volcano_core.engine.ledgers.catalogue import new_state
from volcano_core.engine.model.bookings import eased
from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.loads import NodeLoad
from volcano_core.engine.model.nodes import NodeTable
from volcano_core.engine.model.state import News
from volcano_core.engine.observing.observer import Observer, leave_queue
from volcano_core.engine.observing.remit import Remit
from volcano_core.engine.reporting import statuses
from volcano_core.engine.reporting.phases import next_phase
from volcano_core.engine.reporting.queue_statuses import QueueStatuses
from volcano_core.engine.reserving.estimates import Estimates
from volcano_core.engine.reserving.reserver import Reserver
from volcano_core.engine.shards import Shards
from volcano_core.engine.timers import Timers
from volcano_core.engine.turns import Turns
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Change, Eased
from volcano_core.objects.meta import Key
from volcano_core.objects.names import CONTROL_PLANE
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import excess, summed
from volcano_core.quota.model import QuotaModel
from volcano_core.quota.tree import Measure, QuotaQueue

ACTION_SECONDS = 0.02  # For each action in a cycle, so that binds flow while placement goes on.
RETRY_SECONDS = 2.0
LONGEST_RETRY_SECONDS = 60.0  # The pause doubles with each failed write to a pod.


class Engine:
    def __init__(self, remit: Remit | None = None, stopwatch: Callable[[], float] = lambda: 0.0) -> None:
        self.state = new_state()
        self.state.stopwatch = stopwatch
        remit = remit or Remit()
        self.state.shapes.agent_name = remit.agent_name
        self.state.shards = Shards(self.state, remit) if remit.shards else None
        self.policies = Policies(self.state)
        self.dispatch = Dispatch(self.state, self.policies)
        self.queue_statuses = QueueStatuses(self.state, self.policies)
        self.fair_shares = FairShares(self.state, self.policies)
        self._reserver = Reserver(self.state, self.policies, self.dispatch)
        self.estimates = Estimates(self.state, self.policies, self.dispatch, self._reserver)
        self._shuffle = Shuffle(self.state, self.policies, self.dispatch)
        self._observer = Observer(self.state, remit)
        self.observe = self._observer.observe
        self._stopwatch = stopwatch
        self._duties = Duties(self.state, self.policies, self.dispatch)
        self._failed_writes: Timers[str] = Timers()
        self._early: list[Decision] = []  # Decided between cycles.
        self._reconfigured = self._tree_changed = True
        self._watchdog, self._watchdog_seconds = math.inf, remit.watchdog_seconds
        self.sources = Sources()

    def configure(self, sources: Sources) -> None:
        with self.state.ledgers.configuring():
            self.policies.load(sources)
        extenders = self.policies.base.extenders
        self.state.extender = extenders[0].open_desk() if extenders else None
        self.sources = sources
        self._reconfigured = True

    def observe_loads(self, samples: Mapping[str, NodeLoad], now: float) -> None:
        self.state.loads.replace(samples, now)
        self.state.news.signals.add(Change.LOADS)

    def go_offline(self) -> None:
        """For a preview or a replay, which tells nobody and asks nobody."""
        self.state.offline = True
        for gang in self.state.extender.cases if self.state.extender else ():
            self.state.stir(gang)
        self.state.news.signals.add(Change.EXTENDER)

    def pod_write_failed(self, uid: str, message: str, now: float) -> None:
        """The pod keeps its assumed place a little longer, in case the write did happen after all."""
        if not (task := self.state.tasks.get(uid)):
            return
        pause = min(RETRY_SECONDS * 2 ** min(task.failures, 16), LONGEST_RETRY_SECONDS)
        self._failed_writes.set(uid, now + pause)
        task.failures += 1
        if message and task.status is Status.BINDING and task.node and task.gang:
            self._early.append(
                ExplainPod(task.pod, "SchedulerError", f"failed to bind to node {task.node.name}: {message}")
            )
            self._duties.watch_part(task.gang, now)

    def group_write_failed(self, key: Key, now: float) -> None:
        if gang := self.state.gangs.get(key):
            self._duties.resend(gang, now + RETRY_SECONDS)

    def queue_write_failed(self, id: str) -> None:
        if id in self.state.tree.queues:
            self.queue_statuses.write_failed(self.state.tree.queues[id])

    @property
    def next_cycle(self) -> float:
        """When there is something to do even if nothing more is observed."""
        if (
            any(self.dispatch.agendas.values())
            or self.state.news
            or self.state.ledgers.stale
            or self._observer.lone_pods.outdated
            or self.state.network.outdated
            or self._early
            or self._duties.unreported
            or self._tree_changed
            or self._reconfigured
        ):
            return -math.inf
        statuses_due = math.inf if self.state.offline else self.queue_statuses.due
        due = (self._duties.due, self._failed_writes.next, statuses_due, self.fair_shares.due)
        watchdog = self._watchdog if self.dispatch.waitlists.of else math.inf
        asking = self.state.extender.due if self.state.extender else math.inf
        return min(*due, asking, self.state.retries.due, self._reserver.due, self._shuffle.due, watchdog)

    def cycle(self, now: float) -> Cycle:
        cycle, started = Cycle(self._early), self._stopwatch()
        self._early = []
        self.state.now = now
        self._run_timers(cycle)
        self._shuffle.run(cycle)
        self._reserver.review()
        if self.state.news:
            self.catch_up(now)
        cycle.seconds["open"] = self._stopwatch() - started
        for action in self.dispatch.agendas:
            self._run(action, cycle)
        if self.state.news:
            self.catch_up(now)
        for gang in () if self.state.offline else self._duties.unreported:
            cycle.decisions += statuses.group_status(self.state, gang)
            if gang.unenforced:
                cycle.decisions += statuses.unenforced(gang)
        self._duties.unreported.clear()
        if self._tree_changed:
            cycle.decisions += self.queue_statuses.warnings()
            self._tree_changed = False
        if not self.state.offline:
            cycle.decisions += self.queue_statuses.allocations()
        cycle.decisions += self.fair_shares.saves()
        evict.prepare(self.state, self.policies)
        cycle.sitting = self.state.extender.sitting() if self.state.extender else None
        return cycle

    def catch_up(self, now: float) -> None:
        """Draws the consequences of what was observed, deciding nothing. A standby does only this."""
        state = self.state
        state.now = now
        self._observer.reread()
        if state.appetites.due:
            state.ledgers.of(SharedCards).learn()
            if state.appetites.learn():
                self.dispatch.rankers.clear()
        for ledger in state.ledgers.all:
            ledger.touch(state.news.nodes)
            ledger.settle()
        if self._reconfigured or state.news.nodes or state.news.queues:
            self._rebuild(state.news)
        if state.network.catch_up(state.table):
            self._fabric_changed()
        news, state.news = state.news, News()
        news.signals.update(state.peers.update(news.changed))
        easing: dict[QuotaQueue, set[str]] = {}
        for gang in news.changed:
            self._account_for(gang, news, easing)
        if news.freed:
            easing.setdefault(state.tree.root, set()).update(state.table.total)
        news.signals.update(
            Eased(each, name) for queue, names in easing.items() for each in queue.path for name in names
        )
        state.holdings.note(news.changed)
        self._reserver.follow(news)
        if state.extender:
            state.extender.follow(news)
        news.signals.update(state.retries.signals(news, now))
        self.fair_shares.record(news.accounts)
        self.queue_statuses.changed(each for queue, _ in news.accounts for each in queue.path)
        self.queue_statuses.changed(news.restated)
        for gang in news.stirred:
            self.dispatch.file(gang)
        self.dispatch.wake(news)
        for node in news.freed | news.nodes:
            state.drop_if_unused(node)
        state.table.trim_log()

    def _rebuild(self, news: News) -> None:
        state = self.state
        old_total = state.table.total
        if news.nodes:
            for node in news.nodes:
                node.row = -1
            state.census.drop_arrays()
            state.table = NodeTable(node for node in state.nodes.values() if node.node)
            closed = [
                each
                for each in state.nodes.values()
                if each.node and any(taint.key == CONTROL_PLANE for taint in each.node.spec.taints)
            ]
            state.tree.idle_control_plane = lambda: summed(
                excess(each.allocatable, each.used) for each in closed
            )
        if self._reconfigured or news.queues:
            state.tree.relink(keep=state.gangs_in)
            self.policies.queues_changed()
            self.queue_statuses.changed(state.tree.queues.values())
            self._tree_changed = True
            for top in [state.tree.root] if self._reconfigured else news.queues:
                for queue in top.subtree():
                    news.accounts.update((queue, namespace) for namespace in queue.namespaces)
                    self.dispatch.reconsider(queue)
        if self._reconfigured or news.queues or state.table.total != old_total:
            plugin = self.policies.base.quota
            state.quota = (plugin.model if plugin else QuotaModel)(state.tree, state.table.total)
            news.signals.add(Change.QUOTAS)
        self.dispatch.rankers.clear()
        self._reconfigured = False

    def _fabric_changed(self) -> None:
        state = self.state
        state.news.signals.add(Change.FABRIC)
        for gang in state.gangs.values():
            if gang.site and gang.hopeless:
                state.stir(gang)
            elif gang.site and gang.placed:
                state.news.changed[gang] = None  # Its anchor may be another.

    def _account_for(self, gang: Gang, news: News, easing: dict[QuotaQueue, set[str]]) -> None:
        state = self.state
        if gang.lone and not gang.tasks:
            gang.group = None
        phase = next_phase(gang)
        if phase is not gang.phase:
            if phase is GroupPhase.PENDING or not gang.admitted:
                news.stirred[gang] = None
            gang.was_whole = phase is GroupPhase.RUNNING or (
                gang.was_whole and phase not in (GroupPhase.PENDING, GroupPhase.INQUEUE)
            )
            gang.phase = phase
        if gang.group is None and not gang.tasks:
            leave_queue(state, gang)
            state.gangs.pop(gang.key, None)
            if state.shards:
                state.shards.forget(gang.key)
            self._duties.forget(gang)
            return
        state.book(gang)
        self._duties.changed(gang)
        if (queue := gang.queue) and gang.booked != gang.announced:
            if names := eased(gang.announced, gang.booked):
                easing.setdefault(queue, set()).update(names)
            if gang.booked.get(Measure.ALLOCATED) != gang.announced.get(Measure.ALLOCATED):
                news.accounts.add((queue, gang.namespace))
            gang.announced = gang.booked

    def _run_timers(self, cycle: Cycle) -> None:
        now = self.state.now
        for uid in self._failed_writes.due(now):
            self._observer.stop_assuming(uid)
        self.catch_up(now)
        cycle.decisions += self._duties.run()
        if now >= self._watchdog or self._watchdog == math.inf:
            # The safety net, for a wake-up that no rejection foresaw.
            self._watchdog = now + self._watchdog_seconds
            for gang in self.dispatch.waitlists.wake_all():
                self.dispatch.file(gang)

    def _run(self, action: Action, cycle: Cycle) -> None:
        agenda = self.dispatch.agendas[action]
        if not agenda:
            return
        started = self._stopwatch()
        self.state.quota.demand_changed()
        turns = Turns(self.state, self.policies, self.dispatch, cycle)
        deadline = None
        for gang in agenda.turns():
            # Counted from here, so that a cycle gets its work done however long the ordering takes.
            deadline = deadline or started + 4 * (self._stopwatch() - started) + ACTION_SECONDS
            if refusal := turns.take(gang):
                self._duties.refused(gang, refusal)
            if self._stopwatch() > deadline:
                break
        cycle.seconds[action] = self._stopwatch() - started
