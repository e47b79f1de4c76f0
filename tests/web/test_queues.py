import json
from unittest.mock import ANY

import pytest
from django.db import connection

from apps.common.gateway import gateway
from apps.manifests import write_through
from apps.queues.models import Queue
from tests.web.manifests import job, queue
from volcano_core.objects.insight import NamespaceFigures, QueueFigures, Report, UnreachableService
from volcano_core.objects.kinds import COMMAND, NAMESPACE_QUEUE, QUEUE
from volcano_core.objects.meta import timestamp
from volcano_core.objects.writes import Patch

GPU = "nvidia.com/gpu"


def report(used=3):
    figures = QueueFigures(
        "training", {GPU: used}, {GPU: 9}, {}, {GPU: 6}, {GPU: 8}, 0.5, 2, 1, "binpack", ""
    )
    shares = [NamespaceFigures("shared", name, GPU, 1, 0.5, 60.0, 3600.0) for name in ("vision", "speech")]
    down = UnreachableService("Prometheus", "http://prometheus.test", timestamp(0), "status 503", "", "")
    return Report(2, {GPU: 16}, {GPU: used}, [figures], shares, ["binpack"], ["unknown plugin x"], [down])


def quotas(caller):
    return {row["id"]: row for row in caller.results("quotas/")}


def refusal(response):
    return response.status_code, response.json()["errors"][0]["field"]


def test_a_queue_is_created_changed_and_deleted(world):
    world.stop_projector()
    world.add_queue("team", capability={"cpu": 4, "memory": "1Gi"}, deserved={"cpu": "500m"})
    world.admin.patch("queues/team/", {"spec": {"weight": 3, "capability": {"memory": None, GPU: "8"}}})

    assert world.stored(QUEUE, "", "team")["spec"] == world.admin.get("queues/team/").json()["spec"]
    row = quotas(world.admin)["team"]
    assert (row["weight"], row["capability"], row["deserved"]) == (3, {"cpu": 4000, GPU: 8}, {"cpu": 500})
    assert world.admin.delete("queues/team/").status_code == 204
    assert world.admin.get("queues/team/").status_code == 404
    assert world.admin.names("queues/") == list(quotas(world.admin)) == ["default", "root"]


@pytest.mark.parametrize(
    ("rival", "status", "admissions"),
    [({"status": {"running": 1}}, 200, 1), ({"spec": {"priority": 1}}, 409, 10)],
    ids=["status", "spec"],
)
def test_only_an_edit_gets_in_the_way_of_an_edit(world, monkeypatch, rival, status, admissions):
    world.add_queue("busy")
    [(part, fields)], audited, seen = rival.items(), write_through.audited, []

    def slowly(*arguments):
        seen.append(arguments)
        body = {part: dict.fromkeys(fields, len(seen))}
        gateway().wait_for(world.cluster.apply(Patch(QUEUE, "", "busy", body, status=part == "status")))
        return audited(*arguments)

    monkeypatch.setattr(write_through, "audited", slowly)
    assert world.admin.patch("queues/busy/", {"spec": {"weight": 3}}).status_code == status
    assert len(seen) == admissions
    assert world.stored(QUEUE, "", "busy")["spec"]["weight"] == (3 if status == 200 else 1)


def test_admission_guards_the_tree(teams):
    admin = teams.admin
    teams.scheduler.current_report = report()
    assert refusal(admin.post("queues/", queue("a", parent="missing"))) == (400, "spec.parent")
    assert refusal(admin.post("queues/", queue("a", weight=-1))) == (400, "spec.weight")
    assert refusal(admin.post("queues/", queue("a", schedulingPolicy="none"))) == (
        400,
        "spec.schedulingPolicy",
    )
    assert refusal(admin.post("queues/", queue("a", "NamespaceQueue"))) == (400, "kind")
    assert refusal(admin.patch("queues/vision/", {"spec": {"parent": "training"}})) == (400, "spec.parent")
    assert refusal(admin.patch("queues/vision/", {"metadata": {"name": "b"}})) == (400, "metadata.name")
    assert refusal(admin.delete("queues/vision/")) == (400, "metadata.name")
    assert admin.post("queues/", queue("a", schedulingPolicy="binpack")).status_code == 201


