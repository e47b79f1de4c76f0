"""No tenant can read or change another's data, through any route or the socket.

A new route needs a row in `test_permissions.ROUTES`, from which the attempts here are derived. If it serves a
new kind of data, add some of vision's to the fixture `rivals`.
"""

import json
import re
import time
from urllib.parse import urlencode

import pytest
from django.apps import apps
from django.urls import URLResolver, get_resolver, resolve
from drf_spectacular.generators import SchemaGenerator

from apps.common import hints
from apps.common.read_model import MirroredObject
from apps.jobs.models import Job
from apps.reports import ledger
from apps.reports.runs import Run
from tests.web.manifests import job, queue
from tests.web.sockets import open_socket, receive_until
from tests.web.test_permissions import JOB, MAKERS, ROUTES, busy  # noqa: F401
from tests.web.test_queues import report
from volcano_core.cluster.port import EVERYTHING
from volcano_core.objects import kinds
from volcano_core.objects.previews import Effect, MovedJob, MovedShare

# All that is vision's has one of these in its name or its content.
SECRET = re.compile(r"vision|training|secret-\w+|\"secret\"|classified")
# What names vision's things, for every parameter of every route.
PROBES = ("vision", "training", "secret", "vision-member", "vision/secret-queue")
# They show an administrator nothing of a tenant's either.
IMPERSONAL = {
    "me/",
    "overview/",
    "policies/",
    "tokens/",
    "notifications/email/",
    "notifications/subscriptions/",
}
# Outside the API. They hold no tenant's data; test_tenants, test_users and test_oidc walk them.
PAGES = re.compile(r"accounts/.*|api/v1/(schema|docs)/|\^api/|\^\(\?!static/.*")
SOCKET_MESSAGES = {"quotas", "overview", "fairShares", "changed"}


@pytest.fixture
def rivals(busy):  # noqa: F811
    admin, now = busy.admin, int(time.time())
    busy.scheduler.current_report = report()
    moved = [MovedJob("vision", "secret-job", True, "training", 1, {}, True, "classified")]
    busy.scheduler.effect = Effect(moved, moved, [MovedShare("vision/secret-queue", None, None)])
    for path, manifest in MAKERS.items():
        assert busy["vision-member"].post(path, manifest).status_code == 201
    busy["vision-member"].patch(JOB, {"metadata": {"labels": {"level": "classified"}}})
    target = {"name": "chat", "url": "json://127.0.0.1:9/classified", "tenants": ["vision"]}
    assert admin.post("notifications/targets/", target).status_code == 201
    subscription = {"tenant": "vision", "events": ["end"], "target": "chat"}
    busy.subscription = busy["vision-member"].post("notifications/subscriptions/", subscription).json()["id"]
    use = {"namespace": "vision", "queue": "training", "submitter": "vision-member", "gpus": 1}
    ledger.record(
        [Run(uid="secret-pod", started=now - 7200, ended=now - 3600, gpu_model="classified", **use)]
    )
    busy.stop_projector()
    return busy


def attempts(world):
    """Each row as it stands, moved into the outsider's own namespace or tenant, and with each parameter."""
    operations = SchemaGenerator().get_schema(public=True)["paths"]
    uid = Job.objects.get().uid
    for method, path, body, _ in ROUTES:
        moved = re.sub("^(namespaces|tenants)/vision/(?=.)", r"\1/speech/", path)
        for address in dict.fromkeys((path, moved)):
            yield method, address, body
        bare = moved.partition("?")[0]
        for template, methods in operations.items():
            if method == "GET" and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), f"/api/v1/{bare}"):
                for parameter in methods.get("get", {}).get("parameters", ()):
                    if parameter["in"] == "query":
                        shape = parameter["schema"]
                        values = shape.get("enum") or (PROBES if shape.get("type") != "integer" else ())
                        for value in [uid] if parameter["name"] == "uid" else values:
                            joint = "&" if "?" in moved else "?"
                            yield method, f"{moved}{joint}{urlencode({parameter['name']: value})}", None

    # Requests that name their subject in the body, or by an id.
    theirs = job("planted", "shared") | {"metadata": {"name": "planted", "namespace": "vision"}}
    for verb in ("suspend", "delete"):
        named = [
            {"namespace": namespace, "name": "secret-job", "uid": uid} for namespace in ("vision", "speech")
        ]
        yield "POST", "jobs/commands/", {"command": verb, "jobs": named}
    yield "POST", "jobs/batch/", [theirs]
    yield "POST", "jobs/batch/?namespace=speech", [theirs]
    yield "POST", "namespaces/speech/jobs/", theirs
    own_queue = queue("secret-queue", "NamespaceQueue", parent="cluster/pool", capability={"cpu": 1})
    yield (
        "POST",
        "queue-tree/import/",
        own_queue | {"metadata": {"name": "secret-queue", "namespace": "vision"}},
    )
    for namespace in ("vision", "speech"):
        yield "POST", "queue-tree/preview/", own_queue | {"metadata": {"name": "new", "namespace": namespace}}
    yield "POST", "notifications/subscriptions/", {"tenant": "speech", "events": ["end"], "target": "chat"}
    yield "DELETE", f"notifications/subscriptions/{world.subscription}/", None
    yield "DELETE", f"tokens/{world['vision-member'].results('tokens/')[0]['id']}/", None


