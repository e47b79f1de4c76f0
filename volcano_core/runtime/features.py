"""What a cluster can do. One that upstream Volcano schedules can do less, and the console hides the rest."""

import asyncio
import logging
import math
import time

from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.objects.insight import Message
from volcano_core.objects.kinds import CRON_JOB, HYPER_NODE, JOB_FLOW, LEASE, NAMESPACE_QUEUE
from volcano_core.runtime.lease import SCHEDULER_LEASE
from volcano_core.runtime.startup import is_served
from volcano_core.runtime.upstream import sign_of_upstream

logger = logging.getLogger(__name__)

_FRESH_SECONDS = 60
_FIRST_ANSWER_SECONDS = 3
_OPTIONAL_KINDS = (NAMESPACE_QUEUE, CRON_JOB, JOB_FLOW, HYPER_NODE)


class Features(Message):
    """The first four need their resource definitions, and the rest Volcano Web's own scheduler."""

    namespace_queues: bool
    cron_jobs: bool
    flows: bool
    hyper_nodes: bool
    policies: bool
    queue_limits: bool  # `spec.limits`, `dequeueStrategy: fifo` and quota per GPU model.
    insight: bool  # Explanations, demand, previews and the cluster's size.
    fair_share: bool


class FeatureProbe:
    """Looks when asked, at most once a minute. Only the first caller waits for the cluster."""

    def __init__(self, cluster: Cluster, *, sandbox: bool) -> None:
        self._cluster = cluster
        self._served = [True] * len(_OPTIONAL_KINDS)
        self._own_scheduler = True
        self._due = math.inf if sandbox else -math.inf
        self._looking: asyncio.Task[None] | None = None
        self._first_answer_by = 0.0

    async def features(self, *, reporting: bool = False) -> Features:
        """`reporting` says that our scheduler has just answered, which settles who schedules."""
        now = time.monotonic()
        if now >= self._due and (self._looking is None or self._looking.done()):
            self._first_answer_by = self._first_answer_by or now + _FIRST_ANSWER_SECONDS
            self._due = now + _FRESH_SECONDS
            self._looking = asyncio.create_task(self._look())
        if self._looking and now < self._first_answer_by:
            await asyncio.wait([self._looking], timeout=self._first_answer_by - now)
        own = self._own_scheduler = self._own_scheduler or reporting
        namespace_queues, cron_jobs, flows, hyper_nodes = self._served
        return Features(namespace_queues, cron_jobs, flows, hyper_nodes, own, own, own, own)

    async def _look(self) -> None:
        cluster = self._cluster
        try:
            self._served = [await is_served(cluster, kind) for kind in _OPTIONAL_KINDS]
            # The Lease outlasts its holder, so a restart of the scheduler hides nothing.
            leases = await cluster.find(LEASE, Scope.named(SCHEDULER_LEASE))
            self._own_scheduler = bool(leases) and not await sign_of_upstream(cluster)
        except ClusterError as error:
            logger.warning("Cannot find out what the cluster supports: %s", error)
