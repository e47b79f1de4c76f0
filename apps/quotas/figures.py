"""Quota and use as REST and the WebSocket show them: the read model, joined with the scheduler's report."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Literal

from django.db.models import Count
from msgspec import structs

from apps.common.gateway import gateway
from apps.jobs.models import Job
from apps.queues.models import visible_ids
from apps.quotas.stated import QueueQuota, stated_quotas
from apps.tenants.access import Access
from volcano_core.objects.insight import Message, NamespaceFigures, Report, UnreachableService
from volcano_core.objects.jobs import JobPhase
from volcano_core.objects.quantities import Resources
from volcano_core.runtime.features import Features


class Overview(Message):
    """The cluster's size and use, and the scheduler's problems, are for administrators."""

    mode: Literal["sandbox", "cluster"]
    scheduler: bool
    features: Features
    nodes: int | None
    capacity: Resources | None
    used: Resources | None
    jobs: dict[str, int]  # The caller's Jobs, by phase.
    running_jobs: int  # In the caller's queues, as `quotas/` counts them: PodGroups of any kind and owner.
    waiting_jobs: int
    configuration_problems: list[str]
    unreachable_services: list[UnreachableService]


def visible_queues(access: Access) -> set[str] | None:
    """The ids of the queues that the user may see; None for all."""
    return None if access.admin else visible_ids(access)


class Figures:
    """One moment's figures, which many users can be shown at the cost of one reading."""

    def __init__(self, report: Report | None) -> None:
        self._report = report

    def quotas(self, visible: set[str] | None) -> list[QueueQuota]:
        if visible is None:
            return list(self._by_id.values())
        rows = (self._by_id[id] for id in sorted(visible) if id in self._by_id)
        return [row if row.parent in visible else structs.replace(row, parent=None) for row in rows]

    def fair_shares(self, access: Access) -> list[NamespaceFigures]:
        return [row for namespace in _seen(access, self._shares) for row in self._shares[namespace]]

    def overview(self, access: Access, quotas: list[QueueQuota]) -> Overview:
        """Takes the user's `quotas`, so that the two agree."""
        jobs: Counter[str] = Counter()
        for namespace in _seen(access, self._phases):
            jobs.update(self._phases[namespace])
        ids = {row.id for row in quotas}
        tops = [row for row in quotas if row.parent not in ids]
        report = self._report if access.admin else None
        return Overview(
            mode="sandbox" if gateway().sandbox else "cluster",
            scheduler=self._report is not None,
            features=self._features,
            nodes=report.nodes if report else None,
            capacity=report.capacity if report else None,
            used=report.used if report else None,
            jobs=dict(sorted(jobs.items())),
            running_jobs=sum(row.running_jobs for row in tops),
            waiting_jobs=sum(row.waiting_jobs for row in tops),
            configuration_problems=report.configuration_problems if report else [],
            unreachable_services=report.unreachable_services if report else [],
        )

    @cached_property
    def _features(self) -> Features:
        return gateway().features(reporting=self._report is not None)

    @cached_property
    def _phases(self) -> dict[str, dict[str, int]]:
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        for namespace, phase, count in (
            Job.live().order_by().values_list("namespace", "phase").annotate(n=Count("*"))
        ):
            counts[namespace][phase] = count
        return counts

    @cached_property
    def _shares(self) -> dict[str, list[NamespaceFigures]]:
        rows = defaultdict(list)
        for row in self._report.namespaces if self._report else ():
            # Three digits, or decay would make every row news at every moment.
            rows[row.namespace].append(structs.replace(row, decayed_usage=float(f"{row.decayed_usage:.3g}")))
        return rows

    @cached_property
    def _by_id(self) -> dict[str, QueueQuota]:
        return {row.id: row for row in self.by_uid.values()}

    @cached_property
    def by_uid(self) -> dict[str, QueueQuota]:
        rows = stated_quotas()
        if self._report is None:
            return _with_jobs_counted(rows)
        reported = {queue.id: queue for queue in self._report.queues}
        for uid, row in rows.items():
            if live := reported.get(row.id):
                rows[uid] = structs.replace(
                    row,
                    allocated=live.allocated,
                    requested=live.requested,
                    fair_share=live.fair_share,
                    limit=live.limit,
                    share=live.share,
                    waiting_jobs=live.waiting_jobs,
                    running_jobs=live.running_jobs,
                    policy=live.policy,
                    problem=live.problem,
                )
        return rows


def _seen(access: Access, namespaces: Collection[str]) -> list[str]:
    return sorted(namespaces if access.admin else (n for n in access.namespaces() if n in namespaces))


def _with_jobs_counted(rows: dict[str, QueueQuota]) -> dict[str, QueueQuota]:
    """For want of a scheduler. A status counts only the queue's own PodGroups, and a Queue's counts none."""
    jobs = Job.live().filter(phase__in=(JobPhase.PENDING, JobPhase.RUNNING)).order_by()
    own = {(queue, phase): n for queue, phase, n in jobs.values_list("queue", "phase").annotate(n=Count("*"))}
    parents = {row.id: row.parent for row in rows.values()}
    waiting: Counter[str] = Counter()
    running: Counter[str] = Counter()
    for row in rows.values():
        waits = max(row.waiting_jobs, own.get((row.id, JobPhase.PENDING), 0))
        runs = max(row.running_jobs, own.get((row.id, JobPhase.RUNNING), 0))
        id, passed = row.id if waits or runs else None, set()
        while id and id not in passed:
            passed.add(id)
            waiting[id] += waits
            running[id] += runs
            id = parents.get(id)
    return {
        uid: structs.replace(row, waiting_jobs=waiting[row.id], running_jobs=running[row.id])
        for uid, row in rows.items()
    }
