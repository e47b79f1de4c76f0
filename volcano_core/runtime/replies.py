"""Replies of services outside the cluster, which must not be able to fill the memory."""

import aiohttp


async def read_at_most(reply: aiohttp.ClientResponse, limit: int) -> bytes | None:
    """None if the body is longer."""
    body = bytearray()
    async for chunk in reply.content.iter_any():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)
