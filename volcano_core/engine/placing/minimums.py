"""Which of a gang's tasks make up its minimum, and whether any cluster of these nodes could hold that."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, islice

from volcano_core.engine.model.gangs import Gang, Task, Template
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.model.subgroups import Subgroup
from volcano_core.engine.placing.ranking import Ranker

_FEW_CHOICES = 64  # Up to this many ways to choose a minimum, each is tried.
_FEW_KINDS = 8


def minimal_sets(state: State, ranker: Ranker, gang: Gang, ordered: Sequence[Task]) -> Iterator[list[Task]]:
    """The first tasks that would make the gang ready; then, if it has a choice, sets that fit more easily."""
    first = _pick(gang, ordered)
    if first is None:
        return
    yield first
    kind = state.kind
    if len(first) == len(ordered) or len(set(map(kind, ordered))) == 1:
        return
    tried = [Counter(map(kind, first))]
    for tasks in _other_orders(state, ranker, ordered, len(first)):
        picked = _pick(gang, tasks)
        if picked and (counts := Counter(map(kind, picked))) not in tried:
            tried.append(counts)
            yield picked


def _other_orders(
    state: State, ranker: Ranker, ordered: Sequence[Task], needed: int
) -> Iterator[Sequence[Task]]:
    if site := ordered[0].gang and ordered[0].gang.site:
        # A subgroup that is partly placed is tied to its domain, and one policy's limit is not another's.
        kinds = {task: site.kind(task) for task in ordered}
        yield [task for task in ordered if not isinstance(kinds[task], Subgroup)]
        for kind in islice(dict.fromkeys(kinds.values()), _FEW_KINDS):
            yield [task for task in ordered if kinds[task] != kind]
    sizes = {shape: state.share_of_cluster(shape.request) for shape in {task.shape for task in ordered}}
    smallest_first = sorted(ordered, key=lambda task: sizes[task.shape])
    for when in (When.SOON, None):
        room = {shape: int(ranker.slots(shape, ordered[0].queue, when).sum()) for shape in sizes}
        for tasks in (ordered, smallest_first):
            yield list(_within(dict(room), tasks))
    if len(ordered) <= _FEW_CHOICES and math.comb(len(ordered), needed) <= _FEW_CHOICES:
        yield from combinations(ordered, needed)


def hopeless(gang: Gang, pods: Iterable[Template], needed: int, capacity: Callable[[Shape], int]) -> bool:
    by_shape: Counter[Shape] = Counter()
    by_role: Counter[str] = Counter()
    for role, shape, replicas in pods:
        by_shape[shape] += replicas
        by_role[role] += min(replicas, capacity(shape))
    return sum(min(count, capacity(shape)) for shape, count in by_shape.items()) < needed or any(
        role in by_role and by_role[role] < minimum - gang.ready_by_role[role]
        for role, minimum in gang.role_minimums.items()
    )


def _pick(gang: Gang, ordered: Sequence[Task]) -> list[Task] | None:
    """What the subgroups require, then the tasks' own minimums, then whatever comes first."""
    units = gang.subgroups.units(ordered) if gang.subgroups else {}
    required = gang.subgroups.required(units) if gang.subgroups else []
    if required is None:
        return None
    short = {role: minimum - gang.ready_by_role[role] for role, minimum in gang.role_minimums.items()}
    picked: dict[Task, None] = {}

    def take(task: Task) -> None:
        unit = units.get(task, (task,))
        for each in (*unit, task) if unit and task not in picked else ():
            if each not in picked:
                picked[each] = None
                short[each.role] = short.get(each.role, 0) - 1

    for task in required:
        take(task)
    for task in ordered if gang.role_minimums else ():
        if short.get(task.role, 0) > 0:
            take(task)
    needed = gang.min_member - gang.ready
    for task in ordered:
        if len(picked) >= needed:
            break
        take(task)
    return list(picked) if len(picked) >= needed and all(left <= 0 for left in short.values()) else None


def _within(room: dict[Shape, int], tasks: Iterable[Task]) -> Iterator[Task]:
    for task in tasks:
        room[task.shape] -= 1
        if room[task.shape] >= 0:
            yield task
