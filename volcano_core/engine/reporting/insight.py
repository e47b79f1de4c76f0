"""Answers about the engine's state, for people."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

from volcano_core.engine.engine import Engine
from volcano_core.engine.model.bookings import RUNNING_JOBS, WAITING_JOBS
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.nodes import When
from volcano_core.engine.plugins.reservation import Reservations
from volcano_core.engine.reporting.why import Why, capitalised, plainly
from volcano_core.engine.reserving.estimates import MOST_AHEAD
from volcano_core.engine.waiting.positions import Position
from volcano_core.engine.waiting.rejections import Refusal, Rejection
from volcano_core.objects.insight import Explanation, QueueFigures, Reason, Report
from volcano_core.objects.meta import Key, timestamp
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.objects.quantities import format_quantity
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.quota.tree import Measure, QuotaQueue


def report(engine: Engine) -> Report:
    state = engine.state
    state.quota.demand_changed()
    return Report(
        len(state.table),
        dict(state.table.total),
        dict(state.used),
        [_figures(engine, queue) for queue in state.tree.queues.values() if queue.source],
        list(engine.fair_shares.figures()),
        [name for name in engine.policies.named if name != GLOBAL_POLICY],
        [*engine.policies.problems, *state.maintenance.problems.values()],
    )


def explain(engine: Engine, key: Key, *, brief: bool = False) -> Explanation | None:
    """`brief` leaves out what takes long: the position and the estimated start."""
    gang = engine.state.gangs.get(key)
    if gang is None or gang.group is None or gang.queue is None or gang.foreign:
        return None
    if gang.metadata.deletion_timestamp:
        return Explanation("It is being deleted.", [], None)
    if gang.phase is GroupPhase.COMPLETED:
        return Explanation("It has finished.", [], None)
    refusal = engine.dispatch.refusal(gang)
    order = engine.policies.of(gang.queue).full_job_key
    position = None if gang.started or brief else Position(engine.dispatch, gang, gang.queue, order)
    number = position.number if position else None
    if refusal is None:
        return Explanation(_not_refused(engine, gang, gang.queue), [], number)
    rejections = tuple(_up_to_date(engine, gang, gang.queue, each) for each in refusal.reasons)
    why = Why(engine.state, engine.dispatch, gang, replace(refusal, rejections=rejections))
    return Explanation(
        why.sentence(),
        [_reason(each) for each in rejections],
        number,
        _estimated_start(engine, gang, position) if position and not why.never else None,
        why.never,
        why.remedies(),
        _reservation(engine, gang, refusal),
    )


def _not_refused(engine: Engine, gang: Gang, queue: QuotaQueue) -> str:
    if not gang.started:
        if gang.admitted and not gang.waiting:
            return f"It has entered queue {queue.id}, and its pods are being created."
        return f"It is about to get its turn in queue {queue.id}."
    job, released = engine.state.run_times.jobs.get(gang.key), {each.role for each in gang.tasks.values()}
    for task in job.spec.tasks if job and gang.group else ():
        needs = task.depends_on
        if needs and needs.name and task.name not in released | gang.role_minimums.keys():
            others = (" or " if needs.iteration == "any" else " and ").join(needs.name)
            return f"Its task {task.name} starts only once the pods of {others} are ready (dependsOn)."
    return "It is not waiting: its pods have been placed."


def _up_to_date(engine: Engine, gang: Gang, queue: QuotaQueue, old: Rejection) -> Rejection:
    """A gang sleeps on while its queue's use changes, so how much it lacks is asked again."""
    policy = engine.policies.of(queue)
    if not (old.limit and policy.quota):
        return old
    engine.state.quota.demand_changed()
    new: object = None
    if not gang.admitted:
        new = policy.quota.vote(gang, queue, policy.reclaims)
    elif len(gang.waiting) == max(gang.missing, 1):
        new = policy.quota_rejection(gang, list(gang.waiting.values()), When.NOW)
    return new if isinstance(new, Rejection) else old


def _reason(rejection: Rejection) -> Reason:
    resource, missing = rejection.resource, rejection.missing
    quantity = format_quantity(resource, missing) if resource and missing else None
    message = capitalised(plainly(rejection))
    return Reason(rejection.plugin, message, rejection.queue, resource, quantity, rejection.nodes)


def _reservation(engine: Engine, gang: Gang, refusal: Refusal) -> Literal["holds", "heldBack"] | None:
    if (held := engine.state.reservations.get(gang.namespace)) and held.gang is gang:
        return "holds"
    return "heldBack" if any(each.plugin == Reservations.name for each in refusal.reasons) else None


def _estimated_start(engine: Engine, gang: Gang, position: Position) -> datetime | None:
    time = engine.estimates.start(gang, position.ahead() if position.number <= MOST_AHEAD else None)
    return None if time is None else timestamp(time)


def _figures(engine: Engine, queue: QuotaQueue) -> QueueFigures:
    quota, total = engine.state.quota, queue.total
    problems = [quota.problem(queue), *(message for _, message in engine.queue_statuses.problems(queue))]
    return QueueFigures(
        queue.id,
        dict(total.allocated),
        total.demand,
        dict(total.sums[Measure.INQUEUE]),
        {resource: round(amount) for resource, amount in quota.fair_share(queue).items()},
        dict(quota.limit(queue)),
        quota.share(queue),
        total.jobs.get(WAITING_JOBS, 0),
        total.jobs.get(RUNNING_JOBS, 0),
        engine.policies.of(queue).name,
        next(filter(None, problems), ""),
    )
