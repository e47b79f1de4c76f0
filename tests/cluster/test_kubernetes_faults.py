"""The Kubernetes adapter against a scripted server on loopback."""

import asyncio
import json
import sys
from contextlib import aclosing

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from prometheus_client import REGISTRY

from tests.support.cluster import eventually, names, refused, take
from volcano_core.cluster import credentials
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import Scope
from volcano_core.objects.kinds import CONFIG_MAP, JOB
from volcano_core.objects.writes import Bind, Patch

BIND = Bind("team", "pod", "uid", "node")


def thing(name, version):
    return {"metadata": {"name": name, "resourceVersion": str(version)}}


def reply(body, status=200, **headers):
    async def respond(request):
        text = body if isinstance(body, str) else json.dumps(body)
        return web.Response(text=text, status=status, headers=headers)

    return respond


def page(version, *items, more=""):
    return reply({"metadata": {"resourceVersion": str(version), "continue": more}, "items": items})


def failure(code, message="no", **headers):
    return reply({"kind": "Status", "code": code, "message": message}, code, **headers)


def line(type, object):
    return json.dumps({"type": type, "object": object}).encode() + b"\n"


def stream(*chunks, then="end"):
    async def respond(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.02)
        if then == "drop":
            request.transport.close()
        elif then == "stall":
            await asyncio.Event().wait()
        return response

    return respond


