from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.test import Client
from django.utils import timezone
from knox.models import AuthToken

from apps.tenants.models import AuditEntry
from apps.tenants.sign_in import first_administrator_link
from apps.tenants.tasks import forget_expired_credentials
from apps.tenants.users import ensure_user
from tests.web.harness import Caller
from tests.web.manifests import job
from volcano_core.objects.kinds import NAMESPACE

PASSWORD = "a long test password"


def test_a_tenant_gets_its_namespaces_and_members(world):
    created = world.admin.post(
        "tenants/", {"name": "lab", "namespaces": ["lab", "default"], "queues": ["default"]}
    )
    assert (created.status_code, created.json()["namespaces"]) == (201, ["default", "lab"])
    assert world.stored(NAMESPACE, "", "lab")
    assert (
        world.admin.post("tenants/lab/members/", {"username": "lab-member", "role": "member"}).status_code
        == 201
    )
    assert world["lab-member"].get("me/").json() == {
        "username": "lab-member",
        "admin": False,
        "hasPassword": False,
        "usesProvider": False,
        "provider": None,
        "viewingAs": None,
        "tenants": [
            {"name": "lab", "role": "member", "namespaces": ["default", "lab"], "queues": ["default"]}
        ],
    }

    changed = world.admin.patch("tenants/lab/", {"namespaces": ["lab"]}).json()
    assert (changed["namespaces"], changed["queues"]) == (["lab"], ["default"])
    assert world["lab-member"].get("namespaces/default/jobs/").status_code == 404


REFUSALS = [
    ("tenants/", {}, 400, "name"),
    ("tenants/", {"name": "Not A Name"}, 400, "name"),
    ("tenants/", {"name": "a", "namespaces": ["ok", "../x"]}, 400, "namespaces[1]"),
    ("tenants/", {"name": "a", "namespaces": "one"}, 400, "namespaces"),
    ("tenants/", {"name": "a", "queues": [f"q{n}" for n in range(201)]}, 400, "queues"),
    ("tenants/", {"name": "a", "queue": ["x"]}, 400, "queue"),
    ("tenants/", {"name": "vision"}, 409, "name"),
    ("tenants/", {"name": "a", "namespaces": ["vision"]}, 409, "namespaces"),
    ("tenants/vision/members/", {"username": "a", "role": "owner"}, 400, "role"),
    ("tenants/vision/members/", {"username": "a b", "role": "viewer"}, 400, "username"),
    ("tenants/vision/members/", {"username": "Vision-Member", "role": "viewer"}, 409, "username"),
    ("tenants/", {"name": "a", "namespaces": ["kube-system"]}, 400, "namespaces"),
    ("tenants/", {"name": "a", "capabilities": ["ALL"]}, 400, "capabilities[0]"),
    ("tenants/", {"name": "a", "groups": [{"group": "x"}]}, 400, "groups[0].role"),
    ("tenants/", {"name": "a", "groups": [1]}, 400, "groups[0]"),
    ("tokens/", {"days": 0}, 400, "days"),
    ("users/", {"username": "Admin"}, 409, "username"),
]


def test_a_refusal_names_the_field(teams):
    for path, body, status, field in REFUSALS:
        response = teams.admin.post(path, body)
        assert (body, response.status_code, response.json()["errors"][0]["field"]) == (body, status, field)


def test_a_parameter_that_no_database_could_take_is_refused(world):
    for name, value in [("search", "a%00"), ("since", "0001-01-01T00:00%2B14:00")]:
        assert world.admin.get(f"audit/?{name}={value}").json()["errors"][0]["field"] == name


def test_a_token_is_stored_hashed_and_can_be_revoked_by_its_owner_alone(teams):
    made = teams["vision-member"].post("tokens/", {"name": "ci"}).json()
    assert Caller(made["token"]).get("me/").json()["username"] == "vision-member"
    assert made["token"] not in str([*AuthToken.objects.values(), *AuditEntry.objects.values()])
    assert teams["vision-manager"].delete(f"tokens/{made['id']}/").status_code == 404
    assert teams["vision-member"].delete(f"tokens/{made['id']}/").status_code == 204
    assert Caller(made["token"]).get("me/").status_code == 401


