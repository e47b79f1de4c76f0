import asyncio
import json

import pytest

from tests.support.cluster import create, eventually, running
from volcano_core.cluster.port import Change, Listing
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import CONFIG_MAP, QUEUE
from volcano_core.runtime.watches import Watches


def queue(name, version, uid="", weight=1):
    metadata = {"name": name, "uid": uid or name, "resourceVersion": str(version)}
    return json.dumps({"metadata": metadata, "spec": {"weight": weight}}).encode()


class Replay:
    def __init__(self, batches):
        self.batches = batches

    async def watch(self, kind, scope):
        for batch in self.batches:
            yield batch


def label(object):
    return f"{object.metadata.uid}{object.metadata.resource_version}"


def described(update):
    if update.deleted:
        return f"-{label(update.object)}"
    return f"{label(update.old) if update.old else ''}>{label(update.object)}"


BAD = queue("a", 2, weight="heavy")

# What follows a Listing of a1; what listeners are told; what is left.
CASES = {
    "a change": ([[Change(queue("a", 2))]], ["a1>a2"], ["a2"]),
    "a deletion": ([[Change(queue("a", 2), True)]], ["-a2"], []),
    "the deletion of a stranger": ([[Change(queue("b", 2), True)]], [], ["a1"]),
    "the same Listing": ([Listing([queue("a", 1)])], [], ["a1"]),
    "a Listing after missed changes": ([Listing([queue("b", 3)])], ["-a1", ">b3"], ["b3"]),
    "a Listing in parts": (
        [Listing([queue("b", 3)], last=False), Listing([queue("a", 1)], first=False)],
        [">b3"],
        ["a1", "b3"],
    ),
    "a Listing in parts that starts afresh": (
        [Listing([queue("a", 1)], last=False), Listing([], last=False), Listing([], first=False)],
        ["-a1"],
        [],
    ),
    "a replacement": ([Listing([queue("a", 3, uid="z")])], ["-a1", ">z3"], ["z3"]),
    "an unreadable version": ([[Change(BAD), Change(queue("b", 3))]], ["?a", ">b3"], ["a1", "b3"]),
    "an unreadable version, listed": ([Listing([BAD])], ["?a"], ["a1"]),
    "an unreadable version, mended": ([[Change(BAD)], [Change(queue("a", 3))]], ["?a", "a1>a3"], ["a3"]),
    "an unreadable version, deleted": ([[Change(BAD, True)]], ["-a1"], []),
    "an unreadable replacement": ([Listing([queue("a", 2, "z", "heavy")])], ["?z", "-a1"], []),
}


@pytest.mark.parametrize(("batches", "expected", "left"), CASES.values(), ids=CASES.keys())
async def test_updates(batches, expected, left):
    told = []
    watches = Watches(Replay([Listing([queue("a", 1)]), *batches]))
    objects = watches.subscribe(QUEUE, lambda updates: told.extend(map(described, updates)))
    watches.on_unreadable(lambda kind, metadata, problem: told.append(f"?{metadata.uid}"))
    await watches.run()
    assert told == [">a1", *expected]
    assert [label(object) for object in objects.values()] == left


async def test_subscribers_share_objects_and_all_kinds_are_listed_when_caught_up():
    cluster = SandboxCluster()
    await create(cluster, QUEUE, "", "a")
    await create(cluster, CONFIG_MAP, "default", "b")
    watches = Watches(cluster)
    queues, maps = watches.subscribe(QUEUE), watches.subscribe(CONFIG_MAP)
    assert watches.subscribe(QUEUE) is queues
    async with running(watches.run()):
        await watches.caught_up.wait()
        assert (list(queues), list(maps)) == ([("", "a")], [("default", "b")])
        await create(cluster, QUEUE, "", "c")
        await eventually(lambda: ("", "c") in queues)


@pytest.mark.parametrize(("bad", "handled"), [("a", "bc"), ("b", "ac"), ("c", "ab"), ("abc", "")])
async def test_a_listener_that_fails_on_one_object_gets_each_of_the_others_once(bad, handled, caplog):
    picky, other = [], []

    def listen(updates):
        for update in updates:
            if update.object.id in bad:
                raise KeyError
            picky.append(update.object.id)

    watches = Watches(Replay([Listing([queue(name, 1) for name in "abc"])]))
    watches.subscribe(QUEUE, listen)
    watches.subscribe(QUEUE, lambda updates: other.extend(update.object.id for update in updates))
    await watches.run()
    assert ("".join(picky), "".join(other)) == (handled, "abc")
    assert caplog.messages == [f"Skipping a change of Queue /{name}" for name in bad]


async def test_a_watch_that_cannot_catch_up_does_not_hold_up_a_take_over(monkeypatch, caplog):
    class Forbidding(SandboxCluster):
        async def catch_up(self, watch):
            await asyncio.Event().wait()

    monkeypatch.setattr("volcano_core.runtime.watches._CATCH_UP_SECONDS", 0.01)
    watches = Watches(Forbidding())
    watches.subscribe(QUEUE)
    async with running(watches.run()), asyncio.timeout(5):
        await watches.catch_up()
    assert "queues" in caplog.text
