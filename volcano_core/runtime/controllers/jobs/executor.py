"""Carries out the plans for one job, and remembers what is under way so that nothing is sent twice."""

import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice

from volcano_core.admission.gpu_visibility import hide_unrequested_gpus
from volcano_core.admission.grants import TENANT_LABEL
from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.plan import (
    CLAIM_ERROR,
    FAILED_CREATE,
    FAILED_DELETE,
    GROUP_ERROR,
    PLUGIN_ERROR,
    REFUSALS,
    Observed,
    Plan,
    forwards,
)
from volcano_core.controllers.jobs.pods import PodFactory
from volcano_core.controllers.jobs.roster import Roster, Slot
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import POD, POD_GROUP, VOLUME_CLAIM
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.meta import Key
from volcano_core.objects.writes import Create, Delete, Patch, Write
from volcano_core.runtime.controllers.jobs.attachments import Attachments
from volcano_core.runtime.controllers.jobs.metrics import JobMetrics
from volcano_core.runtime.reconcile import backoff
from volcano_core.runtime.writer import NOT_LEADING, Lane, Leadership, Outcome, Writer

logger = logging.getLogger(__name__)

WATCH_PATIENCE_SECONDS = 30.0  # After this, a write whose effect has not been seen is taken as undone.
_PODS_AT_ONCE = 128  # For each job, so that a large one does not stand in front of all the others.
_FAILURES_BEFORE_YIELDING = 4
_OTHER = ""  # Stands for a reason where a refusal is only logged.
_REASONS = {POD_GROUP: GROUP_ERROR, VOLUME_CLAIM: CLAIM_ERROR}


@dataclass(frozen=True, slots=True)
class Services:
    writer: Writer
    lease: Leadership
    attachments: Attachments
    metrics: JobMetrics
    wake: Callable[[Key], None]
    wake_at: Callable[[Key, float], None]
    spawn: Callable[[Coroutine[None, None, None]], None]
    namespaces: Mapping[Key, Namespace]


@dataclass(slots=True)
class _Refusal:
    message: str
    failures: int = 0
    retry_at: float = 0.0
    shown: bool = True  # A first refusal is not: it is often a race that the retry settles.


@dataclass(slots=True)
class _Creation:
    """Ends the retries once the pod has been seen. It may have run and gone by the next one."""

    executor: "Executor"
    slot: Slot

    @property
    def held(self) -> bool:
        return self.executor.awaits(self.slot)


