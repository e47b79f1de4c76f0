"""Binds of several steps, on a real API server and in the sandbox."""

import asyncio

import pytest

from tests.engine import claims
from tests.jobs.builders import job, task
from tests.runtime.test_scheduler import open_site
from tests.support.cluster import create, create_pod, eventually
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects import kinds
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.volumes import BIND_COMPLETED, SELECTED_NODE
from volcano_core.objects.writes import Bind, Delete, Patch
from volcano_core.runtime.scheduler import component as runtime


@pytest.fixture
async def site(control_plane, caplog):
    async for each in open_site(KubernetesCluster(control_plane.kubeconfig), caplog):
        await each.node("n")
        yield each


@pytest.fixture
async def sandbox(caplog):
    async for each in open_site(SandboxCluster(), caplog):
        await each.node("n")
        yield each


async def pod(site, name, **spec):
    await create(site.cluster, kinds.POD_GROUP, site.namespace, name, spec={"minMember": 1})
    marks = {"annotations": {GROUP_NAME: name}}
    await create_pod(site.cluster, site.namespace, name, marks, schedulerName="volcano", **spec)


async def until(site, kind, name, test):
    async def check():
        thing = await site.read(kind, name)
        return test(thing) and thing

    return await eventually(check)


def complaint(pod):
    return "".join(each.get("message", "") for each in pod["status"].get("conditions", ()))


async def test_a_refused_bind_gives_its_devices_back_and_one_whose_answer_was_lost_keeps_them(site):
    cluster, node, apply = site.cluster, site.own("n"), site.view.apply
    await create(cluster, kinds.DEVICE_CLASS, "", node, spec={})
    await create(cluster, kinds.RESOURCE_SLICE, "", node, spec=claims.slice_spec(node, [claims.device("d")]))
    spec = claims.claim_spec(claims.exactly(device_class=node))
    await create(cluster, kinds.RESOURCE_CLAIM, site.namespace, "c", spec=spec)
    second_attempt, failures = asyncio.Event(), [ClusterError(403, "Forbidden", "not today")]

    async def unreliable(write):
        if isinstance(write, Bind):
            if failures:
                raise failures.pop()
            await apply(write)  # So that the write below conflicts, as a repeated one does.
        elif not failures and "reservedFor" in str(write) and "$patch" not in str(write):
            await second_attempt.wait()
        return await apply(write)

    site.view.apply = unreliable
    await site.start(controllers=False)
    await pod(site, "p", resourceClaims=claims.naming("c"))
    await until(site, kinds.POD, "p", lambda pod: "not today" in complaint(pod))
    assert not (await site.read(kinds.RESOURCE_CLAIM, "c")).get("status")
    second_attempt.set()
    await site.event("Scheduled")
    status = (await site.read(kinds.RESOURCE_CLAIM, "c"))["status"]
    assert [each["device"] for each in status["allocation"]["devices"]["results"]] == ["d"]
    assert [each["name"] for each in status["reservedFor"]] == ["p"]


async def test_binds_that_wait_for_volumes_hold_up_no_others(site, monkeypatch):
    monkeypatch.setattr(runtime, "_BINDS_AHEAD", 0)
    cluster, slow = site.cluster, site.own("slow")
    await create(
        cluster,
        kinds.STORAGE_CLASS,
        "",
        slow,
        provisioner=claims.DISKS,
        volumeBindingMode="WaitForFirstConsumer",
    )
    await site.start(controllers=False)
    for name in ("made", "failed", "abandoned"):
        await pod(site, name, volumes=claims.mounting(name))
        spec = claims.volume_claim_spec(storage_class=slow)
        await create(cluster, kinds.VOLUME_CLAIM, site.namespace, name, spec=spec)
        await until(site, kinds.VOLUME_CLAIM, name, lambda claim: SELECTED_NODE in str(claim["metadata"]))
    await pod(site, "plain")
    await until(site, kinds.POD, "plain", lambda pod: pod["spec"].get("nodeName"))
    assert [write.name for write in site.view.writes if isinstance(write, Bind)] == ["plain"]

    await cluster.apply(Delete(kinds.POD, site.namespace, "abandoned"))
    await cluster.apply(
        Patch(kinds.VOLUME_CLAIM, site.namespace, "failed", {"metadata": {"annotations": None}})
    )
    await until(site, kinds.POD, "failed", lambda pod: "provisioning failed" in complaint(pod))
    for name in ("abandoned", "made"):
        bound = {"metadata": {"annotations": {BIND_COMPLETED: "yes"}}, "spec": {"volumeName": site.own(name)}}
        await cluster.apply(Patch(kinds.VOLUME_CLAIM, site.namespace, name, bound))
    await until(site, kinds.POD, "made", lambda pod: pod["spec"].get("nodeName"))
    assert [write.name for write in site.view.writes if isinstance(write, Bind)] == ["plain", "made"]


async def test_a_job_with_a_volume_runs_in_the_sandbox(sandbox):
    await sandbox.start()
    volume = {"mountPath": "/data", "volumeClaim": claims.volume_claim_spec(storage_class="any")}
    await sandbox.submit(job(task("w", 2), volumes=[volume]))
    await sandbox.status("Completed")
    [claim] = (await sandbox.all(kinds.VOLUME_CLAIM)).values()
    assert claim["status"]["phase"] == "Bound"
    await sandbox.cluster.apply(Delete(kinds.JOB, sandbox.namespace, "j"))

    async def volumes_are_gone():
        return not await sandbox.cluster.find(kinds.PERSISTENT_VOLUME)

    await eventually(volumes_are_gone)
