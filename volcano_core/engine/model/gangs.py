"""A task is a pod; a gang is a PodGroup with its tasks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.subgroups import Subgroups
from volcano_core.engine.topology.sites import Site, site_of
from volcano_core.objects import names
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Key, ObjectMeta
from volcano_core.objects.podgroups import GroupPhase, PodGroup, PodGroupStatus
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU, PODS, Resources, parse_resources, summed
from volcano_core.quota.tree import Booking, QuotaQueue

if TYPE_CHECKING:
    from volcano_core.engine.ledgers.ledger import Ledger
    from volcano_core.engine.waiting.rejections import Refusal

Grants = Mapping["Ledger[Any]", Any]
NO_GRANTS: Grants = MappingProxyType({})

_NO_RECORD: Mapping[str, str] = MappingProxyType({})
_USUAL_GRACE_SECONDS = 30
_TASK_PRIORITY = "volcano.sh/task-priority"


class Status(IntEnum):
    PENDING = 0
    PIPELINED = 1  # Room is held for it on a node where other pods are still leaving.
    BINDING = 2  # Placed; the cluster has not said so yet.
    BOUND = 3
    RUNNING = 4
    UNKNOWN = 5
    EVICTING = 6  # Evicted; the cluster has not said so yet.
    RELEASING = 7
    SUCCEEDED = 8
    FAILED = 9


WAITING = frozenset([Status.PENDING, Status.PIPELINED])
STAYING = frozenset([Status.BINDING, Status.BOUND, Status.RUNNING, Status.UNKNOWN])
LEAVING = frozenset([Status.EVICTING, Status.RELEASING])
ALLOCATED = STAYING | {Status.PIPELINED}
READY = STAYING | {Status.SUCCEEDED}


def setting(metadata: ObjectMeta, key: str) -> str | None:
    return metadata.annotations.get(key, metadata.labels.get(key))


def preemptable(metadata: ObjectMeta) -> bool:
    value = setting(metadata, names.PREEMPTABLE)
    return value is None or value in names.TRUE


def lingers(pod: Pod) -> bool:
    """Whether it has longer than usual to stop. It keeps its quota, or that time would be free."""
    return (pod.metadata.deletion_grace_period_seconds or 0) > _USUAL_GRACE_SECONDS


class Task:
    """Only `State.move` changes its status and node. A pod that changes in any other way is a new Task."""

    grants = NO_GRANTS  # What it has taken from each ledger, while it is on a node.
    failures = 0  # Of writes to its pod.

    def __init__(self, pod: Pod, shape: Shape, gang: "Gang | None") -> None:
        metadata, gates = pod.metadata, pod.spec.scheduling_gates
        self.pod = pod
        self.uid = metadata.uid
        self.shape = shape
        self.gang = gang  # None for the pods of other schedulers, which only take up room.
        self.status = Status.PENDING
        self.node: NodeState | None = None
        self.charges = shape.request  # What its queue pays: the request, and the GPU model once placed.
        self.reclaimed_for = False  # Whether other queues' pods were evicted for it.
        self.explained = False  # Whether its condition says why it waits.
        self.role = setting(metadata, names.TASK_SPEC) or ""
        self.priority = _integer(metadata.annotations.get(_TASK_PRIORITY), pod.spec.priority)
        self.order = (_integer(metadata.name.rpartition("-")[2], -1), metadata.created, metadata.name)
        self.shielded = not preemptable(metadata) or setting(metadata, names.COOLDOWN_TIME) is not None
        opted_in = metadata.annotations.get(names.QUEUE_GATE) == "true"
        self.gated = any(gate.name != names.QUEUE_GATE or not opted_in for gate in gates)  # By somebody else.
        self.reserves = opted_in and not gates  # It has passed the queue's gate, so it holds quota.

    @property
    def queue(self) -> QuotaQueue:
        """Only for a task that is being scheduled or considered as a victim."""
        assert self.gang and self.gang.queue
        return self.gang.queue

    @property
    def allocated(self) -> bool:
        return self.status in ALLOCATED

    @property
    def started(self) -> float | None:
        return self.pod.status.start_time.timestamp() if self.pod.status.start_time else None

    def __repr__(self) -> str:
        return f"<task {self.pod.metadata.name} {self.status.name} {self.node.name if self.node else ''}>"


class Template(NamedTuple):
    """Pods that a Job will create."""

    role: str
    shape: Shape
    replicas: int


class Gang:
    __slots__ = (
        "__weakref__", "agreed", "allocated", "announced", "booked", "booked_at", "counts", "evicting",
        "foreign", "gated", "group", "hopeless", "invalid", "key", "lone", "metadata", "min_member",
        "min_resources", "namespace", "overdue", "pending", "phase", "placed", "priority", "queue", "ready",
        "ready_by_role", "record", "refusal", "reported", "reserved", "revision", "role_minimums",
        "scheduled_at", "sent", "shielded", "site", "subgroups", "tasks", "unenforced", "victims", "waiting",
        "was_whole", "yields_to", "yields_until",
    )  # fmt: skip

    def __init__(self, key: Key) -> None:
        self.key = key
        self.namespace = key[0]
        self.lone = False  # One pod of the agent scheduler. The cluster has no PodGroup for it.
        self.record = _NO_RECORD  # Annotations for that pod's Binding.
        self.foreign = False  # The scheduler of another shard answers for it.
        self.group: PodGroup | None = None  # Pods may arrive before their group, and outlast it.
        self.metadata = ObjectMeta()
        self.queue: QuotaQueue | None = None
        self.priority = 0
        self.min_member = 0
        self.role_minimums: dict[str, int] = {}
        self.subgroups: Subgroups | None = None
        self.site: Site | None = None  # Only if it has topology rules or subgroups.
        self.min_resources: Resources | None = None
        self.invalid = ""
        self.phase = GroupPhase.PENDING
        self.was_whole = False  # It has had its minimum bound since it was admitted.

        self.tasks: dict[str, Task] = {}
        self.waiting: dict[str, Task] = {}
        self.counts = [0] * len(Status)
        self.placed = 0  # Tasks that are ALLOCATED.
        self.ready = 0  # Tasks that are READY.
        self.ready_by_role: Counter[str] = Counter()
        self.allocated: Resources = {}
        self.shielded: Resources = {}
        self.evicting: Resources = {}
        self.pending: Resources = {}
        self.reserved: Resources = {}
        self.gated: Resources = {}

        self.refusal: Refusal | None = None  # Why its last turn ended without everything placed.
        self.scheduled_at: float | None = None
        self.victims: list[str] = []  # UIDs of pods that it reclaimed from, until they are seen to be gone.
        self.yields_to: tuple[QuotaQueue, ...] = ()  # Their queues.
        self.yields_until = 0.0  # Those come back before it may borrow.
        self.hopeless = False  # The nodes could not hold it even if they were empty.
        self.overdue = False  # It was admitted after its `sla` time, and keeps that room even if hopeless.
        self.revision = 0  # Rises with each change of its definition or of its tasks' sums.
        self.booked_at: object = None  # All that `booked` was worked out from.
        self.booked: Booking = {}  # What the quota tree knows of it.
        self.announced: Booking = {}  # The same, without trial placements.
        self.sent: PodGroupStatus | None = None  # A status that the cluster has not echoed yet.
        self.agreed: PodGroupStatus | None = None  # The status that it was last meant to have.
        self.reported: object = None  # The reason that its owner was last told.
        self.unenforced: dict[str, bool] = {}  # Its rules that are ignored, and whether its owner knows.

    def define(self, group: PodGroup) -> None:
        spec = group.spec
        self.group, self.metadata = group, group.metadata
        self.revision += 1
        self.min_member = spec.min_member
        minimums = {role: minimum for role, minimum in spec.min_task_member.items() if minimum > 0}
        self.role_minimums = minimums if sum(minimums.values()) <= spec.min_member else {}
        ready = (task for task in self.tasks.values() if task.status in READY)
        self.subgroups = Subgroups(spec.sub_group_policy, ready) if spec.sub_group_policy else None
        self.site = site_of(self, group)
        self.min_resources, self.invalid = None, ""
        if spec.min_resources is not None:
            try:
                self.min_resources = _requests(parse_resources(spec.min_resources))
            except ValueError as error:
                self.invalid = f"spec.minResources.{error}"

    def count(self, statuses: frozenset[Status]) -> int:
        return sum([self.counts[status] for status in statuses])

    @property
    def admitted(self) -> bool:
        return self.phase is not GroupPhase.PENDING

    @property
    def missing(self) -> int:
        """At least how many more tasks must be placed before the gang may run."""
        short = 0
        for role, minimum in self.role_minimums.items():
            short += max(minimum - self.ready_by_role[role], 0)
        return max(self.min_member - self.ready, short, self.subgroups.lacking if self.subgroups else 0)

    @property
    def started(self) -> bool:
        return bool(self.ready) and not self.missing

    @property
    def unevictable(self) -> bool:
        """Whether the group or its queue shields all of its pods from other queues."""
        return not preemptable(self.metadata) or not (self.queue and self.queue.defined.spec.reclaimable)

    @property
    def job_name(self) -> str:
        """Empty unless a Job made its PodGroup."""
        owner = self.metadata.controller
        return owner.name if owner and owner.api_version == JOB.api_version else ""

    @property
    def submitter(self) -> str:
        return self.metadata.annotations.get(names.SUBMITTER, "")

    def __repr__(self) -> str:
        return f"<gang {'/'.join(self.key)}>"


def charges(tasks: Iterable[Task], gpu_model: str = "") -> Resources:
    """What tasks cost their queue, or would on nodes of a GPU model. Quotas do not count pods."""
    total = summed([task.charges for task in tasks])
    total.pop(PODS, None)
    return total | {gpu_model: total[GPU]} if gpu_model and GPU in total else total


def _integer(text: str | None, default: int | None) -> int:
    if text and len(text) < 12 and text.removeprefix("-").isdecimal():
        return int(text)
    return 1 if default is None else default


def _requests(amounts: Resources) -> Resources:
    """`minResources` may mix plain names with the `requests.`, `limits.` and `count/` of a ResourceQuota."""
    requests = {
        name.removeprefix("requests."): n for name, n in amounts.items() if name.startswith("requests.")
    }
    requests |= {n: a for n, a in amounts.items() if not n.startswith(("requests.", "limits.", "count/"))}
    # A refusal names the first that is short, and CPUs mostly run out only because the GPUs have.
    requests = {GPU: 0} | requests
    return {name: amount for name, amount in requests.items() if amount and name != PODS}
