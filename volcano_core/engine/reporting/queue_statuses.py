"""Tells the cluster what each queue holds, and what is wrong with it."""

import contextlib
import math
from collections.abc import Iterable, Iterator

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import Decision, SetQueueAllocated, WarnQueue
from volcano_core.engine.model.state import State
from volcano_core.objects.quantities import CPU, MEMORY, QuantityError, Resources, parse_resources
from volcano_core.quota.tree import QuotaQueue

_INTERVAL_SECONDS = 1.0


class QueueStatuses:
    def __init__(self, state: State, policies: Policies) -> None:
        self._state = state
        self._policies = policies
        self._changed: dict[QuotaQueue, None] = {}
        self._sent: dict[str, Resources] = {}  # By UID.
        self._warned: set[tuple[str, str, str]] = set()
        self._last = -math.inf

    @property
    def due(self) -> float:
        return self._last + _INTERVAL_SECONDS if self._changed else math.inf

    def changed(self, queues: Iterable[QuotaQueue]) -> None:
        self._changed.update(dict.fromkeys(queues))

    def write_failed(self, queue: QuotaQueue) -> None:
        self._sent.pop(queue.defined.metadata.uid, None)
        self.changed([queue])

    def allocations(self) -> Iterator[Decision]:
        if self._state.now < self.due:
            return
        self._last = self._state.now
        for queue in self._changed:
            if source := queue.source:
                allocated = {CPU: 0, MEMORY: 0} | queue.total.allocated
                current = self._sent.get(source.metadata.uid)
                if current is None:
                    with contextlib.suppress(QuantityError):
                        current = parse_resources(source.status.allocated)
                if allocated != current:
                    self._sent[source.metadata.uid] = allocated
                    listed = {*source.status.allocated, *(current or ())}
                    yield SetQueueAllocated(source, allocated, frozenset(listed - allocated.keys()))
        self._changed.clear()

    def problems(self, queue: QuotaQueue) -> Iterator[tuple[str, str]]:
        """Event reasons and messages."""
        if queue.detached and self._state.quota.hierarchical:
            yield "InvalidQueueHierarchy", queue.detached
        if unknown := self._policies.unknown(queue):
            yield "UnknownSchedulingPolicy", unknown

    def warnings(self) -> Iterator[Decision]:
        """After the tree or the configuration has changed: each new problem, once."""
        sources = [(queue, queue.source) for queue in self._state.tree.queues.values() if queue.source]
        found = {(s.metadata.uid, *problem): s for queue, s in sources for problem in self.problems(queue)}
        yield from (WarnQueue(source, *key[1:]) for key, source in found.items() if key not in self._warned)
        self._warned = set(found)
        alive = {source.metadata.uid for _, source in sources}
        self._sent = {uid: sent for uid, sent in self._sent.items() if uid in alive}
