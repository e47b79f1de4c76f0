"""The controllers at work, on the sandbox and on a real API server."""

import asyncio
import json
import time
import uuid
from contextlib import asynccontextmanager
from itertools import pairwise

import pytest

from tests.queues.builders import queue, typed
from tests.support.cluster import create, eventually, read, refused, running
from volcano_core.admission.errors import Invalid
from volcano_core.admission.queues import admit_queue, check_submission
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.controllers.queues import QueueAction
from volcano_core.objects.kinds import COMMAND, EVENT, NAMESPACE, NAMESPACE_QUEUE, POD_GROUP, QUEUE
from volcano_core.objects.writes import Create, Delete, Patch
from volcano_core.runtime.controllers import queues as queue_controller
from volcano_core.runtime.controllers.queues import QueueController
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


class Leading:
    held = True

    def on_change(self, callback):
        pass


class Site:
    """A cluster as one test sees it. Names get a prefix, since the API server is shared."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.prefix = f"t{uuid.uuid4().hex[:8]}-"
        self.writes = []  # The controller's, about this test's objects, with their times.
        self.refuses = lambda write: False

    def __getitem__(self, name):
        return self.prefix + name

    async def apply(self, write):
        if self.refuses(write):
            raise ClusterError(403, "Forbidden", "refused by the test")
        if self.prefix in repr(write):
            self.writes.append((time.monotonic(), write))
        return await self.cluster.apply(write)

    @asynccontextmanager
    async def controller(self):
        watches, writer = Watches(self.cluster), Writer(self)
        controller = QueueController(watches, writer, Leading())
        async with running(watches.run()), running(controller.run()):
            await watches.caught_up.wait()
            yield controller
        await writer.close()

    async def all_queues(self):
        stored = [raw for kind in (QUEUE, NAMESPACE_QUEUE) for raw in await self.cluster.find(kind)]
        return {each.id: each for each in (typed(json.loads(raw)) for raw in stored)}

    async def get(self, id):
        namespace, _, name = id.rpartition("/")
        stored = await read(self.cluster, NAMESPACE_QUEUE if namespace else QUEUE, namespace, name)
        return stored and typed(stored)

    async def add(self, manifest, admission=False):
        if admission:
            manifest = admit_queue(manifest, queues=await self.all_queues())
        await self.cluster.apply(Create(QUEUE if manifest["kind"] == "Queue" else NAMESPACE_QUEUE, manifest))

    async def add_group(self, namespace, name, reference, phase="Pending"):
        await create(
            self.cluster, POD_GROUP, namespace, name, spec={"queue": reference}, status={"phase": phase}
        )

    async def command(self, name, action):
        about = (await self.get(self[name])).metadata
        target = {"apiVersion": QUEUE.api_version, "kind": QUEUE.name, "name": about.name, "uid": about.uid}
        metadata = {"generateName": "command-", "namespace": "default"}
        await self.cluster.apply(
            Create(COMMAND, {"metadata": metadata, "action": action.value, "target": target})
        )

    async def commands(self):
        return [raw for raw in await self.cluster.find(COMMAND) if self.prefix.encode() in raw]

    async def events(self, name, type):
        stored = map(json.loads, await self.cluster.find(EVENT))
        return [each for each in stored if (each["involvedObject"]["name"], each["type"]) == (name, type)]

    async def until(self, id, check):
        async def holds():
            return check(await self.get(id))

        await eventually(holds)

    async def until_states(self, **states):
        for name, state in states.items():
            await self.until(self[name], lambda each, state=state: each.status.state == state)

    async def until_reason(self, id, reason):
        def reached(each):
            ready = each.condition("Ready")
            return ready and (ready.reason, ready.observed_generation) == (reason, each.metadata.generation)

        await self.until(id, reached)


@pytest.fixture(params=["sandbox", "kubernetes"])
async def site(request, monkeypatch):
    monkeypatch.setattr(queue_controller, "_STATUS_PERIOD_SECONDS", 0.1)
    if request.param == "sandbox":
        cluster = SandboxCluster()
    else:
        cluster = KubernetesCluster(request.getfixturevalue("control_plane").kubeconfig)
    site = Site(cluster)
    for namespace in ("default", site["a"], site["b"], site["c"]):
        if not await read(cluster, NAMESPACE, "", namespace):
            await create(cluster, NAMESPACE, "", namespace)
    yield site
    await cluster.close()


async def test_closing_cascades_and_outlasts_a_restart(site):
    await site.add(queue(site["org"]))
    for name, parent in (("team", "org"), ("squad", "team"), ("retired", "org")):
        await site.add(queue(site[name], site[parent]))
    await site.add_group(site["a"], "work", site["squad"], "Completed")
    async with site.controller():
        await site.until(site["org"], lambda org: (org.spec.parent, org.status.state) == ("root", "Open"))
        await site.command("retired", QueueAction.CLOSE)
        await site.command("org", QueueAction.CLOSE)
        await site.until_states(org="Closed", team="Closed", squad="Closing", retired="Closed")
        assert "with state `Open`" in check_submission(site["squad"], site["a"], await site.all_queues())

    await site.cluster.apply(Delete(POD_GROUP, site["a"], "work"))
    async with site.controller():
        await site.until_states(org="Closed", team="Closed", squad="Closed")
        await site.add_group(site["a"], "late", site["squad"])
        await site.until_states(squad="Closing")

    await site.command("org", QueueAction.OPEN)
    async with site.controller():
        await site.until_states(org="Open", team="Open", squad="Open")
    assert (await site.get(site["retired"])).state == "Closed"
    assert await site.commands() == []


async def test_a_command_stays_until_its_effect_is_stored(site):
    await site.add(queue(site["q"], "root"))
    refusals = []
    async with site.controller():
        await site.until_states(q="Open")
        site.refuses = lambda write: isinstance(write, Patch) and not refusals.append(write)
        await site.command("q", QueueAction.CLOSE)
        await eventually(lambda: [write for write in refusals if write.name == site["q"]][1:])
    assert len(await site.commands()) == 1
    site.refuses = lambda write: False
    async with site.controller():
        await site.until_states(q="Closed")
    assert await site.commands() == []


@pytest.mark.parametrize("site", ["kubernetes"], indirect=True)
async def test_the_state_is_owned_as_upstream_owns_it_and_outdated_writes_fail(site):
    await site.add(queue(site["q"], "root"))
    await site.cluster.apply(
        Patch(QUEUE, "", site["q"], {"status": {"allocated": {"cpu": "1"}}}, status=True)
    )
    async with site.controller():
        await site.until_states(q="Open")
        await site.command("q", QueueAction.CLOSE)
        await site.until_states(q="Closed")
    stored = await read(site.cluster, QUEUE, "", site["q"])
    owners = [each for each in stored["metadata"]["managedFields"] if "f:state" in str(each["fieldsV1"])]
    assert [(each["manager"], each["operation"]) for each in owners] == [("queue-controller", "Apply")]
    assert stored["status"]["allocated"] == {"cpu": "1"}
    opening = site.writes[0][1]
    assert (await refused(site.cluster.apply(opening))).status == 409
    await site.cluster.apply(Delete(QUEUE, "", site["q"]))
    assert (await refused(site.cluster.apply(opening))).status == 404


async def test_a_command_does_not_close_a_namesake(site, monkeypatch):
    monkeypatch.setattr(queue_controller, "COMMAND_PATIENCE_SECONDS", 1.2)
    await site.add(queue(site["q"]))
    await site.command("q", QueueAction.CLOSE)
    await site.cluster.apply(Delete(QUEUE, "", site["q"]))
    await site.add(queue(site["q"]))

    async def discarded():
        return not await site.commands()

    async with site.controller():
        await eventually(discarded)
        await site.until_states(q="Open")


async def test_pod_groups_move_the_metrics_and_write_nothing(site):
    await site.add(queue(site["q"], "root"))
    async with site.controller() as controller:

        def series():
            samples = [sample for family in controller.collect() for sample in family.samples]
            return {each.name: each.value for each in samples if each.labels == {"queue_name": site["q"]}}

        await site.until_states(q="Open")
        for n, phase in enumerate(["Pending", "Running", "Running"]):
            await site.add_group(site["a"], f"g{n}", site["q"], phase)
        counts = {"pending": 1, "inqueue": 0, "running": 2, "unknown": 0, "completed": 0}
        await eventually(
            lambda: series() == {f"volcano_queue_pod_group_{p}_count": n for p, n in counts.items()}
        )
        await asyncio.sleep(0.4)
        assert [write.body["status"] for _, write in site.writes] == [{"state": "Open"}]
        await site.cluster.apply(Delete(QUEUE, "", site["q"]))
        await eventually(lambda: series() == {})


async def test_queues_from_before_admission_are_reported_once_and_block_nobody(site):
    await site.add(queue(site["huge"], capability=200))
    await site.add(queue(site["org"], capability=4))
    await site.add(queue(site["team"], site["org"], capability=8))
    await site.add(queue(site["good"]))
    for _ in range(2):
        site.writes.clear()
        async with site.controller():
            await site.until_states(huge="Open", org="Open", team="Open", good="Open")
            await eventually(lambda: any(write.kind is EVENT for _, write in site.writes))
    [warning] = await site.events(site["team"], "Warning")
    assert warning["message"].startswith("spec.capability[cpu]:")
    assert await site.events(site["good"], "Warning") == []
    assert check_submission(site["good"], site["a"], await site.all_queues()) is None
    with pytest.raises(Invalid, match="exceeds its ancestor's capability"):
        await site.add(queue(site["new"], site["org"], capability=8), admission=True)
    await site.add(queue(site["new"], site["org"], capability=0.5), admission=True)


async def test_an_oversized_namespace_queue_puts_out_only_itself(site):
    pool, train, big = f"cluster/{site['research']}", site["a/train"], site["b/big"]

    async def deserve(id, cpu):
        await site.cluster.apply(Patch(NAMESPACE_QUEUE, *id.split("/"), {"spec": {"deserved": {"cpu": cpu}}}))

    await site.add(queue(site["research"], deserved=100, allowedNamespaces=[site["a"], site["b"]]), True)
    async with site.controller():
        await site.add(queue(train, pool, deserved=40), admission=True)
        await site.until_reason(train, "Ready")
        await site.add(queue(big, pool, deserved=70), admission=True)
        await site.until_reason(big, "ParentConstraintViolation")
        with pytest.raises(Invalid, match="not allowed"):
            await site.add(queue(site["c/q"], pool), admission=True)
        queues = await site.all_queues()
        assert check_submission("namespace/train", site["a"], queues) is None
        assert "is not ready: spec.deserved[cpu]" in check_submission("namespace/big", site["b"], queues)
        await deserve(big, 60)
        await site.until_reason(big, "Ready")

    await deserve(train, 41)
    async with site.controller():
        await site.until_reason(train, "ParentConstraintViolation")
        assert (await site.get(big)).ready
        await site.command("research", QueueAction.CLOSE)
        await site.until_reason(big, "ParentNotReady")
        await site.until_reason(train, "ParentNotReady")

    # Neither the closed spell nor the restart gives the older queue its sibling's place.
    await site.command("research", QueueAction.OPEN)
    async with site.controller():
        await site.until_reason(big, "Ready")
        await site.until_reason(train, "ParentConstraintViolation")
        await site.cluster.apply(Delete(NAMESPACE_QUEUE, site["b"], "big"))
        await site.until_reason(train, "Ready")
    assert "ParentConstraintViolation" in [each["reason"] for each in await site.events("train", "Warning")]


async def test_a_namespace_queue_counts_its_work_and_drains_before_it_goes(site):
    parent, leaf = site["a/parent"], site["a/leaf"]

    async def allocate(cpu):
        body = {"status": {"allocated": {"cpu": cpu}}}
        await site.cluster.apply(Patch(NAMESPACE_QUEUE, site["a"], "leaf", body, status=True))

    await site.add(queue(site["pool"], allowedNamespaces=["*"]))
    await site.add(queue(parent, f"cluster/{site['pool']}"))
    await site.add(queue(leaf, "parent"))
    await allocate("2")
    async with site.controller():
        await site.until_reason(leaf, "Ready")
        await site.until_reason(parent, "Ready")
        for n in range(20):
            await site.add_group(site["a"], f"g{n}", "namespace/leaf", "Running")
        await site.add_group(site["b"], "elsewhere", "namespace/leaf", "Pending")
        await site.until(leaf, lambda each: each.status.running == 20)
        status = (await site.get(leaf)).status
        assert (status.pending, status.allocated) == (0, {"cpu": "2"})
        times = [at for at, w in site.writes if isinstance(w, Patch) and w.status and w.name == "leaf"]
        assert all(later - earlier >= 0.1 for earlier, later in pairwise(times))

        for name in ("parent", "leaf"):
            await site.cluster.apply(Delete(NAMESPACE_QUEUE, site["a"], name))
        for n in range(20):
            await site.cluster.apply(Delete(POD_GROUP, site["a"], f"g{n}"))
        await site.until(leaf, lambda each: (each.status.running, each.status.state) == (0, "Closing"))
        await site.until(parent, lambda each: each.status.state == "Closed")
        await allocate("0")
        await site.until(leaf, lambda each: each is None)
        await site.until(parent, lambda each: each is None)
