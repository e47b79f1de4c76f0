"""What a stopped Job's status says of pods that may have come and gone while no projector ran."""

from apps.reports.runs import UNLABELLED, Run
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.quantities import CPU, GPU
from volcano_core.objects.queues import queue_id


def time_running(job: Job) -> tuple[int, int] | None:
    """From when to when it last ran. None if it still does, or if its status leaves any doubt."""
    times = {
        c.status: int(time.timestamp()) for c in job.status.conditions if (time := c.last_transition_time)
    }
    started, pending = times.pop(JobPhase.RUNNING, None), times.pop(JobPhase.PENDING, 0)
    # Only each phase's last beginning is kept, so after another wait the first stop may be overwritten.
    if started is None or pending > started or job.status.state.phase == JobPhase.RUNNING:
        return None
    ended = min((time for time in times.values() if time >= started), default=started)
    return (started, ended) if ended > started and job.metadata.generation <= 1 else None


def least_run(job: Job, uid: str, started: int, ended: int) -> Run:
    """A Job is Running only with `minAvailable` pods, so it held at least what its smallest ones ask for."""
    blueprint = Blueprint(job)
    missing, gpus, millicores = blueprint.minimum, 0, 0
    for task in sorted(blueprint.tasks.values(), key=lambda each: each.template.usage.get(GPU, 0)):
        count = min(task.replicas, missing)
        missing -= count
        gpus += count * task.template.usage.get(GPU, 0)
        millicores += count * task.template.usage.get(CPU, 0)
    about = job.metadata
    return Run(
        uid=uid,
        namespace=about.namespace,
        queue=queue_id(blueprint.spec.queue, about.namespace),
        started=started,
        ended=ended,
        estimated=True,
        submitter=about.annotations.get(SUBMITTER, ""),
        gpu_model=UNLABELLED if gpus else "",
        gpus=gpus,
        millicores=millicores,
        submitted=int(about.created),
        job=about.uid,
    )
