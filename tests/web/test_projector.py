import json
from itertools import permutations

import msgspec
from django.db import OperationalError

from apps.jobs.models import Job
from apps.queues.models import Queue
from apps.quotas.models import Quota
from tests.web.manifests import eventually, job, queue
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import JOB, QUEUE
from volcano_core.objects.writes import Delete, Patch
from volcano_core.runtime.watches import Update


def update(kind, manifest, uid, version, deleted=False):
    manifest["metadata"] |= {"uid": uid, "resourceVersion": str(version)}
    raw = json.dumps(manifest).encode()
    return Update(msgspec.json.decode(raw, type=kind.type), None, deleted, raw)


def phase(name, value):
    return Patch(JOB, "default", name, {"status": {"state": {"phase": value}}}, status=True)


def test_the_newer_version_wins_and_a_deletion_is_final_in_any_order(db):
    for index, order in enumerate(permutations([(9, False), (10, False), (11, False), (11, True)])):
        for version, deleted in order:
            Job.store([update(JOB, job(queue=f"v{version}"), str(index), version, deleted)])
    assert set(Job.objects.values_list("resource_version", "queue")) == {(11, "v11")}
    assert (Job.objects.count(), Job.live().count()) == (24, 0)


def test_quotas_follow_the_version_that_won(db):
    for version, cpus in [(5, 5), (7, 7), (6, 6)]:
        Queue.store([update(QUEUE, queue("team", capability={"cpu": cpus}), "uid", version)])
    assert list(Quota.objects.values_list("resource", "capability", "deserved")) == [("cpu", 7000, None)]


def test_it_follows_creation_change_and_deletion(world):
    for index in range(450):  # More than two batches.
        last = world.create(JOB, job(f"job-{index}"), "default")
    world.projected(Job, last)
    assert world.projected(Job, world.kubectl(phase("job-7", "Running"))).phase == "Running"
    world.kubectl(Delete(JOB, "default", "job-7"))
    assert eventually(Job.objects.exclude(deleted_at=None).first).phase == "Running"
    assert Job.live().count() == 449


def test_it_catches_up_with_what_happened_while_it_was_down(world):
    world.add_queue("gone")
    for name in ("kept", "gone", "replaced"):
        world.projected(Job, world.create(JOB, job(name), "default"))
    world.stop_projector()
    world.kubectl(phase("kept", "Completed"))
    for deletion in [
        Delete(JOB, "default", "gone"),
        Delete(JOB, "default", "replaced"),
        Delete(QUEUE, "", "gone"),
    ]:
        world.kubectl(deletion)
    world.create(JOB, job("replaced", "second"), "default")
    world.start_projector()

    assert set(Job.live().values_list("name", "queue", "phase")) == {
        ("kept", "training", "Completed"),
        ("replaced", "second", "Pending"),
    }
    assert Job.objects.count() == 4
    assert world.admin.names("queues/") == ["default", "root"]


def test_it_keeps_changes_through_a_database_outage(world, monkeypatch):
    attempts = []

    def refuse(updates):
        attempts.append(updates)
        raise OperationalError("connection refused")

    with monkeypatch.context() as outage:
        outage.setattr(Job, "store", refuse)
        world.create(JOB, job("brief"), "default")
        eventually(lambda: attempts)
        world.kubectl(phase("brief", "Completed"))
        world.kubectl(Delete(JOB, "default", "brief"))
    assert eventually(Job.objects.exclude(deleted_at=None).first).phase == "Completed"


def test_an_object_that_cannot_be_stored_stops_no_other(world, monkeypatch):
    derive = Job.derive
    monkeypatch.setattr(Job, "derive", lambda job: 1 / 0 if job.metadata.name == "bad" else derive(job))
    for name in ("before", "bad", "after"):
        last = world.create(JOB, job(name), "default")
    world.projected(Job, last)
    assert world.admin.names("jobs/") == ["after", "before"]


def test_odd_objects_that_came_without_admission_are_listed(world):
    odd = job("odd", pod={"containers": "none"})
    odd["metadata"]["annotations"] = {"volcano.sh/submitter": "a\0b"}
    world.projected(Queue, world.create(QUEUE, queue("odd", capability={"cpu": "-1", "memory": "1Ki"})))
    world.projected(Job, world.create(JOB, odd, "default"))

    [listed] = world.admin.results("jobs/")
    assert (listed["summary"]["submitter"], listed["summary"]["requested"]) == ("ab", {})
    assert {row["id"]: row["capability"] for row in world.admin.results("quotas/")}["odd"] == {"memory": 1024}


def test_objects_come_back_after_the_database_has_served_another_cluster(world):
    world.add_queue("team", capability={"cpu": 1})
    world.projected(Job, world.create(JOB, job(), "default"))
    for cluster, jobs in [(SandboxCluster(), []), (world.cluster, ["train"])]:
        world.stop_projector()
        world.cluster = cluster
        world.start_projector()
        assert world.admin.names("jobs/?deleted=false") == jobs
    assert {row["id"]: row["capability"] for row in world.admin.results("quotas/")}["team"] == {"cpu": 1000}
