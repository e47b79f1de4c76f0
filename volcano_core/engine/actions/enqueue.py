"""Admission to a queue, after which a job's pods are created."""

from dataclasses import replace
from functools import partial

from volcano_core.engine.actions.entitlements import ByPriority, update_holdings
from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.config.stages import Vote, Votes
from volcano_core.engine.extender import consent
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.admission import Overcommit
from volcano_core.engine.waiting.rejections import Refusal, Rejection
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.quota.tree import Measure, QuotaQueue


def enqueue(state: State, policies: Policies, gang: Gang, queue: QuotaQueue) -> Refusal | None:
    policy = policies.of(queue)
    if gang.min_resources is not None and Action.ENQUEUE in policy.actions:
        for tiers in policy.ballots:
            if rejection := _ballot(state, policies, tiers, gang, queue):
                return Refusal((rejection,))
        if policy.reservations and (
            rejection := policy.reservations.quota_rejection(gang, gang.min_resources)
        ):
            return Refusal((rejection,))
        if state.extender and (rejection := consent.to_admit(state.extender, gang)):
            return Refusal((rejection,))
    gang.phase = GroupPhase.INQUEUE
    if state.extender and Action.ENQUEUE in policy.actions:
        state.extender.admitted(gang)
    for tracker in policy.trackers:
        tracker.admitted(gang)
    return None


def _ballot(
    state: State, policies: Policies, tiers: list[list[Votes]], gang: Gang, queue: QuotaQueue
) -> Rejection | None:
    policy = policies.of(queue)
    # Once its room is free a holder enters, or jobs that entered meanwhile and wait for it would keep it out.
    held = state.reservations.get(gang.namespace)
    has_room = held is not None and held.gang is gang and held.ready
    for voters in tiers:
        permitted = False
        for voter in voters:
            if has_room and (voter is policy.quota or isinstance(voter, Overcommit)):
                continue
            vote = voter.vote(gang, queue, policy.reclaims)
            if isinstance(vote, Rejection) and not _fits_by_preempting(state, policies, voter, gang, queue):
                if voter is policy.quota and not policy.preempts:
                    return replace(
                        vote, persists=partial(_repeats, vote, voter, gang, queue, policy.reclaims)
                    )
                return vote
            permitted = permitted or vote is not Vote.ABSTAIN
        if permitted:
            break
    return None


def _repeats(vote: Rejection, voter: Votes, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> bool:
    again = voter.vote(gang, queue, may_reclaim)
    return isinstance(again, Rejection) and (again.reason, again.wakes) == (vote.reason, vote.wakes)


def _fits_by_preempting(
    state: State, policies: Policies, voter: Votes, gang: Gang, queue: QuotaQueue
) -> bool:
    """Or a full queue or cluster would keep out the very job that may empty it."""
    policy, need = policies.of(queue), gang.min_resources or {}
    yields = isinstance(voter, Overcommit) or (voter is policy.quota and state.quota.admits_preemptors)
    if not (policy.preempts and yields):
        return False
    update_holdings(state, policies)
    if not (outranked := ByPriority(state, policy, gang, queue, need).victims()):
        return False
    slots = state.holdings.slots_of(outranked)
    freed = {name: int(state.holdings.amounts(name)[slots].sum(dtype=float)) for name in need}
    if isinstance(voter, Overcommit):
        return voter.refusal({name: amount - freed[name] for name, amount in need.items()}) is None
    committed = queue.total.sums[Measure.COMMITTED]
    net = {name: amount - min(freed[name], committed.get(name, 0)) for name, amount in need.items()}
    return state.quota.admission_shortfall(queue, net, policy.reclaims) is None
