"""The HTTPS side of the webhooks."""

import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import msgspec
from aiohttp import web

from volcano_core.admission.webhooks.catalogue import WEBHOOKS, Webhook
from volcano_core.admission.webhooks.review import read_request
from volcano_core.cluster.envelopes import shallow
from volcano_core.runtime.webhooks.reviewer import Reviewer

MAX_BODY_BYTES = 3 * 2**20


@asynccontextmanager
async def serving_webhooks(
    reviewer: Reviewer, listener: socket.socket, tls: ssl.SSLContext
) -> AsyncIterator[None]:
    application = web.Application(client_max_size=MAX_BODY_BYTES)
    for path, webhook in WEBHOOKS.items():
        application.router.add_post(path, partial(_handle, reviewer, webhook))
    # Longer than the API server keeps an idle connection, so that it never writes to one that is closing.
    runner = web.AppRunner(
        application, access_log=None, keepalive_timeout=120, shutdown_timeout=3, auto_decompress=False
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=tls, backlog=1024).start()
        yield
    finally:
        await runner.cleanup()


async def _handle(reviewer: Reviewer, webhook: Webhook, http: web.Request) -> web.Response:
    body = await http.read()
    if shallow(body) != body:
        raise web.HTTPBadRequest(text="the object is nested too deeply")
    try:
        request = read_request(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise web.HTTPBadRequest(text=f"not an AdmissionReview of admission.k8s.io/v1: {error}") from None
    if not webhook.reviews(request):
        raise web.HTTPBadRequest(
            text=f"this path reviews {', '.join(webhook.operations)} of a {webhook.kind.name}"
        )
    return web.Response(body=await reviewer.review(webhook, request), content_type="application/json")
