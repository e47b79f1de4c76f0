"""Counts the waiting jobs, to keep new ones within their queues' limits."""

from collections import Counter
from collections.abc import Callable, Sequence

from volcano_core.admission.backlogs import check_backlog
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Key, Manifest
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.queues import ROOT_QUEUE, queue_id
from volcano_core.runtime.queues_by_id import follow_queues
from volcano_core.runtime.watches import Update, Watches

_Line = tuple[str, str]  # A queue's id, and a submitter.
Waker = tuple[Callable[[Key], None], Key]


class Backlogs:
    def __init__(self, watches: Watches) -> None:
        self._lines: dict[Key, _Line] = {}  # Of each job that is Pending, or on its way to the cluster.
        self._counts: Counter[_Line] = Counter()
        self._held: dict[_Line, set[Waker]] = {}
        self._jobs = watches.subscribe(JOB, self._on_jobs)
        self._queues = follow_queues(watches, lambda _: self._wake_those_with_room())

    def reserve(self, job: Manifest, replaced: Sequence[Key], waker: Waker) -> str | None:
        """Takes a place for the job. Or says why there is none, and calls `waker` once there is."""
        about = job["metadata"]
        line = queue_id(job["spec"]["queue"], about["namespace"]), about["annotations"].get(SUBMITTER, "")
        freed = Counter(self._lines[key] for key in replaced if key in self._lines)
        if full := self._refusal(line, self._counts - freed if freed else self._counts):
            self._held.setdefault(line, set()).add(waker)
        else:
            self._move((about["namespace"], about["name"]), line)
        return full

    def refusal(self, queue: str, submitter: str) -> str | None:
        return self._refusal((queue, submitter), self._counts)

    def release(self, key: Key) -> None:
        """For a job that could not be created."""
        if key not in self._jobs:
            self._move(key, None)
            self._wake_those_with_room()

    def _refusal(self, line: _Line, counts: Counter[_Line]) -> str | None:
        def waiting(top: str, submitter: str) -> int:
            return sum(
                count
                for (leaf, owner), count in counts.items()
                if submitter in ("", owner) and self._is_beneath(leaf, top)
            )

        return check_backlog(*line, self._queues, waiting)

    def _is_beneath(self, leaf: str, top: str) -> bool:
        queue = self._queues.get(leaf)
        above = QueueTree(self._queues).ancestors(queue) if queue else ()
        return top in (leaf, ROOT_QUEUE) or any(ancestor.id == top for ancestor in above)

    def _move(self, key: Key, line: _Line | None) -> bool:
        """Whether that has freed a place."""
        former = self._lines.pop(key, None)
        if line:
            self._lines[key] = line
            self._counts[line] += 1
        if former:
            self._counts[former] -= 1
            if not self._counts[former]:
                del self._counts[former]
        return former not in (None, line)

    def _on_jobs(self, updates: list[Update[Job]]) -> None:
        freed = False
        for update in updates:
            job, about, line = update.object, update.object.metadata, None
            if not update.deleted and job.status.state.phase in ("", JobPhase.PENDING):
                line = queue_id(job.spec.queue, about.namespace), about.annotations.get(SUBMITTER, "")
            freed |= self._move(about.key, line)
        if freed:
            self._wake_those_with_room()

    def _wake_those_with_room(self) -> None:
        for line in [line for line in self._held if not self._refusal(line, self._counts)]:
            for wake, key in self._held.pop(line):
                wake(key)
