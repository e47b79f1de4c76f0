"""The scheduler on a cluster, with the Job controller and simulated nodes."""

import asyncio
import json
import threading
import uuid
from contextlib import AsyncExitStack

import pytest

from tests.engine.world import HELM, configuration
from tests.jobs.builders import job, task, template
from tests.jobs.harness import Client, Recorded, Switch
from tests.support import servers
from tests.support.cluster import create, create_pod, eventually, read, running
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.observing.observer import Observer
from volcano_core.engine.presets import DEFAULT_CONFIGURATION
from volcano_core.objects import kinds
from volcano_core.objects.names import ALLOCATED_HYPERNODE, GROUP_NAME
from volcano_core.objects.quantities import GPU
from volcano_core.objects.writes import Bind, Create, Delete, Patch
from volcano_core.runtime.controllers.component import ControllerOptions, Controllers
from volcano_core.runtime.lease import Lease
from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
from volcano_core.runtime.scheduler.engine_thread import EngineThread
from volcano_core.runtime.scheduler.sources import follow_config_map, read_files
from volcano_core.runtime.startup import StartupError, ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


@pytest.fixture(scope="module")
def own_control_plane():
    with servers.temporary_control_plane() as started:
        yield started


class Site(Client):
    """One namespace, with nodes and queues of its own."""

    def __init__(self, cluster, stack):
        super().__init__(cluster, f"test-{uuid.uuid4().hex[:8]}")
        self.stack = stack
        self.view = Recorded(cluster, self.namespace)

    async def start(self, stack=None, *, controllers=True, **options):
        stack = stack or self.stack
        watches, writer = Watches(self.view), Writer(self.view)
        lease = Lease(self.cluster, self.namespace)
        options = SchedulerOptions(
            node_selector=(f"site:{self.namespace}",), configmap=f"{self.namespace}/scheduler", **options
        )
        scheduler = Scheduler(self.cluster, watches, writer, lease, options)
        parts = [watches, lease, scheduler]
        if controllers:
            scheduler.local_controllers = Switch()
            parts.append(
                Controllers(self.view, watches, writer, scheduler.local_controllers, ControllerOptions())
            )
        stack.push_async_callback(writer.close)
        for part in parts:
            await stack.enter_async_context(running(part.run()))
        await watches.caught_up.wait()
        return scheduler

    async def node(self, name, cpu=16, gpus=0, model=""):
        labels = {"site": self.namespace}
        manifest = node_manifest(
            self.own(name), cpu=cpu, memory="64Gi", gpus=gpus, model=model, labels=labels
        )
        await self.cluster.apply(Create(kinds.NODE, manifest))

    def own(self, name):
        return f"{self.namespace}-{name}"

    async def queue(self, name, **spec):
        await create(self.cluster, kinds.QUEUE, "", self.own(name), spec=spec)
        return self.own(name)

    async def run(self, name, replicas=1, gpus=0, cpu="1", **spec):
        limits = {"cpu": cpu} | ({GPU: str(gpus)} if gpus else {})
        pods = template(container={"command": ["sleep", "999"], "resources": {"limits": limits}})
        await self.submit(job(task("w", replicas, template=pods), name=name, **spec))

    async def gang(self, name, size, cpu="1", **spec):
        await create(self.cluster, kinds.POD_GROUP, self.namespace, name, spec={"minMember": size, **spec})
        container = {"resources": {"requests": {"cpu": cpu}}}
        for index in range(size):
            marks = {"annotations": {GROUP_NAME: name}}
            await create_pod(
                self.cluster, self.namespace, f"{name}-{index}", marks, container, schedulerName="volcano"
            )

    async def bound(self, count):
        async def nodes():
            found = [
                node for pod in (await self.all(kinds.POD)).values() if (node := pod["spec"].get("nodeName"))
            ]
            return len(found) == count and sorted(node.removeprefix(self.own("")) for node in found)

        return await eventually(nodes)

    async def event(self, reason):
        async def find():
            return [each for each in (await self.all(kinds.EVENT)).values() if each["reason"] == reason]

        return (await eventually(find))[0]

    async def configure(self, **files):
        data = {f"{name.replace('_', '-')}.conf": text for name, text in files.items()}
        if await self.read(kinds.CONFIG_MAP, "scheduler"):
            await self.cluster.apply(Patch(kinds.CONFIG_MAP, self.namespace, "scheduler", {"data": data}))
        else:
            await create(self.cluster, kinds.CONFIG_MAP, self.namespace, "scheduler", data=data)


