"""kube-scheduler is the reference: given the same pods one by one, both must give them the same things.

Each has an API server of its own. VOLCANO_WEB_TEST_SEEDS sets how many clusters of each theme are tried.
"""

import asyncio
import json
import os
from contextlib import AsyncExitStack, ExitStack, suppress

import pytest

from tests.engine.claims import DISKS, volume_spec
from tests.jobs.harness import Client
from tests.runtime import scenarios
from tests.support import servers
from tests.support.cluster import create, running
from volcano_core.cluster.control_plane import kubernetes_program
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.processes import Server
from volcano_core.objects import kinds
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.volumes import BIND_COMPLETED, SELECTED_NODE
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer

SEEDS = range(int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", "1")))
GATES = "--feature-gates=" + ",".join(
    f"DRA{gate}=true" for gate in ("ConsumableCapacity", "DeviceTaints", "PartitionableDevices")
)
FLAGS = [GATES, "--runtime-config=resource.k8s.io/v1alpha3=true"]  # For DeviceTaintRules.


@pytest.fixture(scope="module")
def control_planes():
    with ExitStack() as stack:
        ours, theirs = (
            stack.enter_context(servers.temporary_control_plane(crds=crds, api_server_flags=FLAGS))
            for crds in (True, False)
        )
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(theirs.kubeconfig), "qps": 10_000, "burst": 10_000},
            "leaderElection": {"leaderElect": False},
        }
        (file := theirs.folder / "scheduler.json").write_text(json.dumps(settings))
        command = [kubernetes_program("kube-scheduler"), f"--config={file}", "--secure-port=0", GATES]
        reference = Server(command, theirs.folder / "kube-scheduler.log")
        stack.callback(reference.stop, grace=0)
        yield ours, theirs, reference


class Side(Client):
    """One scheduler's cluster, in which the test stands in for the volume controller and provisioners."""

    scheduler = None  # Ours, or else…
    reference = None  # …kube-scheduler's process.

    async def store(self, objects):
        async def one(kind, manifest):
            await self.cluster.apply(Create(kind, manifest))
            if kind is kinds.PERSISTENT_VOLUME and "status" in manifest:
                status = {"status": manifest["status"]}
                await self.cluster.apply(Patch(kind, "", manifest["metadata"]["name"], status, status=True))

        await one(*objects[0])
        await asyncio.gather(*(one(*each) for each in objects[1:]))

    async def clear(self, scenario):
        for kind, manifest in [(kinds.POD, pod) for pod in scenario.pods] + scenario.objects[1:]:
            if kind in (kinds.POD, kinds.NODE, kinds.RESOURCE_SLICE):
                await self.delete(kind, manifest["metadata"]["name"])

    async def delete(self, kind, name):
        with suppress(ClusterError):
            await self.cluster.apply(Delete(kind, self.namespace * kind.namespaced, name, grace_seconds=0))

    async def offer(self, pod):
        if self.scheduler:
            name = pod["metadata"]["name"]
            await create(self.cluster, kinds.POD_GROUP, self.namespace, name, spec={"minMember": 1})
            metadata = pod["metadata"] | {"annotations": {GROUP_NAME: name}}
            pod = {"metadata": metadata, "spec": pod["spec"] | {"schedulerName": "volcano"}}
        await self.cluster.apply(Create(kinds.POD, pod))

    async def verdict(self, name):
        """What the pod was given, or why it was refused."""
        async with asyncio.timeout(60):
            while True:
                pod = await self.read(kinds.POD, name)
                if pod["spec"].get("nodeName"):
                    return await self.holdings(pod)
                if await self.bind_volumes(pod):
                    return await self.holdings(pod)
                if refusal := await self.refusal(pod):
                    return refusal
                await asyncio.sleep(0.005)

    async def refusal(self, pod):
        if self.reference:
            self.reference.check_running()
            return "".join(each.get("message", "") for each in pod["status"].get("conditions", ()))
        explanation = await self.scheduler.explain(self.namespace, pod["metadata"]["name"])
        reasons = [each for each in explanation.reasons if each.plugin != "gang"] if explanation else []
        return reasons and explanation.summary

    async def volume_claims(self, pod):
        sources = filter(None, (each.get("persistentVolumeClaim") for each in pod["spec"].get("volumes", ())))
        found = [await self.read(kinds.VOLUME_CLAIM, each["claimName"]) for each in sources]
        return [each for each in found if each]

    async def bind_volumes(self, pod):
        """Says whether the scheduler had chosen for all of them, since kube-scheduler is slow to notice."""
        if not (
            unbound := [each for each in await self.volume_claims(pod) if not each["spec"].get("volumeName")]
        ):
            return False
        volumes = map(json.loads, await self.cluster.find(kinds.PERSISTENT_VOLUME))
        taken = {each["spec"].get("claimRef", {}).get("uid"): each["metadata"]["name"] for each in volumes}
        marks = [claim["metadata"] for claim in unbound]
        if not all(each["uid"] in taken or SELECTED_NODE in each.get("annotations", {}) for each in marks):
            return False
        for claim in unbound:
            name = claim["metadata"]["name"]
            if not (volume := taken.get(claim["metadata"]["uid"])):
                volume = f"{self.namespace}-{name}"
                spec = volume_spec(volume)
                spec["csi"]["driver"] = DISKS if "zonal" in claim["spec"]["storageClassName"] else "other"
                await create(self.cluster, kinds.PERSISTENT_VOLUME, "", volume, spec=spec)
            patch = {"metadata": {"annotations": {BIND_COMPLETED: "yes"}}, "spec": {"volumeName": volume}}
            await self.cluster.apply(Patch(kinds.VOLUME_CLAIM, self.namespace, name, patch))
        return True

    async def holdings(self, pod):
        held = {
            each["metadata"]["name"]: each["spec"]["volumeName"] for each in await self.volume_claims(pod)
        }
        for each in pod["spec"].get("resourceClaims", ()):
            claim = await self.read(kinds.RESOURCE_CLAIM, each["resourceClaimName"])
            allocation = claim["status"]["allocation"]
            for result in allocation["devices"]["results"]:
                result["shareID"] = "shareID" in result
                result.pop("tolerations", None)  # Only later versions of Kubernetes copy them here.
            # Kubernetes 1.34 repeats a class's configuration for each request, where later versions merge it.
            config = allocation["devices"].pop("config", [])
            config = sorted(
                (c["source"], r, str(c["opaque"])) for c in config for r in c.get("requests", [""])
            )
            consumers = [consumer["name"] for consumer in claim["status"]["reservedFor"]]
            held[each["name"]] = allocation, config, sorted(consumers), claim["metadata"]["finalizers"]
        return held

    async def placement(self, count):
        async with asyncio.timeout(60):
            while True:
                nodes = {
                    name: pod["spec"].get("nodeName") for name, pod in (await self.all(kinds.POD)).items()
                }
                if len(nodes) == count and all(nodes.values()):
                    return nodes
                await asyncio.sleep(0.1)


