"""Every route, as each kind of caller."""

import re

import pytest

from tests.web.harness import Caller
from tests.web.manifests import cron_job, flow, job, job_template, queue
from volcano_core.objects.kinds import POD_GROUP

CALLERS = ("speech-manager", "vision-viewer", "vision-member", "vision-manager", "admin")
JOB = "namespaces/vision/jobs/secret-job/"
OWN_QUEUE = "namespaces/vision/queues/secret-queue/"
LABEL = {"metadata": {"labels": {"a": "b"}}}
MAKERS = {
    "namespaces/vision/jobtemplates/": job_template("secret"),
    "namespaces/vision/jobflows/": flow("secret", "secret"),
    "namespaces/vision/cronjobs/": cron_job("secret"),
}
PERIOD = {"start": "2020-01-01T00:00:00Z", "end": "2100-01-01T00:00:00Z"}
SIMULATION = {"history": PERIOD, "nodes": {"count": 1}, "configurations": [{"name": "default"}]}
WINDOW = {"name": "firmware", "selector": "rack=7", **PERIOD}

# The status that each of CALLERS gets. A change stops at the first who may make it.
ROUTES = [
    ("GET", "me/", None, (200, 200, 200, 200, 200)),
    ("PUT", "me/viewing-as/", {"tenant": "vision"}, (403,) * 5),  # It takes an administrator's session.
    ("DELETE", "me/viewing-as/", None, (204,) * 5),
    ("GET", "jobs/highlights/", None, (200,) * 5),
    ("GET", "overview/", None, (200, 200, 200, 200, 200)),
    ("GET", "quotas/", None, (200, 200, 200, 200, 200)),
    ("GET", "fair-shares/", None, (200, 200, 200, 200, 200)),
    *(
        ("GET", f"reports/{name}/", None, (200, 200, 200, 200, 200))
        for name in ("usage", "usage/csv", "trend")
    ),
    ("GET", "reports/queue-history/?queue=training", None, (404, 200, 200, 200, 200)),
    ("GET", "policies/", None, (200, 200, 200, 200, 200)),
    ("PUT", "policies/new/", "actions: allocate", (403, 403, 403, 403, 200)),
    ("GET", "policies/new/", None, (403, 403, 403, 403, 200)),
    ("GET", "policies/new/versions/", None, (403, 403, 403, 403, 200)),
    ("DELETE", "policies/new/", None, (403, 403, 403, 403, 204)),
    ("GET", "queue-tree/", None, (200, 200, 200, 200, 200)),
    ("GET", "queue-tree/export/", None, (200, 200, 200, 200, 200)),
    ("GET", "queue-tree/room/?parent=training", None, (404, 200, 200, 200, 200)),
    ("POST", "policies/new/preview/", "actions: allocate", (403, 403, 403, 403, 200)),
    ("POST", "queue-tree/preview/", queue("previewed"), (403, 403, 403, 403, 200)),
    ("POST", "queue-tree/preview/?delete=vision/secret-queue", None, (404, 403, 403, 200, 200)),
    ("POST", "queue-tree/import/", queue("imported"), (403, 403, 403, 403, 200)),
    ("GET", "jobs/", None, (200, 200, 200, 200, 200)),
    ("GET", "queues/", None, (200, 200, 200, 200, 200)),
    ("GET", "tenants/", None, (200, 200, 200, 200, 200)),
    ("GET", "tokens/", None, (200, 200, 200, 200, 200)),
    ("GET", "simulations/", None, (403, 403, 403, 403, 200)),
    ("GET", "simulations/choices/", None, (403, 403, 403, 403, 200)),
    (
        "GET",
        "simulations/jobs/csv/?start={start}&end={end}".format(**PERIOD),
        None,
        (403, 403, 403, 403, 200),
    ),
    ("POST", "simulations/", SIMULATION, (403, 403, 403, 403, 202)),  # No worker runs here.
    ("GET", "simulations/0/", None, (403, 403, 403, 403, 404)),
    ("GET", "simulations/0/csv/", None, (403, 403, 403, 403, 404)),
    ("POST", "simulations/0/cancel/", None, (403, 403, 403, 403, 404)),
    ("DELETE", "simulations/0/", None, (403, 403, 403, 403, 404)),
    ("GET", "maintenance/", None, (403, 403, 403, 403, 200)),
    ("POST", "maintenance/", WINDOW, (403, 403, 403, 403, 400)),
    ("PUT", "maintenance/0/", WINDOW, (403, 403, 403, 403, 404)),
    ("DELETE", "maintenance/0/", None, (403, 403, 403, 403, 404)),
    ("GET", f"{JOB}maintenance/", None, (404, 200, 200, 200, 200)),
    ("GET", "audit/", None, (403, 403, 403, 403, 200)),
    ("GET", "namespaces/vision/jobs/", None, (404, 200, 200, 200, 200)),
    ("GET", JOB, None, (404, 200, 200, 200, 200)),
    ("GET", f"{JOB}explanation/", None, (404, 200, 200, 200, 200)),
    ("GET", "jobs/groups/?by=namespace", None, (200, 200, 200, 200, 200)),
    ("GET", f"{JOB}history/", None, (404, 200, 200, 200, 200)),
    *(("GET", f"notifications/{path}/", None, (200,) * 5) for path in ("targets", "subscriptions", "email")),
    ("POST", "notifications/targets/", {"name": "chat", "url": ""}, (403, 403, 403, 403, 400)),
    ("PATCH", "notifications/targets/chat/", {}, (403, 403, 403, 403, 404)),
    ("POST", "notifications/targets/chat/test/", None, (403, 403, 403, 403, 404)),
    ("DELETE", "notifications/targets/chat/", None, (403, 403, 403, 403, 404)),
    (
        "POST",
        "notifications/subscriptions/",
        {"tenant": "vision", "events": ["end"], "email": "a@lab.example"},
        (400, 403, 403, 403, 403),
    ),
    ("DELETE", "notifications/subscriptions/1/", None, (404,) * 5),
    ("GET", "cronjobs/", None, (200,) * 5),
    ("GET", "jobflows/", None, (200,) * 5),
    ("GET", f"{JOB}pods/", None, (404, 200, 200, 200, 200)),
    ("GET", f"{JOB}placement/", None, (404, 200, 200, 200, 200)),
    *(
        ("GET", path, None, (403, 403, 403, 403, 200))
        for path in ("fabric/", "discovery/", "discovery/labels/")
    ),
    ("POST", "discovery/preview/", {"text": ""}, (403, 403, 403, 403, 200)),
    ("PUT", "discovery/", {"text": ""}, (403, 403, 403, 403, 200)),
    ("GET", f"{JOB}logs/", None, (404, 409, 409, 409, 409)),
    ("GET", f"{JOB}events/", None, (404, 200, 200, 200, 200)),
    ("GET", "namespaces/vision/queues/", None, (404, 200, 200, 200, 200)),
    ("GET", OWN_QUEUE, None, (404, 200, 200, 200, 200)),
    ("GET", "queues/training/", None, (404, 200, 200, 200, 200)),
    ("GET", "tenants/vision/", None, (404, 200, 200, 200, 200)),
    ("GET", "tenants/vision/members/", None, (404, 200, 200, 200, 200)),
    ("GET", "tenants/vision/members/vision-viewer/", None, (404, 200, 200, 200, 200)),
    ("POST", "tokens/", {}, (201, 201, 201, 201, 201)),
    ("DELETE", "tokens/unknown/", None, (404, 404, 404, 404, 404)),
    ("POST", "namespaces/vision/jobs/", job("new"), (404, 403, 201)),
    ("PATCH", JOB, LABEL, (404, 403, 200)),
    *(("POST", f"{JOB}{verb}/", None, (404, 403, 202)) for verb in ("suspend", "restart", "terminate")),
    ("POST", f"{JOB}scale/", {"task": "worker", "replicas": 2}, (404, 403, 200)),
    ("GET", f"{JOB}clone/", None, (404, 200, 200, 200, 200)),
    ("POST", "jobs/commands/", {"command": "suspend", "jobs": []}, (200, 200, 200, 200, 200)),
    ("POST", "jobs/batch/", [job("new")], (200, 200, 200, 200, 200)),
    ("GET", "submission-choices/", None, (200, 200, 200, 200, 200)),
    ("GET", "namespaces/vision/submission-choices/", None, (404, 403, 200, 200, 200)),
    ("POST", "namespaces/vision/presets/ray/", {"command": "true"}, (404, 403, 200, 200, 200)),
    ("POST", f"{JOB}resume/", None, (404, 403, 409)),
    ("GET", "namespaces/vision/podgroups/", None, (404, 200, 200, 200, 200)),
    ("GET", "namespaces/vision/podgroups/secret/", None, (404, 200, 200, 200, 200)),
    *(("POST", path, manifest, (404, 403, 201)) for path, manifest in MAKERS.items()),
    *(
        ("GET", path + rest, None, (404, 200, 200, 200, 200))
        for path in MAKERS
        for rest in ("", "secret/", "secret/events/")
    ),
    *(("PATCH", f"{path}secret/", LABEL, (404, 403, 200)) for path in MAKERS),
    *(("DELETE", f"{path}secret/", None, (404, 403, 204)) for path in MAKERS),
    ("DELETE", JOB, None, (404, 403, 204)),
    (
        "POST",
        "namespaces/vision/queues/",
        queue("new", "NamespaceQueue", parent="cluster/pool"),
        (404, 403, 403, 201),
    ),
    ("PATCH", OWN_QUEUE, LABEL, (404, 403, 403, 200)),
    ("DELETE", OWN_QUEUE, None, (404, 403, 403, 204)),
    ("POST", "queues/", queue("new"), (403, 403, 403, 403, 201)),
    ("PATCH", "queues/training/", LABEL, (403, 403, 403, 403, 200)),
    ("POST", "queues/training/close/", None, (403, 403, 403, 403, 202)),
    ("POST", "queues/training/open/", None, (403, 403, 403, 403, 202)),
    ("DELETE", "queues/training/", None, (403, 403, 403, 403, 204)),
    ("POST", "tenants/", {"name": "new"}, (403, 403, 403, 403, 201)),
    ("PATCH", "tenants/vision/", {"privileged": True}, (403, 403, 403, 403, 200)),
    ("POST", "tenants/vision/members/", {"username": "new", "role": "viewer"}, (404, 403, 403, 201)),
    ("PATCH", "tenants/vision/members/new/", {"role": "member"}, (404, 403, 403, 200)),
    ("DELETE", "tenants/vision/members/new/", None, (404, 403, 403, 204)),
    ("GET", "users/", None, (403, 403, 403, 403, 200)),
    ("POST", "users/", {"username": "other"}, (403, 403, 403, 403, 201)),
    ("GET", "users/vision-viewer/", None, (403, 403, 403, 403, 200)),
    ("PATCH", "users/vision-viewer/", {"admin": False}, (403, 403, 403, 403, 200)),
    ("POST", "users/vision-viewer/sign-in-link/", None, (403,) * 5),  # It takes a session.
    ("DELETE", "users/other/", None, (403, 403, 403, 403, 204)),
    ("DELETE", "tenants/vision/", None, (403, 403, 403, 403, 204)),
]


