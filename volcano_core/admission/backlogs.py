"""A queue's limits on waiting jobs, which can only be kept by refusing the next submission."""

from collections.abc import Callable, Mapping

from volcano_core.objects.queues import AnyQueue


def check_backlog(
    leaf: str, submitter: str, queues: Mapping[str, AnyQueue], waiting: Callable[[str, str], int]
) -> str | None:
    """Why one more job may not wait there, or None if it may.

    `waiting(queue, submitter)` counts the Pending jobs of a subtree; for an empty submitter, everybody's.
    """
    seen: set[str] = set()
    queue = queues.get(leaf)
    while queue and queue.id not in seen:
        seen.add(queue.id)
        limits = queue.spec.limits
        where = f"queue `{leaf}`" if queue.id == leaf else f"a queue above `{leaf}`"
        if (limit := limits.max_queued_jobs) is not None and waiting(queue.id, "") >= limit:
            return f"{where} is at its limit of {limit} waiting jobs (maxQueuedJobs)"
        limit = limits.max_queued_jobs_per_submitter
        if limit is not None and submitter and waiting(queue.id, submitter) >= limit:
            return f"{where} allows {limit} waiting jobs for one submitter (maxQueuedJobsPerSubmitter)"
        queue = queues.get(queue.parent_id or "")
    return None
