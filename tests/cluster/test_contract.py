"""What the product relies on, of the sandbox and of a real API server alike."""

import json
from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from tests.support.cluster import create, create_pod, names, read, refused, take
from volcano_core.cluster.port import Scope
from volcano_core.objects.kinds import CONFIG_MAP, EVENT, JOB, NODE, POD, POD_GROUP, PRIORITY_CLASS, QUEUE
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.writes import Bind, Create, Delete, Patch, event

OTHER_UID = "00000000-0000-0000-0000-000000000000"
JOB_SPEC = {"tasks": [{"name": "worker", "replicas": 1}]}


async def patch(cluster, kind, namespace, name, body, **options):
    return json.loads(await cluster.apply(Patch(kind, namespace, name, body, **options)))


def conditions(pod):
    return {condition["type"]: condition["status"] for condition in pod["status"]["conditions"]}


async def test_a_created_object_reads_the_same_everywhere(cluster, namespace):
    made = await create(cluster, CONFIG_MAP, namespace, "a", data={"text": 'é "quoted"\nline'})
    assert made["metadata"].keys() >= {"uid", "resourceVersion", "creationTimestamp"}
    assert (made["apiVersion"], made["kind"], made["data"]) == (
        "v1",
        "ConfigMap",
        {"text": 'é "quoted"\nline'},
    )
    assert await read(cluster, CONFIG_MAP, namespace, "a") == made
    assert [json.loads(raw) for raw in await cluster.find(CONFIG_MAP, Scope(namespace))] == [made]


async def test_generated_names_differ(cluster, namespace):
    write = Create(CONFIG_MAP, {"metadata": {"generateName": "run-", "namespace": namespace}})
    first, second = names([await cluster.apply(write), await cluster.apply(write)])
    assert first != second
    assert first.startswith("run-")


async def test_a_dry_run_answers_and_stores_nothing(cluster, namespace):
    write = Create(CONFIG_MAP, {"metadata": {"name": "a", "namespace": namespace}}, dry_run=True)
    assert names([await cluster.apply(write)]) == ["a"]
    assert await cluster.find(CONFIG_MAP, Scope(namespace)) == []


def config_map(namespace, name, **metadata):
    return Create(CONFIG_MAP, {"metadata": {"name": name, "namespace": namespace, **metadata}})


REFUSALS = {
    "a name that is taken": (lambda ns: config_map(ns, "a"), 409, "AlreadyExists"),
    "a missing namespace": (lambda ns: config_map(f"{ns}-not", "a"), 404, "NotFound"),
    "no namespace": (lambda ns: config_map("", "a"), 404, "NotFound"),
    "a bad name": (lambda ns: config_map(ns, "Not_A_Name"), 422, "Invalid"),
    "a long label": (lambda ns: config_map(ns, "b", labels={"a": "x" * 64}), 422, "Invalid"),
    "a label that is not text": (lambda ns: config_map(ns, "b", labels={"a": 1}), 400, "BadRequest"),
    "patching what is not there": (lambda ns: Patch(CONFIG_MAP, ns, "b", {}), 404, "NotFound"),
    "deleting what is not there": (lambda ns: Delete(CONFIG_MAP, ns, "b"), 404, "NotFound"),
    "deleting with no name": (lambda ns: Delete(CONFIG_MAP, ns, ""), 404, "NotFound"),
    "a name with a path": (lambda ns: Delete(CONFIG_MAP, ns, "b/../a"), 404, "NotFound"),
    "a name with a query": (lambda ns: Delete(CONFIG_MAP, ns, "a?b=c"), 404, "NotFound"),
    "deleting another incarnation": (lambda ns: Delete(CONFIG_MAP, ns, "a", uid=OTHER_UID), 409, "Conflict"),
    "binding what is not there": (lambda ns: Bind(ns, "b", OTHER_UID, "node"), 404, "NotFound"),
    "renaming": (lambda ns: Patch(CONFIG_MAP, ns, "a", {"metadata": {"name": "b"}}), 400, "BadRequest"),
}


