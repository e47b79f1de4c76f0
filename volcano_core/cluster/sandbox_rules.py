"""What an API server makes of a write, as functions from manifests to manifests."""

import random
import re
import uuid
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import msgspec

from volcano_core.cluster.envelopes import MAX_DEPTH, shallow
from volcano_core.cluster.port import ClusterError, Scope
from volcano_core.cluster.simulated_pods import NodePod
from volcano_core.objects.crds import definitions
from volcano_core.objects.kinds import NAMESPACE, NODE, POD, Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.writes import Bind, Patch, merge

_MAX_OBJECT_BYTES = 3 * 2**20
_SERVER_FIELDS = ("uid", "creationTimestamp", "generation", "deletionTimestamp", "deletionGracePeriodSeconds")
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAME = re.compile(rf"(?=.{{1,253}}$){_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_NAMESPACE_NAME = re.compile(rf"(?=.{{1,63}}$){_DNS_LABEL}")
_LABEL_VALUE = re.compile(r"(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")
_MUTABLE_POD_FIELDS = {"activeDeadlineSeconds", "tolerations", "schedulingGates", "containers"}


def plain(body: Manifest) -> Manifest:
    """A private copy, as it would arrive over the wire."""
    raw = msgspec.json.encode(body)
    if shallow(raw) != raw:
        raise ClusterError(400, "BadRequest", f"the object is nested more than {MAX_DEPTH} levels deep")
    if len(raw) > _MAX_OBJECT_BYTES:
        raise ClusterError(413, "RequestEntityTooLarge", f"the limit is {_MAX_OBJECT_BYTES} bytes")
    return msgspec.json.decode(raw, type=Manifest)


def conflict(name: str, problem: str) -> ClusterError:
    return ClusterError(409, "Conflict", f'Operation cannot be fulfilled on "{name}": {problem}')


def check_preconditions(manifest: Manifest, **expected: str | None) -> None:
    metadata = manifest["metadata"]
    for field, value in expected.items():
        if value and value != metadata[field]:
            raise conflict(metadata["name"], f"the object has been modified: its {field} is not {value}")


def created(kind: Kind[Object], manifest: Manifest, now: str) -> Manifest:
    new: Manifest = merge({}, plain(manifest)) | {"apiVersion": kind.api_version, "kind": kind.name}
    _check_readable(kind, new)
    metadata = new.setdefault("metadata", {})
    if metadata.get("resourceVersion"):
        raise ClusterError(500, "InternalError", "resourceVersion should not be set on objects to be created")
    for field in _SERVER_FIELDS if kind.namespaced else (*_SERVER_FIELDS, "namespace"):
        metadata.pop(field, None)
    if not metadata.get("name") and (prefix := metadata.get("generateName")):
        metadata["name"] = prefix[:58] + "".join(random.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
    metadata |= {"uid": str(uuid.uuid4()), "creationTimestamp": now, "generation": 1}
    _check_names(kind, metadata)
    if kind.has_status and kind is not NODE:
        new.pop("status", None)
    if kind is NAMESPACE:
        metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]
        new["status"] = {"phase": "Active"}
    result: Manifest = _with_defaults(new, _schema(kind))
    return result


def patched(old: Manifest, write: Patch) -> Manifest:
    kind, before = write.kind, old["metadata"]
    if write.strategic and _schema(kind):
        raise ClusterError(415, "UnsupportedMediaType", "a custom resource takes no strategic merge patch")
    new: Manifest = merge(old, plain(write.body), write.strategic)
    _check_readable(kind, new)
    metadata = new.get("metadata", {})
    check_preconditions(old, uid=metadata.get("uid"), resourceVersion=metadata.get("resourceVersion"))
    if (metadata.get("name"), metadata.get("namespace")) != (before["name"], before.get("namespace")):
        raise ClusterError(400, "BadRequest", "the name and namespace of an object cannot change")
    _check_names(kind, metadata)
    new["metadata"] = _taking(metadata, before, (*_SERVER_FIELDS, "resourceVersion"))
    new = _taking(new, old, ("apiVersion", "kind"))
    if kind.has_status and write.status:
        # Built-in kinds let labels and annotations through here; custom resources do not.
        new = _taking(old, new, ("status",) if _schema(kind) else ("status", "metadata"))
    elif kind.has_status:
        new = _taking(new, old, ("status",))
    new = dict(_with_defaults(new, _schema(kind)))
    if kind is POD and _taking(new.get("spec", {}), old["spec"], _MUTABLE_POD_FIELDS) != old["spec"]:
        raise _invalid(kind, before["name"], "spec", "Forbidden: pod updates may not change this field")
    if _taking(new, old, ("metadata", "status") if kind.has_status else ("metadata",)) != old:
        new["metadata"] = new["metadata"] | {"generation": before["generation"] + 1}
    return new


def bound(pod: Manifest, write: Bind, now: str) -> Manifest:
    check_preconditions(pod, uid=write.uid)
    if "deletionTimestamp" in pod["metadata"]:
        raise conflict(write.name, f"pod {write.name} is being deleted, cannot be assigned to a host")
    if node := pod["spec"].get("nodeName"):
        raise conflict(write.name, f'pod {write.name} is already assigned to node "{node}"')
    if pod["spec"].get("schedulingGates"):
        raise conflict(write.name, f"pod {write.name} has non-empty .spec.schedulingGates")
    others = [c for c in pod["status"].get("conditions", ()) if c.get("type") != "PodScheduled"]
    scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": now}
    change = {
        "metadata": {"annotations": dict(write.annotations)} if write.annotations else {},
        "spec": {"nodeName": write.node},
        "status": {"conditions": [*others, scheduled], "nominatedNodeName": None},
    }
    result: Manifest = merge(pod, change)
    return result


def default_pod(pod: Manifest, priority_classes: Iterable[Manifest]) -> None:
    """Completes a new pod in place."""
    spec = pod.setdefault("spec", {})
    spec.setdefault("restartPolicy", "Always")
    spec.setdefault("schedulerName", "default-scheduler")
    spec.setdefault("terminationGracePeriodSeconds", 30)
    for container in (*spec.get("initContainers", ()), *spec.get("containers", ())):
        resources = container.setdefault("resources", {})
        if limits := resources.get("limits"):
            resources["requests"] = limits | (resources.get("requests") or {})
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort"))
    _resolve_priority(pod, priority_classes)
    pod["status"] = {"phase": "Pending"}
    if spec.get("schedulingGates"):
        pod["status"]["conditions"] = [
            {"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}
        ]


def grace_seconds(manifest: Manifest, asked: int | None) -> int:
    """Only a pod that a node may still be running gets time to stop."""
    if (manifest["apiVersion"], manifest["kind"]) != (POD.api_version, POD.name):
        return 0
    if not manifest["spec"].get("nodeName") or manifest["status"].get("phase") in ("Succeeded", "Failed"):
        return 0
    return int(manifest["spec"]["terminationGracePeriodSeconds"]) if asked is None else asked


def selector(kind: Kind[Object], scope: Scope) -> Callable[[Manifest], bool]:
    terms = [(path.split("."), equal, value) for path, equal, value in _terms(scope.field_selector)]
    labels = [
        (["metadata", "labels", key], equal, value) for key, equal, value in _terms(scope.label_selector)
    ]
    if scope.namespace and kind.namespaced:
        terms.append((["metadata", "namespace"], True, scope.namespace))

    def matches(manifest: Manifest) -> bool:
        # An absent field equals the empty string; an absent label does not.
        return all(((_at(manifest, path) or "") == value) == equal for path, equal, value in terms) and all(
            (_at(manifest, path) == value) == equal for path, equal, value in labels
        )

    return matches


def _terms(text: str) -> list[tuple[str, bool, str]]:
    terms = []
    for term in filter(None, text.split(",")):
        if not (match := re.fullmatch(r"([^=!]+)(!=|==?)([^=]*)", term)):
            raise ClusterError(400, "BadRequest", f"invalid selector: {term[:100]!r}")
        terms.append((match[1].strip(), match[2] != "!=", match[3].strip()))
    return terms


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _taking(base: Manifest, source: Manifest, fields: Iterable[str]) -> Manifest:
    """`base`, with these fields as `source` has or lacks them."""
    result = dict(base)
    for field in fields:
        if field in source:
            result[field] = source[field]
        else:
            result.pop(field, None)
    return result


def _resolve_priority(pod: Manifest, classes: Iterable[Manifest]) -> None:
    spec = pod["spec"]
    name = spec.get("priorityClassName")
    chosen = next(
        (c for c in classes if (c["metadata"]["name"] == name if name else c.get("globalDefault"))), {}
    )
    if chosen:
        spec["priorityClassName"] = chosen["metadata"]["name"]
    elif name:
        problem = f"no PriorityClass with name {name} was found"
        raise ClusterError(403, "Forbidden", f'pods "{pod["metadata"]["name"]}" is forbidden: {problem}')
    spec.setdefault("priority", chosen.get("value", 0))
    spec.setdefault("preemptionPolicy", chosen.get("preemptionPolicy", "PreemptLowerPriority"))


def _check_readable(kind: Kind[Object], manifest: Manifest) -> None:
    try:
        for reader in (POD.type, NodePod) if kind is POD else (Object,):
            msgspec.convert(manifest, reader)
    except msgspec.ValidationError as error:
        raise ClusterError(400, "BadRequest", f"cannot be handled as a {kind.name}: {error}") from error


def _check_names(kind: Kind[Object], metadata: Manifest) -> None:
    name = metadata.get("name", "")
    if not (_NAMESPACE_NAME if kind is NAMESPACE else _NAME).fullmatch(name):
        raise _invalid(kind, name, "metadata.name", "must be a lowercase RFC 1123 name")
    for key, value in metadata.get("labels", {}).items():
        if not _LABEL_VALUE.fullmatch(value):
            problem = f"{key[:100]} must be at most 63 letters, digits, '-', '_' or '.'"
            raise _invalid(kind, name, "metadata.labels", problem)


def _invalid(kind: Kind[Object], name: str, field: str, problem: str) -> ClusterError:
    message = f'{kind.name} "{name[:253]}" is invalid: {field}: {problem}'
    return ClusterError(422, "Invalid", message, [(field, problem)])


def _schema(kind: Kind[Object]) -> Manifest:
    return _schemas().get((kind.api_version, kind.name), {})


@cache
def _schemas() -> dict[tuple[str, str], Manifest]:
    return {
        (f"{spec['group']}/{version['name']}", spec["names"]["kind"]): version["schema"]["openAPIV3Schema"]
        for spec in (definition["spec"] for definition in definitions())
        for version in spec["versions"]
    }


def _with_defaults(value: Any, schema: Manifest) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_with_defaults(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    result = dict(value)
    for name, part in schema["properties"].items():
        if (given := value.get(name, part.get("default"))) is not None:
            result[name] = _with_defaults(given, part)
    return result
