from collections import Counter

import pytest

from tests.engine.world import World, helm


def partitioned(world, sizes, *, size=2, at_least=0, min_member=1, **spec):
    policy = {"name": "w", "matchLabelKeys": ["part"], "subGroupSize": size, "minSubGroups": at_least}
    world.group("g", min_member, subGroupPolicy=[policy], **spec)
    # Dealt in turn, so that the order of the pods is not that of the subgroups.
    pods = sorted((member, part) for part, members in enumerate(sizes) for member in range(members))
    for index, (_, part) in enumerate(pods):
        world.pod(f"g-w-{index}", "g", labels={"part": str(part)})


def parts(world):
    return sorted(Counter(pod.metadata.labels["part"] for pod in world.live("g")).values())


CASES = {
    "all fit": (6, [2, 2, 2], {}, [2, 2, 2]),
    "no subgroup is split": (5, [2, 2, 2], {}, [2, 2]),
    "too little room for the required ones": (5, [2, 2, 2], {"at_least": 3}, []),
    "the required ones, and no more": (5, [2, 2, 2], {"at_least": 2}, [2, 2]),
    "minMember is rounded up to whole subgroups": (3, [2, 2], {"min_member": 3}, []),
    "one that lacks a pod waits alone": (8, [2, 1, 2], {}, [2, 2]),
    "a required one that lacks a pod holds up the gang": (8, [2, 1], {"at_least": 2}, []),
    "pods beyond the size follow": (8, [3, 3], {}, [3, 3]),
}


@pytest.mark.parametrize(("cpus", "sizes", "rules", "expected"), CASES.values(), ids=CASES.keys())
def test_placement(cpus, sizes, rules, expected):
    world = World()
    world.node("n", cpus)
    partitioned(world, sizes, **rules)
    world.run()
    assert parts(world) == expected


def test_the_next_subgroup_starts_when_all_of_it_has_room():
    world = World()
    world.node("a", 3)
    partitioned(world, [2, 2])
    world.run()
    world.restart()
    world.node("b", 1)
    world.run()
    assert parts(world) == [2, 2]


@pytest.mark.parametrize(("at_least", "left"), [(2, [2, 2]), (3, [])])
def test_eviction_takes_a_subgroup_whole_or_else_the_gang(at_least, left):
    world = World(helm("allocate, preempt").replace("proportion", "capacity"))
    world.node("n", 6)
    partitioned(world, [2, 2, 2], at_least=at_least, priorityClassName="low")
    world.run()
    world.job("urgent", priority="high")
    world.run()
    assert (parts(world), world.bound("urgent")) == (left, 1)
