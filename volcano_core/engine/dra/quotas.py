"""What claims cost their queues. One that several pods share counts once in each queue."""

from collections import Counter
from collections.abc import Hashable, Iterator

from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Eased
from volcano_core.objects.quantities import CLASS_QUOTA, Resources, add
from volcano_core.quota.model import Limit, Shortfall
from volcano_core.quota.tree import Booking, Measure, QuotaQueue

Payer = tuple[QuotaQueue, str]  # With the namespace.


class DeviceQuotas:
    def __init__(self, state: State) -> None:
        self._state = state
        self._users: Counter[tuple[Hashable, QuotaQueue]] = Counter()
        self._booked: dict[tuple[Hashable, QuotaQueue], Resources] = {}
        self._unannounced: dict[Payer, Resources] = {}  # Trials cancel out here.

    def pays_for(self, queue: QuotaQueue, claim: Hashable) -> bool:
        return (claim, queue) in self._booked

    def count(self, payer: Payer, claim: Hashable, charges: Resources, sign: int) -> None:
        key = (claim, payer[0])
        self._users[key] += sign
        if key not in self._booked:
            self._booked[key] = charges
        elif not self._users[key]:
            del self._users[key]
            charges = self._booked.pop(key)
        else:
            return
        # The tree drops a namespace's account with its last job, so the claim counts as a kind of job.
        booking: Booking = {Measure.ALLOCATED: charges, Measure.JOBS: {"claims": 1}}
        self._state.tree.book(*payer, *(({}, booking) if sign > 0 else (booking, {})))
        add(self._unannounced.setdefault(payer, {}), charges, sign)

    def announce(self) -> None:
        news = self._state.news
        for payer, change in self._unannounced.items():
            if change:
                news.accounts.add(payer)
                news.signals.update(
                    Eased(q, name) for q in payer[0].path for name in change if change[name] < 0
                )
        self._unannounced.clear()


def room(leaf: QuotaQueue) -> Resources:
    """What is left within the tightest of the capabilities that name each class."""
    left: Resources = {}
    for queue, name, ceiling in _ceilings(leaf):
        amount = ceiling - queue.total.allocated.get(name, 0)
        left[name] = min(amount, left.get(name, amount))
    return left


def shortfall(leaf: QuotaQueue, need: Resources, requested: Resources) -> Shortfall | None:
    """A queue that limits a class allows requests for only those of its capacities that it names."""
    for queue, name, ceiling in _ceilings(leaf):
        if name in need and (missing := queue.total.allocated.get(name, 0) + need[name] - ceiling) > 0:
            return Shortfall(queue, name, missing, Limit.CAPABILITY, queue)
        for other, amount in requested.items():
            if other.endswith(f".{name}") and other not in queue.capability:
                return Shortfall(queue, other, amount, Limit.CAPABILITY, queue)
    return None


def _ceilings(leaf: QuotaQueue) -> Iterator[tuple[QuotaQueue, str, int]]:
    """As in Volcano, a count of zero is no limit."""
    for queue in leaf.path:
        for name, ceiling in queue.capability.items():
            if CLASS_QUOTA in name and (ceiling or not name.startswith(CLASS_QUOTA)):
                yield queue, name, ceiling
