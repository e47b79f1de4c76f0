"""The ledger mechanism, on a small ledger of numbered seats."""

import itertools
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.engine.world import World, helm
from volcano_core.engine.binds import Preparation
from volcano_core.engine.decisions import BindPod
from volcano_core.engine.ledgers.catalogue import LEDGERS
from volcano_core.engine.ledgers.ledger import Ledger
from volcano_core.engine.ledgers.surveys import Denial, Fit
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.shapes import Obstacle


class Seats(Ledger):
    """A node's label `seats` says how many it has, and a pod's annotation `seats` how many it wants."""

    name = "seats"

    def __init__(self, state):
        super().__init__(state)
        self.taken = {when: Counter() for when in When}
        self.fits = 0

    def need(self, pod, namespace, request):
        if (wanted := pod.metadata.annotations.get("seats")) is None:
            return None
        return int(wanted) if wanted.isdecimal() else Obstacle(self.name, "seats must be a number")

    def fit(self, task, node, when):
        self.fits += 1
        seats, wanted = range(int(node.node.metadata.labels["seats"])), task.shape.needs[self]
        free = [seat for seat in seats if not self.taken[when][node, seat]]
        if len(free) < wanted:
            return Denial("node(s) had too few seats", curable=len(seats) >= wanted)
        return Fit(tuple(free[:wanted]), score=-len(free))

    def held(self, task, node, granted):
        written = task.pod.metadata.annotations.get("taken")
        return tuple(map(int, written.split())) if written else granted

    def count(self, task, node, grant, when, sign):
        for seat in grant:
            self.taken[when][node, seat] += sign

    def bind(self, task, node, grant):
        return Preparation(annotations={"taken": " ".join(map(str, grant))})


class Hall(World):
    def hall(self, **seats):
        for name, count in seats.items():
            self.node(name, 100, labels={"seats": str(count)})

    def party(self, name, pods, seats, **more):
        self.job(name, pods, annotations={"seats": str(seats)}, **more)

    def seated(self, group):
        return [(pod.spec.node_name, pod.metadata.annotations["taken"]) for pod in self.live(group)]


@pytest.fixture
def hall():
    LEDGERS.append(Seats)
    yield Hall(helm("enqueue, allocate, backfill, preempt"))
    LEDGERS.remove(Seats)


def test_what_one_member_takes_is_not_there_for_the_next(hall):
    hall.hall(a=8, b=4)
    hall.party("j", 3, 2)
    hall.run()
    assert hall.seated("j") == [("b", "0 1"), ("b", "2 3"), ("a", "0 1")]


def test_a_gang_that_does_not_fit_gives_everything_back(hall):
    hall.hall(a=4)
    hall.party("big", 3, 2)
    hall.party("small", 1, 4)
    hall.run()
    assert (hall.seated("big"), hall.seated("small")) == ([], [("a", "0 1 2 3")])
    assert "node(s) had too few seats" in hall.status("big").conditions[0].message


def test_seats_outlast_a_restart_and_their_return_wakes_a_job(hall):
    hall.hall(a=3)
    hall.party("first", 1, 2)
    hall.run()
    hall.restart()
    hall.party("second", 1, 2)
    hall.run()
    assert hall.seated("second") == []
    hall.finish("first")
    hall.run()
    assert hall.seated("second") == [("a", "0 1")]


def test_the_fewest_holders_are_evicted_and_their_seats_are_held(hall):
    hall.hall(a=4)
    hall.job("seatless", 2, min=1, priority="low")
    hall.party("one", 1, 1, priority="low")
    hall.party("three", 1, 3, priority="low")
    hall.run()
    hall.autoremove = False
    hall.party("urgent", 1, 3, priority="high")
    hall.run()
    hall.party("late", 1, 1, priority="low")
    hall.run()
    assert (hall.evicted(), hall.seated("urgent")) == (["three-w-0"], [])
    hall.remove(hall.pods("three")[0])
    hall.run()
    assert (hall.seated("urgent"), hall.seated("late")) == ([("a", "1 2 3")], [])


