"""The objects that register the webhooks with an API server.

Their conditions are CEL, which the API server evaluates itself: a write that a webhook would have nothing
to say about costs no call, and does not depend on the webhooks being up.
"""

import base64
import json
from collections.abc import Collection, Sequence

from volcano_core.admission.grants import ADMIN_ACCESS_LABELS, GRANT_ANNOTATION, TENANT_LABEL
from volcano_core.admission.pod_security import CARD_RECORDS, LONGEST_GRACE_SECONDS
from volcano_core.admission.resource_groups import RESOURCE_GROUP
from volcano_core.admission.webhooks.catalogue import (
    WEBHOOKS,
    Confining,
    HidingGpus,
    LimitingGrace,
    Mutating,
    Webhook,
)
from volcano_core.objects.installation import HOME
from volcano_core.objects.kinds import (
    COMMAND,
    HYPER_NODE,
    JOB,
    NAMESPACE,
    NAMESPACE_QUEUE,
    POD,
    POD_GROUP,
    QUEUE,
)
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import BUDGETS, GROUP_NAME, QUEUE_GATE, QUEUE_NAME, QUEUE_RECORD, SUBMITTER

_CREATING = "oldObject == null"
_CARDS_CHANGED = (
    "[object, oldObject].exists(pod, pod.metadata.?annotations.orValue({}).exists(key, "
    f"key.matches({json.dumps(CARD_RECORDS)}) && "
    "object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))"
)


def webhook_configurations(
    *,
    ca_bundle: bytes,
    url: str = "",
    service: Manifest | None = None,
    namespace: str = HOME,
    scheduler_names: Sequence[str] = ("volcano",),
    trusted_users: Collection[str] = (),
    every_pod: bool = False,
) -> list[Manifest]:
    """One Mutating- or ValidatingWebhookConfiguration for each path.

    Give either the `url` of the server or its `service` (namespace, name and port). `ca_bundle` is PEM.
    `namespace` is the product's own, which like `kube-system` is exempt. The PodGroups that `trusted_users`
    make for Jobs, which have been admitted already, skip the webhooks. `every_pod` is for resource groups
    that select by namespace or by an annotation of your own.
    """
    if bool(url) == bool(service):
        raise ValueError("give either url or service")
    configurations = []
    for path, webhook in WEBHOOKS.items():
        client = {"service": service | {"path": path}} if service else {"url": url.rstrip("/") + path}
        entry = _entry(webhook, namespace)
        entry["clientConfig"] = client | {"caBundle": base64.b64encode(ca_bundle).decode()}
        if condition := _condition(webhook, scheduler_names, trusted_users, every_pod):
            entry["matchConditions"] = [{"name": "needs-admission", "expression": condition}]
        stage = "Mutating" if isinstance(webhook, Mutating) else "Validating"
        configurations.append(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": f"{stage}WebhookConfiguration",
                "metadata": {"name": f"volcano-admission-service{path.replace('/', '-')}"},
                "webhooks": [entry],
            }
        )
    return configurations


def _entry(webhook: Webhook, namespace: str) -> Manifest:
    group, _, version = webhook.kind.api_version.rpartition("/")
    rule = {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": [webhook.kind.plural],  # Which leaves out the status subresource.
        "operations": list(webhook.operations),
    }
    entry: Manifest = {
        "name": f"{webhook.name}.volcano.sh",
        "admissionReviewVersions": ["v1"],
        "rules": [rule],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": 10,
    }
    if webhook.kind is not HYPER_NODE:
        exempt = list(dict.fromkeys((namespace, "kube-system")))
        outside = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exempt}
        entry["namespaceSelector"] = {"matchExpressions": [outside]}
    owned = {"key": TENANT_LABEL, "operator": "Exists"}
    if isinstance(webhook, LimitingGrace):
        entry["rules"] = [
            rule | {"operations": ["DELETE"]},
            rule | {"operations": ["CREATE"], "resources": ["pods/eviction"]},
        ]
    if isinstance(webhook, HidingGpus):
        entry["reinvocationPolicy"] = "IfNeeded"  # For the containers that later webhooks add.
    if webhook.kind is NAMESPACE:
        # Unlike the other selector this one sees the old labels too. The subresources can change metadata.
        entry["objectSelector"] = {"matchExpressions": [owned]}
        rule["resources"] = ["namespaces", "namespaces/status", "namespaces/finalize"]
    elif isinstance(webhook, Confining | HidingGpus):
        entry["namespaceSelector"]["matchExpressions"].append(owned)
    return entry


