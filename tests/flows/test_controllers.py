"""The three controllers on both clusters. The test plays the Job controller."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack

import pytest

from tests.flows.builders import cron_job, flow, job_template, step
from tests.jobs.builders import job
from tests.jobs.harness import Client, Recorded, Switch
from tests.support.cluster import create, eventually, running
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import CRON_JOB, EVENT, JOB, JOB_FLOW, JOB_TEMPLATE, NAMESPACE, QUEUE
from volcano_core.objects.meta import timestamp
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.writes import Create, Patch
from volcano_core.runtime.controllers.job_makers.controllers import maker_controllers
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer

KINDS = {kind.name: kind for kind in (CRON_JOB, JOB_FLOW, JOB_TEMPLATE)}


class Refusing(Recorded):
    """Refuses the writes that `refuses` picks, as a webhook would."""

    def refuses(self, write):
        return False

    async def apply(self, write):
        if self.refuses(write):
            self.writes.append(write)
            raise ClusterError(400, "BadRequest", "not now")
        return await super().apply(write)


class World(Client):
    def __init__(self, cluster, namespace):
        super().__init__(cluster, namespace)
        self.recorded, self._stack = Refusing(cluster, namespace), AsyncExitStack()

    async def start(self):
        watches, writer = Watches(self.recorded), Writer(self.recorded)
        cron_jobs, self.flows, templates = maker_controllers(watches, writer, Switch(), ["volcano"])
        self._stack.push_async_callback(writer.close)
        for part in (watches, cron_jobs, self.flows, templates):
            await self._stack.enter_async_context(running(part.run()))
        await watches.caught_up.wait()

    async def stop(self):
        await self._stack.aclose()

    async def add(self, *manifests):
        for manifest in manifests:
            metadata = manifest["metadata"] | {"namespace": self.namespace}
            await self.cluster.apply(Create(KINDS[manifest["kind"]], manifest | {"metadata": metadata}))

    async def set_status(self, kind, name, **status):
        await self.cluster.apply(Patch(kind, self.namespace, name, {"status": status}, status=True))

    async def set_phase(self, phase, *names):
        for name in names:
            await self.set_status(
                JOB, name, state={"phase": phase, "lastTransitionTime": timestamp(time.time())}
            )

    async def last_ran(self, seconds_ago, name="c"):
        await self.set_status(CRON_JOB, name, lastScheduleTime=timestamp(time.time() - seconds_ago))

    async def jobs(self, *names):
        async def matches():
            return sorted(await self.all(JOB)) == list(names)

        await eventually(matches)

    async def status_of(self, kind, name, fits):
        async def matches():
            status = (await self.read(kind, name)).get("status", {})
            return status and fits(status) and status

        return await eventually(matches)

    async def warnings(self, count):
        async def matches():
            found = sorted(e["reason"] for e in (await self.all(EVENT)).values() if e["type"] == "Warning")
            return len(found) >= count and found

        return await eventually(matches)

    def sent(self, kind, type=Create):
        return [write for write in self.recorded.writes if write.kind is kind and isinstance(write, type)]

    async def settle(self):
        await asyncio.sleep(0.3)


@pytest.fixture(params=["sandbox", "kubernetes"])
async def world(request, caplog):
    if request.param == "sandbox":
        cluster = SandboxCluster()
    else:
        cluster = KubernetesCluster(request.getfixturevalue("control_plane").kubeconfig)
    namespace = f"test-{uuid.uuid4().hex[:12]}"
    await create(cluster, NAMESPACE, "", namespace)
    started = World(cluster, namespace)
    await started.start()
    yield started
    await started.stop()
    await cluster.close()
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


async def test_a_cron_job_runs_when_its_time_comes_and_is_then_idle(world):
    await world.add(cron_job("@every 1h", successfulJobsHistoryLimit=0))
    await world.last_ran(3599)
    [active] = (await world.status_of(CRON_JOB, "c", lambda status: status.get("active")))["active"]
    assert active["uid"] == (await world.read(JOB, active["name"]))["metadata"]["uid"]
    await world.set_phase("Completed", active["name"])
    await world.jobs()
    assert (await world.read(CRON_JOB, "c"))["status"].keys() == {"lastScheduleTime", "lastSuccessfulTime"}
    await world.settle()
    assert (len(world.sent(JOB)), len(world.sent(CRON_JOB, Patch))) == (1, 2)


async def test_a_run_is_not_repeated_while_the_status_cannot_be_stored(world):
    world.recorded.refuses = lambda write: write.kind is CRON_JOB
    await world.add(cron_job("@every 1h"))
    await world.last_ran(3600)
    await eventually(lambda: world.sent(CRON_JOB, Patch))
    await world.stop()
    await world.start()
    await eventually(lambda: len(world.sent(CRON_JOB, Patch)) > 1)
    world.recorded.refuses = lambda write: False
    await world.status_of(CRON_JOB, "c", lambda status: status.get("active"))
    assert len(world.sent(JOB)) == 1


@pytest.mark.parametrize("policy", ["Forbid", "Replace"])
async def test_one_run_follows_another_with_no_gap_in_the_status(world, policy):
    await world.stop()
    await world.add(cron_job("@every 1h", concurrencyPolicy=policy))
    owner = {"apiVersion": CRON_JOB.api_version, "kind": "CronJob", "name": "c", "controller": True}
    owner["uid"] = (await world.read(CRON_JOB, "c"))["metadata"]["uid"]
    await world.submit(job(name="earlier", metadata={"ownerReferences": [owner]}))
    await world.last_ran(3600)
    await world.start()
    if policy == "Forbid":
        assert await world.warnings(1) == ["ForbidConcurrent"]
        await world.set_phase("Completed", "earlier")
    await world.status_of(CRON_JOB, "c", lambda s: s.get("active") and s["active"][0]["name"] != "earlier")
    assert {len(write.body["status"]["active"]) for write in world.sent(CRON_JOB, Patch)} == {1}
    assert ("earlier" in await world.all(JOB)) == (policy == "Forbid")


async def test_a_flow_outlasts_deleted_jobs_and_a_restart(world):
    steps = step("a"), step("b", "a", patch={"tasks": [{"name": "w", "replicas": 2}]}), step("c", "b")
    await world.add(
        *map(job_template, "ac"), job_template("b", queue="own"), flow(*steps, jobRetainPolicy="delete")
    )
    await world.jobs("f-a")
    await world.status_of(JOB_TEMPLATE, "a", lambda status: status == {"jobDependsOnList": ["f-a"]})
    await world.set_phase("Completed", "f-a")
    await world.delete(JOB, "f-a")
    await world.jobs("f-b")
    spec = (await world.read(JOB, "f-b"))["spec"]
    assert (spec["queue"], spec["minAvailable"]) == ("own", 2)
    await world.stop()
    await world.set_phase("Completed", "f-b")
    await world.start()
    await world.jobs("f-b", "f-c")
    await world.set_phase("Completed", "f-c")
    await world.jobs()
    await world.settle()
    status = (await world.read(JOB_FLOW, "f"))["status"]
    assert (status["state"], status["completedJobs"]) == ({"phase": "Succeed"}, ["f-a", "f-b", "f-c"])
    assert len(world.sent(JOB)) == 3
    samples = [(s.name, s.labels, s.value) for family in world.flows.collect() for s in family.samples]
    assert samples == [("volcano_jobflow_succeed_phase_count", {"jobflow_namespace": world.namespace}, 1)]


async def test_steps_wait_for_what_they_lack_and_say_so(world):
    world.recorded.refuses = lambda write: write.kind is JOB and write.manifest["metadata"]["name"] == "f-c"
    await world.submit(job(name="f-b"))
    await world.add(*map(job_template, "bcd"))
    await world.settle()
    await world.add(flow(*map(step, "abcd")))
    assert await world.warnings(3) == ["FailedCreate", "ForeignJob", "TemplateMissing"]
    await world.jobs("f-b", "f-d")
    await world.delete(JOB, "f-b")
    await world.jobs("f-b", "f-d")
    await world.add(job_template("a"))
    await world.jobs("f-a", "f-b", "f-d")
    world.recorded.refuses = lambda write: False
    await world.status_of(JOB_FLOW, "f", lambda status: len(status["pendingJobs"]) == 4)


async def test_each_invalid_object_gets_one_event_and_stops_nothing(world):
    invalid = cron_job("often"), flow(step("a", "a"), name="loop"), job_template("b", minAvailable=9)
    await world.add(*invalid, job_template("a"), flow(step("a")))
    await world.jobs("f-a")
    await world.warnings(3)
    await world.stop()
    await world.start()
    await world.settle()
    assert await world.warnings(3) == ["InvalidSpec"] * 3


@pytest.mark.parametrize("world", ["sandbox"], indirect=True)
@pytest.mark.parametrize("limit", ["maxQueuedJobs", "maxQueuedJobsPerSubmitter"])
async def test_made_jobs_keep_to_the_limit_on_waiting_jobs(world, limit):
    await create(world.cluster, QUEUE, "", "top", spec={"limits": {limit: 2}})
    await create(world.cluster, QUEUE, "", "leaf", spec={"parent": "top"})
    mine = {"annotations": {SUBMITTER: "vision-member"}}
    await world.add(*(job_template(name, queue="leaf") for name in "abc"))
    await world.settle()
    await world.add(flow(*map(step, "abc"), metadata=mine))
    assert await world.warnings(1) == ["QueueFull"]
    await world.jobs("f-a", "f-b")
    await world.set_phase("Running", "f-a")
    await world.jobs("f-a", "f-b", "f-c")
    await world.add(cron_job("@every 1h", job={"queue": "leaf"}, metadata=mine))
    await world.last_ran(3600)
    assert await world.warnings(2) == ["QueueFull"] * 2
    await world.cluster.apply(Patch(QUEUE, "", "top", {"spec": {"limits": {limit: 3}}}))
    await world.count(JOB, 4)
