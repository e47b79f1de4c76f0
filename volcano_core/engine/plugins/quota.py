"""The plugins that each put one quota model in force."""

from collections.abc import Iterator
from contextlib import contextmanager

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Verdict, Vote
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import When
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.ordering import Drf
from volcano_core.engine.waiting.rejections import Rejection, quota_rejection
from volcano_core.objects.quantities import GPU, Resources
from volcano_core.quota.capacity import Capacity
from volcano_core.quota.hierarchical_drf import HierarchicalDrf
from volcano_core.quota.model import ONCE_VICTIMS_LEAVE, RIGHT_NOW, QuotaModel, Shortfall
from volcano_core.quota.proportion import Proportion
from volcano_core.quota.sharing import Sharing
from volcano_core.quota.tree import Measure, QuotaQueue, QuotaTree


class QuotaPlugin(Plugin):
    cluster_wide = True
    in_force = True  # Only one is.
    _filters_models = True

    def model(self, tree: QuotaTree, total: Resources) -> QuotaModel:
        raise NotImplementedError

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote | Rejection:
        if not self.in_force:
            return Vote.ABSTAIN
        shortfall = self.state.quota.admission_shortfall(queue, gang.min_resources or {}, may_reclaim)
        return quota_rejection(self.name, shortfall) if shortfall else Vote.PERMIT

    def shortfall(
        self, queue: QuotaQueue, need: Resources, shielded: Resources, when: When
    ) -> Shortfall | None:
        quota = self.state.quota
        found = quota.shortfall(queue, need, RIGHT_NOW if when is When.NOW else ONCE_VICTIMS_LEAVE)
        return found or (quota.shield_shortfall(queue, shielded) if shielded else None)

    @contextmanager
    def any_gpu_model(self) -> Iterator[None]:
        """For a claim to one model, which settles that model's quota once it has its nodes."""
        self._filters_models = False
        try:
            yield
        finally:
            self._filters_models = True

    def filter_for_task(self, task: Task, when: When) -> Iterator[Verdict]:
        """Refuses the nodes of each GPU model of which the queue can have no more."""
        state, gang = self.state, task.gang
        if not (state.tree.gpu_models and self.in_force and self._filters_models):
            return
        if not (GPU in task.shape.request and gang and gang.queue):
            return
        for model in state.tree.gpu_models:
            in_trial = gang.allocated.get(model, 0) - gang.booked.get(Measure.ALLOCATED, {}).get(model, 0)
            need = {model: in_trial + task.shape.request[GPU]}
            shielded = need if task.shielded or gang.unevictable else {}
            if shortfall := self.shortfall(gang.queue, need, shielded, when):
                rejection = quota_rejection(self.name, shortfall)
                reason = f"node(s) with {rejection.reason.partition(': ')[2]}"
                yield Verdict(state.table.column(model).allocatable > 0, reason, rejection.wakes)


class SharingPlugin(QuotaPlugin):
    name = "quota"

    def model(self, tree: QuotaTree, total: Resources) -> QuotaModel:
        return Sharing(tree, total)


class ProportionPlugin(QuotaPlugin):
    name = "proportion"

    def model(self, tree: QuotaTree, total: Resources) -> QuotaModel:
        return Proportion(tree, total)


class CapacityPlugin(QuotaPlugin):
    name = "capacity"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._hierarchical = arguments.hierarchy
        self._ancestor_levels = int(arguments.number("ancestorReclaimLevel", 0))

    def model(self, tree: QuotaTree, total: Resources) -> QuotaModel:
        return Capacity(tree, total, hierarchical=self._hierarchical, ancestor_levels=self._ancestor_levels)


class HierarchicalDrfPlugin(Drf, QuotaPlugin):
    def model(self, tree: QuotaTree, total: Resources) -> QuotaModel:
        return HierarchicalDrf(tree, total)

    def vote(self, gang: Gang, queue: QuotaQueue, may_reclaim: bool) -> Vote:
        return Vote.ABSTAIN
