"""What is due for each gang at some later time: a turn, a report, or the end of its pods."""

from collections.abc import Iterator
from enum import Enum, auto

from volcano_core.engine import deadlines
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import Decision
from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.state import State
from volcano_core.engine.reporting import statuses
from volcano_core.engine.reporting.why import Why
from volcano_core.engine.timers import Timers
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Refusal

PATIENCE_SECONDS = 1.0  # A refusal that ends sooner, as most do while pods arrive, is not worth a write.


class _Duty(Enum):
    WAKE = auto()
    REPORT = auto()
    RESEND = auto()
    RELEASE = auto()
    END = auto()


class Duties:
    def __init__(self, state: State, policies: Policies, dispatch: Dispatch) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._timers: Timers[tuple[_Duty, Gang]] = Timers()
        self.unreported: dict[Gang, None] = {}  # Their status may differ from the stored one.

    @property
    def due(self) -> float:
        return self._timers.next

    def changed(self, gang: Gang) -> None:
        self.unreported[gang] = None
        if limit := deadlines.run_time_limit(gang):
            self._timers.set((_Duty.END, gang), limit[0])

    def forget(self, gang: Gang) -> None:
        for duty in _Duty:
            self._timers.cancel((duty, gang))
        self.unreported.pop(gang, None)

    def resend(self, gang: Gang, time: float) -> None:
        self._timers.set((_Duty.RESEND, gang), time)

    def refused(self, gang: Gang, refusal: Refusal) -> None:
        assert gang.queue
        now, timers = self._state.now, self._timers
        times = [rejection.until for rejection in refusal.rejections]
        times += [each.holds_room_from(gang) for each in self._policies.of(gang.queue).holders]
        if future := [time for time in times if time and time > now]:
            timers.set((_Duty.WAKE, gang), min(future))
        still_arriving = len(gang.waiting) < gang.missing and gang.admitted
        if not self._state.offline and (still_arriving or (_Duty.REPORT, gang) not in timers):
            timers.set((_Duty.REPORT, gang), now + PATIENCE_SECONDS)
        self.watch_part(gang, now)

    def run(self) -> Iterator[Decision]:
        state, now = self._state, self._state.now
        for duty, gang in self._timers.due(now):
            if duty is _Duty.WAKE:
                state.stir(gang)
            elif duty is _Duty.RESEND:
                gang.sent = None
                if gang.site:
                    gang.site.recorded = None
                self.unreported[gang] = None
            elif duty is _Duty.END:
                yield from deadlines.end_overrun(state, gang)
            elif duty is _Duty.RELEASE and self._stuck_in_part(gang):
                yield from deadlines.release_part(state, gang)
            elif duty is _Duty.REPORT and gang.refusal and not state.offline:
                why = Why(state, self._dispatch, gang, gang.refusal)
                yield from statuses.unschedulable(state, gang, gang.refusal, why.sentence)
                yield from state.ledgers.leftovers(gang) if gang.refusal.shapes else []
                state.news.changed[gang] = None

    def _stuck_in_part(self, gang: Gang) -> bool:
        if gang.was_whole or gang.counts[Status.PIPELINED] or not (gang.placed and gang.queue):
            return False
        policy = self._policies.of(gang.queue)
        # Between two attempts a pod whose binds fail counts as placed, so the gang is never refused.
        failing = policy.gangs and any(t.failures and t.status <= Status.BINDING for t in gang.tasks.values())
        return failing or bool(gang.refusal and policy.partly_placed(gang))

    def watch_part(self, gang: Gang, now: float) -> None:
        if not self._stuck_in_part(gang):
            self._timers.cancel((_Duty.RELEASE, gang))
        elif (_Duty.RELEASE, gang) not in self._timers:
            self._timers.set((_Duty.RELEASE, gang), now + deadlines.PARTLY_BOUND_SECONDS)
