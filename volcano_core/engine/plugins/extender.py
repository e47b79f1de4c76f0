"""Brings what an extender has said to bear on filters and scores. `engine.extender` does the asking."""

from collections.abc import Iterable, Iterator

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference, Verdict
from volcano_core.engine.extender.cases import Case, kind
from volcano_core.engine.extender.desk import Desk
from volcano_core.engine.extender.settings import NAME, read_settings
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.state import State


class Extender(Plugin):
    name = NAME
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._settings = read_settings(arguments)
        self._desk: Desk | None = None

    def open_desk(self) -> Desk:
        """What is under way outlasts a change to the rest of the configuration."""
        old = self.state.extender
        desk = self._desk = (
            old if old and old.settings == self._settings else Desk(self.state, self._settings)
        )
        self.state.observers.append(desk.count)
        return desk

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        return case.verdicts(task, self.state.table) if (case := self._case(task)) else ()

    def preferences(self, task: Task) -> Iterator[Preference]:
        opinion = (case := self._case(task)) and case.opinions.get(kind(task))
        if opinion and (points := opinion.arrays(self.state.table)[1]) is not None:
            yield Preference(points, 0.01)

    def _case(self, task: Task) -> Case | None:
        desk = self.state.extender
        return desk.cases.get(task.gang) if desk and desk is self._desk and task.gang else None