@pytest.mark.parametrize(("write", "status", "reason"), REFUSALS.values(), ids=REFUSALS.keys())
async def test_a_refusal_changes_nothing(cluster, namespace, write, status, reason):
    await create(cluster, CONFIG_MAP, namespace, "a")
    before = await cluster.find(CONFIG_MAP, Scope(namespace))
    error = await refused(cluster.apply(write(namespace)))
    assert (error.status, error.reason, error.transient) == (status, reason, False)
    assert await cluster.find(CONFIG_MAP, Scope(namespace)) == before


async def test_an_invalid_object_is_refused_by_field(cluster, namespace):
    error = await refused(create(cluster, CONFIG_MAP, namespace, "Not_A_Name"))
    assert [field for field, _ in error.causes] == ["metadata.name"]


async def test_merge_patch(cluster, namespace):
    made = await create(cluster, CONFIG_MAP, namespace, "a", data={"keep": "1", "drop": "2"})
    new = await patch(cluster, CONFIG_MAP, namespace, "a", {"data": {"drop": None, "add": "3"}})
    assert new["data"] == {"keep": "1", "add": "3"}
    assert int(new["metadata"]["resourceVersion"]) > int(made["metadata"]["resourceVersion"])
    assert await patch(cluster, CONFIG_MAP, namespace, "a", {"data": {"add": "3"}}) == new


@pytest.mark.parametrize("field", ["uid", "resourceVersion"])
@pytest.mark.parametrize("status", [False, True], ids=["object", "status"])
@pytest.mark.parametrize("kind", [POD, JOB], ids=["built-in", "custom"])
async def test_patch_preconditions(cluster, namespace, kind, status, field):
    if kind is POD:
        made = await create_pod(cluster, namespace, "a")
    else:
        made = await create(cluster, JOB, namespace, "a", spec=JOB_SPEC)

    def conditional(value):
        body = {"metadata": {field: value, "labels": {"a": "b"}}}
        body["status"] = {"phase": "Running"} if kind is POD else {"running": 1}
        return patch(cluster, kind, namespace, "a", body, status=status)

    error = await refused(conditional(OTHER_UID if field == "uid" else "1"))
    assert (error.status, error.reason) == (409, "Conflict")
    assert await read(cluster, kind, namespace, "a") == made
    assert await conditional(made["metadata"][field]) != made


async def test_status_is_a_subresource_and_generation_follows_the_spec(cluster, namespace):
    made = await create(cluster, JOB, namespace, "a", spec=JOB_SPEC, status={"running": 9})
    assert "status" not in made
    both = {"spec": {"minAvailable": 1}, "status": {"running": 1}}
    new = await patch(cluster, JOB, namespace, "a", both, status=True)
    assert (new["spec"], new["status"]["running"], new["metadata"]["generation"]) == (made["spec"], 1, 1)
    new = await patch(cluster, JOB, namespace, "a", both | {"status": {"running": 2}})
    assert (new["spec"]["minAvailable"], new["status"]["running"], new["metadata"]["generation"]) == (1, 1, 2)
    new = await patch(cluster, JOB, namespace, "a", {"metadata": {"labels": {"a": "b"}}})
    assert new["metadata"]["generation"] == 2


@pytest.mark.parametrize("status", [False, True])
async def test_a_pod_group_has_its_status_in_the_object(cluster, namespace, status):
    made = await create(
        cluster, POD_GROUP, namespace, "a", spec={"minMember": 1}, status={"phase": "Pending"}
    )
    new = await patch(cluster, POD_GROUP, namespace, "a", {"status": {"phase": "Inqueue"}}, status=status)
    assert (made["status"]["phase"], new["status"]["phase"]) == ("Pending", "Inqueue")
    assert new["metadata"]["generation"] == 2


async def test_custom_resources_get_their_defaults(cluster, namespace):
    write = Create(QUEUE, {"metadata": {"name": namespace}, "spec": {}}, dry_run=True)
    assert json.loads(await cluster.apply(write))["spec"]["weight"] == 1


