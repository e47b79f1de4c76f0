"""One call to an extender, and what its replies look like."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import aiohttp
import msgspec

from volcano_core.engine.extender.settings import Hook, Settings
from volcano_core.runtime.replies import read_at_most

MOST_BYTES = 10 << 20

Post = Callable[[Hook, bytes], Awaitable[bytes]]
R = TypeVar("R", bound="Reply")


class CallFailed(Exception):
    pass


class Unreachable(CallFailed):
    """No reply came, so further calls would only wait as well."""


class NotConnected(Unreachable):
    """Nothing was sent."""


class Reply(msgspec.Struct):
    """Field names are in lower case, since Go matches them in any."""

    errormessage: str = ""


class Fit(Reply):
    status: str = ""
    code: int = 0


class Points(Reply):
    nodescore: dict[str, float] = {}


class Vote(Reply):
    status: int = 0


class Victims(Vote):
    victims: list[dict[str, Any]] = []


class Readiness(Reply):
    status: bool = False


class Overuse(Reply):
    overused: bool = False


def decode(hook: Hook, body: bytes, type: type[R]) -> R:
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any] | None) or {}
        return msgspec.convert({key.lower(): each for key, each in fields.items() if each is not None}, type)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CallFailed(f"{hook}: the reply cannot be read: {error}") from error


async def post(session: aiohttp.ClientSession, settings: Settings, hook: Hook, body: bytes) -> bytes:
    if not settings.url:
        raise NotConnected("extender.urlPrefix is not a URL")
    url, headers = f"{settings.url}/{settings.verbs[hook]}", {"Content-Type": "application/json"}
    try:
        async with session.post(
            url,
            data=body,
            headers=headers,
            timeout=aiohttp.ClientTimeout(settings.timeout),
            allow_redirects=False,
        ) as reply:
            if reply.status != 200:
                raise CallFailed(f"{hook}: it answered with status {reply.status}")
            if (received := await read_at_most(reply, MOST_BYTES)) is None:
                raise CallFailed(f"{hook}: the reply is larger than {MOST_BYTES >> 20} MiB")
            return received
    except aiohttp.ClientConnectorError as error:
        raise NotConnected(str(error)) from error
    except TimeoutError as error:
        raise Unreachable(f"{hook}: no answer within {settings.timeout:g} s") from error
    except (aiohttp.ClientError, ValueError) as error:
        raise CallFailed(f"{hook}: {error}") from error
