"""Builds a plugin from its entry in a configuration, and says what of the entry does not count."""

from collections.abc import Iterator

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.configuration import PluginEntry
from volcano_core.engine.config.stages import Plugin
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins import admission, devices, installed, ordering, packing, protection, quota
from volcano_core.engine.plugins.extender import Extender
from volcano_core.engine.plugins.fairshare import FairShare
from volcano_core.engine.plugins.group_affinity import GroupTopologyAffinity
from volcano_core.engine.plugins.network_topology import NetworkTopologyAware
from volcano_core.engine.plugins.nodegroup import NodeGroup
from volcano_core.engine.plugins.nodeorder import NodeOrder
from volcano_core.engine.plugins.predicates import Predicates
from volcano_core.engine.plugins.rescheduling import Rescheduling
from volcano_core.engine.plugins.reservation import Reservations
from volcano_core.engine.plugins.resource_strategy import ResourceStrategyFit
from volcano_core.engine.plugins.task_topology import TaskTopology
from volcano_core.engine.plugins.tdm import TimeDivision
from volcano_core.engine.plugins.usage import Usage

_PLUGINS: list[type[Plugin]] = [
    admission.Overcommit,
    admission.ResourceQuotas,
    devices.DeviceShare,
    devices.NumaAware,
    Extender,
    FairShare,
    GroupTopologyAffinity,
    NetworkTopologyAware,
    NodeGroup,
    NodeOrder,
    ordering.Drf,
    ordering.GangPlugin,
    ordering.Priority,
    ordering.Sla,
    packing.Binpack,
    packing.GpuPlacement,
    Predicates,
    protection.Conformance,
    protection.Cooldown,
    protection.DisruptionBudgets,
    quota.CapacityPlugin,
    quota.ProportionPlugin,
    quota.SharingPlugin,
    Rescheduling,
    Reservations,
    ResourceStrategyFit,
    TaskTopology,
    TimeDivision,
    Usage,
]
_BY_NAME = {plugin.name: plugin for plugin in _PLUGINS}

_SWITCHES = (
    "JobOrder", "TaskOrder", "QueueOrder", "JobReady", "JobEnqueued", "Predicate", "NodeOrder", "Preemptable",
    "Reclaimable", "Allocatable", "Hierarchy", "HyperNodeOrder", "HyperNodeGradient", "Victim",
)  # fmt: skip
# Volcano's other switches belong to stages that this engine does not leave to plugins.
_FIXED_SWITCHES = (
    "JobPipelined", "JobStarving", "Preemptive", "BestNode", "TargetJob", "ReservedNodes",
    "Overused", "SubJobReady", "SubJobPipelined", "SubJobOrder",
    "ClusterOrder",
)  # fmt: skip
# Neither plugin has a say in eviction. Turning `Preemptable` off, as Volcano's Helm chart does, says as much.
_IDLE_SWITCHES = {
    "gang": [("Preemptable", True), ("Reclaimable", True), ("Reclaimable", False)],
    "drf": [("Preemptable", True)],
    "deviceshare": [("Predicate", False)],  # A pod on a node with no card for it could never start.
}
_IDLE_ARGUMENTS = {
    "capacity": ("capacity.DynamicResourceAllocationEnable", "capacity.DRAConsumableCapacityEnable"),
    "predicates": (
        "predicate.CacheEnable",
        "volumebinding.shape", "volumebinding.weight", "dynamicresources.filterTimeoutSeconds",
    ),
}  # fmt: skip


def build_plugin(
    entry: PluginEntry, state: State, *, in_named_policy: bool
) -> tuple[Plugin | None, list[str]]:
    try:
        return _build(entry, state, in_named_policy)
    except installed.LoadError as error:
        return None, [f"plugin {entry.name} is not loaded: {error}"]


def _build(entry: PluginEntry, state: State, in_named_policy: bool) -> tuple[Plugin | None, list[str]]:
    name, hierarchy = entry.name, entry.switches.get("Hierarchy", False)
    kind, problems = _BY_NAME.get(name) or installed.find(name), list(_switch_problems(entry))
    if kind is None:
        return None, [f"unknown plugin {name}"]
    if in_named_policy and kind.cluster_wide:
        return None, [f"plugin {name} counts only in the global configuration"]
    if kind is ordering.Drf and hierarchy:
        if in_named_policy:
            problems.append("enableHierarchy counts only in the global configuration")
        else:
            kind = quota.HierarchicalDrfPlugin
    arguments = Arguments(entry.arguments, switches=entry.switches, in_named_policy=in_named_policy)
    plugin = kind(state, arguments)
    arguments.without_effect(_IDLE_ARGUMENTS.get(name, ()))
    return plugin, [f"plugin {name}: {problem}" for problem in sorted(problems + arguments.problems)]


def _switch_problems(entry: PluginEntry) -> Iterator[str]:
    for switch, on in entry.switches.items():
        if (entry.name, switch) == (Extender.name, "Overused"):
            continue
        if switch not in _SWITCHES + _FIXED_SWITCHES:
            yield f"unknown key enable{switch}"
        elif (switch, on) in _IDLE_SWITCHES.get(entry.name, ()) or (switch in _FIXED_SWITCHES and not on):
            yield f"enable{switch}: {str(on).lower()} has no effect"
