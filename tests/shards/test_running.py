"""The controller and two schedulers, each with watches of its own, on one cluster."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from tests.jobs.harness import Switch
from tests.shards.test_plans import policy, text
from tests.support.cluster import create, create_pod, eventually, read, running
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.kinds import CONFIG_MAP, EVENT, NODE, NODE_SHARD, POD, POD_GROUP
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.shards import ShardMode, ShardUse
from volcano_core.objects.writes import Bind, Create, Delete, Patch
from volcano_core.runtime.controllers.shards import ShardController
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


class View:
    """The cluster as one process has it. Its binds, and its news of pods, can be held up."""

    def __init__(self, cluster):
        self._cluster, self.get = cluster, cluster.get
        self.writes, self.pod_lists = [], 0
        self.binds, self.pods = asyncio.Event(), asyncio.Event()
        self.binds.set(), self.pods.set()

    async def find(self, kind, *scope):
        self.pod_lists += kind is POD
        return await self._cluster.find(kind, *scope)

    async def watch(self, kind, scope):
        async for batch in self._cluster.watch(kind, scope):
            if kind is POD:
                await self.pods.wait()
            yield batch

    async def apply(self, write):
        self.writes.append(write)
        if isinstance(write, Bind):
            await self.binds.wait()
        return await self._cluster.apply(write)


class Site:
    def __init__(self, stack):
        self.cluster, self._stack = SandboxCluster(), stack

    async def start(self, make):
        view = View(self.cluster)
        watches = Watches(view)
        for part in (watches, *make(view, watches, Writer(view))):
            await self._stack.enter_async_context(running(part.run()))
        return view

    async def scheduler(self, name):
        def make(view, watches, writer):
            lease = Lease(self.cluster, name)
            options = SchedulerOptions(
                (name,), shard=ShardUse(name, ShardMode.HARD), secondary=name != "volcano"
            )
            return lease, Scheduler(view, watches, writer, lease, options)

        return await self.start(make)

    async def node(self, name):
        await self.cluster.apply(Create(NODE, node_manifest(name, cpu=4, memory="8Gi")))

    async def pod(self, name, **spec):
        await create(self.cluster, POD_GROUP, "default", name, spec={"minMember": 1})
        container = {"resources": {"requests": {"cpu": "3"}}}
        await create_pod(
            self.cluster, "default", name, {"annotations": {GROUP_NAME: name}}, container, **spec
        )

    async def node_of(self, pod):
        return (await read(self.cluster, POD, "default", pod))["spec"].get("nodeName")

    async def shows(self, part, field, **expected):
        async def matches():
            shards = map(json.loads, await self.cluster.find(NODE_SHARD))
            found = {each["metadata"]["name"]: each.get(part, {}).get(field, []) for each in shards}
            return {name: "".join(nodes) for name, nodes in found.items()} == expected

        await eventually(matches)

    async def event(self, reason):
        async def find():
            return [e for e in map(json.loads, await self.cluster.find(EVENT)) if e["reason"] == reason]

        return (await eventually(find))[0]["message"]


@pytest.fixture
async def site():
    async with AsyncExitStack() as stack:
        site = Site(stack)
        await ensure_defaults(site.cluster)
        await site.node("a")
        yield site


async def test_a_node_changes_hands_only_when_the_new_scheduler_has_seen_the_last_bind(site):
    for name, nodes in (("volcano", ["a"]), ("second", [])):
        await create(site.cluster, NODE_SHARD, "", name, spec={"nodesDesired": nodes})
    first, second = await site.scheduler("volcano"), await site.scheduler("second")
    await site.pod("theirs", schedulerName="second")
    assert "scheduler node shard" in await site.event("FailedScheduling")
    first.binds.clear(), second.pods.clear()
    await site.pod("ours", schedulerName="volcano")
    await eventually(lambda: any(isinstance(each, Bind) for each in first.writes))

    for name, nodes in (("volcano", []), ("second", ["a"])):
        await site.cluster.apply(Patch(NODE_SHARD, "", name, {"spec": {"nodesDesired": nodes}}))
    await site.shows("status", "nodesToRemove", volcano="a", second="")
    await site.shows("status", "nodesToAdd", volcano="", second="a")
    first.binds.set()
    await site.shows("status", "nodesInUse", volcano="", second="a")
    await eventually(lambda: second.pod_lists >= 2)
    second.pods.set()
    assert (await site.node_of("ours"), await site.node_of("theirs")) == ("a", None)

    await site.cluster.apply(Delete(POD, "default", "ours", grace_seconds=0))
    await eventually(lambda: site.node_of("theirs"))
    for view, own in ((first, "ours"), (second, "theirs")):
        assert {w.name for w in view.writes if isinstance(w, Patch) and w.kind is POD_GROUP} <= {own}


async def test_the_controller_follows_nodes_and_load_and_outlasts_a_bad_configuration(site):
    ranges = [policy("allocation-rate", maxCPUUtil=0.6)], [policy("allocation-rate", minCPUUtil=0.7)]
    await create(site.cluster, CONFIG_MAP, "default", "c", data={"sharding.yaml": text(*ranges)})
    view = await site.start(
        lambda _, watches, writer: [ShardController(watches, writer, Switch(), "default/c")]
    )
    await site.shows("spec", "nodesDesired", s0="a", s1="")
    broken = {"data": {"sharding.yaml": text([policy("busy")])}}
    await site.cluster.apply(Patch(CONFIG_MAP, "default", "c", broken))
    assert "schedulerConfigs[0].policies[0].name" in await site.event("InvalidConfiguration")
    await site.node("b")
    await site.shows("spec", "nodesDesired", s0="ab", s1="")
    await site.pod("load", nodeName="b")
    await site.shows("spec", "nodesDesired", s0="a", s1="b")
    await site.cluster.apply(Delete(NODE_SHARD, "", "s1"))
    await site.shows("spec", "nodesDesired", s0="a", s1="b")
    assert [type(w) for w in view.writes if w.kind is NODE_SHARD] == [Create] * 2 + [Patch] * 3 + [Create]
