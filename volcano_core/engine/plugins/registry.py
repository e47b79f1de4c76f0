from volcano_core.engine.configuration import PluginEntry
from volcano_core.engine.plugins import admission, ordering, packing, protection, quota
from volcano_core.engine.plugins.fairshare import FairShare
from volcano_core.engine.plugins.nodegroup import NodeGroup
from volcano_core.engine.plugins.nodeorder import NodeOrder
from volcano_core.engine.plugins.predicates import Predicates
from volcano_core.engine.stages import Plugin

_PLUGINS: list[type[Plugin]] = [
    admission.Overcommit,
    admission.ResourceQuotas,
    FairShare,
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
]
_BY_NAME = {plugin.name: plugin for plugin in _PLUGINS}


def plugin_class(entry: PluginEntry) -> type[Plugin] | None:
    if entry.name == "drf" and entry.switches.get("Hierarchy"):
        return quota.HierarchicalDrfPlugin
    return _BY_NAME.get(entry.name)
