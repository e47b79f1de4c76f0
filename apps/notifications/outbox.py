"""Notices wait in the database, so that neither a lost broker nor a restart loses one."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from apps.common.database import delete_in_batches
from apps.jobs.models import JobMoment
from apps.jobs.moments import Moment, MomentType
from apps.notifications import transports, wording
from apps.notifications.models import Event, Notice, Outbox, Subscription
from apps.notifications.rules import objection
from apps.tenants.access import Access

logger = logging.getLogger(__name__)

_EVENTS: dict[str, Event] = {
    MomentType.STARTED: Event.START,
    MomentType.COMPLETED: Event.END,
    MomentType.TERMINATED: Event.END,
    MomentType.FAILED: Event.FAILURE,
    MomentType.EVICTED: Event.EVICTION,
}
_GAP = timedelta(minutes=1)  # Between two messages to one destination.
_CLAIM = timedelta(minutes=5)  # After which a sender is taken to have died.
_LONGEST_PAUSE = timedelta(hours=1)
_PATIENCE = timedelta(days=7)
_MAX_NOTICES = 20_000  # In one message.


def post(moments: Sequence[Moment], **signal: object) -> None:
    """Called in the transaction that stores the moments."""
    if not (moments := [moment for moment in moments if moment.type in _EVENTS]):
        return
    namespaces = {moment.job.metadata.namespace for moment in moments}
    concerned = Subscription.objects.filter(Q(tenant=None) | Q(tenant__owned_namespaces__name__in=namespaces))
    by_namespace: dict[str | None, list[Any]] = defaultdict(list)
    for row in concerned.annotate(
        namespace=F("tenant__owned_namespaces__name"), username=F("user__username")
    ):
        by_namespace[row.namespace].append(row)
    notices = []
    for moment in moments:
        about = moment.job.metadata
        notices += [
            Notice(
                subscription=subscription,
                job_uid=about.uid,
                namespace=about.namespace,
                name=about.name,
                type=moment.type,
                time=moment.time,
                message=moment.message[:1000].replace("\0", ""),
            )
            for subscription in (*by_namespace[about.namespace], *by_namespace[None])
            if _EVENTS[moment.type] in subscription.events
            and (subscription.scope == Subscription.Scope.ALL or subscription.username == moment.submitter)
            and moment.time >= subscription.created_at.replace(microsecond=0)  # Old news is none.
        ]
    Notice.objects.bulk_create(notices, batch_size=500)


def due() -> list[int]:
    waiting = Exists(Notice.objects.filter(subscription__outbox=OuterRef("pk")))
    return list(Outbox.objects.filter(waiting, due_at__lte=timezone.now()).values_list("pk", flat=True))


def send(pk: int) -> None:
    """Safe to call at any time, and from several processes at once."""
    now, row = timezone.now(), Outbox.objects.filter(pk=pk)
    if not row.filter(due_at__lte=now).update(due_at=now + _CLAIM):
        return
    outbox = row.select_related("target").get()
    waiting = Notice.objects.filter(subscription__outbox=outbox)
    taken = list(waiting.order_by("pk")[:_MAX_NOTICES])
    notices = wording.by_urgency(_permitted(outbox, taken))
    if notices and not _deliver(outbox, notices):
        pause = min(_GAP * 2 ** min(outbox.failures, 10), _LONGEST_PAUSE)
        row.update(due_at=timezone.now() + pause, failures=outbox.failures + 1)
        delete_in_batches(waiting.filter(time__lt=now - _PATIENCE))
        return
    with transaction.atomic():
        Notice.objects.filter(pk__in=[notice.pk for notice in taken]).delete()
        if notices:
            row.update(due_at=timezone.now() + _GAP, sent_at=timezone.now(), failures=0)
        else:
            row.update(due_at=now)


def _permitted(outbox: Outbox, notices: Sequence[Notice]) -> list[Notice]:
    """Roles, grants and namespaces may all have changed since the notices were posted."""
    asking = outbox.subscriptions.filter(pk__in={notice.subscription_id for notice in notices})
    reach: dict[int, set[str] | None] = {
        row.pk: set(row.tenant.namespaces) if row.tenant else None
        for row in asking.select_related("user", "tenant")
        if not objection(row.user, Access.of(row.user), row.tenant, outbox.target, outbox.email)
    }
    return [
        notice
        for notice in notices
        if (namespaces := reach.get(notice.subscription_id, set())) is None or notice.namespace in namespaces
    ]


def _deliver(outbox: Outbox, notices: Sequence[Notice]) -> bool:
    listed = [notice.job_uid for notice in notices[: wording.MAX_LISTED]]
    failures = JobMoment.objects.filter(job__in=listed, type=MomentType.POD_FAILED).defer("log")
    causes = {
        failure.job_id: failure.sentence for failure in failures.order_by("time")
    }  # The last attempt's.
    title, body = wording.compose(notices, causes, settings.PUBLIC_URL)
    if outbox.target is None:
        return transports.send_email(outbox.email or "", title, body)
    if not (sent := transports.send_to_target(outbox.target.url, title, body)):
        logger.warning("The target %s did not take a notification", outbox.target.name)
    return sent