@pytest.fixture
def busy(teams):
    """Both tenants may attach NamespaceQueues to `pool`, and vision has a job and a NamespaceQueue."""
    teams.add_queue("pool", allowedNamespaces=["vision", "speech"])
    for name in ("vision", "speech"):
        teams.admin.patch(f"tenants/{name}/", {"queues": [name, "shared", "pool"]})
    own_queue = queue("secret-queue", "NamespaceQueue", parent="cluster/pool")
    assert teams.admin.post("namespaces/vision/queues/", own_queue).status_code == 201
    assert (
        teams["vision-member"].post("namespaces/vision/jobs/", job("secret-job", "shared")).status_code == 201
    )
    teams.create(POD_GROUP, {"metadata": {"name": "secret"}, "spec": {}}, "vision")
    return teams


def test_each_role_gets_what_it_should(busy):
    for method, path, body, expected in ROUTES:
        answers = tuple(
            busy[user].request(method, path, body).status_code for user in CALLERS[: len(expected)]
        )
        assert (method, path, answers) == (method, path, expected)


@pytest.mark.parametrize("token", [None, "0" * 64, "\xff\xfe"])
def test_nothing_answers_without_good_credentials(transactional_db, token):
    answers = {Caller(token).request(method, path, body).status_code for method, path, body, _ in ROUTES}
    assert answers == {401}


