"""Why a gang waits. The one record decides what wakes it, what its condition says and how it is explained."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from volcano_core.engine.model.shapes import Shape
from volcano_core.objects.quantities import format_quantity
from volcano_core.quota.model import Limit, Shortfall
from volcano_core.quota.tree import QuotaQueue


class Change(Enum):
    """Signals, besides Eased, Advanced and the census's subjects."""

    NODES = auto()  # A node that could hold a refused pod appeared or changed.
    ROOM = auto()  # A node now has room for a refused pod.
    ANY_ROOM = auto()  # A pod left some node.
    USE = auto()  # What some queue's jobs hold has grown or shrunk.
    EXTENDER = auto()  # It can take further questions.
    ALONE = auto()  # Never sent. The answer says nothing about gangs that look alike.
    QUOTAS = auto()  # A queue's definition, or the cluster's size.
    NAMESPACES = auto()  # The labels of one, where some pod selects by them.
    FABRIC = auto()  # The HyperNodes, or the nodes in them.
    BUDGETS = auto()  # A ResourceQuota or a PodDisruptionBudget.
    MAINTENANCE = auto()  # A window has ended, or was changed.
    LOADS = auto()  # What monitoring says of the nodes.
    ZONES = auto()  # A revocable zone has opened or closed.
    VICTIMS = auto()  # Searches for victims that failed are worth repeating.


class Eased(NamedTuple):
    """The jobs under a queue now take less of a resource."""

    queue: QuotaQueue
    resource: str


class Advanced(NamedTuple):
    """A job that may have been the head of a first-in, first-out queue stopped waiting."""

    queue: QuotaQueue


@dataclass(frozen=True, slots=True)
class Rejection:
    plugin: str
    reason: str  # Without figures, so that it changes only when the cause does. Empty if it only wakes.
    wakes: tuple[Hashable, ...] = ()  # The signals after which it may no longer hold.
    until: float | None = None  # The time after which it may no longer hold.
    queue: str | None = None
    resource: str | None = None
    missing: int | None = None
    limit: Limit | None = None
    nodes: int | None = None  # How many nodes it refused, if it is about nodes.
    # Tells whether it still holds after an Eased signal, for much less than a turn costs.
    persists: Callable[[], bool] | None = field(default=None, compare=False)

    @property
    def message(self) -> str:
        if self.nodes is not None:
            return f"{self.nodes} {self.reason}"
        if self.resource and self.missing:
            return f"{self.reason} ({format_quantity(self.resource, self.missing)} missing)"
        return self.reason


def merged(rejections: Iterable[Rejection]) -> tuple[Rejection, ...]:
    """The first for each reason, woken by whatever would wake any of them."""
    found: dict[str, Rejection] = {}
    for each in rejections:
        if (first := found.setdefault(each.reason, each)) is not each:
            until = min(filter(None, (first.until, each.until)), default=None)
            wakes = tuple({*first.wakes, *each.wakes})
            eased = [one for one in (first, each) if any(isinstance(wake, Eased) for wake in one.wakes)]
            persists = eased[0].persists if len(eased) == 1 else None
            found[each.reason] = replace(first, wakes=wakes, until=until, persists=persists)
    return tuple(found.values())


@dataclass(frozen=True, slots=True)
class Refusal:
    rejections: tuple[Rejection, ...]
    shapes: frozenset[Shape] = frozenset()  # Those that the nodes refused.
    pod: str = ""  # The first pod that found no node.
    fitted: Mapping[str, str] = field(default_factory=dict)  # Node by pod UID, for those that found one.
    in_line: bool = False  # Only its place in a first-in, first-out queue holds it back.

    @property
    def reasons(self) -> list[Rejection]:
        return [rejection for rejection in self.rejections if rejection.reason]

    @property
    def identity(self) -> Hashable:
        return frozenset(rejection.reason for rejection in self.reasons)


_LIMITS = {
    Limit.CAPABILITY: "within the capability of queue {queue}",
    Limit.GUARANTEES: "in queue {queue}, beside what other queues are guaranteed",
    Limit.ENTITLEMENTS: "in queue {queue} for work that cannot be evicted, beside what other queues deserve",
    Limit.REMAINDER: "in what the cluster and the other queues' guarantees leave to queue {queue}",
    Limit.SHARE: "within the share of queue {queue}",
    Limit.CLUSTER: "in the cluster (queue {queue})",
}


def quota_rejection(
    plugin: str, shortfall: Shortfall, persists: Callable[[], bool] | None = None
) -> Rejection:
    where = _LIMITS[shortfall.limit].format(queue=shortfall.queue.id)
    return Rejection(
        plugin,
        f"queue resource quota insufficient: insufficient {shortfall.resource} {where}",
        wakes=(Eased(shortfall.shared_with, shortfall.resource), Change.QUOTAS),
        queue=shortfall.queue.id,
        resource=shortfall.resource,
        missing=shortfall.missing,
        limit=shortfall.limit,
        persists=persists,
    )
