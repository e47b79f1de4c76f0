"""When a waiting gang is expected to start."""

from collections.abc import Sequence

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.state import State
from volcano_core.engine.reserving.lookahead import Ending, Lookahead
from volcano_core.engine.reserving.reserver import Reserver
from volcano_core.engine.reserving.shortlists import shortlists
from volcano_core.engine.waiting.dispatch import Dispatch

MOST_AHEAD = 32

_BUDGET_SECONDS = 0.04
_FAR = 10 * 365 * 86_400.0


class Estimates:
    def __init__(self, state: State, policies: Policies, dispatch: Dispatch, reserver: Reserver) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._reserver = reserver

    def start(self, gang: Gang, ahead: Sequence[Gang] | None) -> float | None:
        """`ahead` wait before it in its queue, in order, unless too many do. None where there is no basis."""
        state = self._state
        holders = [each.gang for each in sorted(state.reservations.values(), key=lambda r: r.seniority)]
        time: float | None = None
        if gang in holders:
            own = state.reservations[gang.namespace]
            time = own.likely_start if own.basis and (own.ready or own.likely_start > state.now) else None
        elif gang.counts[Status.PIPELINED] >= gang.missing > 0:
            time = state.now
        elif ahead is not None and self._policies.base.reservations and self._reserver.wants_room(gang):
            # Without that plugin later jobs take the room as it comes free, and any time would be wrong.
            others = [each for each in ahead if each not in holders and self._reserver.wants_room(each)]
            # A gang like a holder may use its room, but gets no turn there before the holder has had one.
            if not any(each in ahead and each.min_resources == gang.min_resources for each in holders):
                time = self._after([*others, gang], [])
            if time is None and holders:
                time = self._after([*others, gang], holders)
        return max(time, state.now) if time is not None and time < state.now + _FAR else None

    def _after(self, line: list[Gang], holders: list[Gang]) -> float | None:
        """Starts the holders, if given, and then the line in order; otherwise their room stays set aside."""
        state = self._state
        coming = self._known_endings(line[-1])
        if not (coming or state.maintenance):
            return None
        reservations, state.reservations = state.reservations, {} if holders else state.reservations
        try:
            with Lookahead(state, self._policies, self._dispatch, coming, _BUDGET_SECONDS).trial() as future:
                for gang in (*holders, *line):
                    if (start := future.start(gang)) is None or not start.basis:
                        return None
                return start.time if start else None
        finally:
            state.reservations = reservations

    def _known_endings(self, gang: Gang) -> list[Ending]:
        """Of the first shortlist alone: the budget would not reach further."""
        state = self._state
        assert gang.queue
        with Lookahead(state, self._policies, self._dispatch).trial() as future:
            shapes = future.shapes(gang)
        running = next(shortlists(state, self._dispatch.ranker(gang.queue), gang, shapes))
        ends = ((each, state.run_times.end(each, state.now)) for each in running)
        return sorted(Ending(end.likely, tie, each, end) for tie, (each, end) in enumerate(ends) if end.basis)
