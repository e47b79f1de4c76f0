"""Counts, per node, of the placed pods that other pods care about."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

import numpy as np

from volcano_core.engine.model.gangs import LEAVING, Task
from volcano_core.engine.model.nodes import NodeState, NodeTable, Scores, When
from volcano_core.engine.model.shapes import UNRELATED, HostPort, Selection, Term
from volcano_core.objects.selectors import NOTHING, Clause, matches

# The pods that a Selection matches, that carry a Term, or that take a HostPort.
Subject = Selection | Term | HostPort
ANY_ADDRESS = "*"  # As a HostPort's address: pods that take the port on whichever address.

_MAX_ARRAYS = 512
_MAX_LABEL_KEYS = 16
_S = TypeVar("_S", Selection, Term)


class Census:
    def __init__(self, nodes: Mapping[str, NodeState]) -> None:
        self.namespace_labels: dict[str, dict[str, str]] = {}
        self._nodes = nodes
        self._selections: _Index[Selection] = _Index()
        self._terms: _Index[Term] = _Index()
        self._tallies: dict[tuple[Subject, bool], Counter[NodeState]] = {}  # By whether they are leaving.
        self._arrays: dict[tuple[Subject, bool], Scores] = {}
        self._placed_by_label: dict[str, dict[str, set[Task]]] = {}  # For the keys that selectors use.

    def enrol(self, task: Task) -> None:
        """Starts counting the pods that a task asks about."""
        for selection in _asked(task):
            if self._selections.add(selection, selection):
                self._recount(selection)
        for term in _carried(task):
            self._terms.add(term, term.selection)

    def withdraw(self, task: Task) -> None:
        for selection in _asked(task):
            if self._selections.remove(selection, selection):
                self._forget(selection)
        for term in _carried(task):
            self._terms.remove(term, term.selection)

    def relabel(self, namespace: str, labels: dict[str, str]) -> list[Selection]:
        """Returns the selections that may now match other pods."""
        if self.namespace_labels.get(namespace, {}) == labels:
            return []
        self.namespace_labels[namespace] = labels
        if not labels:
            del self.namespace_labels[namespace]
        affected = [
            s for s in self._selections.users if any(f.namespace_selector != NOTHING for f in s.filters)
        ]
        for selection in affected:
            self._recount(selection)
        return affected

    def count(self, task: Task, node: NodeState, change: int) -> None:
        for subject in self.subjects(task):
            self._add(subject, task, node, change)
        for key, by_value in self._placed_by_label.items():
            if (value := task.pod.metadata.labels.get(key)) is not None:
                if change > 0:
                    by_value.setdefault(value, set()).add(task)
                else:
                    by_value[value].remove(task)
                    if not by_value[value]:
                        del by_value[value]

    def subjects(self, task: Task) -> list[Subject]:
        """Every count that includes this task once it is placed."""
        found: list[Subject] = []
        if self._selections.users:
            found += (each for each in self._selections.near(task) if self.selects(each, task))
        if task.shape.relations is not UNRELATED:
            found += _carried(task)
            for port in task.shape.relations.ports:
                found += (port, port._replace(address=ANY_ADDRESS))
        return found

    def kind(self, task: Task) -> Hashable:
        """Equal for tasks that can take each other's place: their shape, and the labels that matter."""
        return (task.shape, frozenset(self.subjects(task))) if self._selections.users else task.shape

    @property
    def has_terms(self) -> bool:
        return bool(self._terms.users)

    def terms_about(self, task: Task) -> list[Term]:
        """Other pods' terms that select this task."""
        if not self._terms.users:
            return []
        return [term for term in self._terms.near(task) if self.selects(term.selection, task)]

    def selects(self, selection: Selection, task: Task) -> bool:
        metadata = task.pod.metadata
        return all(
            matches(selector, metadata.labels)
            and (
                metadata.namespace in named
                or matches(others, self.namespace_labels.get(metadata.namespace, {}))
            )
            for selector, named, others in selection.filters
        )

    def per_node(self, subject: Subject, table: NodeTable, when: When) -> Scores | None:
        """None if there are no such pods. The array is not the caller's to change."""
        staying = self._array((subject, False), table)
        leaving = self._array((subject, True), table) if when is When.NOW else None
        return leaving if staying is None else staying if leaving is None else staying + leaving

    def drop_arrays(self) -> None:
        self._arrays.clear()

    def _array(self, key: tuple[Subject, bool], table: NodeTable) -> Scores | None:
        if key not in self._tallies:
            return None
        if key not in self._arrays:
            if len(self._arrays) >= _MAX_ARRAYS:
                self._arrays.clear()
            array = self._arrays[key] = np.zeros(len(table))
            for node, count in self._tallies[key].items():
                if node.row >= 0:
                    array[node.row] = count
        return self._arrays[key]

    def _add(self, subject: Subject, task: Task, node: NodeState, change: int) -> None:
        key = (subject, task.status in LEAVING)
        tally = self._tallies.setdefault(key, Counter())
        tally[node] += change
        if node.row >= 0 and key in self._arrays:
            self._arrays[key][node.row] += change
        if not tally[node]:
            del tally[node]
            if not tally:
                del self._tallies[key]

    def _forget(self, selection: Selection) -> None:
        for leaving in (False, True):
            self._tallies.pop((selection, leaving), None)
            self._arrays.pop((selection, leaving), None)

    def _recount(self, selection: Selection) -> None:
        self._forget(selection)
        candidates: Iterable[Task] = self._placed()
        if anchor := _anchor(selection):
            if anchor.key not in self._placed_by_label:
                if len(self._placed_by_label) >= _MAX_LABEL_KEYS:
                    self._placed_by_label.clear()  # Each key slows every placement, and users choose them.
                by_value = self._placed_by_label[anchor.key] = {}
                for task in candidates:
                    if (value := task.pod.metadata.labels.get(anchor.key)) is not None:
                        by_value.setdefault(value, set()).add(task)
            candidates = [
                t for value in anchor.values for t in self._placed_by_label[anchor.key].get(value, ())
            ]
        for task in candidates:
            if task.node and self.selects(selection, task):
                self._add(selection, task, task.node, 1)

    def _placed(self) -> Iterator[Task]:
        return (task for node in self._nodes.values() for task in node.tasks.values())


