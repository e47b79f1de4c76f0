"""Plans the PodGroup of pods that come without one: plain pods, and those of Kubernetes' own workloads."""

import re
from dataclasses import dataclass

from volcano_core.controllers.jobs.groups import same_amounts
from volcano_core.controllers.marks import inherited_annotations, inherited_labels
from volcano_core.objects.kinds import POD, POD_GROUP, WORKLOADS, Kind
from volcano_core.objects.meta import Manifest, ObjectMeta, OwnerReference
from volcano_core.objects.names import BUDGETS, GROUP_NAME, QUEUE_NAME, SUBMITTER
from volcano_core.objects.podgroups import GroupPhase, NetworkTopology, PodGroup, PodGroupSpec
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import MAX_AMOUNT, QuantityError, ResourceList, format_resources
from volcano_core.objects.requests import quota_usage
from volcano_core.objects.workloads import Workload
from volcano_core.objects.writes import Create, Delete, Patch

GROUP_PREFIX = "podgroup-"
MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
TOPOLOGY_MODE = "volcano.sh/network-topology-mode"
TOPOLOGY_TIER = "volcano.sh/network-topology-highest-tier"

_WORKLOAD_KINDS = {(kind.api_version, kind.name): kind for kind in WORKLOADS}


@dataclass(frozen=True, slots=True)
class Plan:
    write: Create | Patch | Delete | None = None  # To the group.
    adopt: bool = False  # Whether the pods that wait may now be pointed at it.


def group_name(pod: Pod) -> str:
    return GROUP_PREFIX + (pod.metadata.controller or pod.metadata).uid


def workload_kind(pod: Pod) -> Kind[Workload] | None:
    owner = pod.metadata.controller
    return _WORKLOAD_KINDS.get((owner.api_version, owner.kind)) if owner else None


def plan_group(
    pod: Pod | None, owner: Workload | None, group: PodGroup | None, default_queue: str = "default"
) -> Plan:
    """`pod` is the newest live member, and `owner` the workload, if it is of a kind that is watched."""
    if owner and owner.spec.replicas == 0:
        if group is None or group.metadata.deletion_timestamp:
            return Plan()
        return Plan(Delete(POD_GROUP, *group.metadata.key, group.metadata.uid))
    if pod is None or any(each and each.metadata.deletion_timestamp for each in (owner, group)):
        return Plan()
    if owner is None and workload_kind(pod):
        return Plan()  # Its watch is behind, and a guess at the size would let part of a gang start.
    if group is None:
        # The group of an owner that is not watched may be gone because that owner is.
        orphaned = pod.metadata.controller and not owner and GROUP_NAME in pod.metadata.annotations
        return Plan(None if orphaned else _create(pod, _wanted(pod, owner, default_queue)))
    # The pods of other owners need not be alike, so there the first one decides.
    return Plan(_update(group, _wanted(pod, owner, group.spec.queue)) if owner else None, adopt=True)


def adoption(pod: Pod) -> Patch:
    """The UID keeps it from a later pod of the same name."""
    metadata = {"uid": pod.metadata.uid, "annotations": {GROUP_NAME: group_name(pod)}}
    return Patch(POD, *pod.metadata.key, {"metadata": metadata})


def _wanted(pod: Pod, owner: Workload | None, default_queue: str) -> PodGroup:
    from_owner, own = owner.metadata.annotations if owner else {}, pod.metadata.annotations
    annotations = {
        key: value
        for key, value in from_owner.items()
        # Anyone may write a submitter on a Deployment.
        if key.startswith("volcano.sh/") and key != SUBMITTER
        if key not in BUDGETS or own.keys().isdisjoint(BUDGETS)
    }
    size = _count(from_owner.get(MIN_MEMBER, ""))
    size = 1 if size is None else size
    return PodGroup(
        ObjectMeta(
            labels=inherited_labels(pod.metadata.labels), annotations=annotations | inherited_annotations(own)
        ),
        PodGroupSpec(
            min_member=size,
            queue=own.get(QUEUE_NAME) or default_queue,
            priority_class_name=pod.spec.priority_class_name,
            min_resources=_min_resources(pod, size),
            network_topology=_topology(own),
        ),
    )


def _create(pod: Pod, wanted: PodGroup) -> Create:
    itself = OwnerReference(POD.api_version, POD.name, pod.metadata.name, pod.metadata.uid, controller=True)
    metadata = {
        "name": group_name(pod),
        "namespace": pod.metadata.namespace,
        "ownerReferences": pod.metadata.owner_references if pod.metadata.controller else [itself],
        "labels": wanted.metadata.labels,
        "annotations": wanted.metadata.annotations,
    }
    return Create(
        POD_GROUP, {"metadata": metadata, "spec": wanted.spec, "status": {"phase": GroupPhase.PENDING}}
    )


def _update(group: PodGroup, wanted: PodGroup) -> Patch | None:
    old, new = group.spec, wanted.spec
    spec: Manifest = {
        key: value
        for key, stored, value in (
            ("minMember", old.min_member, new.min_member),
            ("queue", old.queue, new.queue),
            ("priorityClassName", old.priority_class_name or None, new.priority_class_name or None),
        )
        if stored != value
    }
    if not same_amounts(old.min_resources or {}, new.min_resources or {}):
        spec["minResources"] = dict.fromkeys(old.min_resources or ()) | (new.min_resources or {})
    if old.network_topology != (topology := new.network_topology):
        spec["networkTopology"] = topology and {
            "mode": topology.mode,
            "highestTierAllowed": topology.highest_tier_allowed,
            "highestTierName": None,
        }
    before, after = group.metadata, wanted.metadata
    labels = _changes(before.labels, inherited_labels(before.labels), after.labels)
    annotations = _changes(before.annotations, inherited_annotations(before.annotations), after.annotations)
    if not (spec or labels or annotations):
        return None
    metadata = {"uid": before.uid, "labels": labels, "annotations": annotations}
    return Patch(POD_GROUP, *before.key, {"metadata": metadata, "spec": spec})


def _changes(stored: dict[str, str], removable: dict[str, str], wanted: dict[str, str]) -> Manifest:
    """Others write to a group's metadata too, so only what is known to be inherited is ever removed."""
    removed = dict.fromkeys(removable.keys() - wanted.keys())
    return removed | {key: value for key, value in wanted.items() if stored.get(key) != value}


def _min_resources(pod: Pod, size: int) -> ResourceList | None:
    try:
        usage = quota_usage(pod)
    except QuantityError:
        return None  # The scheduler says what is wrong with the pod, once it has a group.
    return dict(format_resources({name: min(amount * size, MAX_AMOUNT) for name, amount in usage.items()}))


def _topology(annotations: dict[str, str]) -> NetworkTopology | None:
    if TOPOLOGY_MODE not in annotations and TOPOLOGY_TIER not in annotations:
        return None
    soft = annotations.get(TOPOLOGY_MODE, "").lower() == "soft"
    return NetworkTopology("soft" if soft else "hard", _count(annotations.get(TOPOLOGY_TIER, "")))


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,10}", text) and int(text) < 2**31 else None
