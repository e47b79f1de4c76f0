"""The built-in quota model: shares order the queues; capabilities and guarantees refuse."""

from collections.abc import Sequence
from operator import attrgetter

from volcano_core.objects.quantities import (
    CLASS_QUOTA,
    CPU,
    GPU,
    GPU_MODEL_PREFIX,
    PODS,
    Resources,
    is_bytes,
    summed,
)
from volcano_core.quota.model import (
    AT_ADMISSION,
    Limit,
    QuotaModel,
    Shortfall,
    keeps_guarantee,
    with_gpu_total,
    within,
)
from volcano_core.quota.shares import Claim, Shares, water_fill
from volcano_core.quota.tree import Measure, QuotaQueue, QuotaTree
from volcano_core.quota.withholding import Withholding


class Sharing(QuotaModel):
    hierarchical = True
    reclaims_for_surplus = True
    strangers_first = True  # A relative that lost room would only take it back from them in turn.
    admits_preemptors = True
    outranks_budgets = True

    def __init__(self, tree: QuotaTree, total: Resources) -> None:
        super().__init__(tree, total)
        self._shares: dict[QuotaQueue, Shares] = {}
        self._divided: dict[QuotaQueue, tuple[Shares, dict[QuotaQueue, Shares]]] = {}  # Pool and result.
        self._placed = Withholding(tree, attrgetter("assured"), Measure.ALLOCATED)
        self._admitted = Withholding(tree, attrgetter("assured"), Measure.COMMITTED)
        self._shielded = Withholding(tree, attrgetter("promised"), Measure.SHIELDED)

    def demand_changed(self) -> None:
        if self.tree.demanding:
            for leaf in self.tree.demanding:
                for queue in leaf.path:
                    self._divided.pop(queue, None)
            self.tree.demanding.clear()
            self._shares.clear()

    def fair_share(self, queue: QuotaQueue) -> Shares:
        if queue not in self._shares:
            if queue is self.tree.root:
                self._shares[queue] = {
                    resource: min(amount, queue.capability.get(resource, amount))
                    for resource, amount in self.divisible.items()
                } | self._claimed_classes()
            else:
                parent = queue.path[1]
                pool, known = self.fair_share(parent), self._divided.get(parent)
                if known is None or known[0] != pool or queue not in known[1]:
                    known = self._divided[parent] = pool, _divide(parent, pool)
                self._shares.update(known[1])
        return self._shares[queue]

    def _claimed_classes(self) -> Shares:
        """A device that is shared may be in use many times."""
        used = self.tree.root.total.allocated
        count = self.tree.count_devices
        return {name: max(count(name), n) for name, n in used.items() if name.startswith(CLASS_QUOTA)}

    def limit(self, queue: QuotaQueue) -> Resources:
        limit: Resources = {}
        for each in queue.path:
            for resource, amount in each.capability.items():
                limit[resource] = min(amount, limit.get(resource, amount))
        return limit

    def admission_shortfall(self, queue: QuotaQueue, need: Resources, may_reclaim: bool) -> Shortfall | None:
        levels = len(queue.path)
        if may_reclaim and (entitled := self._entitled_level(queue, need, admitting=True)):
            levels = queue.path.index(entitled) + 1
        return self._walk(queue, need, AT_ADMISSION, self._admitted, Limit.GUARANTEES, levels)

    def shortfall(self, queue: QuotaQueue, need: Resources, counting: Sequence[Measure]) -> Shortfall | None:
        return self._walk(queue, need, counting, self._placed, Limit.GUARANTEES, len(queue.path))

    def shield_shortfall(self, queue: QuotaQueue, need: Resources) -> Shortfall | None:
        found = self._walk(
            queue, need, (Measure.SHIELDED,), self._shielded, Limit.ENTITLEMENTS, len(queue.path)
        )
        return found if found and found.limit is Limit.ENTITLEMENTS else None

    def shield_holds(self, queue: QuotaQueue, charges: Resources) -> bool:
        # Work can end up beyond the limit by being shielded after it started, or by a change of quota.
        return self.shield_shortfall(queue, dict.fromkeys(charges, 0)) is None

    def may_claim(self, queue: QuotaQueue, need: Resources, admitting: bool = False) -> bool:
        return self._entitled_level(queue, need, admitting) is not None

    def reaches(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue) -> bool:
        ours = [queue for queue in claimant.path if queue not in victim.path]
        return bool(ours) and self._entitled(ours[-1], need, admitting=False)

    def may_take(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue, charges: Resources) -> bool:
        for queue in victim.path:
            if queue in claimant.path:
                break
            if queue.promised:
                held = queue.total.allocated
                counted = charges if queue.sponsor in claimant.path else queue.sponsored(charges)
                if within(queue.promised, held, counted) or not keeps_guarantee(queue, held, counted):
                    return False
        return True

    def _entitled_level(self, leaf: QuotaQueue, need: Resources, admitting: bool) -> QuotaQueue | None:
        return next((queue for queue in leaf.path[:-1] if self._entitled(queue, need, admitting)), None)

    def _entitled(self, queue: QuotaQueue, need: Resources, admitting: bool) -> bool:
        if not queue.promised:
            return False
        promised, held = queue.promised, queue.total.allocated
        if admitting:
            promised, held = with_gpu_total(promised), summed((held, queue.total.sums[Measure.INQUEUE]))
        # Deserving CPUs is no claim to the GPUs that they come with.
        devices = {name for name in need if name not in (CPU, PODS) and not is_bytes(name)}
        gpus = {name for name in devices if name == GPU or name.startswith(GPU_MODEL_PREFIX)}
        if gpus & promised.keys():
            devices -= gpus
        return devices <= promised.keys() and within(promised, held, need, adding=True)

    def _walk(
        self,
        leaf: QuotaQueue,
        need: Resources,
        counting: Sequence[Measure],
        withholding: Withholding,
        withheld_for: Limit,
        levels: int,
    ) -> Shortfall | None:
        if self.tree.rebooked:
            for each in (self._placed, self._admitted, self._shielded):
                each.update(self.tree.rebooked)
            self.tree.rebooked.clear()
        for resource, amount in need.items():
            kept_from = withholding.kept_from(leaf, resource, amount)
            for queue, kept in zip(leaf.path[:levels], kept_from, strict=False):
                ceiling, limit = queue.capability.get(resource), Limit.CAPABILITY
                # A full cluster is the nodes' business, except that it keeps a backlog from getting pods.
                if queue is self.tree.root and (kept or counting is AT_ADMISSION):
                    total = self.total.get(resource, 0)
                    if ceiling is None or total < ceiling:
                        ceiling, limit = total, Limit.CLUSTER
                if ceiling is None:
                    continue
                wanted = queue.total.amount(resource, *counting) + amount
                if limit is Limit.CLUSTER and counting is AT_ADMISSION:
                    # A job that waits for certain nodes must not keep others from the rest.
                    wanted -= queue.total.amount(resource, Measure.STALLED)
                if wanted + kept > ceiling:
                    cause = (
                        withheld_for
                        if kept and (wanted <= ceiling or withholding is self._shielded)
                        else limit
                    )
                    return Shortfall(queue, resource, wanted + kept - ceiling, cause, queue)
        return None


