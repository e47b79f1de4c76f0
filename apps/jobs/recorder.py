"""Follows the watches into the jobs' history.

A job's controller deletes a failed pod as soon as it restarts the job, so the pod's log is asked for in the
very step that brings the news. Django is imported only in `run`, as in the projector.
"""

import asyncio
import logging
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec

from apps.common.batches import drain
from apps.jobs.moments import Moment, MomentType, admission, in_trouble, job_moments, trouble
from apps.jobs.owners import job_of, owning_job
from volcano_core.cluster.port import Cluster, ClusterError, LogOptions
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import JOB, POD
from volcano_core.objects.pod_reports import PodReport
from volcano_core.objects.pods import Pod
from volcano_core.runtime.backlogs import show_backlog
from volcano_core.runtime.watches import Update, Watches

logger = logging.getLogger(__name__)

LOG_LINES = 200
LOG_BYTES = 32 * 1024
_LOG_SECONDS = 15
_LOGS_AT_ONCE = 100
_ONE_EVICTION = timedelta(minutes=1)
_BATCH_ROWS = 200
_GATHER_SECONDS = 0.5
_RETRY_SECONDS = 1.0

_decode = msgspec.json.Decoder(PodReport).decode


class Recorder:
    def __init__(self, cluster: Cluster, watches: Watches) -> None:
        self._cluster = cluster
        self._watches = watches
        self._jobs = watches.subscribe(JOB, self._note_jobs)
        self._pods = watches.subscribe(POD, self._note_pods)
        self._early: list[Update[Pod]] = []  # Listed, perhaps before their jobs.
        self._noted: dict[str, dict[str, datetime]] = {}  # By job UID and key.
        self._pending: dict[tuple[str, str], Moment] = {}
        self._found: list[Moment] = []  # Failures from before the watch, which may be stored already.
        self._captures: set[asyncio.Task[None]] = set()
        self._log_slots = asyncio.Semaphore(_LOGS_AT_ONCE)
        self._changed = asyncio.Event()
        show_backlog(self, lambda it: {"history": len(it._pending) + len(it._captures)})

    def _note_jobs(self, updates: list[Update[Job]]) -> None:
        for update in updates:
            if update.deleted:
                self._noted.pop(update.object.metadata.uid, None)
            if update.raw:
                for moment in job_moments(update.object, update.old):
                    self._keep(moment)

    def _note_pods(self, updates: list[Update[Pod]]) -> None:
        if not self._watches.caught_up.is_set():
            for update in updates:
                if owning_job(update.object):  # Its JSON is read only if it is in trouble.
                    self._early.append(update if in_trouble(update.object) else replace(update, raw=b""))
            return
        for update in updates:
            pod, new = update.object, update.old is None
            troubled = bool(update.raw) and not update.deleted and in_trouble(pod)
            if not (new or troubled) or not (job := job_of(pod, self._jobs)):
                continue
            if new and (moment := admission(job, pod)) and self._is_news(moment):
                self._keep(moment)
            moment = trouble(job, _decode(update.raw), datetime.now(UTC)) if troubled else None
            if not (moment and self._is_news(moment)):
                continue
            if not moment.container:
                self._keep(moment)
            elif new:
                self._found.append(moment)
                self._changed.set()
            else:
                self._capture(moment)

    def _is_news(self, moment: Moment) -> bool:
        """Of thousands of pods with the same story, only the first is."""
        noted = self._noted.setdefault(moment.job.metadata.uid, {})
        if moment.type == MomentType.EVICTED:
            key = moment.key.rpartition("/")[0]
            news = key not in noted or moment.time - noted[key] >= _ONE_EVICTION
        else:
            key = moment.key
            news = key not in noted or moment.time < noted[key]
        if news:
            noted[key] = moment.time
        return news

    def _keep(self, moment: Moment) -> None:
        identity = moment.job.metadata.uid, moment.key
        if identity not in self._pending or moment.time < self._pending[identity].time:
            self._pending[identity] = moment
            self._changed.set()

    def _capture(self, failure: Moment) -> None:
        task = asyncio.create_task(self._keep_with_log(failure))
        self._captures.add(task)
        task.add_done_callback(self._captures.discard)

    async def _keep_with_log(self, failure: Moment) -> None:
        options = LogOptions(failure.container, LOG_LINES, previous=failure.restarted_in_place)
        key = failure.job.metadata.namespace, failure.pod
        tail: bytes | None = None
        try:
            async with self._log_slots, asyncio.timeout(_LOG_SECONDS):
                log = self._cluster.logs(*key, options)
                async with aclosing(log):
                    async for chunk in log:
                        if (
                            tail is None
                            and (pod := self._pods.get(key))
                            and pod.metadata.uid != failure.pod_uid
                        ):
                            break  # Logs go by name, and this is its successor's.
                        tail = ((tail or b"") + chunk)[-LOG_BYTES:]
        except (ClusterError, TimeoutError) as error:
            logger.info("Cannot keep the log of %s: %r", failure.pod, error)
        self._keep(failure if tail is None else replace(failure, log=tail.decode(errors="replace")))

    async def run(self) -> None:
        from django import db

        await self._watches.caught_up.wait()
        early, self._early = self._early, []
        self._note_pods(early)
        del early
        try:
            while await self._changed.wait():
                await asyncio.sleep(_GATHER_SECONDS)
                self._changed.clear()
                try:
                    await self._capture_found()
                    await drain(self._pending, _BATCH_ROWS, self._store)
                except db.Error as error:
                    logger.warning("History is kept until the database is back: %s", error)
                    self._changed.set()
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            for capture in self._captures:
                capture.cancel()

    async def _capture_found(self) -> None:
        from apps.common.database import off_loop
        from apps.jobs.models import JobMoment

        while batch := self._found[:_BATCH_ROWS]:
            for failure in await off_loop(JobMoment.unknown_among)(batch):
                self._capture(failure)
            del self._found[: len(batch)]

    async def _store(self, batch: dict[tuple[str, str], Moment]) -> None:
        from apps.common import hints
        from apps.common.database import off_loop
        from apps.jobs.models import Job, JobMoment

        await off_loop(JobMoment.store)(list(batch.values()))
        hints.publish(Job.topic, {moment.job.metadata.namespace for moment in batch.values()})
