"""A stand-in for the network between each process and the API server, which can be made to misbehave."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from typing import NamedTuple

import aiohttp
from aiohttp import web
from yarl import URL


class Call(NamedTuple):
    caller: str
    method: str
    path: str
    watches: bool = False

    @property
    def is_write(self):
        return self.method != "GET" and "/leases" not in self.path

    def binds(self, job):
        return self.path.endswith("/binding") and f"/pods/{job}-" in self.path


class Mishap(Enum):
    THROTTLED = auto()
    NEVER_ARRIVES = auto()
    APPLIED_BUT_TIMED_OUT = auto()
    APPLIED_BUT_CUT_OFF = auto()


class _Stream:
    def __init__(self, call, response):
        self.call, self.response = call, response
        self.silent = False


def _status(code, reason):
    return {"kind": "Status", "code": code, "reason": reason, "message": reason}


class Proxy:
    """`meddle` is asked about each call, and gives a Mishap or None. A caller's token is its name."""

    def __init__(self, plane):
        self._plane = plane
        self._streams = set()
        self.meddle = lambda call: None
        self.calls = []  # Each with its mishap.

    @asynccontextmanager
    async def serving(self):
        self._loop = asyncio.get_running_loop()
        trust = ssl.create_default_context(cafile=self._plane.certificate)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trust),
            timeout=aiohttp.ClientTimeout(),
            headers={"Authorization": f"Bearer {self._plane.token}", "Accept-Encoding": "identity"},
        ) as self._session:
            runner = web.ServerRunner(
                web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1
            )
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            try:
                yield
            finally:
                await runner.cleanup()

    def kubeconfig(self, caller):
        config = json.loads(self._plane.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": self.url}
        config["users"][0]["user"] = {"token": caller}
        path = self._plane.folder / f"{caller}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def silence_watches(self, chosen=lambda call: True):
        """Those that are open stay so, and carry nothing more."""
        for stream in list(self._streams):
            stream.silent = stream.silent or chosen(stream.call)

    def writes(self, caller, since):
        return [call for call, _ in self.calls[since:] if call.caller == caller and call.is_write]

    def expire_watches(self):
        async def expire():
            error = json.dumps({"type": "ERROR", "object": _status(410, "Expired")}).encode()
            for stream in list(self._streams):
                stream.silent = True
                with suppress(OSError):
                    await stream.response.write(error + b"\n")

        asyncio.run_coroutine_threadsafe(expire(), self._loop).result()

    async def _handle(self, request):
        caller = request.headers["Authorization"].removeprefix("Bearer ")
        call = Call(caller, request.method, request.path, "watch" in request.query)
        body, mishap = await request.read(), self.meddle(call)
        self.calls.append((call, mishap))
        if mishap is Mishap.THROTTLED:
            return web.json_response(
                _status(429, "TooManyRequests"), status=429, headers={"Retry-After": "1"}
            )
        if mishap is Mishap.NEVER_ARRIVES:
            await asyncio.Event().wait()
        url = URL(self._plane.url + request.raw_path, encoded=True)
        with suppress(aiohttp.ClientError, OSError):
            headers = {"Content-Type": request.content_type}
            async with self._session.request(call.method, url, data=body, headers=headers) as upstream:
                if call.watches and upstream.ok:
                    return await self._relay(call, request, upstream)
                reply = await upstream.read()
            if mishap is Mishap.APPLIED_BUT_TIMED_OUT:
                return web.json_response(_status(504, "Timeout"), status=504)
            if mishap is None:
                return web.Response(body=reply, status=upstream.status, content_type="application/json")
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _relay(self, call, request, upstream):
        stream = _Stream(call, web.StreamResponse())
        await stream.response.prepare(request)
        self._streams.add(stream)
        try:
            async for line in upstream.content:
                if not stream.silent:
                    await stream.response.write(line)
            if stream.silent:
                await asyncio.Event().wait()
        finally:
            self._streams.remove(stream)
        return stream.response
