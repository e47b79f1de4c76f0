"""Books runs exactly once: a holding and its sums change in one transaction, under one lock."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, Sum

from apps.common.batches import batches
from apps.common.read_model import column_text
from apps.reports import rollups
from apps.reports.models import Account, Books, Holding
from apps.reports.runs import Run
from apps.reports.unseen import least_run, time_running
from apps.tenants.models import OwnedNamespace
from volcano_core.objects.jobs import Job

Names = tuple[int | None, str, str, str, str, str]

_NAMES = ("owner", "tenant", "namespace", "queue", "submitter", "gpu_model")
_WAIT = "wait:"  # Before a job's UID, it names the holding that stands for its wait.
_UNSEEN = "unseen:"  # And this the one that stands for those of its pods that nobody saw.
_BATCH = 500
_LARGEST_AMOUNT = 2**31
_RECHECK_SECONDS = 7 * 86400


def record(runs: Iterable[Run]) -> None:
    """Books what is new of these runs. One that ended before its namespace got its owner is nobody's."""
    runs = list(runs)
    with _posting() as posting:
        _record(posting, runs, backdated=False)


def record_finished(runs: Iterable[Run]) -> None:
    """Books runs that no cluster has seen, such as simulated history, to their namespaces' present owners."""
    runs = list(runs)
    if unfinished := next((run for run in runs if run.ended is None), None):
        raise ValueError(f"run {unfinished.uid} has not ended")
    with _posting() as posting:
        _record(posting, runs, backdated=True)


def record_unseen(jobs: Iterable[Job]) -> None:
    """Books what each stopped Job must have held, less all that has been booked for its pods."""
    oldest = time.time() - _RECHECK_SECONDS  # The holdings of earlier pods may have been forgotten.
    stopped = [(job, *period) for job in jobs if (period := time_running(job)) and period[0] > oldest]
    if not stopped:
        return
    seen = dict(Holding.objects.filter(started__gt=oldest).values_list("job").annotate(Count("uid")))
    runs = [
        least_run(job, _UNSEEN + job.metadata.uid, started, ended)
        for job, started, ended in stopped
        if seen.get(job.metadata.uid, 0) < job.status.min_available
    ]
    for batch in batches(runs, _BATCH):
        with _posting() as posting:
            booked = Holding.objects.filter(job__in=[run.job for run in batch]).values_list("job")
            sums = {job: rest for job, *rest in booked.annotate(Sum("milligpus"), Sum("millicores"))}
            rests = (_less(run, *sums.get(run.job, (0, 0))) for run in batch)
            _record(posting, [run for run in rests if run.gpus or run.millicores], backdated=False)


def _less(run: Run, milligpus: int, millicores: int) -> Run:
    return replace(
        run, gpus=max(run.gpus - milligpus / 1000, 0), millicores=max(run.millicores - millicores, 0)
    )


class _Posting:
    """The changes of one transaction."""

    def __init__(self, books: Books) -> None:
        self.books = books
        self.now = int(time.time())
        self.changes: list[tuple[int, int, int, int]] = []
        self.waits: list[tuple[int, int, int, int]] = []
        self.holdings: dict[str, Holding] = {}

    def hold(self, holding: Holding, at: int, sign: int) -> None:
        self.changes.append((at, holding.account_id, sign * holding.milligpus, sign * holding.millicores))
        self.holdings[holding.uid] = holding

    def end(self, holding: Holding, at: int, *, estimated: bool) -> None:
        if holding.ended is not None:
            if estimated or not holding.estimated:
                return
            self.hold(holding, holding.ended, 1)
        holding.ended, holding.estimated = max(holding.started, min(at, self.now)), estimated
        self.hold(holding, holding.ended, -1)

    def make_way(self, estimate: Holding, pod: Holding) -> None:
        """A pod that was taken for unseen has been seen after all."""
        assert estimate.ended is not None
        self.hold(estimate, estimate.started, -1)
        self.hold(estimate, estimate.ended, 1)
        estimate.milligpus = max(estimate.milligpus - pod.milligpus, 0)
        estimate.millicores = max(estimate.millicores - pod.millicores, 0)
        self.hold(estimate, estimate.started, 1)
        self.hold(estimate, estimate.ended, -1)

    def wait(self, holding: Holding, sign: int) -> None:
        assert holding.ended is not None
        self.waits.append((holding.ended, holding.account_id, holding.ended - holding.started, sign))
        self.holdings[holding.uid] = holding

    def save(self) -> None:
        Holding.objects.bulk_create(
            self.holdings.values(),
            batch_size=_BATCH,
            update_conflicts=True,
            unique_fields=["uid"],
            update_fields=["account", "milligpus", "millicores", "started", "ended", "estimated"],
        )
        changes, waits = (np.array(rows, np.int64).reshape(-1, 4) for rows in (self.changes, self.waits))
        events = np.concatenate((rollups.change_events(changes), rollups.wait_events(waits)))
        rollups.add(self.books, events, max(self.now, int(events[:, 0].max(initial=0))))
        self.books.save()


@contextmanager
def _posting() -> Iterator[_Posting]:
    with transaction.atomic():
        posting = _Posting(Books.locked())
        yield posting
        posting.save()


