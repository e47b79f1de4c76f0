"""This scheduler's part of a divided cluster: its nodes, and the gangs that it answers for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from volcano_core.engine.config.stages import Preference, Verdict
from volcano_core.engine.model.gangs import Gang, Status, Task
from volcano_core.engine.model.nodes import Mask
from volcano_core.engine.model.shapes import Constraints
from volcano_core.engine.waiting.rejections import Change
from volcano_core.objects.meta import Key
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.pods import Pod
from volcano_core.objects.shards import NodeShard, ShardMode, ShardUse

if TYPE_CHECKING:
    from volcano_core.engine.model.state import State
    from volcano_core.engine.observing.remit import Remit

OUTSIDE_SHARD = "node isn't in scheduler node shard"
_ABOVE_ALL_SCORES = 1e6


class Shards:
    """A filter and a preference of every policy. It exists only where a sharding mode is set."""

    name = "sharding"

    def __init__(self, state: "State", remit: "Remit") -> None:
        self._state = state
        self._remit = remit
        self._existing: set[str] = set()  # The shards. A secondary scheduler's has its name.
        self._named_by_pods: dict[Key, str] = {}  # The scheduler of each gang.
        self.nodes: dict[str, frozenset[str]] = {use.name: frozenset() for use in remit.shards}
        self.known = False  # Until they are, a soft mode would place pods anywhere.

    def use(self, nodes: Mapping[str, frozenset[str]]) -> None:
        state = self._state
        if changed := {node for name, new in nodes.items() for node in new ^ self.nodes[name]}:
            self.nodes.update(nodes)
            state.news.nodes.update(state.nodes[name] for name in changed if name in state.nodes)
            state.news.signals.add(Change.NODES)

    def still_binding(self, shard: str, nodes: Iterable[str]) -> set[str]:
        """Those on which a hard shard has placed a pod that the cluster does not show there yet."""
        known = filter(None, map(self._state.nodes.get, nodes))
        return {
            node.name
            for node in known
            for task in node.tasks.values()
            if not task.pod.spec.node_name and task.status is not Status.PIPELINED
            if self._use_of(task.shape.constraints) == (shard, ShardMode.HARD)
        }

    def filter_nodes(self, constraints: Constraints) -> Iterator[Verdict]:
        if (use := self._use_of(constraints)).mode is ShardMode.HARD:
            yield Verdict(~self._inside(use.name), OUTSIDE_SHARD)

    def preferences(self, task: Task) -> Iterator[Preference]:
        if (use := self._use_of(task.shape.constraints)).mode is ShardMode.SOFT:
            yield Preference(self._inside(use.name).astype(float), _ABOVE_ALL_SCORES)

    def observe(self, shard: NodeShard, deleted: bool) -> None:
        before = len(self._existing)
        (self._existing.discard if deleted else self._existing.add)(shard.metadata.name)
        if len(self._existing) != before:
            self.review(self._state.gangs)

    def observe_pod(self, pod: Pod, deleted: bool) -> None:
        """Also for pods that the engine does not keep, because another scheduler is to place them."""
        if not (group := pod.metadata.annotations.get(GROUP_NAME)):
            return
        key, name = (pod.metadata.namespace, group), pod.spec.scheduler_name
        if deleted:
            if key not in self._state.gangs:
                self.forget(key)
        elif key not in self._named_by_pods or name < self._named_by_pods[key]:  # So all schedulers agree.
            self._named_by_pods[key] = name
            self.review([key])

    def forget(self, key: Key) -> None:
        self._named_by_pods.pop(key, None)

    def review(self, keys: Collection[Key]) -> None:
        """Another scheduler's gang counts in its queue, but gets no turn and no status here."""
        for gang in filter(None, map(self._state.gangs.get, keys)):
            if (foreign := self._is_foreign(gang)) != gang.foreign:
                gang.foreign, gang.sent, gang.agreed, gang.hopeless = foreign, None, None, False
                self._state.stir(gang)

    def _is_foreign(self, gang: Gang) -> bool:
        job = self._state.run_times.jobs.get(gang.key)
        name = self._named_by_pods.get(gang.key) or (job.spec.scheduler_name if job else "")
        remit = self._remit
        # While a secondary scheduler has no shard its gangs are the main one's, so that never both write.
        if remit.secondary:
            return name != remit.shard.name or name not in self._existing
        return name in self._existing and name not in (
            remit.scheduler_names[0],
            remit.agent_name,
            *self.nodes,
        )

    def _use_of(self, constraints: Constraints) -> ShardUse:
        return self._remit.agent_shard if constraints.agent else self._remit.shard

    def _inside(self, shard: str) -> Mask:
        table, nodes = self._state.table, self.nodes[shard]
        return table.remember(
            (self.name, nodes), lambda: np.array([node.name in nodes for node in table.nodes], bool)
        )
