"""Admission to a queue, after which a job's pods are created."""

from volcano_core.engine.configuration import Action
from volcano_core.engine.gangs import Gang
from volcano_core.engine.policy import Policy
from volcano_core.engine.rejections import Refusal, Rejection
from volcano_core.engine.stages import Vote, Votes
from volcano_core.objects.podgroups import GroupPhase
from volcano_core.quota.tree import QuotaQueue


def enqueue(policy: Policy, gang: Gang, queue: QuotaQueue) -> Refusal | None:
    if gang.min_resources is not None and Action.ENQUEUE in policy.actions:
        for tiers in policy.ballots:
            if rejection := _ballot(tiers, gang, queue, policy.reclaims):
                return Refusal((rejection,))
    gang.phase = GroupPhase.INQUEUE
    for tracker in policy.trackers:
        tracker.admitted(gang)
    return None


def _ballot(tiers: list[list[Votes]], gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Rejection | None:
    for voters in tiers:
        permitted = False
        for voter in voters:
            vote = voter.vote(gang, queue, may_reclaim)
            if isinstance(vote, Rejection):
                return vote
            permitted = permitted or vote is Vote.PERMIT
        if permitted:
            break
    return None
