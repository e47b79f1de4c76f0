"""Finds devices on one node for all of a pod's claims together, by backtracking."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from volcano_core.engine.dra.asks import MAX_DEVICES, Ask, Offer, Option, charges
from volcano_core.engine.dra.inventory import CounterId, Device, DeviceId, Pool, billionths
from volcano_core.engine.ledgers.surveys import Denial
from volcano_core.objects.quantities import Resources

MAX_PER_POD = 128  # Requests, and likewise devices. Each is a level of recursion.
_STEPS = 4_000
_LIST_LENGTH = (
    8  # The longest prioritized list. Its first entry scores this, and each later one a point less.
)
_NO_FIT = Denial("node(s) cannot allocate all claims")
_OVER_QUOTA = Denial("node(s) cannot allocate all claims within the queue's device quota")
_TOO_HARD = Denial(f"node(s) had no allocation that could be found in {_STEPS} steps")


class Use:
    """What is taken of all devices."""

    def __init__(self) -> None:
        self.whole: Counter[DeviceId] = Counter()
        self.shares: Counter[DeviceId] = Counter()
        self.consumed: Counter[tuple[DeviceId, str]] = Counter()

    def has(self, device: Device) -> bool:
        return device.id in self.whole or device.id in self.shares

    def counters_left(self, pool: Pool) -> Counter[CounterId]:
        left = Counter(pool.counters)
        for device in filter(self.has, pool.devices.values()):
            for counter, amount in device.counters:
                left[counter] -= amount
        return left

    def is_overbooked(self, device: Device) -> bool:
        """As it is while it is held for one claim, and another has not let go of it yet."""
        id, capacities = device.id, device.spec.capacity.items()
        left = self.counters_left(device.pool) if device.counters else Counter()
        return (
            self.whole[id] + (id in self.shares) > 1
            or any(self.consumed[id, name] > billionths(each.value) for name, each in capacities)
            or any(left[counter] < 0 for counter, _ in device.counters)
        )


class Pick(NamedTuple):
    claim: int
    option: Option
    offer: Offer


class _GiveUp(Exception):
    pass


class Search:
    """Like kube-scheduler, it takes requests, their options and devices in order, so both find the same."""

    def __init__(
        self, asks: Sequence[Ask], offers: Callable[[Option], list[Offer]], use: Use, quota: Resources
    ):
        self._requests = [(claim, options) for claim, ask in enumerate(asks) for options in ask.requests]
        self._offers = {option: offers(option) for _, options in self._requests for option in options}
        self._use = use
        self._quota = dict(quota)
        self._denial = _NO_FIT
        self._steps = _STEPS
        self._free: dict[Option, list[Offer]] = {}
        self._counters: dict[Pool, Counter[CounterId]] = {}  # What is left.
        self._values: dict[tuple[int, int], list[object]] = {}  # For each constraint of each claim.
        self.picks: list[Pick] = []
        self.score = 0

    def run(self) -> Denial | None:
        for _, options in self._requests:
            if not any(len(self._offers[option]) >= (option.count or 1) for option in options):
                name = options[0].name.partition("/")[0]
                return Denial(f"node(s) had too few matching devices for request {name}", curable=False)
        for option, offers in self._offers.items():
            # A request for all devices passes over the shared ones that are full, and no others.
            self._free[option] = [
                offer
                for offer in offers
                if (self._is_free(option, offer) if option.count else self._has_capacity(offer))
            ]
        try:
            return None if self._might_fit() and self._serve(0) else self._denial
        except _GiveUp:
            return _TOO_HARD

    def times(self, most: int) -> int:
        """At most how many pods with such claims could be served. Only whole devices are counted."""
        needed, devices = 0, set()
        for _, options in self._requests:
            free = {o: [each for each in self._offers[o] if self._is_free(o, each)] for o in options}
            offers = [offer for option in options for offer in free[option]]
            if all(o.consumed is None for o in offers) and not any(o.spec.admin_access for o in options):
                most = min(most, sum(len(free[option]) // (option.count or 1) for option in options))
                needed += min(option.count or 1 for option in options)
                devices.update([offer.device for offer in offers])
        return min(most, len(devices) // needed) if needed else most

    def _might_fit(self) -> bool:
        """Many requests for few devices would otherwise be tried in every order."""
        if len(self._requests) < 2:
            return True
        needed, devices = 0, set()
        for _, options in self._requests:
            if not any(len(self._free[option]) >= (option.count or 1) for option in options):
                return False
            offers = [offer for option in options for offer in self._free[option]]
            if all(o.consumed is None for o in offers) and not any(o.spec.admin_access for o in options):
                needed += min(option.count or 1 for option in options)
                devices.update([offer.device for offer in offers])
        return needed <= len(devices)

    def _serve(self, index: int) -> bool:
        if index == len(self._requests):
            return True
        claim, options = self._requests[index]
        room = min(
            MAX_DEVICES - sum([pick.claim == claim for pick in self.picks]), MAX_PER_POD - len(self.picks)
        )
        for place, option in enumerate(options):
            count = option.count or len(self._free[option])
            if 0 < count <= room and self._fill(index, option, 0, count):
                self.score += _LIST_LENGTH - place if "/" in option.name else 0
                return True
        return False

    def _fill(self, index: int, option: Option, start: int, count: int) -> bool:
        if not count:
            return self._serve(index + 1)
        offers, claim = self._free[option], self._requests[index][0]
        futile: set[Hashable] = set()
        for position in range(start, len(offers) - count + 1):
            self._steps -= 1
            if self._steps < 0:
                raise _GiveUp
            pick = Pick(claim, option, offers[position])
            if (futile and self._likeness(pick.offer.device) in futile) or not self._allows(pick):
                continue
            self._count(pick, 1)
            if self._fill(index, option, position + 1, count - 1):
                return True
            self._count(pick, -1)
            futile.add(self._likeness(pick.offer.device))
        return False

    def _likeness(self, device: Device) -> Hashable:
        """Equal for devices that could be swapped without any request noticing."""
        if device.spec.allow_multiple_allocations or any(pick.offer.device is device for pick in self.picks):
            return device
        return (
            (device.pool, *device.counters) if device.counters else None,
            *[
                (offer.tainted, option, *[device.attribute(c.attribute) for c in option.constraints.values()])
                for option, offers in self._free.items()
                for offer in offers
                if offer.device is device
            ],
        )

    def _is_free(self, option: Option, offer: Offer) -> bool:
        use, id = self._use, offer.device.id
        taken = id in use.whole or (offer.consumed is None and id in use.shares)
        return not offer.tainted and (option.spec.admin_access or not taken) and self._has_capacity(offer)

    def _has_capacity(self, offer: Offer) -> bool:
        if not offer.consumed:
            return True
        device = offer.device
        ours = [pick.offer.consumed or {} for pick in self.picks if pick.offer.device is device]
        return all(
            self._use.consumed[device.id, name] + amount + sum([each[name] for each in ours])
            <= billionths(device.spec.capacity[name].value)
            for name, amount in offer.consumed.items()
        )

    def _allows(self, pick: Pick) -> bool:
        claim, option, offer = pick
        device = offer.device
        if not self._is_free(option, offer):
            return False
        if offer.consumed is None and any(
            each.offer.device is device and (each.claim == claim or not option.spec.admin_access)
            for each in self.picks
        ):
            return False
        for index, (attribute, distinct) in option.constraints.items():
            value, others = device.attribute(attribute), self._values.get((claim, index))
            if value is None or (others and (value in others if distinct else value != others[0])):
                return False
        if device.counters and self._draws_counters(device):
            left = self._counters_left(device.pool)
            if any(left[counter] < amount for counter, amount in device.counters):
                return False
        if self._quota and any(n > self._quota.get(name, n) for name, n in _charges(pick).items()):
            self._denial = _OVER_QUOTA
            return False
        return True

    def _count(self, pick: Pick, sign: int) -> None:
        claim, option, offer = pick
        device = offer.device
        if sign < 0:
            self.picks.pop()
        if device.counters and self._draws_counters(device):
            for counter, amount in device.counters:
                self._counters_left(device.pool)[counter] -= sign * amount
        for index, constraint in option.constraints.items():
            values = self._values.setdefault((claim, index), [])
            if sign > 0:
                values.append(device.attribute(constraint.attribute))
            else:
                values.pop()
        for name, amount in _charges(pick).items() if self._quota else ():
            if name in self._quota:
                self._quota[name] -= sign * amount
        if sign > 0:
            self.picks.append(pick)

    def _draws_counters(self, device: Device) -> bool:
        """A device draws them once, however many use it."""
        return not self._use.has(device) and not any(pick.offer.device is device for pick in self.picks)

    def _counters_left(self, pool: Pool) -> Counter[CounterId]:
        if pool not in self._counters:
            self._counters[pool] = self._use.counters_left(pool)
        return self._counters[pool]


def _charges(pick: Pick) -> Resources:
    return charges(pick.option.spec, pick.offer.consumed)
