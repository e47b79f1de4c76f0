"""Faults that few seeds come upon, staged on the simulation's parts."""

import asyncio
import random
from itertools import pairwise

import pytest

from tests.engine.claims import DRIVER, claim_spec, device, exactly, naming, slice_spec
from tests.faults import invariants
from tests.faults.simulation.loop import VirtualLoop
from tests.faults.simulation.network import Server
from tests.faults.simulation.replicas import Replica, scheduling
from tests.jobs.builders import job, on, task, template
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects import kinds
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.quantities import GPU
from volcano_core.objects.writes import Bind, Create, Delete, Patch
from volcano_core.runtime.scheduler.fence import PROBE
from volcano_core.runtime.startup import ensure_defaults


class Stage:
    """One node with one GPU, a leader and a standby."""

    def __init__(self, loop):
        self.loop, self.server = loop, Server(loop, random.Random(0))
        self.all = self.server.all
        self.apply(Create(kinds.NAMESPACE, {"metadata": {"name": "default"}}))
        self.server.process.start(ensure_defaults(self.server))
        self.server.process.start(SimulatedNodes(self.server).run())
        self.apply(Create(kinds.NODE, node_manifest("n", cpu=8, memory="8Gi", gpus=1)))
        parts = scheduling("scheduler", "controllers")
        self.leader, self.standby = (Replica(name, self.server, parts) for name in "ab")
        for replica in (self.leader, self.standby):
            replica.start()
            self.wait(1)

    def wait(self, seconds):
        self.loop.run(until=self.loop.now + seconds)

    def apply(self, write):
        sent = self.server.process.start(self.server.apply(write))
        self.loop.run(done=sent.done)
        sent.result()

    def create(self, kind, name, annotations=None, **fields):
        metadata = {"name": name, "namespace": "default", "annotations": annotations}
        self.apply(Create(kind, {"metadata": metadata, **fields}))

    def pod(self, name, resources=None, **spec):
        self.create(kinds.POD_GROUP, name, spec={"minMember": 1})
        pod = template(resources, {"command": ["sleep", "infinity"]}, schedulerName="volcano", **spec)
        self.create(kinds.POD, name, {GROUP_NAME: name}, **pod)

    def job(self, seconds, **spec):
        work = task(template=template(container={"command": ["sleep", seconds]}))
        self.create(kinds.JOB, "j", spec=job(work, **spec)["spec"])

    def bound(self):
        return [pod["metadata"]["name"] for pod in self.all(kinds.POD) if invariants.holds_room(pod)]


@pytest.fixture
def stage():
    with VirtualLoop().installed(0) as loop:
        yield (stage := Stage(loop))
        for part in (stage.leader, stage.standby, stage.server):
            part.process.kill()
        stage.wait(0)
    assert loop.errors == []


def fail_probes(_, write):
    """As a broken webhook does, or etcd if the pod is as large as it may be."""
    if isinstance(write, Patch) and PROBE in str(write.body):
        raise ClusterError(500, "InternalError", "etcdserver: request is too large")


def forbid_probes(_, write):
    if isinstance(write, Patch) and PROBE in str(write.body):
        raise ClusterError(403, "Forbidden", "a policy denied the request")


PROBES = pytest.mark.parametrize("intercept", [lambda *_: None, fail_probes, forbid_probes])


@PROBES
@pytest.mark.parametrize("listed_again", [False, True])
def test_a_new_leader_places_nothing_until_its_watch_has_caught_up(stage, listed_again, intercept):
    def cordon(cordoned):
        stage.apply(Patch(kinds.NODE, "", "n", {"spec": {"unschedulable": cordoned}}))

    stage.server.intercept = intercept
    cordon(True)
    stage.pod("pending", {"limits": {GPU: 1}})
    stage.wait(3)
    stage.standby.link.stall_watches(kinds.POD, 20, expire=listed_again)
    stage.pod("unseen", {"limits": {GPU: 1}}, nodeName="n")
    stage.leader.stop()
    stage.wait(1)
    cordon(False)
    stage.wait(20)
    assert stage.bound() == ["unseen"]
    stage.apply(Delete(kinds.POD, "default", "unseen"))
    stage.wait(3)
    assert stage.bound() == ["pending"]


@PROBES
def test_a_new_leader_in_a_quiet_cluster_binds_at_once(stage, intercept):
    stage.server.intercept = intercept
    stage.leader.process.pause()
    stage.pod("p")
    stage.loop.run(done=lambda: stage.standby.leases[0].held)
    stage.wait(3 if intercept is fail_probes else 0.3)
    assert stage.bound() == ["p"]


