"""What passes between the engine and the caller of an extender. Views are copies, safe on any thread."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from volcano_core.engine.extender.settings import Hook
from volcano_core.objects.kubernetes import Node, ResourceQuota
from volcano_core.objects.meta import Key
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.queues import AnyQueue


class PodView(NamedTuple):
    pod: Pod
    request: Resources
    role: str
    priority: int
    status: str  # Volcano's name for it.
    node: str
    group: Key | None
    managed: bool
    kind: Hashable  # Pods of one gang and kind are taken to get the same answers.

    @property
    def uid(self) -> str:
        return self.pod.metadata.uid


class NodeView(NamedTuple):
    node: Node
    allocatable: Resources
    pods: Mapping[str, PodView]  # By UID.


class JobView(NamedTuple):
    group: PodGroup
    phase: str
    queue: str
    priority: int
    pods: Mapping[str, PodView]


class QueueView(NamedTuple):
    queue: AnyQueue
    allocated: Resources


class Snapshot(NamedTuple):
    jobs: list[JobView]
    queues: list[QueueView]
    quotas: dict[str, list[ResourceQuota]]  # By namespace.


class Survey(NamedTuple):
    """Which of these nodes would take such a pod, and how gladly?"""

    pod: PodView
    nodes: list[str]


class Eviction(NamedTuple):
    hook: Hook
    evictor: PodView
    victims: list[PodView]
    others: list[list[PodView]]  # By node: those that might be chosen next.


@dataclass(slots=True)
class Hearing:
    """One gang's questions."""

    group: Key
    job: JobView | None = None  # Only if a hook will need it; likewise the queue.
    queue: QueueView | None = None
    vote: bool = False
    surveys: list[Survey] = field(default_factory=list)
    placements: list[PodView] = field(default_factory=list)  # Each names the node that is held for it.
    starting: bool = False
    eviction: Eviction | None = None  # Then the placements are those that it would make possible.


class Notice(NamedTuple):
    hook: Hook
    about: PodView | JobView


class Sitting(NamedTuple):
    """What Volcano calls a session. Its hearings are held one after another, and only one runs at a time."""

    notices: list[Notice]
    hearings: list[Hearing]
    nodes: dict[str, NodeView]  # Those that the hearings name; with a snapshot, all.
    snapshot: Snapshot | None


class NodeRefusal(NamedTuple):
    kind: Hashable
    node: NodeView  # As the extender saw it.
    reason: str


@dataclass(slots=True)
class Finding:
    """The answers of one hearing."""

    group: Key
    objection: str = ""  # Against the gang as a whole.
    failed: bool = False  # A mandatory call did.
    overused: bool = False
    unready: bool = False
    refusals: list[NodeRefusal] = field(default_factory=list)
    scores: dict[Hashable, dict[str, float]] = field(default_factory=dict)  # Of the nodes that passed.
    approved: list[PodView] = field(default_factory=list)
    spared: set[str] = field(default_factory=set)  # UIDs of pods that it may not evict.
    calls: int = 0


class Adjournment(NamedTuple):
    """Ends a sitting."""

    unreachable: bool
    undelivered: list[Notice]
