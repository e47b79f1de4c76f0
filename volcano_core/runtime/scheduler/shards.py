"""Takes and gives up the nodes of this scheduler's shards, by the rules in `controllers.shards.handover`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

import msgspec

from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.controllers.shards.handover import claimed, status_write, usable
from volcano_core.engine.engine import Engine
from volcano_core.engine.shards import Shards
from volcano_core.objects.kinds import NODE_SHARD, POD
from volcano_core.objects.pods import Pod
from volcano_core.objects.shards import NodeShard, ShardMode, ShardUse
from volcano_core.runtime.reconcile import Election, backoff
from volcano_core.runtime.scheduler.terms import Term
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import NOT_LEADING

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_PAUSE_SECONDS = 0.1  # While binds end, or the watch of pods catches up.
_ANSWER_SECONDS = 10
_ONE_BY_ONE = 32  # For more nodes than this, all pods are listed at once.


class ShardKeeper:
    """`term` gives the present engine's. Call `wake` when that is replaced."""

    def __init__(
        self,
        cluster: Cluster,
        watches: Watches,
        lease: Election,
        uses: Sequence[ShardUse],
        term: Callable[[], Term],
    ) -> None:
        self._cluster = cluster
        self._uses = uses
        self._term = term
        self._news = asyncio.Event()
        self._missing: set[str] = set()
        self._pods = watches.subscribe(POD)
        watches.subscribe(NODE_SHARD, self.wake)
        lease.on_change(self.wake)

    def wake(self, _: object = None) -> None:
        self._news.set()

    async def run(self) -> None:
        failures = 0
        while True:
            self._news.clear()
            term = self._term()
            try:
                settled = not term.held or await self._settle(term)
                failures = 0
            except (ClusterError, TimeoutError, msgspec.ValidationError) as error:
                settled, failures = False, failures + 1
                if not (isinstance(error, ClusterError) and error.status == 409):
                    logger.warning("Cannot bring the NodeShards up to date: %r", error)
            pause: Awaitable[object] = (
                self._news.wait()
                if settled
                else asyncio.sleep(backoff(failures) if failures else _PAUSE_SECONDS)
            )
            await pause

    async def _settle(self, term: Term) -> bool:
        """False if a node is still on its way in or out."""
        while True:
            # Not from the watch: this must show all that was written before our last claim.
            found = map(msgspec.json.Decoder(NodeShard).decode, await self._cluster.find(NODE_SHARD))
            shards = {shard.metadata.name: shard for shard in found}
            wanted = {
                use.name: frozenset() if use.mode is ShardMode.NONE else usable(use.name, shards)
                for use in self._uses
            }
            kept = await _ask(term, partial(_narrow, wanted))
            wrote = waiting = False
            for name, mode in self._uses:
                if shard := shards.get(name):
                    in_use = set() if mode is ShardMode.NONE else claimed(name, shards)
                    leaving = set(shard.status.nodes_in_use) - in_use
                    busy = await _ask(term, partial(Shards.still_binding, shard=name, nodes=leaving))
                    waiting = waiting or bool(busy)
                    if write := status_write(shard, in_use | busy, time.time()):
                        if not term.held:
                            raise NOT_LEADING
                        await self._cluster.apply(write)
                        wrote = True
            if not wrote:
                break
        gained = {node for name, nodes in wanted.items() for node in nodes - kept[name]}
        behind = await self._behind(gained) if gained else set()
        nodes = {name: kept[name] | (nodes - behind) for name, nodes in wanted.items()}
        await _ask(term, partial(_widen, nodes))
        self._note_missing(shards)
        return not (waiting or behind)

    async def _behind(self, nodes: Collection[str]) -> set[str]:
        """Those with a pod, from their last scheduler, that the watch has not shown there yet."""
        selectors = [f"spec.nodeName={node}" for node in nodes] if len(nodes) <= _ONE_BY_ONE else [""]
        lists = await asyncio.gather(*(self._cluster.find(POD, Scope("", each)) for each in selectors))
        behind = set()
        for raw in (raw for found in lists for raw in found):
            try:
                pod = msgspec.json.decode(raw, type=Pod)
            except msgspec.ValidationError:
                continue  # The watch will never show it.
            seen, node = self._pods.get(pod.metadata.key), pod.spec.node_name
            if node in nodes and not (seen and seen.metadata.uid == pod.metadata.uid and seen.spec.node_name):
                behind.add(node)
        return behind

    def _note_missing(self, shards: Collection[str]) -> None:
        missing = {name for name, mode in self._uses if mode is not ShardMode.NONE and name not in shards}
        for name in missing - self._missing:
            logger.warning("NodeShard %s does not exist, so that shard has no nodes", name)
        self._missing = missing


def _narrow(wanted: Mapping[str, frozenset[str]], shards: Shards) -> dict[str, frozenset[str]]:
    shards.use({name: nodes & shards.nodes[name] for name, nodes in wanted.items()})
    return dict(shards.nodes)


def _widen(nodes: Mapping[str, frozenset[str]], shards: Shards) -> None:
    shards.use(nodes)
    shards.known = True


async def _ask(term: Term, question: Callable[[Shards], _T]) -> _T:
    """Runs it on the engine's thread, between two cycles."""
    answer: Future[_T] = Future()

    def reply(engine: Engine) -> None:
        assert engine.state.shards
        if answer.set_running_or_notify_cancel():
            answer.set_result(question(engine.state.shards))

    if not term.held:
        raise NOT_LEADING
    term.tell(reply)
    return await asyncio.wait_for(asyncio.wrap_future(answer), _ANSWER_SECONDS)
