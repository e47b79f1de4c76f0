"""All the ledgers together, as the rest of the engine sees them. Only tasks with needs come here."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from volcano_core.engine.binds import Await, Step
from volcano_core.engine.decisions import BindPod, GiveBack
from volcano_core.engine.ledgers.surveys import Fit
from volcano_core.engine.model.gangs import LEAVING, NO_GRANTS, WAITING, Gang, Grants, Status, Task
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.objects import kinds
from volcano_core.objects.meta import Object
from volcano_core.quota.model import Shortfall

if TYPE_CHECKING:
    from volcano_core.engine.ledgers.ledger import Ledger

_L = TypeVar("_L", bound="Ledger[Any]")
_PLACED_FOR = {Status.BINDING: When.NOW, Status.PIPELINED: When.SOON}


class Ledgers:
    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self.all: list[Ledger[Any]] = []  # In the order of their parts of a bind.
        self.by_type: dict[type[Object], list[Ledger[Any]]] = {}  # Of the objects that they observe.
        self.stale: dict[str, None] = {}  # The UIDs of the pods that are to be read again.
        self._tasks = tasks
        self._readers: dict[Hashable, dict[str, None]] = {}
        self._reading: dict[str, set[Hashable]] = {}

    def open(self, ledger: "Ledger[Any]") -> None:
        self.all.append(ledger)
        for type in {kind.type for kind in ledger.kinds}:
            self.by_type.setdefault(type, []).append(ledger)

    def of(self, type: type[_L]) -> _L:
        return next(ledger for ledger in self.all if isinstance(ledger, type))

    @contextmanager
    def configuring(self) -> Iterator[None]:
        before = [ledger.settings for ledger in self.all]
        for ledger in self.all:
            ledger.settings = None
        yield
        for ledger, settings in zip(self.all, before, strict=True):
            if ledger.settings != settings:
                ledger.reconfigured()
                ledger.touch()
                self.reread_all()

    def reread_all(self) -> None:
        self.stale.update(dict.fromkeys(self._tasks))

    def readers(self, key: Hashable) -> int:
        return len(self._readers.get(key, ()))

    def reread(self, key: Hashable) -> None:
        """An object that ledgers name in `reads` has changed."""
        self.stale.update(self._readers.get(key, ()))

    def requeue(self, gang: Gang) -> None:
        self.stale.update((uid, None) for uid, task in gang.tasks.items() if task.grants)

    def enrol(self, task: Task) -> None:
        keys = self._reading[task.uid] = {key for each in task.shape.needs for key in each.reads(task.pod)}
        for key in keys:
            self._readers.setdefault(key, {})[task.uid] = None

    def withdraw(self, task: Task) -> None:
        for key in self._reading.pop(task.uid):
            del self._readers[key][task.uid]
            if not self._readers[key]:
                del self._readers[key]

    def grants_after(self, task: Task, status: Status, node: NodeState | None) -> Grants:
        """For a task that is about to move, and is not counted meanwhile."""
        if node is None:
            return NO_GRANTS
        if node is task.node and task.status not in WAITING:
            return task.grants
        if status not in _PLACED_FOR:
            return self.held(task, node, NO_GRANTS)
        if task.shape.obstacle:
            return NO_GRANTS
        fits = {ledger: ledger.fit(task, node, _PLACED_FOR[status]) for ledger in task.shape.needs}
        return {ledger: fit.grant for ledger, fit in fits.items() if isinstance(fit, Fit)}

    def held(self, task: Task, node: NodeState, granted: Grants) -> Grants:
        found = {ledger: ledger.held(task, node, granted.get(ledger)) for ledger in task.shape.needs}
        return {ledger: grant for ledger, grant in found.items() if grant is not None}

    def count(self, task: Task, node: NodeState, sign: int) -> None:
        for ledger, grant in task.grants.items():
            ledger.count(task, node, grant, When.NOW, sign)
            if task.status not in LEAVING:
                ledger.count(task, node, grant, When.SOON, sign)
            ledger.touch((node,))

    def bind(self, task: Task, node: NodeState) -> BindPod:
        if len(task.grants) < len(task.shape.needs):
            refusal = Await(kinds.POD, task.pod.metadata.key, lambda *_: "its devices or volumes were taken")
            return BindPod(task.pod, node.name, (refusal,))
        steps: list[Step] = []
        annotations: dict[str, str] = {}
        for ledger, grant in task.grants.items():
            part = ledger.bind(task, node, grant)
            steps += part.steps
            annotations |= part.annotations
        return BindPod(task.pod, node.name, tuple(steps), annotations)

    def in_the_way(self, task: Task, node: NodeState, candidates: Iterable[Task]) -> list[Task] | None:
        """The earliest candidates whose eviction would let the task fit, none of them needless."""

        def fits() -> bool:
            return all(isinstance(each.fit(task, node, When.SOON), Fit) for each in task.shape.needs)

        def count(holder: Task, sign: int) -> None:
            for ledger, grant in holder.grants.items():
                ledger.count(holder, node, grant, When.SOON, sign)

        if task.shape.obstacle:
            return None
        gone: list[Task] = []
        holders = (each for each in candidates if not task.shape.needs.keys().isdisjoint(each.grants))
        while not (cured := fits()) and (holder := next(holders, None)):
            count(holder, -1)
            gone.append(holder)
        for holder in gone[-2::-1] if cured else ():
            count(holder, 1)
            if fits():
                gone.remove(holder)
            else:
                count(holder, -1)
        for holder in gone:
            count(holder, 1)
        return gone if cured else None

    def examining(self, tasks: Iterable[Task]) -> set["Ledger[Any]"]:
        """Those that cannot tell yet where these tasks fit."""
        asked = ((ledger, task) for task in tasks if not task.shape.obstacle for ledger in task.shape.needs)
        return {ledger for ledger, task in asked for when in When if ledger.is_examining(task, when)}

    def shortfall(self, tasks: Sequence[Task]) -> Shortfall | None:
        concerned = {ledger: None for task in tasks for ledger in task.shape.needs}
        return next(filter(None, (ledger.shortfall(tasks) for ledger in concerned)), None)

    def leftovers(self, gang: Gang) -> list[GiveBack]:
        pending = (task for task in gang.waiting.values() if task.status is Status.PENDING)
        return [GiveBack(write) for t in pending for each in t.shape.needs for write in each.leftovers(t)]
