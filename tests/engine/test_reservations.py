"""Room that is set aside for a waiting gang or for maintenance, who may use it, and when a job will start."""

import pytest

from tests.engine.world import HELM, World
from volcano_core.engine.model.run_times import RUNNING_ESTIMATE
from volcano_core.engine.presets import DEFAULT_CONFIGURATION
from volcano_core.engine.reporting import insight
from volcano_core.engine.reporting.outages import affected_jobs
from volcano_core.objects.hypernodes import HyperNode
from volcano_core.objects.jobs import Job
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.maintenance import MAINTENANCE, MaintenanceWindow, write_windows
from volcano_core.objects.meta import timestamp
from volcano_core.objects.quantities import GPU

HOUR = 3600
ENTRY = "{name: reservation, arguments: {reservation.after: 5s}}"
SOON = DEFAULT_CONFIGURATION.decode().replace("name: reservation", ENTRY)
HELM_SOON = HELM.replace("tiers:", f"tiers:\n- plugins: [{ENTRY}]")


def lasting(estimate):
    return {"group_annotations": {RUNNING_ESTIMATE: estimate}} if estimate else {}


def blocked(estimate="1h", conf=SOON, nodes=1):
    """Half of each node runs a job, and a gang that needs them whole has waited long enough."""
    world = World(conf)
    for index in range(nodes):
        world.node(f"n{index}", 16, gpu=4)
        world.job(
            f"first{index}", gpu=2, nodeSelector={"kubernetes.io/hostname": f"n{index}"}, **lasting(estimate)
        )
    world.run()
    world.job("big", nodes, gpu=4)
    world.run(10)
    return world


def starts_in(world, group):
    start = world.explain(group).estimated_start
    return start and round((start.timestamp() - world.now) / 60)


