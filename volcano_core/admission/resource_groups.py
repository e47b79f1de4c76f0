"""The admission configuration: groups of pods that are steered to their own nodes or scheduler."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import field

from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import FieldError, Invalid, convert, refuse, schema_error, unknown_fields
from volcano_core.admission.job_defaults import without_nulls
from volcano_core.admission.metadata import label_errors
from volcano_core.objects.meta import Manifest, Wire
from volcano_core.objects.pods import Affinity, Toleration

RESOURCE_GROUP = "volcano.sh/resource-group"


class _Selector(Wire):
    key: Literal["", "namespace", "annotation"] = ""
    value: list[str] = []


class _Toleration(Toleration):
    toleration_seconds: int | None = None


class _Entry(Wire):
    resource_group: str = ""
    object: _Selector = field(default_factory=_Selector)
    scheduler_name: str = ""
    tolerations: list[_Toleration] = []
    labels: dict[str, str] = {}
    affinity: str = ""  # JSON.


class _Configuration(Wire):
    resource_groups: list[_Entry] = []


@dataclass(frozen=True, slots=True)
class ResourceGroup:
    namespaces: frozenset[str]
    annotations: frozenset[tuple[str, str]]  # Any one of them is enough.
    node_selector: Mapping[str, str]
    tolerations: list[Manifest]
    affinity: Manifest | None
    scheduler_name: str

    def holds(self, namespace: str, annotations: Mapping[str, str]) -> bool:
        return namespace in self.namespaces or not self.annotations.isdisjoint(annotations.items())

    def applied_to(self, spec: Manifest) -> Manifest:
        spec = dict(spec)
        if self.node_selector:
            spec["nodeSelector"] = {**(spec.get("nodeSelector") or {}), **self.node_selector}
        if self.tolerations:
            own = spec.get("tolerations") or []
            spec["tolerations"] = own + [each for each in self.tolerations if each not in own]
        if self.affinity and spec.get("affinity") is None:
            spec["affinity"] = self.affinity
        if self.scheduler_name:
            spec["schedulerName"] = self.scheduler_name
        return spec


def read_resource_groups(text: bytes) -> list[ResourceGroup]:
    """Raises Invalid. A file of comments only has no groups."""
    groups = []
    for document in map(without_nulls, read_documents(text)):
        entries = convert(document, _Configuration).resource_groups
        unknown = unknown_fields(document, _Configuration, "")
        refuse(FieldError(error.field.lstrip("."), error.message) for error in unknown)
        groups += [_group(entry, f"resourceGroups[{index}]") for index, entry in enumerate(entries)]
    return groups


def _group(entry: _Entry, at: str) -> ResourceGroup:
    refuse(label_errors(entry.labels, f"{at}.labels"))
    by_namespace = entry.object.key == "namespace"
    annotations = set() if by_namespace else set(_annotations(entry.object.value, f"{at}.object.value"))
    if not entry.object.key and entry.resource_group:
        annotations.add((RESOURCE_GROUP, entry.resource_group))
    return ResourceGroup(
        frozenset(entry.object.value if by_namespace else ()),
        frozenset(annotations),
        entry.labels,
        msgspec.to_builtins(entry.tolerations),
        _affinity(entry.affinity, f"{at}.affinity") if entry.affinity else None,
        entry.scheduler_name,
    )


def _annotations(values: list[str], at: str) -> Iterator[tuple[str, str]]:
    for index, written in enumerate(values):
        try:
            (pairs,) = read_documents(written.encode())
        except (Invalid, ValueError):
            raise Invalid([FieldError(f"{at}[{index}]", 'must have the form "key: value"')]) from None
        for key, value in pairs.items():
            yield key, value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _affinity(text: str, at: str) -> Manifest:
    try:
        msgspec.json.decode(text, type=Affinity)
    except msgspec.DecodeError as error:
        raise Invalid([schema_error(str(error), at)]) from None
    return msgspec.json.decode(text, type=Manifest)
