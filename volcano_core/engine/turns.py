"""One gang's turn, from the checks that come first to where it goes afterwards."""

from dataclasses import replace

from volcano_core.engine.actions import gates
from volcano_core.engine.actions.allocate import Allocation
from volcano_core.engine.actions.enqueue import enqueue
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.decisions import Cycle, EvictPod
from volcano_core.engine.extender import consent
from volcano_core.engine.model.bookings import ADMITTED_JOBS, RUNNING_JOBS
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Change, Refusal, Rejection
from volcano_core.quota.tree import QuotaQueue


class Turns:
    """Lasts for one action of one cycle."""

    def __init__(self, state: State, policies: Policies, dispatch: Dispatch, cycle: Cycle) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._cycle = cycle
        self._allocations: dict[Gang, Allocation] = {}

    def take(self, gang: Gang) -> Refusal | None:
        state, queue = self._state, gang.queue
        assert queue
        if refusal := self._stopped(gang, queue):
            state.give_up_held(gang)
        else:
            refusal = self._allocate(gang, queue) if gang.admitted else self._enqueue(gang, queue)
        if refusal and not refusal.in_line:
            self._dispatch.judge(gang)
            if gang.hopeless and not refusal.shapes:
                refusal = self._with_nodes_reasons(gang, queue, refusal)
        if state.extender:
            refusal = consent.after_turn(state.extender, gang, refusal)
        self._dispatch.settle(gang, queue, refusal)
        state.book(gang)
        state.news.changed[gang] = None
        return refusal

    def _stopped(self, gang: Gang, queue: QuotaQueue) -> Refusal | None:
        if refusal := gates.barred(self._state, gang, queue):
            return refusal
        if gang.placed or (gang.admitted and gang.started):
            return None
        return gates.behind_head(self._dispatch.waitlists, self._policies.of(queue), gang, queue) or (
            gates.too_many_jobs(gang, queue, RUNNING_JOBS if gang.admitted else ADMITTED_JOBS)
        )

    def _enqueue(self, gang: Gang, queue: QuotaQueue) -> Refusal | None:
        refusal = enqueue(self._state, self._policies, gang, queue)
        if refusal is None:
            self._cycle.admitted.append(gang)
        if refusal is None and gang.key in self._state.templates:
            self._dispatch.judge(gang)
            del self._state.templates[gang.key]
        return refusal

    def _allocate(self, gang: Gang, queue: QuotaQueue) -> Refusal | None:
        cycle, state = self._cycle, self._state
        if gang not in self._allocations:
            ranker = self._dispatch.ranker(queue)
            self._allocations[gang] = Allocation(state, self._policies, ranker, gang, queue, cycle.decisions)
        decided, had_started = len(cycle.decisions), gang.started
        refusal = self._allocations[gang].turn()
        cycle.attempts["unschedulable" if refusal else "scheduled"] += 1
        if gang.started and not had_started:
            gang.scheduled_at = state.now
            cycle.started.append(gang)
            cycle.waits.append(state.now - gang.metadata.created)
        if evictions := [each for each in cycle.decisions[decided:] if isinstance(each, EvictPod)]:
            cycle.evictions[evictions[0].action] += 1
        return refusal

    def _with_nodes_reasons(self, gang: Gang, queue: QuotaQueue, refusal: Refusal) -> Refusal:
        """More quota would not help a gang that the nodes cannot hold, so say why they cannot."""
        ranker = self._dispatch.ranker(queue)
        shapes = [task.shape for task in gang.waiting.values()]
        shapes = shapes or [template.shape for template in self._state.templates.get(gang.key, ())]
        homeless = next((shape for shape in shapes if not ranker.capacity(shape, queue)), None)
        more = ranker.shape_rejections(homeless, queue) if homeless else [Rejection("", "", (Change.NODES,))]
        return replace(refusal, rejections=(*refusal.rejections, *more))
