"""Upstream Volcano appearing while the scheduler is at work."""

import asyncio
from datetime import UTC, datetime

import pytest

from tests.support.cluster import create, create_pod, eventually, running
from volcano_core.admission.grants import TENANT_LABEL
from volcano_core.cluster.port import create_if_missing
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import LEASE, NAMESPACE, POD
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.upstream import UpstreamLookout, sign_of_upstream
from volcano_core.runtime.watches import Watches


async def ready_pod(cluster, namespace, app="volcano-scheduler", image="nginx"):
    await create_pod(cluster, namespace, "a", {"labels": {"app": app}}, {"image": image})
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    await cluster.apply(Patch(POD, namespace, "a", {"status": status}, status=True))


@pytest.fixture
async def at_work():
    cluster = SandboxCluster()
    watches, lease = Watches(cluster), Lease(cluster, "ours", seconds=3)
    lookout = UpstreamLookout(watches, [lease])
    async with running(watches.run()), running(lookout.run()), running(lease.run()):
        await eventually(lambda: lease.held)
        yield cluster, lease, lookout


async def test_its_pod_stops_the_holder_until_it_is_gone(at_work):
    cluster, lease, lookout = at_work
    await ready_pod(cluster, "volcano-system")
    await eventually(lambda: lookout.sign)
    await asyncio.sleep(0.7)  # Past a renewal.
    assert not lease.held
    await cluster.apply(Delete(POD, "volcano-system", "a", grace_seconds=0))
    await eventually(lambda: lease.held)


async def test_its_lease_stops_the_holder_until_it_runs_out(at_work):
    cluster, lease, _ = at_work
    spec = {"holderIdentity": "upstream", "leaseDurationSeconds": 2, "renewTime": datetime.now(UTC)}
    await create(cluster, LEASE, "volcano-system", "volcano", spec=spec)
    await eventually(lambda: not lease.held)
    await eventually(lambda: lease.held)


async def test_a_tenants_pod_with_its_label_stops_nothing(at_work):
    cluster, _, lookout = at_work
    await create(cluster, NAMESPACE, "", "team", {"labels": {TENANT_LABEL: "team"}})
    await ready_pod(cluster, "team")
    assert await sign_of_upstream(cluster) is None
    await asyncio.sleep(0.05)
    assert lookout.sign is None


@pytest.mark.parametrize(
    ("namespace", "image", "found"),
    [
        ("kube-system", "own-build", True),
        ("default", "volcanosh/vc-agent-scheduler", True),
        ("default", "other", False),
    ],
)
async def test_its_agent_scheduler_is_told_from_programs_of_that_name(namespace, image, found):
    cluster = SandboxCluster()
    await create_if_missing(cluster, Create(NAMESPACE, {"metadata": {"name": namespace}}))
    await ready_pod(cluster, namespace, "agent-scheduler", image)
    assert bool(await sign_of_upstream(cluster)) is found
