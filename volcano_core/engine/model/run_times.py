"""How long gangs run: by what they declare or, failing that, by what similar ones have taken."""

import math
from bisect import bisect_right, insort
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from volcano_core.engine.model.gangs import STAYING, Gang, Status
from volcano_core.engine.timers import Timers
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.jobs import Job
from volcano_core.objects.meta import Key

RUNNING_ESTIMATE = "volcano.sh/running-estimate"  # On a PodGroup that no Job made.

_KINDS = 2048
_SAMPLES = 128
_ENOUGH = 5
_LATE = 0.9  # The part of similar jobs that a job is trusted to be no longer than.
_PARDONED_TIMES, _PARDONED_SECONDS = 4, 600.0  # A run this much over its forecast is an ordinary error.


class Basis(IntEnum):
    NONE = 0
    HISTORY = 1
    DECLARED = 2


class End(NamedTuple):
    likely: float  # Without a basis this is a guess, good only for choosing among jobs.
    latest: float
    basis: Basis


NEVER = End(math.inf, math.inf, Basis.NONE)


@dataclass(slots=True)
class Run:
    started: float
    kind: Hashable
    forecast: End = NEVER  # At its start.


class _Lengths:
    """The latest run times of one kind of job."""

    def __init__(self) -> None:
        self._by_age: deque[float] = deque()
        self._sorted: list[float] = []

    def add(self, seconds: float) -> None:
        self._by_age.append(seconds)
        insort(self._sorted, seconds)
        if len(self._by_age) > _SAMPLES:
            self._sorted.remove(self._by_age.popleft())

    def beyond(self, age: float) -> tuple[float, float] | None:
        """The likely and the late length of those that lasted longer than `age`."""
        first = bisect_right(self._sorted, age)
        count = len(self._sorted) - first
        if count < _ENOUGH:
            return None
        return self._sorted[first + count // 2], self._sorted[first + int(count * _LATE)]

    @property
    def tail(self) -> float:
        """How much longer the longest quarter went on, as a rule, once the rest had ended."""
        count = len(self._sorted)
        return self._sorted[-count // 8] - self._sorted[-count // 4] if count >= 4 * _ENOUGH else math.inf


class RunTimes:
    def __init__(self) -> None:
        self.jobs: dict[Key, Job] = {}  # By the name of their PodGroup.
        self.running: dict[Gang, Run] = {}
        self._stopped: dict[Gang, float] = {}
        self._overruns_at: Timers[Gang] = Timers()
        self._overrunning: set[Gang] = set()
        self._history: OrderedDict[Hashable, _Lengths] = OrderedDict()

    def note(self, changed: Iterable[Gang], now: float) -> None:
        for gang in changed:
            run = self.running.get(gang)
            if gang.placed > gang.counts[Status.PIPELINED]:
                if run is None:
                    starts = [task.started or now for task in gang.tasks.values() if task.status in STAYING]
                    run = self.running[gang] = Run(min(starts), _kind(gang))
                    run.forecast = self.end(gang, run.started)
                    if run.forecast.basis:
                        pardoned = (run.forecast.latest - run.started) * _PARDONED_TIMES + _PARDONED_SECONDS
                        self._overruns_at.set(gang, run.started + pardoned)
            elif run:
                del self.running[gang]
                self._overruns_at.cancel(gang)
                self._overrunning.discard(gang)
                self._stopped[gang] = now
                if not gang.counts[Status.EVICTING]:
                    self._learn(run.kind, now - run.started)
            elif gang.counts[Status.SUCCEEDED] and gang.group and gang not in self._stopped:
                self._learn_from_remains(gang)
            if gang.group is None and not gang.tasks:
                self._stopped.pop(gang, None)

    def waiting_since(self, gang: Gang) -> float:
        return self._stopped.get(gang) or gang.metadata.created

    def discredited(self, now: float, since: float) -> set[str]:
        """Namespaces with a job far past what it declared or, if it started `since`, past its history."""
        self._overrunning.update(self._overruns_at.due(now))
        runs = ((gang, self.running[gang]) for gang in self._overrunning)
        return {
            gang.namespace
            for gang, run in runs
            if (run.forecast.basis is Basis.DECLARED or run.started >= since)
        }

    def length(self, gang: Gang) -> float:
        """The longest that a run which has not begun is expected to take. Infinite if nothing is known."""
        return self.end(gang, 0.0, started=0.0).latest

    def end(self, gang: Gang, now: float, started: float | None = None) -> End:
        """Of its present run or, if it has none, of one that starts now."""
        run = self.running.get(gang)
        if started is None:
            started = run.started if run else now
        age = max(now - started, 0)
        if declared := self._declared(gang):
            if ahead := [seconds for seconds in declared if seconds > age]:
                end = started + min(ahead)
                return End(end, end, Basis.DECLARED)
        elif lengths := self._history.get(run.kind if run else _kind(gang)):
            if found := lengths.beyond(age):
                return End(started + found[0], started + found[1], Basis.HISTORY)
            age = min(age, lengths.tail)
        return End(now + age, math.inf, Basis.NONE)

    def estimate(self, gang: Gang) -> float | None:
        job = self.jobs.get(gang.key)
        written = (job and job.spec.running_estimate) or gang.metadata.annotations.get(RUNNING_ESTIMATE)
        return _seconds(written) if written else None

    def _declared(self, gang: Gang) -> list[float]:
        limits = [queue.max_run_time for queue in gang.queue.path] if gang.queue else []
        return [
            each for each in (self.estimate(gang), _deadline(gang, self.jobs.get(gang.key)), *limits) if each
        ]

    def _learn(self, kind: Hashable, seconds: float) -> None:
        if kind not in self._history:
            self._history[kind] = _Lengths()
            if len(self._history) > _KINDS:
                self._history.popitem(last=False)
        self._history.move_to_end(kind)
        self._history[kind].add(max(seconds, 1.0))

    def _learn_from_remains(self, gang: Gang) -> None:
        """For one that ended before this scheduler started."""
        tasks = gang.tasks.values()
        starts = [task.started for task in tasks if task.started]
        states = (each.state.terminated for task in tasks for each in task.pod.status.container_statuses)
        ends = [state.finished_at.timestamp() for state in states if state and state.finished_at]
        self._stopped[gang] = max(ends, default=0.0)
        if starts and ends:
            self._learn(_kind(gang), max(ends) - min(starts))


def _kind(gang: Gang) -> Hashable:
    """Equal for similar jobs: the same owner, queue and size."""
    size = gang.min_resources or next((task.shape.request for task in gang.tasks.values()), {})
    return gang.namespace, gang.submitter, gang.queue, gang.min_member, frozenset(size.items())


def _deadline(gang: Gang, job: Job | None) -> float | None:
    """Only if each of its pods has one."""
    deadlines: Iterable[object] = (task.pod.spec.active_deadline_seconds for task in gang.tasks.values())
    if job and not gang.tasks:
        specs = (task.template.get("spec") for task in job.spec.tasks)
        deadlines = (isinstance(spec, dict) and spec.get("activeDeadlineSeconds") for spec in specs)
    longest = 0
    for deadline in deadlines:
        if not (isinstance(deadline, int) and deadline > 0):
            return None
        longest = max(longest, deadline)
    return longest


@lru_cache(maxsize=4096)
def _seconds(text: str) -> float | None:
    try:
        return parse_duration(text)
    except ValueError:
        return None