@pytest.mark.parametrize("conf", [SOON, HELM_SOON], ids=["default", "helm"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_stream_of_small_jobs_does_not_starve_a_gang(conf, restarts):
    world = World(conf)
    world.node("n", 16, gpu=4)
    for index in range(4):
        world.job(f"first{index}", gpu=1, priority="low")
    world.run()
    world.job("big", 4, gpu=1, priority="high")
    world.run(10)
    for index in range(4):
        assert world.bound("big") == 0
        world.job(f"later{index}", gpu=1, priority="low")
        world.finish(f"first{index}")
        if restarts:
            world.restart()
        world.run()
        assert world.bound(f"later{index}") == 0
    assert world.bound("big") == 4


LATECOMERS = {
    "ends in time by its estimate": (lasting("30m"), 1),
    "would end too late": (lasting("2h"), 0),
    "gives no basis": ({}, 0),
    "has an estimate that is no duration": (lasting("soon"), 0),
    "ends in time by its deadline": ({"activeDeadlineSeconds": 600}, 1),
    "has a deadline before its estimate": ({"activeDeadlineSeconds": 600, **lasting("2h")}, 1),
    "ends in time by its queue's limit": ({"queue": "brief"}, 1),
    "outranks the gang": ({"priority": "high"}, 1),
    "has a high priority in another queue": ({"priority": "high", "queue": "other"}, 0),
    "takes what its queue deserves": ({"queue": "entitled"}, 1),
}


@pytest.mark.parametrize(("job", "bound"), LATECOMERS.values(), ids=LATECOMERS)
def test_who_may_use_the_room(job, bound):
    world = blocked()
    world.queue("brief", limits={"maxRunTime": "20m"})
    world.queue("other")
    world.queue("entitled", deserved={GPU: 1})
    world.job("small", gpu=1, **job)
    world.run()
    assert world.bound("small") == bound


def test_a_short_job_passes_longer_ones_that_are_otherwise_like_it():
    world = blocked(conf=SOON.replace("{name: reservation,", "{name: reservation, enableJobOrder: false,"))
    for name in ("filler0", "filler1"):
        world.job(name, gpu=1, **lasting("5m"))
    world.run()
    for index, estimate in enumerate(["3h", None, "2h", "10m", "20m", "30m"]):
        world.job(f"small{index}", gpu=1, **lasting(estimate))
    world.run()
    world.finish("filler0")
    world.finish("filler1")
    world.run()
    assert world.bound(*(f"small{index}" for index in range(6))) == (0, 0, 0, 1, 1, 0)
    assert "set aside for a job that has waited longer" in world.explain("small0").summary
    assert world.explain("small0").reservation == "heldBack"


@pytest.mark.parametrize(
    ("strategy", "later", "first"),
    [("traverse", 60, "short"), ("traverse", 4 * HOUR, "long"), ("fifo", 60, "long")],
)
def test_a_short_job_has_a_bounded_head_start(strategy, later, first):
    world = World()
    world.node("n", gpu=1)
    world.queue("default", dequeueStrategy=strategy)
    world.job("first", gpu=1)
    world.job("long", gpu=1)
    world.run(later)
    world.job("short", gpu=1, **lasting("5m"))
    world.run()
    world.finish("first")
    world.run()
    assert (world.bound(first), world.bound()) == (1, 1)


def test_similar_jobs_that_ended_stand_in_for_an_estimate():
    world = blocked()
    for index in range(5):
        world.job(f"past{index}", gpu=1, **lasting("5m"))
        world.run(60)
        world.finish(f"past{index}")
    world.job("similar", gpu=1)
    world.job("stranger", gpu=1, namespace="other")
    world.run()
    assert world.bound("similar", "stranger") == (1, 0)


def test_a_job_that_overruns_goes_on_and_lets_no_others_in():
    world = blocked()
    world.job("liar", gpu=1, **lasting("1m"))
    world.run(600)
    world.finish("first0")
    world.job("next", gpu=1, **lasting("1m"))
    world.run(60)
    assert (world.bound("liar", "next", "big"), world.evicted(), starts_in(world, "big")) == (
        (1, 0, 0),
        [],
        None,
    )
    world.finish("liar")
    world.run()
    assert world.bound("big", "next") == (1, 0)


def test_room_returns_when_the_gang_is_deleted_or_the_plugin_is_removed():
    for end in (lambda world: world.delete("big"), lambda world: world.configure(HELM)):
        world = blocked()
        world.job("small", gpu=1)
        world.run()
        assert world.bound("small") == 0
        end(world)
        world.run()
        assert world.bound("small") == 1


@pytest.mark.parametrize("gang", [{"gpu": 5}, {"gpu": 4, "queue": "tight"}, {"gpu": 4, "queue": "missing"}])
def test_nothing_is_set_aside_for_a_gang_that_could_never_start(gang):
    world = World(SOON)
    world.node("n", 16, gpu=4)
    world.queue("tight", capability={GPU: 3})
    world.job("first", gpu=2, **lasting("1h"))
    world.run()
    world.job("big", **gang)
    world.run(60)
    world.job("small", gpu=1)
    world.run()
    assert (world.bound("small"), starts_in(world, "big")) == (1, None)


def test_quota_is_set_aside_as_well():
    world = World(SOON)
    world.node("n", 64, gpu=16)
    world.queue("team", capability={GPU: 4})
    world.job("first", gpu=2, queue="team", **lasting("1h"))
    world.run()
    world.job("big", 4, gpu=1, queue="team")
    world.run(10)
    world.job("long", gpu=1, queue="team")
    world.job("short", gpu=1, queue="team", **lasting("5m"))
    world.job("elsewhere", gpu=1)
    world.run()
    assert world.bound("long", "short", "elsewhere") == (0, 1, 1)
    world.finish("first")
    world.finish("short")
    world.run()
    assert world.bound("big", "long") == (4, 0)


def test_a_job_without_pods_is_planned_from_its_template():
    world = World(SOON)
    for name, estimate in (("a", "1h"), ("b", "2h")):
        world.node(name, 16, gpu=4)
        world.job(f"on-{name}", gpu=3, nodeSelector={"kubernetes.io/hostname": name}, **lasting(estimate))
    world.run()
    pod = {
        "nodeSelector": {"kubernetes.io/hostname": "b"},
        "containers": [{"resources": {"limits": {GPU: 4}}}],
    }
    job = world.create(
        Job, "big", "default", spec={"tasks": [{"name": "w", "replicas": 1, "template": {"spec": pod}}]}
    )
    world.group(job.group_name, minResources={GPU: 4})
    world.run(10)
    world.job("one", gpu=1)
    world.job("two", gpu=1)
    world.run()
    assert (world.spread("one"), world.bound("two")) == ({"a": 1}, 0)
    assert (world.status(job.group_name).admitted, starts_in(world, job.group_name)) == (False, 120)


def test_the_room_lies_within_the_gangs_topology_limit():
    world = World(SOON)
    for name, estimate in (("a0", "10m"), ("a1", "3h"), ("b0", "20m"), ("b1", "1h")):
        world.node(name, 16, gpu=4)
        world.job(f"on-{name}", gpu=3, nodeSelector={"kubernetes.io/hostname": name}, **lasting(estimate))
    for rack in "ab":
        members = [{"type": "Node", "selector": {"exactMatch": {"name": rack + i}}} for i in "01"]
        world.create(HyperNode, rack, spec={"tier": 1, "members": members})
    world.run()
    world.group("big", 2, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    for index in range(2):
        world.pod(f"big-{index}", "big", gpu=4)
    world.run(10)
    world.job("small", 4, gpu=1, min=1)
    world.run()
    assert (starts_in(world, "big"), world.spread("small")) == (60, {"a0": 1, "a1": 1})


def test_a_namespace_cannot_keep_the_cluster_idle():
    world = blocked(estimate=None)
    for index in range(3):
        world.job(f"big{index}", gpu=4)
    waited = 0
    for index in range(20):  # Behind a job that never ends, another tenant runs one job after another.
        world.job(f"small{index}", gpu=2, namespace=f"tenant{index}")
        world.run()
        while not world.bound(f"small{index}"):
            world.run(600)
            waited += 600
            assert waited <= 7 * HOUR  # Half is idle, a tenth is forgiven, and the wait adds another.
        world.run(HOUR)
        world.delete(f"small{index}")
    assert waited > HOUR


def test_a_queue_over_its_share_does_not_hold_off_one_under_its_own():
    world = World(SOON)
    world.node("n", 64, gpu=8)
    world.queue("other")
    world.job("first", gpu=7)
    world.run()
    world.job("big", gpu=8)
    world.run(10)
    world.job("own", gpu=1)
    world.job("theirs", gpu=1, queue="other")
    world.run()
    assert world.bound("own", "theirs") == (0, 1)


@pytest.mark.parametrize(("estimate", "minutes"), [("1h", 60), (None, None)])
def test_a_holder_starts_when_its_room_is_free(estimate, minutes):
    world = blocked(estimate, nodes=2)
    assert starts_in(world, "big") == minutes
    assert world.explain("big").reservation == "holds"


@pytest.mark.parametrize("conf", [None, HELM_SOON], ids=["default", "helm"])
def test_jobs_without_a_reservation_start_after_those_ahead(conf):
    world = World(conf)
    world.node("n", 16, gpu=4)
    for name, estimate in (("a", "1h"), ("b", "20m"), ("c", None), ("d", "5h")):
        world.job(name, gpu=4, **lasting(estimate))
        world.run()
    before = insight.report(world.engine)
    assert [starts_in(world, name) for name in "abcd"] == [None, 60, 80, None]
    assert (insight.report(world.engine), world.run()) == (before, 0)


def maintained(world, name, *, start, end, text=None):
    window = MaintenanceWindow(timestamp(world.now + start), timestamp(world.now + end))
    status = {"allocatable": {"cpu": 16, "pods": 110}}
    world.create(Node, name, annotations={MAINTENANCE: text or write_windows([window])}, status=status)


@pytest.mark.parametrize("conf", [None, HELM], ids=["default", "helm"])
@pytest.mark.parametrize(
    ("hours", "estimate", "bound"),
    [(2, "1h", 1), (2, "3h", 0), (2, None, 0), (48, None, 1), (48, "50h", 0), (-0.5, "1m", 0), (-2, None, 1)],
)
def test_maintenance_keeps_off_what_would_not_end_before_it(conf, hours, estimate, bound):
    world = World(conf)
    maintained(world, "n", start=hours * HOUR, end=(hours + 1) * HOUR)
    world.job("j", **lasting(estimate))
    world.run()
    assert world.bound("j") == bound


def test_a_job_starts_when_maintenance_ends():
    world = World()
    maintained(world, "n", start=60, end=600)
    world.job("j")
    world.run(540)
    assert (world.bound("j"), starts_in(world, "j")) == (0, 1)
    assert "set aside for maintenance" in world.explain("j").summary
    world.run(61)
    assert world.bound("j") == 1


def test_a_window_that_cannot_be_read_is_reported():
    world = World()
    maintained(world, "n", start=0, end=1, text='[{"start": "tomorrow"}]')
    world.job("j")
    world.run()
    (problem,) = insight.report(world.engine).configuration_problems
    assert (world.bound("j"), "node n" in problem, "start" in problem) == (1, True, True)


def test_the_jobs_that_maintenance_would_hit():
    world = World()
    world.node("n")
    for name, estimate in (("short", "1h"), ("long", "3h"), ("unknown", None)):
        world.job(name, **lasting(estimate))
    started = world.now
    world.run()
    hit = affected_jobs(world.engine.state, ["n", "gone"], world.now + 2 * HOUR)
    assert [(job.group, job.nodes, job.expected_end) for job in hit] == [
        ("long", ["n"], timestamp(started + 3 * HOUR)),
        ("unknown", ["n"], None),
    ]
