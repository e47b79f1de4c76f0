"""The Job that a pod belongs to. It needs no Django."""

from collections.abc import Mapping

from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Key, OwnerReference
from volcano_core.objects.pods import Pod


def owning_job(pod: Pod) -> OwnerReference | None:
    owner = pod.metadata.controller
    return owner if owner and (owner.api_version, owner.kind) == (JOB.api_version, JOB.name) else None


def job_of(pod: Pod, jobs: Mapping[Key, Job]) -> Job | None:
    """Not a later one of the same name."""
    owner = pod.metadata.controller
    job = jobs.get((pod.metadata.namespace, owner.name)) if owner else None
    return job if job and owner and job.metadata.uid == owner.uid else None
