"""What stops a gang before any quota or node is looked at."""

from volcano_core.engine.config.policy import Policy
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Advanced, Change, Eased, Refusal, Rejection
from volcano_core.engine.waiting.waitlists import Waitlists
from volcano_core.quota.tree import QuotaQueue


def barred(state: State, gang: Gang, queue: QuotaQueue) -> Refusal | None:
    if gang.invalid:
        reason = gang.invalid if gang.lone else f"the PodGroup is invalid: {gang.invalid}"
        return Refusal((Rejection("podgroup", reason),))
    problem = state.quota.problem(queue)
    if (
        not problem
        and state.quota.hierarchical
        and (queue is state.tree.root or any(c.source for c in queue.children))
    ):
        problem = f"queue {queue.id} has child queues, and only a leaf takes jobs"
    return Refusal((Rejection("queue", problem, (Change.QUOTAS,), queue=queue.id),)) if problem else None


def too_many_jobs(gang: Gang, leaf: QuotaQueue, counted: str) -> Refusal | None:
    """`counted` says which jobs count as running."""
    for queue in leaf.path:
        limits = queue.defined.spec.limits
        for limit, key, whose in (
            (limits.max_running_jobs, counted, ""),
            (limits.max_running_jobs_per_submitter, f"{counted}/{gang.submitter}", " for one submitter"),
        ):
            if limit is not None and (gang.submitter or not whose) and queue.total.jobs.get(key, 0) >= limit:
                reason = f"queue {queue.id} is at its limit of {limit} running jobs{whose}"
                return Refusal(
                    (Rejection("limits", reason, (Eased(queue, key), Change.QUOTAS), queue=queue.id),)
                )
    return None


def behind_head(waitlists: Waitlists, policy: Policy, gang: Gang, queue: QuotaQueue) -> Refusal | None:
    """Under `fifo`, a refused job blocks the later ones at the same stage. Running jobs block nobody."""
    if queue.defined.spec.dequeue_strategy != "fifo":
        return None
    heads = (each.line[0] for each in waitlists.in_queue.get(queue, ()))
    rivals = [
        head for head in heads if head.admitted == gang.admitted and not (head.admitted and head.started)
    ]
    head = min(rivals, key=policy.full_job_key, default=None)
    if head is None or policy.full_job_key(gang) < policy.full_job_key(head):
        return None
    name = head.job_name or head.key[1] if head.namespace == gang.namespace else "a job of another namespace"
    reason = f"queue {queue.id} is first in, first out, and {name} is ahead"
    return Refusal(
        (Rejection("fifo", reason, (Advanced(queue), Change.QUOTAS), queue=queue.id),), in_line=True
    )
