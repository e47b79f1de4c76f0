"""The nodes of the gangs that others keep apart from. Nothing is kept until some gang has such a rule."""

from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.shapes import PodFilter
from volcano_core.engine.waiting.rejections import Change
from volcano_core.objects.meta import Key
from volcano_core.objects.selectors import NOTHING, matches

Label = tuple[str, str] | None  # Every gang has None.


class Vacated(NamedTuple):
    """A gang left a node, or lost a label."""

    label: Label


class _Peer(NamedTuple):
    revision: int
    labels: Mapping[str, str]
    nodes: set[NodeState]


class Peers:
    def __init__(self, gangs: Mapping[Key, Gang], namespace_labels: Mapping[str, Mapping[str, str]]) -> None:
        self._gangs = gangs
        self._namespace_labels = namespace_labels
        self._asked = False
        self._known: dict[Gang, _Peer] = {}
        self._by_label: dict[Label, set[Gang]] = {}
        self.version = 0  # Rises whenever an answer may have changed.

    def nodes(self, peers: PodFilter, but: Gang) -> set[NodeState]:
        selector, named, others = peers
        found: set[NodeState] = set()
        for label in _labels(peers):
            for gang in self._by_label.get(label, ()):
                if (
                    gang is not but
                    and matches(selector, self._known[gang].labels)
                    and (
                        gang.namespace in named
                        or matches(others, self._namespace_labels.get(gang.namespace, {}))
                    )
                ):
                    known = self._known[gang]  # A trial may have moved its pods since.
                    found |= known.nodes if known.revision == gang.revision else _nodes(gang)
        return found

    def update(self, changed: Collection[Gang]) -> list[Vacated]:
        """Not during a trial."""
        if not self._asked and any(gang.site and gang.site.rules.averse for gang in changed):
            self._asked, changed = True, self._gangs.values()
        signals: list[Vacated] = []
        for gang in changed if self._asked else ():
            old = self._known.get(gang)
            if old.revision == gang.revision if old else not gang.placed:
                continue
            nodes = _nodes(gang)
            new = self._known[gang] = _Peer(gang.revision, gang.metadata.labels, nodes)
            if old and old[1:] == new[1:]:
                continue
            self.version += 1
            if old:
                labels: list[Label] = [None, *old.labels.items()]
                if old.labels != new.labels or not old.nodes <= nodes:
                    signals += map(Vacated, labels)
                for label in labels:
                    self._by_label[label].remove(gang)
                    if not self._by_label[label]:
                        del self._by_label[label]
            if nodes:
                for label in (None, *new.labels.items()):
                    self._by_label.setdefault(label, set()).add(gang)
            else:
                self._known.pop(gang)
        return signals

    def namespace_relabelled(self) -> list[Change]:
        self.version += 1
        return [Change.NAMESPACES] if self._asked else []


def signals_about(peers: PodFilter) -> tuple[Hashable, ...]:
    """What could leave the peers on fewer nodes."""
    return (
        *map(Vacated, _labels(peers)),
        *([Change.NAMESPACES] if peers.namespace_selector != NOTHING else []),
    )


def _nodes(gang: Gang) -> set[NodeState]:
    return {task.node for task in gang.tasks.values() if task.allocated and task.node}


def _labels(peers: PodFilter) -> list[Label]:
    """Each of the peers has one of these."""
    listing = next((clause for clause in peers.selector if clause.operator == "In"), None)
    return [(listing.key, value) for value in listing.values] if listing else [None]