def test_nobody_is_evicted_in_vain(hall):
    hall.hall(a=4)
    hall.party("low", 1, 2, priority="low")
    hall.party("high", 1, 2, priority="high")
    hall.run()
    hall.party("mid", 1, 3, priority="mid")
    hall.run()
    assert hall.evicted() == []


def test_an_obstacle_holds_back_only_its_own_pod(hall):
    hall.hall(a=4)
    hall.party("j", 3, 1, min=2)
    first = hall.pods("j")[0]
    marks = first.metadata.annotations | {"seats": "x"}
    hall.put(replace(first, metadata=replace(first.metadata, annotations=marks)))
    hall.run()
    assert hall.bound("j") == 2
    assert hall.pods("j")[0].status.conditions[0].message == "seats must be a number."


def test_only_the_nodes_that_changed_are_asked_again(hall):
    hall.hall(**{f"n{index}": 4 for index in range(200)})
    hall.party("j", 50, 1)
    hall.run()
    hall.hall(n7=5)
    hall.party("k", 50, 1)
    hall.run()
    assert hall.bound() == 100
    assert hall.engine.state.ledgers.of(Seats).fits <= 200 + 2 * 100 + 20


def test_a_slow_question_is_spread_over_cycles(hall):
    hall.hall(**{f"n{index}": 100 - index for index in range(50)})
    hall.party("j", 1, 1)
    hall.engine.state.stopwatch = itertools.count(step=0.01).__next__
    assert hall.run() > 5
    assert hall.seated("j") == [("n49", "0")]


def test_a_failing_bind_is_tried_less_and_less_often(hall):
    hall.hall(a=1)
    hall.party("j", 1, 1)
    start, times = hall.now, []
    hall.refuses_bind = lambda pod: times.append(hall.now - start) or len(times) < 9
    hall.run(300)
    assert times == [0, 2, 6, 14, 30, 62, 122, 182, 242]
    assert {each.annotations["taken"] for each in hall.decided(BindPod)} == {"0"}


def ticking(hall, seconds):
    """Each fit takes that long."""
    seats = hall.engine.state.ledgers.of(Seats)
    hall.engine.state.stopwatch = lambda: seats.fits * seconds
    return hall.engine.state.stopwatch


def test_a_gang_of_two_questions_starts_though_its_own_trial_changes_many_nodes(hall):
    hall.hall(**{f"n{index}": 3 for index in range(30)})
    hall.party("j", 20, 3, min=21)
    hall.pod("j-chief", "j", annotations={"seats": "1"})
    ticking(hall, 0.01)
    hall.run()
    assert hall.bound("j") == 21


def test_many_slow_questions_do_not_add_up_to_a_stall(hall):
    hall.hall(**{f"n{index}": 40 for index in range(60)})
    hall.group("j", 40)
    for index in range(40):
        hall.pod(f"j-{index}", "j", annotations={"seats": str(index + 1)})
    stopwatch = ticking(hall, 0.001)
    hall.engine.cycle(hall.now)
    assert stopwatch() < 0.4
    hall.run()
    assert hall.bound("j") == 40


def test_held_seats_are_kept_while_the_nodes_are_examined_again(hall):
    hall.hall(a=4, **{f"n{index}": 0 for index in range(30)})
    hall.party("low", 1, 4, priority="low")
    hall.run()
    hall.autoremove = False
    hall.party("urgent", 1, 3, priority="high")
    hall.run()
    ticking(hall, 0.01)
    hall.engine.state.ledgers.of(Seats).touch()
    hall.remove(hall.pods("low")[0])
    hall.engine.cycle(hall.now)
    assert hall.engine.state.nodes["a"].held
    hall.run()
    assert hall.seated("urgent") == [("a", "0 1 2")]
