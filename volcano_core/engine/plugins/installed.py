"""Plugins of other Python packages. They see copies of the state, and a fault stops only the job at hand."""

import math
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference, Verdict, Vote
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import Scores, When
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.public import Nodes, SchedulerPlugin
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.quota.tree import QuotaQueue

ENTRY_POINTS = "volcano_web.plugins"

_T = TypeVar("_T")
_FAULTS = (Exception, SystemExit)


class LoadError(Exception):
    pass


class Installed(Plugin):
    factory: ClassVar[type[SchedulerPlugin]]

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self.faults: dict[str, str] = {}  # The latest of each method.
        self._failed = f"the scheduler's plugin {self.name} failed on it"
        try:
            self._plugin = self.factory(arguments)
        except _FAULTS as error:
            raise LoadError(_described(error)) from error

    def _call(self, method: str, read: Callable[[Any], _T], otherwise: _T, *given: object) -> _T:
        try:
            return read(getattr(self._plugin, method)(*given))
        except _FAULTS as error:
            self.faults[method] = f"plugin {self.name}: {method} raised {_described(error)}"
            return otherwise


class _Orders(Installed):
    def job_key(self, gang: Gang) -> float:
        return self._call("order", _finite, 0.0, gang.group) if gang.group else 0.0


class _Admits(Installed):
    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        reason = self._call("admit", _reason, self._failed, gang.group)
        return Rejection(self.name, reason) if reason else Vote.ABSTAIN


class _Filters(Installed):
    def filter_for_task(self, task: Task, when: When) -> list[Verdict]:
        nodes = Nodes(self.state.table, when)

        def verdicts(refusals: dict[str, Any] | None) -> list[Verdict]:
            wakes = (Change.ALONE, Change.ANY_ROOM, Change.USE) if nodes.read_use else (Change.ALONE,)
            return [
                Verdict(np.broadcast_to(np.asarray(refused, bool), len(nodes)), _reason(reason), wakes)
                for reason, refused in (refusals or {}).items()
            ]

        failed = verdicts({f"a fault of the scheduler's plugin {self.name}": True})
        return self._call("filter", verdicts, failed, task.pod, nodes)


class _Scores(Installed):
    def preferences(self, task: Task) -> Iterator[Preference]:
        nodes = Nodes(self.state.table, When.SOON)

        def checked(points: Any) -> Scores | None:
            if points is None:
                return None
            return np.broadcast_to(np.asarray_chkfinite(points, np.float64), len(nodes))

        if (points := self._call("score", checked, None, task.pod, nodes)) is not None:
            yield Preference(points, 0.01)


class _Protects(Installed):
    shield = False

    def protects(self, victim: Task) -> Rejection | None:
        reason = self._call("protect", _reason, self._failed, victim.pod)
        return Rejection("evict", reason) if reason else None


_STAGES = {"order": _Orders, "admit": _Admits, "filter": _Filters, "score": _Scores, "protect": _Protects}


def find(name: str) -> type[Installed] | None:
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINTS, name=name):
        try:
            return _adapted(name, entry_point.load())
        except _FAULTS as error:
            raise LoadError(_described(error)) from error
    return None


@cache
def _adapted(name: str, factory: type[SchedulerPlugin]) -> type[Installed]:
    stages = tuple(stage for method, stage in _STAGES.items() if hasattr(factory, method))
    if not (issubclass(factory, SchedulerPlugin) and stages):
        raise TypeError(f"it must be a SchedulerPlugin with one of the methods {', '.join(_STAGES)}")
    return type(factory.__name__, stages, {"name": name, "factory": factory})


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("the result must be a finite number")
    return float(value)


def _reason(value: object) -> str:
    if not isinstance(value, str | None):
        raise TypeError("a reason must be text")
    return value or ""


def _described(error: BaseException) -> str:
    """With the line, since a preview's process must not log."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    ours = last.filename == __file__ or last.filename.startswith("<")
    where = "" if ours else f" ({last.filename.rpartition('/')[2]}, line {last.lineno})"
    return f"{type(error).__name__}: {str(error)[:200]}{where}"
