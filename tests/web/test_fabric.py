"""The map of the fabric, a job's place on it, and discovery's configuration."""

import asyncio
import gzip
import json

import pytest
from django.test import Client

from apps.common.gateway import gateway
from apps.topology.maps import Holder, map_of, occupancy, placement_of, tree_of
from tests.web.manifests import eventually, job
from volcano_core.admission.discovery import read_discovery
from volcano_core.admission.errors import convert
from volcano_core.cluster.port import create_if_missing
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.hypernodes import HyperNode
from volcano_core.objects.kinds import CONFIG_MAP, HYPER_NODE, NAMESPACE, NODE, POD, POD_GROUP
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.writes import Create, Patch
from volcano_core.runtime import on_demand

PLACE = ("volcano-system", "volcano-controller-configmap")
KEY = "volcano-controller.conf"
NETWORK = {"name": "net", "labels": ["spine", "rack"]}
UFM = {"enabled": True, "endpoint": "https://127.0.0.1:9", "secret": "login", "interval": "10m"}


def hypernode(name, tier, members):
    kind = "Node" if tier == 1 else "HyperNode"
    listed = [{"type": kind, "selector": {"exactMatch": {"name": each}}} for each in members.split()]
    return {"metadata": {"name": name}, "spec": {"tier": tier, "members": listed}}


def node(name, labels=None, **spec):
    return node_manifest(name, cpu=8, memory="8Gi", gpus=8, labels=labels) | {"spec": spec}


# rack-3 hangs under no spine, and f is in no rack.
RACKS = [
    hypernode("rack-1", 1, "a b"),
    hypernode("rack-2", 1, "c"),
    hypernode("rack-3", 1, "d e"),
    hypernode("spine", 2, "rack-1 rack-2"),
]
TREE = tree_of(convert(RACKS, list[HyperNode]), {name: {} for name in "abcdef"})
CORDONED = {"unschedulable": True}
DOWN = {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}

GANGS = {
    "an empty cluster": ({}, {}, 8, [(2, "rack-1"), (3, "spine")], 6),
    "smaller pods": ({}, {}, 3, [(4, "rack-1"), (6, "spine")], 12),
    "one GPU in use spoils a node": ({"a": 1}, {}, 8, [(2, "rack-3"), (2, "rack-3")], 5),
    "remainders do not add up": (dict.fromkeys("abcdef", 5), {}, 4, [(0, None), (0, None)], 0),
    "closed nodes do not count": ({}, {"a": CORDONED, "d": DOWN}, 8, [(1, "rack-1"), (2, "spine")], 4),
    "a tier includes those below": ({"a": 8, "b": 8}, {}, 8, [(2, "rack-3"), (2, "rack-3")], 4),
    "an overfull node takes nothing from others": ({"a": 20}, {}, 1, [(16, "rack-3"), (16, "rack-3")], 40),
}


@pytest.mark.parametrize(("used", "specs", "size", "tiers", "anywhere"), GANGS.values(), ids=GANGS)
def test_the_largest_gang(used, specs, size, tiers, anywhere):
    nodes = [convert(node(name, **specs.get(name, {})), Node) for name in "abcdef"]
    held = {name: {Holder("Pod", "ns", "pod", ""): gpus} for name, gpus in used.items()}
    found = map_of(TREE, occupancy(nodes, held, "model"), size)
    assert [(tier.largest_gang, tier.hypernode) for tier in found.tiers] == tiers
    assert (found.largest_gang, found.outside) == (anywhere, [5])


@pytest.mark.parametrize(
    ("nodes", "within", "pods", "outside"),
    [
        ("", None, {}, []),
        ("aab", "rack-1", {"rack-1": 3, "spine": 3}, []),
        ("ac", "spine", {"rack-1": 1, "rack-2": 1, "spine": 2}, []),
        ("ad", None, {"rack-1": 1, "rack-3": 1, "spine": 1}, []),
        ("dfz", None, {"rack-3": 1}, ["f", "z"]),
    ],
)
def test_where_pods_have_landed(nodes, within, pods, outside):
    found = placement_of(TREE, nodes)
    assert (found.within, {each.name: each.pods for each in found.hypernodes}) == (within, pods)
    assert [each.name for each in found.outside] == outside


