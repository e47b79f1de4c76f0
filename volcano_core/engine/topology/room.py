"""Upper bounds, by arithmetic alone, on what many domains can take."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from volcano_core.engine.ledgers.ledger import Ledger
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Amounts, Mask, Scores, When
from volcano_core.engine.model.state import State
from volcano_core.engine.topology.layout import Indexes, Layout
from volcano_core.objects.quantities import Resources, add

_KINDS = 8  # So many kinds of pod are counted node by node. The rest show in the sums only.


class Need:
    """Tasks that are to share a domain, hardest first."""

    def __init__(self, state: State, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        kinds = list(map(state.census.kind, tasks))
        examples = dict(zip(kinds, tasks, strict=True))
        counts = Counter(kinds)
        self.likeness = frozenset(counts.items())
        self.kinds = [(kind, examples[kind], count) for kind, count in counts.items()]
        self.request: Resources = {}
        for _, task, count in self.kinds:
            add(self.request, task.shape.request, count)
        self.devices: dict[tuple[Ledger[Any], Hashable], list[Task]] = {}  # By what they ask of a ledger.
        for task in tasks:
            for ledger in () if task.shape.obstacle else task.shape.needs:
                if ledger.is_countable(task):
                    self.devices.setdefault((ledger, ledger.question(task, When.NOW)), []).append(task)


class Room:
    """`usable` says where a task may go. It is asked at once, since the trials to come would sway it.

    So are the ledgers, for the devices that are free `when`, or with `emptied` for all of them.
    """

    def __init__(
        self,
        layout: Layout,
        whole: Need,
        free: Callable[[str], Amounts],
        usable: Callable[[Task], Mask],
        when: When | None,
        *,
        emptied: bool = False,
    ) -> None:
        self._layout = layout
        self._free = free
        self._usable = {kind: usable(task) for kind, task, _ in whole.kinds[:_KINDS]}
        self._devices = {
            key: slots
            for key, tasks in islice(whole.devices.items(), _KINDS)
            if when is not None and (slots := key[0].slots(tasks[0], when, emptied=emptied)) is not None
        }

    def slots(self, need: Need, place: int, rows: Indexes) -> Amounts:
        """How many of one of its kinds of pod each of the nodes can take."""
        kind, task, _ = need.kinds[place]
        slots = (
            self._usable[kind][rows] * np.int64(2**31) if kind in self._usable else np.full(len(rows), 2**31)
        )
        for resource, amount in task.shape.request.items():
            np.minimum(slots, self._free(resource)[rows] // amount, out=slots)
        for key, tasks in need.devices.items():
            if key in self._devices and len(tasks) == len(need.tasks):
                np.minimum(slots, self._devices[key][rows], out=slots)
        return np.maximum(slots, 0, out=slots)

    def times(self, need: Need, domains: Sequence[int]) -> Scores:
        """How many times over each domain can take the tasks. Under 1, it is the part that fits."""
        if not domains:
            return np.zeros(0)
        rows, starts = self._layout.spans(domains)
        bounds, of_use = [], np.full(len(rows), len(need.kinds) > _KINDS)
        for place, (_, _, count) in enumerate(need.kinds[:_KINDS]):
            slots = self.slots(need, place, rows)
            of_use |= slots > 0
            bounds.append(np.add.reduceat(slots, starts) / count)
        for resource, amount in need.request.items() if len(need.kinds) > 1 else ():
            free = np.maximum(self._free(resource)[rows], 0) * of_use
            bounds.append(np.add.reduceat(free, starts, dtype=float) / amount + 1e-9)
        for key, tasks in need.devices.items():
            if key in self._devices:
                bounds.append(np.add.reduceat(self._devices[key][rows] * of_use, starts) / len(tasks))
        return np.minimum.reduce(bounds)  # type: ignore[no-any-return]

    def holding(self, need: Need, domains: Sequence[int]) -> list[int]:
        return [
            domain
            for domain, times in zip(domains, self.times(need, domains).tolist(), strict=True)
            if times >= 1
        ]