async def open_site(cluster, caplog):
    async with AsyncExitStack() as stack:
        stack.push_async_callback(cluster.close)
        site = Site(cluster, stack)
        await create(cluster, kinds.NAMESPACE, "", site.namespace)
        await ensure_defaults(cluster, "default")
        await stack.enter_async_context(
            running(SimulatedNodes(cluster, start_seconds=0, stop_seconds=0).run())
        )
        yield site
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


@pytest.fixture
async def site(own_control_plane, caplog):
    async for each in open_site(KubernetesCluster(own_control_plane.kubeconfig), caplog):
        yield each


@pytest.fixture
async def sandbox(caplog):
    async for each in open_site(SandboxCluster(), caplog):
        yield each


async def samples(scheduler):
    families = await asyncio.to_thread(lambda: list(scheduler.collector.collect()))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def reported(scheduler, test):
    async def check():
        report = await scheduler.report()
        return report and test(report) and report

    return await eventually(check)


async def test_a_job_waits_for_a_rack_and_its_group_shows_which(site):
    async def rack(name, *nodes):
        members = [{"type": "Node", "selector": {"exactMatch": {"name": site.own(each)}}} for each in nodes]
        await create(site.cluster, kinds.HYPER_NODE, "", site.own(name), spec={"tier": 1, "members": members})

    async def anchors():
        groups = (await site.all(kinds.POD_GROUP)).values()
        return [each["metadata"].get("annotations", {}).get(ALLOCATED_HYPERNODE) for each in groups]

    async def anchored_at(name):
        async def check():
            return await anchors() == [name]

        await eventually(check)

    await rack("small", "a")
    for name in "abc":
        await site.node(name, cpu=1)
    await site.start()
    await site.gang("g", 2, networkTopology={"highestTierAllowed": 1})
    assert "one HyperNode of tier 1" in (await site.event("Unschedulable"))["message"]
    await rack("large", "b", "c")
    assert await site.bound(2) == ["b", "c"]
    await anchored_at(site.own("large"))
    for name in await site.all(kinds.POD):
        await site.cluster.apply(Delete(kinds.POD, site.namespace, name))
    await anchored_at(None)


@pytest.mark.parametrize("ending", ["succeeds", "is deleted"])
async def test_freed_room_is_used_without_waiting_for_other_events(sandbox, monkeypatch, ending):
    await sandbox.node("n", cpu=1)
    await sandbox.start()
    await sandbox.gang("first", 1)
    await sandbox.bound(1)
    await sandbox.gang("next", 1)
    await sandbox.event("Unschedulable")
    resting = threading.Event()
    monkeypatch.setattr(EngineThread, "rest", lambda _: resting.set() or 3600)
    await sandbox.queue("any")
    assert await asyncio.to_thread(resting.wait, 30)
    if ending == "succeeds":
        await sandbox.set_pods("Succeeded", "first-0")
    else:
        await sandbox.delete(kinds.POD, "first-0")

    async def placed():
        return (await sandbox.read(kinds.POD, "next-0"))["spec"].get("nodeName")

    assert await eventually(placed) == sandbox.own("n")


async def test_one_finished_job_lets_in_exactly_one(site):
    scheduler = await site.start()
    await site.node("n", gpus=8)
    queue = await site.queue("q", capability={GPU: "2"})
    for name in "abcd":
        await site.run(name, gpus=1, queue=queue)
    await site.bound(2)
    await site.command("TerminateJob", "a")
    await site.status("Running", "c")
    assert sorted(await site.all(kinds.POD)) == ["b-w-0", "c-w-0"]
    waiting = await site.read(kinds.JOB, "d")
    explanation = await scheduler.explain(site.namespace, f"d-{waiting['metadata']['uid']}")
    assert (queue in explanation.summary, "GPU" in explanation.summary, explanation.position) == (
        True,
        True,
        1,
    )

    async def allocated():
        return (await read(site.cluster, kinds.QUEUE, "", queue))["status"].get("allocated", {}).get(
            GPU
        ) == "2"

    await eventually(allocated)


