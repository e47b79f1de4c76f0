"""HTTP to the API server: bytes in, bytes out, and every failure a ClusterError."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec
from multidict import CIMultiDict
from yarl import URL

from volcano_core.cluster.credentials import Access, Credentials
from volcano_core.cluster.port import ClusterError, sender

JSON = "application/json"

_CONNECT_SECONDS = 10.0
_THROTTLE_PATIENCE_SECONDS = 3.0  # Longer waits are the caller's.
_QUIET_SECONDS, _QUIET_SPELLS = 0.04, 5  # Several, since a busy loop can end one before it has read anything.
_MAX_RETRY_AFTER_SECONDS = 60.0
_NO_ANSWER = (aiohttp.ClientError, OSError)  # Time-outs are OSErrors.


class _Cause(msgspec.Struct):
    field: str = ""
    message: str = ""


class _Details(msgspec.Struct):
    causes: list[_Cause] = []


class _Status(msgspec.Struct):
    code: int = 500
    reason: str = ""
    message: str = ""
    details: _Details | None = None


def refusal(body: bytes, code: int = 0, retry_after: float = 0.0) -> ClusterError:
    """Reads a Status object, or whatever a proxy sent in its place."""
    try:
        status = msgspec.json.decode(body, type=_Status)
    except msgspec.DecodeError:
        status = _Status(message=body[:200].decode(errors="replace").strip())
    code = code or status.code
    phrase = next((known.phrase for known in HTTPStatus if known == code), "Unknown")
    causes = [(cause.field, cause.message) for cause in status.details.causes] if status.details else []
    return ClusterError(
        code, status.reason or phrase.replace(" ", ""), status.message or phrase, causes, retry_after
    )


class _Connector(aiohttp.TCPConnector):
    """The last step before each attempt at a request, after every wait."""

    async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*arguments, **options)
        if (leadership := sender.get()) and not leadership.held:
            connection.release()
            raise ClusterError(0, "NotSent", "its sender's Lease ran out while it waited")
        return connection


class Transport:
    """A pool of connections. It gives up on a server that has been silent for `silence_seconds`."""

    def __init__(self, credentials: Credentials, silence_seconds: float | None, connections: int = 0) -> None:
        self._credentials = credentials
        self._timeout = aiohttp.ClientTimeout(
            connect=None, sock_connect=_CONNECT_SECONDS, sock_read=silence_seconds
        )
        self._connections = connections
        self._session: aiohttp.ClientSession | None = None
        self._headers: dict[str, CIMultiDict[str]] = {}  # By content type, for `_headers_for`.
        self._headers_for: Access | None = None
        self._closed = False

    async def request(self, method: str, path: str, body: bytes | None = None, type: str = JSON) -> bytes:
        try:
            return await (await self._open(method, path, body, type)).read()
        except _NO_ANSWER as error:
            raise _no_answer(error) from error

    async def lines(self, path: str, *, until_quiet: bool = False) -> AsyncGenerator[bytes, None]:
        """As many whole lines at a time as have arrived."""
        try:
            async with await self._open("GET", path, None, JSON) as response:
                body, partial = response.content, b""
                while chunk := await (_unless_quiet(body) if until_quiet and not partial else body.readany()):
                    whole, _, partial = (partial + chunk).rpartition(b"\n")
                    if whole:
                        yield whole
        except _NO_ANSWER as error:
            raise _no_answer(error) from error

    async def chunks(self, path: str) -> AsyncGenerator[bytes, None]:
        """An empty one once the server has accepted the request, then whatever has arrived."""
        try:
            async with await self._open("GET", path, None, JSON) as response:
                yield b""
                while chunk := await response.content.readany():
                    yield chunk
        except _NO_ANSWER as error:
            raise _no_answer(error) from error

    async def close(self) -> None:
        self._closed = True
        if self._session:
            await self._session.close()

    async def _open(self, method: str, path: str, body: bytes | None, type: str) -> aiohttp.ClientResponse:
        access = self._credentials.current() or await self._credentials.reload()
        patience = _THROTTLE_PATIENCE_SECONDS
        reloaded = False
        while True:
            if self._closed:
                raise ClusterError(0, "Closed", "the connection to the cluster has been closed")
            response = await (self._session or self._connect()).request(
                method,
                URL(access.server + path, encoded=True),
                data=body,
                headers=self._headers_of(access, type),
                ssl=access.tls,
                server_hostname=access.tls_server_name,
                proxy=access.proxy,
                allow_redirects=False,
            )
            if response.status < 300:
                return response
            error = refusal(await response.read(), response.status, _retry_after(response))
            if error.status == 401 and not reloaded:
                access, reloaded = await self._credentials.reload(), True
            elif error.status == 429 and (pause := error.retry_after or 1.0) <= patience:
                patience -= pause
                await asyncio.sleep(pause)
            else:
                raise error

    def _connect(self) -> aiohttp.ClientSession:
        self._session = aiohttp.ClientSession(
            connector=_Connector(limit=self._connections, keepalive_timeout=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=self._timeout,
            read_bufsize=2**20,
        )
        return self._session

    def _headers_of(self, access: Access, type: str) -> CIMultiDict[str]:
        if access is not self._headers_for:
            self._headers, self._headers_for = {}, access
        if type not in self._headers:
            # Compression would cost the API server more than it saves.
            headers = {"Accept": JSON, "Accept-Encoding": "identity", "User-Agent": "volcano-web"}
            if access.authorization:
                headers["Authorization"] = access.authorization
            self._headers[type] = CIMultiDict(headers | {"Content-Type": type})
        return self._headers[type]


async def _unless_quiet(body: aiohttp.StreamReader) -> bytes:
    for _ in range(_QUIET_SPELLS):
        with suppress(TimeoutError):
            async with asyncio.timeout(_QUIET_SECONDS):
                return await body.readany()
    return b""


def _retry_after(response: aiohttp.ClientResponse) -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(float(seconds), _MAX_RETRY_AFTER_SECONDS) if seconds.isdecimal() else 0.0


def _no_answer(error: Exception) -> ClusterError:
    return ClusterError(0, "NoAnswer", f"no answer from the API server: {str(error) or type(error).__name__}")
