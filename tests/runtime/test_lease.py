import asyncio
import time
import uuid

import pytest

from tests.support.cluster import eventually, read, running
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import LEASE
from volcano_core.objects.writes import Delete, Patch
from volcano_core.runtime.lease import LEASE_NAMESPACE, Lease, holder_address


@pytest.fixture(params=["sandbox", "kubernetes"])
async def cluster(request):
    if request.param == "sandbox":
        adapter = SandboxCluster()
    else:
        adapter = KubernetesCluster(request.getfixturevalue("control_plane").kubeconfig)
    yield adapter
    await adapter.close()


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex[:12]}"


class Link:
    """A way to the cluster that can be made to hang."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.up = asyncio.Event()
        self.up.set()

    async def get(self, *arguments):
        await self.up.wait()
        return await self.cluster.get(*arguments)

    async def apply(self, write):
        await self.up.wait()
        return await self.cluster.apply(write)


def recorded(lease, changes, label=""):
    lease.on_change(lambda held: changes.append(f"{label}{'+' if held else '-'}"))
    return lease


async def test_a_clean_stop_hands_over_without_waiting_for_expiry(cluster, name):
    changes = []
    first = recorded(Lease(cluster, name, address="first:1", seconds=3600), changes, "first")
    second = recorded(Lease(cluster, name, address="second:1", seconds=2), changes, "second")
    assert await holder_address(cluster, name) == ""
    async with running(first.run()) as leading:
        await eventually(lambda: first.held)
        async with running(second.run()):
            await asyncio.sleep(0.3)
            assert (second.held, await holder_address(cluster, name)) == (False, "first:1")
            leading.cancel()
            await eventually(lambda: second.held)
            assert await holder_address(cluster, name) == "second:1"
    assert changes == ["first+", "first-", "second+", "second-"]
    assert await holder_address(cluster, name) == ""
    assert (await read(cluster, LEASE, LEASE_NAMESPACE, name))["spec"]["leaseTransitions"] == 1


async def test_a_holder_that_is_cut_off_stops_before_another_starts(cluster, name):
    changes, link = [], Link(cluster)
    first = recorded(Lease(link, name, seconds=2), changes, "first")
    second = recorded(Lease(cluster, name, seconds=2), changes, "second")
    async with running(first.run()):
        await eventually(lambda: first.held)
        async with running(second.run()):
            link.up.clear()
            await eventually(lambda: second.held)
            link.up.set()
            await asyncio.sleep(0.5)
            assert changes == ["first+", "first-", "second+"]


async def test_of_many_that_start_together_one_leads(cluster, name):
    leases = [Lease(cluster, name) for _ in range(5)]

    async def compete():
        async with asyncio.TaskGroup() as tasks:
            for lease in leases:
                tasks.create_task(lease.run())

    async with running(compete()):
        await eventually(lambda: any(lease.held for lease in leases))
        await asyncio.sleep(0.3)
        assert sum(lease.held for lease in leases) == 1


async def test_a_lapse_is_seen_and_told_although_the_loop_was_blocked(name):
    changes = []
    lease = recorded(Lease(SandboxCluster(), name, seconds=1), changes)
    async with running(lease.run()):
        await eventually(lambda: lease.held)
        time.sleep(0.7)  # noqa: ASYNC251
        assert not lease.held
        await eventually(lambda: lease.held)
        assert changes == ["+", "-", "+"]


async def test_a_holder_outlasts_an_edit_and_a_deletion(name):
    cluster, changes = SandboxCluster(), []
    lease = recorded(Lease(cluster, name, seconds=3), changes)
    async with running(lease.run()):
        await eventually(lambda: lease.held)
        await cluster.apply(Patch(LEASE, LEASE_NAMESPACE, name, {"spec": {"renewTime": None}}))

        async def renewed():
            return "renewTime" in (await read(cluster, LEASE, LEASE_NAMESPACE, name))["spec"]

        await eventually(renewed)
        await cluster.apply(Delete(LEASE, LEASE_NAMESPACE, name))
        await eventually(lambda: read(cluster, LEASE, LEASE_NAMESPACE, name))
        assert changes == ["+"]


async def test_it_catches_up_once_before_taking_over_however_many_tries_that_takes(name):
    cluster, changes = SandboxCluster(), []
    link = Link(cluster)
    async with running((first := Lease(cluster, name)).run()):
        await eventually(lambda: first.held)

    async def catch_up():
        changes.append("caught up")
        link.up.clear()
        asyncio.get_running_loop().call_later(0.5, link.up.set)

    lease = recorded(Lease(link, name, seconds=1, catch_up=catch_up), changes)
    async with running(lease.run()):
        await eventually(lambda: lease.held)
        time.sleep(0.7)  # noqa: ASYNC251
        await eventually(lambda: lease.held)
        assert changes[:4] == ["caught up", "+", "-", "+"]
