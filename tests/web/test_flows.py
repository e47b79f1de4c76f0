"""CronJobs, templates, flows, PodGroups and job commands."""

import json

import pytest

from apps.jobs.models import JobMaker
from apps.tenants.models import AuditEntry
from tests.web.manifests import cron_job, flow, job, job_template
from volcano_core.objects.kinds import COMMAND, CRON_JOB, JOB, JOB_FLOW, JOB_TEMPLATE, POD_GROUP
from volcano_core.objects.names import GROUP_NAME, SUBMITTER
from volcano_core.objects.writes import Delete, Patch

CRON_JOBS, TEMPLATES, FLOWS = (
    f"namespaces/vision/{plural}/" for plural in ("cronjobs", "jobtemplates", "jobflows")
)
ON_HOST = {"hostPID": True}

# What a tenant may not submit: fields of the job, and the status and field of the refusal.
FORBIDDEN = [
    ({"queue": "speech"}, 403, "spec.queue"),
    ({"queue": "vision"}, 400, "spec.queue"),
    ({"pod": ON_HOST}, 400, "spec.tasks[0].template.spec.hostPID"),
    ({"pod": {"serviceAccountName": "admin"}}, 400, "spec.tasks[0].template.spec.serviceAccountName"),
    ({"priorityClassName": "urgent"}, 400, "spec.priorityClassName"),
    ({"schedulerName": "default-scheduler"}, 400, "spec.schedulerName"),
    ({"replicas": 10**6}, 400, "spec.tasks[0].replicas"),
]


def refusal(response):
    [error] = response.json()["errors"]
    return response.status_code, error["field"]


def test_they_are_read_back_at_once_and_audited(teams):
    member = teams["vision-member"]
    for path, manifest in ((CRON_JOBS, cron_job()), (TEMPLATES, job_template()), (FLOWS, flow())):
        name = manifest["metadata"]["name"]
        assert member.post(f"{path}?dryRun=true", manifest).status_code == 201
        assert member.names(path) == []
        assert member.post(path, manifest).json()["metadata"]["annotations"] == {SUBMITTER: "vision-member"}
        assert member.names(path) == [name]
    assert member.patch(f"{CRON_JOBS}nightly/", {"spec": {"schedule": "@hourly"}}).status_code == 200
    assert member.get(f"{CRON_JOBS}nightly/").json()["spec"]["schedule"] == "@hourly"
    assert member.delete(f"{FLOWS}release/").status_code == 204
    assert member.get(f"{FLOWS}release/").status_code == 404
    entries = AuditEntry.objects.filter(username="vision-member", namespace="vision")
    assert list(entries.values_list("action", "kind"))[::-1] == [
        ("create", "CronJob"),
        ("create", "JobTemplate"),
        ("create", "JobFlow"),
        ("update", "CronJob"),
        ("delete", "JobFlow"),
    ]


def test_the_projector_follows_each_kind_by_itself(teams):
    for kind, manifest in ((CRON_JOB, cron_job("same")), (JOB_TEMPLATE, job_template("same"))):
        teams.projected(JobMaker, teams.create(kind, manifest, "vision"))
    teams.stop_projector()
    teams.kubectl(Delete(CRON_JOB, "vision", "same"))
    teams.start_projector()
    assert [teams["vision-viewer"].names(path) for path in (CRON_JOBS, TEMPLATES, FLOWS)] == [
        [],
        ["same"],
        [],
    ]


def test_no_kind_is_a_way_round_the_rules_for_jobs(teams):
    member = teams["vision-member"]
    assert member.post(TEMPLATES, job_template()).status_code == 201
    assert member.post(CRON_JOBS, cron_job()).status_code == 201
    for fields, status, field in FORBIDDEN:
        bad = job(**fields)
        assert refusal(member.post(CRON_JOBS, cron_job("new", of=bad))) == (
            status,
            f"spec.jobTemplate.{field}",
        )
        assert refusal(member.patch(f"{CRON_JOBS}nightly/", {"spec": cron_job(of=bad)["spec"]}))[0] == status
        assert refusal(member.post(TEMPLATES, job_template("new", of=bad))) == (status, field)
        assert refusal(member.patch(f"{TEMPLATES}train/", {"spec": bad["spec"]})) == (status, field)
        patched = member.post(FLOWS, flow(patch=bad["spec"]))
        assert (refusal(patched), field in patched.json()["message"]) == ((status, "spec.flows[0]"), True)
    unqueued = job(queue=None)
    assert refusal(member.post(TEMPLATES, job_template("new", of=unqueued))) == (403, "spec.queue")
    regrouped = cron_job("new")
    regrouped["spec"]["jobTemplate"]["metadata"] = {"annotations": {GROUP_NAME: "other"}}
    assert (
        refusal(member.post(CRON_JOBS, regrouped))[1] == f"spec.jobTemplate.metadata.annotations.{GROUP_NAME}"
    )


