"""What Kubernetes' own controllers would do, and the sandbox does not."""

import asyncio

from tests.faults.invariants import holds_room, phase
from volcano_core.cluster.port import ClusterError
from volcano_core.objects import kinds
from volcano_core.objects.writes import Create, Delete, Patch


async def insist(cluster, write):
    """Returns None if the object has gone or changed."""
    while True:
        try:
            return await cluster.apply(write)
        except ClusterError as error:
            if error.status in (404, 409):
                return None
            if not error.transient:
                raise
        await asyncio.sleep(1)


async def lose_node(server, node, seconds, lost):
    """Its pods are failed and removed some time later, and then a new node takes its name."""
    name = node["metadata"]["name"]
    await insist(server, Delete(kinds.NODE, "", name))
    await asyncio.sleep(seconds)
    while orphans := [pod for pod in server.all(kinds.POD) if pod["spec"].get("nodeName") == name]:
        for pod in orphans:
            if holds_room(pod):
                lost(pod)
                disrupted = {"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC"}
                status = {"phase": "Failed", "conditions": [disrupted]}
                body = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
                await insist(server, Patch(kinds.POD, *_key(pod), body, status=True, strategic=True))
            await _remove(server, pod)
    await insist(server, Create(kinds.NODE, node))


async def remove_succeeded_pods(server, seconds):
    for _ in range(int(seconds) + 1):
        for pod in server.all(kinds.POD):
            if phase(pod) == "Succeeded":
                await _remove(server, pod)
        await asyncio.sleep(1)


async def free_claims(server):
    """A claim is released once the pods for which it is reserved have ended."""
    while True:
        await asyncio.sleep(1)
        alive = {p["metadata"]["uid"] for p in server.all(kinds.POD) if phase(p) in ("Pending", "Running")}
        for claim in server.all(kinds.RESOURCE_CLAIM):
            users = claim.get("status", {}).get("reservedFor", [])
            if (staying := [user for user in users if user["uid"] in alive]) != users:
                status = {"reservedFor": staying} if staying else {"reservedFor": None, "allocation": None}
                body = {
                    "metadata": {"resourceVersion": claim["metadata"]["resourceVersion"]},
                    "status": status,
                }
                await insist(server, Patch(kinds.RESOURCE_CLAIM, *_key(claim), body, status=True))


async def _remove(server, pod):
    await insist(server, Delete(kinds.POD, *_key(pod), pod["metadata"]["uid"], grace_seconds=0))


def _key(thing):
    return thing["metadata"]["namespace"], thing["metadata"]["name"]
