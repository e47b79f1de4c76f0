"""Pods in a cluster become GPU-hours, whatever happens to those who watch them."""

import asyncio
import json
import time
from contextlib import contextmanager

import pytest
from django.db import OperationalError

from apps.reports import accountant, ledger
from apps.reports.models import Books, Holding
from tests.engine.claims import naming
from tests.web.manifests import eventually, job
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.kinds import JOB, NODE, POD, POD_GROUP, RESOURCE_CLAIM
from volcano_core.objects.meta import timestamp
from volcano_core.objects.names import GPU_MODEL, GROUP_NAME, QUEUE_NAME, SUBMITTER
from volcano_core.objects.writes import Delete, Patch
from volcano_core.runtime.watches import Watches


def ago(hours):
    return timestamp(time.time() - hours * 3600).isoformat()


@pytest.fixture
def cluster(teams, monkeypatch):
    monkeypatch.setattr(accountant, "_GATHER_SECONDS", 0.02)
    teams.create(NODE, node_manifest("node", cpu=64, memory="1Ti", gpus=8, model="H100"))
    about = {"name": "spark", "annotations": {SUBMITTER: "vision-member"}}
    teams.create(POD_GROUP, {"metadata": about, "spec": {"queue": "training"}}, "vision")
    return teams


@contextmanager
def watching(world):
    async def work():
        watches = Watches(world.cluster)
        follower = accountant.Accountant(world.cluster, watches, GPU_MODEL)
        await asyncio.gather(watches.run(), follower.run())

    running = world.run(work(), wait=False)
    yield
    assert running.cancel(), running.result()


def start(world, name, hours_ago, gpus=2, group="spark", *, limits=None, spec=None, **about):
    """Bound in one step with its time, which a real bind would set to now."""
    container = {
        "name": "main",
        "image": "busybox",
        "resources": {"limits": limits or {"nvidia.com/gpu": gpus}},
    }
    metadata = {"name": name, "annotations": {}, **about}
    spec = {"nodeName": "node", "containers": [container], **(spec or {})}
    world.create(POD, {"metadata": metadata, "spec": spec}, "vision")
    bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(hours_ago)}
    world.kubectl(
        Patch(POD, "vision", name, {"status": {"phase": "Running", "conditions": [bound]}}, status=True)
    )
    if group:
        world.kubectl(Patch(POD, "vision", name, {"metadata": {"annotations": {GROUP_NAME: group}}}))


def finish(world, name, hours_ago):
    ended = {"name": "main", "state": {"terminated": {"exitCode": 0, "finishedAt": ago(hours_ago)}}}
    status = {"phase": "Succeeded", "containerStatuses": [ended]}
    world.kubectl(Patch(POD, "vision", name, {"status": status}, status=True))


def delete(world, name):
    world.kubectl(Delete(POD, "vision", name, grace_seconds=0))


def pods_booked(running, ended):
    pods = Holding.objects.exclude(uid__startswith="wait:")
    eventually(
        lambda: (pods.filter(ended=None).count(), pods.exclude(ended=None).count()) == (running, ended)
    )


def usage(world, by):
    rows = world.admin.results(f"reports/usage/?groupBy={by}")
    return {row["key"]: (round(row["gpuHours"], 1), row["jobsStarted"]) for row in rows}


def test_pods_of_the_agent_scheduler_count_in_their_queue(cluster):
    agent = {"schedulerName": "agent-scheduler"}
    start(cluster, "plain", 2, group=None, spec=agent)
    start(cluster, "queued", 1, group=None, spec=agent, annotations={QUEUE_NAME: "training"})
    with watching(cluster):
        pods_booked(2, 0)
    assert usage(cluster, "queue") == {"default": (4, 0), "training": (2, 0)}


def test_a_deletion_that_is_heard_of_late_is_booked_at_its_time(cluster, monkeypatch):
    start(cluster, "deleted", 5)
    with watching(cluster):
        pods_booked(1, 0)
        monkeypatch.setattr(cluster.cluster, "_time", lambda _=0: ago(4))
        delete(cluster, "deleted")
        pods_booked(0, 1)
    assert usage(cluster, "queue") == {"training": (2, 1)}


def test_two_accountants_and_their_restarts_count_each_hour_once(cluster):
    with watching(cluster), watching(cluster):
        for name in ("done", "deleted", "done-unseen", "running"):
            start(cluster, name, 5)
        start(cluster, "of-another-scheduler", 5, group=None)
        pods_booked(4, 0)
        finish(cluster, "done", 4)
        delete(cluster, "deleted")
        pods_booked(2, 2)
    finish(cluster, "done-unseen", 3)
    start(cluster, "never-seen-running", 2)
    finish(cluster, "never-seen-running", 1)
    with watching(cluster), watching(cluster):
        pods_booked(1, 4)
        delete(cluster, "done")
    total = (2 * (1 + 5 + 2 + 5 + 1), 1)
    for by, key in (("gpuModel", "H100"), ("queue", "training"), ("submitter", "vision-member")):
        assert usage(cluster, by) == {key: total}


def test_what_comes_and_goes_during_an_outage_is_booked_after_it(cluster, monkeypatch):
    refused = []

    def refuse(runs):
        refused.extend(run for run in runs if run.ended)
        raise OperationalError("down")

    with watching(cluster):
        eventually(Books.objects.exists)
        with monkeypatch.context() as outage:
            outage.setattr(ledger, "record", refuse)
            start(cluster, "brief", 3)
            delete(cluster, "brief")
            eventually(lambda: refused)
            cluster.kubectl(Delete(POD_GROUP, "vision", "spark"))
            cluster.kubectl(Delete(NODE, "", "node"))
        pods_booked(0, 1)
    assert (usage(cluster, "queue"), usage(cluster, "gpuModel")) == ({"training": (6, 1)}, {"H100": (6, 1)})