async def test_a_short_gang_says_why_and_starts_when_a_node_comes(site):
    await site.start(controllers=False)
    for name in "ab":
        await site.node(name, cpu=4)
    await site.gang("g", 3, cpu="3")
    assert "Insufficient cpu" in (await site.event("Unschedulable"))["message"]

    async def reasons():
        conditions = [
            c for pod in (await site.all(kinds.POD)).values() for c in pod["status"].get("conditions", [])
        ]
        return len(conditions) == 3 and sorted(condition["reason"] for condition in conditions)

    assert await eventually(reasons) == ["Schedulable", "Schedulable", "Unschedulable"]
    await site.node("c", cpu=4)
    assert await site.bound(3) == ["a", "b", "c"]
    assert (await site.event("Scheduled"))["message"].startswith(f"Successfully assigned {site.namespace}/g-")

    async def running_pods():
        status = (await site.read(kinds.POD_GROUP, "g"))["status"]
        return (status["phase"], status["running"]) == ("Running", 3)

    await eventually(running_pods)


async def test_two_children_share_their_parents_gpus(site):
    await site.node("n", gpus=8)
    parent = await site.queue("parent", capability={GPU: "6"})
    for child in "ab":
        await site.run(child, 5, gpus=1, minAvailable=1, queue=await site.queue(child, parent=parent))
    # Cordoned at first, so that both have their pods before either is served.
    await site.cluster.apply(Patch(kinds.NODE, "", site.own("n"), {"spec": {"unschedulable": True}}))
    await site.start()
    await site.count(kinds.POD, 10)
    await site.cluster.apply(Patch(kinds.NODE, "", site.own("n"), {"spec": {"unschedulable": False}}))
    for child in "ab":
        await site.status("Running", child, running=3)


async def test_a_borrowed_gpu_model_is_taken_back_and_the_owner_is_told(site):
    await site.configure(volcano_scheduler=DEFAULT_CONFIGURATION.decode())
    scheduler = await site.start()
    await site.node("h100", gpus=4, model="H100")
    await site.node("l4", gpus=4, model="L4")
    await site.run("borrower", 2, gpus=4, minAvailable=1)
    await site.status("Running", "borrower", running=2)
    await site.run("owner", 3, gpus=1, queue=await site.queue("prod", deserved={"gpu-model/H100": "4"}))
    await site.status("Running", "owner", running=3)
    assert await site.bound(4) == ["h100", "h100", "h100", "l4"]
    assert "its share" in (await site.event("Evict"))["message"]
    metrics = await samples(scheduler)
    assert metrics["volcano_eviction_transactions_total", "reclaim"] == 1
    assert metrics["volcano_queue_allocated_scalar_resources", site.own("prod"), GPU] == 3000
    assert metrics["volcano_queue_allocated_milli_cpu", site.own("prod")] == 3000
    assert metrics["volcano_queue_task_count", site.own("prod"), "running"] == 3
    assert metrics["volcano_namespace_decayed_usage", site.namespace, "default", GPU] > 0
    assert metrics["volcano_e2e_scheduling_latency_milliseconds_count",] > 0


async def test_a_priority_preempts_where_the_configuration_says_so(site):
    await site.configure(volcano_scheduler=HELM.replace("enqueue, allocate", "allocate, preempt"))
    await create(site.cluster, kinds.PRIORITY_CLASS, "", site.own("high"), value=100)
    scheduler = await site.start()
    await site.node("n", cpu=4)
    await site.run("low", 4, minAvailable=1)
    await site.status("Running", "low", running=4)
    await site.run("high", 2, priorityClassName=site.own("high"))
    await site.status("Running", "high", running=2)
    await site.status("Running", "low", running=2, pending=2)
    assert (await samples(scheduler))["volcano_total_preemption_attempts",] == 1


async def test_a_namespace_queue_is_served_within_its_parent(site):
    await site.start()
    await site.node("n")
    parent = await site.queue("research", allowedNamespaces=[site.namespace], capability={"cpu": "3"})
    await create(
        site.cluster, kinds.NAMESPACE_QUEUE, site.namespace, "mine", spec={"parent": f"cluster/{parent}"}
    )
    await site.run("j", 5, minAvailable=1, queue="namespace/mine")
    await site.status("Running", running=3, pending=2)

    async def allocated():
        return (await site.read(kinds.NAMESPACE_QUEUE, "mine"))["status"].get("allocated", {}).get(
            "cpu"
        ) == "3"

    await eventually(allocated)


