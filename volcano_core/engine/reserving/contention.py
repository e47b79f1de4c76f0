"""What a gang needs of a node that is no amount: devices, host ports and distance from other pods."""

from collections.abc import Sequence

from volcano_core.engine.model.census import Census
from volcano_core.engine.model.gangs import Task

_DEVICE_LEDGERS = frozenset(["deviceshare", "dynamicresources"])


class Contention:
    def __init__(self, census: Census, tasks: Sequence[Task]) -> None:
        self._census = census
        self._samples = {(task.shape, task.role): task for task in tasks}.values()
        shapes = {task.shape for task in self._samples}
        self.ledgers = {each for shape in shapes for each in shape.needs if each.name in _DEVICE_LEDGERS}
        self._ports = {(each.protocol, each.port) for shape in shapes for each in shape.relations.ports}
        self._avoided = {term.selection for shape in shapes for term in shape.relations.apart}

    def includes(self, task: Task) -> bool:
        """Whether the task might keep the gang off a node that has the amounts for both."""
        relations, selects = task.shape.relations, self._census.selects
        return (
            not self.ledgers.isdisjoint(task.shape.needs)
            or any((each.protocol, each.port) in self._ports for each in relations.ports)
            or any(selects(selection, task) for selection in self._avoided)
            or any(selects(term.selection, own) for term in relations.apart for own in self._samples)
        )
