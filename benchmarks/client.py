"""A bare HTTP client: it sends calls that were encoded beforehand, and decodes no reply."""

import asyncio
import ssl
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import aiohttp
import msgspec
import uvloop

from benchmarks.manifests import NAMESPACE
from volcano_core.objects import kinds
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object

_CONNECTIONS = 32
_KINDS = {(kind.api_version, kind.name): kind for kind in vars(kinds).values() if isinstance(kind, Kind)}


class RefusedError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    path: str
    body: bytes


def kind_of(manifest: Manifest) -> Kind[Object]:
    return _KINDS[manifest["apiVersion"], manifest["kind"]]


def collection(kind: Kind[Object], namespace: str = NAMESPACE) -> str:
    root = "/api" if kind.api_version == "v1" else "/apis"
    scope = f"/namespaces/{namespace}" if kind.namespaced and namespace else ""
    return f"{root}/{kind.api_version}{scope}/{kind.plural}"


def create(manifest: Manifest) -> Call:
    namespace = manifest["metadata"].get("namespace", NAMESPACE)
    return Call("POST", collection(kind_of(manifest), namespace), msgspec.json.encode(manifest))


def set_status(kind: Kind[Object], name: str, status: Manifest, namespace: str = NAMESPACE) -> Call:
    path = f"{collection(kind, namespace)}/{name}" + ("/status" if kind.has_status else "")
    return Call("PATCH", path, msgspec.json.encode({"status": status}))


def bind(pod: str, node: str, namespace: str = NAMESPACE) -> Call:
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod}, "target": {"name": node}}
    return Call("POST", f"{collection(kinds.POD, namespace)}/{pod}/binding", msgspec.json.encode(binding))


class Client:
    """Blocks until the calls are answered, and keeps its connections open in between."""

    def __init__(self, url: str, token: str, certificate: Path | None = None) -> None:
        async def open_session() -> aiohttp.ClientSession:
            trust = ssl.create_default_context(cafile=certificate)
            connector = aiohttp.TCPConnector(ssl=trust, limit=_CONNECTIONS, keepalive_timeout=60)
            headers = {"Authorization": f"Bearer {token}"}
            return aiohttp.ClientSession(url, connector=connector, headers=headers)

        self._runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._session = self._runner.run(open_session())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.run(self._session.close())
        self._runner.close()

    def connect(self) -> None:
        """Opens every connection to an API server, so that no handshake is timed."""
        self.send([Call("GET", "/version", b"")] * _CONNECTIONS)

    def send(self, calls: Iterable[Call]) -> None:
        """Sends them side by side."""
        self.send_chains([call] for call in calls)

    def send_chains(self, chains: Iterable[Sequence[Call]]) -> None:
        """Sends the chains side by side, and the calls of each one after another."""

        async def drain(waiting: Iterator[Sequence[Call]]) -> None:
            await asyncio.gather(*(self._work(waiting) for _ in range(_CONNECTIONS)))

        self._runner.run(drain(iter(chains)))

    def fetch(self, call: Call) -> bytes:
        return self._runner.run(self._fetch(call))

    async def _work(self, waiting: Iterator[Sequence[Call]]) -> None:
        for chain in waiting:
            for call in chain:
                await self._fetch(call)

    async def _fetch(self, call: Call) -> bytes:
        media = "application/merge-patch+json" if call.method == "PATCH" else "application/json"
        async with self._session.request(
            call.method, call.path, data=call.body, headers={"Content-Type": media}
        ) as response:
            reply = await response.read()
        if not response.ok:
            raise RefusedError(f"{call.method} {call.path}: {response.status} {reply[:500]!r}")
        return reply
