"""Which of a gang's tasks make up its minimum, and whether any cluster of these nodes could hold that."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from volcano_core.engine.gangs import Gang, Task, Template
from volcano_core.engine.nodes import When
from volcano_core.engine.ranking import Ranker
from volcano_core.engine.shapes import Shape
from volcano_core.engine.state import State


def minimal_sets(state: State, ranker: Ranker, gang: Gang, ordered: Sequence[Task]) -> Iterator[list[Task]]:
    """The first tasks that would make the gang ready; then, if it has a choice, sets that fit more easily."""
    first = _pick(gang, ordered)
    if first is None:
        return
    yield first
    shapes = {task.shape for task in ordered}
    if len(first) == len(ordered) or len(shapes) == 1:
        return
    queue = first[0].queue
    sizes = {shape: state.share_of_cluster(shape.request) for shape in shapes}
    smallest_first = sorted(ordered, key=lambda task: sizes[task.shape])
    tried = [Counter(task.shape for task in first)]
    for tasks, when in (
        (ordered, When.SOON),
        (smallest_first, When.SOON),
        (ordered, None),
        (smallest_first, None),
    ):
        room = {shape: int(ranker.slots(shape, queue, when).sum()) for shape in shapes}
        picked = _pick(gang, list(_within(room, tasks)))
        if picked and (counts := Counter(task.shape for task in picked)) not in tried:
            tried.append(counts)
            yield picked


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
    short = {role: minimum - gang.ready_by_role[role] for role, minimum in gang.role_minimums.items()}
    picked, others = [], []
    for task in ordered:
        if short.get(task.role, 0) > 0:
            short[task.role] -= 1
            picked.append(task)
        else:
            others.append(task)
    missing = gang.missing
    picked += others[: missing - len(picked)]
    return picked if len(picked) == missing and all(left <= 0 for left in short.values()) else None


def _within(room: dict[Shape, int], tasks: Iterable[Task]) -> Iterator[Task]:
    for task in tasks:
        room[task.shape] -= 1
        if room[task.shape] >= 0:
            yield task
