"""What a tenant may ask of the platform, whose own account could do anything.

The first part is Kubernetes' Pod Security Standard `baseline`. The rest keeps a job inside its queue.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from volcano_core.admission.errors import FieldError, refuse
from volcano_core.admission.gpu_visibility import VISIBLE_GPUS
from volcano_core.admission.pod_templates import containers_of
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import GROUP_NAME, QUEUE_NAME, SUBMITTER

_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"

_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_SYSCTLS = (
    *("kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports"),
    *("net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies"),
    *("net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes"),
    *("net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"),
)
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")

# A path, in which `*` is each item of a list, and the values that it may have if it is set.
_Rules = dict[str, tuple[object, ...]]
_SHARED_RULES: _Rules = {
    "securityContext.windowsOptions.hostProcess": (False,),
    "securityContext.appArmorProfile.type": ("RuntimeDefault", "Localhost"),
    "securityContext.seccompProfile.type": ("RuntimeDefault", "Localhost"),
    "securityContext.seLinuxOptions.type": _SELINUX_TYPES,
    "securityContext.seLinuxOptions.user": ("",),
    "securityContext.seLinuxOptions.role": ("",),
}
_POD_RULES: _Rules = _SHARED_RULES | {
    "hostNetwork": (False,),
    "hostPID": (False,),
    "hostIPC": (False,),
    "volumes.*.hostPath": (),
    "securityContext.sysctls.*.name": _SYSCTLS,
}
_CONTAINER_RULES: _Rules = _SHARED_RULES | {
    "securityContext.privileged": (False,),
    "securityContext.procMount": ("Default",),
    "ports.*.hostPort": (0,),
    **{f"{handler}.{way}.host": ("",) for handler in _HANDLERS for way in ("httpGet", "tcpSocket")},
}
# The scheduler's record of a pod's shared cards, and what it tells their device plugins, which change that.
CARD_RECORDS = "^(volcano[.]sh/(vgpu-ids-new|gpu-index)|hami[.]io/.*-devices-allocated)$"
_DEVICE_ANNOTATIONS = re.compile(
    rf"{CARD_RECORDS}|(volcano\.sh|hami\.io)/(.*devices-to-allocate|vgpu-node|vgpu-time|bind-phase|bind-time)$"
    r"|(volcano\.sh/)?predicate-time$|huawei\.com/Ascend|cdi\.k8s\.io/"
)
LONGEST_GRACE_SECONDS = 3600
TOO_MUCH_GRACE = (
    f"may be at most {LONGEST_GRACE_SECONDS}: no queue can take its room back from a stopping pod"
)
_NOT_BASELINE = "is outside the Pod Security level `baseline`; an administrator can allow the tenant more"


@dataclass(frozen=True, slots=True)
class Allowances:
    """A namespace's `default` service account, and no priority class at all, need no grant."""

    service_accounts: Sequence[str] = ()
    priority_classes: Sequence[str] = ()
    privileged: bool = False  # Lifts `baseline`, and nothing else.
    capabilities: Sequence[str] = ()  # Linux capabilities beyond those of `baseline`, such as IPC_LOCK.


def check_job(
    manifest: Manifest, allowances: Allowances, scheduler_names: Collection[str] = ("volcano",)
) -> None:
    """Raises Invalid."""
    refuse(_job_errors(manifest, allowances, scheduler_names))


def check_pod(pod: Manifest, allowances: Allowances, scheduler_names: Collection[str]) -> None:
    """Only what would take a pod round its queue. Raises Invalid."""
    refuse(chain(_scheduling_errors(pod, "", allowances, scheduler_names), _hardware_errors(pod, "")))


def check_priority_class(subject: Manifest, allowances: Allowances) -> None:
    """Raises Invalid."""
    refuse(_priority_errors(subject, "", allowances))


def _job_errors(job: Manifest, allowances: Allowances, schedulers: Collection[str]) -> Iterator[FieldError]:
    queue = next((value for _, value in _find(job, "spec.queue", "")), "default")
    yield from _placement_errors(job, "", allowances, schedulers, queue)
    for at, template in _find(job, "spec.tasks.*.template", ""):
        yield from _placement_errors(template, at, allowances, schedulers, queue)
        accounts = ("", "default", *allowances.service_accounts)
        rules: _Rules = {"spec.serviceAccountName": accounts, "spec.serviceAccount": accounts}
        yield from _breaches(template, rules, at, "this service account is not granted to the tenant")
        yield from _hardware_errors(template, at)
        yield from _breaches(template, {"spec.priority": (0,)}, at, "may not be set; use priorityClassName")
        for path, key, _ in _annotations(template, at):
            if key == SUBMITTER:
                yield FieldError(path, "is set by the platform")
        if not allowances.privileged and isinstance(template, dict):
            yield from _baseline_errors(template, at, allowances.capabilities)


