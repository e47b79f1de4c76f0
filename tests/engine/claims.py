"""Manifests for devices and volumes, and a World that does what Kubernetes' controllers do with them."""

import msgspec

from tests.engine.world import World
from volcano_core.engine.binds import Pause, Send
from volcano_core.engine.decisions import BindPod, GiveBack
from volcano_core.objects import kinds
from volcano_core.objects.pods import Pod
from volcano_core.objects.resource_claims import ResourceClaim
from volcano_core.objects.volumes import BIND_COMPLETED
from volcano_core.objects.writes import merge

DRIVER = "gpu.example.com"
DISKS = "disk.example.com"
ZONE = "topology.kubernetes.io/zone"


def cel(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def attribute(name):
    return f'device.attributes["{DRIVER}"].{name}'


def device(name, memory=None, *, spec=None, **attributes):
    types = {bool: "bool", int: "int", str: "string"}
    typed = {k: {"version" if k == "firmware" else types[type(v)]: v} for k, v in attributes.items()}
    capacity = {"memory": memory if isinstance(memory, dict) else {"value": memory}} if memory else {}
    return {"name": name, "attributes": typed, "capacity": capacity, **(spec or {})}


def slice_spec(pool, devices, *, generation=1, parts=1, **where):
    pool_spec = {"name": pool, "generation": generation, "resourceSliceCount": parts}
    return {"driver": DRIVER, "pool": pool_spec, "devices": devices, **(where or {"nodeName": pool})}


def among(key, *values):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}


def exactly(count=1, *selectors, memory=None, device_class=DRIVER, **more):
    amount = {"allocationMode": "All"} if count == "All" else {"count": count}
    capacity = {"capacity": {"requests": {"memory": memory}}} if memory else {}
    return {"deviceClassName": device_class, "selectors": cel(*selectors), **amount, **capacity, **more}


def claim_spec(*requests, **more):
    """A request is what `exactly` returns, or a prioritized list of those."""
    named = [
        {"name": f"r{index}", "exactly": each}
        if isinstance(each, dict)
        else {"name": f"r{index}", "firstAvailable": [{"name": f"o{i}", **o} for i, o in enumerate(each)]}
        for index, each in enumerate(requests)
    ]
    return {"devices": {"requests": named, **more}}


def naming(*claims):
    return [{"name": f"c{index}", "resourceClaimName": name} for index, name in enumerate(claims)]


def mounting(*claims):
    return [{"name": f"v{i}", "persistentVolumeClaim": {"claimName": name}} for i, name in enumerate(claims)]


def volume_spec(name, size="10Gi", storage_class="", where=None, modes=("ReadWriteOnce",)):
    return {
        "capacity": {"storage": size},
        "accessModes": list(modes),
        "storageClassName": storage_class,
        "csi": {"driver": DISKS, "volumeHandle": name},
        **({"nodeAffinity": {"required": where}} if where else {}),
    }


def volume_claim_spec(size="1Gi", storage_class="", modes=("ReadWriteOnce",), **more):
    requests = {"requests": {"storage": size}}
    return {"accessModes": list(modes), "resources": requests, "storageClassName": storage_class, **more}


class Yard(World):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.frees_claims = True  # As kube-controller-manager does, once their pods have gone.
        self.unfinished = []  # Binds that wait, each with its remaining steps.
        self.add(kinds.DEVICE_CLASS, DRIVER, spec={"selectors": cel(f'device.driver == "{DRIVER}"')})

    def add(self, kind, name, **fields):
        return self.create(kind.type, name, "default" if kind.namespaced else "", **fields)

    def get(self, kind, name):
        return self.objects.get((kind.type, "default" if kind.namespaced else "", name))

    def change(self, thing, patch):
        return self.put(msgspec.convert(merge(msgspec.to_builtins(thing), patch), type(thing)))

    def gpus(self, node, devices, **options):
        self.node(node, 100)
        devices = [device(f"d{index}") for index in range(devices)] if isinstance(devices, int) else devices
        return self.add(kinds.RESOURCE_SLICE, node, spec=slice_spec(node, devices, **options))

    def claim(self, name, *requests, **more):
        return self.add(kinds.RESOURCE_CLAIM, name, spec=claim_spec(*requests, **more))

    def ask(self, name, *requests, constraints=(), **job):
        """A job of one pod, with a claim of the same name."""
        self.claim(name, *requests, constraints=list(constraints))
        self.job(name, resourceClaims=naming(name), **job)

    def templated(self, name, replicas, *requests, **job):
        self.job(name, replicas, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "t"}], **job)
        for pod in self.pods(name):
            owner = {"uid": pod.metadata.uid, "controller": True}
            self.change(self.claim(pod.metadata.name, *requests), {"metadata": {"ownerReferences": [owner]}})
            made = [{"name": "gpu", "resourceClaimName": pod.metadata.name}]
            self.change(pod, {"status": {"resourceClaimStatuses": made}})

    def devices(self, claim):
        allocation = self.get(kinds.RESOURCE_CLAIM, claim).status.allocation
        return [f"{each.pool}/{each.device}" for each in allocation.devices.results] if allocation else []

    def bound_claim(self, name, *, labels=None, modes=("ReadWriteOnce",), **volume):
        self.add(kinds.PERSISTENT_VOLUME, name, labels=labels, spec=volume_spec(name, **volume))
        spec = volume_claim_spec(modes=modes, volumeName=name)
        self.add(kinds.VOLUME_CLAIM, name, annotations={BIND_COMPLETED: "yes"}, spec=spec)

    def why(self, group):
        return self.status(group).conditions[0].message

    def remove(self, thing):
        super().remove(thing)
        if self.frees_claims and isinstance(thing, Pod):
            self.free_claims()

    def free_claims(self):
        pods = {pod.metadata.uid for pod in self.pods()}
        for claim in self.all(ResourceClaim):
            left = [{"uid": each.uid} for each in claim.status.reserved_for if each.uid in pods]
            if len(left) < len(claim.status.reserved_for):
                self.change(claim, {"status": {"reservedFor": left} if left else None})

    def apply(self, decision):
        if isinstance(decision, GiveBack):
            self.write(decision.write)
        elif isinstance(decision, BindPod) and decision.steps:
            self.proceed(decision, list(decision.steps))
        else:
            super().apply(decision)

    def resume(self):
        unfinished, self.unfinished = self.unfinished, []
        for decision, steps in unfinished:
            self.proceed(decision, steps)

    def proceed(self, decision, steps):
        for index, step in enumerate(steps):
            if isinstance(step, Send):
                outcome = step.write
            else:
                outcome = step.decide(self.objects.get((step.kind.type, *step.key)), self.now)
            if outcome is False or isinstance(outcome, Pause):
                return self.unfinished.append((decision, steps[index:]))
            if isinstance(outcome, str):
                return self.engine.pod_write_failed(decision.pod.metadata.uid, outcome, self.now)
            if outcome is not True:
                self.write(outcome)
        return super().apply(decision)

    def write(self, patch):
        thing, body = self.objects[patch.kind.type, patch.namespace, patch.name], patch.body
        if consumers := body.get("status", {}).get("reservedFor"):
            body = merge(body, {"status": {"reservedFor": [*thing.status.reserved_for, *consumers]}})
        self.change(thing, msgspec.to_builtins(body))
