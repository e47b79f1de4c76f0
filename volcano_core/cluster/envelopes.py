"""Takes objects out of the API server's lists and watch events, without decoding the objects themselves."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

T = TypeVar("T")

MAX_DEPTH = 200

_UNTYPED = b'{"metadata"'
_FILLING = bytes(set(range(256)).difference(b'[{}"'))
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|([\[{])|([\]}])')


class Identity(Struct, rename="camel", gc=False):
    uid: str = ""
    resource_version: str = ""
    next_page: str = field(default="", name="continue")
    remaining_item_count: int = 0


class Page(Struct, gc=False):
    metadata: Identity
    items: list[Raw] | None = None


class WatchEvent(Struct, gc=False):
    type: str
    object: Raw


class _Identified(Struct, gc=False):
    metadata: Identity


_decode_page = Decoder(Page).decode
_decode_events = Decoder(WatchEvent).decode_lines
_decode_identified = Decoder(_Identified).decode


def read_page(body: bytes) -> Page:
    return however_deep(_decode_page, body)


def read_events(lines: bytes) -> list[WatchEvent]:
    return however_deep(_decode_events, lines)


def read_identity(object: bytes | Raw) -> Identity:
    return however_deep(_decode_identified, bytes(object)).metadata


def with_type(item: Raw, type_fields: bytes) -> bytes:
    """A list's item, opening with `type_fields` unless it has them."""
    view = memoryview(item)
    return type_fields + view[1:] if view[: len(_UNTYPED)] == _UNTYPED else bytes(item)


def shallow(json: bytes) -> bytes:
    """The same JSON, with null for whatever is nested deeper than MAX_DEPTH."""
    outline = json.translate(None, _FILLING)  # One pass over it all, and not three.
    opened = outline.count(b"{") + outline.count(b"[")
    if opened <= MAX_DEPTH or opened - outline.count(b"{}") < MAX_DEPTH:  # All but a few objects.
        return json
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(json):
        if token[1]:
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept += [json[start : token.start()], b"null"]
        elif token[2]:
            depth -= 1
            if depth == MAX_DEPTH:
                start = token.end()
    return b"".join([*kept, json[start:]])


def however_deep(decode: Callable[[bytes], T], json: bytes) -> T:
    """The server stores ten times the nesting that Python reads; one such object must not end a watch."""
    try:
        return decode(json)
    except RecursionError:
        return decode(shallow(json))