async def start_scheduler(cluster, stack):
    await ensure_defaults(cluster, "default")
    watches, writer, lease = Watches(cluster), Writer(cluster), Lease(cluster, "default")
    scheduler = Scheduler(cluster, watches, writer, lease, SchedulerOptions())
    stack.push_async_callback(writer.close)
    for part in (watches, lease, scheduler):
        await stack.enter_async_context(running(part.run()))
    return scheduler


@pytest.mark.parametrize("theme", [scenarios.filters, scenarios.devices, scenarios.volumes])
@pytest.mark.parametrize("seed", SEEDS)
async def test_both_accept_the_same_pods_on_the_same_nodes(control_planes, theme, seed):
    scenario = scenarios.scenario(theme, seed)
    ours, theirs = sides = [
        Side(KubernetesCluster(each.kubeconfig), scenario.namespace) for each in control_planes[:2]
    ]
    theirs.reference = control_planes[2]
    async with AsyncExitStack() as stack:
        for side in sides:
            stack.push_async_callback(side.cluster.close)
            stack.push_async_callback(side.clear, scenario)
            await side.store(scenario.objects)
        ours.scheduler = await start_scheduler(ours.cluster, stack)
        accepted = 0
        for pod in scenario.pods:
            name = pod["metadata"]["name"]
            await asyncio.gather(*(side.offer(pod) for side in sides))
            # Either may have refused before its watches had shown it everything, and will then try again.
            for _ in range(40):
                got, expected = await asyncio.gather(*(side.verdict(name) for side in sides))
                if isinstance(got, str) == isinstance(expected, str):
                    break
                await asyncio.sleep(0.1)
            if isinstance(got, str) and isinstance(expected, str):
                await asyncio.gather(*(side.delete(kinds.POD, name) for side in sides))
            else:
                assert got == expected, f"{pod}\nOurs: {got}\nTheirs: {expected}"
                accepted += 1
        assert await ours.placement(accepted) == await theirs.placement(accepted)
        assert 5 <= accepted <= len(scenario.pods) - 5
