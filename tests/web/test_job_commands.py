"""Commands in bulk, scaling and cloning."""

import pytest

from apps.common.errors import Refused
from apps.jobs.revisions import cloned, scaled
from apps.tenants.models import AuditEntry
from tests.web.manifests import job
from volcano_core.objects.kinds import COMMAND, JOB
from volcano_core.objects.writes import Patch

JOBS = "namespaces/vision/jobs/"


def test_each_job_of_a_bulk_command_has_its_own_result(teams):
    member = teams["vision-member"]
    uids = {name: member.post(JOBS, job(name)).json()["metadata"]["uid"] for name in ("a", "b", "done")}
    teams["speech-member"].post("namespaces/speech/jobs/", job("theirs", "speech"))
    teams.kubectl(Patch(JOB, "vision", "done", {"status": {"state": {"phase": "Completed"}}}, status=True))
    expected = [
        ({"namespace": "vision", "name": "a", "uid": uids["a"]}, 202),
        ({"namespace": "vision", "name": "a", "uid": uids["a"]}, 202),
        ({"namespace": "vision", "name": "done"}, 409),
        ({"namespace": "vision", "name": "missing"}, 404),
        ({"namespace": "vision", "name": "b", "uid": "an-earlier-one"}, 409),
        ({"namespace": "speech", "name": "theirs"}, 404),
        ({"namespace": "vision", "name": "../a"}, 400),
        ({"namespace": "", "name": "a"}, 400),
    ]
    body = {"command": "cancel", "jobs": [reference for reference, _ in expected]}

    results = member.post("jobs/commands/", body).json()["results"]
    assert [result["status"] for result in results] == [status for _, status in expected]
    assert results[2]["message"] == "status.state.phase: cannot cancel a job that is Completed"
    assert len(teams.run(teams.cluster.find(COMMAND))) == 1
    assert list(AuditEntry.objects.filter(action="cancel").values_list("name", "outcome")) == [("a", "done")]
    assert teams["vision-viewer"].post("jobs/commands/", body).json()["results"][0]["status"] == 403

    teams.stop_projector()
    both = {"command": "delete", "jobs": [{"namespace": "vision", "name": name} for name in ("a", "b")]}
    assert [result["status"] for result in member.post("jobs/commands/", both).json()["results"]] == [204] * 2
    assert member.names(f"{JOBS}?deleted=false") == ["done"]


def test_a_job_is_scaled_and_its_history_cloned(teams):
    member = teams["vision-member"]
    member.post(JOBS, job(replicas=4))
    spec = member.post(f"{JOBS}train/scale/", {"task": "worker", "replicas": 2}).json()["spec"]
    assert (spec["minAvailable"], spec["tasks"][0]["replicas"]) == (2, 2)
    refusal = member.post(f"{JOBS}train/scale/", {"task": "worker", "replicas": -1})
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (400, "replicas")

    member.delete(f"{JOBS}train/")
    again = teams["vision-manager"].post(JOBS, member.get(f"{JOBS}train/clone/").json()).json()
    assert (again["spec"], again["summary"]["submitter"]) == (spec, "vision-manager")
    assert again["metadata"]["name"].startswith("train-")


def sized(replicas, *, least=None, phase="Pending", running=0, **spec):
    manifest = job(replicas=replicas, **spec)
    manifest["spec"]["tasks"][0] |= {} if least is None else {"minAvailable": least}
    return manifest | {"status": {"state": {"phase": phase}, "running": running}}


# The job, its new replicas, and then the minimum of the task and of the job.
SCALING = {
    "a waiting gang grows whole": (sized(2), 4, (4, 4)),
    "a running gang keeps its minimum": (sized(2, phase="Running", running=2), 4, (2, 2)),
    "a gang shrinks": (sized(4, phase="Running", running=4), 1, (1, 1)),
    "an elastic task stays elastic": (sized(4, least=2), 8, (2, 2)),
    "a minimum never exceeds the replicas": (sized(4, least=3), 2, (2, 2)),
    "the job's own minimum is kept": (sized(8, minAvailable=2), 4, (4, 2)),
    "a suspended PyTorch job": (sized(2, phase="Aborted", plugins={"pytorch": []}), 4, (4, 4)),
}


@pytest.mark.parametrize(("stored", "replicas", "expected"), SCALING.values(), ids=SCALING)
def test_scaling_keeps_the_minimum_valid(stored, replicas, expected):
    spec = scaled(stored, "worker", replicas)["spec"]
    assert (spec["tasks"][0]["minAvailable"], spec["minAvailable"]) == expected


UNSCALABLE = {
    "no such task": (sized(2), "ps", 400, "it has worker"),
    "finished": (sized(2, phase="Completed"), "worker", 409, "is Completed"),
    "too few to succeed": (sized(4, minSuccess=3), "worker", 400, "minSuccess"),
    "ranks are fixed": (sized(2, running=2, plugins={"pytorch": []}), "worker", 409, "suspend it"),
}


@pytest.mark.parametrize(("stored", "task", "status", "words"), UNSCALABLE.values(), ids=UNSCALABLE)
def test_a_refused_scaling_says_why(stored, task, status, words):
    with pytest.raises(Refused, match=words) as refusal:
        scaled(stored, task, 1)
    assert refusal.value.status == status


def test_a_clone_leaves_behind_what_belongs_to_the_original():
    volumes = [{"mountPath": "/a", "volumeClaimName": "made", "volumeClaim": {}}]
    about = {
        "name": "n" * 54,
        "namespace": "vision",
        "uid": "1",
        "labels": {"team": "a", "volcano.sh/createdByJobFlow": "vision.release"},
        "annotations": {"volcano.sh/submitter": "admin"},
    }
    copy = cloned(job(volumes=volumes) | {"metadata": about})
    assert copy["metadata"] == {
        "generateName": "n" * 48 + "-",
        "namespace": "vision",
        "labels": {"team": "a"},
    }
    assert copy["spec"]["volumes"] == [{"mountPath": "/a", "volumeClaim": {}}]


def test_scaling_is_offered_in_just_the_phases_that_allow_it(teams):
    member = teams["vision-member"]
    task = member.post(JOBS, job("a")).json()["spec"]["tasks"][0]
    same_size = {"task": task["name"], "replicas": task["replicas"]}
    for phase, allowed in {
        "Running": True,
        "Aborted": True,
        "Completing": False,
        "Terminating": False,
    }.items():
        teams.kubectl(Patch(JOB, "vision", "a", {"status": {"state": {"phase": phase}}}, status=True))
        offered = "scale" in member.patch(f"{JOBS}a/", {}).json()["summary"]["commands"]
        assert (offered, member.post(f"{JOBS}a/scale/", same_size).status_code == 200) == (allowed, allowed)
