"""Queues as people keep them in files: without what the cluster adds, and with units as people type them."""

import re
from collections.abc import Iterable

import yaml

from volcano_core.admission.errors import FieldError, convert, refuse
from volcano_core.admission.queue_tree import amounts
from volcano_core.admission.queues import check_api_version, default_queue, kind_of
from volcano_core.objects.gitops import TRACKING_KEYS
from volcano_core.objects.meta import Manifest, ObjectMeta
from volcano_core.objects.quantities import is_bytes
from volcano_core.objects.queues import CLOSED_BY_PARENT

_NOT_THE_AUTHORS = TRACKING_KEYS | {CLOSED_BY_PARENT, "kubectl.kubernetes.io/last-applied-configuration"}
_MAPS = ("labels", "annotations")
_TOP_LEVEL = ("apiVersion", "kind", "metadata", "spec", "status")
_SIZE = re.compile(r"\s*([\d.]+)\s*([kmgtpe])(i?)b\s*", re.IGNORECASE)
_SPACED = re.compile(r"\s*([\d.]+)\s*([A-Za-z]{0,2})\s*")


def identity(document: Manifest) -> ObjectMeta:
    """Which queue, and which version of it, a document is about."""
    kind, written = kind_of(document), document.get("metadata")
    keys = ("name", "uid", "generation", *(["namespace"] if kind.namespaced else []))
    given = {key: written[key] for key in keys if written.get(key)} if isinstance(written, dict) else {}
    return convert(given, ObjectMeta, "metadata")


def with_defaults(stored: Manifest) -> Manifest:
    return default_queue(stored, kind_of(stored), creating=False)


def applied(document: Manifest, stored: Manifest | None) -> Manifest:
    """The queue as the document wants it. Its `spec` replaces; its labels and annotations are merged in."""
    kind, about = kind_of(document), identity(document)
    refuse(FieldError(key[:100], "unknown field") for key in document if key not in _TOP_LEVEL)
    check_api_version(document, kind)
    place = {"namespace": about.namespace} if kind.namespaced else {}
    base: Manifest = stored or {"kind": kind.name, "metadata": {"name": about.name, **place}}
    metadata = {key: value for key, value in base["metadata"].items() if key not in _MAPS}
    for key in _MAPS:
        given = convert(document["metadata"].get(key) or {}, dict[str, str | None], f"metadata.{key}")
        merged = (base["metadata"].get(key) or {}) | _authored(given)
        if kept := {name: value for name, value in merged.items() if value is not None}:
            metadata[key] = kept
    new = default_queue(
        base | {"metadata": metadata, "spec": document.get("spec")}, kind, creating=stored is None
    )
    for written, before in zip(_resource_lists(new), _resource_lists(stored or {}), strict=True):
        for resource, quantity in written.items():
            written[resource] = _quantity(resource, quantity)
            # So that `8` for `"8"`, or `1Ti` for `1024Gi`, is no change.
            old = amounts({resource: before.get(resource, "")})
            if old and old == amounts({resource: str(written[resource])}):
                written[resource] = before[resource]
    return new


def portable(manifest: Manifest) -> Manifest:
    """What belongs in Git, or in another cluster."""
    about = manifest["metadata"]
    metadata = {key: about[key] for key in ("name", "namespace") if about.get(key)}
    metadata |= {key: _sorted(kept) for key in _MAPS if (kept := _authored(about.get(key) or {}))}
    head = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": metadata}
    return head | {"spec": _sorted(manifest["spec"])}


def as_yaml(manifests: Iterable[Manifest]) -> str:
    return yaml.dump_all(map(portable, manifests), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """kubectl reads `1e3`, `09` and `y` as a number or a truth value, which PyYAML leaves unquoted."""
        doubtful = re.fullmatch(r"[-+.\d_eEo]+|[yYnN]", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if doubtful else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _authored(entries: Manifest) -> Manifest:
    return {key: value for key, value in entries.items() if key not in _NOT_THE_AUTHORS}


def _sorted(entries: Manifest) -> Manifest:
    """Also leaves out what is empty, which means the same as what is absent."""
    inner = {key: _sorted(value) if isinstance(value, dict) else value for key, value in entries.items()}
    return {key: inner[key] for key in sorted(inner) if inner[key] not in ({}, [])}


def _resource_lists(manifest: Manifest) -> list[Manifest]:
    spec = manifest.get("spec", {})
    guarantee = spec.get("guarantee")
    guaranteed = guarantee.get("resource") if isinstance(guarantee, dict) else None
    lists = (spec.get("capability"), spec.get("deserved"), guaranteed)
    return [each if isinstance(each, dict) else {} for each in lists]


def _quantity(resource: str, typed: object) -> object:
    """`64 GiB` is `64Gi`, `64 GB` is `64G` and `500 m` is `500m`. Admission judges the rest."""
    if not isinstance(typed, str) or len(typed) > 64:
        return typed
    if is_bytes(resource) and (size := _SIZE.fullmatch(typed)):
        number, unit, binary = size.groups()
        return f"{number}{unit.upper()}i" if binary else f"{number}{unit.upper().replace('K', 'k')}"
    if spaced := _SPACED.fullmatch(typed):
        return "".join(spaced.groups())
    return typed