@pytest.mark.parametrize("lapses", [1, 2])
def test_a_bind_that_is_still_on_its_way_keeps_its_room_through_lapses(stage, lapses):
    link, lease = stage.leader.link, stage.leader.leases[0]
    apply = link.apply

    async def slow(write):
        if isinstance(write, Bind) and write.name == "a":
            await asyncio.sleep(20)
            return await stage.server.apply(write)
        return await apply(write)

    link.apply = slow
    stage.standby.process.kill()
    stage.pod("a", {"limits": {GPU: 1}})
    stage.wait(1)
    stage.apply(Delete(kinds.POD_GROUP, "default", "a"))  # So a new engine would not choose it again.
    stage.pod("b", {"limits": {GPU: 1}})
    for _ in range(lapses):
        lease.stand_aside(True)
        lease.stand_aside(False)
        stage.wait(4)
    stage.loop.run(done=lambda: "a" in stage.bound())
    assert stage.bound() == ["a"]


def test_a_new_leader_does_not_take_pods_that_it_has_yet_to_see_for_lost(stage):
    stage.standby.link.stall_watches(kinds.POD, 20, expire=False)
    stage.job("infinity", policies=[on("PodEvicted", "TerminateJob")])
    stage.wait(4)
    stage.leader.stop()
    stage.wait(25)
    assert stage.all(kinds.JOB)[0]["status"]["state"]["phase"] == "Running"


def test_a_new_leader_does_not_take_the_last_attempts_failure_for_this_ones(stage):
    work = task(template=template(container={"command": ["sh", "-c", "sleep 9; exit 1"]}))
    stage.create(kinds.JOB, "j", spec=job(work, policies=[on("PodFailed", "RestartJob")], maxRetry=3)["spec"])
    stage.wait(8)
    stage.leader.process.pause()
    stage.wait(3)
    stage.standby.link.stall_watches(kinds.POD, stage.loop.now + 15, expire=False)
    stage.leader.process.resume()
    stage.wait(3)
    stage.leader.stop()
    stage.wait(60)
    assert stage.all(kinds.JOB)[0]["status"]["retryCount"] == 3


def test_a_deleted_pods_device_stays_booked_until_its_claim_is_seen(stage):
    stage.create(kinds.DEVICE_CLASS, DRIVER, spec={})
    stage.create(kinds.RESOURCE_SLICE, "n", spec=slice_spec("n", [device("d")]))
    for name in "ab":
        stage.create(kinds.RESOURCE_CLAIM, name, spec=claim_spec(exactly()))
    stage.wait(1)
    stage.leader.link.stall_watches(kinds.RESOURCE_CLAIM, 15, expire=False)
    for name in "ab":
        stage.pod(name, resourceClaims=naming(name))
        stage.wait(1)
    assert stage.bound() == ["a"]
    stage.apply(Delete(kinds.POD, "default", "a"))
    stage.wait(15)
    assert invariants.devices_booked_twice(stage.all(kinds.RESOURCE_CLAIM)) == []


def test_a_creation_whose_answer_was_lost_is_not_repeated_after_the_pod_has_run(stage):
    link, made = stage.leader.link, []
    apply = link.apply

    async def unanswered(write):
        reply = await apply(write)
        if isinstance(write, Create) and write.kind is kinds.POD:
            made.append(write)
            raise ClusterError(0, "NoAnswer", "no answer", retry_after=8)
        return reply

    link.apply = unanswered
    stage.job("1")
    stage.wait(5)
    stage.apply(Delete(kinds.POD, "default", "j-w-0"))
    stage.wait(10)
    assert len(made) == 1


def test_a_bind_that_is_refused_is_tried_ever_less_often(stage):
    times = []
    stage.server.until["refused binds"] = 100
    stage.server.intercept = lambda _, write: isinstance(write, Bind) and times.append(stage.loop.now)
    stage.pod("p-1")
    stage.wait(130)
    assert [round(b - a) for a, b in pairwise(times)] == [2, 4, 8, 16, 32, 60]
    assert stage.bound() == ["p-1"]


def test_an_admission_that_was_never_stored_is_made_again_after_a_lapse(stage):
    def fill_disk(_, write):
        if isinstance(write, Create) and write.kind is kinds.POD:
            stage.server.until["full disk"] = 20

    stage.server.intercept = fill_disk
    stage.job("infinity")
    stage.wait(1)
    scheduler_lease, controllers_lease = stage.leader.leases
    controllers_lease.stand_aside(True)
    scheduler_lease.stand_aside(True)
    scheduler_lease.stand_aside(False)
    stage.wait(30)
    assert stage.bound() == ["j-w-0"]
