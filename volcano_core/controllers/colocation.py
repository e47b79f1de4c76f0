"""Copies the newest ColocationConfiguration that selects a pod onto it, where the node agent reads it."""

from collections.abc import Iterable

import msgspec

from volcano_core.objects.colocation import (
    CONFIGURATION,
    CONFIGURATION_NAME,
    ColocationConfiguration,
    PodColocation,
)
from volcano_core.objects.kinds import POD
from volcano_core.objects.pods import Pod
from volcano_core.objects.selectors import compile_selector, matches
from volcano_core.objects.writes import Patch


def plan_colocation(pod: Pod, configurations: Iterable[ColocationConfiguration]) -> Patch | None:
    """`configurations` are those of the pod's namespace."""
    metadata = pod.metadata
    if metadata.deletion_timestamp or pod.status.finished:
        return None
    matching = [
        each for each in configurations if matches(compile_selector(each.spec.selector), metadata.labels)
    ]
    wanted: dict[str, str | None]
    if matching:
        newest = max(matching, key=lambda each: (each.metadata.created, each.metadata.name))
        text = msgspec.json.encode(PodColocation(newest.spec.memory_qos)).decode()
        wanted = {CONFIGURATION_NAME: newest.metadata.name, CONFIGURATION: text}
    elif CONFIGURATION_NAME in metadata.annotations:
        wanted = {CONFIGURATION_NAME: None, CONFIGURATION: "{}"}
    else:
        return None
    if all(metadata.annotations.get(key) == value for key, value in wanted.items()):
        return None
    return Patch(POD, *metadata.key, {"metadata": {"uid": metadata.uid, "annotations": wanted}})