async def test_conditions_merge_by_type_only_when_asked(cluster, namespace):
    await create_pod(cluster, namespace, "a")

    async def setting(type, status, strategic):
        body = {"status": {"conditions": [{"type": type, "status": status}]}}
        return conditions(await patch(cluster, POD, namespace, "a", body, status=True, strategic=strategic))

    await setting("A", "True", True)
    assert await setting("B", "True", True) == {"A": "True", "B": "True"}
    assert await setting("A", "False", True) == {"A": "False", "B": "True"}
    assert await setting("C", "True", False) == {"C": "True"}


async def test_pods_get_their_defaults(cluster, namespace):
    await create(cluster, PRIORITY_CLASS, "", namespace, value=70)
    resources = {"limits": {"cpu": "2", "nvidia.com/gpu": "1"}, "requests": {"cpu": "1"}}
    pod = await create_pod(
        cluster, namespace, "a", container={"resources": resources}, priorityClassName=namespace
    )
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1", "nvidia.com/gpu": "1"}
    assert (pod["spec"]["priority"], pod["spec"]["restartPolicy"]) == (70, "Always")
    assert pod["status"]["phase"] == "Pending"
    assert (await refused(create_pod(cluster, namespace, "b", priorityClassName="unknown"))).status == 403


@pytest.mark.parametrize(
    "fields", [{"container": {"command": "sleep 1"}}, {"terminationGracePeriodSeconds": "x"}]
)
async def test_a_pod_with_a_field_of_the_wrong_type_is_refused(cluster, namespace, fields):
    assert (await refused(create_pod(cluster, namespace, "a", **fields))).status == 400


async def test_a_pod_is_bound_once(cluster, namespace):
    uid = (await create_pod(cluster, namespace, "a"))["metadata"]["uid"]
    assert (await refused(cluster.apply(Bind(namespace, "a", OTHER_UID, "one")))).status == 409
    await cluster.apply(Bind(namespace, "a", uid, "one", {"note": "kept"}))
    assert (await refused(cluster.apply(Bind(namespace, "a", uid, "two")))).status == 409
    assert (await refused(patch(cluster, POD, namespace, "a", {"spec": {"nodeName": "two"}}))).status == 422
    pod = await read(cluster, POD, namespace, "a")
    assert (pod["spec"]["nodeName"], pod["metadata"]["annotations"]) == ("one", {"note": "kept"})
    assert conditions(pod) == {"PodScheduled": "True"}


async def test_a_gated_pod_is_bound_only_once_its_gates_are_gone(cluster, namespace):
    pod = await create_pod(cluster, namespace, "a", schedulingGates=[{"name": "example.com/wait"}])
    bind = Bind(namespace, "a", pod["metadata"]["uid"], "one")
    assert (await refused(cluster.apply(bind))).status == 409
    await patch(cluster, POD, namespace, "a", {"spec": {"schedulingGates": None}})
    await cluster.apply(bind)


async def test_only_a_pod_that_may_be_running_is_deleted_gracefully(cluster, namespace):
    await create_pod(cluster, namespace, "unbound")
    await create_pod(cluster, namespace, "bound", nodeName="one")
    await create_pod(cluster, namespace, "done", nodeName="one")
    await patch(cluster, POD, namespace, "done", {"status": {"phase": "Succeeded"}}, status=True)
    for name in ("unbound", "bound", "done"):
        await cluster.apply(Delete(POD, namespace, name))
    assert names(await cluster.find(POD, Scope(namespace))) == ["bound"]
    terminating = await read(cluster, POD, namespace, "bound")
    assert terminating["metadata"]["deletionGracePeriodSeconds"] == 30
    await cluster.apply(Delete(POD, namespace, "bound"))
    assert await read(cluster, POD, namespace, "bound") == terminating
    async with aclosing(cluster.watch(POD, Scope(namespace))) as watch:
        await anext(watch)
        await cluster.apply(Delete(POD, namespace, "bound", grace_seconds=0))
        while not (last := (await anext(watch))[-1]).deleted:
            pass
    assert await read(cluster, POD, namespace, "bound") is None
    # The accounts take it for the time of the deletion.
    assert datetime.fromisoformat(json.loads(last.object)["metadata"]["deletionTimestamp"]) <= datetime.now(
        UTC
    )


