"""Seeded schedules of faults against the scheduler and the controllers."""

import pytest

from tests.faults.simulation.run import Run, play_for


@pytest.mark.timeout(0)  # It ends by itself, however much time it is given.
def test_schedules():
    play_for(6, Run)


def test_a_seed_plays_the_same_each_time():
    runs = Run(0), Run(0)
    for run in runs:
        run.play()
    assert len(runs[0].history) > 50
    assert runs[0].history == runs[1].history
