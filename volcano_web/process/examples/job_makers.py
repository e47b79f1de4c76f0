"""The sandbox's CronJob and flows. Their jobs are made by the controllers."""

import random
from collections.abc import Iterator, Mapping, Sequence

from volcano_core.admission.cron_jobs import admit_cron_job
from volcano_core.admission.flows import admit_job_flow, admit_job_template
from volcano_core.objects.flows import FlowPhase, JobFlow
from volcano_core.objects.kinds import CRON_JOB, JOB_FLOW, JOB_TEMPLATE, Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.names import GPU_MODEL, SIMULATED_SUBMITTER
from volcano_core.objects.quantities import CPU, GPU, MEMORY
from volcano_core.objects.writes import Create, Delete
from volcano_web.process.examples.cluster import L4
from volcano_web.process.examples.workloads import EXAMPLE_LABEL

_KEPT_FLOWS = 3
# Name, the steps before it, GPUs and seconds.
_STEPS: tuple[tuple[str, list[str], int, int], ...] = (
    ("fetch-images", [], 0, 15),
    ("accuracy", ["fetch-images"], 1, 120),
    ("robustness", ["fetch-images"], 1, 200),
    ("publish", ["accuracy", "robustness"], 0, 20),
)


def standing() -> Iterator[Create]:
    """The CronJob, and the templates of the flows."""
    schedule = {
        "schedule": "*/2 * * * *",
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": _job_spec("speech-transcription", gpus=1, seconds=45)},
    }
    cron_job = _manifest(CRON_JOB, "speech", "caption-uploads", schedule)
    yield Create(CRON_JOB, admit_cron_job(cron_job, submitter=f"{SIMULATED_SUBMITTER}speech-1"))
    for name, _, gpus, seconds in _STEPS:
        template = _manifest(JOB_TEMPLATE, "vision", name, _job_spec("vision-evaluation", gpus, seconds))
        yield Create(JOB_TEMPLATE, admit_job_template(template, submitter=f"{SIMULATED_SUBMITTER}vision-1"))


def flows_due(flows: Sequence[JobFlow], chance: random.Random) -> Iterator[Create | Delete]:
    """A new flow once the last has ended, for which the oldest makes way."""
    own = [flow for flow in flows if EXAMPLE_LABEL in flow.metadata.labels]
    if any(flow.status.state.phase not in (FlowPhase.SUCCEED, FlowPhase.FAILED) for flow in own):
        return
    for old in sorted(own, key=lambda flow: flow.metadata.created, reverse=True)[_KEPT_FLOWS - 1 :]:
        yield Delete(JOB_FLOW, old.metadata.namespace, old.metadata.name)
    steps = [{"name": name, "dependsOn": {"targets": before}} for name, before, *_ in _STEPS]
    flow = _manifest(JOB_FLOW, "vision", f"release-{chance.getrandbits(20):05x}", {"flows": steps})
    yield Create(JOB_FLOW, admit_job_flow(flow, submitter=f"{SIMULATED_SUBMITTER}vision-1"))


def _manifest(kind: Kind[Object], namespace: str, name: str, spec: Mapping[str, object]) -> Manifest:
    metadata = {"namespace": namespace, "name": name, "labels": {EXAMPLE_LABEL: kind.name}}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": dict(spec)}


def _job_spec(queue: str, gpus: int, seconds: int) -> Manifest:
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sleep", str(seconds)],
        "resources": {"limits": {CPU: "4", MEMORY: "16Gi"} | ({GPU: str(gpus)} if gpus else {})},
    }
    pod = {"restartPolicy": "Never", "nodeSelector": {GPU_MODEL: L4}, "containers": [container]}
    return {
        "queue": queue,
        "runningEstimate": f"{seconds // 60 + 1}m",
        "tasks": [{"name": "main", "replicas": 1, "template": {"spec": pod}}],
    }
