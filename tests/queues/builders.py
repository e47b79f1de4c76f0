"""Queue manifests that show only the fields that matter. A bare number is an amount of CPU."""

import msgspec

from volcano_core.objects.queues import NamespaceQueue, Queue

API_VERSION = "scheduling.volcano.sh/v1beta1"


def queue(name, parent="", *, annotations=None, status=None, metadata=None, **spec):
    """A NamespaceQueue if `name` is `namespace/name`."""
    namespace, _, name = name.rpartition("/")
    for key in spec.keys() & {"capability", "deserved", "guarantee"}:
        resources = spec[key] if isinstance(spec[key], dict) else {"cpu": spec[key]}
        spec[key] = {"resource": resources} if key == "guarantee" else resources
    identity = {"name": name, "namespace": namespace, "annotations": annotations}
    return {
        "apiVersion": API_VERSION,
        "kind": "NamespaceQueue" if namespace else "Queue",
        "metadata": {key: value for key, value in identity.items() if value} | (metadata or {}),
        "spec": spec | ({"parent": parent} if parent else {}),
    } | ({"status": status} if status else {})


def typed(manifest):
    return msgspec.convert(manifest, Queue if manifest["kind"] == "Queue" else NamespaceQueue)


def by_id(*manifests):
    return {item.id: item for item in map(typed, [queue("root"), *manifests])}


def chain(length, prefix="q", top=""):
    """q1 under `top`, q2 under q1, and so on."""
    local = prefix.rpartition("/")[2]
    return [queue(f"{prefix}{n}", f"{local}{n - 1}" if n > 1 else top) for n in range(1, length + 1)]


def conditions(generation=0, **by_type):
    """Each as `Ready="False/ParentNotReady"`."""
    return {
        "conditions": [
            {"type": type, "status": status, "reason": reason, "observedGeneration": generation}
            for type, text in by_type.items()
            for status, _, reason in [text.partition("/")]
        ]
    }
