"""The common mistakes in a pod template. The API server has the last word when the pod is made."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.admission.errors import FieldError, Invalid, convert
from volcano_core.admission.metadata import (
    DNS_LABEL_RULE,
    annotation_errors,
    is_dns_label,
    is_qualified_name,
    label_errors,
)
from volcano_core.objects.meta import Manifest, Wire
from volcano_core.objects.pods import Pod, ResourceRequirements
from volcano_core.objects.quantities import CPU, MEMORY, QuantityError, parse_quantity

_NATIVE_RESOURCES = (CPU, MEMORY, "ephemeral-storage")

_METADATA_FIELDS = """annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers
    generateName generation labels managedFields name namespace ownerReferences resourceVersion selfLink
    uid"""
_POD_FIELDS = """activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy
    enableServiceLinks ephemeralContainers evictionResponders hostAliases hostIPC hostNetwork hostPID
    hostUsers hostname hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead
    preemptionPolicy priority priorityClassName readinessGates resourceClaims resources restartPolicy
    runtimeClassName schedulerName schedulingGates schedulingGroup securityContext serviceAccount
    serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds
    tolerations topologySpreadConstraints volumes workloadRef"""
_CONTAINER_FIELDS = """args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports
    readinessProbe resizePolicy resources restartPolicy restartPolicyRules securityContext startupProbe stdin
    stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir"""


class _Named(Wire):
    name: Annotated[str, Meta(min_length=1)]


class _Variable(_Named):
    value: str = ""


class _Mount(_Named):
    mount_path: Annotated[str, Meta(min_length=1)]


class _Port(Wire):
    container_port: Annotated[int, Meta(ge=1, le=65535)]
    name: str = ""


class _Container(Wire):
    name: str = ""
    image: str = ""
    image_pull_policy: Literal["", "Always", "IfNotPresent", "Never"] = ""
    command: list[str] = []
    args: list[str] = []
    env: list[_Variable] = []
    ports: list[_Port] = []
    volume_mounts: list[_Mount] = []
    resources: ResourceRequirements = field(default_factory=ResourceRequirements)


class _Spec(Wire):
    containers: list[_Container] = []
    init_containers: list[_Container] = []
    volumes: list[_Named] = []
    restart_policy: Literal["", "Always", "OnFailure", "Never"] = ""
    hostname: str = ""
    subdomain: str = ""


class _Template(Wire):
    spec: _Spec = field(default_factory=_Spec)


def template_errors(template: Manifest, supplied_volumes: frozenset[str] = frozenset()) -> list[FieldError]:
    """Paths start inside the template, which has no nulls. If there are none, it converts to a Pod."""
    try:
        pod, spec = convert(template, Pod), convert(template, _Template).spec
    except Invalid as invalid:
        return invalid.errors
    return [
        *label_errors(pod.metadata.labels, "metadata.labels"),
        *annotation_errors(pod.metadata.annotations, "metadata.annotations"),
        *label_errors(pod.spec.node_selector, "spec.nodeSelector"),
        *_quantity_errors(pod.spec.overhead, "spec.overhead"),
        *_resource_errors(pod.spec.resources or ResourceRequirements(), "spec.resources"),
        *_spec_errors(spec, supplied_volumes),
    ]


def unknown_template_fields(template: Manifest, at: str) -> Iterator[FieldError]:
    """Looks at the levels where a slip of the indentation silently loses a setting, such as a GPU."""
    yield from _unknown(template, "metadata spec", at)
    yield from _unknown(template.get("metadata"), _METADATA_FIELDS, f"{at}.metadata")
    yield from _unknown(template.get("spec"), _POD_FIELDS, f"{at}.spec")
    for path, container in containers_of(template):
        yield from _unknown(container, _CONTAINER_FIELDS, f"{at}.{path}")
        yield from _unknown(container.get("resources"), "requests limits claims", f"{at}.{path}.resources")


def containers_of(template: Manifest) -> Iterator[tuple[str, Manifest]]:
    """Every container with its path, whatever shape the template is in."""
    spec = template.get("spec")
    for group in ("initContainers", "containers", "ephemeralContainers"):
        if isinstance(spec, dict) and isinstance(containers := spec.get(group), list):
            for index, container in enumerate(containers):
                if isinstance(container, dict):
                    yield f"spec.{group}[{index}]", container


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _unknown(entries: object, known: str, at: str) -> Iterator[FieldError]:
    if isinstance(entries, dict):
        for name in sorted(entries.keys() - _words(known)):
            yield FieldError(f"{at}.{name[:100]}", "unknown field")


def _spec_errors(spec: _Spec, supplied_volumes: frozenset[str]) -> Iterator[FieldError]:
    if not spec.containers:
        yield FieldError("spec.containers", "a pod needs at least one container")
    for name, value in (("hostname", spec.hostname), ("subdomain", spec.subdomain)):
        if value and not is_dns_label(value):
            yield FieldError(f"spec.{name}", f"must be {DNS_LABEL_RULE}")
    volumes: set[str] = set()
    for index, volume in enumerate(spec.volumes):
        yield from _name_errors(volume.name, volumes, f"spec.volumes[{index}].name")
    volumes |= supplied_volumes
    names: set[str] = set()
    for group, containers in (("initContainers", spec.init_containers), ("containers", spec.containers)):
        for index, container in enumerate(containers):
            at = f"spec.{group}[{index}]"
            yield from _name_errors(container.name, names, f"{at}.name")
            if not container.image.strip():
                yield FieldError(f"{at}.image", "is required")
            for position, mount in enumerate(container.volume_mounts):
                if mount.name not in volumes:
                    message = f"the pod has no volume {mount.name[:100]!r}"
                    yield FieldError(f"{at}.volumeMounts[{position}].name", message)
            yield from _resource_errors(container.resources, f"{at}.resources")


def _name_errors(name: str, taken: set[str], at: str) -> Iterator[FieldError]:
    if not is_dns_label(name):
        yield FieldError(at, f"must be {DNS_LABEL_RULE}" if name else "is required")
    elif name in taken:
        yield FieldError(at, f"{name!r} is used twice")
    taken.add(name)


def _resource_errors(resources: ResourceRequirements, at: str) -> Iterator[FieldError]:
    unreadable = [
        *_quantity_errors(resources.requests, f"{at}.requests"),
        *_quantity_errors(resources.limits, f"{at}.limits"),
    ]
    yield from unreadable
    for name, written in {} if unreadable else resources.requests.items():
        limit = resources.limits.get(name)
        amounts = parse_quantity(name, written), None if limit is None else parse_quantity(name, limit)
        if (_is_extended(name) or name.startswith("hugepages-")) and amounts[0] != amounts[1]:
            yield FieldError(f"{at}.limits.{name}", f"must be set, and equal the request of {written}")
        elif amounts[1] is not None and amounts[0] > amounts[1]:
            yield FieldError(f"{at}.requests.{name}", f"must be less than or equal to its limit of {limit}")


def _quantity_errors(written: Manifest, at: str) -> Iterator[FieldError]:
    for name, quantity in written.items():
        path = f"{at}.{name[:320]}"
        standard = name in _NATIVE_RESOURCES or name.startswith("hugepages-")
        if not is_qualified_name(name) or not (standard or "/" in name):
            yield FieldError(path, "is not a resource such as cpu, memory or nvidia.com/gpu")
            continue
        try:
            amount = parse_quantity(name, quantity)
        except QuantityError as error:
            yield FieldError(path, error.problem)
            continue
        if _is_extended(name) and parse_quantity(CPU, quantity) < amount * 1000 < 2**50:  # In thousandths.
            yield FieldError(path, "must be a whole number")


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource
