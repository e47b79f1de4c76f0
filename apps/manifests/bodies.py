"""What of a request's body counts."""

from volcano_core.admission.errors import FieldError, refuse
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object

# Only these parts of a body count. The rest is the server's, so an exported manifest can be sent back.
_EDITABLE_METADATA = ("labels", "annotations")
_METADATA = ("name", "generateName", "namespace", *_EDITABLE_METADATA)
_READ_ONLY = ("status", "summary", "warnings")


def new_manifest(kind: Kind[Object], namespace: str, body: Manifest) -> Manifest:
    """The new object, ready for admission."""
    if not body:
        refuse([FieldError("", f"the body is empty; send a {kind.name} as JSON or YAML")])
    manifest = own_parts(kind, namespace, body)
    if namespace:
        manifest["metadata"]["namespace"] = namespace
    return manifest | {"apiVersion": kind.api_version, "kind": kind.name}


def own_parts(kind: Kind[Object], namespace: str, body: Manifest, name: str = "") -> Manifest:
    metadata = body.get("metadata") or {}
    if not isinstance(metadata, dict):
        refuse([FieldError("metadata", "must be an object")])
    identity = [
        ("apiVersion", body.get("apiVersion"), kind.api_version),
        ("kind", body.get("kind"), kind.name),
        ("metadata.namespace", metadata.get("namespace"), namespace),
        ("metadata.name", metadata.get("name"), name),
    ]
    refuse(
        FieldError(field, f"must be {expected} at this address")
        for field, given, expected in identity
        if given and expected and str(given) != expected
    )
    known = ("apiVersion", "kind", "metadata", "spec", *_READ_ONLY)
    refuse(FieldError(str(key)[:100], "unknown field") for key in body if key not in known)
    kept = _EDITABLE_METADATA if name else _METADATA
    parts: Manifest = {"metadata": {key: metadata[key] for key in kept if key in metadata}}
    return parts | ({"spec": body["spec"]} if "spec" in body else {})


def editable(manifest: Manifest) -> Manifest:
    metadata = {key: manifest["metadata"].get(key) or {} for key in _EDITABLE_METADATA}
    return {"metadata": metadata, "spec": manifest.get("spec", {})}