def add_pod(world, name, on, gpus, namespace="vision", **metadata):
    container = {"name": "main", "image": "busybox", "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    spec = {"nodeName": on, "containers": [container]}
    world.create(POD, {"metadata": {"name": name} | metadata, "spec": spec}, namespace)


def test_the_map_follows_the_cluster_and_a_tenant_sees_only_its_own_job(teams, monkeypatch):
    for name in "abcdef":
        teams.create(NODE, node(name))
    for each in (*RACKS, hypernode("loop", 2, "loop")):
        teams.create(HYPER_NODE, each)
    made = teams["vision-member"].post("namespaces/vision/jobs/", job("train", "training")).json()
    owner = {"apiVersion": made["apiVersion"], "kind": "Job", "name": "train", "uid": made["metadata"]["uid"]}
    teams.create(POD_GROUP, {"metadata": {"name": "group"}, "spec": {"queue": "training"}}, "vision")
    marks = {"labels": {"volcano.sh/job-name": "train"}, "annotations": {GROUP_NAME: "group"}}
    for index, name in enumerate("aac"):
        add_pod(teams, f"train-{index}", name, 2, ownerReferences=[owner | {"controller": True}], **marks)
    add_pod(teams, "notebook", "b", 1, "speech")
    assert gateway().on_demand._running == {}

    found = teams.admin.get("fabric/?podGpus=4").json()
    assert found["holders"] == [
        {"kind": "Job", "namespace": "vision", "name": "train", "queue": "training"},
        {"kind": "Pod", "namespace": "speech", "name": "notebook", "queue": ""},
    ]
    assert [each["uses"] for each in found["nodes"]] == [[0, 4], [1, 1], [0, 2], [], [], []]
    assert (found["largestGang"], [fault["flaw"] for fault in found["faults"]]) == (9, ["Cycle"])
    assert teams.admin.get("fabric/?podGpus=0").json()["errors"][0]["field"] == "podGpus"
    headers = {"Authorization": f"Bearer {teams.admin.token}", "Accept-Encoding": "gzip"}
    assert (
        json.loads(gzip.decompress(Client().get("/api/v1/fabric/?podGpus=4", headers=headers).content))
        == found
    )

    placed = teams["vision-viewer"].get("namespaces/vision/jobs/train/placement/").json()
    assert (placed["within"], [each["nodes"] for each in placed["hypernodes"]]) == (
        "spine",
        [[{"name": "a", "pods": 2}], [{"name": "c", "pods": 1}], []],
    )

    teams.kubectl(Patch(POD, "speech", "notebook", {"status": {"phase": "Succeeded"}}, status=True))
    teams.kubectl(Patch(HYPER_NODE, "", "rack-2", hypernode("rack-2", 1, "c f")))
    eventually(lambda: (now := teams.admin.get("fabric/").json())["free"] == 42 and not now["outside"])

    monkeypatch.setattr(on_demand, "IDLE_SECONDS", 0.05)
    eventually(lambda: teams.admin.get("fabric/") and not teams.run(_after_idling()))


async def _after_idling():
    await asyncio.sleep(0.1)
    return gateway().on_demand._running


def labelled(*networks):
    return {"label": {"enabled": True, "networks": list(networks)}}


def put(world, **draft):
    return world.admin.request("PUT", "discovery/", draft)


def test_a_form_is_previewed_stored_and_read_back(world):
    for name, rack in zip("abc", "112", strict=True):
        world.create(NODE, node(name, {"spine": "s", "rack": f"r{rack}"}))
    world.create(NODE, node("d"))
    assert {"key": "rack", "nodes": 3, "values": 2} in world.admin.results("discovery/labels/")
    form = labelled(NETWORK) | {"ufm": UFM | {"insecureSkipVerify": False, "secretNamespace": ""}}

    preview = world.admin.post("discovery/preview/", {"form": form}).json()
    assert [(each["title"], each["members"]) for each in preview["hypernodes"]] == [
        ("s", 2),
        ("r1", 2),
        ("r2", 1),
    ]
    assert (preview["created"], preview["nodesOutside"], preview["errors"]) == (3, 1, [])
    assert world.admin.get("discovery/").json()["revision"] == "none"

    assert put(world, form=form, revision="none").status_code == 200
    sources = read_discovery(world.stored(CONFIG_MAP, *PLACE)["data"][KEY]).sources
    assert (sources["label"].networks, sources["ufm"].interval) == ({"net": ["rack", "spine"]}, 600)
    assert world.admin.get("discovery/").json()["form"] == form
    [entry] = [each for each in world.admin.results("audit/") if each["kind"] == "Discovery"]
    assert (entry["username"], entry["outcome"]) == ("admin", "done")


def test_bad_settings_name_their_fields_and_are_not_stored(world):
    cases = [
        ({"form": labelled()}, "form.label.networks"),
        ({"form": labelled(NETWORK, NETWORK)}, "form.label.networks[1]"),
        ({"form": labelled(NETWORK, {"name": "a.b", "labels": []})}, "form.label.networks[1]"),
        ({"form": labelled({"name": "", "labels": ["rack"]})}, "form.label.networks[0]"),
        ({"form": labelled({"name": "a", "labels": ["no label"]})}, "form.label.networks[0]"),
        ({"form": {"ufm": UFM | {"endpoint": ""}}}, "form.ufm.endpoint"),
        ({"form": {"ufm": UFM | {"secret": ""}}}, "form.ufm.secret"),
        ({"form": {"ufm": UFM | {"interval": "often"}}}, "form.ufm.interval"),
        ({"text": "networkTopologyDiscovery: [{source: roce}]"}, "networkTopologyDiscovery[0].source"),
        ({"text": "a: ["}, ""),
        ({"text": "#" * 70_000}, "text"),
        ({}, "text"),
    ]
    for draft, field in cases:
        reply = put(world, **draft)
        assert (reply.status_code, [error["field"] for error in reply.json()["errors"]]) == (400, [field])
    assert world.admin.get("discovery/").json()["revision"] == "none"


def test_other_keys_stay_and_a_concurrent_edit_is_a_conflict(world):
    world.run(create_if_missing(world.cluster, Create(NAMESPACE, {"metadata": {"name": PLACE[0]}})))
    world.create(CONFIG_MAP, {"metadata": {"name": PLACE[1]}, "data": {KEY: "other: 1"}}, PLACE[0])
    read = world.admin.get("discovery/").json()
    assert read["form"] is None

    def meanwhile(key):
        world.cluster.before_write = lambda: world.cluster.apply(
            Patch(CONFIG_MAP, *PLACE, {"data": {key: "# x"}})
        )

    meanwhile("neighbour")
    saved = put(world, text="# Mine.\n", revision=read["revision"]).json()
    assert world.stored(CONFIG_MAP, *PLACE)["data"] == {KEY: "# Mine.\n", "neighbour": "# x"}
    meanwhile(KEY)
    assert put(world, text="", revision=saved["revision"]).status_code == 409
    assert world.stored(CONFIG_MAP, *PLACE)["data"][KEY] == "# x"

    flux = {f"kustomize.toolkit.fluxcd.io/{key}": "infra" for key in ("name", "namespace")}
    world.kubectl(Patch(CONFIG_MAP, *PLACE, {"metadata": {"labels": flux}}))
    assert "commit it to Git" in put(world, text="").json()["message"]
