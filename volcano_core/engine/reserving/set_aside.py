"""The room and the quota that are set aside for one waiting gang, and what they leave to others."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from volcano_core.engine.model.gangs import ALLOCATED, STAYING, Gang, Task
from volcano_core.engine.model.nodes import Amounts, Mask, NodeState, NodeTable, When
from volcano_core.engine.model.run_times import NEVER, Basis, End
from volcano_core.engine.reserving.contention import Contention
from volcano_core.objects.quantities import CPU, MAX_AMOUNT, PODS, Resources, add, excess, is_bytes, summed
from volcano_core.quota.tree import QuotaQueue

if TYPE_CHECKING:
    from volcano_core.engine.model.state import State
    from volcano_core.engine.reserving.lookahead import Start

_O = TypeVar("_O", Task, Gang)


class Released(NamedTuple):
    """A signal: the reservation of a namespace has ended, or leaves other room than it did."""

    namespace: str


@dataclass(slots=True)
class Clearing(Generic[_O]):
    """The occupants that have to end before there is enough, on a node or under a queue."""

    awaited: dict[_O, tuple[End, Resources]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, lacking: Resources, occupants: Iterable[tuple[_O, End, Resources]], rivals: Container[_O] = ()
    ) -> "Clearing[_O]":
        """`rivals` have to end whatever the amounts."""
        found = cls()
        if not (lacking or rivals):
            return found
        for occupant, end, amounts in sorted(occupants, key=lambda e: (e[0] not in rivals, e[1].likely)):
            if occupant in rivals or not lacking.keys().isdisjoint(amounts):
                found.awaited[occupant] = end, amounts
                lacking = excess(lacking, amounts)
        return found


@dataclass(slots=True)
class _Quota:
    queue: QuotaQueue
    limit: Resources
    clearing: Clearing[Gang]
    leaving: dict[Gang, Resources] = field(default_factory=dict)  # Those that will have ended in time.
    returning: Resources = field(default_factory=dict)  # What they hold.

    @property
    def free(self) -> Resources:
        return {name: most - self.queue.total.allocated.get(name, 0) for name, most in self.limit.items()}


class Reservation:
    """Others may use the room until `horizon`. Beyond that they may use only what the gang will not need."""

    def __init__(
        self,
        state: "State",
        gang: Gang,
        room: Mapping[NodeState, Resources],
        start: "Start",
        previous: "Reservation | None" = None,
    ) -> None:
        assert gang.queue
        self.gang = gang
        self.queue = gang.queue
        self.room = room
        self.shapes = frozenset(task.shape for task in start.tasks)
        self.need = summed(room.values())
        self.seniority = (state.run_times.waiting_since(gang), gang.key)
        self.since: float = previous.since if previous else state.now
        self.doubted = state.run_times.discredited(state.now, self.since)  # Their forecasts do not count.
        self._state = state
        self._contention = Contention(state.census, start.tasks)
        self._rivals = {
            task.gang for node in room for task in node.tasks.values() if task.gang in start.after
        }
        self._nodes = {node: self._clearing(node) for node in room}
        self._trusted = {task for clearing in self._nodes.values() for task in clearing.awaited}
        self._quotas = list(self._limits())
        self._reopening = self._end_of_maintenance(start.time)
        self._other_ends = [End(self._reopening, self._reopening, Basis.DECLARED)] * (self._reopening > 0)
        if start.after and not any(self._awaited()):
            # It waits for something that is not on these nodes, such as a pod that it avoids in their zone.
            self._other_ends.append(End(start.time, start.time, start.basis))
        self.horizon = self._last_known_end()
        for quota in self._quotas:
            quota.leaving = {
                other: dict(other.allocated)
                for other in self._running_under(quota.queue)
                if other in quota.clearing.awaited or self._end(other).latest <= self.horizon
            }
            quota.returning = summed(quota.leaving.values())
        self._table: NodeTable | None = None
        self._seen = 0  # How far into the node table's log.
        self._spare: dict[str, Amounts] = {}
        self.reserved: Mask = np.zeros(0, bool)
        self._idle_on_nodes: Resources | None = None
        self.follow((), ())
        self._conclude()

    def follow(self, freed: Iterable[NodeState], changed: Iterable[Gang]) -> None:
        """After pods have left. Not during a trial."""
        cleared = False
        for node in freed:
            if node in self._nodes:
                before, self._nodes[node] = self._nodes[node], self._clearing(node)
                self._trusted -= before.awaited.keys() - self._nodes[node].awaited.keys()
                cleared = True
        for quota in self._quotas:
            for other in quota.leaving.keys() & changed:
                add(quota.returning, quota.leaving[other], -1)
                add(quota.returning, other.allocated)
                quota.leaving[other] = dict(other.allocated)
            if quota.clearing.awaited and not excess({n: self.need[n] for n in quota.limit}, quota.free):
                quota.clearing, cleared = Clearing(), True
        if cleared:
            self._conclude()

    @property
    def awaits_quota(self) -> bool:
        return any(quota.clearing.awaited for quota in self._quotas)

    def _conclude(self) -> None:
        ends = [end for _, end, _ in self._awaited()] + self._other_ends
        self.ready = not ends
        self.basis = min((end.basis for end in ends), default=Basis.DECLARED)
        self.likely_start = max((end.likely for end in ends), default=self._state.now)
        if (horizon := self._last_known_end()) < self.horizon:
            self.horizon, self._table = horizon, None

    def refuses(self, task: Task) -> Mask:
        """The nodes where a pod that outlasts the horizon would be in the gang's way."""
        self.sync()
        if self._contention.includes(task):
            return self.reserved
        request, refused = task.shape.request, np.zeros(len(self.reserved), bool)
        for resource, spare in self._spare.items():
            if resource in request:
                refused |= spare < request[resource]
        return refused

    def quota_shortfall(self, queue: QuotaQueue, need: Resources) -> tuple[QuotaQueue, str] | None:
        """The same, of limits that the gang shares with work in `queue`."""
        for quota in self._quotas:
            if quota.queue in queue.path:
                for name, free in quota.free.items():
                    if name in need and need[name] > free + quota.returning.get(name, 0) - self.need[name]:
                        return quota.queue, name
        return None

    @property
    def idle(self) -> float:
        """The part of the cluster that it keeps idle now."""
        self.sync()
        if self._idle_on_nodes is None:
            self._idle_on_nodes = summed(
                {name: min(amount, max(node.free(name, When.NOW), 0)) for name, amount in room.items()}
                for node, room in self.room.items()
            )
        in_quotas = [
            {name: min(self.need[name], max(free, 0)) for name, free in quota.free.items()}
            for quota in self._quotas
            if quota.clearing.awaited and not any(each.awaited for each in self._nodes.values())
        ]
        idle = max(map(self._share, [self._idle_on_nodes, *in_quotas]))
        if self._contention.ledgers:
            # Devices are not counted here, so a node that is closed for their sake is taken as half idle.
            return max(idle, len(self.room) / (2 * len(self._state.table) or 1))
        return idle

    @property
    def cost(self) -> float:
        """How much would stand idle if nothing used the room meanwhile, in seconds of the whole cluster."""
        start = self.likely_start
        awaited = (each for clearing in self._nodes.values() for each in clearing.awaited.values())
        later = sum(
            self._share(amounts) * (start - end.likely) for end, amounts in awaited if end.likely < start
        )
        return self.idle * (start - self._state.now) + later

    def sync(self) -> None:
        """Brings the arrays up to date with the nodes, trial placements included."""
        table = self._state.table
        changed: Iterable[NodeState] = self.room
        if table is not self._table or self._seen < table.log_start:
            self._table = table
            self._spare = {name: np.full(len(table), MAX_AMOUNT, np.int64) for name in self.need}
            self.reserved = np.zeros(len(table), bool)
        else:
            changed = [table.nodes[row] for row in set(table.log[self._seen - table.log_start :])]
        self._seen = table.log_start + len(table.log)
        for node in changed:
            if node in self.room and node.row >= 0:
                self._idle_on_nodes, taken = None, dict(self.room[node])
                for task in node.tasks.values():
                    stays = task.status in ALLOCATED and task not in self._trusted
                    if stays and self._end(task.gang).latest > self.horizon:
                        add(taken, task.shape.request)
                self.reserved[node.row] = True
                for name in self.room[node]:
                    self._spare[name][node.row] = max(node.allocatable.get(name, 0) - taken[name], 0)

    def _share(self, amounts: Resources) -> float:
        """Idle CPUs beside busy GPUs are no loss."""
        devices = [name for name in self.need if name not in (CPU, PODS) and not is_bytes(name)]
        return self._state.share_of_cluster({name: amounts.get(name, 0) for name in devices or self.need})

    def _end(self, gang: Gang | None) -> End:
        return self._state.run_times.end(gang, self._state.now) if gang else NEVER

    def _clearing(self, node: NodeState) -> Clearing[Task]:
        room = self.room[node]
        lacking = excess(room, {name: node.free(name, When.SOON) for name in room})
        tasks = [
            task for task in node.tasks.values() if task.status in ALLOCATED and task.gang is not self.gang
        ]
        rivals = {task for task in tasks if task.gang in self._rivals and self._contention.includes(task)}
        occupants = (
            (task, self._end(task.gang) if task.status in STAYING else NEVER, task.shape.request)
            for task in tasks
        )
        return Clearing.of(lacking, occupants, rivals)

    def _end_of_maintenance(self, start: float) -> float:
        state, rows = self._state, [node.row for node in self.room]
        closures = state.maintenance.closures(state.table) if state.maintenance else ()
        ends = (each.end for each in closures if state.now < each.end <= start and each.nodes[rows].any())
        return max(ends, default=-math.inf)

    def _limits(self) -> Iterable[_Quota]:
        state = self._state
        for queue in self.queue.path:
            limit = {
                name: most
                for name, most in state.quota.limit(queue).items()
                if name in self.need and most < state.table.total.get(name, 0)
            }
            if limit:
                quota = _Quota(queue, limit, Clearing())
                occupants = ((each, self._end(each), each.allocated) for each in self._running_under(queue))
                quota.clearing = Clearing.of(
                    excess({name: self.need[name] for name in limit}, quota.free), occupants
                )
                yield quota

    def _running_under(self, queue: QuotaQueue) -> list[Gang]:
        gangs_in, running = self._state.gangs_in, self._state.run_times.running
        return [gang for each in queue.subtree() for gang in gangs_in.get(each, ()) if gang in running]

    def _awaited(self) -> Iterable[tuple[Gang | None, End, Resources]]:
        for clearing in self._nodes.values():
            yield from ((task.gang, *rest) for task, rest in clearing.awaited.items())
        for quota in self._quotas:
            yield from ((gang, *rest) for gang, rest in quota.clearing.awaited.items())

    def _last_known_end(self) -> float:
        """The gang cannot start before this, so work that ends by then does not delay it.

        Work that was let in on its word does not count, or each such job would hold the door for the next.
        """
        running = self._state.run_times.running
        ends = (
            end.likely
            for gang, end, _ in self._awaited()
            if end.basis and gang and (gang not in running or running[gang].started <= self.since)
        )
        return max([self._reopening, *ends])