def test_what_an_administrator_has_stored_lends_a_tenant_nothing(teams):
    member = teams["vision-member"]
    assert teams.admin.post(TEMPLATES, job_template("host", of=job(pod=ON_HOST))).status_code == 201
    assert refusal(member.post(FLOWS, flow(step="host"))) == (400, "spec.flows[0]")
    teams.create(JOB_FLOW, flow(patch=job(pod=ON_HOST)["spec"]), "vision")
    response = member.post(TEMPLATES, job_template())
    assert (refusal(response), "the flow release" in response.json()["message"]) == ((400, "spec"), True)


def test_a_flow_needs_the_templates_of_the_steps_still_to_come(teams):
    member = teams["vision-member"]
    assert refusal(member.post(FLOWS, flow())) == (400, "spec.flows[0].name")
    teams.create(JOB_FLOW, flow(), "vision")
    teams.kubectl(
        Patch(JOB_FLOW, "vision", "release", {"status": {"completedJobs": ["release-train"]}}, status=True)
    )
    assert member.patch(f"{FLOWS}release/", {"spec": {"jobRetainPolicy": "delete"}}).status_code == 200


def test_without_its_grant_work_can_be_stopped_but_not_started(teams):
    member, path = teams["vision-member"], "namespaces/vision/jobs/"
    member.post(CRON_JOBS, cron_job())
    member.post(path, job())
    teams.admin.patch("tenants/vision/", {"queues": []})
    answers = [member.patch(f"{CRON_JOBS}nightly/", {"spec": {"suspend": value}}) for value in (True, False)]
    answers += [member.post(f"{path}train/{verb}/") for verb in ("suspend", "resume", "restart")]
    assert [answer.status_code for answer in answers] == [200, 403, 202, 403, 403]


@pytest.mark.parametrize(
    ("verb", "action", "phase", "wrong_phase"),
    [
        ("suspend", "AbortJob", "Running", "Completed"),
        ("resume", "ResumeJob", "Aborted", "Running"),
        ("restart", "RestartJob", "Running", "Failed"),
        ("terminate", "TerminateJob", "Aborted", "Terminated"),
    ],
)
def test_a_command(teams, verb, action, phase, wrong_phase):
    member, path = teams["vision-member"], "namespaces/vision/jobs/"
    assert member.post(f"{path}train/{verb}/").status_code == 404
    uid = member.post(path, job()).json()["metadata"]["uid"]
    for state, status in ((wrong_phase, 409), (phase, 202)):
        teams.kubectl(Patch(JOB, "vision", "train", {"status": {"state": {"phase": state}}}, status=True))
        assert member.post(f"{path}train/{verb}/").status_code == status
    [command] = map(json.loads, teams.run(teams.cluster.find(COMMAND)))
    assert (command["metadata"]["namespace"], command["action"], command["target"]["uid"]) == (
        "vision",
        action,
        uid,
    )
    assert AuditEntry.objects.filter(action=verb, kind="Job", name="train", outcome="done").count() == 1


def test_pod_groups_come_in_pages_from_their_own_namespace(teams):
    for namespace, name in (("vision", "c"), ("vision", "a"), ("speech", "other"), ("vision", "b")):
        teams.create(POD_GROUP, {"metadata": {"name": name}, "spec": {"minMember": 2}}, namespace)
    viewer, path = teams["vision-viewer"], "namespaces/vision/podgroups/"
    assert viewer.names(f"{path}?limit=2") == ["a", "b"]
    last = viewer.get(viewer.get(f"{path}?limit=2").json()["next"]).json()
    assert ([group["metadata"]["name"] for group in last["results"]], last["next"]) == (["c"], None)
    assert viewer.get(f"{path}a/").json()["spec"]["minMember"] == 2
    assert [viewer.get(f"{path}{rest}").status_code for rest in ("other/", "?limit=0")] == [404, 400]
    assert teams.admin.post(path, {}).status_code == 405