def test_expired_credentials_stop_working_and_are_forgotten(world):
    expired, forgotten, current = world["a"], world["b"], world["c"]
    past = timezone.now() - timedelta(seconds=1)
    AuthToken.objects.filter(user__username__in=["a", "b"]).update(expiry=past)
    Session.objects.create(session_key="old", expire_date=past)
    assert expired.get("me/").status_code == 401
    forget_expired_credentials()
    assert (AuthToken.objects.get().user.username, Session.objects.count()) == ("c", 0)
    assert (forgotten.get("me/").status_code, current.get("me/").status_code) == (401, 200)


def test_the_audit_log_has_who_what_before_and_after(teams):
    member, path = teams["vision-member"], "namespaces/vision/jobs/"
    member.post(path, job())
    member.post(path, job())
    member.patch(f"{path}train/", {"metadata": {"labels": {"a": "b"}}})
    member.delete(f"{path}train/")
    teams.admin.patch("tenants/vision/", {"privileged": True})
    granted, *entries = teams.admin.results("audit/?limit=5")

    assert [(entry["username"], entry["action"], entry["name"], entry["outcome"]) for entry in entries] == [
        ("vision-member", "delete", "train", "done"),
        ("vision-member", "update", "train", "done"),
        ("vision-member", "create", "train", "refused"),
        ("vision-member", "create", "train", "done"),
    ]
    assert [entries[1][when]["metadata"].get("labels") for when in ("before", "after")] == [None, {"a": "b"}]
    assert (granted["before"]["privileged"], granted["after"]["privileged"]) == (False, True)


def test_the_first_administrator_signs_in_once_by_link_and_sets_a_password(transactional_db, client):
    link = first_administrator_link("http://testserver")
    assert client.get("/queues").url == "/accounts/login/?next=/queues"
    preview = Client(enforce_csrf_checks=True)
    assert [ask(link).status_code for ask in (preview.head, preview.get, preview.post)] == [200, 200, 403]
    assert preview.get("/api/v1/me/").status_code == 401
    assert client.post(link).url == "/"
    assert client.get("/api/v1/me/").json()["admin"] is True
    assert Client().get(link).status_code == 403

    assert client.get("/accounts/password/change/").url == "/accounts/password/set/"
    assert (
        client.post("/accounts/password/set/", {"password1": "1234", "password2": "1234"}).status_code == 200
    )
    assert (
        client.post("/accounts/password/set/", {"password1": PASSWORD, "password2": PASSWORD}).url
        == "/account"
    )
    assert client.get("/accounts/password/change/").status_code == 200
    assert first_administrator_link("") is None

    client.post("/accounts/logout/")
    assert client.get("/api/v1/me/").status_code == 401
    assert client.post("/accounts/login/", {"login": "admin", "password": PASSWORD}).url == "/"


def test_a_tenants_user_called_admin_is_not_promoted(transactional_db):
    ensure_user("admin")
    assert first_administrator_link("") is None
    assert not User.objects.get().is_superuser


def test_guessing_passwords_is_throttled(transactional_db, client):
    User.objects.create_user("member", password=PASSWORD)
    try:
        for guess in ["wrong"] * 5 + [PASSWORD]:
            page = client.post("/accounts/login/", {"login": "member", "password": guess})
        assert b"Too many failed login attempts" in page.content
        assert client.get("/api/v1/me/").status_code == 401
    finally:
        cache.clear()


@pytest.mark.parametrize("page", ["signup/", "password/reset/", "email/"])
def test_there_is_no_signing_up_and_no_e_mail(transactional_db, client, page):
    assert client.get(f"/accounts/{page}").status_code == 404


def test_a_browsers_change_needs_the_csrf_token(world):
    browser = Client(enforce_csrf_checks=True)
    browser.get("/accounts/login/")
    browser.force_login(ensure_user("admin", admin=True))
    request = {"path": "/api/v1/tenants/", "data": {"name": "a"}, "content_type": "application/json"}
    assert browser.post(**request).status_code == 403
    assert (
        browser.post(**request, headers={"X-CSRFToken": browser.cookies["csrftoken"].value}).status_code
        == 201
    )
