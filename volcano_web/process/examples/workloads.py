"""The kinds of job that the example tenants run, now and in the simulated past."""

import random
from dataclasses import dataclass

from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.quantities import CPU, GPU, MEMORY
from volcano_web.process.examples.cluster import A100, H100, L4

EXAMPLE_LABEL = "volcano.sh/example"  # Its value is the workload's name.
FAILURE_RATE = 0.06


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    queue: str
    model: str
    replicas: tuple[int, ...]  # The gang sizes to choose from.
    gpus: int  # Of each pod.
    seconds: int  # How long one lasts in the live scene, which has to move while somebody watches.
    demand: int  # The GPUs that its unfinished jobs ask for there.
    hours: float  # How long one lasted in the past.
    daily: float  # How many came on a working day.
    latecomer: bool = False  # One at a time, and only when there is no room for it.
    in_one_rack: bool = False

    @property
    def tenant(self) -> str:
        return self.queue.partition("-")[0]

    @property
    def request(self) -> dict[str, str]:
        return {CPU: str(8 * self.gpus), MEMORY: f"{32 * self.gpus}Gi", GPU: str(self.gpus)}

    def job_name(self, chance: random.Random) -> str:
        return f"{self.name}-{chance.getrandbits(20):05x}"

    def manifest(self, name: str, replicas: int, seconds: int, *, fails: bool) -> Manifest:
        container = {
            "name": "main",
            "image": "busybox",
            "command": ["sh", "-c", f"sleep {seconds}; exit 1" if fails else f"sleep {seconds}"],
            "resources": {"limits": self.request},
        }
        pod = {"restartPolicy": "Never", "nodeSelector": {GPU_MODEL: self.model}, "containers": [container]}
        limit = {"networkTopology": {"mode": "hard", "highestTierAllowed": 1}} if self.in_one_rack else {}
        return {
            "apiVersion": JOB.api_version,
            "kind": JOB.name,
            "metadata": {"name": name, "namespace": self.tenant, "labels": {EXAMPLE_LABEL: self.name}},
            "spec": {
                "queue": self.queue,
                "runningEstimate": f"{seconds // 60 + 1}m",
                "ttlSecondsAfterFinished": 90,
                "maxRetry": 20,
                "policies": [{"event": "PodEvicted", "action": "RestartJob"}],
                **limit,
                "tasks": [{"name": "worker", "replicas": replicas, "template": {"spec": pod}}],
            },
        }


# The demands fill the A100s, and leave 8 H100s and 4 L4s for a visitor's first jobs. The flow takes
# up to two more L4s, and the CronJob one.
# `speech` holds twice the A100s that it deserves, so `retrain`, which stays within what `vision` deserves,
# takes some back. `foundation` is more than its queue deserves, so it may evict nothing, and waits.
WORKLOADS = (
    Workload("pretrain", "language-pretraining", H100, (1, 2, 3), 8, 420, 40, 8, 6.5),
    Workload("finetune", "language-finetuning", H100, (1, 2, 4), 2, 200, 16, 6, 12),
    Workload("foundation", "language-pretraining", H100, (6,), 8, 240, 48, 6, 0.3, latecomer=True),
    Workload("detector", "vision-training", A100, (2,), 4, 300, 16, 6, 8),
    Workload("segment", "vision-training", A100, (2,), 4, 300, 8, 6, 3, in_one_rack=True),
    Workload("retrain", "vision-training", A100, (2,), 4, 45, 8, 2, 2, latecomer=True),
    Workload("evaluate", "vision-evaluation", L4, (1, 2, 3), 1, 90, 4, 7, 11),
    Workload("acoustic", "speech-training", A100, (2, 4), 2, 400, 24, 8, 8),
    Workload("transcribe", "speech-transcription", L4, (1, 2), 1, 120, 5, 10, 8),
)
