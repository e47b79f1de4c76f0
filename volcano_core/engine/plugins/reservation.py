"""Keeps work off the room that a waiting gang, or maintenance, will need before that work ends."""

import math
from collections.abc import Iterable, Sequence

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference, Verdict
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.state import State
from volcano_core.engine.reserving.set_aside import Released, Reservation
from volcano_core.engine.waiting.rejections import Change, Eased, Rejection
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.quantities import Resources
from volcano_core.quota.tree import QuotaQueue

_AFTER_SECONDS = 30 * 60.0
_BLIND_AFTER_SECONDS = 8 * 3600.0
_HEAD_START_SECONDS = 4 * 3600.0
_BACKFILL_WEIGHT = 2.0  # Above packing: the room elsewhere is all that longer jobs have.


class Reservations(Plugin):
    """Its presence makes the engine set room aside; see `engine/reserving`."""

    name = "reservation"
    cluster_wide = True

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        after, blind_after = (_duration(arguments, f"reservation.{name}") for name in ("after", "blindAfter"))
        self.after = _AFTER_SECONDS if after is None else after
        # Room without a declared date cannot be backfilled, so it takes a longer wait to justify it.
        self.blind_after = next(
            each for each in (blind_after, after, _BLIND_AFTER_SECONDS) if each is not None
        )
        self.idle_share = arguments.number("reservation.idlePercent", 10, at_least=0.1) / 100
        self._asked: tuple[object, list[Reservation], list[Reservation]] = None, [], []

    def job_key(self, gang: Gang) -> float:
        """By when it would have ended. That clears the backlog behind a large gang with the least waiting."""
        in_line = gang.queue and gang.queue.defined.spec.dequeue_strategy == "fifo"
        estimate = None if in_line else self.state.run_times.estimate(gang)
        return gang.metadata.created + min(estimate or math.inf, _HEAD_START_SECONDS)

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        if not (self.state.reservations and task.gang):
            return ()
        reason = "node(s) were set aside for a job that has waited longer"
        return [
            Verdict(each.refuses(task), reason, (Released(each.gang.namespace), Change.ROOM))
            for each in self._split(task.gang)[0]
        ]

    def preferences(self, task: Task) -> Iterable[Preference]:
        if not (self.state.reservations and task.gang):
            return ()
        in_time = self._split(task.gang)[1]
        for each in in_time:
            each.sync()
        return [Preference(each.reserved.astype(float), _BACKFILL_WEIGHT) for each in in_time]

    def quota_rejection(self, gang: Gang, need: Resources) -> Rejection | None:
        for each in self._split(gang)[0] if self.state.reservations else ():
            if gang.queue and (found := each.quota_shortfall(gang.queue, need)):
                queue, resource = found
                reason = (
                    f"the free {resource} of queue {queue.id} is set aside for a job that has waited longer"
                )
                wakes = (Released(each.gang.namespace), Eased(queue, resource), Change.QUOTAS)
                return Rejection(self.name, reason, wakes, queue=queue.id, resource=resource)
        return None

    def longest_welcome(self, gang: Gang) -> float:
        """The longest run that one of the reservations in the gang's way would allow."""
        trusting = (each for each in self._split(gang)[0] if gang.namespace not in each.doubted)
        return max((each.horizon for each in trusting), default=-math.inf) - self.state.now

    def _split(self, gang: Gang) -> tuple[list[Reservation], list[Reservation]]:
        """Of the reservations that it must respect, those that it would outlast, and the others."""
        state = self.state
        key = (gang, gang.admitted, state.now, state.trial, *state.reservations.values())
        if key != self._asked[0]:
            trial, own = state.trial, state.reservations.get(gang.namespace)
            rivals: Sequence[Reservation] = [*state.reservations.values()]
            if (trial and trial.reserving) or (own and own.gang is gang):
                seniority = (state.run_times.waiting_since(gang), gang.key)
                rivals = [each for each in rivals if each.seniority < seniority and each is not own]
            rivals = [each for each in rivals if not self._goes_before(gang, each)]
            end = state.run_times.end(gang, trial.start if trial else state.now).latest
            in_time = [each for each in rivals if end <= each.horizon and gang.namespace not in each.doubted]
            self._asked = key, [each for each in rivals if each not in in_time], in_time
        return self._asked[1:]

    def _goes_before(self, gang: Gang, reservation: Reservation) -> bool:
        """A reservation makes up for a gang's size. It does not overturn priorities or shares."""
        holder, queue = reservation.gang, gang.queue
        if (
            queue is None
            or _alike(gang, reservation)
            or (gang in self.state.run_times.running and not gang.was_whole and gang.missing)
        ):
            return True
        if queue is reservation.queue:
            return gang.priority > holder.priority
        quota = self.state.quota
        need = gang.min_resources or gang.pending
        if quota.may_claim(queue, need) and not quota.may_claim(reservation.queue, reservation.need):
            return True
        routes = zip(quota.route(queue), quota.route(reservation.queue), strict=False)
        ours, theirs = next((pair for pair in routes if pair[0] != pair[1]), (None, None))
        if not (isinstance(ours, QuotaQueue) and isinstance(theirs, QuotaQueue)):
            ours, theirs = queue, reservation.queue
        if ours.defined.spec.priority != theirs.defined.spec.priority:
            return quota.rank(ours, False) < quota.rank(theirs, False)
        return quota.share(ours) < 1 <= quota.share(theirs)


class MaintenanceFilter:
    """In force under every configuration."""

    name = "maintenance"

    def __init__(self, state: State) -> None:
        self._state = state

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        state = self._state
        if not (state.maintenance and task.gang):
            return ()
        start = state.trial.start if state.trial else state.now
        coming = [each for each in state.maintenance.closures(state.table) if each.end > start]
        end = state.run_times.end(task.gang, start).latest if coming else start
        return [
            Verdict(each.nodes, "node(s) were set aside for maintenance", (Change.MAINTENANCE,))
            for each in coming
            if each.bars(start, end)
        ]

    def longest_welcome(self, gang: Gang) -> float:
        """The longest run that one of the windows in the gang's way would allow."""
        state = self._state
        end = state.run_times.end(gang, state.now).latest
        starts = (each.start for each in state.maintenance.closures(state.table) if each.start < end)
        return max(starts, default=-math.inf) - state.now


def _alike(gang: Gang, reservation: Reservation) -> bool:
    """Wherever such a gang fits, the holder does too, so the job order can decide between them."""

    def asks(each: Gang) -> object:
        spec = each.group and each.group.spec
        rules = spec and (spec.network_topology, spec.topology_affinity, spec.sub_group_policy)
        return each.min_member, each.min_resources, rules

    return (
        not gang.ready
        and (gang.queue is reservation.queue or not reservation.awaits_quota)
        and asks(gang) == asks(reservation.gang)
        and all(
            any(
                (ours.request, ours.constraints, ours.relations, ours.needs)
                == (its.request, its.constraints, its.relations, its.needs)
                for its in reservation.shapes
            )
            for ours in {task.shape for task in gang.tasks.values()}
        )
    )


def _duration(arguments: Arguments, name: str) -> float | None:
    try:
        return parse_duration(text) if (text := arguments.text(name)) else None
    except ValueError:
        arguments.reject(name, "must be a duration such as 1h30m")
        return None
