"""Batches, retries and limits."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import pytest
import yaml
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.common import throttling
from apps.common.database import borrowed_connection
from apps.jobs.models import Job
from apps.submissions import services
from apps.submissions.receipts import generated_name, receipt_for
from apps.tenants.models import AuditEntry
from tests.web.manifests import job
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import JOB

JOBS = "namespaces/vision/jobs/"
BATCH = "jobs/batch/?namespace=vision"


@pytest.fixture
def member(teams):
    return teams["vision-member"]


def generated(**spec):
    return job(**spec) | {"metadata": {"generateName": "sweep-"}}


def statuses(response):
    return [result["status"] for result in response.json()["results"]]


def keyed(caller, path, body, key="first"):
    headers = {"Authorization": f"Bearer {caller.token}", "Idempotency-Key": key}
    return Client().post(f"/api/v1/{path}", json.dumps(body), "application/json", headers=headers)


def in_cluster(world):
    return sorted(json.loads(raw)["metadata"]["name"] for raw in world.run(world.cluster.find(JOB)))


def test_one_bad_job_stops_no_other(teams, member):
    teams.stop_projector()
    member.post(JOBS, job("taken"))
    expected = [
        (job("a"), 201),
        (job("a"), 409),
        (job("taken"), 409),
        (job("b", replicas=-1), 400),
        (job("c", "speech"), 403),
        (job("d", pod={"hostPID": True}), 400),
        (job() | {"metadata": {"name": "e", "namespace": "speech"}}, 404),
        (job() | {"metadata": {"name": "f", "namespace": "../x"}}, 400),
        (job() | {"metadata": 7}, 400),
        (job() | {"metadata": {"generateName": ["x"]}}, 400),
        (job("g") | {"kind": "Pod"}, 400),
        ({}, 400),
        (job("h", plugins={"svc": ["--no-such-flag"]}), 201),
    ]
    bodies = [body for body, _ in expected]
    assert statuses(member.post(f"{BATCH}&dryRun=true", bodies)) == [status for _, status in expected]
    assert in_cluster(teams) == ["taken"]

    reply = member.post(BATCH, bodies)
    assert statuses(reply) == [status for _, status in expected]
    assert [warning["field"] for warning in reply.json()["results"][-1]["warnings"]] == ["spec.plugins.svc"]
    assert in_cluster(teams) == sorted(member.names(JOBS)) == ["a", "h", "taken"]
    audited = AuditEntry.objects.filter(kind="Job").order_by("id").values_list("name", "outcome")
    assert list(audited) == [("taken", "done"), ("a", "done"), ("taken", "refused"), ("h", "done")]
    assert statuses(teams["vision-viewer"].post(BATCH, [job("i")])) == [403]


def test_a_batch_is_read_in_each_form_and_refused_past_its_limits(member):
    two = [generated(), generated()]
    text = "\ufeff# mine\r\n" + yaml.safe_dump_all([two[0], None, two[1]]).replace("\n", "\r\n")
    for body in (two, {"kind": "List", "items": two}, text, text.encode("utf-16-le")):
        assert statuses(member.post(BATCH, body)) == [201, 201]
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    for body in ("", [], [{}] * 1001, "[" * 5000, bomb):
        assert member.post(BATCH, body).status_code == 400


def test_the_queries_do_not_grow_with_the_batch(member):
    counts = []
    for size in (1, 60):
        with CaptureQueriesContext(connection) as queries:
            assert statuses(keyed(member, BATCH, [generated()] * size, f"key-{size}")) == [201] * size
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_backlog_limit_holds_within_a_batch(teams, member):
    member.post(JOBS, job("taken"))
    teams.admin.patch("queues/vision/", {"spec": {"limits": {"maxQueuedJobs": 3}}})
    bodies = [job("taken"), job("a"), job("b"), job("c"), job("elsewhere", "shared")]
    for _ in range(2):  # The repeat is not refused for the places that it took itself.
        assert statuses(keyed(member, BATCH, bodies))[1:] == [201, 201, 429, 201]
    assert in_cluster(teams) == ["a", "b", "elsewhere", "taken"]


def test_a_repeated_request_makes_no_second_job(teams, member):
    first, again = (keyed(member, JOBS, generated()) for _ in range(2))
    assert (again.status_code, again.json(), again["Idempotent-Replayed"]) == (201, first.json(), "true")
    assert keyed(member, JOBS, generated(replicas=2)).status_code == 422
    assert keyed(member, JOBS, generated(), "x" * 256).status_code == 400
    assert len(in_cluster(teams)) == 1

    name = first.json()["metadata"]["name"]
    assert keyed(teams["vision-manager"], JOBS, generated()).json()["metadata"]["name"] != name
    teams.stop_projector()
    member.delete(f"{JOBS}{name}/")
    assert keyed(member, JOBS, generated()).json()["summary"]["deletedAt"]
    Job.objects.filter(name=name).delete()
    assert keyed(member, JOBS, generated()).status_code == 410
    assert len(in_cluster(teams)) == 1


def test_concurrent_retries_agree(teams, member):
    send = borrowed_connection()(
        lambda _: keyed(member, BATCH, [generated()] * 5 + [job()]).json()["results"]
    )
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(send, range(4)))
    assert [sorted(result["name"] for result in reply) for reply in replies] == [in_cluster(teams)] * 4
    assert {result["status"] for reply in replies for result in reply} == {201}


def test_a_retry_that_another_overtakes_finds_its_jobs(teams, member, monkeypatch):
    teams.stop_projector()
    body, look = [generated(), job()], services._recall_from_cluster

    def overtaken(submissions):
        monkeypatch.undo()
        strangers = look(submissions)
        with ThreadPoolExecutor(1) as thread:
            assert (
                statuses(thread.submit(borrowed_connection()(keyed), member, BATCH, body).result())
                == [201] * 2
            )
        return strangers

    receipt_for("vision-member", "first", "vision", body)
    monkeypatch.setattr(services, "_recall_from_cluster", overtaken)
    results = keyed(member, BATCH, body).json()["results"]
    assert [(result["status"], result["name"]) for result in results] == [
        (201, name) for name in in_cluster(teams)
    ]


def test_a_job_is_not_called_removed_while_the_cluster_is_silent(teams, member, monkeypatch):
    teams.stop_projector()
    assert keyed(member, JOBS, job()).status_code == 201
    Job.objects.all().delete()

    async def silence(*_):
        raise ClusterError(0, "NoAnswer", "connection reset")

    monkeypatch.setattr(teams.cluster, "get", silence)
    assert keyed(member, JOBS, job()).status_code == 503


def test_a_retry_finds_the_job_whose_answer_was_lost(teams, member, monkeypatch):
    teams.stop_projector()
    apply = teams.cluster.apply

    async def lose_the_answer(write):
        await apply(write)
        raise ClusterError(0, "NoAnswer", "connection reset")

    with monkeypatch.context() as patch:
        patch.setattr(teams.cluster, "apply", lose_the_answer)
        lost = keyed(member, BATCH, [generated(), job()])
    assert (lost.status_code, statuses(lost)) == (503, [503, 503])
    teams.admin.patch("tenants/vision/", {"queues": []})  # A new job would now be refused.

    results = keyed(member, BATCH, [generated(), job()]).json()["results"]
    assert [(result["status"], result["replayed"]) for result in results] == [(201, True)] * 2
    assert [result["name"] for result in results] == in_cluster(teams) == sorted(member.names(JOBS))


def test_a_generated_name_that_is_taken_is_replaced(teams, member, monkeypatch):
    monkeypatch.setattr(services, "new_token", lambda: "same")
    names = [member.post(JOBS, generated()).json()["metadata"]["name"] for _ in range(2)]
    assert names == [generated_name("sweep-", "same-0", attempt) for attempt in range(2)]


def test_a_caller_past_the_rate_limit_is_told_when_to_return(teams, member, settings, monkeypatch):
    monkeypatch.setattr(throttling, "buckets", cache(partial(throttling.Buckets, "")))
    settings.REQUESTS_PER_SECOND, settings.REQUEST_BURST = 1 / 64, 2
    replies = [member.get("me/") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[2]["Retry-After"]) <= 64
    assert teams["vision-viewer"].get("me/").status_code == 200


def test_only_queues_that_would_take_the_job_are_offered(teams, member):
    assert member.get("submission-choices/").json()["namespaces"] == ["vision"]
    assert teams["vision-viewer"].get("submission-choices/").json()["namespaces"] == []
    assert member.get("namespaces/vision/submission-choices/").json()["queues"] == ["shared", "training"]
