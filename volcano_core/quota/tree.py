"""The queue tree, and what the jobs in each queue add up to."""

from collections.abc import Callable, Container, Iterator
from enum import IntEnum

from volcano_core.objects.durations import parse_duration
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.quantities import (
    CPU,
    GPU_MODEL_PREFIX,
    MEMORY,
    PODS,
    QuantityError,
    ResourceList,
    Resources,
    add,
    largest,
    parse_resources,
    summed,
)
from volcano_core.objects.queues import ROOT_QUEUE, AnyQueue, NamespaceQueue, Queue, QueueState

MAX_DEPTH = 32


class Measure(IntEnum):
    ALLOCATED = 0  # Placed pods, and those that room is held for.
    LEAVING = 1  # Evicted, but the cluster has not said so yet.
    RESERVED = 2  # Pods that have passed the queue's scheduling gate and have no node yet.
    SHIELDED = 3  # The part of ALLOCATED that its owner protects from eviction.
    PENDING = 4  # Pods that wait.
    UNBORN = 5  # The part of a waiting job's minimum that has no pods yet.
    COMMITTED = 6  # The minimums of admitted jobs, placed or not.
    INQUEUE = 7  # The part of COMMITTED that is not placed yet.
    STALLED = 8  # The part of INQUEUE that the nodes have refused.
    JOBS = 9  # Not resources, but counts of jobs.


DEMAND = (Measure.ALLOCATED, Measure.PENDING, Measure.UNBORN)

Booking = dict[Measure, Resources]  # What one job adds. Empty measures are left out.


class Account:
    def __init__(self) -> None:
        self.sums: list[Resources] = [{} for _ in Measure]
        self.allocated = self.sums[Measure.ALLOCATED]
        self.jobs = self.sums[Measure.JOBS]

    def include(self, other: "Account") -> None:
        for mine, theirs in zip(self.sums, other.sums, strict=True):
            add(mine, theirs)

    def amount(self, resource: str, *measures: Measure) -> int:
        return sum(self.sums[measure].get(resource, 0) for measure in measures)

    @property
    def demand(self) -> Resources:
        return summed([self.sums[measure] for measure in DEMAND])


class QuotaQueue:
    """One queue. It exists as soon as a job names it, and stays the same object through every edit."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.namespaces: dict[str, Account] = {}  # Its own jobs, by namespace.
        self.total = Account()  # Its whole subtree.
        self.children: list[QuotaQueue] = []
        self.path: tuple[QuotaQueue, ...] = (self,)  # From itself up to the root.
        self.detached = ""  # Why it cannot reach the root.
        self.promised: Resources = {}  # Its entitlement, or its children's if they add up to more.
        self.assured: Resources = {}  # The same, of guarantees alone.
        self.sponsor: QuotaQueue | None = None  # For a NamespaceQueue, the Queue that it hangs under.
        self.backed: set[str] = set()  # The resources of which it has all that its children are promised.
        self.define(None)

    def define(self, source: AnyQueue | None) -> None:
        self.source = source
        self.defined = source or Queue(ObjectMeta(name=self.id))
        spec, self.created = self.defined.spec, self.defined.metadata.created
        self.weight = self.defined.spec.weight if isinstance(self.defined, Queue) else 1
        self.invalid = ""
        capability = self._amounts("capability", spec.capability)
        self.capability = {name: n for name, n in capability.items() if n or name not in (CPU, MEMORY)}
        self.deserved = self._amounts("deserved", spec.deserved)
        self.guarantee = self._amounts("guarantee.resource", spec.guarantee.resource)
        if isinstance(source, NamespaceQueue) and _objection(source):
            self.deserved, self.guarantee = {}, {}
        self.entitlement = largest(self.deserved, self.guarantee)
        self.max_run_time: float | None = None
        if spec.limits.max_run_time:
            try:
                self.max_run_time = parse_duration(spec.limits.max_run_time)
            except ValueError as error:
                self.invalid = f"spec.limits.maxRunTime: {error}"

    @property
    def own(self) -> Account:
        """Its own jobs, without those of its descendants."""
        if not self.children:
            return self.total
        account = Account()
        for namespace in self.namespaces.values():
            account.include(namespace)
        return account

    @property
    def unavailable(self) -> str:
        """Why it takes no work, looking at this queue alone."""
        source = self.source
        if source is None:
            return "" if self.id == ROOT_QUEUE else f"queue {self.id} does not exist"
        if self.invalid:
            return f"queue {self.id} is invalid: {self.invalid}"
        if source.state != QueueState.OPEN:
            return f"queue {self.id} is {source.state}"
        if isinstance(source, NamespaceQueue) and not source.ready:
            return f"queue {self.id} is not ready ({_objection(source) or 'edited'})"
        return ""

    def sponsored(self, amounts: Resources) -> Resources:
        """The part of which its promises hold beyond its sponsor. A tenant cannot promise itself more."""
        sponsor = self.sponsor
        return {name: n for name, n in amounts.items() if name in sponsor.backed} if sponsor else amounts

    @property
    def standing(self) -> int:
        """Its priority against queues elsewhere in the tree. A tenant's queue has that of its Queue."""
        return next(each.defined.spec.priority for each in self.path if isinstance(each.defined, Queue))

    def subtree(self) -> Iterator["QuotaQueue"]:
        yield self
        for child in self.children:
            yield from child.subtree()

    def _amounts(self, field: str, written: ResourceList) -> Resources:
        try:
            return {name: amount for name, amount in parse_resources(written).items() if name != PODS}
        except QuantityError as error:
            self.invalid = f"spec.{field}.{error}"
            return {}

    def __repr__(self) -> str:
        return f"<queue {self.id}>"


