"""Kubernetes' filters. Resource fit is not among them: the engine always checks it."""

from collections.abc import Iterator

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Verdict
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import CORDON, When
from volcano_core.engine.model.shapes import UNRELATED, Constraints
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins import node_rules, pod_rules
from volcano_core.engine.volumes.ledger import Volumes, VolumeSettings


class Predicates(Plugin):
    name = "predicates"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._node_affinity = arguments.flag("predicate.NodeAffinityEnable", True)
        self._taints = arguments.flag("predicate.TaintTolerationEnable", True)
        self._ports = arguments.flag("predicate.NodePortsEnable", True)
        self._pod_affinity = arguments.flag("predicate.PodAffinityEnable", True)
        self._spread = arguments.flag("predicate.PodTopologySpreadEnable", True)
        if not arguments.flag("predicate.DynamicResourceAllocationEnable", True):
            arguments.note("argument predicate.DynamicResourceAllocationEnable: false has no effect")
        settings = VolumeSettings(
            arguments.flag("predicate.VolumeBindingEnable", True),
            arguments.flag("predicate.VolumeZoneEnable", True),
            arguments.flag("predicate.NodeVolumeLimitsEnable", True),
            arguments.number("volumebinding.bindTimeoutSeconds", VolumeSettings().bind_seconds, at_least=1),
        )
        if not arguments.in_named_policy:
            state.ledgers.of(Volumes).settings = settings
        elif settings != VolumeSettings():
            arguments.note("the volume arguments count only in the global configuration")

    def filter_nodes(self, constraints: Constraints) -> Iterator[Verdict]:
        table = self.state.table
        barred = node_rules.barring_taints(table, constraints)
        if CORDON.key in barred:
            yield Verdict(barred[CORDON.key], "node(s) were unschedulable")
        if self._node_affinity:
            yield Verdict(
                ~node_rules.affine(table, constraints), "node(s) didn't match Pod's node affinity/selector"
            )
        if self._taints:
            for key, nodes in sorted(barred.items()):
                yield Verdict(nodes, f"node(s) had untolerated taint {key}")

    def filter_for_task(self, task: Task, when: When) -> Iterator[Verdict]:
        if task.shape.relations is UNRELATED and not self.state.census.has_terms:
            return
        if self._ports:
            yield from pod_rules.free_ports(self.state, task, when)
        if self._pod_affinity:
            yield from pod_rules.required_affinity(self.state, task, when)
        if self._spread:
            yield from pod_rules.required_spread(self.state, task)
