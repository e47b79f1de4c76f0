"""Keeps some of a job's tasks on the same nodes, and others apart. It only ever scores."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference
from volcano_core.engine.model.gangs import Gang, Status, Task
from volcano_core.engine.model.headcounts import Headcount
from volcano_core.engine.model.nodes import Amounts, NodeState, NodeTable, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.objects.quantities import CPU, MEMORY, PODS

_AFFINITY = "volcano.sh/task-topology-affinity"
_ANTI_AFFINITY = "volcano.sh/task-topology-anti-affinity"
_ORDER = "volcano.sh/task-topology-task-order"
_ANNOTATIONS = (_AFFINITY, _ANTI_AFFINITY, _ORDER)
# Which roles choose their buckets first: by annotation, and whether the role stands alone there.
_URGENCY = {
    (_ANTI_AFFINITY, True): 4,
    (_AFFINITY, False): 3,
    (_AFFINITY, True): 2,
    (_ANTI_AFFINITY, False): 1,
}
_SIZE_PER_UNIT = {CPU: 1, MEMORY: 2**-20, PODS: 1}  # A core, a GiB and a device weigh about the same.
_NO_BUCKET = (1,)
_MOST_NAMES = 256  # In one annotation. A group takes time and memory by the square of its size.


class _Rules:
    def __init__(self, annotations: Mapping[str, str], roles: Collection[str]) -> None:
        """Raises ValueError for a role that the gang does not have, or that a group repeats, or too many."""
        self.likes: defaultdict[str, set[str]] = defaultdict(set)
        self.dislikes: defaultdict[str, set[str]] = defaultdict(set)
        self.urgency: dict[str, int] = {}
        for key, related in ((_AFFINITY, self.likes), (_ANTI_AFFINITY, self.dislikes)):
            groups = annotations.get(key, "").strip(";").split(";")
            if sum(each.count(",") + 1 for each in groups) > _MOST_NAMES:
                raise ValueError(f"{key} (it lists more than {_MOST_NAMES} tasks)")
            for written in set(groups):
                group = _roles(key, written, roles)
                for role in group:
                    related[role].update(set(group) - {role} or group)
                    self.urgency[role] = max(self.urgency.get(role, 0), _URGENCY[key, len(group) == 1])
        order = _roles(_ORDER, annotations.get(_ORDER, ""), roles)
        self._order = {role: place for place, role in enumerate(order)}

    def rank(self, role: str) -> tuple[int, int]:
        return self._order.get(role, len(self._order)), -self.urgency[role]


def _roles(key: str, written: str, known: Collection[str]) -> list[str]:
    roles = [role for role in map(str.strip, written.split(",")) if role]
    for role, count in Counter(roles).items():
        if role not in known or count > 1:
            raise ValueError(f"{key} ({'it repeats' if role in known else 'there is no'} task {role[:63]})")
    return roles


@dataclass(slots=True)
class _Bucket:
    """Pods that would best share a node."""

    index: int
    size: int = 0
    waited: int = 0  # How many had no node when it was formed.
    placed: Counter[NodeState] = field(default_factory=Counter)
    pending: Counter[Shape] = field(default_factory=Counter)


class _Layout:
    """A gang's buckets. It holds no task, so that it does not keep the gang alive."""

    def __init__(self, gang: Gang, rules: _Rules | None) -> None:
        self.metadata = gang.metadata
        self.rules = rules
        self.buckets: dict[str, _Bucket | None] = dict.fromkeys(gang.tasks)  # By UID.
        self.roles: defaultdict[str, Headcount] = defaultdict(Headcount)
        self.largest = 1
        if rules:
            related = (task for task in gang.tasks.values() if task.role in rules.urgency)
            self._fill(rules, [task for task in related if task.allocated or task.status is Status.PENDING])

    def count(self, task: Task, node: NodeState, sign: int) -> None:
        if bucket := self.buckets.get(task.uid):
            bucket.placed[node] += sign
            bucket.pending[task.shape] -= sign
            self.roles[task.role].add(node, sign)

    def _fill(self, rules: _Rules, tasks: list[Task]) -> None:
        buckets: list[_Bucket] = []
        of_node: dict[NodeState, int] = {}
        members: defaultdict[str, Counter[int]] = defaultdict(Counter)  # Of each role, by bucket.
        affinity, weights, role = np.zeros(len(tasks)), np.zeros(len(tasks)), None
        for task in sorted(tasks, key=lambda t: (t.node is None, rules.rank(t.role), t.role, t.order)):
            index = len(buckets)
            if task.node:
                index = of_node.setdefault(task.node, index)
            else:
                if task.role != role:
                    role, affinity = task.role, np.zeros(len(tasks))
                    for sign, others in ((1, rules.likes[role]), (-1, rules.dislikes[role])):
                        for counts in filter(None, map(members.get, others)):
                            affinity[list(counts)] += sign * np.array(list(counts.values()))
                if buckets and (best := affinity[:index].max()) >= 0:
                    index = int(np.where(affinity[:index] == best, weights[:index], np.inf).argmin())
                affinity[index] += (role in rules.likes[role]) - (role in rules.dislikes[role])
                weights[index] += sum(n * _SIZE_PER_UNIT.get(r, 1000) for r, n in task.shape.request.items())
            if index == len(buckets):
                buckets.append(_Bucket(index))
            bucket = self.buckets[task.uid] = buckets[index]
            bucket.size += 1
            bucket.waited += task.node is None
            bucket.pending[task.shape] += 1
            members[task.role][index] += 1
            self.largest = max(self.largest, bucket.size)
            if task.node:
                self.count(task, task.node, 1)


