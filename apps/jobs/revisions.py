"""Manifests made from a stored job: a copy to submit again, and the same job at another size."""

from copy import deepcopy

from apps.common.errors import Refused
from volcano_core.admission.errors import convert
from volcano_core.admission.job_defaults import task_minimum, with_defaults
from volcano_core.admission.job_rules import total_replicas
from volcano_core.admission.metadata import MAX_LABEL, name_of
from volcano_core.controllers.jobs.lifecycle import FINAL_PHASES
from volcano_core.objects.jobs import Job, JobPhase, JobSpec
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import SUBMISSION, SUBMITTER

# These tell where one job came from, which is not where its copy comes from.
_PROVENANCE = (
    SUBMITTER,
    SUBMISSION,
    "volcano.sh/createdBy",
    "volcano.sh/cronjob-",
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
)
ENDING_OR_ENDED = (JobPhase.COMPLETING, JobPhase.TERMINATING, *FINAL_PHASES)
_FIXED_SIZE_PLUGINS = ("pytorch", "tensorflow", "mpi")  # Each pod is told the job's size when it is made.


def cloned(stored: Manifest) -> Manifest:
    about, spec = stored["metadata"], deepcopy(stored.get("spec", {}))
    for volume in spec.get("volumes") or ():
        if volume.get("volumeClaim") is not None:
            volume.pop("volumeClaimName", None)  # The controller gave it, and the claim ends with that job.
    stem = about.get("generateName") or about["name"]
    metadata = {"generateName": name_prefix(stem, convert(spec, JobSpec)), "namespace": about["namespace"]}
    for part in ("labels", "annotations"):
        own = {key: value for key, value in about.get(part, {}).items() if not key.startswith(_PROVENANCE)}
        metadata |= {part: own} if own else {}
    return {"apiVersion": JOB.api_version, "kind": JOB.name, "metadata": metadata, "spec": spec}


def name_prefix(stem: str, spec: JobSpec) -> str:
    """A `generateName` that leaves room for the names of the job's pods."""
    endings = [f"-{task.name}-{max(task.replicas - 1, 0)}" for task in with_defaults(spec).tasks]
    endings += ["-head-svc"] if "ray" in spec.plugins else []
    generated = name_of({"metadata": {"generateName": "-"}})
    room = MAX_LABEL - len(generated) - max(map(len, endings), default=0)
    return f"{stem[: max(room, 1)].rstrip('.-')}-"


def scaled(stored: Manifest, task_name: str, replicas: int) -> Manifest:
    """A task that starts whole still does, unless it runs already: a gang that outgrew the free room would
    be stopped."""
    job = convert(stored, Job)
    spec, phase = with_defaults(job.spec), job.status.state.phase
    names = [task.name for task in spec.tasks]
    if task_name not in names:
        raise Refused(400, "task", f"the job has no such task; it has {', '.join(names)[:300]}")
    if phase in ENDING_OR_ENDED:
        raise Refused(409, "status.state.phase", f"cannot scale a job that is {phase}")
    index = names.index(task_name)
    task, total = spec.tasks[index], total_replicas(spec)
    if replicas == task.replicas:
        return stored
    framework = next((plugin for plugin in _FIXED_SIZE_PLUGINS if plugin in spec.plugins), None)
    if framework and spec.min_available == total and job.status.running + job.status.pending:
        problem = f"its pods were told the job's size by the {framework} plugin; suspend it, then scale it"
        raise Refused(409, "replicas", problem)
    total += replicas - task.replicas
    if spec.min_success and total < spec.min_success:
        raise Refused(400, "replicas", f"the job needs {spec.min_success} pods to succeed (minSuccess)")

    before = task_minimum(task)
    grows = phase != JobPhase.RUNNING and not job.status.running
    minimum = replicas if grows and before == task.replicas else min(before, replicas)
    gang = spec.min_available
    if gang >= sum(map(task_minimum, spec.tasks)):
        gang += minimum - before
    manifest = deepcopy(stored)
    manifest["spec"]["tasks"][index] |= {"replicas": replicas, "minAvailable": minimum}
    manifest["spec"]["minAvailable"] = min(gang, total)
    return manifest
