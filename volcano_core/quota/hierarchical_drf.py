"""Dominant resource fairness over the tree that the queues' `volcano.sh/hierarchy` annotations describe."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from volcano_core.objects.quantities import Resources, add
from volcano_core.objects.queues import hierarchy_path
from volcano_core.quota.model import QuotaModel, Rank, keeps_guarantee
from volcano_core.quota.shares import Shares, dominant_share
from volcano_core.quota.tree import Measure, QuotaQueue, QuotaTree

Moves = Mapping[QuotaQueue, Resources]  # Changes of allocation to assume.


@dataclass(eq=False)
class _Branch:
    name: str
    weight: float = 1
    queue: QuotaQueue | None = None
    children: dict[str, "_Branch"] = field(default_factory=dict)


class HierarchicalDrf(QuotaModel):
    def __init__(self, tree: QuotaTree, total: Resources) -> None:
        super().__init__(tree, total)
        self._routes: dict[QuotaQueue, list[_Branch]] = {}
        self._problems: dict[QuotaQueue, str] = {}
        self._top = _Branch("")
        for queue in tree.queues.values():
            self.route(queue)

    def problem(self, queue: QuotaQueue) -> str:
        return queue.unavailable or self._problems.get(queue, "")

    def route(self, queue: QuotaQueue) -> Sequence[Hashable]:
        if queue not in self._routes:
            try:
                path = hierarchy_path(queue.defined) or []
            except ValueError as error:
                path, self._problems[queue] = [], f"queue {queue.id} is invalid: {error}"
            branch, route = self._top, []
            for name, weight in (*path, (f"/{queue.id}", 1)):
                branch = branch.children.setdefault(name, _Branch(name, max(weight, 1)))
                route.append(branch)
            branch.queue = queue
            self._routes[queue] = route
        return self._routes[queue]

    def rank(self, branch: Any, admitting: bool) -> Rank:
        return (*self._standing(branch, {}), branch.name)

    def share(self, queue: QuotaQueue, admitting: bool = False) -> float:
        return self._share(dict(queue.own.allocated))

    def may_claim(self, queue: QuotaQueue, need: Resources, admitting: bool = False) -> bool:
        return not admitting

    def may_take(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue, charges: Resources) -> bool:
        moves = {claimant: need, victim: {name: -amount for name, amount in charges.items()}}
        for ours, theirs in zip(self._routes[claimant], self._routes[victim], strict=False):
            if ours is not theirs:
                # Saturation says whom to serve next; what may be taken depends on the shares alone.
                fairer = self._standing(ours, moves)[1] <= self._standing(theirs, moves)[1]
                return fairer and keeps_guarantee(victim, victim.own.allocated, charges)
        return False

    def _standing(self, branch: _Branch, moves: Moves) -> tuple[bool, float]:
        saturated, held = self._holding(branch, moves)
        return saturated, self._share(held) / branch.weight

    def _holding(self, branch: _Branch, moves: Moves) -> tuple[bool, Shares]:
        """Whether a branch can take no more, and what it holds with hungry children scaled to the poorest."""
        if branch.queue:
            account = branch.queue.own
            held = dict(account.allocated)
            add(held, moves.get(branch.queue, {}))
            everyone = self.tree.root.total.allocated
            exhausted = any(everyone.get(name, 0) >= n for name, n in self.divisible.items() if name in held)
            return exhausted or not (account.sums[Measure.PENDING] or account.sums[Measure.UNBORN]), dict(
                held
            )
        children = [self._holding(child, moves) for child in branch.children.values()]
        poorest = min(
            (s for saturated, held in children if not saturated and (s := self._share(held))), default=0
        )
        total: Shares = {}
        for saturated, amounts in children:
            share = self._share(amounts)
            for name, amount in amounts.items():
                total[name] = total.get(name, 0) + (
                    amount if saturated or not share else amount * poorest / share
                )
        return all(saturated for saturated, _ in children), total

    def _share(self, held: Shares) -> float:
        return dominant_share(held, self.divisible)
