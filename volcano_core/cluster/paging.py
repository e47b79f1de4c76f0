"""Reads a list page by page, and keeps the API server at work on the next pages meanwhile.

Encoding is most of a long list's time. A built-in kind's page names the next one in its first bytes, so the
server can encode several at once.
"""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from volcano_core.cluster.envelopes import Page, read_identity, read_page
from volcano_core.cluster.transport import Transport

_LONG = 5_000
_PAGES_AHEAD = 3
_NEXT_PAGE = re.compile(
    rb'\{"kind":"\w+","apiVersion":"[\w./]+","metadata":\{"resourceVersion":"\d+","continue":"([\w=-]+)"'
)


Query = dict[str, str | int]


async def pages(
    transport: Transport, path: Callable[[Query], str], query: Query, *, may_lag: bool
) -> AsyncGenerator[Page, None]:
    """If it `may_lag`, a long list comes from the server's cache, as a watch does. That is far cheaper."""
    page = read_page(await transport.request("GET", path(query)))
    if may_lag and page.items and page.metadata.remaining_item_count > _LONG:
        # Not the list's own version, which the cache of a kind that is not written to may never reach.
        newest = max(int(read_identity(item).resource_version) for item in page.items)
        cached: Query = {**query, "resourceVersion": newest, "resourceVersionMatch": "NotOlderThan"}
        page = read_page(await transport.request("GET", path(cached)))
    yield page
    if token := page.metadata.next_page:
        limit = query.get("limit", 0)
        rest = _further_pages(transport, lambda token: path({"limit": limit, "continue": token}), token)
        async with aclosing(rest):
            async for page in rest:
                yield page


async def _further_pages(
    transport: Transport, path: Callable[[str], str], token: str
) -> AsyncGenerator[Page, None]:
    asked: dict[str, asyncio.Task[bytes]] = {}
    announced: list[str] = []

    def ask(token: str) -> asyncio.Task[bytes]:
        if token not in asked:
            asked[token] = asyncio.create_task(download(token))
        return asked[token]

    def ask_ahead() -> None:
        while announced and len(asked) < _PAGES_AHEAD:
            ask(announced.pop())

    async def download(token: str) -> bytes:
        chunks: list[bytes] = []
        async with aclosing(transport.chunks(path(token))) as reply:
            async for chunk in reply:
                if not any(chunks) and (found := _NEXT_PAGE.match(chunk)):
                    announced.append(found[1].decode())
                    ask_ahead()
                chunks.append(chunk)
        return b"".join(chunks)

    try:
        while True:
            page = read_page(await ask(token))
            del asked[token]
            if token := page.metadata.next_page:
                announced[:] = [each for each in announced if each != token]
                ask(token)
                ask_ahead()
                await asyncio.sleep(0)  # Sends those requests before the reader takes the loop.
            yield page
            if not token:
                return
    finally:
        for task in asked.values():
            task.cancel()
        await asyncio.gather(*asked.values(), return_exceptions=True)
