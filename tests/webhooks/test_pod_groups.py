"""The PodGroup controller, and the groups that other operators write, on a real API server.

There is no controller manager: the tests make the pods that it would.
"""

import pytest

from tests.jobs.builders import template
from tests.webhooks.site import until
from volcano_core.controllers.pod_groups import MIN_MEMBER
from volcano_core.objects.kinds import EVENT, POD, POD_GROUP, QUEUE, REPLICA_SET, STATEFUL_SET, WORKLOADS
from volcano_core.objects.names import GROUP_NAME, QUEUE_NAME, SUBMITTER, TASK_SPEC


def add_pod(user, name, annotations=None, owner=None, scheduler="volcano"):
    metadata = {"name": name, "annotations": annotations}
    if owner:
        about = {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [
            about | {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        ]
    return user.create(POD, {"metadata": metadata} | template(schedulerName=scheduler))


def add_workload(user, kind, annotations=None):
    labels = {"app": "w"}
    pod = template(restartPolicy="Never" if kind.name == "Job" else "Always") | {
        "metadata": {"labels": labels}
    }
    spec = {"template": pod} | ({} if kind.name == "Job" else {"selector": {"matchLabels": labels}})
    return user.create(kind, {"metadata": {"name": "w", "annotations": annotations}, "spec": spec})


def bound(user):
    return {pod["metadata"]["name"] for pod in user.list(POD) if pod["spec"].get("nodeName")}


def only_group(user):
    groups = user.list(POD_GROUP)
    assert len(groups) <= 1
    return groups[0] if groups else None


def test_a_plain_pod_gets_a_group_and_is_bound(member):
    add_pod(member, "other", scheduler="default-scheduler")
    uid = add_pod(member, "p")["metadata"]["uid"]
    until(lambda: bound(member) == {"p"})
    metadata = only_group(member)["metadata"]
    assert (
        metadata["name"] == member.get(POD, "p")["metadata"]["annotations"][GROUP_NAME] == f"podgroup-{uid}"
    )
    assert [owner["uid"] for owner in metadata["ownerReferences"]] == [uid]


@pytest.mark.parametrize("kind", WORKLOADS, ids=lambda kind: kind.plural)
def test_the_pods_of_a_workload_start_as_a_gang(member, kind):
    owner = add_workload(member, kind, {MIN_MEMBER: "2", SUBMITTER: "speech-member", "volcano.sh/team": "a"})
    add_pod(member, "first", owner=owner)
    until(lambda: "annotations" in member.get(POD, "first")["metadata"])
    until(lambda: only_group(member)["status"].get("conditions"))
    assert bound(member) == set()
    add_pod(member, "second", owner=owner)
    until(lambda: bound(member) == {"first", "second"})
    group = only_group(member)
    assert (group["spec"]["minResources"]["cpu"], group["metadata"]["annotations"]) == (
        "2",
        {"volcano.sh/team": "a"},
    )


def test_the_group_follows_its_workload(member):
    owner = add_workload(member, REPLICA_SET, {MIN_MEMBER: "3"})
    add_pod(member, "p", owner=owner)
    until(lambda: "annotations" in member.get(POD, "p")["metadata"])
    member.patch(REPLICA_SET, "w", {"metadata": {"annotations": {MIN_MEMBER: "1"}}})
    until(lambda: bound(member) == {"p"})
    member.patch(REPLICA_SET, "w", {"spec": {"replicas": 0}})
    until(lambda: only_group(member) is None)
    member.patch(REPLICA_SET, "w", {"spec": {"replicas": 1}})  # Before the pod has been removed.
    until(lambda: only_group(member))


def test_a_pod_waits_for_its_queue_and_says_so(member):
    add_pod(member, "p", {QUEUE_NAME: member.namespace})
    [warning] = until(lambda: member.list(EVENT))
    assert warning["reason"] == "PodGroupError"
    assert "unable to find queue" in warning["message"]
    member.create(QUEUE, {"metadata": {"name": member.namespace}})
    until(lambda: bound(member) == {"p"})
    assert only_group(member)["spec"]["queue"] == member.namespace


def add_group(user, spec, **fields):
    user.create(POD_GROUP, {"metadata": {"name": "g"}, "spec": spec, **fields})
    # Kubeflow's operator makes no pod before this. A group that asks for nothing may be shown as Running.
    admitted = ("Inqueue",) if spec else ("Inqueue", "Running")
    until(lambda: user.get(POD_GROUP, "g").get("status", {}).get("phase") in admitted)


QUOTA_STYLE = {"cpu": "3", "requests.cpu": "3", "limits.cpu": "6", "memory": "3Gi", "requests.memory": "3Gi"}
# The group's spec, then the roles of the pods that come at first and of those that join later.
OPERATORS = {
    "Spark": ({}, ["driver"], ["executor", "executor"]),
    "Spark operator": (
        {"minMember": 1, "minResources": {"cpu": "3", "memory": "3Gi"}},
        ["driver"],
        ["executor"] * 2,
    ),
    "Kubeflow training operator": (
        {"minMember": 3, "minResources": {"cpu": 3}},
        ["master", "worker", "worker"],
        [],
    ),
    "Kubeflow Trainer": ({"minMember": 2, "queue": "default", "minResources": {"cpu": "2"}}, ["", ""], []),
    "KubeRay": ({"minMember": 2, "minResources": {"cpu": "2"}}, ["headgroup", "small"], ["small"]),
    "Flink": ({"minMember": 3, "minResources": QUOTA_STYLE}, ["", "", ""], []),
}


@pytest.mark.parametrize(("spec", "first", "later"), OPERATORS.values(), ids=OPERATORS)
def test_an_operators_group_is_admitted_and_its_pods_bound(member, spec, first, later):
    add_group(member, spec, **({"status": {"phase": "Pending"}} if spec else {}))
    count = 0
    for roles in (first, later):
        for role in roles:
            count += 1
            add_pod(member, f"p{count}", {GROUP_NAME: "g"} | ({TASK_SPEC: role} if role else {}))
        until(lambda count=count: len(bound(member)) == count)
    assert only_group(member)["metadata"]["name"] == "g"


def test_a_live_group_can_be_resized_as_kuberay_does(member):
    add_group(member, {"minMember": 1, "minResources": {"cpu": "1"}})
    add_pod(member, "head", {GROUP_NAME: "g"})
    until(lambda: bound(member) == {"head"})
    member.patch(POD_GROUP, "g", {"spec": {"minMember": 3, "minResources": {"cpu": "3"}}})
    for name in ("a", "b"):
        add_pod(member, name, {GROUP_NAME: "g"})
    until(lambda: bound(member) == {"head", "a", "b"})


def test_a_stateful_set_that_comes_annotated_as_flinks_do_gets_no_second_group(member):
    add_group(member, {"minMember": 1})
    add_pod(member, "p", {GROUP_NAME: "g"}, add_workload(member, STATEFUL_SET, {MIN_MEMBER: "5"}))
    until(lambda: bound(member) == {"p"})
    assert only_group(member)["metadata"]["name"] == "g"
