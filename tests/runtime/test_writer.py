import asyncio
from types import SimpleNamespace

import pytest

from tests.support.cluster import eventually
from volcano_core.cluster.port import ClusterError
from volcano_core.runtime import writer as module
from volcano_core.runtime.writer import NOT_LEADING, Lane, Writer

LEADING = SimpleNamespace(held=True)


class Server:
    """Writes are plain names. It answers them while `open`, first with each of `failures`."""

    def __init__(self, *failures):
        self.failures = list(failures)
        self.received = []
        self.open = asyncio.Event()
        self.open.set()

    async def apply(self, write):
        self.received.append(write)
        await self.open.wait()
        if self.failures:
            raise self.failures.pop(0)
        return write.encode()


def error(status, retry_after=0):
    return ClusterError(status, "", "", retry_after=retry_after)


@pytest.fixture
def pauses(monkeypatch):
    """The writer's waits between attempts, which are skipped."""
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(module, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    return taken


async def outcome_of(server, writes, leadership=LEADING):
    done = asyncio.Future()
    Writer(server).submit(writes, Lane.URGENT, leadership, done=done.set_result)
    return await done


SERIES = {
    "all succeed": ([], "ab", b"b"),
    "a refusal ends it": ([error(409)], "a", 409),
    "transient failures are retried": ([error(0), error(503), error(429)], "aaaab", b"b"),
    "a lasting 500 is given up": ([error(500)] * 99, "a" * 6, 500),
    "a write that cannot be encoded is reported": ([TypeError("not JSON")], "a", 400),
}


@pytest.mark.parametrize(("failures", "sent", "expected"), SERIES.values(), ids=SERIES.keys())
async def test_a_series(pauses, failures, sent, expected):
    server = Server(*failures)
    outcome = await outcome_of(server, ["a", "b"])
    assert ("".join(server.received), getattr(outcome, "status", outcome)) == (sent, expected)


async def test_retries_back_off_and_heed_retry_after(pauses):
    await outcome_of(Server(error(503), error(429, retry_after=8), error(503)), ["a"])
    assert pauses == [0.05, 8, 0.2]


async def test_nothing_is_sent_once_the_lease_is_lost(pauses):
    server = Server(error(503))

    class UntilFirstWrite:
        held = property(lambda self: not server.received)

    assert await outcome_of(server, ["a", "b"], UntilFirstWrite()) is NOT_LEADING
    assert server.received == ["a"]


async def saturated():
    """A writer whose urgent connections all wait for the server."""
    server = Server()
    server.open.clear()
    writer = Writer(server)
    for _ in range(module._URGENT_CONNECTIONS):
        writer.submit(["busy"], Lane.URGENT, LEADING)
    await eventually(lambda: len(server.received) == module._URGENT_CONNECTIONS)
    server.received.clear()
    return server, writer


ORDERS = {
    "by urgency": (
        [("event", Lane.EVENT, None), ("status", Lane.STATUS, None), ("bind", Lane.URGENT, None)],
        ["bind", "status", "event"],
    ),
    "a newer write takes the older one's place": (
        [("old", Lane.STATUS, "k"), ("other", Lane.STATUS, None), ("new", Lane.STATUS, "k")],
        ["new", "other"],
    ),
    "and its urgency": (
        [("other", Lane.STATUS, None), ("old", Lane.URGENT, "k"), ("new", Lane.EVENT, "k")],
        ["new", "other"],
    ),
    "or raises it": (
        [("other", Lane.STATUS, None), ("old", Lane.EVENT, "k"), ("new", Lane.URGENT, "k")],
        ["new", "other"],
    ),
}


@pytest.mark.parametrize(("submitted", "expected"), ORDERS.values(), ids=ORDERS.keys())
async def test_order(submitted, expected):
    server, writer = await saturated()
    for write, lane, key in submitted:
        writer.submit([write], lane, LEADING, key=key)
    server.open.set()
    await eventually(lambda: writer.idle)
    assert server.received == expected


async def test_an_overdue_event_goes_although_binds_are_waiting(monkeypatch):
    server, writer = await saturated()
    monkeypatch.setattr(module, "_PATIENCE_SECONDS", -1)
    writer.submit(["bind"], Lane.URGENT, LEADING)
    writer.submit(["event"], Lane.EVENT, LEADING)
    assert await eventually(lambda: server.received) == ["event"]
    await writer.close(0)


async def test_writes_with_one_key_are_never_under_way_together():
    server = Server()
    server.open.clear()
    writer = Writer(server)
    for write in ("first", "superseded", "last"):
        writer.submit([write], Lane.STATUS, LEADING, key="k")
    assert await eventually(lambda: server.received) == ["first"]
    server.open.set()
    await writer.close()
    assert server.received == ["first", "last"]


async def test_a_failing_callback_stops_nothing():
    server = Server()
    writer = Writer(server)
    writer.submit(["a"], Lane.URGENT, LEADING, key="k", done=lambda outcome: 1 / 0)
    writer.submit(["b"], Lane.URGENT, LEADING, key="k")
    await eventually(lambda: writer.idle)
    assert server.received == ["a", "b"]
