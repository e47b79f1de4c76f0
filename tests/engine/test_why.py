"""What a job's owner reads, and that each remedy does what it says."""

import random

import pytest

from tests.engine import rules
from tests.engine.world import World, resources
from volcano_core.objects.jobs import Job

NEVER = "It can never run as written: "


@pytest.fixture
def world():
    world = World()
    for name in "ab":
        world.node(name, 8, gpu=4, pods=3, labels={"zone": name})
    world.node("tainted", 2, "1Gi", taints=[rules.taint("spot")])
    world.queue("research", capability=resources(gpu=3))
    world.queue("vision", parent="research")
    world.queue("shut", state="Closed")
    return world


def told(world):
    world.run()
    explanation = world.explain("j")
    return [explanation.summary, *explanation.remedies]


# What else runs, the job, and the sentence with the remedies.
CASES = {
    "placed": ({}, {}, ["It is not waiting: its pods have been placed."]),
    "no such queue": (
        {},
        {"queue": "gone"},
        ["Queue gone does not exist.", "Creating queue gone, or submitting to another"],
    ),
    "closed queue": (
        {},
        {"queue": "shut"},
        ["Queue shut is Closed, so it starts no jobs.", "Opening queue shut, or submitting to another"],
    ),
    "an ancestor's capability is in use": (
        {"queue": "vision", "gpu": 3},
        {"queue": "vision", "gpu": 2},
        [
            "It needs 2 more GPUs than queue research has left of its capability.",
            "2 more GPUs in the capability of queue research",
        ],
    ),
    "GPUs are named before the CPUs that go with them": (
        {"replicas": 2, "cpu": 8, "gpu": 4},
        {"cpu": 4, "gpu": 2},
        [
            "It needs 2 more GPUs than the cluster has left.",
            "2 more GPUs in the cluster, or freed by jobs that end",
        ],
    ),
    "beyond a capability": (
        {},
        {"queue": "vision", "gpu": 4},
        [
            f"{NEVER}it needs 4 GPUs, and the capability of queue research is 3 GPUs.",
            "1 more GPU in the capability of queue research",
            "Asking for at most 3 GPUs in all",
        ],
    ),
    "full nodes": (
        {"replicas": 2, "cpu": 5},
        {"cpu": 4},
        [
            "No node can take its pod: too few free CPUs on 2 nodes "
            "and the untolerated taint spot on 1 node.",
            "Asking for at most 3 CPUs a pod",
            "1 more CPU coming free on one node",
        ],
    ),
    "a part fits": (
        {"cpu": 6},
        {"replicas": 3, "cpu": 3},
        [
            "Only 2 of the 3 pods that it needs fit; the rest find too few free CPUs on 2 nodes "
            "and the untolerated taint spot on 1 node.",
            "A minimum (minAvailable) of 2 pods",
            "Room coming free for 1 more pod",
        ],
    ),
    "a toleration would do": (
        {"replicas": 6},
        {},
        [
            "No node can take its pod: no free pod slot on 2 nodes and the untolerated taint spot on 1 node.",
            "A toleration for the taint spot (1 more node could take a pod)",
        ],
    ),
    "a pod that is too large": (
        {},
        {"gpu": 5},
        [
            f"{NEVER}a pod asks for 5 GPUs, and no node that it may use has more than 4 GPUs.",
            "Asking for at most 4 GPUs a pod",
        ],
    ),
    "too many pods": (
        {},
        {"replicas": 3, "gpu": 3},
        [
            f"{NEVER}even when empty, the nodes could hold only 2 of its 3 pods.",
            "A minimum (minAvailable) of at most 2 pods, or smaller pods",
        ],
    ),
    "no such zone": (
        {},
        {"nodeSelector": {"zone": "z"}},
        [
            f"{NEVER}even in an empty cluster it would find labels that do not match its node selector "
            "or affinity on 3 nodes.",
            "A wider node selector or node affinity (2 more nodes could take a pod)",
        ],
    ),
    "a missing volume": (
        {},
        {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]},
        ['Its volume claim "data" does not exist.', 'Creating the PersistentVolumeClaim "data"'],
    ),
    "a missing device claim": (
        {},
        {"resourceClaims": [{"name": "gpu", "resourceClaimName": "mine"}]},
        ['Its device claim "mine" does not exist.', 'Creating the ResourceClaim "mine"'],
    ),
    "gates": (
        {},
        {"schedulingGates": [{"name": "example.com/data"}]},
        ["Its pods are held by scheduling gates.", "Removing the gates from their spec.schedulingGates"],
    ),
}


@pytest.mark.parametrize(("other", "job", "expected"), CASES.values(), ids=CASES)
def test_the_sentence_and_the_remedies(world, other, job, expected):
    world.job("other", **other)
    world.run()
    world.job("j", **job)
    assert told(world) == expected
    assert world.explain("j").never_fits == expected[0].startswith(NEVER)
    if len(expected) > 1:
        assert world.status("j").conditions[-1].message.startswith(expected[0])


def test_what_is_lacking_is_told_as_of_now_and_is_enough(world):
    for name in ("one", "two", "three"):
        world.job(name, gpu=1, queue="vision")
    world.run()
    world.job("j", gpu=3, queue="vision")
    assert told(world)[1] == "3 more GPUs in the capability of queue research"
    world.finish("one")
    assert told(world)[1] == "2 more GPUs in the capability of queue research"
    world.queue("research", capability=resources(gpu=5))
    world.run()
    assert world.bound("j") == 1


def test_positions_among_unlike_jobs_of_several_namespaces_follow_the_order_of_service(world):
    chance = random.Random(1)
    world.job("holder", gpu=3, queue="vision", namespace="a")
    world.run(600)
    for index in range(60):
        where = {"namespace": chance.choice("abc"), "priority": chance.choice(["low", "high"])}
        world.job(f"j{index}", memory=chance.randint(1, 8), gpu=1, queue="vision", **where)
        world.run(1)
    waiting = [gang for gang in world.engine.state.gangs.values() if not gang.started]
    waiting.sort(key=world.engine.policies.base.full_job_key)
    assert [world.explain(gang.key[1], gang.namespace).position for gang in waiting] == [*range(1, 61)]


def test_a_task_that_depends_on_another_says_so(world):
    tasks = [
        {"name": "data", "replicas": 1},
        {"name": "train", "replicas": 1, "dependsOn": {"name": ["data"]}},
    ]
    group = world.create(Job, "j", "default", spec={"tasks": tasks}).group_name
    world.group(group, 1, minTaskMember={"data": 1})
    world.pod("j-data-0", group, role="data")
    world.run()
    assert world.explain(group).summary == (
        "Its task train starts only once the pods of data are ready (dependsOn)."
    )
