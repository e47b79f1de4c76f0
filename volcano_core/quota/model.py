"""What a quota model decides. The base class is the absence of one: it limits nothing and entitles nobody."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from volcano_core.objects.quantities import GPU, GPU_MODEL_PREFIX, Resources, summed
from volcano_core.quota.shares import Shares, divisible, dominant_share
from volcano_core.quota.tree import Account, Measure, QuotaQueue, QuotaTree

Rank = tuple[Any, ...]  # The lowest goes first.


class Limit(Enum):
    CAPABILITY = auto()
    GUARANTEES = auto()  # What other queues are guaranteed.
    ENTITLEMENTS = auto()  # What other queues deserve; only shielded work is kept off it.
    REMAINDER = auto()  # What the cluster or the parent has, less other queues' guarantees.
    SHARE = auto()
    CLUSTER = auto()


@dataclass(frozen=True, slots=True)
class Shortfall:
    queue: QuotaQueue
    resource: str
    missing: int
    limit: Limit
    shared_with: QuotaQueue  # Less use anywhere under this queue may end it.

    @property
    def subject(self) -> Hashable:
        return self.queue, self.resource, self.limit is Limit.ENTITLEMENTS


# What counts against a limit.
AT_ADMISSION = (Measure.COMMITTED,)
ONCE_VICTIMS_LEAVE = (Measure.ALLOCATED, Measure.RESERVED)
RIGHT_NOW = (*ONCE_VICTIMS_LEAVE, Measure.LEAVING)


class QuotaModel:
    """Built anew whenever the tree or the cluster's size changes."""

    hierarchical = False
    leaf_priority_first = False  # Whether a queue's priority also counts against its cousins.
    reclaims_for_surplus = False  # Whether pods beyond a gang's minimum may take room back.
    strangers_first = False  # Whether a claim goes to the most distant queues that it reaches.
    admits_preemptors = False  # Whether a job enters its queue on room that it may preempt.
    outranks_budgets = False  # A reclaim that finds no other victims passes over disruption budgets.

    def __init__(self, tree: QuotaTree, total: Resources) -> None:
        self.tree = tree
        self.total = total
        self.divisible = divisible(total)

    def demand_changed(self) -> None:
        """Fair shares stand still between calls, so that a cycle works towards a fixed goal."""

    def account(self, queue: QuotaQueue) -> Account:
        return queue.total if self.hierarchical else queue.own

    def problem(self, queue: QuotaQueue) -> str:
        """Why nothing in this queue is admitted or placed."""
        if not self.hierarchical:
            return queue.unavailable
        return next(filter(None, (each.unavailable for each in queue.path)), queue.detached)

    def route(self, queue: QuotaQueue) -> Sequence[Hashable]:
        """The branches on the way down to a queue, which comes last. Siblings are ordered by `rank`."""
        return queue.path[-2::-1] or (queue,) if self.hierarchical else (queue,)

    def rank(self, branch: Any, admitting: bool) -> Rank:
        priority = branch.defined.spec.priority if self.hierarchical else branch.standing
        return (-priority, self.share(branch, admitting), *seniority(branch))

    def share(self, queue: QuotaQueue, admitting: bool = False) -> float:
        """Admission counts what is admitted already, or the first queue would take all there is."""
        account = self.account(queue)
        held = account.allocated
        if admitting and (inqueue := account.sums[Measure.INQUEUE]):
            held = summed((held, inqueue))
        return dominant_share(held, self.fair_share(queue)) if held else 0.0

    def fair_share(self, queue: QuotaQueue) -> Shares:
        return {}

    def limit(self, queue: QuotaQueue) -> Resources:
        """The most that the queue can get. A resource that is left out has no limit."""
        return {}

    def admission_shortfall(self, queue: QuotaQueue, need: Resources, may_reclaim: bool) -> Shortfall | None:
        return None

    def shortfall(self, queue: QuotaQueue, need: Resources, counting: Sequence[Measure]) -> Shortfall | None:
        return None

    def shield_shortfall(self, queue: QuotaQueue, need: Resources) -> Shortfall | None:
        """The further limit on work that is protected from eviction."""
        return None

    def shield_holds(self, queue: QuotaQueue, charges: Resources) -> bool:
        """Whether running work that holds `charges` keeps its protection against a reclaim."""
        return True

    def entitling(self, queue: QuotaQueue) -> Sequence[QuotaQueue]:
        """The queues under which less use could entitle this one to take something back."""
        return [each for each in queue.path[:-1] if each.promised]

    def may_claim(self, queue: QuotaQueue, need: Resources, admitting: bool = False) -> bool:
        """Whether the queue is entitled to take `need` back from somebody."""
        return False

    def reaches(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue) -> bool:
        """Whether a claim that it may make counts against that queue."""
        return True

    def may_take(self, claimant: QuotaQueue, need: Resources, victim: QuotaQueue, charges: Resources) -> bool:
        """Whether, for that claim, running work that holds `charges` in another queue may be evicted."""
        return False


def seniority(queue: QuotaQueue) -> Rank:
    return queue.created, queue.id


def first_shortfall(
    account: Account, limit: Mapping[str, float], need: Resources, counting: Sequence[Measure]
) -> tuple[str, int] | None:
    """The resource that passes its limit, and by how much. Only what is asked for is looked at."""
    for resource, amount in need.items():
        # Shares are fractions, and rounding must not cost a queue its last whole unit.
        if (
            resource in limit
            and (missing := account.amount(resource, *counting) + amount - int(limit[resource] * (1 + 1e-12)))
            > 0
        ):
            return resource, missing
    return None


def within(
    entitlement: Mapping[str, float], held: Resources, resources: Resources, *, adding: bool = False
) -> bool:
    """Whether the entitlement names some of `resources`, and covers what is held of all that it names.

    One test serves claimants and victims, so work that has just reclaimed cannot be reclaimed in turn.
    """
    named = [resource for resource in resources if resource in entitlement]
    return bool(named) and all(
        held.get(resource, 0) + adding * resources[resource] <= entitlement[resource] * (1 + 1e-12)
        for resource in named
    )


def keeps_guarantee(queue: QuotaQueue, held: Resources, charges: Resources) -> bool:
    return all(held.get(name, 0) - amount >= queue.guarantee.get(name, 0) for name, amount in charges.items())


def with_gpu_total(entitlement: Resources) -> Resources:
    """Reads an entitlement per model as one to GPUs, for work whose node is not known yet."""
    by_model = sum(amount for name, amount in entitlement.items() if name.startswith(GPU_MODEL_PREFIX))
    return entitlement | {GPU: by_model} if by_model > entitlement.get(GPU, 0) else entitlement
