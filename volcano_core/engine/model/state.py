"""Everything the scheduler knows, kept between cycles. One thread owns it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from volcano_core.engine.ledgers.register import Ledgers
from volcano_core.engine.model.appetites import Appetites
from volcano_core.engine.model.bookings import booking
from volcano_core.engine.model.census import Census
from volcano_core.engine.model.gangs import (
    ALLOCATED,
    LEAVING,
    NO_GRANTS,
    READY,
    STAYING,
    WAITING,
    Gang,
    Grants,
    Status,
    Task,
    Template,
    lingers,
)
from volcano_core.engine.model.holdings import Holdings
from volcano_core.engine.model.loads import Loads
from volcano_core.engine.model.maintenance import Maintenance
from volcano_core.engine.model.nodes import NodeState, NodeTable
from volcano_core.engine.model.run_times import RunTimes
from volcano_core.engine.model.shapes import UNRELATED, Shapes
from volcano_core.engine.model.usage import UsageHistory
from volcano_core.engine.reserving.set_aside import Reservation
from volcano_core.engine.topology.network import Network
from volcano_core.engine.topology.peers import Peers
from volcano_core.engine.waiting.retries import Retries
from volcano_core.objects.kubernetes import PodDisruptionBudget, PriorityClass, ResourceQuota
from volcano_core.objects.meta import Key
from volcano_core.objects.quantities import GPU, Resources, add
from volcano_core.quota.model import QuotaModel
from volcano_core.quota.shares import dominant_share
from volcano_core.quota.tree import QuotaQueue, QuotaTree

if TYPE_CHECKING:
    from volcano_core.engine.extender.desk import Desk
    from volcano_core.engine.shards import Shards

_ON_NODE = ALLOCATED | LEAVING


@dataclass
class News:
    """What has really changed, trials aside, since the engine last looked."""

    changed: dict[Gang, None] = field(default_factory=dict)  # Their sums and status may differ.
    stirred: dict[Gang, None] = field(default_factory=dict)  # They deserve a new turn as well.
    freed: set[NodeState] = field(default_factory=set)
    nodes: set[NodeState] = field(default_factory=set)
    queues: set[QuotaQueue] = field(default_factory=set)
    restated: set[QuotaQueue] = field(default_factory=set)  # An earlier leader's word on them may come late.
    accounts: set[tuple[QuotaQueue, str]] = field(default_factory=set)  # Namespaces' use of queues.
    signals: set[Hashable] = field(default_factory=set)

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Trial(NamedTuple):
    """A placement that is being tried for a later time."""

    start: float
    reserving: bool


class State:
    def __init__(self) -> None:
        self.now = 0.0
        self.stopwatch: Callable[[], float] = lambda: 0.0  # Only to share out the engine's own time.
        self.nodes: dict[str, NodeState] = {}
        self.table = NodeTable([])
        self.used: Resources = {}
        self.leaving: dict[str, Task] = {}
        self.tasks: dict[str, Task] = {}
        self.ledgers = Ledgers(self.tasks)
        self.shapes = Shapes(self.ledgers.all)
        self.gangs: dict[Key, Gang] = {}
        self.gangs_in: dict[QuotaQueue, dict[Gang, None]] = {}
        self.templates: dict[Key, list[Template]] = {}  # By the name of a Job's PodGroup.
        self.census = Census(self.nodes)
        self.network = Network(self.table)
        self.peers = Peers(self.gangs, self.census.namespace_labels)
        self.tree = QuotaTree()
        self.quota = QuotaModel(self.tree, {})
        self.usage = UsageHistory()
        self.appetites = Appetites()
        self.holdings = Holdings()
        self.retries = Retries()
        self.run_times = RunTimes()
        self.reservations: dict[str, Reservation] = {}  # By namespace.
        self.maintenance = Maintenance()
        self.loads = Loads()
        self.shards: Shards | None = None
        self.trial: Trial | None = None
        self.priority_classes: dict[str, PriorityClass] = {}
        self.resource_quotas: dict[str, dict[str, ResourceQuota]] = {}  # By namespace and name.
        self.disruption_budgets: dict[str, dict[str, PodDisruptionBudget]] = {}
        # Plugins with sums of their own are told of each task that takes (1) or gives up (-1) its place.
        self.observers: list[Callable[[Task, NodeState, int], None]] = []
        self.leaving_observers: list[Callable[[Task, int], None]] = []  # Likewise, of `leaving`.
        self.collector: Gang | None = None  # The overdue gang that was last allowed to collect room.
        self.extender: Desk | None = None
        self.offline = False  # In a preview or a replay. An extender is then taken to agree.
        self.news = News()

    def node(self, name: str) -> NodeState:
        if name not in self.nodes:
            self.nodes[name] = NodeState(name)
        return self.nodes[name]

    def drop_if_unused(self, node: NodeState) -> None:
        if node.node is None and node.row < 0 and not node.tasks and self.nodes.get(node.name) is node:
            del self.nodes[node.name]

    def gang(self, key: Key) -> Gang:
        if key not in self.gangs:
            self.gangs[key] = Gang(key)
        return self.gangs[key]

    def kind(self, task: Task) -> Hashable:
        """Equal for tasks of one gang that would get the same answer."""
        kind = self.census.kind(task)
        return (kind, task.gang.site.kind(task)) if task.gang and task.gang.site else kind

    def share_of_cluster(self, amounts: Resources) -> float:
        return dominant_share(amounts, self.table.divisible)

    def add(self, task: Task, status: Status, node: NodeState | None, granted: Grants = NO_GRANTS) -> None:
        """`granted` is what the task that it replaces had on that node."""
        self.tasks[task.uid] = task
        if task.gang:
            task.gang.tasks[task.uid] = task
        if task.shape.relations is not UNRELATED:
            self.census.enrol(task)
        task.status, task.node = status, node
        if task.shape.needs:
            self.ledgers.enrol(task)
            task.grants = self.ledgers.held(task, node, granted) if node else NO_GRANTS
        self._count(task, 1)
        self.note(task, Status.PENDING, None)
        self.stir(task.gang)

    def remove(self, task: Task) -> None:
        self.change(task, Status.PENDING, None)
        self._count(task, -1)
        del self.tasks[task.uid]
        if task.gang:
            del task.gang.tasks[task.uid]
        if task.shape.relations is not UNRELATED:
            self.census.withdraw(task)
        if task.shape.needs:
            self.ledgers.withdraw(task)
        self.stir(task.gang)

    def change(
        self, task: Task, status: Status, node: NodeState | None, grants: Grants | None = None
    ) -> None:
        before = task.status, task.node
        self.move(task, status, node, grants)
        self.note(task, *before)

    def move(self, task: Task, status: Status, node: NodeState | None, grants: Grants | None = None) -> None:
        """Updates every sum, but for the quota tree's (see `book`), and tells nobody (see `note`).

        A task that is placed takes from the ledgers what they choose, unless `grants` says what.
        """
        if task.gang and task.status in STAYING and status in STAYING and node is task.node:
            task.gang.counts[task.status] -= 1
            task.gang.counts[status] += 1
            task.status = status
            return
        self._count(task, -1)
        if task.shape.needs:
            task.grants = self.ledgers.grants_after(task, status, node) if grants is None else grants
        task.status, task.node = status, node
        self._count(task, 1)

    def regrant(self, task: Task, node: NodeState) -> None:
        """After a change to the objects that say what a task on a node has."""
        if (grants := self.ledgers.held(task, node, task.grants)) != task.grants:
            self.ledgers.count(task, node, -1)
            task.grants = grants
            self.ledgers.count(task, node, 1)
            self.news.signals.update(task.shape.needs)

    def note(self, task: Task, was: Status, was_on: NodeState | None) -> None:
        """Records a lasting move as news."""
        if task.gang:
            self.news.changed[task.gang] = None
        before = (was_on, was in LEAVING) if was in _ON_NODE else None
        after = (task.node, task.status in LEAVING) if task.status in _ON_NODE else None
        if before != after:
            if before and was_on:
                self.news.freed.add(was_on)
                self.news.signals.update(task.shape.needs)
            else:
                self.appetites.placed(task.shape)
            self.news.signals.update(self.census.subjects(task))

    def give_up_held(self, gang: Gang) -> None:
        if gang.counts[Status.PIPELINED]:
            for task in [task for task in gang.waiting.values() if task.status is Status.PIPELINED]:
                self.change(task, Status.PENDING, None)

    def reserve(self, task: Task) -> None:
        self._count(task, -1)
        task.reserves = True
        self._count(task, 1)

    def stir(self, gang: Gang | None) -> None:
        if gang:
            self.news.changed[gang] = self.news.stirred[gang] = None

    def book(self, gang: Gang) -> None:
        inputs = (gang.revision, gang.phase, gang.hopeless, gang.refusal, gang.queue and gang.queue.defined)
        if gang.queue and inputs != gang.booked_at:
            gang.booked_at = inputs
            new = booking(gang)
            self.tree.book(gang.queue, gang.namespace, gang.booked, new)
            gang.booked = new

    def _count(self, task: Task, sign: int) -> None:
        status, node, gang, request = task.status, task.node, task.gang, task.shape.request
        if sign > 0:
            on_model = node and node.gpu_model and GPU in request
            task.charges = request | {node.gpu_model: request[GPU]} if node and on_model else request
        if node and status in _ON_NODE:
            self._count_on_node(task, node, sign)
        if gang is None:
            return
        gang.counts[status] += sign
        gang.revision += 1
        if status in READY:
            gang.ready += sign
            gang.ready_by_role[task.role] += sign
            if gang.subgroups:
                gang.subgroups.count(task, sign)
        if status in WAITING:
            _member(gang.waiting, task, sign)
        if status in ALLOCATED:
            gang.placed += sign
            if gang.site:
                gang.site.count(task, sign)
            add(gang.allocated, task.charges, sign)
            if task.shielded:
                add(gang.shielded, task.charges, sign)
        elif status is Status.PENDING:
            add(gang.gated if task.gated else gang.pending, request, sign)
            if task.reserves:
                add(gang.reserved, request, sign)
        elif status is Status.EVICTING or (status is Status.RELEASING and lingers(task.pod)):
            add(gang.evicting, task.charges, sign)

    def _count_on_node(self, task: Task, node: NodeState, sign: int) -> None:
        _member(node.tasks, task, sign)
        if task.status is Status.PIPELINED:
            add(node.held, task.shape.request, sign)
        else:
            add(node.used, task.shape.request, sign)
            add(self.used, task.charges, sign)
            if task.gang is None:
                add(self.tree.outside, task.charges, sign)
        if task.status in LEAVING:
            add(node.leaving, task.shape.request, sign)
            _member(self.leaving, task, sign)
            for leaving_observer in self.leaving_observers:
                leaving_observer(task, sign)
        else:
            for observer in self.observers:
                observer(task, node, sign)
        if node.row >= 0:
            self.table.log.append(node.row)
        self.census.count(task, node, sign)
        if task.grants:
            self.ledgers.count(task, node, sign)


def _member(tasks: dict[str, Task], task: Task, sign: int) -> None:
    if sign > 0:
        tasks[task.uid] = task
    else:
        del tasks[task.uid]
