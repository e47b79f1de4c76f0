"""What the PodGroup controller decides."""

import msgspec
import pytest

from tests.jobs.builders import template
from volcano_core.controllers.pod_groups import (
    MIN_MEMBER,
    TOPOLOGY_MODE,
    TOPOLOGY_TIER,
    Plan,
    adoption,
    plan_group,
)
from volcano_core.objects.kinds import POD, POD_GROUP
from volcano_core.objects.names import BUDGETS, GROUP_NAME, PREEMPTABLE, QUEUE_NAME, SUBMITTER
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.workloads import Workload
from volcano_core.objects.writes import Delete, Patch

REPLICA_SET = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "w", "uid": "w", "controller": True}
FOREIGN = REPLICA_SET | {"apiVersion": "example.com/v1"}
DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def pod(annotations=None, owner=REPLICA_SET, cpu="1", labels=None):
    metadata = {"name": "p", "namespace": "ns", "uid": "p", "ownerReferences": [owner] if owner else []}
    metadata |= {"annotations": annotations or {}, "labels": labels or {}}
    return msgspec.convert({"metadata": metadata} | template({"requests": {"cpu": cpu}}), Pod)


def owner(annotations=None, replicas=1, **metadata):
    manifest = {"metadata": {"annotations": annotations or {}, **metadata}, "spec": {"replicas": replicas}}
    return msgspec.convert(manifest, Workload)


def created(pod, owner, **metadata):
    manifest = msgspec.to_builtins(plan_group(pod, owner, None).write.manifest)
    manifest["metadata"] |= {"uid": "g", **metadata}
    return msgspec.convert(manifest, PodGroup)


def patch(spec=None, annotations=None):
    metadata = {"uid": "g", "labels": {}, "annotations": annotations or {}}
    return Plan(Patch(POD_GROUP, "ns", "podgroup-w", {"metadata": metadata, "spec": spec or {}}), adopt=True)


def usage(pods, cpu):
    return {"pods": pods, "count/pods": pods, "cpu": cpu, "requests.cpu": cpu}


GROUP = created(pod(), owner())
PLANS = {
    "a group that fits takes the pod": (pod(), owner(), GROUP, Plan(adopt=True)),
    "no pod, no group": (None, owner(), None, Plan()),
    "the owner has not been seen yet": (pod(), None, None, Plan()),
    "the owner is being deleted": (pod(), owner(**DELETING), None, Plan()),
    "the group is being deleted": (pod(), owner(), created(pod(), owner(), **DELETING), Plan()),
    "scaled to zero": (pod(), owner(replicas=0), GROUP, Plan(Delete(POD_GROUP, "ns", "podgroup-w", "g"))),
    "scaled to zero, and settled": (pod(), owner(replicas=0), None, Plan()),
    "a new size": (
        pod(),
        owner({MIN_MEMBER: "2"}),
        GROUP,
        patch({"minMember": 2, "minResources": usage("2", "2")}),
    ),
    "a new revision": (pod(cpu="3"), owner(), GROUP, patch({"minResources": usage("1", "3")})),
    "a new queue": (pod({QUEUE_NAME: "q"}), owner(), GROUP, patch({"queue": "q"})),
    "the namespace's queue stays": (
        pod(),
        owner(),
        created(pod({QUEUE_NAME: "q"}), owner()),
        Plan(adopt=True),
    ),
    "a mark goes, and another's stays": (
        pod(),
        owner(),
        created(pod(), owner(), annotations={PREEMPTABLE: "true", "volcano.sh/other": "x"}),
        patch(annotations={PREEMPTABLE: None}),
    ),
    "unlike pods of a foreign owner": (pod(owner=FOREIGN, cpu="3"), None, GROUP, Plan(adopt=True)),
    "a foreign owner's group has gone": (pod({GROUP_NAME: "podgroup-w"}, FOREIGN), None, None, Plan()),
}


@pytest.mark.parametrize(("pod", "owner", "group", "expected"), PLANS.values(), ids=PLANS)
def test_plans(pod, owner, group, expected):
    assert plan_group(pod, owner, group) == expected


@pytest.mark.parametrize(
    ("written", "size"),
    [("4", 4), ("0", 0), ("", 1), ("-2", 1), ("many", 1), ("1_0", 1), ("9" * 10, 1), ("9" * 5000, 1)],
    ids=lambda value: str(value)[:12],
)
def test_the_size_comes_from_the_owner(written, size):
    assert created(pod(), owner({MIN_MEMBER: written})).spec.min_member == size


def test_the_pod_overrides_the_owner_who_names_neither_queue_nor_submitter():
    theirs = {
        PREEMPTABLE: "false",
        BUDGETS[0]: "1",
        "volcano.sh/a": "b",
        SUBMITTER: "x",
        QUEUE_NAME: "q",
        "c": "d",
    }
    own = {PREEMPTABLE: "true", BUDGETS[1]: "2"}
    group = created(pod(own | {SUBMITTER: "x"}, labels={PREEMPTABLE: "true", "app": "a"}), owner(theirs))
    assert group.metadata.annotations == own | {"volcano.sh/a": "b"}
    assert (group.metadata.labels, group.spec.queue) == ({PREEMPTABLE: "true"}, "default")


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({TOPOLOGY_MODE: "Soft"}, ("soft", None)),
        ({TOPOLOGY_TIER: "2"}, ("hard", 2)),
        ({TOPOLOGY_MODE: "firm", TOPOLOGY_TIER: "-1"}, ("hard", None)),
    ],
)
def test_topology(annotations, expected):
    topology = created(pod(annotations, owner=None), None).spec.network_topology
    assert (topology.mode, topology.highest_tier_allowed) == expected


def test_adoption_is_conditional_on_the_uid():
    body = {"metadata": {"uid": "p", "annotations": {GROUP_NAME: "podgroup-p"}}}
    assert adoption(pod(owner=None)) == Patch(POD, "ns", "p", body)
