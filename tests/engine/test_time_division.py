"""The plugin tdm, with the action shuffle."""

import time
from datetime import datetime

import pytest

from tests.engine.test_previews import previewed
from tests.engine.test_usage import measure, monitored, rescheduling
from tests.engine.world import World, configuration
from volcano_core.engine.decisions import EvictPod
from volcano_core.objects.jobs import Job
from volcano_core.objects.names import BUDGETS, COOLDOWN_TIME, PREEMPTABLE, PREEMPTION, REVOCABLE_ZONE
from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.simulation.replay import simulate
from volcano_core.simulation.workload import Scenario, TraceJob, Workload, uniform_nodes

REVOCABLE = {REVOCABLE_ZONE: "*"}
FIRM = {PREEMPTABLE: "false"}
HOUR = 3600


@pytest.fixture(autouse=True)
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def lending(at, hours="22:00-06:00", actions="allocate, shuffle", day="2027-02-01", zone="night"):
    tdm = {"name": "tdm", "arguments": {"tdm.revocable-zone.night": hours}}
    world = World(configuration(actions, tdm, "priority", "gang", "predicates", "cdp"))
    world.now = datetime.fromisoformat(f"{day} {at}").timestamp()
    world.node("lent", labels={REVOCABLE_ZONE: zone})
    return world


WINDOWS = [
    ("22:00-06:00", "21:59", False),
    ("22:00-06:00", "22:00", True),
    ("22:00-06:00", "01:00", True),
    ("22:00-06:00", "06:00", False),
    ("9:00 - 17:00", "12:00", True),
    ("09:00-17:00", "01:00", False),
    ("00:00-23:59", "23:59:30", True),
    ("08:00-08:00", "07:00", True),
]


@pytest.mark.parametrize(("hours", "at", "is_open"), WINDOWS)
def test_hours(hours, at, is_open):
    world = lending(at, hours)
    world.job("job", annotations=REVOCABLE)
    world.run()
    assert world.bound() == is_open


MARKS = [
    ({}, "own"),
    (REVOCABLE, "lent"),
    ({PREEMPTABLE: "true"}, "lent"),
    ({REVOCABLE_ZONE: "night", PREEMPTABLE: "true"}, "own"),
]


@pytest.mark.parametrize(("annotations", "node"), MARKS)
def test_only_revocable_pods_take_lent_nodes_and_they_prefer_them(annotations, node):
    world = lending("23:00")
    world.node("a-own"), world.node("z-own")
    world.job("job", annotations=annotations)
    world.run()
    assert [name.removeprefix("a-") for name in world.spread()] == [node]


def test_a_night_runs_by_timers():
    world = lending("21:57")
    world.job("plain")
    world.job("job", 2, annotations=REVOCABLE)
    world.run()
    explanation = world.explain("job")
    assert explanation.summary == (
        "No node can take its pods: the revocable zone night closed until 22:00 on 1 node."
    )
    assert "only for revocable pods" in world.explain("plain").summary
    assert (world.run(176), world.bound()) == (0, 0)
    world.run(1)
    assert world.bound("plain", "job") == (0, 2)
    world.run(8 * HOUR - 1)
    assert world.evicted() == []
    world.run(1)
    assert [(each.action, each.reason, each.why) for each in world.decided(EvictPod)] == 2 * [
        ("shuffle", PREEMPTION, "the revocable zone night is closed; its hours are 22:00-06:00")
    ]


def test_hours_follow_the_clock_when_it_is_put_forward():
    world = lending("22:00", day="2027-03-27")
    world.job("job", annotations=REVOCABLE)
    world.run(7 * HOUR - 1)
    assert world.bound() == 1
    world.run(1)
    assert world.bound() == 0


LEAST, MOST = BUDGETS
MORNINGS = {
    "one pod each period, and then the minimum together": ({"min": 2}, [3, 2, 0]),
    "down to the least available, and no further": ({"min": 1, "group_annotations": {LEAST: "2"}}, [2, 2, 2]),
    "none when already below that": ({"min": 1, "group_annotations": {LEAST: "5"}}, [4, 4, 4]),
    "percentages round up": ({"min": 1, "group_annotations": {MOST: "30%"}}, [2, 1, 0]),
    "a budget keeps a gang from ending": ({"group_annotations": {MOST: "1"}}, [4, 4, 4]),
    "a shield holds": ({"annotations": REVOCABLE | FIRM}, [4, 4, 4]),
    "a veto holds until it ends": ({"annotations": REVOCABLE | {COOLDOWN_TIME: "150s"}}, [4, 4, 0]),
}


