import asyncio
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cluster import create, create_pod, eventually, running
from tests.support.servers import temporary_control_plane
from volcano_core.admission.documents import read_documents
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import DEVICE_CLASS, EVENT, LEASE, NAMESPACE, NODE, POD, QUEUE
from volcano_core.objects.writes import Patch
from volcano_core.runtime import startup
from volcano_core.runtime.lease import SCHEDULER_LEASE
from volcano_core.runtime.startup import StartupError, check_cluster, ensure_defaults, warn_of_unreadable
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


def lease(name, age=0, holder="someone", namespace="default"):
    async def make(cluster):
        renewed = datetime.now(UTC) - timedelta(seconds=age)
        spec = {"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": renewed}
        if namespace != "default":
            await create(cluster, NAMESPACE, "", namespace)
        await create(cluster, LEASE, namespace, name, spec=spec)

    return make


def pod(labels, ready="True"):
    async def make(cluster):
        await create_pod(cluster, "default", "a", {"labels": labels})
        status = {"conditions": [{"type": "Ready", "status": ready}]}
        await cluster.apply(Patch(POD, "default", "a", {"status": status}, status=True))

    return make


UPSTREAM = {
    "its scheduler's Lease": lease("volcano"),
    "its controllers' Lease": lease("vc-controller-manager"),
    "its scheduler's pod": pod({"app": "volcano-scheduler"}),
    "its controllers' pod": pod({"app": "volcano-controller"}),
}
HARMLESS = {
    "an expired Lease": lease("volcano", age=60),
    "a released Lease": lease("volcano", holder=""),
    "a pod that is not ready": pod({"app": "volcano-scheduler"}, ready="False"),
    "another copy's Lease": lease(SCHEDULER_LEASE, namespace="volcano-system"),
    "another copy's pod": pod({"app": "volcano-scheduler", "app.kubernetes.io/name": "volcano-web"}),
}


@pytest.mark.parametrize("component", ["scheduler", "controllers"])
@pytest.mark.parametrize("sign", UPSTREAM.values(), ids=UPSTREAM.keys())
async def test_beside_upstream_only_the_console_starts(sign, component):
    cluster = SandboxCluster()
    await sign(cluster)
    await check_cluster(cluster, ["web", "projector"])
    with pytest.raises(StartupError, match=r"Upstream Volcano is running.*--components web,projector"):
        await check_cluster(cluster, ["web", component])


@pytest.mark.parametrize("sign", HARMLESS.values(), ids=HARMLESS.keys())
async def test_what_is_not_a_running_upstream(sign):
    cluster = SandboxCluster()
    await sign(cluster)
    assert await check_cluster(cluster, ["scheduler", "controllers"]) is None


async def test_a_second_installation_does_not_start():
    cluster = SandboxCluster()
    await lease(SCHEDULER_LEASE, namespace="batch")(cluster)
    with pytest.raises(StartupError, match="VOLCANO_WEB_NAMESPACE=batch"):
        await check_cluster(cluster, ["scheduler"])


async def test_a_real_cluster_from_empty_to_unreachable():
    with temporary_control_plane(crds=False) as control_plane:
        cluster = KubernetesCluster(control_plane.kubeconfig)
        with pytest.raises(StartupError, match=r"volcano-web crds \| kubectl apply -f -"):
            await check_cluster(cluster, ["web"])
        await asyncio.to_thread(control_plane.install_crds)
        await check_cluster(cluster, ["scheduler"])
        await asyncio.gather(ensure_defaults(cluster, "default"), ensure_defaults(cluster, "default"))
        assert len(await cluster.find(QUEUE)) == 2
        await lease("volcano")(cluster)
        with pytest.raises(StartupError, match="holds Lease default/volcano"):
            await check_cluster(cluster, ["scheduler"])
    with pytest.raises(StartupError, match="no answer from the API server"):
        await check_cluster(cluster, ["web"])
    await cluster.close()


async def test_missing_queues_are_created_and_others_kept():
    cluster = SandboxCluster()
    await create(cluster, QUEUE, "", "default", spec={"weight": 7, "reclaimable": False})
    await ensure_defaults(cluster, "batch")
    specs = {queue["metadata"]["name"]: queue["spec"] for queue in map(json.loads, await cluster.find(QUEUE))}
    assert {name: (spec["weight"], spec["reclaimable"]) for name, spec in specs.items()} == {
        "root": (1, False),
        "default": (7, False),
        "batch": (1, True),
    }
    assert not any(spec.get("allowedNamespaces") for spec in specs.values())


async def test_each_unreadable_version_gets_one_warning_however_many_see_it():
    cluster = SandboxCluster()

    async def start_a_process():
        watches, writer = Watches(cluster), Writer(cluster)
        watches.subscribe(QUEUE)
        warn_of_unreadable(watches, writer)
        async with running(watches.run()):
            await eventually(lambda: watches.caught_up.is_set() and writer.idle)
        return [json.loads(raw) for raw in await cluster.find(EVENT)]

    await create(cluster, QUEUE, "", "bad", spec={"weight": "heavy"})
    await start_a_process()
    (warning,) = await start_a_process()
    assert (warning["type"], warning["involvedObject"]["name"]) == ("Warning", "bad")
    assert "spec.weight" in warning["message"]
    await cluster.apply(Patch(QUEUE, "", "bad", {"spec": {"weight": "light"}}))
    assert len(await start_a_process()) == 2


async def test_forbidden_kinds_are_named_unless_the_cluster_lacks_them(control_plane, tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "_LIST_SECONDS", 0.05)
    accounts = "/api/v1/namespaces/default/serviceaccounts"
    control_plane.request("POST", accounts, {"metadata": {"name": "no-roles"}})
    token = control_plane.request("POST", f"{accounts}/no-roles/token", {"spec": {}})["status"]["token"]
    [kubeconfig] = read_documents(control_plane.kubeconfig.read_bytes())
    kubeconfig["users"][0]["user"] = {"token": token}
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    cluster = KubernetesCluster(tmp_path / "kubeconfig")
    watches = Watches(cluster)
    unserved = [replace(DEVICE_CLASS, plural="gadgets"), replace(QUEUE, api_version="example.com/v1")]
    for kind in (NODE, DEVICE_CLASS, *unserved):
        watches.subscribe(kind)
    async with running(watches.run()):
        with pytest.raises(StartupError, match=r"may not list deviceclasses.resource.k8s.io, nodes\. "):
            await startup.check_permissions(cluster, watches)
        await eventually(lambda: len(watches.unlisted) == 2)
    await cluster.close()
