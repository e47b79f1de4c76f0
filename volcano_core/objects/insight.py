"""What the scheduler tells the web. Amounts are `Resources`: millicores, bytes and counts."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from volcano_core.objects.quantities import Resources


class Message(Struct, rename="camel"):
    """Serialisable, so that it can cross from one process to another."""


class QueueFigures(Message):
    """Sums cover the queue's whole subtree."""

    id: str
    allocated: Resources
    requested: Resources  # Allocated, plus what waiting work asks for.
    inqueue: Resources  # Promised to admitted jobs and not placed yet.
    fair_share: Resources  # What the quota model entitles it to now.
    limit: Resources  # The most it can get. A resource that is absent has no limit.
    share: float  # The largest allocated / fair share; the lowest is served first.
    waiting_jobs: int
    running_jobs: int
    policy: str  # The scheduling policy in force; empty for the global configuration.
    problem: str  # Why it is not served, or what is wrong with its settings; else empty.


class NamespaceFigures(Message):
    """Fair share between the namespaces of one queue."""

    queue: str
    namespace: str
    resource: str
    running: int
    share: float
    decayed_usage: float  # Resource-seconds.
    half_life_seconds: float


class UnreachableService(Message):
    """One that the scheduler's configuration names, such as a metrics source or an extender."""

    name: str
    address: str  # Without credentials.
    since: datetime
    error: str
    effect: str
    remedy: str


class Report(Message):
    nodes: int
    capacity: Resources
    used: Resources  # By the pods of every scheduler.
    queues: list[QueueFigures]
    namespaces: list[NamespaceFigures]
    policies: list[str]  # The names that a queue may choose from.
    configuration_problems: list[str]
    unreachable_services: list[UnreachableService] = []


class Reason(Message):
    plugin: str
    message: str
    queue: str | None = None
    resource: str | None = None
    missing: str | None = None  # A quantity.
    nodes: int | None = None  # How many nodes the rule refused.


class AffectedJob(Message):
    """A running job that a maintenance window would hit."""

    namespace: str
    group: str
    job: str | None  # None for a PodGroup that no Job made.
    queue: str
    nodes: list[str]  # Those of the window on which it runs.
    expected_end: datetime | None


class Explanation(Message):
    summary: str
    reasons: list[Reason]
    position: int | None  # Among the waiting jobs of its queue, from 1.
    estimated_start: datetime | None = None  # None where there is no basis for one.
    never_fits: bool = False  # No job's end would help: the job, the nodes or a capability must change.
    remedies: list[str] = []  # Each lifts one obstacle.
    reservation: Literal["holds", "heldBack"] | None = None
