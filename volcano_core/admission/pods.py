"""Admission of pods: their disruption budgets, their resource group and the queue's scheduling gate."""

import re
from collections.abc import Collection, Iterator, Sequence

from volcano_core.admission.errors import FieldError, refuse
from volcano_core.admission.resource_groups import ResourceGroup
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import BUDGETS, QUEUE_GATE

_BUDGET = re.compile("([-+]?[0-9]{1,10})(%?)")


def default_pod(
    pod: Manifest, *, namespace: str, groups: Sequence[ResourceGroup], scheduler_names: Collection[str]
) -> Manifest:
    metadata, spec = pod.get("metadata") or {}, pod.get("spec") or {}
    annotations = metadata.get("annotations") or {}
    if group := next((each for each in groups if each.holds(namespace, annotations)), None):
        spec = group.applied_to(spec)
    gates, gate = spec.get("schedulingGates") or [], {"name": QUEUE_GATE}
    # No other scheduler would lift the gate, and a pod that names its node may have none.
    ours = spec.get("schedulerName") in scheduler_names and not spec.get("nodeName")
    if ours and annotations.get(QUEUE_GATE) == "true" and gate not in gates:
        spec = spec | {"schedulingGates": [*gates, gate]}
    return pod | {"spec": spec}


def admit_pod(pod: Manifest, *, scheduler_names: Collection[str]) -> None:
    """Raises Invalid."""
    if (pod.get("spec") or {}).get("schedulerName") in scheduler_names:
        refuse(_budget_errors((pod.get("metadata") or {}).get("annotations") or {}))


def _budget_errors(annotations: dict[str, str]) -> Iterator[FieldError]:
    given = [key for key in BUDGETS if key in annotations]
    for key in given:
        at, parts = f"metadata.annotations.{key}", _BUDGET.fullmatch(annotations[key])
        if parts and parts[2]:
            if not 0 < int(parts[1]) < 100:
                yield FieldError(at, "must be a valid percentage which between 1% ~ 99%")
        elif not parts or not 0 < int(parts[1]) < 2**31:
            yield FieldError(at, "must be a positive integer, or a percentage")
    if len(given) > 1:
        message = f"not allow configure multiple annotations at once: keep one of {' and '.join(given)}"
        yield FieldError("metadata.annotations", message)