def _placement_errors(
    subject: Any, at: str, allowances: Allowances, schedulers: Collection[str], queue: object
) -> Iterator[FieldError]:
    """For the fields that a Job and a pod template both have."""
    yield from _scheduling_errors(subject, at, allowances, schedulers)
    for path, key, value in _annotations(subject, at):
        if key == GROUP_NAME:
            yield FieldError(path, "may not be set: a job's pods belong to its own group")
        elif key == QUEUE_NAME and value != queue:
            yield FieldError(path, "may not name another queue than spec.queue")


def _scheduling_errors(
    subject: Any, at: str, allowances: Allowances, schedulers: Collection[str]
) -> Iterator[FieldError]:
    yield from _priority_errors(subject, at, allowances)
    message = f"must be {' or '.join(schedulers)}: another scheduler would bypass the queue"
    yield from _breaches(subject, {"spec.schedulerName": ("", *schedulers)}, at, message)


def _priority_errors(subject: Any, at: str, allowances: Allowances) -> Iterator[FieldError]:
    classes: _Rules = {"spec.priorityClassName": ("", *allowances.priority_classes)}
    return _breaches(subject, classes, at, "this priority class is not granted to the tenant")


def _hardware_errors(pod: Any, at: str) -> Iterator[FieldError]:
    """A pod may not help itself to a node or a device, nor cling to one."""
    for path, seconds in _find(pod, "spec.terminationGracePeriodSeconds", at):
        if isinstance(seconds, int | float) and seconds > LONGEST_GRACE_SECONDS:
            yield FieldError(path, TOO_MUCH_GRACE)
    yield from _breaches(pod, {"spec.nodeName": ("",)}, at, "would bypass the queue; use nodeSelector")
    for path, key, _ in _annotations(pod, at):
        if _DEVICE_ANNOTATIONS.match(key):
            yield FieldError(path, "is set by the scheduler; ask for devices under resources.limits")
    for place, container in containers_of(pod) if isinstance(pod, dict) else ():
        for path, variable in _find(container, "env.*", f"{at}.{place}"):
            if isinstance(variable, dict) and variable.get("name") == VISIBLE_GPUS:
                hides = variable.get("value") in ("void", "none") and not variable.get("valueFrom")
                problem = "would bypass the queue; leave it out, and ask for GPUs under resources.limits"
                yield from () if hides else [FieldError(path, f"{VISIBLE_GPUS} {problem}")]


def _baseline_errors(template: Manifest, at: str, capabilities: Collection[str]) -> Iterator[FieldError]:
    rules = _CONTAINER_RULES | {"securityContext.capabilities.add.*": (*_CAPABILITIES, *capabilities)}
    yield from _breaches(template.get("spec"), _POD_RULES, f"{at}.spec", _NOT_BASELINE)
    for path, container in containers_of(template):
        yield from _breaches(container, rules, f"{at}.{path}", _NOT_BASELINE)
    for path, key, value in _annotations(template, at):
        confined = value in ("", "runtime/default") or str(value).startswith("localhost/")
        if key.startswith(_APPARMOR_ANNOTATION) and not confined:
            yield FieldError(path, _NOT_BASELINE)


def _breaches(subject: Any, rules: _Rules, at: str, message: str) -> Iterator[FieldError]:
    for pattern, allowed in rules.items():
        for path, value in _find(subject, pattern, at):
            if value not in allowed:
                yield FieldError(path, message)


def _annotations(subject: Any, at: str) -> Iterator[tuple[str, str, object]]:
    for path, annotations in _find(subject, "metadata.annotations", at):
        if isinstance(annotations, dict):
            yield from ((f"{path}.{key}", key, value) for key, value in annotations.items())


def _find(value: Any, pattern: str, at: str) -> Iterator[tuple[str, Any]]:
    step, _, rest = pattern.partition(".")
    if not step:
        if value is not None:
            yield at.lstrip("."), value
    elif step == "*" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find(item, rest, f"{at}[{index}]")
    elif isinstance(value, dict) and step in value:
        yield from _find(value[step], rest, f"{at}.{step}")
