"""How many GPUs a bound pod holds, however it got them. A shared card counts by the pod's share."""

import re
from collections.abc import Mapping

from volcano_core.engine.cards.choice import ALL_CORES
from volcano_core.engine.cards.dialect import Unusable, read_records
from volcano_core.engine.cards.gpu_share import MEMORY, NUMBER, GpuShare
from volcano_core.engine.cards.settings import BUILT_IN, NvidiaSettings
from volcano_core.engine.cards.vgpu import Vgpu
from volcano_core.engine.dra.ledger import claim_names
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Key
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import QuantityError, Resources
from volcano_core.objects.resource_claims import AllocatedDevice, ResourceClaim

_VGPU = Vgpu(NvidiaSettings())
_GPU_SHARE = GpuShare(by_memory=True, by_number=True)
_NPUS = {each.resource_name: each for each in BUILT_IN.npus.configs}
_WHOLE = re.compile(r"[^/]+/gpu|gpu\.intel\.com/(i915|xe)|habana\.ai/gaudi|huawei\.com/Ascend[0-9][0-9A-Z]*")
# As in nvidia.com/mig-3g.40gb, nvidia.com/mig-1c.3g.40gb and a claim's gpu-0-mig-3g40gb-9-4.
# Older drivers end the name with its slices of memory, of which there are eight: gpu-0-mig-9-4-4.
_MIG_SLICES = re.compile(r"(?:^nvidia\.com/|-)mig-(?:(?P<compute>[1-7])[cg]|[0-9]+-[0-9]-(?P<memory>[1-8])$)")
_FOUR_SLICES = re.compile(r"\bA30\b|\bRTX\b")  # The other cards with MIG have seven.
_REPLICAS = "nvidia.com/gpu.replicas"


def from_device_plugins(pod: Pod, requests: Resources, node: Node | None) -> float:
    """A share of a card whose size is not known counts as all of it."""
    gpus = sum(amount * _size(name, pod, node) for name, amount in requests.items() if "/" in name)
    if MEMORY in requests:
        gpus += min(requests[MEMORY] / next(iter(_sizes(_GPU_SHARE, node).values()), 1), 1)
    else:
        gpus += requests.get(NUMBER, 0)
    if taken := _VGPU.taken(pod):
        sizes = _sizes(_VGPU, node)
        gpus += sum(min(max(s.memory / sizes.get(id, 1), s.cores / ALL_CORES), 1) for id, s in taken)
    return gpus


def from_claims(pod: Pod, claims: Mapping[Key, ResourceClaim], node: Node | None) -> float | None:
    """None while a claim does not show the pod. One that several share counts for the first."""
    gpus = 0.0
    for name in claim_names(pod):
        claim = claims.get((pod.metadata.namespace, name or ""))
        users = [each.uid for each in claim.status.reserved_for] if claim else []
        if not (claim and claim.status.allocation and pod.metadata.uid in users):
            return None
        if users[0] == pod.metadata.uid:
            gpus += sum(_claimed(each, node) for each in claim.status.allocation.devices.results)
    return gpus


def _size(resource: str, pod: Pod, node: Node | None) -> float:
    """One unit of the resource, in cards."""
    if (npu := _NPUS.get(resource)) and npu.memory_allocatable:
        record = pod.metadata.annotations.get(f"hami.io/{npu.common_word}-devices-allocated", "")
        if shares := [min(each.share.memory / npu.memory_allocatable, 1) for each in read_records(record)]:
            return sum(shares) / len(shares)
    if resource == "nvidia.com/gpu.shared":
        replicas = _label(node, _REPLICAS)
        return 1 / max(int(replicas), 1) if replicas.isdecimal() else 1
    return 1 if _WHOLE.fullmatch(resource) else _mig_share(resource, node)


def _claimed(device: AllocatedDevice, node: Node | None) -> float:
    if not device.driver.startswith("gpu.") or device.admin_access or device.share_id:
        return 0
    return _mig_share(device.device, node) if "-mig-" in device.device else 1


def _mig_share(name: str, node: Node | None) -> float:
    if not (slices := _MIG_SLICES.search(name)):
        return 0
    whole = 4 if _FOUR_SLICES.search(_label(node, GPU_MODEL)) else 8 if slices["memory"] else 7
    return int(slices["compute"] or slices["memory"]) / whole


def _label(node: Node | None, key: str) -> str:
    return node.metadata.labels.get(key, "") if node else ""


def _sizes(dialect: Vgpu | GpuShare, node: Node | None) -> dict[str, int]:
    read = dialect.registered if isinstance(dialect, Vgpu) else dialect.cards
    try:
        return {each.id: each.card.memory for each in (read(node) if node else ()) if each.card}
    except (Unusable, QuantityError):
        return {}