def test_a_grant_follows_the_tree(teams):
    member = teams["vision-member"]
    teams.add_queue("deep", parent="training")
    assert member.names("queues/") == ["deep", "shared", "training", "vision"]
    assert member.post("namespaces/vision/jobs/", job(queue="deep")).status_code == 201
    teams.admin.patch("queues/deep/", {"spec": {"parent": "speech"}})
    assert member.post("namespaces/vision/jobs/", job("second", "deep")).status_code == 403


def test_a_cycle_that_came_without_admission_does_not_hang_the_grant(teams):
    teams.projected(Queue, teams.kubectl(Patch(QUEUE, "", "vision", {"spec": {"parent": "training"}})))
    assert teams["vision-member"].names("queues/") == ["shared", "training", "vision"]


def test_a_manager_divides_only_what_is_granted(teams):
    manager = teams["vision-manager"]
    path = "namespaces/vision/queues/"
    for name in ("shared", "speech"):
        teams.admin.patch(f"queues/{name}/", {"spec": {"allowedNamespaces": ["*"]}})

    assert refusal(manager.post(path, queue("a", "NamespaceQueue", parent="cluster/speech"))) == (
        403,
        "spec.parent",
    )
    assert refusal(manager.post(path, queue("a", "NamespaceQueue"))) == (403, "spec.parent")
    assert manager.post(path, queue("a", "NamespaceQueue", parent="cluster/shared")).status_code == 201
    assert refusal(manager.patch(f"{path}a/", {"spec": {"parent": "cluster/speech"}})) == (403, "spec.parent")
    assert refusal(manager.patch(f"{path}a/", {"spec": {"parent": None}})) == (403, "spec.parent")
    assert quotas(manager)["vision/a"]["parent"] == "shared"

    conditions = [
        {"type": type, "status": "True", "observedGeneration": 1} for type in ("Authorized", "Ready")
    ]
    ready = {"status": {"state": "Open", "conditions": conditions}}
    teams.projected(Queue, teams.kubectl(Patch(NAMESPACE_QUEUE, "vision", "a", ready, status=True)))
    submitted = teams["vision-member"].post("namespaces/vision/jobs/", job(queue="namespace/a"))
    assert submitted.json()["summary"]["queue"] == "vision/a"


def test_opening_and_closing_are_commands_to_the_controller(teams):
    teams.admin.post("queues/vision/close/")
    teams.admin.post("queues/speech/open/")
    commands = [json.loads(command) for command in teams.run(teams.cluster.find(COMMAND))]
    assert {(c["action"], c["target"]["name"]) for c in commands} == {
        ("CloseQueue", "vision"),
        ("OpenQueue", "speech"),
    }

    teams.projected(
        Queue, teams.kubectl(Patch(QUEUE, "", "vision", {"status": {"state": "Closed"}}, status=True))
    )
    assert refusal(teams.admin.post("queues/training/open/")) == (400, "spec.parent")
    assert refusal(teams.admin.post("queues/root/close/")) == (400, "metadata.name")
    assert teams.admin.post("queues/missing/close/").status_code == 404


def test_without_a_scheduler_figures_come_from_the_status(teams):
    status = {"status": {"allocated": {GPU: "2"}, "pending": 1, "inqueue": 2, "running": 4}}
    teams.projected(Queue, teams.kubectl(Patch(QUEUE, "", "training", status, status=True)))
    row = quotas(teams.admin)["training"]

    assert (row["allocated"], row["waitingJobs"], row["runningJobs"]) == ({GPU: 2}, 3, 4)
    assert [row[name] for name in ("requested", "fairShare", "limit", "share", "policy", "problem")] == [
        None
    ] * 6
    assert teams.admin.get("overview/").json()["scheduler"] is False
    assert teams.admin.results("fair-shares/") == []