def _objection(queue: NamespaceQueue) -> str:
    """Why the controller has not accepted it. Between an edit and the next verdict, the last one stands."""
    ready = queue.condition("Ready")
    return "new" if ready is None else "" if ready.status == "True" else ready.reason or "refused"


class QuotaTree:
    def __init__(self) -> None:
        self.root = QuotaQueue(ROOT_QUEUE)
        self.queues = {ROOT_QUEUE: self.root}
        self.gpu_models: list[str] = []  # The model resources that some queue's quota names.
        self.outside: Resources = {}  # Held by pods that are in no queue, such as other schedulers'.
        # What is unused on nodes that count in the total, but take no ordinary pod.
        self.idle_control_plane: Callable[[], Resources] = dict
        self.rebooked: set[QuotaQueue] = set()  # For the quota model to catch up with.
        self.count_devices: Callable[[str], int] = lambda _: 0  # The cluster's, by `deviceclass/NAME`.
        self.demanding: set[QuotaQueue] = (
            set()
        )  # Likewise, where demand has changed: a placement is no change.

    def queue(self, id: str) -> QuotaQueue:
        if id not in self.queues:
            queue = self.queues[id] = QuotaQueue(id)
            self._attach(queue, self.root, queue.unavailable)
        return self.queues[id]

    def book(self, queue: QuotaQueue, namespace: str, old: Booking, new: Booking) -> None:
        if old == new:
            return
        if namespace not in queue.namespaces:
            queue.namespaces[namespace] = Account()
        accounts = [queue.namespaces[namespace], *[each.total for each in queue.path]]
        demand: Resources = {}
        for measure in old | new:
            before, after = old.get(measure), new.get(measure)
            if before != after:
                change, sign = (after, 1) if after else (before or {}, -1)
                if before and after:
                    change = dict(after)
                    add(change, before, -1)
                for account in accounts:
                    add(account.sums[measure], change, sign)
                if measure in DEMAND:
                    add(demand, change, sign)
        if not accounts[0].jobs:
            del queue.namespaces[namespace]
        self.rebooked.add(queue)
        if not (old and new) or (demand and any(not name.startswith(GPU_MODEL_PREFIX) for name in demand)):
            self.demanding.add(queue)

    def relink(self, keep: Container[QuotaQueue] = ()) -> None:
        """Rebuilds the tree after queues were defined anew. A broken part hangs off the root, detached."""
        self.queues = {
            id: queue
            for id, queue in sorted(self.queues.items())
            if queue.source or queue in keep or queue is self.root
        }
        below: dict[str | None, list[QuotaQueue]] = {}
        for queue in self.queues.values():
            queue.children, queue.total = [], Account()
            below.setdefault(queue.source.parent_id if queue.source else None, []).append(queue)
        linked = {self.root}
        self._descend(self.root, below, linked)
        for queue in self.queues.values():
            if queue not in linked:
                top, problem = self._top_of_broken_part(queue, linked)
                self._attach(top, self.root, problem)
                linked.add(top)
                self._descend(top, below, linked)
        for queue in sorted(self.queues.values(), key=lambda queue: -len(queue.path)):
            for account in (*queue.namespaces.values(), *(child.total for child in queue.children)):
                queue.total.include(account)
            self._roll_up(queue)
        self.rebooked.clear()
        self.demanding.clear()
        named = {name for queue in self.queues.values() for name in queue.capability | queue.entitlement}
        self.gpu_models = sorted(name for name in named if name.startswith(GPU_MODEL_PREFIX))

    @staticmethod
    def _roll_up(queue: QuotaQueue) -> None:
        queue.promised, queue.assured = ({}, {}) if queue.detached else (queue.entitlement, queue.guarantee)
        queue.backed = set()
        if queue.children and not queue.detached:
            alike = [child for child in queue.children if child.sponsor is queue.sponsor]
            queue.promised = largest(queue.promised, summed([child.promised for child in alike]))
            queue.assured = largest(queue.assured, summed([child.assured for child in alike]))
            owed = summed([child.promised for child in queue.children])
            queue.backed = {name for name, amount in owed.items() if amount <= queue.promised.get(name, 0)}

    def _descend(
        self, parent: QuotaQueue, below: dict[str | None, list[QuotaQueue]], linked: set[QuotaQueue]
    ) -> None:
        if len(parent.path) > MAX_DEPTH:
            return
        for child in below.get(parent.id, ()):
            if child not in linked:
                linked.add(child)
                self._attach(child, parent, parent.detached)
                self._descend(child, below, linked)

    def _top_of_broken_part(self, queue: QuotaQueue, linked: set[QuotaQueue]) -> tuple[QuotaQueue, str]:
        seen = set()
        while queue.source:
            seen.add(queue)
            parent = self.queues.get(queue.source.parent_id or "")
            if parent is None or parent.source is None:
                return queue, f"the parent of queue {queue.id}, {queue.source.parent_id}, does not exist"
            if parent in seen:
                return parent, f"queue {parent.id} is its own ancestor"
            if parent in linked:
                return queue, f"queue {queue.id} is more than {MAX_DEPTH} levels deep"
            queue = parent
        return queue, queue.unavailable

    @staticmethod
    def _attach(queue: QuotaQueue, parent: QuotaQueue, detached: str) -> None:
        parent.children.append(queue)
        queue.path = (queue, *parent.path)
        queue.detached = detached
        queue.sponsor = (parent.sponsor or parent) if isinstance(queue.source, NamespaceQueue) else None
