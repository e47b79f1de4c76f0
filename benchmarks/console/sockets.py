"""How long a change takes to reach every open socket."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack

import aiohttp
import msgspec

from benchmarks.console.population import SHARED

_CHANGES = 10


async def delays(url: str, tokens: Sequence[str], kubectl: Callable[[int], object]) -> dict[str, list[float]]:
    """In ms, from when `tokens[0]` sends the shared queue a new weight until the last socket has it."""
    headers = [{"Authorization": f"Bearer {token}"} for token in tokens]
    async with AsyncExitStack() as stack:
        session = aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)
        await stack.enter_async_context(session)
        sockets = [
            await stack.enter_async_context(session.ws_connect("/ws/v1/live/", headers=each, compress=15))
            for each in headers
        ]
        await asyncio.gather(*(told(socket, 1) for socket in sockets))

        async def rest(weight: int) -> None:
            body = {"spec": {"weight": weight}}
            async with session.patch(f"/api/v1/queues/{SHARED}/", json=body, headers=headers[0]):
                pass

        ways: dict[str, Callable[[int], Awaitable[object]]] = {
            "REST": rest,
            "the Kubernetes API": lambda weight: asyncio.to_thread(kubectl, weight),
        }
        found: dict[str, list[float]] = {way: [] for way in ways}
        pauses = random.Random(1)
        for weight, way in enumerate([*ways] * _CHANGES, 2):
            await asyncio.sleep(pauses.uniform(0.5, 1.5))
            started = time.perf_counter()
            await asyncio.gather(ways[way](weight), *(told(socket, weight) for socket in sockets))
            found[way].append((time.perf_counter() - started) * 1000)
    return found


async def told(socket: aiohttp.ClientWebSocketResponse, weight: int) -> None:
    while True:
        message = msgspec.json.decode(await socket.receive_str(timeout=60))
        rows = message.get("changed", message.get("results")) if message["type"] == "quotas" else ()
        if any((row["id"], row["weight"]) == (SHARED, weight) for row in rows):
            return