class TaskTopology(Plugin):
    name = "task-topology"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("task-topology.weight", 1)
        self._layouts: WeakKeyDictionary[Gang, _Layout] = WeakKeyDictionary()
        state.observers.append(self._count)

    def task_key(self, task: Task) -> tuple[int, ...]:
        layout = self._layout(task)
        if not (layout and layout.rules and (bucket := layout.buckets[task.uid])):
            return _NO_BUCKET
        return 0, -bucket.waited, bucket.index, *layout.rules.rank(task.role)

    def preferences(self, task: Task) -> Iterator[Preference]:
        layout, table = self._layout(task), self.state.table
        if not (layout and layout.rules and (bucket := layout.buckets[task.uid])):
            return
        pods = _fitting(table, bucket.pending, task.shape)
        for node, count in bucket.placed.items():
            if node.row >= 0:
                pods[node.row] += count
        for role in layout.rules.dislikes[task.role]:
            pods -= layout.roles[role].over(table)
        yield Preference(pods / layout.largest, self._weight)

    def _layout(self, task: Task) -> _Layout | None:
        gang = task.gang
        if not (gang and gang.group) or gang.metadata.annotations.keys().isdisjoint(_ANNOTATIONS):
            return None
        layout = self._layouts.get(gang)
        current = layout and layout.metadata is gang.metadata and len(layout.buckets) == len(gang.tasks)
        if not (layout and current and task.uid in layout.buckets):
            rules, roles = None, {each.role for each in gang.tasks.values()}
            try:
                rules = _Rules(gang.metadata.annotations, roles | gang.group.spec.min_task_member.keys())
            except ValueError as error:
                gang.unenforced.setdefault(str(error), False)
            layout = self._layouts[gang] = _Layout(gang, rules)
        return layout

    def _count(self, task: Task, node: NodeState, sign: int) -> None:
        if task.gang and (layout := self._layouts.get(task.gang)):
            layout.count(task, node, sign)


def _fitting(table: NodeTable, pending: Counter[Shape], first: Shape) -> Amounts:
    """How many of the pods each node has room for."""
    room: dict[str, Amounts] = {}
    pods = np.zeros(len(table), np.int64)
    for shape in sorted(+pending, key=lambda each: each is not first):
        fit = np.full(len(table), pending[shape])
        for resource, amount in shape.request.items():
            free = room.setdefault(resource, table.column(resource).free[When.SOON].clip(min=0))
            np.minimum(fit, free // amount, out=fit)
        for resource, amount in shape.request.items():
            room[resource] -= fit * amount
        pods += fit
    return pods
