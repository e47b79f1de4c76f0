"""A preview is what then happens."""

import os
import random
import time
from collections import Counter

import msgspec
import pytest

from tests.engine.world import World, configuration, resources
from tests.web import manifests
from volcano_core.engine.decisions import BindPod, EvictPod
from volcano_core.engine.reporting import insight
from volcano_core.objects.jobs import Job
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.previews import Effect, Proposal, Standing
from volcano_core.objects.queues import GLOBAL_POLICY, NamespaceQueue, Queue
from volcano_core.preview.effects import HORIZON_SECONDS
from volcano_core.runtime.scheduler.forks import Child, ChildFailed
from volcano_core.runtime.scheduler.previews import start_preview

LEAVES = ("a1", "a2", "b1", "b2")
BASE = ("priority", "gang", "predicates")
CONFIGURATIONS = (
    configuration("enqueue, allocate, preempt, reclaim", *BASE, "quota"),
    configuration("allocate, reclaim", *BASE, "proportion"),
    configuration("enqueue, allocate, preempt", *BASE),
)


def previewed(world, seconds=20, **proposal):
    child = start_preview(world.engine, Proposal(**proposal), world.now, seconds)
    return msgspec.json.decode(child.result(), type=Effect)


def edited(world, name, **spec):
    old = world.objects[Queue, "", name]
    return msgspec.structs.replace(old, spec=msgspec.structs.replace(old.spec, **spec))


def proposed_job(name, queue, namespace="default", **more):
    manifest = manifests.job(name, queue, **more)
    manifest["metadata"]["namespace"] = namespace
    return msgspec.convert(manifest, Job)


def busy_world(chance):
    world = World()
    for index in range(6):
        world.node(f"n{index}", 64, gpu=8)
    for parent in "ab":
        world.queue(parent, capability=resources(gpu=chance.choice([12, 24, 48])))
    for leaf in LEAVES:
        world.queue(leaf, parent=leaf[0], capability=resources(gpu=chance.choice([6, 12, 40])))
    for index in range(24):
        size, priority = chance.choice([1, 1, 2, 4]), chance.choice(["low", "mid", "high"])
        world.job(
            f"j{index}", size, gpu=chance.choice([1, 2, 4]), queue=chance.choice(LEAVES), priority=priority
        )
        world.run(1)
    world.run(60)
    return world


def change_quota(world, chance):
    leaf, amounts = chance.choice(LEAVES), resources(gpu=chance.choice([24, 40]))
    return {"queues": [edited(world, name, deserved=amounts, capability={}) for name in (leaf[0], leaf)]}


def change_tree(world, chance):
    return {"queues": [edited(world, leaf, parent="root") for leaf in chance.sample(LEAVES, 2)]}


def change_policy(world, chance):
    return {"policies": {GLOBAL_POLICY: chance.choice(CONFIGURATIONS)}}


def carry_out(world, queues=(), policies=None):
    world.log.clear()
    for queue in queues:
        world.put(queue)
    if policies:
        world.configure(policies[GLOBAL_POLICY])
    world.run(HORIZON_SECONDS)


def happened(world):
    """The pods that each group has gained, and lost."""
    bound, evicted = (
        {each.pod.metadata.name: each.pod for each in world.decided(kind)} for kind in (BindPod, EvictPod)
    )
    return [
        Counter(pod.metadata.annotations[GROUP_NAME] for name, pod in these.items() if name not in those)
        for these, those in ((bound, evicted), (evicted, bound))
    ]


def standings(world):
    return {q.id: Standing(q.allocated, q.fair_share, q.limit) for q in insight.report(world.engine).queues}


@pytest.mark.parametrize("change", [change_quota, change_tree, change_policy])
def test_a_preview_of_a_change_is_what_then_happens(change):
    seen = Counter()
    for seed in range(8):
        chance = random.Random(seed)
        world = busy_world(chance)
        proposal, before = change(world, chance), standings(world)
        effect = previewed(world, **proposal)
        carry_out(world, **proposal)
        foreseen = [{each.name: each.pods for each in jobs} for jobs in (effect.starting, effect.evicted)]
        assert (seed, effect.complete, foreseen) == (seed, True, happened(world))
        moved = {id: (before[id], after) for id, after in standings(world).items() if after != before[id]}
        assert {each.queue: (each.before, each.after) for each in effect.shares} == moved
        seen.update(starting=len(effect.starting), evicted=len(effect.evicted))
    assert seen["starting"] and (seen["evicted"] or change is change_tree)


