"""Follows Jobs and all that belongs to them, and has each one planned when any of it changes."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import Metric

from volcano_core.cluster.port import Cluster
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.ledger import Ledger, read_ledger
from volcano_core.controllers.jobs.plan import Observed, plan_job
from volcano_core.controllers.jobs.roster import Roster, Terms
from volcano_core.objects import kinds
from volcano_core.objects.flows import JobFlow
from volcano_core.objects.jobs import Command, Job, JobPhase, JobSpec
from volcano_core.objects.kinds import COMMAND, JOB, Kind
from volcano_core.objects.kubernetes import PriorityClass
from volcano_core.objects.meta import Key, Object, ObjectMeta, OwnerReference
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import AnyQueue, queue_id
from volcano_core.objects.writes import Delete, Write, event
from volcano_core.runtime.controllers.jobs.attachments import Attachments
from volcano_core.runtime.controllers.jobs.commands import Commands
from volcano_core.runtime.controllers.jobs.executor import WATCH_PATIENCE_SECONDS, Executor, Services
from volcano_core.runtime.controllers.jobs.losses import Losses
from volcano_core.runtime.controllers.jobs.metrics import JobMetrics
from volcano_core.runtime.controllers.jobs.reporter import Reporter
from volcano_core.runtime.queues_by_id import follow_queues
from volcano_core.runtime.reconcile import EVENT_SOURCE, Controller, Election, ReconcileLoop
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Writer


@dataclass(slots=True)
class _Tracked:
    """What the leader holds for a job. All of it can be found again from the cluster."""

    uid: str
    spec: JobSpec
    executor: Executor
    reporter: Reporter
    awaited: list[Key] = field(default_factory=list)


class JobController(Controller):
    def __init__(
        self, cluster: Cluster, watches: Watches, writer: Writer, lease: Election, scheduler_name: str
    ) -> None:
        self._scheduler_name = scheduler_name
        self._loop = loop = ReconcileLoop(
            self._reconcile, self._take_over, watches, lease, self._after_writes
        )
        self._metrics = JobMetrics()
        attachments = Attachments(cluster, writer, lease)
        namespaces = watches.subscribe(kinds.NAMESPACE)
        self._services = Services(
            writer, lease, attachments, self._metrics, loop.wake, loop.wake_at, self._spawn, namespaces
        )
        self._tasks: set[asyncio.Task[None]] = set()
        self._tracked: dict[Key, _Tracked] = {}
        self._pods: dict[str, dict[str, Pod]] = {}  # By the job's UID, and then by name.
        self._commands = Commands()
        self._priorities: dict[str, int] = {}
        self._waiting: dict[Key, set[Key]] = {}  # The jobs that wait for each claim, queue or flow.
        self._jobs = watches.subscribe(JOB, self._on_jobs)
        self._losses = Losses(cluster, self._services, self._jobs, lambda uid: self._pods.get(uid, {}))
        self._groups = watches.subscribe(kinds.POD_GROUP, self._on_groups)
        self._claims = watches.subscribe(kinds.VOLUME_CLAIM, self._on_awaited)
        self._flows = watches.subscribe(kinds.JOB_FLOW, self._on_awaited)
        watches.subscribe(kinds.POD, self._on_pods)
        watches.subscribe(COMMAND, self._on_commands)
        self._queues = follow_queues(watches, self._on_queues)
        watches.subscribe(kinds.PRIORITY_CLASS, self._on_priority_classes)

    async def run(self) -> None:
        try:
            await self._loop.run()
        finally:
            for task in self._tasks:
                task.cancel()

    def collect(self) -> Iterable[Metric]:
        return self._metrics.collect()

    def _take_over(self) -> list[Key]:
        self._tracked.clear()
        self._waiting.clear()
        self._losses.forget()
        return [*self._commands, *sorted(self._jobs, key=lambda key: _urgency(self._jobs[key]))]

    def _after_writes(self, go_on: Callable[[], None]) -> None:
        self._services.writer.submit([], Lane.URGENT, self._services.lease, done=lambda _: go_on())

    def _reconcile(self, key: Key, now: float) -> None:
        job = self._jobs.get(key)
        if job is None or job.metadata.deletion_timestamp:
            self._forget(key)
            self._drop_stray_commands(key, None, now)
            return
        ledger = read_ledger(job.status)
        if not (tracked := self._track(job, ledger)):
            return
        executor = tracked.executor
        if tracked.reporter.awaits_decision(job.metadata, now):
            self._loop.wake_at(key, now + WATCH_PATIENCE_SECONDS)
            return
        self._loop.forget(key)
        self._drop_stray_commands(key, job, now)
        executor.give_up_waiting(now)
        seen = Observed(
            job,
            ledger,
            executor.roster,
            group=self._group_of(job),
            queue=self._queues.get(queue_id(job.spec.queue, key[0])),
            command=self._commands.next_for(job, ledger.command),
            flow=self._flow_of(job),
            claims=self._claims,
            priorities=self._priorities,
            attached=executor.attached,
            refusal=executor.refusal,
            pods_refused=executor.pods_refused,
        )
        plan = plan_job(seen, now)
        if not plan.decisive:
            executor.carry_out(plan, seen, now)
            self._await(key, tracked, plan.awaited)
        report_at = tracked.reporter.report(plan, seen, executor.busy, now)
        if times := [due for due in (plan.wake_at, report_at, executor.next_time(now)) if due is not None]:
            self._loop.wake_at(key, min(times))

    def _track(self, job: Job, ledger: Ledger) -> _Tracked | None:
        key, uid, status = job.metadata.key, job.metadata.uid, job.status
        tracked = self._tracked.get(key)
        if tracked and (tracked.spec is job.spec or tracked.spec == job.spec):
            blueprint = tracked.executor.roster.terms.blueprint
        else:
            blueprint = Blueprint(job, self._scheduler_name)
        terms = Terms.of(blueprint, status.state.phase, status.version, status.retry_count, ledger)
        if tracked:
            tracked.spec, tracked.executor.roster = job.spec, tracked.executor.roster.under(terms)
            return tracked
        roster = Roster.recover(terms, status, ledger, self._pods.get(uid, {}).values())
        if roster.has_news_for(status) and not self._losses.are_real(job):
            return None
        executor = Executor(self._services, job, roster, ledger.attached)
        tracked = self._tracked[key] = _Tracked(uid, job.spec, executor, Reporter(self._services))
        return tracked

    def _forget(self, key: Key) -> None:
        self._loop.forget(key)
        if tracked := self._tracked.pop(key, None):
            self._await(key, tracked, [])

    def _group_of(self, job: Job) -> PodGroup | None:
        """Early versions of Volcano named the group after the job alone."""
        legacy = self._groups.get(job.metadata.key)
        if legacy and (owner := legacy.metadata.controller) and owner.uid == job.metadata.uid:
            return legacy
        return self._groups.get((job.metadata.namespace, job.group_name))

    def _flow_of(self, job: Job) -> JobFlow | None:
        owner = job.metadata.controller
        flow = self._flows.get((job.metadata.namespace, owner.name)) if owner else None
        ours = owner and flow and flow.metadata.uid == owner.uid and not flow.metadata.deletion_timestamp
        return flow if ours else None

    def _drop_stray_commands(self, key: Key, job: Job | None, now: float) -> None:
        for command, due in self._commands.strays(key, job):
            if due > now:
                self._loop.wake_at(key, due)
                continue
            self._commands.discard(key, command)
            self._warn(COMMAND, command.metadata, "CommandRefused", f"there is no job {key[1]} with that UID")
            self._send(Delete(COMMAND, *command.metadata.key, command.metadata.uid), Lane.STATUS)

    def _await(self, key: Key, tracked: _Tracked, awaited: list[Key]) -> None:
        for need in tracked.awaited:
            if (jobs := self._waiting.get(need)) is not None:
                jobs.discard(key)
                if not jobs:
                    del self._waiting[need]
        tracked.awaited = awaited
        for need in awaited:
            self._waiting.setdefault(need, set()).add(key)

    def _on_jobs(self, updates: list[Update[Job]]) -> None:
        for update in updates:
            key = update.object.metadata.key
            self._metrics.see(update.object, update.deleted)
            if update.deleted:
                self._forget(key)
            if update.old:
                self._loop.wake(key)
            else:  # One tenant's burst must not keep another's job waiting.
                self._loop.line_up(key, (key[0], update.object.spec.queue))

    def _on_pods(self, updates: list[Update[Pod]]) -> None:
        for update in updates:
            pod, owner = update.object, _job_of(update.object)
            matters = update.deleted or not update.old or _facts(update.old) != _facts(pod)
            former = _job_of(update.old) if update.old else None
            if former and (not owner or owner.uid != former.uid):
                self._place_pod(pod, former, gone=True, matters=True)
            if owner:
                self._place_pod(pod, owner, update.deleted, matters, unseen=update.deleted and not update.raw)

    def _place_pod(
        self, pod: Pod, owner: OwnerReference, gone: bool, matters: bool, unseen: bool = False
    ) -> None:
        pods = self._pods.setdefault(owner.uid, {})
        pods[pod.metadata.name] = pod
        if gone:
            del pods[pod.metadata.name]
            if not pods:
                del self._pods[owner.uid]
        key = pod.metadata.namespace, owner.name
        if matters and (tracked := self._tracked.get(key)):
            if tracked.uid == owner.uid:
                tracked.executor.roster.see(pod, gone, unseen)
            elif gone:  # An earlier job of the same name has let go of a pod's name.
                tracked.executor.retry_now()
            self._loop.wake(key)

    def _on_groups(self, updates: list[Update[PodGroup]]) -> None:
        for update in updates:
            if owner := _job_of(update.object):
                key = update.object.metadata.namespace, owner.name
                if update.deleted and (tracked := self._tracked.get(key)):
                    tracked.executor.forget_sent()
                self._loop.wake(key)

    def _on_commands(self, updates: list[Update[Command]]) -> None:
        for update in updates:
            command = update.object
            if command.target and _is_job(command.target):
                key = command.metadata.namespace, command.target.name
                if update.deleted or command.metadata.deletion_timestamp:
                    self._commands.discard(key, command)
                else:
                    self._commands.add(key, command)
                self._loop.wake(key)

    def _on_queues(self, updates: list[Update[AnyQueue]]) -> None:
        for update in updates:
            if not update.deleted:
                self._wake_waiting(("", update.object.id))

    def _on_awaited(self, updates: Sequence[Update[Any]]) -> None:
        for update in updates:
            self._wake_waiting(update.object.metadata.key)

    def _on_priority_classes(self, updates: list[Update[PriorityClass]]) -> None:
        for update in updates:
            self._priorities[update.object.metadata.name] = 0 if update.deleted else update.object.value

    def _wake_waiting(self, need: Key) -> None:
        for key in self._waiting.pop(need, ()):
            self._tracked[key].executor.retry_now()  # What was refused for want of it may pass now.
            self._loop.line_up(key, need)

    def _warn(self, kind: Kind[Object], about: ObjectMeta, reason: str, message: str) -> None:
        self._send(
            event(kind, about, "Warning", reason, message, source=EVENT_SOURCE, now=time.time()), Lane.EVENT
        )

    def _send(self, write: Write, lane: Lane) -> None:
        self._services.writer.submit([write], lane, self._services.lease)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _urgency(job: Job) -> tuple[bool, float]:
    """Those that have started go first, and then the oldest."""
    return job.status.state.phase in ("", JobPhase.PENDING), job.metadata.created


def _facts(pod: Pod) -> tuple[object, ...]:
    """All that a plan can depend on. Binding a pod, for one, changes none of it."""
    metadata, status = pod.metadata, pod.status
    return (
        metadata.deletion_timestamp,
        metadata.annotations,
        metadata.owner_references,
        status.phase,
        status.container_statuses,
        status.init_container_statuses,
        status.condition("DisruptionTarget"),
    )


def _job_of(owned: Object) -> OwnerReference | None:
    owner = owned.metadata.controller
    return owner if owner and _is_job(owner) else None


def _is_job(reference: OwnerReference) -> bool:
    return reference.kind == JOB.name and reference.api_version == JOB.api_version
