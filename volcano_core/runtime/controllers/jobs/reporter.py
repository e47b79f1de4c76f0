"""Stores one job's status, with as few writes as will keep it true."""

import logging
import time
from functools import partial

from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.jobs.plan import Notice, Observed, Plan
from volcano_core.objects.jobs import JobStatus
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.writes import event, status_patch
from volcano_core.runtime.controllers.jobs.executor import WATCH_PATIENCE_SECONDS, Services
from volcano_core.runtime.reconcile import EVENT_SOURCE, backoff
from volcano_core.runtime.writer import Lane, Outcome

logger = logging.getLogger(__name__)

_MERGE_SECONDS = 0.25
_VERDICT_SECONDS = 2.0  # How long a first status waits for the scheduler to admit the job or say why not.


class Reporter:
    """Each write is conditional on the version of the Job that it was planned from."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._version = ""  # The resourceVersion on which a write has been sent.
        self._sent: JobStatus | None = None
        self._decisive = False
        self._quiet_until = 0.0
        self._failures = 0
        self._differs_since: float | None = None

    def awaits_decision(self, job: ObjectMeta, now: float) -> bool:
        """Whether a decision is on its way to the cluster. Until it is back, a plan would be stale."""
        given_up = self._sent is None and now >= self._quiet_until
        return self._decisive and self._version == job.resource_version and not given_up

    def report(self, plan: Plan, seen: Observed, busy: bool, now: float) -> float | None:
        """Returns when to come back."""
        job, status = seen.job, plan.status
        if self._version != job.metadata.resource_version:
            self._version, self._sent, self._decisive = "", None, False
            if not self._failures:
                self._quiet_until = 0
        if status is None:
            self._differs_since = None
            return None
        if now < self._quiet_until:
            return self._quiet_until
        if not plan.decisive:
            if status == self._sent:
                return None
            if not job.status.state.phase and busy and not plan.notices and not seen.roster.phases:
                self._differs_since = None
                return None  # The PodGroup or the first pod is about to appear.
            self._differs_since = self._differs_since or now
            if (due := self._differs_since + self._delay(plan, seen, status)) > now:
                return due
        self._version, self._sent, self._decisive = job.metadata.resource_version, status, plan.decisive
        self._differs_since = None
        self._services.writer.submit(
            [status_patch(JOB, job.metadata, job.status, status)],
            Lane.URGENT if plan.decisive else Lane.STATUS,
            self._services.lease,
            key=(JOB, job.metadata.uid),
            done=partial(self._answered, job.metadata, plan.notices),
        )
        return None

    def _delay(self, plan: Plan, seen: Observed, status: JobStatus) -> float:
        stored, group = seen.job.status.state, seen.group
        if not stored.phase and not plan.notices:
            undecided = group and not group.status.admitted and not group.status.conditions
            return _VERDICT_SECONDS if undecided else _MERGE_SECONDS
        return 0 if status.state != stored and self._sent is None else _MERGE_SECONDS

    def _answered(self, job: ObjectMeta, notices: list[Notice], outcome: Outcome) -> None:
        now = time.time()
        if not isinstance(outcome, ClusterError):
            self._failures = 0
            for notice in notices:
                write = event(
                    JOB, job, notice.type, notice.reason, notice.message, source=EVENT_SOURCE, now=now
                )
                self._services.writer.submit([write], Lane.EVENT, self._services.lease)
        if self._version != job.resource_version:
            return
        self._sent = None
        if isinstance(outcome, ClusterError) and not outcome.overtaken:
            logger.warning("Cannot store the status of job %s: %s", "/".join(job.key), outcome)
            self._failures += 1
            self._decisive = False
            self._quiet_until = now + backoff(self._failures)
        else:  # The Job has a newer version, which its watch is about to bring.
            self._quiet_until = now + WATCH_PATIENCE_SECONDS
        self._services.wake_at(job.key, self._quiet_until)
