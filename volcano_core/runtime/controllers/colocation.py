"""Runs the ColocationConfiguration controller. While there are none, it does not look at pods' changes."""

import logging
import time
from collections.abc import Iterable
from functools import partial

from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.colocation import plan_colocation
from volcano_core.objects.colocation import CONFIGURATION_NAME, ColocationConfiguration
from volcano_core.objects.kinds import COLOCATION_CONFIGURATION, POD
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import Pod
from volcano_core.runtime.reconcile import Controller, Election, ReconcileLoop
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Lane, Outcome, Writer

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 30.0


class ColocationController(Controller):
    def __init__(self, watches: Watches, writer: Writer, lease: Election) -> None:
        self._writer = writer
        self._lease = lease
        self._loop = ReconcileLoop(self._reconcile, self._take_over, watches, lease)
        self._by_namespace: dict[str, dict[str, ColocationConfiguration]] = {}
        self._writing: dict[Key, bool] = {}  # With whether it has been woken since.
        self._pods = watches.subscribe(POD, self._on_pods)
        watches.subscribe(COLOCATION_CONFIGURATION, self._on_configurations)

    def _on_pods(self, updates: list[Update[Pod]]) -> None:
        if self._by_namespace:
            for update in updates:
                if not update.deleted and update.object.metadata.namespace in self._by_namespace:
                    self._loop.wake(update.object.metadata.key)

    def _on_configurations(self, updates: list[Update[ColocationConfiguration]]) -> None:
        for update in updates:
            namespace, name = update.object.metadata.key
            named = self._by_namespace.setdefault(namespace, {})
            named[name] = update.object
            if update.deleted:
                del named[name]
        # A namespace stays listed when its last one goes, since a pod's patch may still be on its way.
        changed = {update.object.metadata.namespace for update in updates}
        for key in self._pods:
            if key[0] in changed:
                self._loop.wake(key)

    def _take_over(self) -> Iterable[Key]:
        self._writing.clear()
        return [
            key
            for key, pod in self._pods.items()
            if key[0] in self._by_namespace or CONFIGURATION_NAME in pod.metadata.annotations
        ]

    def _reconcile(self, key: Key, now: float) -> None:
        pod = self._pods.get(key)
        if key in self._writing:
            self._writing[key] = True
        elif pod and (patch := plan_colocation(pod, self._by_namespace.get(key[0], {}).values())):
            self._writing[key] = False
            self._writer.submit([patch], Lane.STATUS, self._lease, done=partial(self._written, key))

    def _written(self, key: Key, outcome: Outcome) -> None:
        if self._writing.pop(key, False):
            self._loop.wake(key)
        elif isinstance(outcome, ClusterError) and not outcome.overtaken:
            logger.warning("Cannot give pod %s its ColocationConfiguration: %s", "/".join(key), outcome)
            self._loop.wake_at(key, time.time() + _RETRY_SECONDS)