async def test_a_finalizer_holds_an_object_back(cluster, namespace):
    await create(cluster, CONFIG_MAP, namespace, "a", {"finalizers": ["example.com/hold"]})
    await cluster.apply(Delete(CONFIG_MAP, namespace, "a"))
    assert "deletionTimestamp" in (await read(cluster, CONFIG_MAP, namespace, "a"))["metadata"]
    await patch(cluster, CONFIG_MAP, namespace, "a", {"metadata": {"finalizers": None}})
    assert await read(cluster, CONFIG_MAP, namespace, "a") is None


SELECTIONS = {
    "everything, over several pages": ("", "", ["a", "b", "c", "d", "e"]),
    "by label": ("", "example.com/team=red", ["a", "c", "e"]),
    "by name": ("metadata.name=b", "", ["b"]),
    "by an empty field": ("spec.nodeName=", "", ["c", "d", "e"]),
    "by inequality": ("spec.nodeName!=,status.phase!=Failed", "", ["a", "b"]),
    "by both": ("spec.nodeName=one", "example.com/team=red", ["a"]),
}


@pytest.mark.parametrize(("fields", "labels", "expected"), SELECTIONS.values(), ids=SELECTIONS.keys())
async def test_selectors(cluster, namespace, fields, labels, expected):
    for name in "edcba":
        team = {"labels": {"example.com/team": "red" if name in "ace" else "blue"}}
        await create_pod(cluster, namespace, name, team, **({"nodeName": "one"} if name in "ab" else {}))
    assert names(await cluster.find(POD, Scope(namespace, fields, labels))) == expected


async def test_a_watch_lists_and_then_tells_each_change_in_order(cluster, namespace):
    await create(cluster, CONFIG_MAP, namespace, "a")
    async with aclosing(cluster.watch(CONFIG_MAP, Scope(namespace))) as watch:
        assert await take(watch, 1) == [["a"]]
        await create(cluster, CONFIG_MAP, namespace, "b")
        await patch(cluster, CONFIG_MAP, namespace, "b", {})
        await patch(cluster, CONFIG_MAP, namespace, "a", {"data": {"large": "x" * 900_000}})
        await cluster.apply(Delete(CONFIG_MAP, namespace, "b"))
        assert await take(watch, 3) == ["b", "a", "-b"]


async def test_leaving_a_selection_looks_like_deletion(cluster, namespace):
    async with aclosing(cluster.watch(CONFIG_MAP, Scope(namespace, label_selector="team=red"))) as watch:
        assert await take(watch, 1) == [[]]
        await create(cluster, CONFIG_MAP, namespace, "a")
        for team in ("red", "blue"):
            await patch(cluster, CONFIG_MAP, namespace, "a", {"metadata": {"labels": {"team": team}}})
        assert await take(watch, 2) == ["a", "-a"]


async def test_a_node_is_created_with_its_status(cluster, namespace):
    manifest = {"metadata": {"name": namespace}, "status": {"allocatable": {"cpu": "4"}}}
    node = json.loads(await cluster.apply(Create(NODE, manifest, dry_run=True)))
    assert node["status"]["allocatable"] == {"cpu": "4"}


async def test_events_are_found_by_their_subject(cluster, namespace):
    for name in "ab":
        about = ObjectMeta(name=name, namespace=namespace, uid=name)
        await cluster.apply(event(POD, about, "Normal", "Tested", name, source="test", now=1e9))
    found = await cluster.find(EVENT, Scope(namespace, "involvedObject.name=b"))
    assert [json.loads(raw)["message"] for raw in found] == ["b"]