async def test_a_gated_pod_is_let_through_by_its_queue(site):
    await site.start(controllers=False)
    await site.node("n")
    gate = "scheduling.volcano.sh/queue-allocation-gate"
    await create(site.cluster, kinds.POD_GROUP, site.namespace, "g", spec={"minMember": 1})
    marks = {"annotations": {GROUP_NAME: "g", gate: "true"}}
    await create_pod(
        site.cluster, site.namespace, "p", marks, schedulerName="volcano", schedulingGates=[{"name": gate}]
    )
    assert await site.bound(1) == ["n"]


async def test_an_invalid_group_gets_an_event_and_stops_nothing(site):
    await site.start(controllers=False)
    await site.node("n")
    await site.gang("bad", 1, minResources={"cpu": "-1"})
    await site.gang("good", 1)
    assert "spec.minResources.cpu" in (await site.event("Unschedulable"))["message"]
    await site.bound(1)


async def test_a_standby_takes_over_without_overfilling(site):
    await site.node("n", cpu=2)
    async with AsyncExitStack() as first:
        leader = await site.start(first, controllers=False)
        await site.gang("a", 1)
        await site.bound(1)
        standby = await site.start(controllers=False)
        assert await leader.report() and await standby.report() is None
    await site.gang("b", 1)
    await site.gang("c", 1)
    await site.bound(2)
    assert (await site.event("Unschedulable"))["involvedObject"]["name"] == "c"


async def test_the_config_map_is_reloaded_and_a_broken_one_is_kept_out(sandbox, caplog):
    caplog.set_level("INFO", "volcano_core.runtime.scheduler.component")
    scheduler = await sandbox.start()
    await reported(scheduler, lambda report: report.policies == ["binpack", "fair", "spread"])
    await sandbox.configure(
        volcano_scheduler=HELM + "  - name: nonsense\n", mine=HELM.replace("proportion", "pdb")
    )
    report = await reported(scheduler, lambda report: "mine" in report.policies)
    assert "configuration: unknown plugin nonsense" in report.configuration_problems
    assert "in force: actions enqueue, allocate, backfill; plugins priority, gang" in caplog.text
    await sandbox.configure(volcano_scheduler="actions: dance")
    report = await reported(scheduler, lambda report: "dance" in " ".join(report.configuration_problems))
    assert "configuration: unknown plugin nonsense" in report.configuration_problems


async def test_a_configuration_file_is_reloaded(sandbox, tmp_path):
    file = tmp_path / "scheduler.conf"
    file.write_text(configuration("allocate", "gang", "predicates"))
    await sandbox.start(conf_file=file, controllers=False)
    await sandbox.node("n")
    await sandbox.gang("g", 1, cpu="0")
    assert "backfill" in (await sandbox.event("Unschedulable"))["message"]
    file.write_text(configuration("allocate, backfill", "gang", "predicates"))
    await sandbox.bound(1)


async def test_a_missing_configuration_file_is_refused(sandbox, tmp_path):
    with pytest.raises(StartupError, match="absent"):
        await sandbox.start(conf_file=tmp_path / "absent.conf")


@pytest.mark.parametrize("reference", ["name", "Not A/name", "system/a,b"])
def test_a_config_map_that_could_not_exist_is_refused(reference):
    with pytest.raises(StartupError, match="NAMESPACE/NAME"):
        follow_config_map(Watches(SandboxCluster()), reference, print)


async def test_a_chosen_config_map_is_reported_until_it_exists(sandbox):
    scheduler = await sandbox.start(controllers=False)
    await reported(scheduler, lambda report: "does not exist" in "".join(report.configuration_problems))
    await sandbox.configure(volcano_scheduler=configuration("allocate", "gang", "predicates"))
    await reported(scheduler, lambda report: not report.configuration_problems)


def test_a_neighbour_that_cannot_be_read_does_not_spoil_the_configuration_file(tmp_path, monkeypatch):
    def read_bytes(path):
        if path.stem == "secret":
            raise PermissionError
        return path.stem.encode()

    for name in ("scheduler", "secret", "policy"):
        (tmp_path / f"{name}.conf").touch()
    monkeypatch.setattr(type(tmp_path), "read_bytes", read_bytes)
    assert read_files(tmp_path / "scheduler.conf") == Sources(b"scheduler", {"policy": b"policy"})


@pytest.fixture
def poison(monkeypatch, caplog):
    """The engine fails on any Node of this name."""
    observe = Observer.observe

    def fragile(observer, thing, deleted=False):
        if thing.metadata.name.endswith("-poison"):
            raise KeyError("poison")
        observe(observer, thing, deleted)

    monkeypatch.setattr(Observer, "observe", fragile)
    monkeypatch.setattr("volcano_core.runtime.scheduler.component._RECOVERY_SECONDS", 0)

    async def fail(site):
        await site.node("poison")
        await eventually(lambda: any(message.startswith("Ignoring Node") for message in caplog.messages))
        caplog.clear()

    return fail