class _Index(Generic[_S]):
    """Entries in use, found by a label that their selection insists on, so that a pod meets few of them."""

    def __init__(self) -> None:
        self.users: Counter[_S] = Counter()
        self._by_label: dict[tuple[str, str] | None, dict[_S, None]] = {}

    def add(self, entry: _S, selection: Selection) -> bool:
        self.users[entry] += 1
        if self.users[entry] > 1:
            return False
        for label in self._labels(selection):
            self._by_label.setdefault(label, {})[entry] = None
        return True

    def remove(self, entry: _S, selection: Selection) -> bool:
        self.users[entry] -= 1
        if self.users[entry]:
            return False
        del self.users[entry]
        for label in self._labels(selection):
            del self._by_label[label][entry]
            if not self._by_label[label]:
                del self._by_label[label]
        return True

    def near(self, task: Task) -> Iterator[_S]:
        for label in (None, *task.pod.metadata.labels.items()):
            yield from self._by_label.get(label, ())

    @staticmethod
    def _labels(selection: Selection) -> list[tuple[str, str] | None]:
        anchor = _anchor(selection)
        return [(anchor.key, value) for value in anchor.values] if anchor else [None]


def _anchor(selection: Selection) -> Clause | None:
    return next((c for each in selection.filters for c in each.selector if c.operator == "In"), None)


def _carried(task: Task) -> tuple[Term, ...]:
    """The terms that bear on other pods too. A required affinity binds only its owner."""
    return task.shape.relations.apart + task.shape.relations.preferences


def _asked(task: Task) -> list[Selection]:
    relations = task.shape.relations
    terms = relations.together + _carried(task)
    return [term.selection for term in terms] + [spread.selection for spread in relations.spreads]
