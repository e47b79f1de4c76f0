"""A configuration's plugins, built and sorted into the stages that they serve."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from volcano_core.engine.config import stages
from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.configuration import (
    PREEMPTING,
    RECLAIMING,
    Action,
    Configuration,
    PluginEntry,
)
from volcano_core.engine.config.metrics_source import MetricsSource
from volcano_core.engine.config.stages import Plugin
from volcano_core.engine.model.gangs import STAYING, Gang, Task, charges
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.extender import Extender
from volcano_core.engine.plugins.fairshare import FairShare
from volcano_core.engine.plugins.installed import Installed
from volcano_core.engine.plugins.ordering import GangPlugin, Priority
from volcano_core.engine.plugins.quota import QuotaPlugin
from volcano_core.engine.plugins.registry import build_plugin
from volcano_core.engine.plugins.rescheduling import Rescheduling
from volcano_core.engine.plugins.reservation import MaintenanceFilter, Reservations
from volcano_core.engine.topology import siting
from volcano_core.engine.waiting.rejections import Rejection, quota_rejection
from volcano_core.objects.quantities import Resources
from volcano_core.quota.model import Rank, Shortfall
from volcano_core.quota.tree import QuotaQueue

_IDLE_ACTION_ARGUMENTS = (
    "predicateErrorCacheEnable", "maxDomains", "enableTopologyAwarePreemption",
    "topologyAwarePreemptWorkerNum", "minCandidateNodesPercentage", "minCandidateNodesAbsolute",
    "maxCandidateNodesAbsolute",
)  # fmt: skip

Listed = tuple[Plugin, PluginEntry]

_SERVES: dict[tuple[type, Any], bool] = {}  # Asking a Protocol is slow.


class Policy:
    """The global configuration or, given that as `base`, a named policy."""

    def __init__(self, name: str, configuration: Configuration, state: State, base: "Policy | None") -> None:
        self.name = name
        self._ledgers = state.ledgers
        self.problems = list(configuration.problems)
        self.actions: tuple[Action, ...] = configuration.actions or (base.actions if base else ())
        if base:
            # A policy says which actions apply; their order stays the global one.
            listed = self.actions
            self.actions = tuple(a for a in dict.fromkeys(base.actions + listed) if a in listed)
        self.evicting = [action for action in self.actions if action in PREEMPTING + RECLAIMING]
        self.preempts = any(action in PREEMPTING for action in self.actions)
        self.whole_gangs: dict[Action, bool] = {
            action: self._allows_whole_gangs(action, configuration, base) for action in Action
        }

        tiers = [
            [each for e in tier if (each := self._build(e, state, base))] for tier in configuration.tiers
        ]
        self._shared: list[list[Listed]] = [[each for each in tier if each[0].cluster_wide] for tier in tiers]
        # The global quota votes stand apart, so that no permit in a policy overrides them.
        voting = [tiers, base._shared] if base else [tiers]
        self.ballots: list[list[list[stages.Votes]]] = [
            [_serving(tier, stages.Votes, "JobEnqueued") for tier in ballot] for ballot in voting
        ]
        plugins = [each for ballot in voting for tier in ballot for each in tier]
        self.fair_share: FairShare | None = next(iter(_serving(plugins, FairShare)), None)

        quotas = sorted(
            (e for e in plugins if isinstance(e[0], QuotaPlugin)), key=lambda e: e[0].name == "drf"
        )
        if not base:
            self.problems += [
                f"plugin {p.name}: {quotas[0][0].name} sets the quota instead" for p, _ in quotas[1:]
            ]
        for plugin, _ in quotas[1:]:
            assert isinstance(plugin, QuotaPlugin)
            plugin.in_force = False
        self.quota: QuotaPlugin | None = next(iter(_serving(quotas, QuotaPlugin)), None)
        self.orders_queues = bool(_serving(quotas[:1], QuotaPlugin, "QueueOrder"))
        self.limits_placement = bool(_serving(quotas[:1], QuotaPlugin, "Allocatable"))
        entitles_queues = bool(_serving(quotas[:1], QuotaPlugin, "Reclaimable"))
        self.reclaims = entitles_queues and any(action in RECLAIMING for action in self.actions)

        self.gangs = bool(_serving(plugins, GangPlugin, "JobReady"))
        own = [each for tier in tiers for each in tier]
        self._job_orders = _serving(own, (stages.OrdersJobs, stages.OrdersNamespaces), "JobOrder")
        self.by_priority = any(isinstance(each, Priority) for each in self._job_orders)
        self._job_keys: list[Callable[[Gang], Any]] = [
            each.job_key for each in self._job_orders if hasattr(each, "job_key")
        ]
        self._task_orders: list[stages.OrdersTasks] = _serving(plugins, stages.OrdersTasks, "TaskOrder")
        self.trackers: list[stages.TracksAdmissions] = _serving(plugins, stages.TracksAdmissions)
        self.node_filters: list[Any] = _serving(plugins, stages.FiltersNodes, "Predicate")
        self.queue_filters: list[Any] = _serving(plugins, stages.FiltersForQueue, "Predicate")
        self.task_filters: list[Any] = _serving(plugins, stages.FiltersForTask, "Predicate")
        self.extenders: list[Extender] = [] if base else _serving(plugins, Extender)
        if len(self.extenders) > 1:
            self.problems.append("plugin extender: only the first counts")
        self.installed: list[Installed] = _serving(plugins, Installed)
        self.siting = siting.Siting(
            state,
            _serving(plugins, siting.LimitsDomains, "HyperNodeGradient"),
            _serving(plugins, siting.PrefersDomains, "HyperNodeOrder"),
            _serving(plugins, siting.ScoresDomains, "HyperNodeOrder"),
        )
        self.task_filters.append(self.siting)
        self.reservations: Reservations | None = next(
            iter(_serving(plugins, Reservations, "Predicate")), None
        )
        self.maintenance = MaintenanceFilter(state)
        self.task_filters.append(self.maintenance)
        self.load_scorers: list[stages.ScoresLoad] = _serving(plugins, stages.ScoresLoad, "NodeOrder")
        self.preferrers: list[stages.Prefers] = _serving(plugins, stages.Prefers, "NodeOrder")
        if state.shards:
            self.node_filters.append(state.shards)
            self.preferrers.append(state.shards)
        self.holders: list[stages.HoldsRoom] = _serving(plugins, stages.HoldsRoom)
        # What a sleeping gang's place in its line, and its timers, were worked out from.
        self.line_terms = [entry for plugin, entry in plugins if isinstance(plugin, stages.HoldsRoom)]
        self.order_terms = [entry for plugin, entry in plugins if plugin in self._job_orders]
        self.rankers: list[stages.Outranks] = _serving(plugins, stages.Outranks, "Preemptable")
        self.against_preempt: list[stages.Protects] = _serving(plugins, stages.Protects, "Preemptable")
        self.against_reclaim: list[stages.Protects] = _serving(plugins, stages.Protects, "Reclaimable")
        self.preemption_limits: list[stages.LimitsPreemption] = _serving(
            plugins, stages.LimitsPreemption, "Preemptable"
        )
        self.against_preempt += [each.budgets for each in self.preemption_limits]
        self.against_shuffle: list[stages.Protects] = _serving(plugins, stages.Protects)
        self.against_shuffle += [each.budgets for each in _serving(plugins, stages.LimitsPreemption)]
        self.timekeepers: list[stages.KeepsTime] = _serving(own, stages.KeepsTime)
        shuffling = own if Action.SHUFFLE in self.actions else []
        self.shufflers: list[stages.Shuffles] = _serving(shuffling, stages.Shuffles, "Victim")
        self.metrics: MetricsSource | None = base.metrics if base else configuration.metrics
        self.load_readers = [plugin.name for plugin, _ in own if plugin.reads_loads]
        self.problems += self._unmet_needs(configuration, base)

    def missing(self, gang: Gang) -> int:
        return gang.missing if self.gangs else 0

    def partly_placed(self, gang: Gang) -> bool:
        return bool(gang.placed and self.missing(gang) and gang.count(STAYING))

    def surplus(self, gang: Gang) -> int:
        """How many pods the gang can lose and go on. One that never was whole has nothing to keep."""
        if not self.gangs or (not gang.was_whole and gang.missing):
            return gang.count(STAYING)
        return max(gang.ready - gang.min_member, 0)

    def shortfall(
        self, queue: QuotaQueue, need: Resources, shielded: Resources, when: When
    ) -> Shortfall | None:
        return (
            self.quota.shortfall(queue, need, shielded, when)
            if self.quota and self.limits_placement
            else None
        )

    def ledger_shortfall(self, tasks: Sequence[Task]) -> Shortfall | None:
        return self._ledgers.shortfall(tasks) if self.quota and self.limits_placement else None

    def quota_rejection(self, gang: Gang, tasks: Sequence[Task], when: When) -> Rejection | None:
        queue, needs = tasks[0].queue, quota_need(gang, tasks)
        if not self.quota:
            return None
        if not (shortfall := self.shortfall(queue, *needs, when)):
            shortfall = self.ledger_shortfall(tasks)
            return quota_rejection(self.quota.name, shortfall) if shortfall else None
        subject = shortfall.subject

        def persists() -> bool:
            still = self.shortfall(queue, *needs, When.SOON)
            return still is not None and still.subject == subject

        return quota_rejection(self.quota.name, shortfall, persists)

    def job_key(self, gang: Gang) -> Rank:
        """The order among the jobs of one namespace in one queue."""
        keys = [key(gang) for key in self._job_keys]
        return (not self.partly_placed(gang), *keys, gang.metadata.created, gang.key)

    def full_job_key(self, gang: Gang) -> Rank:
        """The order among all jobs of one queue."""
        keys = [
            each.job_key(gang)
            if hasattr(each, "job_key")
            else each.namespace_key(gang.queue, gang.namespace, gang.admitted)
            for each in self._job_orders
        ]
        return (not self.partly_placed(gang), *keys, gang.metadata.created, gang.key)

    def task_key(self, task: Task) -> Rank:
        return (task.shape.best_effort, *[each.task_key(task) for each in self._task_orders], task.order)

    def _build(self, entry: PluginEntry, state: State, base: "Policy | None") -> Listed | None:
        plugin, problems = build_plugin(entry, state, in_named_policy=base is not None)
        self.problems += problems
        return (plugin, entry) if plugin else None

    def _unmet_needs(self, configuration: Configuration, base: "Policy | None") -> Iterator[str]:
        for name in () if self.metrics else self.load_readers:
            yield f"plugin {name} has no effect without the key metrics in the global configuration"
        if Rescheduling.name in self.load_readers and Action.SHUFFLE not in self.actions:
            yield f"plugin {Rescheduling.name} has no effect without the action shuffle"
        if base and configuration.metrics:
            yield "key metrics counts only in the global configuration"
        if base and Action.SHUFFLE in self.actions and Action.SHUFFLE not in base.actions:
            yield "action shuffle counts only in the global configuration"

    def _allows_whole_gangs(
        self, action: Action, configuration: Configuration, base: "Policy | None"
    ) -> bool:
        arguments = Arguments(configuration.action_arguments.get(action, {}))
        arguments.without_effect(_IDLE_ACTION_ARGUMENTS)
        allowed = base.whole_gangs[action] if base and configuration.actions is None else True
        if action in (Action.GANG_PREEMPT, Action.GANG_RECLAIM, Action.SHUFFLE):
            allowed = arguments.flag("allowWholeBundle", allowed)
        self.problems += [f"action {action}: {problem}" for problem in arguments.problems]
        return allowed


def quota_need(gang: Gang, tasks: Sequence[Task], gpu_model: str = "") -> tuple[Resources, Resources]:
    """What placing the tasks adds to their queue's use, and to its shielded use."""
    shielded = tasks if gang.unevictable else [task for task in tasks if task.shielded]
    need = charges([task for task in tasks if not task.reserves], gpu_model)
    return need, charges(shielded, gpu_model) if shielded else {}


def _serving(plugins: list[Listed], stage: Any, switch: str = "") -> list[Any]:
    for plugin, _ in plugins:
        if (type(plugin), stage) not in _SERVES:
            _SERVES[type(plugin), stage] = isinstance(plugin, stage)
    return [p for p, entry in plugins if _SERVES[type(p), stage] and entry.switches.get(switch, True)]
