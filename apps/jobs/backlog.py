"""The places for waiting jobs that queues with a limit have left."""

import sys
import time
from collections import Counter
from functools import cache

from apps.common.database import SharedLock
from apps.jobs.admission import Gate
from apps.jobs.models import Job
from apps.queues.models import subtrees
from volcano_core.admission.backlogs import check_backlog
from volcano_core.objects.jobs import JobPhase

# Under a limit requests go one at a time, or several would count the same free place.
lock = SharedLock("backlog")

MAX_WAITING = 200_000  # In any queue. Many more would fill etcd.
_FASTEST = 2_000  # Jobs a second. No API server stores more.

_roomy_until: dict[str, float] = {}  # No queue could reach the limit sooner, so it need not be counted.


class Backlog:
    """Asks the database once for each limit, and from then on counts the request's own jobs."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._stored = cache(_waiting)
        self._taken: Counter[tuple[str, str]] = Counter()  # By queue and submitter, or "" for everybody.

    def is_limited(self, queue: str) -> bool:
        family = self._gate.family(queue)
        return bool(check_backlog(queue, self._gate.access.username, family, lambda *_: sys.maxsize))

    def take(self, queue: str, submitter: str | None = None) -> str | None:
        """Takes a place, by default as the caller's, or says why there is none."""
        submitter = self._gate.access.username if submitter is None else submitter
        full = check_backlog(queue, submitter, self._gate.family(queue), self._count) or self._overflow(queue)
        if not full:
            self._taken.update(self._lines(queue, submitter))
        return full

    def give_back(self, queue: str) -> None:
        self._taken.subtract(self._lines(queue, self._gate.access.username))

    def _overflow(self, queue: str) -> str | None:
        if (now := time.monotonic()) < _roomy_until.get(queue, 0):
            return None
        room = MAX_WAITING - self._count(queue, "")
        _roomy_until[queue] = now + room / _FASTEST
        return None if room > 0 else f"queue `{queue}` has {MAX_WAITING:,} waiting jobs, which is the most"

    def _lines(self, queue: str, submitter: str) -> set[tuple[str, str]]:
        """Admission takes only leaves, so a queue's family are the queues above it."""
        return {(above, who) for above in self._gate.family(queue) for who in ("", submitter)}

    def _count(self, queue: str, submitter: str) -> int:
        return self._stored(queue, submitter) + self._taken[queue, submitter]


def _waiting(queue: str, submitter: str) -> int:
    rows = Job.live().filter(phase=JobPhase.PENDING, queue__in=subtrees([queue]))
    return (rows.filter(submitter=submitter) if submitter else rows).count()
