"""What the sandbox does beyond the contract: storage, and the work of Kubernetes' own controllers."""

import signal
import subprocess
import sys
from contextlib import aclosing

import pytest

from tests.support.cluster import create, create_pod, names, read, refused, take
from volcano_core.cluster import sandbox
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.sandbox_store import SandboxInUseError
from volcano_core.objects.kinds import CONFIG_MAP, EVENT, LEASE, NAMESPACE, POD, Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.writes import Delete


def owned_by(*owners):
    return {"ownerReferences": [{"uid": o["metadata"]["uid"], "blockOwnerDeletion": True} for o in owners]}


async def test_objects_and_versions_outlast_a_restart_and_leases_do_not(tmp_path):
    first = SandboxCluster(tmp_path)
    kept = await create(first, CONFIG_MAP, "default", "kept")
    await create_pod(first, "default", "dependent", owned_by(kept))
    await create(first, LEASE, "default", "lease")
    last = await create(first, CONFIG_MAP, "default", "deleted")
    await first.apply(Delete(CONFIG_MAP, "default", "deleted"))
    await first.close()

    second = SandboxCluster(tmp_path)
    assert await read(second, CONFIG_MAP, "default", "kept") == kept
    assert await second.find(LEASE) == []
    new = await create(second, CONFIG_MAP, "default", "deleted")
    assert int(new["metadata"]["resourceVersion"]) > int(last["metadata"]["resourceVersion"]) + 1
    await second.apply(Delete(CONFIG_MAP, "default", "kept"))
    assert await second.find(POD) == []
    await second.close()


KILLED_AFTER_A_WRITE = """
import asyncio, os, pathlib, signal, sys
from volcano_core.cluster.sandbox import NAMESPACE, Create, SandboxCluster
cluster = SandboxCluster(pathlib.Path(sys.argv[1]))
asyncio.run(cluster.apply(Create(NAMESPACE, {"metadata": {"name": "last"}})))
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def folder_of_a_killed_sandbox(tmp_path):
    assert (
        subprocess.run([sys.executable, "-c", KILLED_AFTER_A_WRITE, tmp_path]).returncode == -signal.SIGKILL
    )
    return tmp_path


async def test_an_acknowledged_write_outlasts_a_kill(folder_of_a_killed_sandbox):
    cluster = SandboxCluster(folder_of_a_killed_sandbox)
    assert names(await cluster.find(NAMESPACE)) == ["default", "last"]
    await cluster.close()


async def test_a_folder_serves_one_sandbox_at_a_time(tmp_path):
    first = SandboxCluster(tmp_path)
    with pytest.raises(SandboxInUseError, match="another data folder"):
        SandboxCluster(tmp_path)
    await first.close()


async def test_a_write_that_cannot_be_stored_did_not_happen(tmp_path):
    cluster = SandboxCluster(tmp_path)
    owner = await create(cluster, CONFIG_MAP, "default", "owner")
    await create_pod(cluster, "default", "dependent", owned_by(owner))
    await cluster.close()
    assert (await refused(cluster.apply(Delete(CONFIG_MAP, "default", "owner")))).status == 500
    assert names(await cluster.find(CONFIG_MAP) + await cluster.find(POD)) == ["owner", "dependent"]


async def test_dependents_go_with_their_last_owner():
    cluster = SandboxCluster()
    one, two = [await create(cluster, CONFIG_MAP, "default", name) for name in ("one", "two")]
    child = await create(cluster, CONFIG_MAP, "default", "child", owned_by(one))
    await create_pod(cluster, "default", "grandchild", owned_by(child))
    await create_pod(cluster, "default", "shared", owned_by(one, two))
    await cluster.apply(Delete(CONFIG_MAP, "default", "one"))
    await create_pod(cluster, "default", "late", owned_by(one))
    assert names(await cluster.find(CONFIG_MAP) + await cluster.find(POD)) == ["two", "shared"]


async def test_foreground_deletion_waits_for_dependents():
    cluster = SandboxCluster()
    owner = await create(cluster, CONFIG_MAP, "default", "owner")
    await create_pod(cluster, "default", "running", owned_by(owner), nodeName="one")
    await cluster.apply(Delete(CONFIG_MAP, "default", "owner", foreground=True))
    assert "deletionTimestamp" in (await read(cluster, CONFIG_MAP, "default", "owner"))["metadata"]
    assert "deletionTimestamp" in (await read(cluster, POD, "default", "running"))["metadata"]
    await cluster.apply(Delete(POD, "default", "running", grace_seconds=0))
    assert await cluster.find(CONFIG_MAP) == []


async def test_a_namespace_goes_after_its_contents():
    cluster = SandboxCluster()
    await create(cluster, NAMESPACE, "", "team")
    await create(cluster, CONFIG_MAP, "team", "a")
    await create_pod(cluster, "team", "running", nodeName="one")
    await cluster.apply(Delete(NAMESPACE, "", "team"))
    assert await cluster.find(CONFIG_MAP) == []
    assert (await refused(create(cluster, CONFIG_MAP, "team", "b"))).status == 403
    await cluster.apply(Delete(POD, "team", "running", grace_seconds=0))
    assert names(await cluster.find(NAMESPACE)) == ["default"]


async def test_events_expire_after_an_hour():
    now = 1e9
    cluster = SandboxCluster(clock=lambda: now)
    for name in ("old", "recent", "new"):
        await create(cluster, EVENT, "default", name)
        now += 2000
    assert names(await cluster.find(EVENT)) == ["new", "recent"]


async def test_a_watcher_far_behind_gets_a_new_listing(monkeypatch):
    monkeypatch.setattr(sandbox, "_MAX_UNREAD_CHANGES", 2)
    widget = Kind("example.com/v1", "Widget", "widgets", Object)
    cluster = SandboxCluster()
    async with aclosing(cluster.watch(widget)) as watch:
        await take(watch, 1)
        for name in "abcd":
            await create(cluster, widget, "default", name)
        assert await take(watch, 1) == [["a", "b", "c", "d"]]


async def test_objects_past_the_limits_are_refused():
    cluster = SandboxCluster()
    deep = {}
    for _ in range(250):
        deep = {"a": deep}
    assert (await refused(create(cluster, CONFIG_MAP, "default", "a", data=deep))).status == 400
    assert (await refused(create(cluster, CONFIG_MAP, "default", "a", data={"a": "x" * 2**22}))).status == 413
