"""Maintenance windows through the API, and the way of a question to a scheduler in another process."""

import json
from datetime import UTC, datetime

import pytest

from apps.common.gateway import gateway
from apps.maintenance.selectors import parse_selector
from apps.scheduling import insight
from tests.web.manifests import job
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import NODE
from volcano_core.objects.maintenance import MAINTENANCE
from volcano_core.objects.outages import Casualties, Outage
from volcano_core.objects.questions import WhomOutagesHit
from volcano_core.objects.selectors import matches
from volcano_core.objects.writes import Patch
from volcano_web import environment

RACKS = {"a": {"rack": "7"}, "b": {"rack": "7", "gpu": "h100"}, "c": {"rack": "8"}}
WINDOW = {"name": "firmware", "start": "2100-03-01T08:00:00Z", "end": "2100-03-01T12:00:00Z"}
OTHER = WINDOW | {"name": "by kubectl", "end": "2100-03-02T12:00:00Z"}
OVER = {"start": "2020-03-01T08:00:00Z", "end": "2020-03-01T12:00:00Z"}


@pytest.fixture
def racks(world):
    for name, labels in RACKS.items():
        world.create(NODE, {"metadata": {"name": name, "labels": labels}})
    return world


def annotated(node, windows):
    return Patch(NODE, "", node, {"metadata": {"annotations": {MAINTENANCE: json.dumps(windows)}}})


def on_nodes(world):
    texts = (world.stored(NODE, "", name)["metadata"].get("annotations", {}) for name in RACKS)
    return [[each.get("name") for each in json.loads(text.get(MAINTENANCE, "[]"))] for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "rack=7": "ab",
        " rack == 7 , gpu ": "b",
        "rack!=7": "c",
        "rack in (7, 8),!gpu": "ac",
        "gpu notin (h100)": "ac",
    }.items(),
)
def test_selectors(text, expected):
    assert (
        "".join(name for name, labels in RACKS.items() if matches(parse_selector(text), labels)) == expected
    )


def test_a_window_from_its_dry_run_to_its_end(racks):
    admin, asked = racks.admin, WINDOW | {"selector": "rack=7"}
    racks.kubectl(annotated("a", [OVER]))
    tried = admin.post("maintenance/?dryRun=true", asked).json()
    assert (tried["nodes"], tried["state"], on_nodes(racks)) == (["a", "b"], "planned", [[None], [], []])

    racks.cluster.before_write = lambda: racks.cluster.apply(annotated("a", [OVER, OTHER]))
    assert admin.post("maintenance/", asked).json() == tried == admin.results("maintenance/")[0]
    assert on_nodes(racks) == [["by kubectl", "firmware"], ["firmware"], []]

    moved = WINDOW | {"name": "cables", "nodes": ["b", "c"]}
    id = admin.request("PUT", f"maintenance/{tried['id']}/", moved).json()["id"]
    assert on_nodes(racks) == [["by kubectl"], ["cables"], ["cables"]]
    assert admin.request("PUT", f"maintenance/{tried['id']}/", moved).status_code == 404

    racks.cluster.down = True
    assert admin.delete(f"maintenance/{id}/").status_code == 503
    racks.cluster.down = False
    assert admin.delete(f"maintenance/{id}/").status_code == 204
    assert on_nodes(racks) == [["by kubectl"], [], []]
    assert [(each["action"], each["outcome"]) for each in admin.results("audit/?kind=MaintenanceWindow")] == [
        ("delete", "done"),
        ("delete", "unknown"),
        ("update", "done"),
        ("create", "done"),
    ]


def test_refusals_name_the_field_and_change_nothing(racks):
    racks.kubectl(annotated("c", [{"name": "broken"}]))
    cases = [
        (400, "nodes", {}),
        (400, "nodes", {"nodes": ["a", "typo"]}),
        (400, "nodes", {"nodes": ["a"], "selector": "rack=7"}),
        *(
            (400, "selector", {"selector": text})
            for text in ("rack=9", "rack=7,", "rack 7", " ", "rack in 7")
        ),
        (400, "end", {"nodes": ["a"], **OVER}),
        (400, "start", {"nodes": ["a"], "start": "2100-03-01T08:00:00"}),
        (400, "start", {"nodes": ["a"], "start": "0001-01-01T00:00:00+14:00"}),
        (400, "drainFrom", {"nodes": ["a"], "drainFrom": WINDOW["end"]}),
        (409, "nodes", {"nodes": ["a", "c"]}),
    ]
    for status, field, fields in cases:
        reply = racks.admin.post("maintenance/", WINDOW | fields)
        assert (reply.status_code, [each["field"] for each in reply.json()["errors"]]) == (status, [field])
    assert on_nodes(racks) == [[], [], ["broken"]]


def test_a_move_that_one_node_refused_can_be_sent_again(racks, monkeypatch):
    path = f"maintenance/{racks.admin.post('maintenance/', WINDOW | {'nodes': ['a']}).json()['id']}/"
    moved, cluster = OTHER | {"nodes": ["a", "b"]}, gateway().cluster
    apply = cluster.apply

    async def refusing(write):
        if write.name == "b":
            raise ClusterError(503, "ServiceUnavailable", "not now")
        return await apply(write)

    with monkeypatch.context() as patched:
        patched.setattr(cluster, "apply", refusing)
        assert racks.admin.request("PUT", path, moved).status_code == 503
    assert racks.admin.request("PUT", path, moved).status_code == 200
    [window] = racks.admin.get("maintenance/").json()["results"]
    assert (window["name"], window["nodes"]) == (OTHER["name"], ["a", "b"])


def test_a_question_reaches_a_scheduler_in_another_process(world, monkeypatch):
    async def answer(question):
        return [Casualties(len(each.nodes), []) for each in question.outages]

    async def holder(*_):
        return url

    url = world.serve()
    world.scheduler.ask, world.endpoints.scheduler = answer, world.scheduler
    monkeypatch.setattr(insight, "holder_address", holder)
    monkeypatch.setattr(environment, "secret_key", lambda: "key")
    question = WhomOutagesHit([Outage([f"node-{index}" for index in range(20_000)], datetime.now(UTC))])
    for key, expected in (("key", [Casualties(20_000, [])]), ("another", None)):
        client = insight.LeaderInsight(world.cluster, None, lambda key=key: key)
        assert world.run(client.ask(question)) == expected
        world.run(client.close())


def test_an_earlier_job_is_not_told_of_a_later_one_s_windows(world):
    groups = []

    async def answer(question):
        groups.append(question.group)

    world.scheduler.ask, path = answer, "namespaces/default/jobs/"
    earlier = world.admin.post(path, job("train", "default")).json()["metadata"]["uid"]
    world.admin.delete(f"{path}train/")
    later = world.admin.post(path, job("train", "default")).json()["metadata"]["uid"]
    for query in ("", f"?uid={earlier}"):
        assert world.admin.results(f"{path}train/maintenance/{query}") == []
    assert groups == [f"train-{later}", f"train-{earlier}"]
