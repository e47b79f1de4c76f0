"""What a cycle wants done. The runtime turns each decision into writes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from volcano_core.engine.binds import Step
from volcano_core.engine.extender.messages import Sitting
from volcano_core.engine.model.gangs import Gang
from volcano_core.objects.meta import Key, ObjectMeta
from volcano_core.objects.names import PREEMPTION
from volcano_core.objects.podgroups import PodGroupStatus
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.queues import AnyQueue
from volcano_core.objects.writes import Write


@dataclass(frozen=True, slots=True)
class BindPod:
    pod: Pod
    node: str
    steps: tuple[Step, ...] = ()  # They come before the Binding.
    annotations: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class GiveBack:
    """Frees what an unfinished bind left behind."""

    write: Write


@dataclass(frozen=True, slots=True)
class EvictPod:
    pod: Pod
    group: ObjectMeta
    action: str
    why: str  # For the pod's owner, so it names nothing of another tenant's.
    reason: str = PREEMPTION


@dataclass(frozen=True, slots=True)
class OpenGate:
    pod: Pod


@dataclass(frozen=True, slots=True)
class ExplainPod:
    pod: Pod
    reason: str
    message: str
    nominated_node: str = ""


@dataclass(frozen=True, slots=True)
class SetGroupStatus:
    group: ObjectMeta
    status: PodGroupStatus
    awaited: bool  # Somebody creates no pods until it is written.
    anchor: str | None = None  # For a gang with topology rules, the HyperNode that holds it, or "".


@dataclass(frozen=True, slots=True)
class TellGroup:
    group: ObjectMeta
    reason: str
    message: str
    warning: bool = True


@dataclass(frozen=True, slots=True)
class SetQueueAllocated:
    queue: AnyQueue
    allocated: Resources
    dropped: frozenset[str]  # Resources that its status may still list.


@dataclass(frozen=True, slots=True)
class WarnQueue:
    queue: AnyQueue
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class SaveUsage:
    config_map: Key
    text: str


Decision = (
    BindPod
    | GiveBack
    | EvictPod
    | OpenGate
    | ExplainPod
    | SetGroupStatus
    | TellGroup
    | SetQueueAllocated
    | WarnQueue
    | SaveUsage
)


@dataclass
class Cycle:
    decisions: list[Decision] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # By action; "open" is catching up.
    attempts: Counter[str] = field(default_factory=Counter)  # By result.
    evictions: Counter[str] = field(default_factory=Counter)  # Transactions, by action.
    admitted: list[Gang] = field(default_factory=list)
    sitting: Sitting | None = None  # Questions for the extender.
    started: list[Gang] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)  # Of each gang that started, in seconds.