def test_a_forecast_of_a_submission_is_what_then_happens():
    outcomes = set()
    for seed in range(12):
        chance = random.Random(seed)
        world = busy_world(chance)
        carry_out(world, policies={GLOBAL_POLICY: CONFIGURATIONS[0]})
        queue, size, priority = chance.choice(LEAVES), chance.choice([1, 3]), chance.choice(["low", "high"])
        job = proposed_job("new", queue, replicas=size, gpus=2, priorityClassName=priority)
        [forecast] = previewed(world, jobs=[job]).forecasts
        world.log.clear()
        world.job("new", size, "500m", gpu=2, queue=queue, priority=priority)
        world.run(HORIZON_SECONDS)
        outcome = ("starts" if world.bound("new") else "waits", len(happened(world)[1]))
        assert (seed, forecast.outcome, forecast.evicted_jobs) == (seed, *outcome)
        if forecast.outcome == "waits":
            assert forecast.explanation.summary == world.explain("new").summary
        outcomes.add((outcome[0], bool(outcome[1])))
    assert outcomes == {("starts", False), ("starts", True), ("waits", False)}


@pytest.fixture
def world():
    world = World()
    world.node("n", 64, gpu=8)
    world.queue("small", capability=resources(gpu=1), allowedNamespaces=["*"])
    return world


def test_what_would_happen_anyway_is_left_out(world):
    world.queue("brief", capability=resources(gpu=1), limits={"maxRunTime": "10s"})
    for name, queue in (("ending", "brief"), ("next", "brief"), ("first", "small"), ("second", "small")):
        world.job(name, gpu=1, queue=queue)
        world.run(1)
    world.job("due")
    effect = previewed(world, queues=[edited(world, "small", capability=resources(gpu=2))])
    assert ([each.name for each in effect.starting], effect.evicted) == (["second"], [])
    world.run(HORIZON_SECONDS)
    assert world.bound("ending", "next", "due", "second") == (0, 1, 1, 0)


def test_a_new_namespace_queue_is_judged_as_its_controller_would(world):
    world.job("j", gpu=1, queue="namespace/own")
    world.run()
    manifest = {"metadata": {"name": "own", "namespace": "default"}, "spec": {"parent": "cluster/small"}}
    effect = previewed(world, namespace_queues=[msgspec.convert(manifest, NamespaceQueue)])
    assert [each.name for each in effect.starting] == ["j"]
    assert [each.before for each in effect.shares if each.queue == "default/own"] == [None]


def test_a_deleted_queue_gives_up_its_guarantee(world):
    world.queue("idle", guarantee=resources(gpu=8))
    world.job("j", gpu=1)
    world.run()
    assert [each.name for each in previewed(world, deleted_queues=["idle"]).starting] == ["j"]


def test_jobs_of_one_batch_compete(world):
    jobs = [proposed_job(name, "small") for name in "ab"]
    assert [each.outcome for each in previewed(world, jobs=jobs).forecasts] == ["starts", "waits"]


def test_no_promise_is_made_for_claims_that_come_with_the_pods(world):
    job = proposed_job(
        "j", "default", pod={"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "t"}]}
    )
    assert [each.outcome for each in previewed(world, jobs=[job]).forecasts] == ["unknown"]


def test_a_preview_that_runs_out_of_time_says_so(world):
    effect = previewed(world, 0, jobs=[proposed_job("j", "default")])
    assert (effect.complete, effect.forecasts[0].outcome) == (False, "unknown")


@pytest.mark.parametrize(
    ("work", "error"),
    [(lambda: time.sleep(60), TimeoutError), (lambda: 1 / 0, ChildFailed)],
    ids=["hangs", "fails"],
)
def test_a_child_always_ends_and_is_reaped(work, error):
    child = Child(work, 0.3 if error is TimeoutError else 30)
    with pytest.raises(error):
        child.result()
    with pytest.raises(ChildProcessError):
        os.waitpid(child._pid, os.WNOHANG)