def _record(posting: _Posting, runs: list[Run], *, backdated: bool) -> None:
    uids = list({uid for run in runs for uid in (run.uid, _wait_uid(run), _UNSEEN + run.job)})
    known = {
        each.uid: each for some in batches(uids, _BATCH) for each in Holding.objects.filter(uid__in=some)
    }
    new = {run.uid: run for run in runs if run.uid not in known}
    accounts = _accounts_of(list(new.values()), backdated=backdated)
    for run, account in zip(new.values(), accounts, strict=True):
        run = replace(run, started=max(0, min(run.started, posting.now)))
        known[run.uid] = holding = Holding(
            uid=run.uid,
            account_id=account,
            job=run.job,
            milligpus=min(round(run.gpus * 1000), _LARGEST_AMOUNT),
            millicores=min(run.millicores, _LARGEST_AMOUNT),
            started=run.started,
            checked_at=posting.now,
        )
        posting.hold(holding, run.started, 1)
        _book_wait(posting, known, run, holding)
        estimate = known.get(_UNSEEN + run.job)
        if estimate and estimate.ended is not None and run.started <= estimate.ended:
            posting.make_way(estimate, holding)
    for run in runs:
        if run.ended is not None:
            posting.end(known[run.uid], run.ended, estimated=run.estimated)


def _wait_uid(run: Run) -> str:
    return _WAIT + (run.job or run.uid)


def _book_wait(posting: _Posting, known: dict[str, Holding], run: Run, pod: Holding) -> None:
    """A job waits until its first pod is bound, and under the model of a pod that has GPUs, if any has."""
    if run.submitted is None:
        return
    wait = known.get(_wait_uid(run))
    if wait is None:
        wait = known[_wait_uid(run)] = Holding(uid=_wait_uid(run), checked_at=posting.now)
        wait.account_id, wait.milligpus = pod.account_id, pod.milligpus
    else:
        assert wait.ended is not None
        if wait.ended <= run.started and (wait.milligpus or not pod.milligpus):
            return
        posting.wait(wait, -1)
        if pod.milligpus and not wait.milligpus:
            wait.account_id, wait.milligpus = pod.account_id, pod.milligpus
    if wait.ended is None or run.started < wait.ended:
        wait.started, wait.ended = min(run.submitted, run.started), run.started
    posting.wait(wait, 1)


def _accounts_of(runs: list[Run], *, backdated: bool) -> list[int]:
    owned = OwnedNamespace.objects.filter(name__in={run.namespace for run in runs})
    owners = {each.name: each for each in owned.select_related("tenant")}

    def names(run: Run) -> Names:
        held = owners.get(run.namespace)
        if held and not backdated and run.ended is not None and run.ended < int(held.since.timestamp()):
            held = None
        owner, tenant = (held.tenant.pk, held.tenant.name) if held else (None, "")
        queue, submitter, model = map(column_text, (run.queue, run.submitter, run.gpu_model))
        return owner, tenant, run.namespace, queue, submitter, model

    return _open_accounts([names(run) for run in runs])


def _open_accounts(wanted: list[Names]) -> list[int]:
    rows = Account.objects.filter(namespace__in={n[2] for n in wanted}, queue__in={n[3] for n in wanted})
    ids = {row[1:]: row[0] for row in rows.values_list("id", *_NAMES)}
    missing = list(set(wanted) - ids.keys())
    made = Account.objects.bulk_create(Account(**dict(zip(_NAMES, names, strict=True))) for names in missing)
    ids.update(zip(missing, (account.pk for account in made), strict=True))
    return [ids[names] for names in wanted]


def mark_watched(until: int) -> bool:
    """Notes that all up to then is booked, and moves running work to its namespace's present owner.

    Returns whether anything is running.
    """
    running = Holding.objects.filter(ended=None)
    owned = OwnedNamespace.objects.filter(name=OuterRef("namespace"), tenant=OuterRef("owner"))
    rightly_nobodys = Q(owner=None) & ~Q(namespace__in=OwnedNamespace.objects.values("name"))
    outdated = Account.objects.filter(~Exists(owned), ~rightly_nobodys, id__in=running.values("account"))
    with _posting() as posting:
        posting.books.watched_until = max(posting.books.watched_until, until)
        if accounts := list(outdated):
            _transfer(posting, accounts)
        return running.exists()


def _transfer(posting: _Posting, accounts: list[Account]) -> None:
    owners = {owned.name: owned for owned in OwnedNamespace.objects.select_related("tenant")}
    for account in accounts:
        owned = owners.get(account.namespace)
        owner, tenant = (owned.tenant.pk, owned.tenant.name) if owned else (None, "")
        names = (owner, tenant, account.namespace, account.queue, account.submitter, account.gpu_model)
        [successor] = _open_accounts([names])
        since = min(int(owned.since.timestamp()), posting.now) if owned else posting.now
        for holding in Holding.objects.filter(account=account, ended=None):
            holding.started = max(holding.started, since)
            posting.hold(holding, holding.started, -1)
            holding.account_id = successor
            posting.hold(holding, holding.started, 1)


def running() -> tuple[dict[str, str], int]:
    """The job of each pod that is believed to run, and when that was last known to be true."""
    last_seen = Books.objects.values_list("watched_until", flat=True).first() or 0
    return dict(Holding.objects.filter(ended=None).values_list("uid", "job")), last_seen


def end_unseen(ends: Mapping[str, int]) -> None:
    for uids in batches(ends, _BATCH):
        with _posting() as posting:
            for holding in Holding.objects.filter(uid__in=uids):
                # It was running when it was booked, too.
                posting.end(holding, max(ends[holding.uid], holding.checked_at), estimated=True)


def forget_absent(present: Collection[str]) -> None:
    """Drops a holding once its object was absent at two checks a week apart: no list can bring it back."""
    now = int(time.time())
    due = Holding.objects.filter(checked_at__lt=now - _RECHECK_SECONDS).exclude(ended=None)
    while uids := list(due.values_list("uid", flat=True)[:_BATCH]):
        here = [uid for uid in uids if uid.removeprefix(_WAIT).removeprefix(_UNSEEN) in present]
        due.filter(uid__in=here).update(checked_at=now, gone=False)
        due.filter(uid__in=uids, gone=True).delete()
        due.filter(uid__in=uids).update(checked_at=now, gone=True)