def holdings(world):
    """Every row and object, and apart from them those that are vision's."""
    every_kind = [kind for kind in vars(kinds).values() if isinstance(kind, kinds.Kind)]
    objects = {raw for kind in every_kind for raw in world.run(world.cluster.find(kind, EVERYTHING))}
    rows = [(model, row) for model in apps.get_models() for row in model.objects.values()]
    vision = apps.get_model("tenants.Tenant").objects.get(name="vision").pk
    theirs = {raw for raw in objects if json.loads(raw)["metadata"].get("namespace") == "vision"} | {
        str(each)
        for each in rows
        if each[1].get("namespace") == "vision" or each[1].get("tenant_id") == vision
    }
    return objects | set(map(str, rows)), theirs


def text_of(reply):
    return b"".join(reply).decode()


def test_no_request_reads_or_changes_another_tenants_data(rivals):
    outsider, planned = rivals["speech-manager"], list(attempts(rivals))
    everything, theirs = holdings(rivals)
    for method, path, body in planned:
        reply = outsider.request(method, path, body)
        told = {word for word in SECRET.findall(text_of(reply)) if word.strip('"') not in f"{path} {body}"}
        assert (method, path, told, reply.status_code < 500) == (method, path, set(), True)
        if method == "GET" and "?" in path and reply.status_code == 200 and path.startswith("jobs/"):
            assert "vision" not in text_of(reply)  # Not even what the request has named.
        if method == "POST" and reply.status_code == 201 and "speech/" in path:
            name = reply.json().get("username") or reply.json()["metadata"]["name"]
            assert outsider.delete(f"{path}{name}/").status_code == 204
            Job.objects.filter(namespace="speech").delete()
    everything_after, theirs_after = holdings(rivals)
    assert (everything - everything_after, theirs_after - theirs) == (set(), set())


def test_each_list_has_something_to_hide(rivals):
    """Or the test above would pass for want of data."""
    lists = [path for method, path, _, expected in ROUTES if method == "GET" and expected[0] == 200]
    replies = {
        path: [text_of(rivals[user].get(path)) for user in ("admin", "speech-manager")] for path in lists
    }
    assert [path for path in lists if path not in IMPERSONAL and len(set(replies[path])) == 1] == []


def test_every_route_has_a_row():
    """From the URL configuration, so that a route which the schema leaves out is found too."""

    def routes(patterns, prefix=""):
        for each in patterns:
            if isinstance(each, URLResolver):
                yield from routes(each.url_patterns, prefix + str(each.pattern))
            elif not PAGES.fullmatch(route := prefix + str(each.pattern)):
                for method in getattr(each.callback, "actions", {"get": ""}).keys() - {"head"}:
                    yield route, method, each.callback

    walked = {
        (method.lower(), resolve(f"/api/v1/{path.partition('?')[0]}").func) for method, path, *_ in ROUTES
    }
    assert [
        (route, method)
        for route, method, view in routes(get_resolver().url_patterns)
        if (method, view) not in walked
    ] == []


def test_the_socket_tells_nothing_of_another_tenant(rivals):
    url = rivals.serve()
    topics = {model.topic for model in apps.get_models() if issubclass(model, MirroredObject)}
    with (
        open_socket(url, rivals.admin.token) as everything,
        open_socket(url, rivals["speech-manager"].token) as other,
    ):
        seen, overheard = receive_until(everything, "fairShares"), receive_until(other, "fairShares")
        rivals.scheduler.current_report = report(used=5)
        for topic in topics:
            hints.publish(topic, ["vision"])
        hints.publish("last", ["speech"])
        seen += receive_until(everything, "changed", lambda message: "last" in message["topics"])
        overheard += receive_until(other, "changed", lambda message: "last" in message["topics"])

    def hinted(messages):
        return {topic for message in messages for topic in message.get("topics", ())} & topics

    assert {message["type"] for message in seen} == SOCKET_MESSAGES
    assert (bool(SECRET.search(json.dumps(seen))), hinted(seen)) == (True, topics)
    assert (SECRET.findall(json.dumps(overheard)), hinted(overheard)) == ([], set())
    assert [message["jobs"] for message in overheard if message["type"] == "overview"] == [{}]
