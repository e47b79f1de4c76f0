"""etcd, through its JSON gateway."""

import http.client
from collections.abc import Iterable
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec

MOST_WRITES_AT_ONCE = 128


class Etcd:
    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def revision(self) -> int:
        return int(self._call("range", {"key": b"/", "serializable": True})["header"]["revision"])

    def count(self, folder: str) -> int:
        return int(self._call("range", _within(folder) | {"count_only": True}).get("count", 0))

    def read(self, folder: str) -> dict[bytes, bytes]:
        pairs = [(each["key"], each["value"]) for each in self._call("range", _within(folder))["kvs"]]
        return dict(msgspec.convert(pairs, list[tuple[bytes, bytes]]))

    def write(self, pairs: Iterable[tuple[bytes, bytes]]) -> None:
        self._call(
            "txn", {"success": [{"request_put": {"key": key, "value": value}} for key, value in pairs]}
        )

    def _call(self, method: str, body: object) -> Any:
        self._connection.request("POST", f"/v3/kv/{method}", msgspec.json.encode(body))
        response = self._connection.getresponse()
        reply = response.read()
        if response.status != 200:
            raise OSError(f"etcd refused a {method}: {reply[:200]!r}")
        return msgspec.json.decode(reply)


def _within(folder: str) -> dict[str, object]:
    """`folder` ends with a slash."""
    return {"key": folder.encode(), "range_end": folder[:-1].encode() + b"0", "serializable": True}