def test_the_report_is_filtered_for_each_caller(teams):
    teams.scheduler.current_report = report()
    viewer = teams["vision-viewer"]
    teams.admin.post("namespaces/vision/jobs/", job())
    teams.admin.post("namespaces/speech/jobs/", job(queue="speech"))

    rows = quotas(viewer)
    assert {id: row["parent"] for id, row in rows.items()} == {
        "shared": None,
        "training": "vision",
        "vision": None,
    }
    assert (rows["training"]["allocated"], rows["training"]["fairShare"]) == ({GPU: 3}, {GPU: 6})
    assert [row["namespace"] for row in viewer.results("fair-shares/")] == ["vision"]
    hidden = {"nodes": None, "capacity": None, "used": None, "configurationProblems": []}
    hidden["unreachableServices"] = []
    assert viewer.get("overview/").json() == {
        "mode": "sandbox",
        "scheduler": True,
        "features": ANY,
        "jobs": {"Pending": 1},
        "runningJobs": 0,
        "waitingJobs": 0,
        **hidden,
    }
    whole = teams.admin.get("overview/").json()
    assert (whole["nodes"], whole["used"], whole["jobs"]) == (2, {GPU: 3}, {"Pending": 2})
    assert [each["error"] for each in whole["unreachableServices"]] == ["status 503"]


OWN = "namespaces/vision/queues/"
GUARANTEED = {"guarantee": {"resource": {GPU: 2}}}


@pytest.fixture
def pool(teams):
    """`shared` deserves GPUs and guarantees none. Returns a way to add a NamespaceQueue of vision."""
    spec = {"allowedNamespaces": ["vision", "speech"], "deserved": {GPU: 8}}
    teams.admin.patch("queues/shared/", {"spec": spec})

    def add(name, parent="cluster/shared", by="vision-manager", **spec):
        return teams[by].post(OWN, queue(name, "NamespaceQueue", parent=parent, **spec))

    return add


def test_a_tenant_cannot_put_itself_first_in_a_shared_queue(teams, pool):
    manager = teams["vision-manager"]
    assert refusal(pool("a", priority=9)) == (403, "spec.priority")
    assert refusal(pool("a", **GUARANTEED)) == (403, f"spec.guarantee.resource[{GPU}]")
    assert refusal(pool("a", deserved={"cpu": 1})) == (403, "spec.deserved[cpu]")
    assert pool("a", deserved={GPU: 4}).status_code == 201

    assert refusal(pool("b", "a", **GUARANTEED)) == (403, f"spec.guarantee.resource[{GPU}]")
    assert pool("b", "a", priority=9, deserved={GPU: 4}).status_code == 201
    assert refusal(manager.patch(f"{OWN}a/", {"spec": {"deserved": None}})) == (403, f"spec.deserved[{GPU}]")
    assert refusal(manager.patch(f"{OWN}b/", {"spec": {"parent": "cluster/shared"}})) == (
        403,
        "spec.priority",
    )


def test_what_an_administrator_gave_may_be_kept_but_not_raised(teams, pool):
    assert pool("a", by="admin", priority=5, **GUARANTEED).status_code == 201
    patch = teams["vision-manager"].patch
    assert patch(f"{OWN}a/", {"spec": {"capability": {GPU: 6}}}).status_code == 200
    assert refusal(patch(f"{OWN}a/", {"spec": {"priority": 6}})) == (403, "spec.priority")


def test_a_tenant_divides_a_queue_of_its_own_as_it_likes(teams, pool):
    teams.admin.patch("queues/training/", {"spec": {"allowedNamespaces": ["vision"]}})
    assert pool("a", "cluster/training", priority=9, **GUARANTEED).status_code == 201


def test_a_namespace_queue_does_not_outlast_the_grant_above_it(teams, pool):
    assert pool("a").status_code == 201
    teams.admin.patch("tenants/vision/", {"queues": ["vision"]})
    submitted = teams["vision-member"].post("namespaces/vision/jobs/", job(queue="namespace/a"))
    assert refusal(submitted) == (403, "spec.queue")
    assert refusal(pool("b", "a")) == (403, "spec.parent")
    assert teams["vision-manager"].delete(f"{OWN}a/").status_code == 204


def test_a_cursor_that_holds_a_nul_is_not_a_server_error(world):
    # SQLite takes it for a position; PostgreSQL refuses it.
    assert world.admin.get("queues/?cursor=cD0A").status_code == (
        200 if connection.vendor == "sqlite" else 400
    )