class Executor:
    def __init__(self, services: Services, job: Job, roster: Roster, attached: str) -> None:
        self._services = services
        self._key = job.metadata.key
        self.roster = roster
        self.attached = attached
        self._factory: PodFactory | None = None
        self._sent: list[Write] = []  # And not yet seen to have taken effect.
        self._unanswered = 0
        self._last_answer = 0.0
        self._attaching = False
        self._rehearsing = False
        self._more_to_create = False
        state = job.status.state
        self._refusals = {state.reason: _Refusal(state.message)} if state.reason in REFUSALS else {}

    @property
    def refusal(self) -> tuple[str, str] | None:
        return next(
            (
                (reason, refusal.message)
                for reason, refusal in self._refusals.items()
                if reason and refusal.shown
            ),
            None,
        )

    @property
    def pods_refused(self) -> bool:
        refusal = self._refusals.get(FAILED_CREATE)
        return refusal is not None and refusal.failures >= _FAILURES_BEFORE_YIELDING

    @property
    def busy(self) -> bool:
        return bool(self._sent or self.roster.creating or self._attaching)

    def next_time(self, now: float) -> float | None:
        times = [refusal.retry_at for refusal in self._refusals.values() if refusal.retry_at > now]
        if self.busy and not self._unanswered and not self._attaching:
            times.append(self._last_answer + WATCH_PATIENCE_SECONDS)
        return min(times, default=None)

    def give_up_waiting(self, now: float) -> None:
        """An object may be made and deleted while a watch is down, and then it is never seen."""
        if self.busy and not self._unanswered and now >= self._last_answer + WATCH_PATIENCE_SECONDS:
            self.forget_sent()
            for slot in list(self.roster.members):
                self.roster.expect_no_more(slot)

    def forget_sent(self) -> None:
        self._sent = []

    def retry_now(self) -> None:
        for refusal in self._refusals.values():
            refusal.retry_at = 0

    def carry_out(self, plan: Plan, seen: Observed, now: float) -> None:
        if self._refusals:
            self._drop_stale_refusals(plan, seen)
        self._send_writes(plan, now)
        if plan.attach is not None and not self._attaching and self._may_try(PLUGIN_ERROR, now):
            self._attaching = True
            self._services.spawn(self._attach(self._pod_factory(), plan.attach))
        if self.roster.to_delete and self._may_try(FAILED_DELETE, now):
            for slot, pod in list(self.roster.to_delete.items()):
                self.roster.dismiss(slot, pod.metadata.uid)
                write = Delete(POD, *pod.metadata.key, pod.metadata.uid)
                self._submit(write, partial(self._deleted, slot, pod.metadata.uid))
        if plan.pods and not self._rehearsing and self._may_try(FAILED_CREATE, now):
            self._create_pods(plan, seen)

    def _drop_stale_refusals(self, plan: Plan, seen: Observed) -> None:
        """A refusal stands until the write is no longer needed, so that a retry does not make it flicker."""
        roster = self.roster
        awaits_group = not (seen.group and seen.group.status.admitted) and not roster.terms.stopping
        needed = {_REASONS.get(write.kind, _OTHER) for write in plan.writes}
        if plan.pods or roster.creating or awaits_group:
            needed.add(FAILED_CREATE)
        if roster.condemned:
            needed.add(FAILED_DELETE)
        if plan.attach is not None:
            needed.add(PLUGIN_ERROR)
        for reason in self._refusals.keys() - needed:
            del self._refusals[reason]
            self._services.wake(self._key)

    def _send_writes(self, plan: Plan, now: float) -> None:
        sent, self._sent = self._sent, []
        for write in plan.writes:
            reason = _REASONS.get(write.kind, _OTHER)
            if write in sent:
                self._sent.append(write)
            elif self._may_try(reason, now):
                self._sent.append(write)
                self._submit(write, partial(self._written, write, reason))

    def _create_pods(self, plan: Plan, seen: Observed) -> None:
        refusal = self._refusals.get(FAILED_CREATE)
        room = (1 if refusal and refusal.failures else _PODS_AT_ONCE) - self._unanswered
        self._more_to_create = sum(where.bit_count() for where in plan.pods.values()) > room
        wanted = ((task, index) for task, where in plan.pods.items() for index in slots.indexes(where))
        job, restart = seen.job, seen.ledger.restarts
        group = seen.group.metadata.name if seen.group else job.group_name
        namespace = self._services.namespaces.get(("", job.metadata.namespace))
        for slot in islice(wanted, max(room, 0)):
            manifest = self._pod_factory().make(job, slot, group, restart, forwards(seen.queue))
            if namespace and TENANT_LABEL in namespace.metadata.labels:
                hide_unrequested_gpus(manifest)
            if plan.rehearse:
                self._rehearsing = True
                self._submit(Create(POD, manifest, dry_run=True), partial(self._rehearsed, slot))
                return
            self.roster.expect(slot, restart)
            self._submit(Create(POD, manifest), partial(self._created, job, slot), _Creation(self, slot))

    async def _attach(self, factory: PodFactory, sizes: str) -> None:
        attachments = [attachment for plugin in factory.plugins for attachment in plugin.attachments()]
        service = self._services.attachments
        try:
            if error := await (service.ensure(attachments) if sizes else service.remove(attachments)):
                self._refused(PLUGIN_ERROR, str(error))
                # Some may exist, and must be removed with the job; and none may be taken for current.
                self.attached = "partly"
            else:
                self.attached = sizes
        except Exception as error:
            logger.exception("Cannot write the plugins' objects of %s", "/".join(self._key))
            self._refused(PLUGIN_ERROR, str(error))
        self._attaching = False
        self._services.wake(self._key)

    def _pod_factory(self) -> PodFactory:
        blueprint = self.roster.terms.blueprint
        if self._factory is None or self._factory.blueprint is not blueprint:
            self._factory = PodFactory(blueprint)
        return self._factory

    def awaits(self, slot: Slot) -> bool:
        member = self.roster.members.get(slot)
        return self._services.lease.held and member is not None and member.pod is None and not member.gone

    def _submit(
        self, write: Write, then: Callable[[ClusterError | None], None], during: Leadership | None = None
    ) -> None:
        def done(outcome: Outcome) -> None:
            self._unanswered -= 1
            self._last_answer = time.time()
            then(outcome if isinstance(outcome, ClusterError) else None)
            refill = self._more_to_create and self._unanswered <= _PODS_AT_ONCE // 2
            if refill or isinstance(outcome, ClusterError):
                self._services.wake(self._key)
            elif self.busy and not self._unanswered:
                self._services.wake_at(self._key, self._last_answer + WATCH_PATIENCE_SECONDS)

        self._unanswered += 1
        self._services.writer.submit([write], Lane.URGENT, during or self._services.lease, done=done)

    def _written(self, write: Create | Patch | Delete, reason: str, error: ClusterError | None) -> None:
        # Something else got there first, which a watch is about to show.
        overtaken = error and (error.status == 409 or (error.status == 404 and not isinstance(write, Create)))
        if error and not overtaken:
            self._sent = [other for other in self._sent if other is not write]
            self._refused(reason, str(error))

    def _created(self, job: Job, slot: Slot, error: ClusterError | None) -> None:
        if error is None:
            self._services.metrics.pod_created(job, self._last_answer)
            if refusal := self._refusals.get(FAILED_CREATE):
                refusal.failures = 0
            return
        self.roster.expect_no_more(slot)
        if error is not NOT_LEADING and (slot not in self.roster.members or error.reason != "AlreadyExists"):
            self._pod_refused(slot, error)

    def _rehearsed(self, slot: Slot, error: ClusterError | None) -> None:
        self._rehearsing = False
        if error:
            self._pod_refused(slot, error)
        else:
            self._refusals.pop(FAILED_CREATE, None)
            self._services.wake(self._key)

    def _pod_refused(self, slot: Slot, error: ClusterError) -> None:
        tasks = list(self.roster.terms.blueprint.tasks)
        at = f"spec.tasks[{tasks.index(slot[0])}].template: " if slot[0] in tasks else ""
        self._refused(FAILED_CREATE, f"{at}{error}")

    def _deleted(self, slot: Slot, uid: str, error: ClusterError | None) -> None:
        if error and not error.overtaken:
            self.roster.dismiss(slot, uid, dismissed=False)
            self._refused(FAILED_DELETE, str(error))

    def _may_try(self, reason: str, now: float) -> bool:
        return reason not in self._refusals or self._refusals[reason].retry_at <= now

    def _refused(self, reason: str, message: str) -> None:
        now = time.time()
        if self._may_try(reason, now):  # Writes that were sent together count as one attempt.
            earlier = self._refusals.get(reason)
            failures = earlier.failures + 1 if earlier else 1
            self._refusals[reason] = _Refusal(message, failures, now + backoff(failures), earlier is not None)
            if reason == _OTHER:
                logger.warning("The cluster refused a write for job %s: %s", "/".join(self._key), message)
