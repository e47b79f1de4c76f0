"""Time-division multiplexing: nodes that are lent to revocable pods for some hours of each day."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Evictor, Plugin, Preference, Verdict
from volcano_core.engine.model.gangs import STAYING, Gang, Status, Task, preemptable, setting
from volcano_core.engine.model.nodes import Mask, NodeTable, Scores, When
from volcano_core.engine.model.shapes import Constraints
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.objects.names import BUDGETS, PREEMPTABLE, REVOCABLE_ZONE

_ZONE = "tdm.revocable-zone."
_MAY_NOT_PREEMPT = Rejection(
    "evict", f'under tdm, only pods that are marked {PREEMPTABLE}: "false" and are not revocable may preempt'
)
_OVER_BUDGET = Rejection("evict", "a job's disruption budget protects pods that could make room")


class Hours(NamedTuple):
    """In the scheduler's time zone. An end that is not after the start is on the next day."""

    start: time
    end: time

    def spans(self, around: float) -> Iterator[tuple[float, float]]:
        # The usual way to write "all day" is 00:00-23:59, which must not evict everything each night.
        end = time() if self.end == time(23, 59) else self.end
        for offset in (-1, 0, 1):
            day = datetime.fromtimestamp(around, UTC).astimezone().date() + timedelta(offset)
            last = day + timedelta(end <= self.start)
            yield datetime.combine(day, self.start).timestamp(), datetime.combine(last, end).timestamp()

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"


class _Period(NamedTuple):
    """A time in which no zone opens or closes."""

    table: NodeTable
    since: float
    until: float
    closed: dict[str, Verdict]  # By zone, for those that have nodes.
    open: Scores


class JobBudgets:
    """The PodGroup's `volcano.sh/jdb-…` annotations, as a veto."""

    shield = False

    def protects(self, victim: Task) -> Rejection | None:
        assert victim.gang
        allowed = _allowance(victim.gang) if victim.status is Status.RUNNING else None
        return _OVER_BUDGET if allowed is not None and allowed <= 0 else None


class TimeDivision(Plugin):
    name = "tdm"
    cluster_wide = True
    budgets = JobBudgets()

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        zones = {zone: _hours(arguments, _ZONE + zone) for zone in arguments.suffixes(_ZONE)}
        self._hours = {zone: hours for zone, hours in zones.items() if hours}
        self._evict_period = arguments.period("tdm.evict.period", 60)
        self._next_edge = self._shuffled_at = -math.inf
        self._period: _Period | None = None

    def job_key(self, gang: Gang) -> bool:
        return _volunteers(gang)

    def filter_nodes(self, constraints: Constraints) -> Iterable[Verdict]:
        for zone, nodes in self._zones().items():
            if zone not in self._hours:
                yield Verdict(nodes, f"node(s) were in the revocable zone {zone}, which has no hours")
            elif not constraints.revocable:
                yield Verdict(nodes, "node(s) were for revocable pods only")

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        return self._present().closed.values() if task.shape.constraints.revocable else ()

    def preferences(self, task: Task) -> Iterable[Preference]:
        return [Preference(self._present().open, 1)] if task.shape.constraints.revocable else ()

    def bars_preemption(self, gang: Gang, tasks: Sequence[Task]) -> Rejection | None:
        yielding = any(task.shape.constraints.revocable or preemptable(task.pod.metadata) for task in tasks)
        return _MAY_NOT_PREEMPT if yielding or _volunteers(gang) else None

    def next_tick(self) -> float:
        return self._next_edge

    def tick(self) -> None:
        self._next_edge = self._present().until
        self.state.news.signals.add(Change.ZONES)

    def next_shuffle(self) -> float:
        return self._shuffled_at + self._evict_period if self._present().closed else math.inf

    def shuffle(self, evictor: Evictor) -> None:
        self._shuffled_at = self.state.now
        overdue: dict[Gang, dict[Task, str]] = {}
        for zone, verdict in self._present().closed.items():
            why = f"the revocable zone {zone} is closed; its hours are {self._hours[zone]}"
            for row in np.flatnonzero(verdict.refused):
                for task in evictor.candidates(self.state.table.nodes[row]):
                    assert task.gang
                    overdue.setdefault(task.gang, {})[task] = why
        for gang, whys in overdue.items():
            tasks = sorted(whys, key=lambda task: (-task.priority, task.order), reverse=True)
            # Without a budget a job loses one pod each period. It ends only when it has none to spare.
            one_only, lost = _allowance(gang) is None, False
            for task in tasks:
                if task.status in STAYING and not (lost and one_only):
                    lost |= bool(evictor.evict(task, whys[task], whole=False))
            if not lost:
                evictor.evict(tasks[0], whys[tasks[0]], whole=True)

    def _zones(self) -> dict[str, Mask]:
        def compute() -> dict[str, Mask]:
            codes, code_of = self.state.table.labels(REVOCABLE_ZONE)
            return {zone: codes == code for zone, code in code_of.items() if zone}

        return self.state.table.remember("revocable zones", compute)

    def _present(self) -> _Period:
        state, period = self.state, self._period
        now = state.trial.start if state.trial else state.now
        if period and period.table is state.table and period.since <= now < period.until:
            return period
        spans = {zone: list(hours.spans(now)) for zone, hours in self._hours.items()}
        edges = [edge for each in spans.values() for span in each for edge in span]
        until = min((edge for edge in edges if edge > now), default=math.inf)
        period = self._period = _Period(state.table, now, until, {}, np.zeros(len(state.table)))
        for zone, nodes in self._zones().items():
            if any(start <= now < end for start, end in spans.get(zone, ())):
                period.open[nodes] = 1
            elif zone in spans:
                reason = f"node(s) were in the revocable zone {zone}, outside its hours {self._hours[zone]}"
                period.closed[zone] = Verdict(nodes, reason, (Change.ZONES,))
        return period


def _hours(arguments: Arguments, name: str) -> Hours | None:
    try:
        written = str(arguments.get(name, object, ""))
        clocks = (each.split(":") for each in written.split("-"))
        start, end = (time(int(hour), int(minute)) for hour, minute in clocks)
    except (ValueError, OverflowError):
        arguments.note(f"argument {name} must be hours such as 22:00-06:00; its nodes take no pods")
        return None
    return Hours(start, end)


def _volunteers(gang: Gang) -> bool:
    """Unlike a pod, a job counts as preemptable here only if it says so."""
    return setting(gang.metadata, PREEMPTABLE) is not None and preemptable(gang.metadata)


def _allowance(gang: Gang) -> int | None:
    """How many more running pods its budget lets go, if it has one."""
    annotations, counts = gang.metadata.annotations, gang.counts
    key = next((each for each in BUDGETS if each in annotations), "")
    written = annotations.get(key, "")
    if not ((digits := written.removesuffix("%")).isdecimal() and len(digits) < 10):
        return None
    number = int(digits) if digits == written else math.ceil(int(digits) * len(gang.tasks) / 100)
    if key == BUDGETS[0]:
        return counts[Status.RUNNING] - number
    unfinished = len(gang.tasks) - counts[Status.SUCCEEDED] - counts[Status.FAILED]
    return number - (unfinished - counts[Status.RUNNING])
