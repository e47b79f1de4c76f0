"""Makes a large cluster from a small one, by copying its objects inside etcd.

Through the API server 100,000 Jobs take many minutes. A copy differs from its original only in bytes that are
replaced by as many others, so it is as valid as that, whether it is stored as JSON or as protobuf.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from benchmarks.etcd import MOST_WRITES_AT_ONCE, Etcd
from volcano_core.cluster.control_plane import ControlPlane

MARK = "c000000"  # An object with this in its name is copied. Wherever it stands, a copy has its own number.
EPOCH = 1_750_000_000 // 128 * 128  # A built-in object's times in the 128 s from here differ in each copy.

_UID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_Original = tuple[bytes, bytes, set[bytes]]  # Key, value, and the UIDs in that.


@dataclass(frozen=True)
class Copies:
    count: int  # With the originals.
    settle: Callable[[ControlPlane], None] | None = None  # Works on the originals first.

    def make(self, control_plane: ControlPlane) -> None:
        if self.settle:
            self.settle(control_plane)
        control_plane.api_server.stop()
        with Etcd(control_plane.etcd_url) as etcd:
            originals = [
                (key, value, set(_UID.findall(value)))
                for key, value in etcd.read("/registry/").items()
                if MARK.encode() in key and not key.startswith(b"/registry/events/")
            ]
            copies = (each for number in range(1, self.count) for each in _copy(originals, number))
            while batch := list(islice(copies, MOST_WRITES_AT_ONCE)):
                etcd.write(batch)


def mark(number: int) -> str:
    return f"c{number:06}"


def _copy(originals: list[_Original], number: int) -> Iterator[tuple[bytes, bytes]]:
    changes = {MARK.encode(): mark(number).encode(), _high_bytes(EPOCH): _high_bytes(EPOCH + 128 * number)}
    for key, value, uids in originals:
        for old, new in (*changes.items(), *((uid, b"%08x" % number + uid[8:]) for uid in uids)):
            key, value = key.replace(old, new), value.replace(old, new)
        yield key, value


def _high_bytes(seconds: int) -> bytes:
    """All but the first byte of a time as protobuf writes it, seven bits to the byte."""
    return bytes(seconds >> shift & 127 | (128 if shift < 28 else 0) for shift in (7, 14, 21, 28))
