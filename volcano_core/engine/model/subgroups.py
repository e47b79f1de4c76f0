"""A PodGroup's `subGroupPolicy`: parts of a gang that are each placed, and evicted, whole."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from volcano_core.objects.podgroups import SubGroupPolicy
from volcano_core.objects.selectors import compile_selector, matches

if TYPE_CHECKING:
    from volcano_core.engine.model.gangs import Task


class Subgroup(NamedTuple):
    policy: int  # Its place in the list.
    values: tuple[str, ...]


class Subgroups:
    def __init__(self, policies: Sequence[SubGroupPolicy], ready: Iterable["Task"]) -> None:
        self._policies = policies
        self._selectors = [compile_selector(p.label_selector) if p.label_selector else () for p in policies]
        self._of: WeakKeyDictionary[Task, Subgroup | None] = WeakKeyDictionary()
        self._ready: Counter[Subgroup] = Counter()
        self._complete = [0] * len(policies)
        for task in ready:
            self.count(task, 1)

    def of(self, task: "Task") -> Subgroup | None:
        try:
            return self._of[task]
        except KeyError:
            found = self._of[task] = self._find(task)
            return found

    def size(self, subgroup: Subgroup) -> int:
        return self._policies[subgroup.policy].sub_group_size

    def count(self, task: "Task", sign: int) -> None:
        """A task has become ready (1), or has ceased to be (-1)."""
        if subgroup := self.of(task):
            was_complete = self._short(subgroup) <= 0
            self._ready[subgroup] += sign
            self._complete[subgroup.policy] += (self._short(subgroup) <= 0) - was_complete

    @property
    def lacking(self) -> int:
        """How many more subgroups must be complete before the gang may run."""
        return sum(max(p.min_sub_groups - n, 0) for p, n in zip(self._policies, self._complete, strict=True))

    def units(self, waiting: Sequence["Task"]) -> dict["Task", list["Task"]]:
        """For each task of an incomplete subgroup, the tasks that would complete it; none if too few wait."""
        members: dict[Subgroup, list[Task]] = {}
        for task in waiting:
            if (subgroup := self.of(task)) and self._short(subgroup) > 0:
                members.setdefault(subgroup, []).append(task)
        units: dict[Task, list[Task]] = {}
        for subgroup, tasks in members.items():
            short = self._short(subgroup)
            units |= dict.fromkeys(tasks, tasks[:short] if len(tasks) >= short else [])
        return units

    def required(self, units: dict["Task", list["Task"]]) -> list["Task"] | None:
        """The first units that bring each policy to its minimum, those that are partly placed first."""
        lacking = [p.min_sub_groups - n for p, n in zip(self._policies, self._complete, strict=True)]
        picked = []
        for unit in sorted((unit for task, unit in units.items() if unit and task is unit[0]), key=len):
            subgroup = self.of(unit[0])
            if subgroup and lacking[subgroup.policy] > 0:
                lacking[subgroup.policy] -= 1
                picked += unit
        return picked if max(lacking) <= 0 else None

    def can_spare(self, task: "Task", taken: Sequence["Task"]) -> bool:
        """Whether the task's subgroup is no worse off without it and those that are `taken`."""
        subgroup = self.of(task)
        if subgroup is None or self._short(subgroup) > 0:
            return True
        return self._short(subgroup) + sum(self.of(each) == subgroup for each in taken) < 0

    def dispensable(self, task: "Task", among: Iterable["Task"]) -> list["Task"]:
        """The task's subgroup, if its policy has more complete ones than it needs."""
        subgroup = self.of(task)
        if subgroup and self._complete[subgroup.policy] > self._policies[subgroup.policy].min_sub_groups:
            return [each for each in among if self.of(each) == subgroup]
        return []

    def _find(self, task: "Task") -> Subgroup | None:
        labels = task.pod.metadata.labels
        for index, (policy, selector) in enumerate(zip(self._policies, self._selectors, strict=True)):
            values = tuple(labels.get(key, "") for key in policy.match_label_keys)
            if values and all(values) and matches(selector, labels):
                return Subgroup(index, values)
        return None

    def _short(self, subgroup: Subgroup) -> int:
        return self.size(subgroup) - self._ready[subgroup]
