"""Pods that name the agent scheduler. Each is a gang of one, admitted at once, with no stored PodGroup."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from volcano_core.admission.grants import (
    GRANT_ANNOTATION,
    NotGranted,
    check_queue,
    grant_on,
    queue_of_namespace,
)
from volcano_core.engine.model.state import State
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.meta import DNS_SUBDOMAIN, ObjectMeta
from volcano_core.objects.names import QUEUE_NAME
from volcano_core.objects.podgroups import GroupPhase, PodGroup, PodGroupSpec, PodGroupStatus
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import DEFAULT_QUEUE, queue_id

_ADMITTED = PodGroupStatus(GroupPhase.INQUEUE.value)
_REFERENCE = re.compile(f"(namespace/)?{DNS_SUBDOMAIN}")
_LONGEST_REFERENCE = 263
_MOST_HOMES = 20_000  # Remembered. Namespaces come and go, and a pod may name any queue.


class Home(NamedTuple):
    queue: str  # As a PodGroup would name it.
    problem: str  # Why the pod may not start there.
    record: Mapping[str, str]  # Annotations for its Binding, so that it counts there for as long as it runs.


class LonePods:
    def __init__(self, state: State, default_queue: str) -> None:
        self._state = state
        self._default_queue = default_queue
        self._namespaces: dict[str, Namespace] = {}  # Those with a grant or a queue of their own.
        self._homes: dict[tuple[str, str, bool], Home] = {}
        self.outdated = False  # Whether some pod's home may have changed.

    def observe(self, namespace: Namespace, deleted: bool) -> None:
        name, annotations = namespace.metadata.name, namespace.metadata.annotations
        old = self._namespaces.pop(name, None)
        if not deleted and (GRANT_ANNOTATION in annotations or QUEUE_NAME in annotations):
            self._namespaces[name] = namespace
        elif not old:
            return
        if deleted or not old or old.metadata.annotations != annotations:
            self._forget()

    def queues_changed(self) -> None:
        if self._namespaces:
            self._forget()

    def home(self, pod: Pod) -> Home:
        named = pod.metadata.annotations.get(QUEUE_NAME, "")[: _LONGEST_REFERENCE + 1]
        key = (pod.metadata.namespace, named, bool(pod.spec.node_name))
        if key not in self._homes:
            if len(self._homes) >= _MOST_HOMES:
                self._homes.clear()
            self._homes[key] = self._find(*key)
        return self._homes[key]

    def _forget(self) -> None:
        self.outdated = self.outdated or bool(self._homes)
        self._homes.clear()

    def _find(self, name: str, named: str, bound: bool) -> Home:
        namespace, queue = self._namespaces.get(name), named or self._default_queue
        tree = self._state.tree.queues if namespace else {}
        queues = {id: each.source for id, each in tree.items() if each.source}
        if queue == DEFAULT_QUEUE and not (bound and named):
            queue = queue_of_namespace(namespace, queues) or queue
        if len(queue) > _LONGEST_REFERENCE or not _REFERENCE.fullmatch(queue):
            return Home(self._default_queue, f"the annotation {QUEUE_NAME} is not the name of a queue", {})
        if grant := grant_on(namespace):
            try:
                check_queue(grant, name, queue_id(queue, name), queues, "")
            except NotGranted as refusal:
                return Home(queue, refusal.errors[0].message, {})
        return Home(queue, "", {QUEUE_NAME: queue} if namespace and queue != named else {})


def group_of_one(pod: Pod, queue: str) -> PodGroup:
    """It has no UID, and no real one can have its name."""
    about = pod.metadata
    return PodGroup(
        ObjectMeta(f"pod/{about.name}", about.namespace, creation_timestamp=about.creation_timestamp),
        PodGroupSpec(1, queue=queue, priority_class_name=pod.spec.priority_class_name),
        _ADMITTED,
    )
