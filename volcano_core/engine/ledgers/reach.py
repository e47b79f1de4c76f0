"""The nodes from which a device or a volume can be used."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from volcano_core.engine.model.nodes import NODE_NAME, Mask, NodeState, NodeTable
from volcano_core.engine.model.state import State
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.pods import NodeSelector
from volcano_core.objects.selectors import Clause, Selector, clauses, matches

Reach = tuple[Selector, ...]  # A node must match any one.
EVERYWHERE: Reach = ((),)

_T = TypeVar("_T")
_NODES = 20_000  # Remembered at most, since those that have gone are not announced.


def only(node: str) -> Reach:
    return ((Clause(NODE_NAME, "In", frozenset([node])),),)


def selected_by(selector: NodeSelector | None) -> Reach:
    if selector is None:
        return EVERYWHERE
    terms = (clauses({}, term.match_fields + term.match_expressions) for term in selector.node_selector_terms)
    return tuple(filter(None, terms))


def covers(reach: Reach, node: NodeState) -> bool:
    return reach == EVERYWHERE or any(matches(selector, _labels(node)) for selector in reach)


def beyond(reach: Reach, table: NodeTable) -> Mask:
    outside = np.ones(len(table), bool)
    for selector in reach:
        outside &= ~table.matching(selector)
    return outside


def nodes_within(reach: Reach, state: State) -> Iterable[NodeState]:
    """Lazy, since often nobody is listening."""
    if len(reach) == 1 and reach[0] and (first := reach[0][0]).key == NODE_NAME and first.operator == "In":
        yield from filter(None, map(state.nodes.get, first.values))
    else:
        yield from map(state.table.nodes.__getitem__, np.flatnonzero(~beyond(reach, state.table)).tolist())


class ByReach(Generic[_T]):
    """Things, found from a node by a label that their reach insists on."""

    def __init__(self) -> None:
        self.groups: dict[Reach, dict[Hashable, _T]] = {}
        self._by_label: dict[tuple[str, str] | None, dict[Reach, None]] = {}
        self._near: dict[str, tuple[Node | None, list[dict[Hashable, _T]]]] = {}

    def add(self, reach: Reach, key: Hashable, thing: _T) -> None:
        if reach not in self.groups:
            self.groups[reach] = {}
            self._near.clear()
            for label in _anchors(reach):
                self._by_label.setdefault(label, {})[reach] = None
        self.groups[reach][key] = thing

    def remove(self, reach: Reach, key: Hashable) -> None:
        del self.groups[reach][key]
        if not self.groups[reach]:
            del self.groups[reach]
            self._near.clear()
            for label in _anchors(reach):
                del self._by_label[label][reach]
                if not self._by_label[label]:
                    del self._by_label[label]

    def near(self, node: NodeState) -> list[dict[Hashable, _T]]:
        """The groups that it reaches."""
        known = self._near.get(node.name)
        if known is None or known[0] is not node.node:
            if len(self._near) >= _NODES:
                self._near.clear()
            labels = _labels(node)
            found = {r: None for label in (None, *labels.items()) for r in self._by_label.get(label, ())}
            groups = [self.groups[r] for r in found if any(matches(selector, labels) for selector in r)]
            known = self._near[node.name] = node.node, groups
        return known[1]


def _labels(node: NodeState) -> dict[str, str]:
    return (node.node.metadata.labels if node.node else {}) | {NODE_NAME: node.name}


def _anchors(reach: Reach) -> set[tuple[str, str] | None]:
    found: set[tuple[str, str] | None] = set()
    for selector in reach:
        anchor = next((clause for clause in selector if clause.operator == "In"), None)
        found.update([(anchor.key, value) for value in anchor.values] if anchor else [None])
    return found
