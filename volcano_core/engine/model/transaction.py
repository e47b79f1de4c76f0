"""Trial placements and evictions, which are kept or undone together."""

from volcano_core.engine.model.gangs import Gang, Grants, Status, Task
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.state import State


class Transaction:
    def __init__(self, state: State) -> None:
        self._state = state
        self._undo: list[tuple[Task, Status, NodeState | None, Grants] | Gang] = []

    def move(self, task: Task, status: Status, node: NodeState | None) -> None:
        self._undo.append((task, task.status, task.node, task.grants))
        self._state.move(task, status, node)

    def book(self, gang: Gang) -> None:
        """Shows the gang's moves so far to the quota tree."""
        self._undo.append(gang)
        self._state.book(gang)

    def mark(self) -> int:
        return len(self._undo)

    def undo(self, mark: int = 0) -> None:
        booked = set()
        while len(self._undo) > mark:
            step = self._undo.pop()
            if isinstance(step, Gang):
                booked.add(step)
            else:
                self._state.move(*step)
        for gang in booked:
            self._state.book(gang)

    def commit(self) -> list[Task]:
        """Returns the tasks that ended up other than they began."""
        first: dict[Task, tuple[Status, NodeState | None]] = {}
        for step in self._undo:
            if not isinstance(step, Gang):
                first.setdefault(step[0], step[1:3])
        self._undo.clear()
        moved = [task for task, before in first.items() if before != (task.status, task.node)]
        for task in moved:
            self._state.note(task, *first[task])
        return moved
