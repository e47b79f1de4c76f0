"""Trials of the future leave no trace, whatever the cluster is doing."""

import pytest

from tests.engine.test_random_operations import RandomWorld, assert_sums_follow_from_tasks
from volcano_core.engine.presets import DEFAULT_CONFIGURATION
from volcano_core.engine.reporting import insight

AT_ONCE = DEFAULT_CONFIGURATION.decode().replace(
    "name: reservation", "{name: reservation, arguments: {reservation.after: 1s}}"
)


@pytest.mark.parametrize("seed", range(4))
def test_plans_and_estimates_keep_the_sums(seed):
    world = RandomWorld(AT_ONCE, f"reservations{seed}")
    for _ in range(60):
        world.step()
        world.queue("root", limits={"maxRunTime": "1h"})  # So that every job has a declared end.
        world.run(world.pick([0, 3, 40]))
        world.engine.catch_up(world.now)
        for key in list(world.engine.state.gangs):
            insight.explain(world.engine, key)
    world.settle()
    assert_sums_follow_from_tasks(world.engine)
