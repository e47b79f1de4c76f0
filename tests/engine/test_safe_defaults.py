"""What must hold with no option set: neither a tenant nor a typing error takes another's room."""

import pytest

from tests.engine.tenants import BUILT_IN, PREEMPTING, Tenants, gpus, under
from tests.engine.test_previews import previewed
from volcano_core.admission.grants import TENANT_LABEL
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.decisions import BindPod
from volcano_core.objects.kubernetes import Namespace
from volcano_core.objects.meta import timestamp
from volcano_core.objects.names import QUEUE_RECORD
from volcano_core.objects.podgroups import PodGroup

GUARDED = {"app": "guarded"}


def lending(conf=BUILT_IN, **spec):
    world = Tenants(conf, gpu=8)
    world.queue("owner", deserved=gpus(8), **spec)
    return world


@pytest.mark.parametrize(("claim", "left"), [(4, (0, 4)), (6, (0, 2))])
def test_a_budget_sends_borrowed_gpus_back_last(claim, left):
    world = lending()
    world.budget(0, GUARDED)
    world.start("plain", 4, gpu=1, min=1)
    world.start("guarded", 4, gpu=1, min=1, labels=GUARDED)
    world.start("claim", claim, gpu=1, queue="owner")
    assert world.running("plain", "guarded", "claim") == (*left, claim)


def test_a_budget_holds_against_preemption():
    world = lending(PREEMPTING)
    world.budget(0, GUARDED)
    world.start("guarded", 8, gpu=1, min=1, labels=GUARDED)
    world.start("claim", 1, 1, gpu=1, priority="high")
    assert world.evicted() == []


@pytest.mark.parametrize(
    ("conf", "policy", "broken"),
    [
        ("actions: [", "", Sources(problem="cannot be read")),
        (BUILT_IN, "own", Sources(BUILT_IN.encode(), {"own": b"actions: ["})),
    ],
    ids=["configuration", "policy"],
)
def test_nothing_is_evicted_by_a_stand_in_for_what_never_loaded(conf, policy, broken):
    world = lending(conf, schedulingPolicy=policy)
    world.engine.configure(broken)
    world.start("borrower", 8, gpu=1, min=1)
    world.start("claim", 2, gpu=1, queue="owner")
    assert world.running("borrower", "claim") == (8, 0)

    world.engine.configure(Sources(BUILT_IN.encode(), {"own": BUILT_IN.encode()}))
    world.run()
    assert world.running("borrower", "claim") == (6, 2)

    world.engine.configure(broken)
    world.start("later", 2, gpu=1, queue="owner")
    assert world.running("later") == (2,)


def test_a_policy_s_preview_keeps_the_configuration_that_can_no_longer_be_read():
    world = lending(under("quota", actions="enqueue, allocate"))
    world.engine.configure(Sources(problem="cannot be read"))
    world.start("borrower", 8, gpu=1, min=1)
    world.start("claim", 2, gpu=1, queue="owner")
    assert previewed(world, policies={"unused": BUILT_IN}).evicted == []


def test_a_tenant_s_pods_count_in_their_queue_without_their_group():
    world = lending()
    world.create(Namespace, "lab", "", labels={TENANT_LABEL: "lab"})
    world.start("untenanted", 1, queue="owner")
    world.start("operated", 1, queue="owner", namespace="lab")
    plain, recorded = (each.annotations for each in world.decided(BindPod))
    assert (plain, recorded) == ({}, {QUEUE_RECORD: "owner"})

    restarted = Tenants(BUILT_IN, gpu=8)
    restarted.queue("small", capability=gpus(4))
    restarted.pod("left", group="deleted", gpu=4, nodeName="n", annotations={QUEUE_RECORD: "small"})
    restarted.start("more", 1, 1, gpu=1, queue="small")
    assert restarted.running("more") == (0,)


@pytest.mark.parametrize(("grace", "meanwhile"), [(30, 4), (3600, 0)])
def test_a_pod_that_is_slow_to_stop_keeps_its_quota(grace, meanwhile):
    world = lending()
    world.autoremove = False
    world.queue("small", capability=gpus(4))
    world.start("old", gpu=4, queue="small")
    [old] = world.live("old")
    world.edit(old, deletion_timestamp=timestamp(world.now + grace), deletion_grace_period_seconds=grace)
    world.remove(world.objects[PodGroup, "default", "old"])
    world.start("new", 4, gpu=1, queue="small")
    assert world.running("new") == (meanwhile,)
    world.remove(world.pods("old")[0])
    world.run()
    assert world.running("new") == (4,)


@pytest.mark.parametrize(("conf", "told"), [(BUILT_IN, True), (under("quota"), False)])
def test_a_start_is_estimated_only_where_room_is_kept_for_it(conf, told):
    world = lending(conf)
    world.start("running", 8, gpu=1, activeDeadlineSeconds=3600)
    world.start("waiting", 8, gpu=1)
    assert (world.explain("waiting").estimated_start is not None) == told
