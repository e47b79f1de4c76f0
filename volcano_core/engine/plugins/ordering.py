"""Plugins that say which job goes first."""

import math

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Vote
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.state import State
from volcano_core.objects.durations import parse_duration
from volcano_core.quota.tree import QuotaQueue

_WAITING_TIME = "sla-waiting-time"


class Priority(Plugin):
    name = "priority"

    def job_key(self, gang: Gang) -> int:
        return -gang.priority

    def task_key(self, task: Task) -> int:
        return -task.priority

    def outranks(self, claimant: Gang, victim: Gang) -> bool:
        return claimant.priority > victim.priority


class GangPlugin(Plugin):
    """Its presence makes the engine place a group's minimum all together or not at all."""

    name = "gang"

    def job_key(self, gang: Gang) -> bool:
        return not gang.missing


class Drf(Plugin):
    name = "drf"

    def job_key(self, gang: Gang) -> float:
        return self.state.share_of_cluster(gang.allocated) if gang.allocated else 0.0


class Sla(Plugin):
    """Serves jobs by their deadline to start, and lets an overdue one in and collect room."""

    name = "sla"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        written = arguments.text(_WAITING_TIME)
        self._waiting_time = _positive_duration(written)
        if written and self._waiting_time is None:
            arguments.reject(_WAITING_TIME, "must be a duration such as 1h30m")

    def job_key(self, gang: Gang) -> float:
        return self.holds_room_from(gang) or math.inf

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote:
        return Vote.PERMIT if self.job_key(gang) <= self.state.now else Vote.ABSTAIN

    def admitted(self, gang: Gang) -> None:
        gang.overdue = self.job_key(gang) <= self.state.now

    def holds_room_from(self, gang: Gang) -> float | None:
        annotations = gang.metadata.annotations
        own = annotations.get(f"volcano.sh/{_WAITING_TIME}") or annotations.get(_WAITING_TIME, "")
        waiting_time = _positive_duration(own) or self._waiting_time
        return waiting_time and gang.metadata.created + waiting_time


def _positive_duration(text: str) -> float | None:
    try:
        return (parse_duration(text) or None) if text else None
    except ValueError:
        return None
