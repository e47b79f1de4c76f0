"""The plugin interface. A plugin implements the stages that it needs; each has a switch in the configuration.

No stage may change the state: the engine calls them in trials that it then undoes.

What a pod *takes* besides amounts (devices, volumes, CPUs) is not a stage but a `ledgers.ledger.Ledger`:

- List it in `ledgers.catalogue`. It lasts as long as the state and serves every queue. A `cluster_wide`
  plugin switches it on by setting `state.ledgers.of(Its).settings` in its constructor.
- `need` turns a pod into part of its shape. A pod that needs nothing never meets the ledger again.
- `fit` chooses on one node. Its refusals and scores are cached for each question, and asked again only for
  nodes that were touched. Each placement, trial or not, takes the fit's grant; an undo brings back the very
  grant that was there. For pods that are bound already, as after a restart, `held` reads it from the objects.
- `count` keeps two sets of sums, by `When`. From those alone the engine holds room that is coming free, finds
  the fewest victims on a node, and wakes the gangs that were refused.
- `bind` gives the Binding's annotations, and the `binds.Send` and `binds.Await` steps that come before it.

tests/engine/test_ledgers.py has a small whole one.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import Amounts, Mask, NodeState, NodeTable, Rows, Scores, When
from volcano_core.engine.model.shapes import Constraints, Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Rejection
from volcano_core.quota.tree import QuotaQueue


class Plugin:
    name: ClassVar[str]
    # Applies to every queue whatever its policy, so only the global configuration may list it.
    cluster_wide: ClassVar[bool] = False
    reads_loads: ClassVar[bool] = False  # `state.loads` is filled only if some plugin does.

    def __init__(self, state: State, arguments: Arguments) -> None:
        self.state = state


class Vote(Enum):
    PERMIT = auto()  # Later tiers are not asked.
    ABSTAIN = auto()


class Verdict(NamedTuple):
    refused: Mask
    reason: str
    wakes: tuple[Any, ...] = ()  # What could change it, besides the nodes themselves.
    curable: bool = False  # Evicting the pods that `wakes` counts would.


class Preference(NamedTuple):
    raw: Scores | Callable[[Mask], Scores]  # A function is given the nodes that fit.
    weight: float
    # Maps raw scores to 0..1, given the lowest and highest among the nodes that fit. None if they are so.
    scale: Callable[[Scores, float, float], Scores] | None = None


class Load:
    """How full some nodes are, as fractions, without and with one more pod of a shape.

    For a single row these are scalars, so write scores as arithmetic that serves both.
    """

    def __init__(self, table: NodeTable, shape: Shape, rows: Rows) -> None:
        self.request = shape.request
        self.agent = shape.constraints.agent
        self._table = table
        self._rows = rows
        self._after: dict[str, Any] = {}

    def has(self, resource: str) -> Any:
        return self._table.column(resource).allocatable[self._rows] > 0

    def free(self, resource: str) -> Any:
        return self._table.column(resource).free[When.SOON][self._rows]

    def before(self, resource: str) -> Any:
        return self._table.column(resource).fill[self._rows]

    def after(self, resource: str) -> Any:
        if resource not in self._after:
            column, rows = self._table.column(resource), self._rows
            self._after[resource] = column.fill[rows] + column.per_unit[rows] * self.request.get(resource, 0)
        return self._after[resource]


@runtime_checkable
class OrdersJobs(Protocol):
    def job_key(self, gang: Gang) -> Any:
        """Lower goes first. It may change only when the gang does."""


@runtime_checkable
class OrdersNamespaces(Protocol):
    def namespace_key(self, queue: QuotaQueue, namespace: str, admitted: bool) -> Any:
        """The part of the job order that a namespace's jobs share. It may change at any time."""


@runtime_checkable
class OrdersTasks(Protocol):
    def task_key(self, task: Task) -> Any: ...


@runtime_checkable
class Votes(Protocol):
    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        """Whether a gang with `min_resources` may enter its queue."""


@runtime_checkable
class TracksAdmissions(Protocol):
    def admitted(self, gang: Gang) -> None:
        """Called once the whole vote has passed."""


@runtime_checkable
class FiltersNodes(Protocol):
    def filter_nodes(self, constraints: Constraints) -> Iterable[Verdict]:
        """Rules that read only the node objects. Cached until one of those changes."""


@runtime_checkable
class FiltersForQueue(Protocol):
    def filter_for_queue(self, queue: QuotaQueue) -> Iterable[Verdict]:
        """Cached until a node object or a queue changes."""


@runtime_checkable
class FiltersForTask(Protocol):
    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        """Rules that depend on other pods. Called for every placement, so return early."""


@runtime_checkable
class ScoresLoad(Protocol):
    def score_load(self, load: Load) -> Any:
        """A score that depends on each node's own use alone. Only changed nodes are scored again."""


@runtime_checkable
class Prefers(Protocol):
    def preferences(self, task: Task) -> Iterable[Preference]:
        """All other scores. Called for every placement, so return early."""


@runtime_checkable
class HoldsRoom(Protocol):
    def holds_room_from(self, gang: Gang) -> float | None:
        """The time from which a gang that does not fit keeps the room that it did find."""


@runtime_checkable
class Outranks(Protocol):
    def outranks(self, claimant: Gang, victim: Gang) -> bool:
        """Entitles a gang to preempt another of its queue."""


@runtime_checkable
class Protects(Protocol):
    shield: ClassVar[bool]  # The victim's owner chose it, so it gives way where the quota model says so.

    def protects(self, victim: Task) -> Rejection | None:
        """A veto. Victims chosen so far are in `state.leaving`."""


@runtime_checkable
class LimitsPreemption(Protocol):
    budgets: Protects  # Holds against preemption and shuffle, but not against reclaim.

    def bars_preemption(self, gang: Gang, tasks: Sequence[Task]) -> Rejection | None: ...


@runtime_checkable
class KeepsTime(Protocol):
    """For a `cluster_wide` plugin whose answers change with the time."""

    def next_tick(self) -> float: ...

    def tick(self) -> None:
        """Adds the signals that wake the gangs it refused to `state.news`."""


class Evictor(Protocol):
    def candidates(self, node: NodeState) -> list[Task]: ...

    def slots(self, task: Task) -> Amounts:
        """How many pods like it each node has room for."""

    def evict(
        self, victim: Task, why: str, *, whole: bool, provided: Callable[[Sequence[Task]], bool] | None = None
    ) -> list[Task]:
        """The pod or subgroup if its gang can spare that, or else the `whole` gang. None after a veto."""


@runtime_checkable
class Shuffles(Protocol):
    """For a `cluster_wide` plugin that picks victims for the action `shuffle`."""

    def next_shuffle(self) -> float: ...

    def shuffle(self, evictor: Evictor) -> None: ...
