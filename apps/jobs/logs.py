"""A container's log, passed on as it arrives for as long as the caller may read it."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing

from django import db
from django.db import connection
from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request

from apps.common.database import off_loop
from apps.common.errors import Refused
from apps.common.formats import options_of
from apps.common.gateway import gateway
from apps.jobs.models import Job
from apps.jobs.pods import pod_of, pods_of
from apps.tenants.credentials import Credentials
from volcano_core.cluster.port import ClusterError, LogOptions
from volcano_core.objects.pod_reports import PodReport

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 5.0
MAX_STREAMS = 256  # For each user, in each web process: each holds connections to the API server and a node.
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}

_streams: Counter[str] = Counter()  # Changed only on the event loop.


class LogQuery(serializers.Serializer[None]):
    pod = serializers.CharField(
        default="", allow_blank=True, max_length=253, help_text="By default, the job's first."
    )
    container = serializers.CharField(
        default="", allow_blank=True, max_length=63, help_text="By default, the pod's first."
    )
    follow = serializers.BooleanField(default=False, help_text="Goes on until the container ends.")
    previous = serializers.BooleanField(default=False, help_text="The container's run before its restart.")
    tail = serializers.IntegerField(
        required=False, min_value=0, max_value=2**31 - 1, help_text="Starts this many lines from the end."
    )


def log_response(request: Request, row: Job) -> StreamingHttpResponse:
    asked, reader = options_of(request, LogQuery), request.user.get_username()
    if _streams[reader] >= MAX_STREAMS:
        raise Refused(429, "", f"you are reading {MAX_STREAMS} logs already; close some")
    connection.close()  # Or the stream would keep it from the pool.
    pod = _chosen_pod(row, asked["pod"])
    container = _chosen_container(pod, asked["container"])
    options = LogOptions(container, asked.get("tail"), asked["follow"], asked["previous"])
    chunks = gateway().cluster.logs(row.namespace, pod.metadata.name, options)
    try:
        gateway().wait_for(_next(chunks))
    except ClusterError as error:
        if error.status == 400:
            raise Refused(409, "container", str(error)) from None
        if error.status >= 500:  # Its message has the node's address.
            logger.warning("Cannot read the log of %s/%s: %s", row.namespace, pod.metadata.name, error)
            raise Refused(503, "pod", "its node does not answer") from None
        raise
    return StreamingHttpResponse(
        _while_allowed(chunks, Credentials.of(request.headers), row.namespace, reader),
        content_type="text/plain; charset=utf-8",
        headers=_HEADERS,
    )


def _chosen_pod(row: Job, name: str) -> PodReport:
    if row.deleted_at:
        raise Refused(404, "pod", "the job has been deleted; its history has the log of its first failure")
    pod = pod_of(row, name) if name else next(iter(pods_of(row)), None)
    if pod is None:
        raise (
            Refused(404, "pod", "is not one of the job's")
            if name
            else Refused(409, "pod", "the job has no pods now, and so no log")
        )
    if not pod.spec.node_name:
        raise Refused(409, "pod", f"{pod.metadata.name} is waiting for a node")
    return pod


def _chosen_container(pod: PodReport, name: str) -> str:
    names = pod.container_names
    if name and name not in names:
        raise Refused(400, "container", f"must be one of {', '.join(names)}")
    preferred = name or pod.metadata.annotations.get(_DEFAULT_CONTAINER, "")
    return preferred if preferred in names else names[0]


async def _next(chunks: AsyncGenerator[bytes, None]) -> bytes | None:
    return await anext(chunks, None)


async def _while_allowed(
    chunks: AsyncGenerator[bytes, None], credentials: Credentials, namespace: str, reader: str
) -> AsyncGenerator[bytes, None]:
    async with aclosing(chunks):
        barred = asyncio.create_task(_until_barred(credentials, namespace))
        reading = asyncio.create_task(_next(chunks))
        _streams[reader] += 1
        try:
            while True:
                await asyncio.wait([barred, reading], return_when=asyncio.FIRST_COMPLETED)
                if barred.done():
                    yield _cut_off(barred.result())
                    return
                if (chunk := reading.result()) is None:
                    return
                yield chunk
                reading = asyncio.create_task(_next(chunks))
        except ClusterError:
            yield _cut_off("the connection to the cluster was lost")
        finally:
            _streams[reader] -= 1
            barred.cancel()
            reading.cancel()
            await asyncio.gather(barred, reading, return_exceptions=True)


async def _until_barred(credentials: Credentials, namespace: str) -> str:
    while True:
        await asyncio.sleep(RECHECK_SECONDS)
        try:
            access = await off_loop(credentials.access)()
        except db.Error:
            return "your access cannot be checked"
        if not (access and access.sees(namespace)):
            return "your access has ended"


def _cut_off(why: str) -> bytes:
    return f"\n[volcano-web: the log stops here, because {why}]\n".encode()
