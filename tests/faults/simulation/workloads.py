"""A small cluster with more work than it has room for. Every job can run once others have ended."""

from dataclasses import dataclass, field

from tests.engine.claims import DRIVER, claim_spec, device, exactly, naming, slice_spec
from tests.jobs.builders import on, task, template
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.engine import presets
from volcano_core.objects import kinds
from volcano_core.objects.quantities import GPU
from volcano_core.runtime.lease import LEASE_NAMESPACE

NAMESPACE = "default"
GPUS_PER_NODE = 4
SUBMITTING_SECONDS = 12
MAX_RETRY = 2
_RESTARTS = ("RestartJob", "RestartJob", "RestartTask", "RestartPod")


@dataclass
class Submission:
    at: float
    fate: str  # The phase in which it must end up.
    manifest: dict = field(repr=False)
    about: str

    @property
    def name(self):
        return self.manifest["metadata"]["name"]


class Workload:
    def __init__(self, chance):
        self._chance = chance
        self.objects = []  # Kinds and manifests, there from the start.
        self.nodes = [f"n{index}" for index in range(chance.choice([2, 2, 3]))]
        self.claims = chance.random() < 0.15  # GPUs come through DRA.
        self._room = GPUS_PER_NODE * len(self.nodes)
        self._add_cluster()
        self.jobs = []
        if chance.random() < 0.3:
            self._add_job("Running", 2, 1)
            self._room -= GPUS_PER_NODE  # Its pods may spoil two pairs of GPUs.
        for _ in range(chance.randint(2, 4)):
            gpus = chance.choice([1, 2, 2])
            most = min(self._room // gpus, 4)
            self._add_job(
                chance.choice(["Completed"] * 6 + ["Failed"]),
                chance.choice([most, chance.randint(1, most)]),
                gpus,
            )
        self.jobs.sort(key=lambda job: job.at)

    def _add(self, kind, name, namespace="", **fields):
        self.objects.append((kind, {"metadata": {"name": name, "namespace": namespace}, **fields}))

    def _add_cluster(self):
        for name in (NAMESPACE, LEASE_NAMESPACE):
            self._add(kinds.NAMESPACE, name)
        for name in self.nodes:
            self.objects.append((kinds.NODE, node_manifest(name, cpu=8, memory="64Gi", gpus=GPUS_PER_NODE)))
            if self.claims:
                devices = [device(f"d{index}") for index in range(GPUS_PER_NODE)]
                self._add(kinds.RESOURCE_SLICE, name, spec=slice_spec(name, devices))
        if self.claims:
            self._add(kinds.DEVICE_CLASS, DRIVER, spec={})
        self._add(kinds.PRIORITY_CLASS, "high", value=100)
        self._add(kinds.QUEUE, "owner", spec={"deserved": {GPU: str(self._room), "cpu": "24"}})
        self._add(kinds.QUEUE, "borrower", spec={})
        self._add(kinds.QUEUE, "capped", spec={"capability": {"cpu": "4"}})
        if self._chance.random() < 0.5:
            text = presets.DEFAULT_CONFIGURATION.decode().replace("reclaim\n", "reclaim, preempt\n", 1)
            data = {"volcano-scheduler.conf": text}
            self._add(kinds.CONFIG_MAP, "volcano-scheduler-configmap", LEASE_NAMESPACE, data=data)

    def _add_job(self, fate, replicas, gpus):
        chance, name = self._chance, f"j{len(self.jobs)}"
        queue = chance.choice(
            ["owner", "borrower", *["capped"] * (fate != "Running" and chance.random() < 0.6)]
        )
        # The owner comes late, to reclaim what the others have borrowed.
        at = chance.uniform(0, SUBMITTING_SECONDS / 2) + SUBMITTING_SECONDS / 2 * (queue == "owner")
        spec, traits = {"queue": queue, "maxRetry": MAX_RETRY}, []

        def maybe(share, trait):
            if chosen := chance.random() < share:
                traits.append(trait)
            return chosen

        def role(role, count):
            seconds = "infinity" if fate == "Running" else chance.randint(1, 4 if fate == "Failed" else 10)
            script = f"sleep {seconds}" + "; exit 1" * (fate == "Failed")
            traits.append(f"{count} of `{script}`")
            container = {"command": ["sh", "-c", script]}
            if not self.claims:
                return task(role, count, template=template({"limits": {"cpu": "1", GPU: gpus}}, container))
            self._add(kinds.RESOURCE_CLAIM, f"{name}-{role}", NAMESPACE, spec=claim_spec(exactly(gpus)))
            return task(
                role, count, template=template(None, container, resourceClaims=naming(f"{name}-{role}"))
            )

        if self.claims:
            tasks = [role(f"r{index}", 1) for index in range(replicas)]
        elif replicas > 1 and chance.random() < 0.4:
            tasks = [role("first", 1), role("rest", replicas - 1)]
            if fate == "Completed" and maybe(0.3, "dependsOn"):
                tasks[1]["dependsOn"] = {"name": ["first"]}
        else:
            tasks = [role("all", replicas)]
            if replicas == 4 and maybe(0.4, "partitions"):
                least = chance.choice([1, 2])
                tasks[0]["partitionPolicy"] = {
                    "totalPartitions": 2,
                    "partitionSize": 2,
                    "minPartitions": least,
                }
            elif replicas > 1 and maybe(0.25, "elastic"):
                tasks[0]["minAvailable"] = replicas - 1
        action = "RestartJob" if fate == "Failed" else chance.choice(_RESTARTS)
        if maybe(1 if fate == "Failed" else 0.6, action):
            spec["policies"] = [on("PodFailed", action), on("PodEvicted", action)]
        if fate != "Running" and maybe(0.3, "high"):
            spec["priorityClassName"] = "high"
        if maybe(0.1, "svc"):
            spec["plugins"] = {"svc": []}
        manifest = {"metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec | {"tasks": tasks}}
        about = f"{name} in {queue}, {gpus} GPUs a pod: {', '.join(traits)}"
        self.jobs.append(Submission(at, fate, manifest, about))
