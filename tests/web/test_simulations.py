"""Runs through the API. The test plays the worker, and the children are real."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils import timezone

from apps.jobs.models import Job
from apps.simulations import api, child, history, orders, tasks
from apps.simulations.models import Simulation, SimulationInput
from tests.web.manifests import eventually, job, queue
from volcano_core.objects.kinds import JOB, NODE
from volcano_core.objects.quantities import CPU, GPU
from volcano_core.objects.writes import Patch
from volcano_web.commands import simulate

ALWAYS = {"start": "2020-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
TWO_JOBS = "submitted,duration,gpus,colour\n0,2h,8,red\n0,2h,8,blue\n"
ENDLESS = "submitted,duration,gpus,pods\n" + "".join(f"{index},1h,1,500\n" for index in range(5000))
HELIOS = "job_id,user,vc,submit_s,duration_s,gpu_num,node_num\n1,u,a,0,60,8,1\n2,u,a,0,60,8,1\n"
CLUSTERS = "vc,nodes,gpus\na,1,8\n"
ONE_NODE = {"nodes": {"count": 1}}
T0 = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def no_broker(monkeypatch):
    monkeypatch.setattr(tasks.run_queued, "delay", lambda: None)
    monkeypatch.setattr(tasks.worker, "should_stop", None)


def start(world, files=None, **settings):
    settings = {"configurations": [{"name": "default"}]} | settings
    if files is None:
        return world.admin.post("simulations/", settings)
    uploads = [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]
    form = encode_multipart(BOUNDARY, {"settings": json.dumps(settings), "files": uploads})
    return world.admin.post("simulations/", form, content_type=MULTIPART_CONTENT)


def latest(world):
    return world.admin.get(f"simulations/{Simulation.objects.first().pk}/").json()


def ran(name, *changes, **spec):
    """A Job that entered each phase that many seconds after T0."""
    conditions = [
        {"status": phase, "lastTransitionTime": (T0 + timedelta(seconds=after)).isoformat()}
        for phase, after in changes
    ]
    return job(name, **spec) | {"status": {"state": {"phase": changes[-1][0]}, "conditions": conditions}}


def test_a_csv_is_compared_under_each_kind_of_configuration(world):
    own = {"name": "mine", "text": "actions: allocate\ntiers: [plugins: [name: gang, name: nosuch]]"}
    named = [{"name": choice["name"]} for choice in world.admin.results("simulations/choices/")]
    assert [each["name"] for each in named[5:]] == ["policy/binpack", "policy/fair", "policy/spread"]
    chosen = [named[0], named[3], named[6], own]
    assert start(world, {"jobs.csv": TWO_JOBS}, configurations=chosen, **ONE_NODE).status_code == 202
    tasks.run_queued()
    run = latest(world)
    assert (run["state"], run["progress"], run["error"]) == ("done", 1, "")
    assert run["remarks"][0] == "The column colour is not read."
    assert [(each["scenario"], round(each["waits"]["max"] / 60)) for each in run["results"]] == [
        (each["name"], 120) for each in chosen
    ]
    assert "nosuch" in run["results"][3]["configurationProblems"][0]
    rows = world.admin.get(f"simulations/{run['id']}/csv/").content.decode("utf-8-sig").splitlines()
    assert (len(rows), rows[1][:12], SimulationInput.objects.count()) == (5, "current,2,0,", 0)
    assert world.admin.post(f"simulations/{run['id']}/cancel/").status_code == 409


def test_history_runs_under_the_present_quotas_and_its_export_gives_the_same(teams, tmp_path, capsys):
    teams.admin.patch("queues/shared/", {"spec": {"capability": {GPU: 4}, "allowedNamespaces": ["vision"]}})
    teams.admin.post("namespaces/vision/queues/", queue("own", "NamespaceQueue", parent="cluster/shared"))
    for name, cordoned in (("open", False), ("cordoned", True)):
        status = {"allocatable": {GPU: "8", CPU: "64", "pods": "110"}}
        teams.create(
            NODE, {"metadata": {"name": name}, "spec": {"unschedulable": cordoned}, "status": status}
        )
    for name in ("one", "two"):
        manifest = ran(name, ("Running", 0), ("Completed", 3600), queue="namespace/own", gpus=4)
        teams.create(JOB, manifest, "vision")
        teams.projected(Job, teams.kubectl(Patch(JOB, "vision", name, {"status": manifest["status"]}, True)))
    teams.projected(Job, teams.create(JOB, job("waits", "vision"), "vision"))

    assert start(teams, history=ALWAYS).status_code == 202
    tasks.run_queued()
    run = latest(teams)
    assert run["remarks"] == [
        "Jobs that have not run are left out, since their length is not known: 1.",
        "The jobs run on the cluster's schedulable nodes: 1.",
    ]
    (result,) = run["results"]
    assert ([each["name"] for each in result["byQueue"]], round(result["waits"]["max"] / 60)) == (
        ["vision.own"],
        60,
    )

    jobs, queues = tmp_path / "jobs.csv", tmp_path / "queues.yaml"
    jobs.write_bytes(
        teams.admin.get("simulations/jobs/csv/?start={start}&end={end}".format(**ALWAYS)).content
    )
    queues.write_bytes(teams.admin.get("queue-tree/export/").content)
    simulate.run([str(jobs), "--nodes", "1", "--queues", str(queues), "-c", "default", "-o", "json"])
    assert json.loads(capsys.readouterr().out) == [result]


def with_launcher(manifest):
    manifest["spec"]["tasks"].insert(0, job(gpus=0)["spec"]["tasks"][0] | {"name": "launcher"})
    return manifest


def with_pod(manifest, **spec):
    manifest["spec"]["tasks"][0]["template"]["spec"] |= spec
    return manifest


DONE = ("Pending", 0), ("Running", 10), ("Completing", 70), ("Completed", 75)
HISTORY = {
    "ended": (ran("j", *DONE, replicas=2), None, (60, 2, 1), ""),
    "running": (ran("j", ("Running", 10)), None, (990, 1, 1), "still run"),
    "deleted while running": (ran("j", ("Running", 10)), T0 + timedelta(seconds=30), (20, 1, 1), ""),
    "a launcher": (with_launcher(ran("j", *DONE, replicas=4, gpus=8)), None, (60, 4, 8), "unequal pods"),
    "restarted under Volcano": (ran("j", ("Running", 1), ("Restarting", 5), *DONE[1:]), None, (60, 1, 1), ""),
    "claims": (with_pod(ran("j", *DONE), resourceClaims=[{"name": "c"}]), None, (60, 1, 1), "those devices"),
    "affinity": (with_pod(ran("j", *DONE), affinity={"nodeAffinity": {}}), None, (60, 1, 1), "without it"),
    "cancelled while waiting": (ran("j", ("Pending", 0), ("Terminated", 5)), None, None, "have not run"),
    "unreadable": (ran("j", *DONE, gpus="many"), None, None, "could not be read"),
}


@pytest.mark.parametrize(("manifest", "deleted", "expected", "remark"), HISTORY.values(), ids=HISTORY)
def test_a_job_of_the_history(manifest, deleted, expected, remark):
    jobs, remarks = history.replayable([(json.dumps(manifest), deleted)], {}, T0 + timedelta(seconds=1000))
    assert [(each.duration, each.pods, each.request[GPU]) for each in jobs] == [expected] * bool(expected)
    assert [remark in each for each in remarks] == [True] * bool(remark)


def test_uploads(world, tmp_path):
    cases = [
        ({"venus.csv": HELIOS, "renamed (1).csv": CLUSTERS}, {}, ""),
        ({"order": TWO_JOBS}, ONE_NODE, ""),
        ({"venus.csv": HELIOS}, {}, "venus.csv is a trace's: upload its virtual_clusters.csv with it."),
        (
            {"a.csv": HELIOS, "b.csv": CLUSTERS},
            ONE_NODE,
            "This trace has its own nodes: do not describe any.",
        ),
        ({"a.csv": TWO_JOBS, "b.csv": TWO_JOBS}, ONE_NODE, "One file of jobs is needed, not 2."),
        ({"a.csv": TWO_JOBS}, {}, "The cluster has no schedulable node: describe some."),
        ({"a.csv": TWO_JOBS + "0,-1,8\n"}, ONE_NODE, "a.csv, row 4, column duration: '-1' is negative"),
    ]
    for index, (files, settings, error) in enumerate(cases):
        order = SimulationInput.objects.get(pk=start(world, files, **settings).json()["id"]).order
        Simulation.objects.all().delete()
        (folder := tmp_path / str(index)).mkdir()
        (folder / orders.ORDER).write_bytes(order)
        verdict = child.carry_out(folder)
        assert (verdict.error, [each.jobs for each in verdict.results]) == (error, [] if error else [2])


def test_refusals_name_the_field(world):
    one = {"jobs.csv": TWO_JOBS}
    cases = [
        ("history", None, {}),
        ("history", None, {"history": ALWAYS}),
        ("history", None, {"history": {"start": ALWAYS["end"], "end": ALWAYS["start"]}}),
        ("history", one, {"history": ALWAYS}),
        ("nodes", one, {"nodes": {"count": 1, "cpu": "lots"}}),
        ("nodez", one, {"nodez": 1}),
        ("files", dict.fromkeys("abc", TWO_JOBS), {}),
        ("configurations[0].name", one, {"configurations": [{"name": "policy/none"}]}),
        ("configurations[1].name", one, {"configurations": [{"name": "fifo"}] * 2}),
        ("configurations[0].name", one, {"configurations": [{"name": "=1+1", "text": "actions: allocate"}]}),
        ("configurations[0].text", one, {"configurations": [{"name": "mine", "text": "actions: ["}]}),
    ]
    for field, files, settings in cases:
        reply = start(world, files, **settings)
        assert (reply.status_code, [each["field"] for each in reply.json()["errors"]]) == (400, [field])
    assert [start(world, one).status_code for _ in range(api.MOST_UNFINISHED + 1)][-2:] == [202, 429]


def cancel(world, process):
    world.admin.post(f"simulations/{latest(world)['id']}/cancel/")


INTERRUPTIONS = {
    "cancelled": (cancel, "cancelled", ""),
    "the child is killed": (lambda world, process: process.kill(), "failed", "was killed"),
    "the worker shuts down": (lambda *_: setattr(tasks.worker, "should_stop", 0), "queued", ""),
}


@pytest.mark.parametrize(("interrupt", "state", "error"), INTERRUPTIONS.values(), ids=INTERRUPTIONS)
def test_an_interrupted_run_leaves_nothing_behind(world, monkeypatch, interrupt, state, error):
    children, server = [], tasks.Server
    monkeypatch.setattr(tasks, "Server", lambda *a, **k: children.append(server(*a, **k)) or children[-1])
    start(world, {"jobs.csv": ENDLESS}, nodes={"count": 100})
    with ThreadPoolExecutor(1) as threads:
        working = threads.submit(tasks.run_queued)
        (running,) = eventually(lambda: children)
        interrupt(world, running.process)
        working.result(30)
    run = latest(world)
    assert (run["state"], error in run["error"], running.process.poll() is None) == (state, True, False)
    assert not Path(running.log).parent.exists()


def test_a_run_that_takes_too_long_is_stopped(world):
    start(world, {"jobs.csv": ENDLESS}, nodes={"count": 100})
    with mock.patch.object(tasks, "MAX_SECONDS", 0):
        tasks.run_queued()
    assert latest(world)["error"].startswith("It was stopped after")


def test_runs_take_turns_and_none_is_left_unfinished_for_ever(world):
    def states():
        return [(run["state"], run["error"][:14]) for run in world.admin.results("simulations/")][::-1]

    first, _ = (start(world, {"jobs.csv": TWO_JOBS}).json()["id"] for _ in range(2))
    Simulation.objects.filter(pk=first).update(state="running", started_at=timezone.now())
    tasks.run_queued()
    assert states() == [("running", ""), ("queued", "")]
    Simulation.objects.update(seen_at=timezone.now() - timedelta(minutes=2))
    assert states() == [("failed", "Its worker sto"), ("queued", "")]
    Simulation.objects.update(seen_at=timezone.now() - timedelta(minutes=6))
    assert states()[1] == ("failed", "No worker took")
    Simulation.objects.filter(pk=first).update(finished_at=timezone.now() - tasks.KEPT_FOR)
    tasks.forget_old_simulations()
    assert (states(), SimulationInput.objects.count()) == ([("failed", "No worker took")], 0)