class Script:
    """Answers each request with the next of `replies`, and stalls when they run out."""

    def __init__(self, folder):
        self.folder = folder
        self.replies = []
        self.requests = []

    async def handle(self, request):
        await request.read()
        self.requests.append(request)
        return await (self.replies.pop(0) if self.replies else stream(then="stall"))(request)

    def connect(self, *replies, user=None, **cluster):
        self.replies += replies
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": {"server": self.url, **cluster}}],
            "users": [{"name": "u", "user": user or {"token": "secret"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        self.cluster = KubernetesCluster(self.folder / "kubeconfig", watch_seconds=1)
        return self.cluster

    def sent(self, header):
        return [request.headers.get(header) for request in self.requests]


@pytest.fixture
async def server(tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_MIN_RELOAD_SECONDS", 0)
    script = Script(tmp_path)
    async with RawTestServer(script.handle) as started:
        script.url = f"http://127.0.0.1:{started.port}"
        yield script
        await script.cluster.close()


A = page(1, thing("a", 1))
B = line("ADDED", thing("b", 2))
C = stream(line("ADDED", thing("c", 10)), then="stall")
RELISTED = page(9, thing("z", 9))
DEEP = b'{"metadata":{"name":"b","resourceVersion":"2"},"text":"]\\"[","deep":%b}' % (
    b"[" * 5000 + b"]" * 5000
)

# What the server does; what the watch then tells; the version each request asked for (None for a list).
WATCHES = {
    "a clean end": ([A, stream(B), C], [["a"], "b", "c"], [None, "1", "2"]),
    "a line in pieces": ([A, stream(B[:9], B[9:30], B[30:]), C], [["a"], "b", "c"], [None, "1", "2"]),
    "a drop within a line": ([A, stream(B, B[:20], then="drop"), C], [["a"], "b", "c"], [None, "1", "2"]),
    "a silent stall": ([A, stream(B, then="stall"), C], [["a"], "b", "c"], [None, "1", "2"]),
    "a bookmark": ([A, stream(line("BOOKMARK", thing("", 7))), C], [["a"], "c"], [None, "1", "7"]),
    "an outage": ([failure(503), A, failure(500), C], [["a"], "c"], [None, None, "1", "1"]),
    "a missing permission": ([failure(403), A, C], [["a"], "c"], [None, None, "1"]),
    "410 as an event": (
        [A, stream(B + line("ERROR", {"code": 410})), RELISTED, C],
        [["a"], "b", ["z"], "c"],
        [None, "1", None, "9"],
    ),
    "410 as a status": ([A, failure(410), RELISTED, C], [["a"], ["z"], "c"], [None, "1", None, "9"]),
    "a server restored from a backup": (
        [A, failure(504, "Timeout: Too large resource version: 1"), RELISTED, C],
        [["a"], ["z"], "c"],
        [None, "1", None, "9"],
    ),
    "garbage": ([A, stream(b"<html>\n"), RELISTED, C], [["a"], ["z"], "c"], [None, "1", None, "9"]),
    "a kind served late": ([failure(404), failure(404), A, C], [[], ["a"], "c"], [None, None, None, "1"]),
    "a kind withdrawn": ([A, failure(404), failure(404)], [["a"], []], [None, "1", None]),
    "an object nested too deeply": (
        [A, stream(b'{"type":"ADDED","object":%b}\n' % DEEP), C],
        [["a"], "b", "c"],
        [None, "1", "2"],
    ),
}


@pytest.mark.parametrize(("replies", "told", "versions"), WATCHES.values(), ids=WATCHES.keys())
async def test_a_watch_outlasts(server, replies, told, versions):
    async with aclosing(server.connect(*replies).watch(CONFIG_MAP)) as watch:
        assert await take(watch, len(told)) == told
    assert [request.query.get("resourceVersion") for request in server.requests] == versions


@pytest.mark.parametrize(
    ("faults", "count"),
    [([failure(403), failure(410)], 1), ([stream(b"<html>\n")], 1), ([stream(), failure(410)], 0)],
    ids=["forbidden", "garbled", "ended and expired"],
)
async def test_a_watch_that_fails_is_counted(server, faults, count):
    def failures():
        return REGISTRY.get_sample_value("volcano_web_watch_failures_total", {"kind": "ConfigMap"}) or 0

    before = failures()
    async with aclosing(server.connect(A, *faults, RELISTED).watch(CONFIG_MAP)) as watch:
        await take(watch, 2)
    assert failures() - before == count


async def test_a_list_whose_pages_expire_is_taken_in_one_piece(server):
    first = page(1, thing("gone", 1), more="a+b=")
    cluster = server.connect(first, failure(410), page(2, thing("a", 1), thing("b", 2)))
    assert names(await cluster.find(CONFIG_MAP)) == ["a", "b"]
    queries = [dict(request.query) for request in server.requests]
    assert queries == [{"limit": "1000"}, {"limit": "1000", "continue": "a+b="}, {}]


async def test_a_page_is_asked_for_as_soon_as_the_one_before_names_it(server):
    head = b'{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"1","continue":"next"}'
    cluster = server.connect(page(1, more="second"), stream(head, then="stall"), page(1, thing("b", 1)))
    finding = asyncio.create_task(cluster.find(CONFIG_MAP))
    await eventually(lambda: len(server.requests) == 3)
    finding.cancel()
    assert server.requests[2].query["continue"] == "next"


async def test_a_list_in_parts_that_breaks_off_starts_afresh(server):
    first = page(1, thing("a", 1), more="next")
    cluster = server.connect(first, failure(503), first, page(1, thing("b", 1)))
    async with aclosing(cluster.watch(CONFIG_MAP, Scope(in_pages=True))) as watch:
        parts = [await anext(watch) for _ in range(3)]
    assert [(names(part.objects), part.first, part.last) for part in parts] == [
        (["a"], True, False),
        (["a"], True, False),
        (["b"], False, True),
    ]


async def test_only_a_long_first_list_is_read_from_the_cache(server):
    about = {"resourceVersion": "9", "continue": "next", "remainingItemCount": 50_000}
    long = reply(json.dumps({"metadata": about, "items": [thing("a", 7), thing("b", 3)]}))
    cluster = server.connect(long, page(8, thing("a", 7)), failure(410), long, page(9, thing("c", 1)))
    async with aclosing(cluster.watch(CONFIG_MAP)) as watch:
        assert await take(watch, 2) == [["a"], ["a", "b", "c"]]
    asked = [
        (each.query.get("resourceVersion"), each.query.get("resourceVersionMatch"))
        for each in server.requests
    ]
    assert asked == [(None, None), ("7", "NotOlderThan"), ("8", None), (None, None), (None, None)]


async def test_brief_throttling_is_waited_out(server):
    cluster = server.connect(failure(429, **{"Retry-After": "1"}), reply("bound"))
    assert await cluster.apply(BIND) == b"bound"


async def test_long_throttling_is_left_to_the_caller(server):
    error = await refused(server.connect(failure(429, **{"Retry-After": "8"})).apply(BIND))
    assert (error.status, error.retry_after, error.transient, len(server.requests)) == (429, 8, True, 1)


FAILURES = {
    "a proxy's page": (reply("<h1>down</h1>", 502), 502, "BadGateway"),
    "a reply cut short": (stream(b"{", then="drop"), 0, "NoAnswer"),
    "a redirect": (reply("", 307, Location="/elsewhere"), 307, "TemporaryRedirect"),
}


@pytest.mark.parametrize(("answer", "status", "reason"), FAILURES.values(), ids=FAILURES.keys())
async def test_a_failed_write_is_not_sent_again(server, answer, status, reason):
    error = await refused(server.connect(answer).apply(BIND))
    assert (error.status, error.reason, len(server.requests)) == (status, reason, 1)


async def test_a_status_patch_with_a_uid_outlasts_a_change_in_between(server):
    def job(version):
        return reply({"metadata": {"uid": "u", "resourceVersion": version}})

    cluster = server.connect(job("1"), failure(409), job("2"), reply("patched"))
    assert await cluster.apply(Patch(JOB, "team", "a", {"metadata": {"uid": "u"}}, status=True)) == b"patched"
    assert await server.requests[-1].json() == {"metadata": {"uid": "u", "resourceVersion": "2"}}


async def test_names_are_quoted_below_the_servers_own_path(server):
    await server.connect(reply("{}"), server=f"{server.url}/prefix").get(CONFIG_MAP, "team", "a b?c#é")
    assert server.requests[0].raw_path == "/prefix/api/v1/namespaces/team/configmaps/a%20b%3Fc%23%C3%A9"


async def test_the_kubeconfigs_proxy_is_used(server):
    behind = f"{server.url}/behind"
    await server.connect(reply("{}"), server=behind, **{"proxy-url": server.url}).apply(BIND)
    assert server.requests[0].raw_path.startswith(behind)  # Only a proxy is sent the whole URL.


async def test_a_rotated_token_file_is_read_after_a_401(server, tmp_path):
    (tmp_path / "token").write_text("old\n")
    cluster = server.connect(reply("{}"), failure(401), reply("{}"), user={"tokenFile": "token"})
    await cluster.apply(BIND)
    (tmp_path / "token").write_text("new\n")
    await cluster.apply(BIND)
    assert server.sent("Authorization") == ["Bearer old", "Bearer old", "Bearer new"]


async def test_a_lasting_401_is_reported(server):
    assert (await refused(server.connect(failure(401), failure(401)).apply(BIND))).status == 401


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}


def token_plugin(expiry):
    return plugin(
        "import json, uuid; print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1', 'kind': "
        f"'ExecCredential', 'status': {{'token': str(uuid.uuid4()), 'expirationTimestamp': '{expiry}'}}}}))"
    )


async def test_a_plugins_token_is_kept_while_it_is_good(server):
    cluster = server.connect(*[reply("{}")] * 3, user=token_plugin("2999-01-01T00:00:00Z"))
    await asyncio.gather(cluster.apply(BIND), cluster.apply(BIND))
    await cluster.apply(BIND)
    (token,) = set(server.sent("Authorization"))
    assert token.startswith("Bearer ")


async def test_a_plugins_token_is_renewed_when_it_expires(server):
    cluster = server.connect(*[reply("{}")] * 2000, user=token_plugin("2001-01-01T00:00:00Z"))

    async def renewed():
        await cluster.apply(BIND)
        return len(set(server.sent("Authorization"))) > 1

    assert await eventually(renewed)


UNUSABLE = {
    "a failing plugin": (plugin("raise SystemExit(1)"), "gave no credentials"),
    "a missing token file": ({"tokenFile": "absent"}, "absent"),
    "impersonation": ({"token": "secret", "as": "viewer"}, "impersonation"),
}


@pytest.mark.parametrize(("user", "problem"), UNUSABLE.values(), ids=UNUSABLE.keys())
async def test_nothing_is_sent_with_unusable_credentials(server, user, problem):
    error = await refused(server.connect(user=user).apply(BIND))
    assert problem in str(error)
    assert server.requests == []
