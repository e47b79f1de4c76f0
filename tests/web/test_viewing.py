"""An administrator's session, narrowed to a tenant."""

import pytest
from django.conf import settings

from apps.tenants.models import AuditEntry
from apps.tenants.users import change_user, ensure_user
from tests.web.harness import Caller
from tests.web.manifests import job
from tests.web.sockets import open_socket, receive_until
from tests.web.test_permissions import ROUTES, busy  # noqa: F401
from tests.web.test_queues import report


@pytest.fixture
def operator(teams):
    browser = Caller(None)
    browser._client.force_login(ensure_user("operator", admin=True))
    return browser


def view(browser, tenant, **more):
    return browser.request("PUT", "me/viewing-as/", {"tenant": tenant, **more})


def test_every_route_answers_as_it_does_to_the_tenant(busy, operator):  # noqa: F811
    viewer = busy["vision-viewer"]
    assert view(operator, "vision", role="viewer").status_code == 204
    for path in ("jobs/", "quotas/", "overview/", "tenants/", "jobs/highlights/"):
        assert operator.get(path).json() == viewer.get(path).json()
    for method, path, body, _ in ROUTES:
        if not path.startswith("me/viewing-as/"):
            wanted = viewer.request(method, path, body).status_code
            if (method, path) == ("POST", "tokens/"):
                wanted = 403
            assert operator.request(method, path, body).status_code == wanted, (method, path)


def test_the_view_and_what_is_done_in_it_bear_the_administrators_name(teams, operator):
    view(operator, "vision")
    me = operator.get("me/").json()
    assert (me["username"], me["admin"]) == ("operator", False)
    assert me["viewingAs"] == {"tenant": "vision", "role": "member"}
    made = operator.post("namespaces/vision/jobs/", job("tried", "shared")).json()
    assert made["summary"]["submitter"] == "operator"
    assert operator.delete("me/viewing-as/").status_code == 204
    assert operator.get("me/").json()["admin"]
    entries = AuditEntry.objects.filter(username="operator").values_list("action", "name")
    assert list(entries[:3]) == [("end-view-as", "vision"), ("create", "tried"), ("view-as", "vision")]


def test_a_view_gives_no_right_and_can_always_be_left(teams, operator):
    for body, field in [({"tenant": "nobody"}, "tenant"), ({"tenant": "vision", "role": "admin"}, "role")]:
        assert view(operator, **body).json()["errors"][0]["field"] == field
    view(operator, "speech")
    teams.admin.delete("tenants/speech/")
    assert (operator.get("me/").json()["tenants"], operator.get("users/").status_code) == ([], 403)
    assert view(operator, "vision").status_code == 204
    change_user(ensure_user("operator"), admin=False, by="admin")
    assert operator.get("namespaces/vision/jobs/").status_code == 404
    assert view(operator, "vision").status_code == 403


def test_an_open_socket_follows_the_view(teams, operator):
    teams.scheduler.current_report = report()
    cookie = f"{settings.SESSION_COOKIE_NAME}={operator._client.session.session_key}"
    with open_socket(teams.serve(), Cookie=cookie) as socket:

        def next_table():
            return receive_until(socket, "quotas", lambda message: "results" in message)[-1]["results"]

        everything = next_table()
        view(operator, "speech")
        assert next_table() == teams["speech-member"].results("quotas/") != everything
        operator.delete("me/viewing-as/")
        assert next_table() == everything
