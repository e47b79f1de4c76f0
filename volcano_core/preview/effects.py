"""What a proposal changes: one rehearsal with it, less one without."""

from collections.abc import Callable, Iterator

import msgspec
from msgspec.structs import replace

from volcano_core.engine.config.policies import Sources
from volcano_core.engine.engine import Engine
from volcano_core.engine.model.gangs import Gang, Task, charges
from volcano_core.engine.reporting import insight
from volcano_core.objects.insight import Explanation
from volcano_core.objects.jobs import Job
from volcano_core.objects.meta import timestamp
from volcano_core.objects.previews import Effect, Forecast, MovedJob, MovedShare, Proposal, Standing
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.preview.queue_changes import apply_queue_changes
from volcano_core.preview.rehearsal import Rehearsal

HORIZON_SECONDS = 15.0  # Long enough for the engine's short pauses, such as the one after a reclaim.

OnCopy = Callable[[Callable[[], bytes]], bytes]  # Runs something, and leaves no trace of it but the result.

_MOST_IN_FULL = 10  # Of a batch: an estimated start costs a trial of its own.
_UNMADE_CLAIMS = "if the devices or volumes that are claimed with its pods can be had"


def preview(
    engine: Engine, proposal: Proposal, now: float, on_copy: OnCopy, out_of_time: Callable[[], bool]
) -> Effect:
    """Uses up `engine`."""
    rehearsal = Rehearsal(engine, now, out_of_time)
    rehearsal.finish_what_is_under_way()
    with_shares = not proposal.jobs

    def outcome() -> Effect:
        rehearsal.run(HORIZON_SECONDS)
        return _outcome(rehearsal, with_shares)

    if engine.next_cycle <= now + HORIZON_SECONDS:
        without = msgspec.json.decode(on_copy(lambda: msgspec.json.encode(outcome())), type=Effect)
    else:
        without = outcome()  # Nothing is due, so this changes nothing.
    jobs = [_as_created(job, index, now) for index, job in enumerate(proposal.jobs)]
    apply_queue_changes(engine, proposal, now)
    if proposal.policies:
        engine.configure(_with_policies(engine.sources, proposal.policies))
    for job in jobs:
        rehearsal.submit(job)
    found = outcome()
    evicted = _beyond(found.evicted, without.evicted)
    return Effect(
        _beyond(found.starting, without.starting),
        evicted,
        list(_moved(without.shares, found.shares)),
        [_forecast(rehearsal, job, len(evicted), index >= _MOST_IN_FULL) for index, job in enumerate(jobs)],
        found.complete and without.complete,
    )


def _as_created(job: Job, index: int, now: float) -> Job:
    uid = job.metadata.uid or f"proposed-{index}"
    return replace(job, metadata=replace(job.metadata, uid=uid, creation_timestamp=timestamp(now)))


def _with_policies(sources: Sources, texts: dict[str, str]) -> Sources:
    policies = {**sources.policies, **{name: text.encode() for name, text in texts.items()}}
    problem = (
        "" if GLOBAL_POLICY in texts else sources.problem
    )  # Or the built-in one would seem to be chosen.
    return Sources(policies.pop(GLOBAL_POLICY, sources.configuration), policies, problem)


def _outcome(rehearsal: Rehearsal, with_shares: bool) -> Effect:
    effect = Effect([], [], complete=rehearsal.complete)
    for gang, moves in rehearsal.moves.items():
        # A pod that only takes the place of one that was evicted is no gain.
        if gained := [task for name, task in moves.bound.items() if name not in moves.evicted]:
            note = _proviso(rehearsal, gang)
            effect.starting.append(_job(gang, gained, moves.started and not moves.evicted, note))
        if moves.evicted:
            again = "; it starts again at once" if moves.stopped and gang.started else ""
            effect.evicted.append(_job(gang, list(moves.evicted.values()), moves.stopped, moves.why + again))
    if with_shares:
        effect.shares = [
            MovedShare(each.id, None, Standing(each.allocated, each.fair_share, each.limit))
            for each in insight.report(rehearsal.engine).queues
        ]
    return effect


def _proviso(rehearsal: Rehearsal, gang: Gang) -> str:
    """What a start depends on that a preview cannot find out."""
    if gang.key in rehearsal.lacking_claims:
        return _UNMADE_CLAIMS
    extender = rehearsal.engine.state.extender
    return "if the scheduler's extender agrees" if extender and extender.concerns(gang) else ""


def _job(gang: Gang, tasks: list[Task], whole: bool, note: str) -> MovedJob:
    queue = gang.queue.id if gang.queue else ""
    name = gang.job_name or gang.key[1]
    return MovedJob(gang.namespace, name, bool(gang.job_name), queue, len(tasks), charges(tasks), whole, note)


def _beyond(jobs: list[MovedJob], anyway: list[MovedJob]) -> list[MovedJob]:
    known = {(each.namespace, each.name): each.pods for each in anyway}
    return [each for each in jobs if each.pods > known.get((each.namespace, each.name), 0)]


def _moved(without: list[MovedShare], found: list[MovedShare]) -> Iterator[MovedShare]:
    before, after = ({each.queue: each.after for each in shares} for shares in (without, found))
    for queue in sorted(before.keys() | after.keys()):
        if before.get(queue) != after.get(queue):
            yield MovedShare(queue, before.get(queue), after.get(queue))


def _forecast(rehearsal: Rehearsal, job: Job, evicted: int, brief: bool) -> Forecast:
    key = (job.metadata.namespace, job.group_name)
    if rehearsal.engine.state.gangs[key].started:
        if proviso := _proviso(rehearsal, rehearsal.engine.state.gangs[key]):
            return Forecast("unknown", Explanation(f"It would start now, {proviso}.", [], None), evicted)
        return Forecast("starts", Explanation("It would start now.", [], None), evicted)
    explanation = insight.explain(rehearsal.engine, key, brief=brief)
    if explanation and explanation.reasons and rehearsal.complete:
        return Forecast("waits", explanation, evicted)
    if rehearsal.complete:
        summary = "The scheduler has no pods of it to place."
    else:
        summary = "The scheduler had more to do than a preview has time for."
    return Forecast("unknown", Explanation(summary, [], None), evicted)
