"""A run with the Django side too: jobs come through the web, and projectors keep the books."""

import asyncio
import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
from django.db import OperationalError, connection
from django.utils import timezone

from apps.common import hints
from apps.common.gateway import connect
from apps.common.projector import Projector
from apps.jobs.models import Job
from apps.manifests.write_through import WriteThrough
from apps.queues.models import Queue
from apps.quotas.models import Quota
from apps.reports import rollups
from apps.reports.accountant import Accountant
from apps.reports.models import Account, Block, Books, Holding
from apps.tenants.models import AuditEntry
from tests.faults import invariants
from tests.faults.simulation.loop import EPOCH, Process
from tests.faults.simulation.network import Link
from tests.faults.simulation.replicas import Replica
from tests.faults.simulation.run import Run
from tests.faults.simulation.workloads import NAMESPACE
from volcano_core.cluster.port import ClusterError
from volcano_core.objects import kinds
from volcano_core.objects.meta import timestamp
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.quantities import GPU

_MODELS = {kinds.QUEUE: Queue, kinds.JOB: Job}
_TABLES = (Quota, Queue, Job, Holding, Account, Block, Books, AuditEntry)


def _projecting(link, watches, writer, leases):
    projector = Projector(link, watches, list(_MODELS))
    return [lambda: projector.run(_MODELS), Accountant(link, watches, GPU_MODEL).run]


class DatabaseRun(Run):
    database = True

    def set_up(self, stack):
        with connection.cursor() as cursor:
            for model in _TABLES:
                cursor.execute(f"DELETE FROM {model._meta.db_table}")
        self._spans = {}  # For each pod that was bound: the pod, from when, and until when.
        self._judging = False
        self.projectors = [Replica(f"projector-{name}", self.server, _projecting) for name in "ab"]
        del self.projectors[self.chance.choice([1, 2]) :]
        self.web = Process(self.loop)
        self.replicas += self.projectors
        stack.callback(self.web.kill)
        stack.callback(connect, None)
        stack.enter_context(connection.execute_wrapper(self._execute))
        stack.enter_context(mock.patch.object(timezone, "now", lambda: timestamp(EPOCH + self.loop.now)))
        stack.enter_context(mock.patch.object(hints, "get_channel_layer", lambda: self))
        # Opening the file anew for each batch would be most of the work.
        stack.enter_context(mock.patch("apps.common.database.close_old_connections", lambda: None))
        super().set_up(stack)
        self.server.committed = self._committed
        self._hints = self.web.start(hints.deliver())
        # A request's thread waits for the loop; here the loop runs meanwhile.
        link = Link(self.server, self.web)
        connect(SimpleNamespace(apply=lambda write: self.wait_for(link.apply(write))))

    def submit(self, manifest):
        """Tries again after an error, as a client would."""
        web = WriteThrough("member", kinds.JOB, Job, NAMESPACE, lambda new, old: new)
        while True:
            try:
                return web.create(manifest)
            except (ClusterError, OperationalError) as error:
                if getattr(error, "reason", "") == "AlreadyExists":
                    return self.wait_for(self.server.get(kinds.JOB, NAMESPACE, manifest["metadata"]["name"]))
            self.loop.run(until=self.loop.now + 1)

    def strike(self, fault, victim=None):
        if fault.what in ("kill projector", "pause projector"):
            fault = replace(fault, what=fault.what.split()[0])
            victim = self.chance.choice(self.projectors)
        super().strike(fault, victim)

    async def group_send(self, group, message):
        if self.server.has("channels down"):
            await asyncio.sleep(self.chance.uniform(0, 4))
            raise ConnectionError("the channel layer is down")

    def _execute(self, execute, *query):
        """A flaky database fails in the middle of transactions, and after statements that took effect."""
        flaky = not self._judging and self.server.has("database flaky")
        if (not self._judging and self.server.has("database down")) or (flaky and self.chance.random() < 0.1):
            raise OperationalError("the database is down")
        result = execute(*query)
        if flaky and not query[0].startswith("BEGIN") and self.chance.random() < 0.1:
            raise OperationalError("the connection was lost")
        return result

    def _committed(self, transitions):
        self.judge.committed(transitions)
        for ((_, kind), _), _, (pod, _), deleted in transitions:
            if kind == "Pod":
                uid, now = pod["metadata"]["uid"], EPOCH + self.loop.now
                if invariants.holds_room(pod) and not deleted:
                    self._spans.setdefault(uid, [pod, now, None])
                elif uid in self._spans:
                    self._spans[uid][2] = self._spans[uid][2] or now

    def unfinished(self):
        self._judging = True
        try:
            return super().unfinished() or [*self._stale_rows(), *self._unaudited(), *self._misbooked()]
        finally:
            self._judging = False

    def _stale_rows(self):
        for kind, model in _MODELS.items():
            rows = {uid: json.loads(text) for uid, text in model.live().values_list("uid", "document")}
            if rows != {each["metadata"]["uid"]: each for each in self.server.all(kind)}:
                yield f"the read model's {kind.plural} are not the cluster's"
        if self._hints.done():
            yield "live updates have ended"

    def _unaudited(self):
        entries = Counter(AuditEntry.objects.values_list("name", "outcome"))
        for name in (job["metadata"]["name"] for job in self.server.all(kinds.JOB)):
            if entries[name, "done"] > 1 or not entries[name, "done"] + entries[name, "unknown"]:
                yield f"job {name} was made once, and the audit log has {dict(entries)}"

    def _misbooked(self):
        now = int(EPOCH + self.loop.now)
        holdings = {each.uid: each for each in Holding.objects.exclude(uid__startswith="wait:")}
        booked = sum(each.milligpus * ((each.ended or now) - each.started) for each in holdings.values())
        everyone = np.zeros(max(Account.objects.values_list("id", flat=True), default=0) + 1, int)
        reported = rollups.Reading([int(EPOCH), now], now).whole(everyone, 1)[0][rollups.MILLIGPUS]
        if reported != booked:
            yield f"the pods' holdings come to {booked} milli-GPU-seconds, and the report to {reported}"
        unbooked = Counter()  # Milli-GPU-seconds by job, with the slack of whole seconds.
        for uid, (pod, start, end) in self._spans.items():
            name, holding = pod["metadata"]["name"], holdings.pop(uid, None)
            if holding is None:  # One that came and went unseen is booked from its job's status at most.
                job = pod["metadata"]["ownerReferences"][0]["uid"]
                gpus = invariants.requests([pod])[GPU] or 8 * self.workload.claims
                unbooked[job] += 1000 * gpus * ((end or now) - start + 2)
                if any(each["metadata"]["uid"] == uid for each in self.server.all(kinds.POD)):
                    yield f"pod {name} is not booked"
            elif not self.workload.claims and holding.milligpus != 1000 * invariants.requests([pod])[GPU]:
                yield f"pod {name} is booked with {holding.milligpus} milli-GPUs"
            elif (holding.ended is None) != (end is None):
                yield f"pod {name} ended at {end}, and its holding at {holding.ended}"
            elif end and holding.ended - holding.started > end - start + 2 and not holding.estimated:
                yield f"pod {name} ran {end - start:.1f} s, but booked {holding.ended - holding.started}"
        for each in holdings.values():
            if (guess := each.milligpus * (each.ended - each.started)) > unbooked[each.job]:
                yield f"{each.uid} is booked with {guess}, and its unseen pods used {unbooked[each.job]:.0f}"
