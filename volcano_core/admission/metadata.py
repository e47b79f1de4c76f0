"""Kubernetes' rules for names, labels and annotations."""

import re
from collections.abc import Iterator, Mapping

from volcano_core.admission.errors import FieldError
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import DNS_LABEL, DNS_SUBDOMAIN, LabelSelector, Manifest, Object, ObjectMeta

MAX_LABEL = 63
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status"}
_GENERATED_SUFFIX = "xxxxx"  # As long as what the API server appends to `generateName`.
_MAX_SUBDOMAIN = 253
_MAX_ANNOTATION_BYTES = 256 * 1024

_DNS_LABEL = re.compile(DNS_LABEL)
_DNS_SUBDOMAIN = re.compile(DNS_SUBDOMAIN)
_LABEL_TEXT = re.compile("[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")

DNS_LABEL_RULE = "at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
_LABEL_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"


def is_dns_label(text: str) -> bool:
    return len(text) <= MAX_LABEL and bool(_DNS_LABEL.fullmatch(text))


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= _MAX_SUBDOMAIN and bool(_DNS_SUBDOMAIN.fullmatch(text))


def is_label_value(text: str) -> bool:
    return not text or bool(_LABEL_TEXT.fullmatch(text))


def is_qualified_name(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return bool(_LABEL_TEXT.fullmatch(name)) and (not slash or is_dns_subdomain(prefix))


def name_of(manifest: Manifest) -> str:
    """Or one like the name that the API server will generate."""
    metadata = manifest.get("metadata", {})
    prefix = metadata.get("generateName")
    return str(metadata.get("name") or (f"{prefix}{_GENERATED_SUFFIX}" if prefix else ""))


def envelope_errors(kind: Kind[Object], manifest: Manifest, about: ObjectMeta) -> Iterator[FieldError]:
    """For all but the name and the spec."""
    for key, expected in (("apiVersion", kind.api_version), ("kind", kind.name)):
        if manifest.get(key, expected) != expected:
            yield FieldError(key, f"must be {expected}")
    yield from (FieldError(key[:100], "unknown field") for key in manifest if key not in _TOP_LEVEL)
    yield from label_errors(about.labels, "metadata.labels")
    yield from annotation_errors(about.annotations, "metadata.annotations")


def label_errors(labels: Mapping[str, str], at: str) -> Iterator[FieldError]:
    for key, value in labels.items():
        if not is_qualified_name(key):
            yield _bad_key(key, at)
        elif not is_label_value(value):
            yield FieldError(f"{at}.{key}", f"must be {_LABEL_RULE}")


def annotation_errors(annotations: Mapping[str, str], at: str) -> Iterator[FieldError]:
    yield from (_bad_key(key, at) for key in annotations if not is_qualified_name(key.lower()))
    if sum(len(f"{key}{value}".encode()) for key, value in annotations.items()) > _MAX_ANNOTATION_BYTES:
        yield FieldError(at, "must be at most 256 KiB in all")


def selector_errors(selector: LabelSelector | None, at: str) -> Iterator[FieldError]:
    if selector is None:
        return
    yield from label_errors(selector.match_labels, f"{at}.matchLabels")
    for index, requirement in enumerate(selector.match_expressions):
        here, takes_values = f"{at}.matchExpressions[{index}]", requirement.operator in ("In", "NotIn")
        if not is_qualified_name(requirement.key):
            yield _bad_key(requirement.key, f"{here}.key")
        if not takes_values and requirement.operator not in ("Exists", "DoesNotExist"):
            yield FieldError(f"{here}.operator", "must be In, NotIn, Exists or DoesNotExist")
        elif takes_values != bool(requirement.values):
            yield FieldError(f"{here}.values", "must be given with In and NotIn, and only with those")


def _bad_key(key: str, at: str) -> FieldError:
    return FieldError(at, f"the key {key[:100]!r} must be an optional DNS prefix and '/', then {_LABEL_RULE}")