def _condition(
    webhook: Webhook, scheduler_names: Sequence[str], trusted_users: Collection[str], every_pod: bool
) -> str:
    if isinstance(webhook, LimitingGrace):
        options = "(object == null ? request.?options : object.?deleteOptions)"
        return f"{options}.?gracePeriodSeconds.orValue(0) > {LONGEST_GRACE_SECONDS}"
    if isinstance(webhook, Confining):
        return _confining_condition(webhook, trusted_users)
    if isinstance(webhook, HidingGpus):
        return f"!({_by(trusted_users)})"  # The Job controller has done it.
    mutating = isinstance(webhook, Mutating)
    if webhook.kind is POD:
        ours = f"object.spec.schedulerName in {json.dumps(list(scheduler_names))}"
        if not mutating:
            return f"{ours} && ({' || '.join(map(_annotated, BUDGETS))})"
        return "" if every_pod else f"{_annotated(RESOURCE_GROUP)} || ({ours} && {_annotated(QUEUE_GATE)})"
    if webhook.kind in (QUEUE, NAMESPACE_QUEUE):
        if mutating:
            return ""
        return (
            f"{_CREATING} || object == null || {_changed('.?spec')} || {_changed('.metadata.?annotations')}"
        )
    if webhook.kind is HYPER_NODE:
        return f"{_CREATING} || {_changed('.?spec')}"
    resubmitted = _changed(_annotation(SUBMITTER))
    if webhook.kind is not POD_GROUP:
        return f"{_CREATING} || {_changed('.?spec')} || {resubmitted}"
    # A PodGroup has no status subresource, and its size is rewritten by whoever scales the workload.
    watched = ("queue",) if mutating else ("queue", "networkTopology", "subGroupPolicy", "topologyAffinity")
    edited = " || ".join(_changed(f".?spec.?{name}") for name in watched)
    return f"{_CREATING} ? !({_of_a_job(trusted_users)}) : {resubmitted} || {edited}"


def _confining_condition(webhook: Confining, trusted_users: Collection[str]) -> str:
    watched = {
        POD: [*map(_annotation, (GROUP_NAME, QUEUE_NAME, QUEUE_RECORD))],
        POD_GROUP: [".?spec.?queue", ".?spec.?priorityClassName"],
        COMMAND: [".?action", ".?target"],
        NAMESPACE: [_annotation(GRANT_ANNOTATION), *map(_label, (TENANT_LABEL, *ADMIN_ACCESS_LABELS))],
    }.get(webhook.kind, [".?spec"])
    exempt = _of_a_job(trusted_users) if webhook.kind is POD_GROUP else _by(trusted_users)
    reasons = [_CREATING, *map(_changed, watched), *([_CARDS_CHANGED] if webhook.kind is POD else [])]
    return f"!({exempt}) && ({' || '.join(reasons)})"


def _of_a_job(trusted_users: Collection[str]) -> str:
    return (
        f"{_by(trusted_users)} && "
        f"object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == '{JOB.name}' && "
        f"owner.apiVersion == '{JOB.api_version}')"
    )


def _by(users: Collection[str]) -> str:
    return f"request.userInfo.username in {json.dumps(sorted(users))}" if users else "false"


def _annotation(key: str) -> str:
    return f".metadata.?annotations[?{json.dumps(key)}]"


def _label(key: str) -> str:
    return f".metadata.?labels[?{json.dumps(key)}]"


def _annotated(key: str) -> str:
    return f"object{_annotation(key)}.hasValue()"


def _changed(path: str) -> str:
    return f"object{path} != oldObject{path}"
