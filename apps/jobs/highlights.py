"""Two jobs that show the scheduler at work, for the overview to point at."""

from datetime import datetime

from django.db.models import QuerySet

from apps.jobs.models import Job, JobMoment
from apps.jobs.moments import MomentType
from volcano_core.engine.actions.entitlements import TAKEN_BACK
from volcano_core.objects.insight import Message
from volcano_core.objects.jobs import JobPhase
from volcano_core.objects.names import SIMULATED_SUBMITTER

_NEWEST = 500


class Highlight(Message):
    namespace: str
    name: str
    uid: str
    queue: str
    gpus: int


class Reclaimed(Highlight):
    time: datetime


class Highlights(Message):
    """Among the newest 500 jobs that the cluster still has."""

    reclaimed: Reclaimed | None  # The last to lose pods to a queue that took its share back.
    largest_waiting: Highlight | None
    examples: bool  # Whether any of them is one of the sandbox's.


def highlights_of(jobs: QuerySet[Job]) -> Highlights:
    rows = list(
        jobs.filter(deleted_at=None).values_list("phase", "submitter", *Highlight.__struct_fields__)[:_NEWEST]
    )
    by_uid = {row[4]: row[2:] for row in rows}
    waiting = (Highlight(*row) for phase, _, *row in rows if phase == JobPhase.PENDING)
    reclaims = JobMoment.objects.filter(job__in=by_uid, type=MomentType.EVICTED, message__endswith=TAKEN_BACK)
    last = reclaims.order_by("time").values_list("job", "time").last()
    return Highlights(
        Reclaimed(*by_uid[last[0]], last[1]) if last else None,  # type: ignore[call-arg]
        max(waiting, key=lambda job: job.gpus, default=None),
        any(submitter.startswith(SIMULATED_SUBMITTER) for _, submitter, *_ in rows),
    )
