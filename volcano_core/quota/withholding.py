"""How much of each queue's limit is kept for descendants that are not using their floor."""

from collections.abc import Callable, Iterable

from volcano_core.objects.quantities import Resources
from volcano_core.quota.tree import Measure, QuotaQueue, QuotaTree


class Withholding:
    def __init__(self, tree: QuotaTree, floor: Callable[[QuotaQueue], Resources], used: Measure) -> None:
        self.floor = floor
        self._used = used
        self._idle: dict[tuple[QuotaQueue, str], int] = {}  # The unused floor of a subtree.
        self._withheld: dict[tuple[QuotaQueue, str], int] = {}  # The same, summed over a queue's children.
        floored = [q for q in tree.queues.values() if floor(q) and not q.detached and q is not tree.root]
        self._resources = {resource for queue in floored for resource in floor(queue)}
        self.update(floored)

    def update(self, queues: Iterable[QuotaQueue]) -> None:
        for resource in self._resources:
            for leaf in queues:
                if leaf.detached:
                    continue
                for queue, parent in zip(leaf.path, leaf.path[1:], strict=False):
                    floor = self.floor(queue).get(resource, 0)
                    unused = floor - queue.total.sums[self._used].get(resource, 0)
                    idle = min(max(unused, self._withheld.get((queue, resource), 0)), floor)
                    if change := idle - self._idle.get((queue, resource), 0):
                        self._idle[queue, resource] = idle
                        self._withheld[parent, resource] = self._withheld.get((parent, resource), 0) + change

    def kept_from(self, leaf: QuotaQueue, resource: str, amount: int) -> list[int]:
        """For each queue on the leaf's path, how much of it is kept for queues off that path.

        Above a Queue whose own floor covers the amount nothing is, even if the floors add up to too much.
        """
        kept = [0] * len(leaf.path)
        if resource in self._resources:
            for level, (queue, parent) in enumerate(zip(leaf.path, leaf.path[1:], strict=False)):
                used = queue.total.sums[self._used].get(resource, 0)
                if not queue.sponsor and used + amount + kept[level] <= self.floor(queue).get(resource, 0):
                    break
                siblings = self._withheld.get((parent, resource), 0) - self._idle.get((queue, resource), 0)
                kept[level + 1] = kept[level] + siblings
        return kept
