"""The running pods as arrays, so that the victim search can weigh them all at once.

Nothing is kept until a search is made or likely, and then only the gangs that changed are read again.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volcano_core.engine.model.gangs import STAYING, Gang, Task, preemptable
from volcano_core.engine.model.nodes import Amounts, NodeTable
from volcano_core.objects.quantities import PODS
from volcano_core.quota.tree import QuotaQueue

_BATCH = 1000
_RECORD = np.dtype(
    [
        ("cohort", np.int64),  # 0 in a vacant slot.
        ("row", np.int64),
        ("started", np.float64),  # 0 if it has not.
        ("standing", np.int64),  # How many lower task priorities its gang has.
        ("index", np.int64),
        ("spare", np.bool_),
        ("gang_size", np.int64),
    ]
)


class Traits(NamedTuple):
    """All that an entitlement asks of a pod."""

    priority: int  # Its job's.
    shielded: bool
    preemptable: bool
    resources: frozenset[str]


class Cohort:
    """The running pods of one queue that have the same traits."""

    def __init__(self, code: int, queue: QuotaQueue, traits: Traits) -> None:
        self.code = code
        self.queue = queue
        self.traits = traits
        self.slots: dict[Task, int] = {}

    @property
    def example(self) -> Task:
        return next(iter(self.slots))


class Holdings:
    _stale: dict[Gang, None] | None
    _table: NodeTable | None

    def __init__(self) -> None:
        self._codes = itertools.count(1)
        self._forget()

    @property
    def outdated(self) -> bool:
        return self._stale is None or len(self._stale) > _BATCH

    def note(self, changed: Iterable[Gang]) -> None:
        if self._stale is not None:
            self._stale.update(dict.fromkeys(changed))
            if len(self._stale) > 2 * len(self._tasks_of) + 2 * _BATCH:
                self._forget()

    def update(self, gangs: Iterable[Gang], table: NodeTable, surplus: Callable[[Gang], int]) -> None:
        """Not during a trial eviction. `gangs` are all that there are."""
        stale, self._stale = list(gangs if self._stale is None else self._stale), {}
        for gang in stale:
            for task in self._tasks_of.pop(gang, ()):
                self._drop(task)
        if table is not self._table:
            self._table = table
            self.records["row"] = [task.node.row if task and task.node else -1 for task in self.tasks]
        for resource in (*table.divisible, PODS):
            self.amounts(resource)
        self._read([gang for gang in stale if gang.placed and gang.queue], surplus)

    def amounts(self, resource: str) -> Amounts:
        """What the pod in each slot requests."""
        if resource not in self._amounts:
            requests = [task.shape.request.get(resource, 0) if task else 0 for task in self.tasks]
            self._amounts[resource] = np.array(requests, np.int64)
        return self._amounts[resource]

    def slots_of(self, cohorts: Iterable[Cohort]) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.records["cohort"], [cohort.code for cohort in cohorts]))

    def _forget(self) -> None:
        self.cohorts: dict[QuotaQueue, dict[Traits, Cohort]] = {}
        self.cohort_of: dict[Task, Cohort] = {}
        self.tasks: list[Task | None] = []  # By slot, as are the arrays.
        self.records = np.zeros(0, _RECORD)
        self._amounts: dict[str, Amounts] = {}
        self._vacant: list[int] = []
        self._tasks_of: dict[Gang, list[Task]] = {}
        self._stale = None
        self._table = None

    def _drop(self, task: Task) -> None:
        cohort = self.cohort_of.pop(task)
        slot = cohort.slots.pop(task)
        self.tasks[slot], self.records["cohort"][slot] = None, 0
        self._vacant.append(slot)
        if not cohort.slots:
            del self.cohorts[cohort.queue][cohort.traits]
            if not self.cohorts[cohort.queue]:
                del self.cohorts[cohort.queue]

    def _read(self, gangs: list[Gang], surplus: Callable[[Gang], int]) -> None:
        self._make_vacant(sum([gang.placed for gang in gangs]))
        known: dict[object, Cohort] = {}
        slots, records, requests = [], [], []
        for gang in gangs:
            tasks = self._tasks_of[gang] = [task for task in gang.tasks.values() if task.status in STAYING]
            spare, size, unevictable = surplus(gang) > 0, len(tasks), gang.unevictable
            priorities = sorted({task.priority for task in tasks}) if size > 1 else ()
            standings = {priority: place for place, priority in enumerate(priorities)} if priorities else {}
            for task in tasks:
                assert task.node
                shielded = unevictable or task.shielded
                allowed = not shielded or (preemptable(task.pod.metadata) and preemptable(gang.metadata))
                key = (gang.queue, gang.priority, shielded, allowed, task.shape, task.node.gpu_model)
                if (cohort := known.get(key)) is None:
                    traits = Traits(gang.priority, shielded, allowed, frozenset(task.charges) - {PODS})
                    cohort = known[key] = self._cohort(task.queue, traits)
                slot = cohort.slots[task] = self._vacant.pop()
                self.tasks[slot], self.cohort_of[task] = task, cohort
                slots.append(slot)
                requests.append(task.shape.request)
                standing = standings.get(task.priority, 0)
                records.append(
                    (cohort.code, task.node.row, task.started or 0, standing, task.order[0], spare, size)
                )
        if slots:
            self.records[slots] = np.array(records, _RECORD)
            for resource, column in self._amounts.items():
                column[slots] = [request.get(resource, 0) for request in requests]

    def _cohort(self, queue: QuotaQueue, traits: Traits) -> Cohort:
        cohorts = self.cohorts.setdefault(queue, {})
        if traits not in cohorts:
            cohorts[traits] = Cohort(next(self._codes), queue, traits)
        return cohorts[traits]

    def _make_vacant(self, count: int) -> None:
        if count > len(self._vacant):
            size = len(self.tasks)
            more = max(count - len(self._vacant), size // 4)
            self._vacant += range(size + more - 1, size - 1, -1)
            self.tasks += [None] * more
            self.records = np.concatenate([self.records, np.zeros(more, _RECORD)])
            self._amounts = {name: np.pad(column, (0, more)) for name, column in self._amounts.items()}
