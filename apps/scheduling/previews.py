"""Asks the scheduler what a change or a submission would do, and shows the caller their part of it."""

from collections.abc import Sequence

from msgspec.structs import replace
from rest_framework.exceptions import NotFound

from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.queues.models import visible_ids
from apps.scheduling.privacy import without_foreign_queues
from apps.tenants.access import Access
from volcano_core.objects.insight import Explanation, Message
from volcano_core.objects.jobs import Job
from volcano_core.objects.previews import Effect, Forecast, MovedJob, MovedShare, Proposal
from volcano_core.objects.questions import WhatIf
from volcano_core.objects.queues import queue_id

_MOST_ROWS = 200


class MovedJobs(Message):
    """`total` counts the caller's, of which `jobs` has the first 200. `others` are other tenants'."""

    jobs: list[MovedJob]
    total: int
    others: int


class Preview(Message):
    """`complete` is false if time ran out while the scheduler still had work: more may happen."""

    starting: MovedJobs
    evicted: MovedJobs
    shares: list[MovedShare]
    complete: bool


def preview_change(access: Access, proposal: Proposal) -> Preview:
    effect = _ask(access, proposal)
    if effect is None and not gateway().features().insight:
        raise NotFound("This cluster's scheduler makes no previews.")
    if effect is None or effect.failure:
        raise Refused(
            503, "", effect.failure if effect else "No scheduler is leading. Try again in a moment."
        )
    shares = effect.shares
    if not access.admin:
        visible = visible_ids(access) | {each.id for each in proposal.namespace_queues}
        shares = [each for each in shares if each.queue in visible]
    return Preview(_own(access, effect.starting), _own(access, effect.evicted), shares, effect.complete)


def forecasts(access: Access, jobs: Sequence[Job]) -> list[Forecast | None]:
    """For jobs that are submitted together. Without an answer the dry run is still of use."""
    effect = _ask(access, Proposal(jobs=list(jobs))) if jobs else None
    if effect is None:
        return [None] * len(jobs)
    if effect.failure:
        return [Forecast("unknown", Explanation(effect.failure, [], None), 0)] * len(jobs)
    pairs = list(zip(effect.forecasts, jobs, strict=True))
    explained = [(each.explanation, queue_id(job.spec.queue, job.metadata.namespace)) for each, job in pairs]
    shown = without_foreign_queues(explained, access)
    return [replace(each, explanation=told) for each, told in zip(effect.forecasts, shown, strict=True)]


def _ask(access: Access, proposal: Proposal) -> Effect | None:
    return gateway().ask(WhatIf(replace(proposal, asker=access.username)))


def _own(access: Access, jobs: list[MovedJob]) -> MovedJobs:
    own = [each for each in jobs if access.sees(each.namespace)]
    return MovedJobs(own[:_MOST_ROWS], len(own), len(jobs) - len(own))