@pytest.mark.parametrize(("options", "expected"), MORNINGS.values(), ids=MORNINGS)
def test_pods_left_in_each_period_after_closing(options, expected):
    world = lending("05:59")
    world.job("job", 4, **{"annotations": REVOCABLE} | options)
    left = []
    for _ in expected:
        world.run(60)
        left.append(world.bound())
    assert left == expected


def test_a_gang_that_straddles_the_zone_goes_whole():
    world = lending("05:59")
    world.node("own")
    world.job("job", 2, 8, annotations=REVOCABLE)
    world.run(60)
    assert world.evicted() == ["job-w-0", "job-w-1"]


def test_without_shuffle_nothing_is_evicted():
    world = lending("05:59", actions="allocate")
    world.job("job", annotations=REVOCABLE)
    world.run(HOUR)
    assert world.bound() == 1


@pytest.mark.parametrize(("hours", "zone"), [("22:00-06:00", "day"), ("22-6", "night"), (2200, "night")])
def test_a_zone_without_hours_takes_nothing(hours, zone):
    world = lending("23:00", hours, zone=zone)
    world.job("job", annotations=REVOCABLE)
    world.run()
    assert f"no hours set for the revocable zone {zone}" in world.told("job")
    named = ["tdm.revocable-zone.night must be hours" in each for each in world.engine.policies.problems]
    assert named == [True] * (zone == "night")


def test_jobs_that_are_not_preemptable_go_first():
    world = lending("23:00")
    world.job("early", 1, 8, annotations=REVOCABLE, group_annotations={PREEMPTABLE: "true"})
    world.job("late", 1, 8, annotations=REVOCABLE)
    world.run()
    assert world.bound("early", "late") == (0, 1)


PREEMPTIONS = {
    "a firm pod preempts on an ordinary node": (FIRM, {}, ["on-own-w-0"]),
    "a preemptable one does not": ({}, {}, []),
    "nor a revocable one": (FIRM | REVOCABLE, {}, []),
    "the victim's budget holds": (FIRM, {LEAST: "1"}, []),
}


@pytest.mark.parametrize(("marks", "budget", "expected"), PREEMPTIONS.values(), ids=PREEMPTIONS)
def test_preemption(marks, budget, expected):
    world = lending("23:00", actions="allocate, preempt")
    world.node("own")
    world.job("on-lent", 1, 8, priority="low", annotations=REVOCABLE)
    world.job("on-own", 1, 8, priority="mid", group_annotations=budget)
    world.run()
    world.job("urgent", 1, 8, priority="high", annotations=marks)
    world.run()
    assert world.evicted() == expected
    assert expected or ("disruption budget" if budget else "may preempt") in world.told("urgent")


def test_a_jobs_annotation_counts_before_it_has_pods():
    world = lending("23:00")
    spec = {"tasks": [{"name": "w", "replicas": 1, "template": {"spec": {"containers": [{"name": "main"}]}}}]}
    job = world.create(Job, "job", "default", annotations=REVOCABLE, spec=spec)
    [template] = world.engine.state.templates["default", job.group_name]
    assert template.shape.constraints.revocable


def test_previews_and_replays_work_with_these_plugins():
    tdm = {"name": "tdm", "arguments": {"tdm.revocable-zone.night": "22:00-06:00"}}
    text = monitored("enqueue, allocate, shuffle", "gang", "usage", tdm, rescheduling())
    world = lending("12:00")
    world.configure(text)
    world.node("own")
    world.job("job")
    measure(world, own=90)
    world.run()
    effect = previewed(world, policies={GLOBAL_POLICY: text.replace('"usage"', '"priority"')})
    assert (world.bound(), [each.name for each in effect.starting]) == (0, ["job"])

    workload = Workload(
        [TraceJob("job", at, HOUR * 9, {GPU: 4}) for at in (0, 1)], uniform_nodes(1, {GPU: 4})
    )
    [result] = simulate(workload, [Scenario("timed", text.encode())])
    assert (result.unfinished, result.makespan, result.configuration_problems) == (0, HOUR * 18, [])
