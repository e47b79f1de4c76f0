"""The tasks that want room made for them, and what they may have."""

from collections.abc import Sequence

from volcano_core.engine.config.policy import Policy, quota_need
from volcano_core.engine.model.gangs import Gang, Task, charges
from volcano_core.engine.model.nodes import Mask, When
from volcano_core.engine.model.shapes import UNRELATED, Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.placing.placement import Placer
from volcano_core.objects.quantities import GPU
from volcano_core.quota.model import Shortfall


class Claim:
    def __init__(
        self, state: State, policy: Policy, placer: Placer, gang: Gang, tasks: Sequence[Task], gpu_model: str
    ) -> None:
        self._census = state.census
        self._policy = policy
        self._ranker = placer.ranker
        self._gang = gang
        self._gpu_model = gpu_model
        self.tasks = placer.hardest_first(tasks)
        self.queue = tasks[0].queue
        self.within: Mask | None = None  # The nodes that have no GPUs of another model.
        if gpu_model:
            self.within = state.table.column(gpu_model).allocatable == state.table.column(GPU).allocatable
        self.related = state.census.has_terms or any(task.shape.relations is not UNRELATED for task in tasks)
        self._ledgers = {ledger for task in tasks for ledger in task.shape.needs}
        self.related = self.related or bool(self._ledgers)
        self.recount()

    def recount(self) -> None:
        """After the tasks have moved, since the node says which GPU model they pay for."""
        self.need = charges(self.tasks, self._gpu_model)
        self._unreserved, self._shielded = quota_need(self._gang, self.tasks, self._gpu_model)

    def shortfall(self) -> Shortfall | None:
        # The tasks' trial placements are never booked, so they count here and only here.
        found = self._policy.shortfall(self.queue, self._unreserved, self._shielded, When.SOON)
        return found or (self._policy.ledger_shortfall(self.tasks) if self._ledgers else None)

    def eligible(self, shape: Shape) -> Mask:
        eligible = self._ranker.eligible(shape, self.queue)
        return eligible if self.within is None else eligible & self.within

    def minds(self, other: Task) -> bool:
        """Whether the pod could keep the tasks off nodes other than its own."""
        if any(each in self._ledgers and not each.is_local(grant) for each, grant in other.grants.items()):
            return True
        return self.related and bool(self._census.subjects(other))
