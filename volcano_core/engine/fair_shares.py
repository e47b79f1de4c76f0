"""Keeps the usage history current, and stored."""

import math
from collections.abc import Iterable, Iterator

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import SaveUsage
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.fairshare import FairShare
from volcano_core.objects.insight import NamespaceFigures
from volcano_core.objects.meta import Key
from volcano_core.objects.quantities import CPU, MEMORY, PODS
from volcano_core.quota.tree import QuotaQueue


class FairShares:
    def __init__(self, state: State, policies: Policies) -> None:
        self._state = state
        self._policies = policies
        self._saved_at = -math.inf
        self._restored: Key | None = None

    @property
    def unread_store(self) -> Key | None:
        """The ConfigMap to pass to `restore`. Until then nothing is saved over it."""
        plugin = self._storing()
        return plugin.store if plugin and plugin.store != self._restored else None

    def restore(self, text: str | None) -> None:
        """Raises ValueError if the text is corrupt, and then starts empty."""
        if plugin := self._storing():
            self._restored, self._saved_at = plugin.store, self._state.now
            if text:
                self._state.usage.load(text, plugin.half_life, self._scale)
                queues = self._state.tree.queues
                known = [
                    (queues[id], namespace) for id, namespace in self._state.usage.entries if id in queues
                ]
                self.record(known)

    def record(self, accounts: Iterable[tuple[QuotaQueue, str]]) -> None:
        for queue, namespace in accounts:
            if plugin := self._plugin(queue):
                running = plugin.running(queue, namespace)
                self._state.usage.record(queue.id, namespace, running, plugin.half_life, self._state.now)

    @property
    def due(self) -> float:
        plugin = self._storing()
        if plugin and plugin.store == self._restored and self._state.usage.unsaved:
            return self._saved_at + plugin.flush_interval
        return math.inf

    def saves(self) -> Iterator[SaveUsage]:
        now = self._state.now
        if self._restored and now >= self.due:
            self._saved_at = now
            self._state.usage.forget_spent(now)
            yield SaveUsage(self._restored, self._state.usage.dump(now, self._scale))

    def figures(self) -> Iterator[NamespaceFigures]:
        state = self._state
        state.usage.forget_spent(state.now)
        past: dict[str, list[str]] = {}
        for id, namespace in state.usage.entries:
            past.setdefault(id, []).append(namespace)
        for queue in state.tree.queues.values():
            plugin = self._plugin(queue) if queue.namespaces or queue.id in past else None
            if plugin and (resource := plugin.resource(queue)):
                shares = plugin.shares(queue, resource)
                for namespace in sorted({*shares, *past.get(queue.id, ())}):
                    usage = state.usage.entries.get((queue.id, namespace))
                    yield NamespaceFigures(
                        queue.id,
                        namespace,
                        resource,
                        plugin.running(queue, namespace),
                        shares.get(namespace, 0.0),
                        usage.at(state.now) if usage else 0.0,
                        plugin.half_life,
                    )

    def _scale(self, id: str) -> int:
        """Volcano stores GPUs and other scalars in thousandths."""
        queue = self._state.tree.queues.get(id) or QuotaQueue(id)
        plugin = (self._plugin(queue) if queue.source else None) or self._storing()
        return 1 if plugin and plugin.resource(queue) in (CPU, MEMORY, PODS) else 1000

    def _plugin(self, queue: QuotaQueue) -> FairShare | None:
        return self._policies.of(queue).fair_share or self._policies.base.fair_share

    def _storing(self) -> FairShare | None:
        listed = (policy.fair_share for policy in (self._policies.base, *self._policies.named.values()))
        return next((plugin for plugin in listed if plugin and plugin.store), None)
