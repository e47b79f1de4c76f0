"""Plays the cluster for an engine that is thrown away afterwards.

At once, an admitted Job gets its pods, a bound pod runs, and an evicted one leaves. Nothing ends.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from volcano_core.engine.decisions import BindPod, Cycle, EvictPod, OpenGate
from volcano_core.engine.engine import Engine
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.objects.jobs import Job
from volcano_core.objects.meta import Key, timestamp
from volcano_core.objects.names import MAX_RUN_TIME_EXCEEDED
from volcano_core.objects.pods import Pod
from volcano_core.preview.job_objects import JobObjects


@dataclass
class Moves:
    """One gang's, since the record was last cleared."""

    bound: dict[str, Task] = field(default_factory=dict)  # By the pod's name, which a successor keeps.
    evicted: dict[str, Task] = field(default_factory=dict)
    started: bool = False
    stopped: bool = False
    why: str = ""


class Rehearsal:
    def __init__(self, engine: Engine, now: float, out_of_time: Callable[[], bool]) -> None:
        self.engine = engine
        self.now = now
        self.moves: dict[Gang, Moves] = {}
        self.lacking_claims: set[Key] = set()
        self.complete = True
        self._state = engine.state
        self._out_of_time = out_of_time
        engine.go_offline()

    def finish_what_is_under_way(self) -> None:
        state = self._state
        for task in list(state.leaving.values()):
            self.engine.observe(task.pod, deleted=True)
        self._create_pods([gang for gang in state.gangs.values() if gang.admitted and not gang.placed])
        self.run(0)
        self.moves.clear()

    def submit(self, job: Job) -> None:
        self.engine.observe(job)
        self.engine.observe(JobObjects(job, self._state.priority_classes, self.now).group())

    def run(self, seconds: float) -> None:
        end = self.now + seconds
        while (due := self.engine.next_cycle) <= end and self._has_time():
            self.now = max(self.now, due)
            self._carry_out(self.engine.cycle(self.now))
        self.engine.catch_up(self.now)

    def _has_time(self) -> bool:
        self.complete = self.complete and not self._out_of_time()
        return self.complete

    def _carry_out(self, cycle: Cycle) -> None:
        losing: dict[Gang, EvictPod] = {}
        for decision in cycle.decisions:
            if not isinstance(decision, BindPod | EvictPod | OpenGate):
                continue
            pod, task = decision.pod, self._state.tasks.get(decision.pod.metadata.uid)
            if not (task and task.gang):
                continue
            if isinstance(decision, OpenGate):
                self.engine.observe(replace(pod, spec=replace(pod.spec, scheduling_gates=[])))
                continue
            moves = self.moves.setdefault(task.gang, Moves())
            if isinstance(decision, BindPod):
                moves.bound[pod.metadata.name] = task
                running = replace(pod.status, phase="Running", start_time=timestamp(self.now))

                self.engine.observe(Pod(pod.metadata, replace(pod.spec, node_name=decision.node), running))
            else:
                if not moves.bound.pop(pod.metadata.name, None):
                    moves.evicted[pod.metadata.name] = task
                moves.why, losing[task.gang] = decision.why, decision
                self.engine.observe(pod, deleted=True)
        for gang in cycle.started:
            self.moves.setdefault(gang, Moves()).started = True
        for gang in losing:
            self.moves[gang].stopped |= not gang.started
        if losing:
            self.engine.catch_up(self.now)  # A gang with no pods left returns to Pending.
        replaced = (gang for gang, eviction in losing.items() if eviction.reason != MAX_RUN_TIME_EXCEEDED)
        self._create_pods(gang for gang in (*cycle.admitted, *replaced) if gang.admitted)

    def _create_pods(self, gangs: Iterable[Gang]) -> None:
        """Only for Jobs: what other controllers would create is not known."""
        for gang in gangs:
            job = self._state.run_times.jobs.get(gang.key)
            if not (job and gang.group) or len(gang.tasks) >= sum(task.replicas for task in job.spec.tasks):
                continue
            if job.status.state.phase not in ("", "Pending", "Running"):
                continue
            objects = JobObjects(job, self._state.priority_classes, self.now)
            for pod in objects.pods(gang.group, {task.pod.metadata.name for task in gang.tasks.values()}):
                if not self._has_time():
                    return
                self.engine.observe(pod)
            if objects.lacks_claims:
                self.lacking_claims.add(gang.key)
