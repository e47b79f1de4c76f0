"""Plugins in Python, found through entry points."""

import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.engine.world import World, configuration

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
SOURCE = """
from volcano_core.plugin_api import SchedulerPlugin

def faulty(method, usual=None):
    def stage(self, thing, nodes=None):
        return 1 / 0 if thing.metadata.name.startswith("bad") else usual
    return type("Faulty", (SchedulerPlugin,), {method: stage})

order, admit, filter, score = faulty("order", 0), faulty("admit"), faulty("filter"), faulty("score")

class short(SchedulerPlugin):
    def score(self, pod, nodes):
        return [1, 2, 3]

class unbuilt(order):
    def __init__(self, arguments):
        raise SystemExit("no licence")

class empty(SchedulerPlugin):
    pass

class rules(SchedulerPlugin):
    def order(self, group):
        return -len(group.metadata.name)
    def admit(self, group):
        return "it has no budget" if "unpaid" in group.metadata.annotations else None
    def protect(self, pod):
        return "a demo is running" if pod.metadata.name.startswith("demo") else None

class headroom(SchedulerPlugin):
    def filter(self, pod, nodes):
        return {"too little headroom": nodes.free("cpu") < nodes.allocatable("cpu") / 2}
"""
NAMES = ("order", "admit", "filter", "score", "short", "unbuilt", "empty", "rules", "headroom")


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    """The example as the wheel that it builds, and a package of further plugins."""
    site = tmp_path_factory.mktemp("site")
    [wheel] = WheelBuilder(str(EXAMPLE)).build(directory=str(site), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    (site / "more_plugins.py").write_text(SOURCE)
    (site / "more-1.dist-info").mkdir()
    (site / "more-1.dist-info/METADATA").write_text("Name: more\nVersion: 1\n")
    entries = ["[volcano_web.plugins]", "lost = no_such:Plugin", *(f"{n} = more_plugins:{n}" for n in NAMES)]
    (site / "more-1.dist-info/entry_points.txt").write_text("\n".join(entries))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield


def world_with(plugin, actions="enqueue, allocate", nodes="ab"):
    world = World(configuration(actions, "priority", plugin, "gang"))
    for name in nodes:
        world.node(name, 2, labels={"karpenter.sh/capacity-type": "spot"} if name == "b" else {})
    return world


def test_the_example_is_imported_only_when_named_and_does_what_it_says():
    sys.modules.pop("spot_nodes", None)
    world_with("rules")
    assert "spot_nodes" not in sys.modules
    world, sturdy = world_with("spot"), {"example.com/checkpoints": "true"}
    world.job("first", annotations=sturdy)
    world.job("fragile", 2)
    world.job("fragile-too")
    world.job("last", annotations=sturdy)  # Of the same size as the one that is refused.
    world.run()
    assert [world.spread(name) for name in ("first", "fragile", "fragile-too", "last")] == [
        {"b": 1}, {"a": 2}, {}, {"b": 1},
    ]  # fmt: skip
    world.finish("first")
    world.run()
    assert "spot capacity, which is for jobs that write checkpoints on 1 node" in world.told("fragile-too")
    assert world.engine.policies.problems == []


NOT_LOADED = {
    "plugin lost is not loaded: ModuleNotFoundError: No module named 'no_such'": "lost",
    "plugin unbuilt is not loaded: SystemExit: no licence (more_plugins.py, line 17)": "unbuilt",
    "plugin empty is not loaded: TypeError: it must be a SchedulerPlugin with one of": "empty",
    "plugin spot: argument spot.weight must be a number": {"name": "spot", "arguments": {"spot.weight": "x"}},
    "plugin short: score raised ValueError": "short",
    "unknown plugin nowhere": "nowhere",
}


@pytest.mark.parametrize("expected", NOT_LOADED)
def test_a_broken_plugin_is_named_and_jobs_go_on(expected):
    world = world_with(NOT_LOADED[expected])
    world.job("j")
    world.run()
    [problem] = world.engine.policies.problems
    assert expected in problem and world.bound() == 1


@pytest.mark.parametrize(("method", "starts"), [("order", 1), ("score", 1), ("admit", 0), ("filter", 0)])
def test_a_fault_in_a_stage_stops_no_other_job(method, starts):
    world = world_with(method)
    world.job("bad")
    world.job("good")
    world.run()
    assert world.bound("bad", "good") == (starts, 1)
    assert starts or f"plugin {method}" in world.told("bad")
    assert world.engine.policies.problems == [
        f"configuration: plugin {method}: {method} raised ZeroDivisionError: division by zero"
        " (more_plugins.py, line 6)"
    ]


def test_order_admission_and_protection():
    world = world_with("rules", "enqueue, allocate, preempt", nodes="a")
    world.job("a", cpu=2)
    world.job("demo", cpu=2)
    world.job("longest", group_annotations={"unpaid": ""})
    world.run()
    world.job("urgent", cpu=2, priority="high")
    world.run()
    assert world.bound("a", "demo", "longest", "urgent") == (0, 1, 0, 0)
    assert "It has no budget" in world.told("longest") and "A demo is running" in world.told("urgent")


def test_a_filter_that_reads_free_room_is_asked_again_when_that_changes():
    world = world_with("headroom", nodes="a")
    world.job("first", cpu="1500m")
    world.job("second", cpu="100m")
    world.run()
    assert world.bound("first", "second") == (1, 0)
    world.finish("first")
    world.run()
    assert world.bound("second") == 1
