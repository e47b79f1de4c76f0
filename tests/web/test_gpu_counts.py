"""What a pod's devices count as in GPU-hours."""

import msgspec
import pytest

from apps.reports.gpus import from_claims, from_device_plugins
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.pods import Pod
from volcano_core.objects.resource_claims import ResourceClaim

A30 = {"nvidia.com/gpu.product": "NVIDIA-A30"}
CUT = {"hami.io/Ascend310P-devices-allocated": "chip,Ascend310P,3072,0:;"}


@pytest.mark.parametrize(
    ("requests", "labels", "annotations", "cards"),
    [
        ({"nvidia.com/gpu": 2, "cpu": 1000, "rdma/hca": 1}, {}, {}, 2),
        ({"amd.com/gpu": 3}, {}, {}, 3),
        ({"nvidia.com/mig-1g.10gb": 2, "nvidia.com/mig-3g.40gb": 1}, {}, {}, 5 / 7),
        ({"nvidia.com/mig-1c.3g.40gb": 1}, {}, {}, 1 / 7),
        ({"nvidia.com/mig-2g.12gb": 1}, A30, {}, 1 / 2),
        ({"nvidia.com/gpu.shared": 1}, {"nvidia.com/gpu.replicas": "4"}, {}, 1 / 4),
        ({"huawei.com/Ascend910": 8}, {}, {}, 8),
        ({"huawei.com/Ascend310P": 1, "huawei.com/Ascend310P-memory": 3000}, {}, CUT, 1 / 7),
    ],
)
def test_device_plugins(requests, labels, annotations, cards):
    pod = msgspec.convert({"metadata": {"annotations": annotations}}, Pod)
    node = msgspec.convert({"metadata": {"labels": labels}}, Node)
    assert from_device_plugins(pod, requests, node) == pytest.approx(cards, abs=0.001)


def test_a_claimed_mig_instance_counts_by_its_slices():
    named = {"resourceClaims": [{"name": "c", "resourceClaimName": "c"}]}
    pod = msgspec.convert({"metadata": {"namespace": "lab", "uid": "u"}, "spec": named}, Pod)
    results = [
        {"driver": "gpu.nvidia.com", "device": name}
        for name in ("gpu-1", "gpu-0-mig-3g40gb-9-4", "gpu-2-mig-14-0-2")
    ]
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [{"uid": "u"}]}
    claims = {("lab", "c"): msgspec.convert({"status": status}, ResourceClaim)}
    assert from_claims(pod, claims, None) == pytest.approx(1 + 3 / 7 + 2 / 8)