def test_a_pod_that_vanished_unseen_ends_when_its_job_stopped_or_when_it_was_last_seen(cluster):
    owner = cluster.create(JOB, job(queue="shared"), "vision")["metadata"]
    reference = {"apiVersion": JOB.api_version, "kind": "Job", "controller": True}
    reference |= {"name": owner["name"], "uid": owner["uid"]}
    with watching(cluster):
        start(cluster, "of-job", 9, group="gone", ownerReferences=[reference])
        start(cluster, "foreign", 9)
        pods_booked(2, 0)
        eventually(Books.objects.exclude(watched_until=0).exists)
    last_seen = int(time.time()) - 8 * 3600
    Books.objects.update(watched_until=last_seen)
    Holding.objects.update(checked_at=last_seen)
    aborted = {"conditions": [{"status": "Aborting", "lastTransitionTime": ago(4)}]}
    cluster.kubectl(Patch(JOB, "vision", "train", {"status": aborted}, status=True))
    delete(cluster, "of-job")
    delete(cluster, "foreign")
    with watching(cluster):
        pods_booked(0, 2)
    assert usage(cluster, "queue") == {"shared": (10, 1), "training": (2, 1)}


def test_a_job_whose_pods_came_and_went_unseen_counts_once_from_its_status(cluster):
    def ran(name, **hours_ago):
        owner = cluster.create(JOB, job(name, name, replicas=3, gpus=2), "vision")["metadata"]
        conditions = [
            {"status": phase, "lastTransitionTime": ago(hours)} for phase, hours in hours_ago.items()
        ]
        status = {"state": {"phase": conditions[-1]["status"]}, "conditions": conditions, "minAvailable": 3}
        cluster.kubectl(Patch(JOB, "vision", name, {"status": status}, status=True))
        return [
            {
                "apiVersion": JOB.api_version,
                "kind": "Job",
                "controller": True,
                "name": name,
                "uid": owner["uid"],
            }
        ]

    def pod_turns_up(name, owners):
        start(cluster, name, 5, group=None, ownerReferences=owners)
        finish(cluster, name, 3)
        cluster.kubectl(Patch(POD, "vision", name, {"metadata": {"annotations": {GROUP_NAME: "gone"}}}))

    owners = ran("aborted", Pending=6, Running=5, Aborting=3, Aborted=2)
    ran("waited-again", Running=5, Pending=4, Aborting=3)
    ran("never-ran", Pending=6, Aborting=3)
    ran("running", Pending=6, Running=5)
    pod_turns_up("retained", owners)
    with watching(cluster), watching(cluster):
        pods_booked(0, 2)
        assert usage(cluster, "queue") == {"aborted": (12, 1)}
        pod_turns_up("late", owners)  # As from another projector, which had lost the database.
        pods_booked(0, 3)
    with watching(cluster):
        start(cluster, "after-a-restart", 0, gpus=0)
        pods_booked(1, 3)
    assert usage(cluster, "queue")["aborted"] == (12, 1)
    assert usage(cluster, "gpuModel")["unlabelled"][0] == 4


def test_shared_cards_count_by_their_share(cluster):
    register = {"volcano.sh/node-vgpu-register": "a,9,1000,NVIDIA,true,:b,9,4000,NVIDIA,true,:"}
    capacity = {"volcano.sh/gpu-number": 2, "volcano.sh/gpu-memory": 2000}
    cluster.kubectl(Patch(NODE, "", "node", {"metadata": {"annotations": register}}))
    cluster.kubectl(Patch(NODE, "", "node", {"status": {"capacity": capacity}}, status=True))
    given = {"volcano.sh/vgpu-ids-new": "a,NVIDIA,500,10:b,NVIDIA,500,30:"}
    start(cluster, "vgpu", 1, limits={"volcano.sh/vgpu-number": 2}, annotations=given)
    start(cluster, "memory", 10, limits={"volcano.sh/gpu-memory": 250})
    start(cluster, "number", 100, limits={"volcano.sh/gpu-number": 2})
    with watching(cluster):
        pods_booked(3, 0)
    assert usage(cluster, "gpuModel") == {"H100": (pytest.approx(0.8 + 2.5 + 200, abs=0.7), 1)}


def test_a_claims_gpus_count_once_even_if_it_is_seen_after_its_pods(cluster):
    cluster.create(RESOURCE_CLAIM, {"metadata": {"name": "c"}, "spec": {}}, "vision")
    devices = [("gpu.nvidia.com", "gpu-0"), ("gpu.nvidia.com", "gpu-1"), ("nic.example.com", "eth0")]
    allocation = {"devices": {"results": [{"driver": driver, "device": name} for driver, name in devices]}}
    with watching(cluster):
        for name in "ab":
            start(cluster, name, 3, 0, spec={"resourceClaims": naming("c")})
        start(cluster, "plain", 1, 1)
        pods_booked(1, 0)
        pods = (json.loads(cluster.run(cluster.cluster.get(POD, "vision", name))) for name in "ab")
        status = {"allocation": allocation, "reservedFor": [{"uid": pod["metadata"]["uid"]} for pod in pods]}
        cluster.kubectl(Patch(RESOURCE_CLAIM, "vision", "c", {"status": status}, status=True))
        pods_booked(3, 0)
    assert usage(cluster, "gpuModel")["H100"][0] == pytest.approx(2 * 3 + 1, abs=0.5)
