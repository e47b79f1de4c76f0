"""The product places the pods of a production GPU cluster, on a real API server."""

import asyncio
import csv
import os
import time
from pathlib import Path

import msgspec
import pytest

from tests.support.cluster import create, create_pod
from tests.support.product import Product
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import Listing, Scope
from volcano_core.objects import kinds
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU

TRACE = Path(__file__).parents[3] / "shared/data/traces/alibaba-openb"
MODEL = "nvidia.com/gpu.product"
NAMESPACE = "trace"
EVERY = 1 if int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", 1)) > 1 else 5  # Nodes and pods alike.

pytestmark = pytest.mark.skipif(not TRACE.is_dir(), reason="the Alibaba trace is not there")


def rows(name):
    with (TRACE / name).open() as file:
        return list(csv.DictReader(file))[::EVERY]


def amounts(row):
    return [int(row["cpu_milli"]), int(row["memory_mib"]), int(row["gpu" if "gpu" in row else "num_gpu"])]


def quantities(row):
    cpu, memory, gpus = amounts(row)
    return {"cpu": f"{cpu}m", "memory": f"{memory}Mi", GPU: str(gpus)}


def suits(pod, node):
    return not pod["gpu_spec"] or node["model"] in pod["gpu_spec"].split("|")


async def add_node(cluster, row):
    size = quantities(row) | {"pods": "110"}
    labels = {MODEL: row["model"]} if row["model"] else {}
    await create(cluster, kinds.NODE, "", row["sn"], {"labels": labels}, status={"capacity": size})


async def add_pod(cluster, row):
    name, spec = row["name"], {"schedulerName": "volcano"}
    if row["gpu_spec"]:
        term = {"matchExpressions": [{"key": MODEL, "operator": "In", "values": row["gpu_spec"].split("|")}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        spec["affinity"] = {"nodeAffinity": required}
    await create(cluster, kinds.POD_GROUP, NAMESPACE, name, spec={"minMember": 1})
    container = {"resources": {"limits": quantities(row)}}
    await create_pod(cluster, NAMESPACE, name, {"annotations": {GROUP_NAME: name}}, container, **spec)


async def add_all(cluster, add, rows):
    for start in range(0, len(rows), 32):
        await asyncio.gather(*(add(cluster, row) for row in rows[start : start + 32]))


async def outcomes(cluster, count):
    """Each pod's node, or nothing if it was called unschedulable, and the times of the binds."""
    nodes, times = {}, []
    async for batch in cluster.watch(kinds.POD, Scope(NAMESPACE)):
        for raw in batch.objects if isinstance(batch, Listing) else [change.object for change in batch]:
            pod = msgspec.json.decode(raw, type=Pod)
            if pod.spec.node_name and not nodes.get(pod.metadata.name):
                times.append(time.monotonic())
            if pod.status.condition("PodScheduled"):
                nodes[pod.metadata.name] = pod.spec.node_name
        if len(nodes) == count:
            break
    return nodes, times


@pytest.mark.timeout(600)
async def test_whole_gpu_pods_are_placed_until_none_fits(fresh_control_plane):
    nodes = {row["sn"]: row for row in rows("openb_node_list_all_node.csv")}
    # The list in which a third of the pods name the GPU models that they accept, so that some must wait.
    pods = {row["name"]: row for row in rows("openb_pod_list_gpuspec33.csv") if row["gpu_milli"] == "1000"}
    cluster = KubernetesCluster(fresh_control_plane.kubeconfig)
    try:
        await create(cluster, kinds.NAMESPACE, "", NAMESPACE)
        await add_all(cluster, add_node, list(nodes.values()))
        await add_all(cluster, add_pod, list(pods.values()))
        watching = asyncio.create_task(outcomes(cluster, len(pods)))
        product, launched = Product("--kubeconfig", fresh_control_plane.kubeconfig), time.monotonic()
        try:
            await asyncio.to_thread(product.start)
            placed, times = await watching
        finally:
            product.close()
    finally:
        await cluster.close()

    free = {name: amounts(row) for name, row in nodes.items()}
    for name, node in placed.items():
        if node:
            assert suits(pods[name], nodes[node])
            free[node] = [left - used for left, used in zip(free[node], amounts(pods[name]), strict=True)]
    assert min(map(min, free.values())) >= 0, "a node is overfilled"
    waiting = [pods[name] for name, node in placed.items() if not node]
    for pod in waiting:
        needs = amounts(pod)
        roomy = [name for name, left in free.items() if all(map(int.__ge__, left, needs))]
        assert not any(suits(pod, nodes[name]) for name in roomy), f"{pod['name']} would fit"
    assert len(times) + len(waiting) == len(pods)
    assert 0 < len(waiting) < len(pods) / 4
    print(
        f"{len(times)} of {len(pods)} pods placed: {times[-1] - times[0]:.1f} s from the first bind to the "
        f"last, {times[-1] - launched:.1f} s from launch"
    )
