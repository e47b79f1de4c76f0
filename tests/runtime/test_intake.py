import asyncio
from types import SimpleNamespace

from tests.support.cluster import eventually
from volcano_core.runtime.reconcile import ReconcileLoop


async def test_a_backlog_keeps_to_the_writer_and_lets_newcomers_pass():
    done, waiting = [], []
    watches = SimpleNamespace(caught_up=asyncio.Event())
    watches.caught_up.set()
    lease = SimpleNamespace(held=True, on_change=lambda _: None)
    loop = ReconcileLoop(lambda key, _: done.append(key), lambda: range(40), watches, lease, waiting.append)
    running = asyncio.create_task(loop.run())
    await eventually(lambda: waiting)
    loop.line_up("new", "another line")
    loop.wake("changed")
    await eventually(lambda: "changed" in done)
    assert done == [*range(16), "changed"]
    for _ in range(2):
        (await eventually(lambda: waiting)).pop()()
    await eventually(lambda: len(done) == 42)
    assert done[17:] == [16, "new", *range(17, 40)]
    running.cancel()
