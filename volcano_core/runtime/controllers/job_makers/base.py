"""Follows one kind and the jobs that its objects make, and carries out their plans.

An object is not planned while a write of its last plan is unanswered, or has yet to come back through the
watches: such a plan would repeat the write.
"""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import ClassVar, Generic, NamedTuple, TypeVar

from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.job_makers import JobWrite, Made, Plan, Problem
from volcano_core.objects.cron_jobs import CronJob
from volcano_core.objects.flows import JobFlow, JobTemplate
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import JOB, Kind
from volcano_core.objects.meta import Key, ObjectMeta
from volcano_core.objects.writes import Create, Delete, Patch, event, status_patch
from volcano_core.runtime.controllers.job_makers.backlogs import Backlogs
from volcano_core.runtime.controllers.job_makers.tenancy import Tenancy
from volcano_core.runtime.controllers.jobs.executor import WATCH_PATIENCE_SECONDS
from volcano_core.runtime.reconcile import EVENT_SOURCE, Controller, Election, ReconcileLoop, backoff
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Outcome, Writer

logger = logging.getLogger(__name__)

T = TypeVar("T", CronJob, JobFlow, JobTemplate)

_STATUS = ""  # Stands for the object's own status among the names of its jobs.


@dataclass(slots=True)
class _Progress:
    """What the leader holds for one object."""

    unanswered: int = 0
    unseen: set[str] = field(default_factory=set)
    patient_until: float = 0.0
    refusals: dict[str, tuple[int, float]] = field(default_factory=dict)  # How many, and when to try again.
    gone: list[Job] = field(default_factory=list)
    reported: set[Problem] = field(default_factory=set)
    held_by: set[str] = field(default_factory=set)  # The grants and backlog limits that have been reported.


class Shared(NamedTuple):
    watches: Watches
    writer: Writer
    lease: Election
    backlogs: Backlogs
    tenancy: Tenancy
    scheduler_name: str