async def test_a_rebuilt_engine_keeps_the_last_good_configuration_and_passes_over_its_bane(sandbox, poison):
    await sandbox.configure(mine=configuration("allocate", "gang", "predicates"))
    scheduler = await sandbox.start(controllers=False)
    await sandbox.configure(mine="actions: dance")
    await reported(scheduler, lambda report: "dance" in " ".join(report.configuration_problems))
    await poison(sandbox)
    assert "mine" in (await scheduler.report()).policies
    await sandbox.node("n")
    await sandbox.gang("g", 1)
    assert await sandbox.bound(1) == ["n"]


async def test_a_bind_that_is_being_retried_ends_with_the_engine_that_chose_it(sandbox, poison):
    apply, tried, reachable = sandbox.view.apply, asyncio.Event(), asyncio.Event()

    async def outage(write):
        if isinstance(write, Bind) and not reachable.is_set():
            tried.set()
            await reachable.wait()
            raise ClusterError(0, "NoAnswer", "connection reset")
        return await apply(write)

    sandbox.view.apply = outage
    await sandbox.start(controllers=False)
    await sandbox.node("old")
    await sandbox.gang("g", 1)
    await tried.wait()
    cordon = {"spec": {"unschedulable": True}}
    await sandbox.cluster.apply(Patch(kinds.NODE, "", sandbox.own("old"), cordon))
    await sandbox.node("new")
    await poison(sandbox)
    reachable.set()
    assert await sandbox.bound(1) == ["new"]


async def test_a_refused_bind_is_told_and_tried_again(sandbox):
    apply, refusals = sandbox.view.apply, [ClusterError(403, "Forbidden", "a webhook said no")]

    async def refuse_once(write):
        if isinstance(write, Bind) and refusals:
            raise refusals.pop()
        return await apply(write)

    sandbox.view.apply = refuse_once
    await sandbox.start(controllers=False)
    await sandbox.node("n")
    await sandbox.gang("g", 2)
    assert "a webhook said no" in (await sandbox.event("FailedScheduling"))["message"]
    await sandbox.bound(2)


async def test_usage_outlasts_a_restart(sandbox):
    arguments = {"fairshare.persistState": True, "fairshare.flushIntervalSeconds": 1}
    await sandbox.configure(
        volcano_scheduler=configuration("allocate", {"name": "fairshare", "arguments": arguments})
    )
    await sandbox.node("n", gpus=8)

    async def stored():
        saved = await read(sandbox.cluster, kinds.CONFIG_MAP, "volcano-system", "fairshare-usage-state")
        return saved and json.loads(saved["data"]["state.json"])["queues"]["default"][sandbox.namespace]

    async with AsyncExitStack() as first:
        await sandbox.start(first)
        await sandbox.run("j", gpus=8)
        await eventually(stored)
        await sandbox.command("TerminateJob")
        await sandbox.count(kinds.POD, 0)
    report = await reported(await sandbox.start(), lambda report: report.namespaces)
    assert report.namespaces[0].running == 0
    assert report.namespaces[0].decayed_usage == pytest.approx(await stored() / 1000, rel=0.01)


async def test_no_cycle_starts_while_many_binds_are_unanswered(sandbox, monkeypatch):
    monkeypatch.setattr("volcano_core.runtime.scheduler.component._BINDS_AHEAD", 1)
    apply, answering, sent = sandbox.view.apply, asyncio.Event(), []

    async def hold_binds(write):
        if isinstance(write, Bind):
            sent.append(write.name)
            await answering.wait()
        return await apply(write)

    sandbox.view.apply = hold_binds
    await create(sandbox.cluster, kinds.PRIORITY_CLASS, "", "high", value=100)
    await sandbox.start(controllers=False)
    await sandbox.node("n", cpu=3)
    await sandbox.gang("first", 2)
    await eventually(lambda: len(sent) == 2)
    await sandbox.gang("early", 1)
    await sandbox.settle()
    await sandbox.gang("urgent", 1, priorityClassName="high")
    await sandbox.settle()
    answering.set()
    await sandbox.bound(3)
    assert sent[2:] == ["urgent-0"]
