"""The HyperNodes that the scheduler has seen, and the fabric that they make of its nodes."""

from volcano_core.engine.model.nodes import NodeTable
from volcano_core.engine.topology.layout import Layout
from volcano_core.objects.fabric import Fabric, NodeLabels, build_fabric
from volcano_core.objects.hypernodes import HyperNode


class Network:
    def __init__(self, table: NodeTable) -> None:
        self.fabric = Fabric()
        self.outdated = False
        self._hypernodes: dict[str, HyperNode] = {}
        self._labels: NodeLabels = {}
        self._table = table
        self._layout: Layout | None = None

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout(self.fabric, self._table)
        return self._layout

    def observe(self, hypernode: HyperNode, deleted: bool) -> None:
        old = self._hypernodes.pop(hypernode.metadata.name, None)
        if not deleted:
            self._hypernodes[hypernode.metadata.name] = hypernode
        self.outdated |= deleted or old is None or old.spec != hypernode.spec

    def catch_up(self, table: NodeTable) -> bool:
        """Whether the fabric has changed."""
        if table is self._table and not self.outdated:
            return False
        nodes = table.nodes if self._hypernodes else ()
        labels = {each.name: each.node.metadata.labels for each in nodes if each.node}
        old = self.fabric
        if self.outdated or labels != self._labels:
            self.fabric = build_fabric(self._hypernodes.values(), labels)
        self._table, self._labels, self._layout, self.outdated = table, labels, None, False
        return self.fabric is not old and self.fabric != old
