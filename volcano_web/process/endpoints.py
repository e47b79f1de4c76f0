"""What every process serves, with or without Django: probes, metrics and the scheduler's Insight."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Iterator, Mapping
from copy import copy
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from prometheus_client import REGISTRY, Metric, generate_latest
from prometheus_client.registry import Collector

from apps.scheduling.insight import ASK_PATH, EXPLAIN_PATH, REPORT_PATH, insight_token
from volcano_core.objects.questions import AnyQuestion
from volcano_core.runtime.backlogs import Backlogs
from volcano_core.runtime.insight import Insight
from volcano_web import environment

Scope = Mapping[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Any, Receive, Send], Awaitable[None]]

MAX_BODY_BYTES = 1_500_000  # About what etcd stores of one object.
_BODY_LIMITS = {"/api/v1/jobs/batch/": 3 * 1024 * 1024, "/api/v1/simulations/": 25 * 1024 * 1024}
_TEXT = "text/plain; charset=utf-8"
_JSON = "application/json"


class Endpoints:
    """The ASGI application. Other paths go to `web` once that has been loaded."""

    def __init__(self, *, serves_web: bool) -> None:
        self.serves_web = serves_web
        self.ready = False
        self.scheduler: Insight | None = None
        self.collectors: list[Collector] = [REGISTRY, Backlogs()]
        self.web: Application | None = None
        self.is_administrator: Callable[[str], Awaitable[bool]] | None = None  # Judges an API token.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if scope["type"] != "http":
            await (self.web(scope, receive, send) if self.web else send({"type": "websocket.close"}))
        elif path == "/healthz" or (path == "/readyz" and self.ready):
            await _answer(send, 200, b"ok\n", _TEXT)
        elif path == "/readyz":
            await _answer(send, 503, b"starting\n", _TEXT)
        elif path == "/metrics":
            metrics = _Metrics(self.collectors, name_jobs=await self._may_name_jobs(_bearer(scope)))
            text = await asyncio.to_thread(generate_latest, metrics)
            await _answer(send, 200, text, "text/plain; version=0.0.4; charset=utf-8")
        elif path in (REPORT_PATH, EXPLAIN_PATH, ASK_PATH) and self.scheduler:
            await _serve_insight(self.scheduler, scope, receive, send)
        elif self.web:
            await _with_body_limit(self.web, scope, receive, send)
        elif self.serves_web:
            await _refuse(send, 503, "Volcano Web is starting, or waiting for its database.")
        else:
            await _refuse(send, 404, "This process does not run the web component.")

    async def _may_name_jobs(self, token: str) -> bool:
        if not token:
            return False
        if _same(token, environment.setting("METRICS_TOKEN")):
            return True
        return self.is_administrator is not None and await self.is_administrator(token)


class _Metrics(Collector):
    def __init__(self, collectors: list[Collector], *, name_jobs: bool) -> None:
        self._collectors = collectors
        self._name_jobs = name_jobs

    def collect(self) -> Iterator[Metric]:
        for collector in self._collectors:
            for metric in map(copy, collector.collect()):
                if not self._name_jobs:
                    metric.samples = [sample for sample in metric.samples if not _is_private(sample.labels)]
                yield metric


def _is_private(labels: Mapping[str, str]) -> bool:
    """Whether the series names a job, a pod or a namespace, as a NamespaceQueue's id does."""
    return any(
        label.startswith(("job_", "pod"))
        or "namespace" in label
        or (label.startswith("queue") and "/" in value)
        for label, value in labels.items()
    )


async def _serve_insight(scheduler: Insight, scope: Scope, receive: Receive, send: Send) -> None:
    if not _same(_bearer(scope), insight_token(environment.secret_key())):
        await _refuse(send, 401, "The caller has another secret key than this scheduler.")
    elif scope["path"] == REPORT_PATH:
        await _answer(send, 200, msgspec.json.encode(await scheduler.report()), _JSON)
    elif scope["path"] == ASK_PATH:
        try:
            question = msgspec.json.decode(await _body(receive), type=AnyQuestion)
        except msgspec.DecodeError as error:  # Such as from a newer release, during an upgrade.
            await _refuse(send, 400, str(error))
        else:
            await _answer(send, 200, msgspec.json.encode(await scheduler.ask(question)), _JSON)
    else:
        query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
        explanation = await scheduler.explain(query.get("namespace", ""), query.get("group", ""))
        await _answer(send, 200, msgspec.json.encode(explanation), _JSON)


async def _body(receive: Receive) -> bytes:
    messages = [await receive()]
    while messages[-1].get("more_body"):
        messages.append(await receive())
    return b"".join(message.get("body", b"") for message in messages)


async def _with_body_limit(web: Application, scope: Scope, receive: Receive, send: Send) -> None:
    """Django would spool a body of any size to disk before it looks at the credentials."""
    received, limit = 0, _BODY_LIMITS.get(scope["path"], MAX_BODY_BYTES)

    async def receive_within_limit() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received <= limit:
            return message
        await _refuse(send, 413, f"The body is larger than {limit:,} bytes.")
        return {"type": "http.disconnect"}

    await web(scope, receive_within_limit, send)


def _bearer(scope: Scope) -> str:
    scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
    return str(token.strip()) if scheme.lower() == "bearer" else ""


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


async def _refuse(send: Send, status: int, message: str) -> None:
    await _answer(send, status, msgspec.json.encode({"message": message, "errors": []}), _JSON)


async def _answer(send: Send, status: int, body: bytes, content_type: str) -> None:
    headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