def _divide(parent: QuotaQueue, pool: Shares) -> dict[QuotaQueue, Shares]:
    divided: dict[QuotaQueue, Shares] = {child: {} for child in parent.children}
    wanting: dict[str, list[tuple[QuotaQueue, Claim]]] = {}
    for child in parent.children:
        if child.detached or not (child.total.jobs or child.guarantee):
            continue
        demand = child.total.demand
        promised, guarantee = with_gpu_total(child.promised), with_gpu_total(child.guarantee)
        for resource in (demand.keys() | guarantee.keys()) & pool.keys():
            wanted = demand.get(resource, 0)
            ceiling = min(wanted, child.capability.get(resource, wanted))
            if resource.startswith(CLASS_QUOTA) and child.total.sums[Measure.PENDING]:
                # Claims are booked only once placed, so a holder that has pods waiting is taken to want all.
                ceiling = child.capability.get(resource) or int(pool[resource])
            start = max(min(promised.get(resource, 0), ceiling), guarantee.get(resource, 0))
            wanting.setdefault(resource, []).append((child, Claim(child.weight, ceiling, start=start)))
    for resource, claims in wanting.items():
        shares = water_fill(pool[resource], [claim for _, claim in claims])
        for (child, _), share in zip(claims, shares, strict=True):
            # Never quite zero, so that holding what one has no share of still ranks last.
            divided[child][resource] = max(share, 1e-3)
    return divided
