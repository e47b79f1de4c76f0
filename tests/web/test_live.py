import asyncio
import json
import re

import pytest
from django.conf import settings
from knox.models import AuthToken
from websockets.exceptions import ConnectionClosed, InvalidStatus

from apps.live.hub import Viewer, hub
from apps.tenants.credentials import Credentials
from apps.tenants.users import ensure_user
from tests.web.manifests import eventually, job
from tests.web.sockets import open_socket, receive_until
from tests.web.test_queues import GPU, report
from volcano_core.objects.kinds import JOB


@pytest.fixture
def url(teams):
    teams.scheduler.current_report = report()
    return teams.serve()


def test_a_new_socket_gets_what_rest_gives(teams, url):
    viewer = teams["vision-viewer"]
    with open_socket(url, viewer.token) as socket:
        assert receive_until(socket, "fairShares") == [
            {"type": "quotas", "results": viewer.results("quotas/")},
            {"type": "overview", **viewer.get("overview/").json()},
            {"type": "fairShares", "results": viewer.results("fair-shares/")},
        ]


def test_a_change_reaches_those_who_may_see_it_and_no_others(teams, url):
    with (
        open_socket(url, teams["vision-viewer"].token) as own,
        open_socket(url, teams["speech-viewer"].token) as other,
    ):
        receive_until(own, "fairShares")
        overheard = receive_until(other, "fairShares")
        teams.scheduler.current_report = report(used=5)
        teams.create(JOB, job(), "vision")

        seen = {m["type"]: m for m in receive_until(own, "changed", lambda m: "jobs" in m["topics"])}
        assert seen["overview"]["jobs"] == {"Pending": 1}
        assert [(row["id"], row["allocated"]) for row in seen["quotas"]["changed"]] == [
            ("training", {GPU: 5})
        ]

        teams.admin.patch("queues/speech/", {"spec": {"weight": 7}})
        overheard += receive_until(other, "quotas", lambda m: m["changed"][-1]["weight"] == 7)
        assert not re.search("vision|training|Pending", str(overheard))
        assert not any("jobs" in message.get("topics", ()) for message in overheard)


def test_losing_a_tenant_empties_the_socket_and_losing_the_token_closes_it(teams, url):
    viewer = teams["vision-viewer"]
    with open_socket(url, viewer.token) as socket:
        assert receive_until(socket, "quotas")[-1]["results"]
        teams.admin.delete("tenants/vision/members/vision-viewer/")
        receive_until(socket, "quotas", lambda message: message.get("results") == [])
        viewer.delete(f"tokens/{AuthToken.objects.get(user__username='vision-viewer').token_key}/")
        with pytest.raises(ConnectionClosed) as closed:
            receive_until(socket, "nothing")
        assert closed.value.rcvd.code == 4401


def test_only_credentials_open_a_socket_and_a_cookie_only_from_our_own_pages(url, client):
    client.force_login(ensure_user("vision-viewer"))
    cookie = f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"
    with open_socket(url, Cookie=cookie, Origin=url) as socket:
        assert receive_until(socket, "quotas")[-1]["results"]
    foreign = [
        {"Cookie": cookie, "Origin": origin} for origin in ("https://elsewhere.example", "null", "http://[")
    ]
    for headers in ({}, {"token": "0" * 64}, *foreign):
        with pytest.raises(InvalidStatus, match="403"), open_socket(url, **headers):
            pass


def test_signing_out_closes_the_socket_at_once(url, client):
    client.force_login(ensure_user("vision-viewer"))
    with open_socket(url, Cookie=f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}") as socket:
        receive_until(socket, "fairShares")
        client.logout()
        with pytest.raises(ConnectionClosed):
            while True:
                socket.recv(timeout=8)  # Less than the time between routine checks.


def test_a_stalled_reader_holds_up_nobody_and_then_gets_one_merged_delta(teams, url):
    taken, reading = [], asyncio.Event()

    async def send(text):
        taken.append(json.loads(text))
        await reading.wait()

    async def on_loop(function, *arguments):
        function(*arguments)

    credentials = Credentials(token=teams.admin.token.encode())
    stalled = Viewer(credentials, credentials.access(), send, None)
    teams.run(on_loop(hub.join, stalled))
    eventually(lambda: taken)
    with open_socket(url, teams.admin.token) as socket:
        receive_until(socket, "fairShares")
        for name, weight in (("speech", 2), ("shared", 3), ("speech", 4)):
            teams.admin.patch(f"queues/{name}/", {"spec": {"weight": weight}})
            receive_until(socket, "quotas")
        teams.admin.delete("queues/training/")
        assert receive_until(socket, "quotas")[-1]["removed"] == [{"id": "training"}]
        assert len(taken) == 1
        teams.run(on_loop(reading.set))
        [delta] = eventually(lambda: [message for message in taken if "removed" in message])
    teams.run(on_loop(hub.leave, stalled))
    assert [(row["id"], row["weight"]) for row in delta["changed"]] == [("shared", 3), ("speech", 4)]
    assert delta["removed"] == [{"id": "training"}]


def test_the_overview_counts_jobs_as_the_tree_does_with_no_scheduler_too(teams):
    for name, queue in (("a", "training"), ("b", "speech")):
        teams.admin.post("namespaces/vision/jobs/", job(name, queue))
    for caller, top, count in ((teams.admin, "root", 2), (teams["vision-viewer"], "vision", 1)):
        tree = {row["id"]: row["waitingJobs"] for row in caller.results("quotas/")}
        assert tree[top] == caller.get("overview/").json()["waitingJobs"] == count


def test_after_hints_were_lost_every_page_is_told_to_look_again(teams, url, monkeypatch):
    receive, outages = hub._receive, [ConnectionError("Redis is down")]

    async def failing_once(channel):
        if outages:
            raise outages.pop()
        await receive(channel)

    monkeypatch.setattr(hub, "_receive", failing_once)
    monkeypatch.setattr("apps.live.hub._IDLE_SECONDS", 0.05)
    with open_socket(url, teams.admin.token) as socket:
        news = receive_until(socket, "changed", lambda message: "tenants" in message["topics"])[-1]
    assert {"jobs", "policies", "discovery", "maintenance", "simulations"} <= set(news["topics"])
