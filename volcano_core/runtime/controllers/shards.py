"""Keeps a NodeShard for each scheduler that the sharding ConfigMap lists."""

import logging
import math
import time
from collections import Counter
from contextlib import suppress

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.cluster.port import ClusterError, Scope
from volcano_core.controllers.shards.configuration import KEY, Sharding, read_sharding
from volcano_core.controllers.shards.division import Candidate, divide, shard_writes
from volcano_core.objects.installation import ConfigMapPlace
from volcano_core.objects.kinds import CONFIG_MAP, NODE, NODE_SHARD, POD
from volcano_core.objects.kubernetes import ConfigMap, Node
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import CPU, QuantityError, parse_quantity
from volcano_core.objects.requests import pod_requests
from volcano_core.objects.writes import event
from volcano_core.runtime.reconcile import EVENT_SOURCE, Controller, Election, ReconcileLoop, backoff
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Outcome, Writer

logger = logging.getLogger(__name__)

_GATHERING_SECONDS = 0.2
_MIRROR = "kubernetes.io/config.mirror"


class ShardController(Controller):
    """`reference` is NAMESPACE/NAME, with an optional :KEY. With no good configuration it changes nothing."""

    def __init__(self, watches: Watches, writer: Writer, lease: Election, reference: str) -> None:
        self._writer = writer
        self._lease = lease
        namespace, name, self._key = ConfigMapPlace.parse(reference, KEY)
        self._place = f"{namespace}/{name}"
        self._sharding: Sharding | None = None
        self._problem = f"ConfigMap {self._place} does not exist"  # Until it has been told.
        self._requests: dict[str, tuple[str, int]] = {}  # Each pod's node and millicores.
        self._requested: Counter[str] = Counter()
        self._candidates: dict[str, Candidate] = {}  # As they were at the last division.
        self._division: dict[str, list[str]] = {}
        self._due = math.inf  # The next division.
        self._quiet_until = 0.0
        self._failures = 0
        self._loop: ReconcileLoop[None] = ReconcileLoop(self._reconcile, self._take_over, watches, lease)
        scope = Scope.named(name, namespace)
        self._config_maps = watches.subscribe(CONFIG_MAP, self._on_config_map, scope)
        self._nodes = watches.subscribe(NODE, self._on_nodes)
        self._shards = watches.subscribe(NODE_SHARD, lambda _: self._loop.wake(None))
        watches.subscribe(POD, self._on_pods)

    def _take_over(self) -> list[None]:
        self._due = self._quiet_until = 0.0
        return [None]

    def _on_config_map(self, updates: list[Update[ConfigMap]]) -> None:
        for update in updates:
            try:
                if update.deleted:
                    self._problem = f"ConfigMap {self._place} has been deleted"
                elif self._key not in update.object.data:
                    raise Invalid([FieldError(f"data[{self._key}]", "is required")])
                else:
                    self._sharding, self._problem = read_sharding(update.object.data[self._key]), ""
                    self._due = 0.0
            except Invalid as error:
                self._problem = f"ConfigMap {self._place} is not loaded: {error}"
            self._loop.wake(None)

    def _on_nodes(self, updates: list[Update[Node]]) -> None:
        for update in updates:
            node, old = update.object, update.old
            same = old and old.metadata.labels == node.metadata.labels
            if update.deleted or not (old and same and old.status.capacity == node.status.capacity):
                self._changed(pressing=True)

    def _on_pods(self, updates: list[Update[Pod]]) -> None:
        for update in updates:
            pod, new = update.object, None
            gone = update.deleted or pod.status.finished
            if pod.spec.node_name and not gone and _MIRROR not in pod.metadata.annotations:
                with suppress(QuantityError):
                    new = pod.spec.node_name, pod_requests(pod).get(CPU, 0)
            old = self._requests.pop(pod.metadata.uid, None)
            if new:
                self._requests[pod.metadata.uid] = new
            if (either := new or old) and new != old:
                name = either[0]
                self._requested[name] += (new[1] if new else 0) - (old[1] if old else 0)
                if not self._requested[name]:
                    del self._requested[name]
                self._changed(pressing=self._crossed_a_bound(name))

    def _crossed_a_bound(self, name: str) -> bool:
        before, node = self._candidates.get(name), self._nodes.get(("", name))
        if not (before and node and self._sharding):
            return False
        rates, percent = (
            (rate for each in self._sharding.shards for _, rate in each.rates),
            self._percent(node),
        )
        return any(rate.admits(percent) != rate.admits(before.percent) for rate in rates)

    def _changed(self, *, pressing: bool) -> None:
        if sharding := self._sharding:
            due = time.time() + (
                _GATHERING_SECONDS if pressing and sharding.follows_nodes else sharding.period
            )
            if due < self._due:
                self._due = due
                self._loop.wake_at(None, due)

    def _percent(self, node: Node) -> int:
        with suppress(QuantityError, ZeroDivisionError):
            capacity = parse_quantity(CPU, node.status.capacity.cpu)
            return min(round(100 * self._requested[node.metadata.name] / capacity), 100)
        return 0

    def _reconcile(self, _: None, now: float) -> None:
        if self._problem:
            self._report(now)
        if not self._sharding:
            return
        if now < self._quiet_until:
            if self._quiet_until < math.inf:
                self._loop.wake_at(None, self._quiet_until)
            return
        shards = {name: shard for (_, name), shard in self._shards.items()}
        if now >= self._due:
            self._candidates = {
                name: Candidate(node.metadata.labels, self._percent(node))
                for (_, name), node in self._nodes.items()
            }
            self._adopt(self._sharding, divide(self._sharding.shards, self._candidates, shards))
        elif self._due < math.inf:
            self._loop.wake_at(None, self._due)
        if writes := shard_writes(self._division, shards):
            self._quiet_until = math.inf
            self._writer.submit(writes, Lane.URGENT, self._lease, done=self._written)

    def _adopt(self, sharding: Sharding, division: dict[str, list[str]]) -> None:
        for rules in sharding.shards:
            nodes, least = division[rules.name], max((each.min_nodes for each in rules.limits), default=0)
            if len(nodes) < least and nodes != self._division.get(rules.name):
                logger.warning("Shard %s has %d nodes, fewer than its minNodes", rules.name, len(nodes))
        self._division, self._due = division, math.inf

    def _written(self, outcome: Outcome) -> None:
        """The pause lets the watch show what was written."""
        self._failures = self._failures + 1 if isinstance(outcome, ClusterError) else 0
        if self._failures:
            logger.warning("Could not write a NodeShard: %s", outcome)
        self._quiet_until = time.time() + backoff(self._failures + 1)
        self._loop.wake(None)

    def _report(self, now: float) -> None:
        stays = "The last good configuration stays" if self._sharding else "The shards stay as they are"
        message, self._problem = f"{self._problem}. {stays}.", ""
        logger.warning("Sharding: %s", message)
        for each in self._config_maps.values():
            warning = event(
                CONFIG_MAP,
                each.metadata,
                "Warning",
                "InvalidConfiguration",
                message,
                source=EVENT_SOURCE,
                now=now,
            )
            self._writer.submit([warning], Lane.EVENT, self._lease)
