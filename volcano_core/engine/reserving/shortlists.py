"""In a large cluster a trial looks at few of the running gangs, and at more only if those are not enough."""

import heapq
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np

from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.placing.ranking import Ranker

_MANY_GANGS = 1000
_FIRST_NODES = 64
_NODES_PER_POD = 2
_WIDENING = 4


def shortlists(
    state: State, ranker: Ranker, gang: Gang, shapes: Collection[Shape]
) -> Iterator[Collection[Gang]]:
    """Those on promising nodes, the next to end and, for their quota, some of its queue; at last all."""
    running = state.run_times.running
    if len(running) >= _MANY_GANGS and gang.queue:
        rows, size = _by_promise(state, ranker, gang, shapes), _FIRST_NODES + _NODES_PER_POD * gang.missing
        ahead = (each for each in running.items() if each[1].forecast.likely > state.now)
        soonest = dict(heapq.nsmallest(size, ahead, key=lambda each: each[1].forecast.likely))
        while size * _WIDENING < len(state.table) * 2:
            nodes = (state.table.nodes[row] for row in rows[:size].tolist())
            found = {task.gang: None for node in nodes for task in node.tasks.values()}
            neighbours = (each for each in state.gangs_in[gang.queue] if each in running)
            found |= dict.fromkeys(islice(neighbours, size))
            yield [each for each in found | soonest if each and each in running]
            size *= _WIDENING
    yield running


def _by_promise(state: State, ranker: Ranker, gang: Gang, shapes: Collection[Shape]) -> np.ndarray:
    """The rows that could hold one of its pods: its present room, the emptiest, and others' room last."""
    assert gang.queue
    lacking = np.full(len(state.table), np.inf)  # The part of a pod.
    for shape in shapes:
        parts = [1 - ranker.room(name, When.SOON) / amount for name, amount in shape.request.items()]
        usable = ranker.slots(shape, gang.queue, None) > 0
        lacking = np.where(usable, np.minimum(lacking, np.max(parts, axis=0).clip(0, 1)), lacking)
    for each in state.reservations.values():
        lacking[[node.row for node in each.room if node.row >= 0]] += -2 if each.gang is gang else 2
    return np.argsort(lacking, kind="stable")[: np.isfinite(lacking).sum()]
