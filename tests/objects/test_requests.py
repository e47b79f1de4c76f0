import msgspec
import pytest

from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU, MAX_AMOUNT
from volcano_core.objects.requests import pod_limits, pod_requests


def container(cpu=None, name="main", limits=None, **fields):
    requests = {"cpu": cpu} if cpu is not None else {}
    return {"name": name, "resources": {"requests": requests, "limits": limits or {}}, **fields}


def pod(*containers, status=None, **spec):
    return msgspec.convert({"spec": {"containers": containers, **spec}, "status": status or {}}, Pod)


def resized(wanted, actual, allocated, *conditions):
    held = {
        "name": "main",
        "resources": {"requests": {"cpu": actual}},
        "allocatedResources": {"cpu": allocated},
    }
    return pod(container(wanted), status={"containerStatuses": [held], "conditions": conditions})


TWO = container("1000m"), container("500m", "second")
SIDECAR, INIT = container("200m", "proxy", restartPolicy="Always"), container("2000m", "init")
OVERHEAD = {"cpu": "100m"}

REQUESTS = {
    "nothing": (pod(container()), {}),
    "zero is nothing": (pod(container(0)), {}),
    "containers add up": (pod(*TWO), {"cpu": 1500}),
    "init containers run one by one": (pod(*TWO, initContainers=[INIT, INIT]), {"cpu": 2000}),
    "a sidecar runs beside the containers": (pod(*TWO, initContainers=[SIDECAR]), {"cpu": 1700}),
    "and beside later init containers": (
        pod(*TWO, initContainers=[SIDECAR, INIT], overhead=OVERHEAD),
        {"cpu": 2300},
    ),
    "but not earlier ones": (pod(*TWO, initContainers=[INIT, SIDECAR], overhead=OVERHEAD), {"cpu": 2100}),
    "each resource has its own peak": (
        pod(container(3), initContainers=[container(1, limits={"memory": 5})]),
        {"cpu": 3000, "memory": 5},
    ),
    "a pod-level request replaces the sum": (
        pod(*TWO, initContainers=[SIDECAR, INIT], overhead=OVERHEAD, resources={"requests": {"cpu": 4}}),
        {"cpu": 4100},
    ),
    "a pod-level limit stands in only where no container asks": (
        pod(container(1), resources={"limits": {"cpu": 4, "memory": 9}}),
        {"cpu": 1000, "memory": 9},
    ),
    "devices are not pod-level": (
        pod(container(limits={GPU: 1}), resources={"requests": {GPU: 4}}),
        {GPU: 1},
    ),
    "a limit stands in for a missing request": (
        pod(container(1, limits={"cpu": 2, GPU: 8})),
        {"cpu": 1000, GPU: 8},
    ),
    "growing counts at once": (resized(3, 1, 1), {"cpu": 3000}),
    "shrinking counts once it is done": (resized(1, 3, 1), {"cpu": 3000}),
    "what the kubelet has set aside counts": (resized(1, 1, 2), {"cpu": 2000}),
    "a deferred resize counts": (
        resized(9, 1, 1, {"type": "PodResizePending", "reason": "Deferred"}),
        {"cpu": 9000},
    ),
    "an infeasible one does not": (
        resized(9, 1, 1, {"type": "PodResizePending", "reason": "Infeasible"}),
        {"cpu": 1000},
    ),
    "huge parts saturate as a whole": (pod(*[container("1e30")] * 9000), {"cpu": MAX_AMOUNT}),
}


@pytest.mark.parametrize(("pod", "expected"), REQUESTS.values(), ids=REQUESTS)
def test_requests(pod, expected):
    assert pod_requests(pod) == expected


def test_overhead_is_added_only_to_limits_that_exist():
    limited = pod(container(limits={"cpu": 1}), overhead={"cpu": "100m", "memory": 5})
    assert pod_limits(limited) == {"cpu": 1100}
