"""Works out the room for one gang, and keeps count of what such trials cost."""

import math
from collections.abc import Iterable

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.state import State
from volcano_core.engine.reserving.lookahead import Ending, Lookahead, endings
from volcano_core.engine.reserving.set_aside import Reservation
from volcano_core.engine.reserving.shortlists import shortlists
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.objects.quantities import Resources, add

_PAUSE_PER_SECOND = 20  # So that planning takes about a twentieth of the engine's time at most.
_ALLOWANCE_SECONDS = 1.0
_PER_ENDING = 1e-5  # In seconds.


class Planner:
    def __init__(self, state: State, policies: Policies, dispatch: Dispatch) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._paused_until = -math.inf

    @property
    def resumes(self) -> float:
        """No further plan should be asked for before this."""
        return self._paused_until - _ALLOWANCE_SECONDS

    def spend(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._state.now) + seconds * _PAUSE_PER_SECOND

    def best_plan(self, gang: Gang, previous: Reservation | None) -> tuple[Reservation | None, list[Ending]]:
        """With the ends that it had to choose from."""
        state = self._state
        assert gang.queue
        with Lookahead(state, self._policies, self._dispatch).trial() as future:
            shapes = future.shapes(gang)
        self.spend(future.effort)
        for running in shortlists(state, self._dispatch.ranker(gang.queue), gang, shapes) if shapes else ():
            coming = endings(state, running)
            self.spend(len(coming) * _PER_ENDING)
            if plan := self.plan(gang, previous, coming):
                return plan, coming
        return None, []

    def plan(self, gang: Gang, previous: Reservation | None, coming: Iterable[Ending]) -> Reservation | None:
        state = self._state
        room: dict[NodeState, Resources] = {}
        with Lookahead(state, self._policies, self._dispatch, coming).trial() as future:
            start = future.start(gang, reserving=True)
            for task in start.tasks if start else ():
                assert task.node
                add(room.setdefault(task.node, {}), task.shape.request)
        self.spend(future.effort)
        return start and Reservation(state, gang, room, start, previous)