def test_lists_name_nothing_of_another_tenant(busy):
    for method, path, _, expected in ROUTES:
        if method == "GET" and expected[0] == 200:
            text = busy["speech-manager"].get(path).content.decode()
            assert not re.search("vision|secret|training", text), (path, text)


def test_another_tenants_things_look_like_missing_ones(busy):
    outsider = busy["speech-manager"]
    for template in ("namespaces/{}/jobs/", "queues/{}/", "tenants/{}/", "tenants/{}/members/"):
        real, missing = (outsider.get(template.format(name)) for name in ("vision", "nobody"))
        assert real.content.replace(b"vision", b"nobody") == missing.content
    real, missing = (
        outsider.post("namespaces/speech/jobs/", job(queue=name)) for name in ("vision", "nobody")
    )
    assert real.content.replace(b"vision", b"nobody") == missing.content


def test_a_user_without_a_tenant_sees_nothing(busy):
    assert [busy["newcomer"].results(path) for path in ("jobs/", "queues/", "quotas/", "tenants/")] == [
        []
    ] * 4


def test_a_grant_holds_only_in_the_namespaces_of_its_tenant(busy):
    busy.admin.post("tenants/speech/members/", {"username": "vision-member", "role": "member"})
    both = busy["vision-member"]
    assert both.post("namespaces/speech/jobs/", job(queue="speech")).status_code == 201
    assert both.post("namespaces/speech/jobs/", job("other", queue="training")).status_code == 403


def test_a_namespaces_next_owner_does_not_inherit_its_history(busy):
    busy["vision-member"].delete(JOB)
    assert busy["vision-member"].names("jobs/") == ["secret-job"]
    busy.admin.patch("tenants/vision/", {"namespaces": []})
    busy.admin.patch("tenants/speech/", {"namespaces": ["speech", "vision"]})
    assert busy["speech-member"].names("jobs/") == []
    assert busy.admin.names("jobs/") == ["secret-job"]
