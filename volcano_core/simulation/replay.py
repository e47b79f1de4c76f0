"""Runs the scheduler's engine over a workload, playing the cluster and the clock.

Pods exist as soon as their job is admitted, run as soon as they are bound, and leave at once.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from volcano_core.engine.config.policies import Sources
from volcano_core.engine.decisions import BindPod, Decision, EvictPod
from volcano_core.engine.engine import Engine
from volcano_core.engine.reporting import insight
from volcano_core.objects.meta import timestamp
from volcano_core.objects.names import GROUP_NAME, MAX_RUN_TIME_EXCEEDED
from volcano_core.objects.pods import Pod, PodStatus
from volcano_core.simulation import manifests
from volcano_core.simulation.results import Outcome, Result, main_resource, size_class, summarise
from volcano_core.simulation.workload import Scenario, SimulationError, Workload

Progress = Callable[[float], object]  # Is told the part that is done, from 0 to 1. Raising stops the replay.

_EPOCH = 1_700_000_000.0
_NO_EXTENDER = "configuration: plugin extender is not called in a simulation, and is taken to agree"
_PROGRESS_STEPS = 200
_ASKED_AFTER_SECONDS = 60.0
_ASKED_PER_SIZE = 50  # An estimate costs a trial placement, so only a sample of jobs is asked.
_GIVE_UP_SECONDS = 3600.0  # What still waits this long after everything else has ended never starts.


def simulate(
    workload: Workload, scenarios: Sequence[Scenario], progress: Progress | None = None
) -> list[Result]:
    """One result for each scenario. The same input always gives the same results."""
    if not workload.jobs or not workload.nodes:
        raise SimulationError("a replay needs at least one job and one node")
    engines = [_engine(scenario) for scenario in scenarios]  # A broken one is refused before any runs.
    results: list[Result] = []

    def report(part: float) -> None:
        if progress:
            progress((len(results) + part) / len(scenarios))

    for scenario in scenarios:
        engine = engines.pop(0)
        for thing in manifests.cluster(workload, scenario):
            engine.observe(thing)
        outcomes = _Replay(engine, workload, report).run()
        report(1)
        problems = engine.policies.problems + ([_NO_EXTENDER] if engine.state.extender else [])
        results.append(summarise(scenario.name, workload, outcomes, problems))
    return results


def _engine(scenario: Scenario) -> Engine:
    engine = Engine()
    engine.go_offline()
    engine.configure(Sources(scenario.configuration, scenario.policies))
    if broken := [problem for problem in engine.policies.problems if "not loaded" in problem]:
        raise SimulationError(f"{scenario.name}: {broken[0]}")
    return engine


@dataclass(eq=False)
class _Attempt:
    """A job from its submission, or from an eviction, until it ends or is evicted."""

    outcome: Outcome
    objects: manifests.Submission
    queued: float
    pods: list[Pod] = field(default_factory=list)
    bound: int = 0
    started: float | None = None


class _Replay:
    def __init__(self, engine: Engine, workload: Workload, progress: Progress) -> None:
        self._engine = engine
        self._progress = progress
        self._offset = _EPOCH - min(job.submitted for job in workload.jobs)
        self._now = _EPOCH
        self._order = itertools.count()
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._attempts: dict[str, _Attempt] = {}  # By the name of the PodGroup.
        self._outcomes = [Outcome(job) for job in sorted(workload.jobs, key=lambda job: job.submitted)]
        self._ended = 0
        resource = main_resource(workload)
        sizes = [size_class(outcome.job, resource) for outcome in self._outcomes]
        counts, seen = Counter(sizes), Counter[int]()
        for outcome, size in zip(self._outcomes, sizes, strict=True):
            asked = seen[size] % math.ceil(counts[size] / _ASKED_PER_SIZE) == 0
            seen[size] += 1
            self._at(outcome.job.submitted + self._offset, partial(self._submit, outcome, asked))

    def run(self) -> list[Outcome]:
        engine, events, last_event = self._engine, self._events, _EPOCH
        while events or (self._attempts and self._now < last_event + _GIVE_UP_SECONDS):
            due = engine.next_cycle if self._attempts else math.inf
            self._now = max(self._now, min(due, events[0][0]) if events else due)
            while events and events[0][0] <= self._now:
                last_event = self._now
                heapq.heappop(events)[2]()
            if engine.next_cycle <= self._now:
                cycle = engine.cycle(self._now)
                for decision in cycle.decisions:
                    self._carry_out(decision)
                for gang in cycle.admitted:
                    self._create_pods(gang.key[1])
        return self._outcomes

    def _at(self, time: float, event: Callable[[], None]) -> None:
        heapq.heappush(self._events, (time, next(self._order), event))

    def _submit(self, outcome: Outcome, asked: bool = False) -> None:
        job = outcome.job
        objects = manifests.submission(job, f"{next(self._order):09}", job.submitted + self._offset)
        attempt = self._attempts[objects.job.group_name] = _Attempt(outcome, objects, self._now)
        self._engine.observe(objects.job)
        self._engine.observe(objects.group)
        if asked:
            self._at(self._now + _ASKED_AFTER_SECONDS, partial(self._ask, attempt))

    def _ask(self, attempt: _Attempt) -> None:
        if attempt.started is None and attempt.objects.job.group_name in self._attempts:
            self._engine.catch_up(self._now)
            answer = insight.explain(self._engine, attempt.objects.group.metadata.key)
            attempt.outcome.asked = True
            if answer and answer.estimated_start:
                attempt.outcome.estimated_start = answer.estimated_start.timestamp() - self._offset

    def _create_pods(self, name: str) -> None:
        if (attempt := self._attempts.get(name)) and not attempt.pods:
            attempt.pods = attempt.objects.pods()
            for pod in attempt.pods:
                self._engine.observe(pod)

    def _carry_out(self, decision: Decision) -> None:
        match decision:
            case BindPod(pod, node) if attempt := self._attempts.get(pod.metadata.annotations[GROUP_NAME]):
                running = PodStatus(phase="Running", start_time=timestamp(self._now))
                self._engine.observe(Pod(pod.metadata, replace(pod.spec, node_name=node), running))
                attempt.bound += 1
                if attempt.bound == len(attempt.pods):
                    attempt.started = self._now
                    attempt.outcome.waited += self._now - attempt.queued
                    self._at(self._now + attempt.outcome.job.duration, partial(self._finish, attempt))
            case EvictPod(group=group, reason=reason) if attempt := self._attempts.get(group.name):
                self._engine.catch_up(self._now)
                attempt.outcome.evictions += 1
                if reason == MAX_RUN_TIME_EXCEEDED:
                    self._finish(attempt)
                else:
                    self._remove(attempt)
                    self._submit(attempt.outcome)

    def _finish(self, attempt: _Attempt) -> None:
        if attempt.objects.job.group_name in self._attempts:
            self._remove(attempt)
            attempt.outcome.ended = True
            self._ended += 1
            if self._ended % math.ceil(len(self._outcomes) / _PROGRESS_STEPS) == 0:
                self._progress(self._ended / len(self._outcomes))

    def _remove(self, attempt: _Attempt) -> None:
        del self._attempts[attempt.objects.job.group_name]
        if attempt.started is None:
            attempt.outcome.waited += self._now - attempt.queued
        else:
            attempt.outcome.runs.append((attempt.started - self._offset, self._now - self._offset))
        for thing in (*attempt.pods, attempt.objects.group, attempt.objects.job):
            self._engine.observe(thing, deleted=True)