class MakerController(Controller, ABC, Generic[T]):
    _kind: Kind[T]
    created_reason: ClassVar[str] = "SuccessfulCreate"

    def __init__(self, shared: Shared) -> None:
        watches, self._writer, self._lease, self._backlogs, self._tenancy, self._scheduler_name = shared
        self._loop = ReconcileLoop(self._reconcile, self._take_over, watches, self._lease)
        self._made: dict[Key, dict[str, Job]] = {}  # By maker, and then by name.
        self._progress: dict[Key, _Progress] = {}
        self._waiting: dict[Key, set[Key]] = {}  # The makers that want each job's name.
        self._makers: Mapping[Key, T] = watches.subscribe(self._kind, self._on_makers)
        self._jobs = watches.subscribe(JOB, self._on_jobs)

    @abstractmethod
    def _plan(self, maker: T, made: Made, now: float) -> Plan: ...

    @abstractmethod
    def _facts(self, job: Job) -> object:
        """All that a plan can depend on, of what may change in a job."""

    def _maker_of(self, job: Job) -> Key | None:
        owner = job.metadata.controller
        ours = owner and (owner.api_version, owner.kind) == (self._kind.api_version, self._kind.name)
        return (job.metadata.namespace, owner.name) if owner and ours else None

    def _has_made(self, maker: T, job: Job) -> bool:
        """Not so if an earlier object of the same name did."""
        owner = job.metadata.controller
        return owner is not None and owner.uid == maker.metadata.uid

    def _take_over(self) -> list[Key]:
        self._progress.clear()
        self._waiting.clear()
        return list(self._makers)

    def _reconcile(self, key: Key, now: float) -> None:
        self._loop.forget(key)
        maker = self._makers.get(key)
        if maker is None or maker.metadata.deletion_timestamp:
            return
        progress = self._progress.setdefault(key, _Progress())
        if progress.unanswered:
            return
        if progress.unseen and now < progress.patient_until:
            self._loop.wake_at(key, progress.patient_until)
            return
        progress.unseen.clear()
        jobs = [job for job in self._made.get(key, {}).values() if self._has_made(maker, job)]
        plan = self._plan(maker, Made(jobs, progress.gone, self._jobs), now)
        for problem in plan.problems:
            if problem not in progress.reported:
                self._warn(maker.metadata, problem)
        progress.reported = set(plan.problems)
        for name in plan.awaited:
            self._waiting.setdefault((key[0], name), set()).add(key)
        self._carry_out(maker, progress, plan, now)
        times = [when for _, when in progress.refusals.values() if when > now]
        if plan.wake_at is not None:
            times.append(plan.wake_at)
        if times:
            self._loop.wake_at(key, min(times))

    def _carry_out(self, maker: T, progress: _Progress, plan: Plan, now: float) -> None:
        about = maker.metadata
        wanted = {_STATUS, *map(_subject, plan.first), *map(_subject, plan.then)}
        progress.refusals = {name: entry for name, entry in progress.refusals.items() if name in wanted}
        paused = {name for name, (_, when) in progress.refusals.items() if when > now}
        then = [write for write in plan.then if _subject(write) not in paused]
        if (
            plan.first
            and _subject(plan.first[-1]) not in paused
            and self._change_jobs(about, progress, plan.first)
        ):
            return
        if plan.status is None:
            progress.gone = []
            for write in then:
                self._change_jobs(about, progress, [write])
        elif _STATUS not in paused:
            self._send(about, progress, [status_patch(self._kind, about, maker.status, plan.status)], then)

    def _change_jobs(self, about: ObjectMeta, progress: _Progress, writes: Sequence[JobWrite]) -> bool:
        """False if the last write is a creation that is not granted, or that its queue has no room for."""
        *replaced, last = writes
        if isinstance(last, Create):
            keys = [(about.namespace, _subject(write)) for write in replaced]
            waker = self._loop.wake, about.key
            ungranted = self._tenancy.refusal(last.manifest, waker)
            if cause := ungranted or self._backlogs.reserve(last.manifest, keys, waker):
                if cause not in progress.held_by:
                    progress.held_by.add(cause)
                    reason = "NotGranted" if ungranted else "QueueFull"
                    self._warn(about, Problem(reason, f"the next job is held back: {cause}"))
                return False
        self._send(about, progress, writes)
        return True

    def _send(
        self,
        about: ObjectMeta,
        progress: _Progress,
        writes: Sequence[JobWrite | Patch],
        then: Sequence[JobWrite] = (),
    ) -> None:
        progress.unanswered += 1
        progress.unseen.update(map(_subject, writes))
        lane = Lane.URGENT if any(isinstance(write, Create) for write in (*writes, *then)) else Lane.STATUS
        done = partial(self._answered, about, progress, writes, then)
        self._writer.submit(writes, lane, self._lease, done=done)

    def _answered(
        self,
        about: ObjectMeta,
        progress: _Progress,
        writes: Sequence[JobWrite | Patch],
        then: Sequence[JobWrite],
        outcome: Outcome,
    ) -> None:
        now, subject = time.time(), _subject(writes[-1])
        progress.unanswered -= 1
        progress.patient_until = now + WATCH_PATIENCE_SECONDS
        self._loop.wake(about.key)
        if isinstance(outcome, ClusterError):
            progress.unseen.difference_update(map(_subject, writes))
            if isinstance(writes[-1], Create):
                self._backlogs.release((about.namespace, subject))
            failures = progress.refusals.get(subject, (0, 0.0))[0] + 1
            progress.refusals[subject] = failures, now + backoff(failures)
            if not outcome.overtaken:
                self._tell_of_refusal(about, writes[-1], outcome, failures)
            return
        progress.refusals.pop(subject, None)
        for write in writes:
            self._tell_of_success(about, write, now)
        if self._progress.get(about.key) is progress:
            for write in then:
                self._change_jobs(about, progress, [write])

    def _tell_of_success(self, about: ObjectMeta, write: JobWrite | Patch, now: float) -> None:
        if isinstance(write, Patch):
            return
        reason, verb = (
            (self.created_reason, "created") if isinstance(write, Create) else ("SuccessfulDelete", "deleted")
        )
        message = f"{verb} job {_subject(write)}"
        notice = event(self._kind, about, "Normal", reason, message, source=EVENT_SOURCE, now=now)
        self._writer.submit([notice], Lane.EVENT, self._lease)

    def _tell_of_refusal(
        self, about: ObjectMeta, write: JobWrite | Patch, refusal: ClusterError, failures: int
    ) -> None:
        if isinstance(write, Patch):
            logger.warning("Cannot store the status of %s %s: %s", self._kind.name, about.key, refusal)
        elif failures == 1:
            reason = "FailedCreate" if isinstance(write, Create) else "FailedDelete"
            self._warn(about, Problem(reason, f"job {_subject(write)} will be tried again: {refusal}"))

    def _warn(self, about: ObjectMeta, problem: Problem) -> None:
        reason, message = problem.reason, problem.message
        digest = sha256(f"{about.uid} {about.generation} {problem}".encode()).hexdigest()[:20]
        name = f"{self._kind.name.lower()}.{digest}"
        warning = event(
            self._kind, about, "Warning", reason, message, source=EVENT_SOURCE, now=time.time(), name=name
        )
        self._writer.submit([warning], Lane.EVENT, self._lease)

    def _on_makers(self, updates: list[Update[T]]) -> None:
        for update in updates:
            key = update.object.metadata.key
            if update.deleted:
                self._progress.pop(key, None)
            elif progress := self._progress.get(key):
                progress.unseen.discard(_STATUS)
            self._loop.wake(key)

    def _on_jobs(self, updates: list[Update[Job]]) -> None:
        for update in updates:
            job, old = update.object, update.old
            maker, former = self._maker_of(job), self._maker_of(old) if old else None
            if former and former != maker:
                self._place(former, job, gone=True)
            if maker:
                changed = update.deleted or not old or former != maker or self._facts(old) != self._facts(job)
                self._place(maker, job, gone=update.deleted, matters=changed)
            if update.deleted:
                for waiting in self._waiting.pop(job.metadata.key, ()):
                    self._loop.wake(waiting)

    def _place(self, key: Key, job: Job, gone: bool, matters: bool = True) -> None:
        name, jobs = job.metadata.name, self._made.setdefault(key, {})
        jobs[name] = job
        if gone:
            del jobs[name]
            if not jobs:
                del self._made[key]
        if matters and self._lease.held and (progress := self._progress.get(key)):
            progress.unseen.discard(name)
            if gone and (maker := self._makers.get(key)) and self._has_made(maker, job):
                progress.gone.append(job)
            self._loop.wake(key)


def _subject(write: JobWrite | Patch) -> str:
    if isinstance(write, Create):
        return str(write.manifest["metadata"]["name"])
    return write.name if isinstance(write, Delete) else _STATUS
