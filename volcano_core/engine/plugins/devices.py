"""The switches of the ledgers for shared cards and for NUMA nodes."""

from volcano_core.engine.cards.ledger import LEAST_WASTE, SharedCards, Sharing
from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin
from volcano_core.engine.ledgers.numa import Alignment, NumaNodes
from volcano_core.engine.model.state import State

_POLICIES = ("binpack", "spread", LEAST_WASTE)


class DeviceShare(Plugin):
    name = "deviceshare"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        if (policy := arguments.text("deviceshare.SchedulePolicy")) not in ("", *_POLICIES):
            arguments.reject("deviceshare.SchedulePolicy", f"must be one of {', '.join(_POLICIES)}")
            policy = ""
        if arguments.flag("deviceshare.AscendMindClusterVNPUEnable", False):
            arguments.reject("deviceshare.AscendMindClusterVNPUEnable", "is not supported")
        state.ledgers.of(SharedCards).settings = Sharing(
            gpu_memory=arguments.flag("deviceshare.GPUSharingEnable", False),
            gpu_number=arguments.flag("deviceshare.GPUNumberEnable", False),
            vgpu=arguments.flag("deviceshare.VGPUEnable", False),
            ascend=arguments.flag("deviceshare.AscendHAMiVNPUEnable", False),
            locks=arguments.flag("deviceshare.NodeLockEnable", False),
            policy=policy,
            weight=arguments.number("deviceshare.ScheduleWeight", 0) * arguments.scores,
            config_map=(
                arguments.text("deviceshare.KnownGeometriesCMNamespace", "kube-system"),
                arguments.text("deviceshare.KnownGeometriesCMName", "volcano-vgpu-device-config"),
            ),
            exclusive=tuple(filter(None, arguments.label_sets("deviceshare.GPUExclusiveRules"))),
        )


class NumaAware(Plugin):
    name = "numa-aware"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        weight = arguments.number("weight", 1) * arguments.scores
        state.ledgers.of(NumaNodes).settings = Alignment(arguments.filters, weight)
