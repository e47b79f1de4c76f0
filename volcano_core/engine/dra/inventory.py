"""The devices that the ResourceSlices offer, by the nodes that reach them."""

import math
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from volcano_core.engine.ledgers.reach import ByReach, Reach, only, selected_by
from volcano_core.engine.model.nodes import NodeState
from volcano_core.objects.quantities import Quantity, QuantityError, exact_quantity
from volcano_core.objects.resource_claims import Attribute, DeviceSpec, Located, ResourceSlice

PoolId = tuple[str, str]  # Driver and name.
DeviceId = tuple[str, str, str]  # The same, and the device's name.
CounterId = tuple[str, str]  # Set and name, within a pool.

UNIT = 10**9  # Capacities and counters are kept in billionths, the finest that a quantity has.
_IMMENSE = 10**60
_T = TypeVar("_T")


@lru_cache(maxsize=4096)
def billionths(written: Quantity) -> int:
    try:
        return math.ceil(exact_quantity("capacity", written) * UNIT)
    except QuantityError:  # The API server has checked it, so only its exponent can be beyond reading.
        return _IMMENSE


class Device:
    __slots__ = ("counters", "driver", "id", "order", "pool", "reach", "spec", "where")

    def __init__(self, pool: "Pool", spec: DeviceSpec, where: Located, reach: Reach) -> None:
        self.pool = pool
        self.driver = pool.id[0]
        self.id: DeviceId = (*pool.id, spec.name)
        self.spec = spec
        self.where = where
        self.reach = reach
        self.order = len(pool.devices)
        self.counters = [
            ((each.counter_set, name), billionths(counter.value))
            for each in spec.consumes_counters
            for name, counter in each.counters.items()
        ]

    def attribute(self, name: str) -> Attribute | None:
        return self._named(self.spec.attributes, name)

    def capacity(self, name: str) -> Quantity | None:
        capacity = self._named(self.spec.capacity, name)
        return capacity.value if capacity else None

    def _named(self, values: dict[str, _T], name: str) -> _T | None:
        """A driver may leave out its own domain."""
        return values.get(name) or values.get(name.removeprefix(f"{self.driver}/"))


class Shelf(NamedTuple):
    """The devices of one pool that the same nodes reach."""

    pool: "Pool"
    devices: list[Device]
    offers: dict[Hashable, Any]  # What each request has been found to match.


class Pool:
    """Made of the slices of its newest generation, and made anew when any slice changes."""

    def __init__(self, id: PoolId, slices: Iterable[ResourceSlice]) -> None:
        self.id = id
        self.devices: dict[str, Device] = {}
        self.counters: dict[CounterId, int] = {}
        self.shelves: dict[Reach, Shelf] = {}
        self.problem = ""  # While it has one, none of its devices is given out.
        specs = [each.spec for each in sorted(slices, key=lambda each: each.metadata.name)]
        newest = max(spec.pool.generation for spec in specs)
        specs = [spec for spec in specs if spec.pool.generation == newest]
        for spec in specs:
            for each in spec.shared_counters:
                for name, counter in each.counters.items():
                    self._check((each.name, name) not in self.counters, "names a counter twice")
                    self.counters[each.name, name] = billionths(counter.value)
            for device in spec.devices:
                self._add(device, device if spec.per_device_node_selection else spec)
        drawn = {counter for each in self.devices.values() for counter, _ in each.counters}
        self._check(drawn <= self.counters.keys(), "lacks a counter")
        if len(specs) != specs[0].pool.resource_slice_count:
            self.problem = "is incomplete"
        # Devices that must be prepared before a pod can be bound are the last resort.
        self.order = (any(each.spec.binding_conditions for each in self.devices.values()), id)

    def _add(self, spec: DeviceSpec, where: Located) -> None:
        self._check(spec.name not in self.devices, "names a device twice")
        self._check(
            not spec.node_allocatable_resource_mappings, "maps node resources, which is not supported"
        )
        if where.node_name:
            reach = only(where.node_name)
        else:
            reach = selected_by(where.node_selector) if where.node_selector or where.all_nodes else ()
        if reach not in self.shelves:
            self.shelves[reach] = Shelf(self, [], {})
        self.devices[spec.name] = device = Device(self, spec, where, reach)
        self.shelves[reach].devices.append(device)

    def _check(self, holds: bool, problem: str) -> None:
        if not holds:
            self.problem = problem


class Inventory:
    def __init__(self) -> None:
        self.pools: dict[PoolId, Pool] = {}
        self.by_reach: ByReach[Shelf] = ByReach()
        self.largest: dict[str, int] = {}  # Of each capacity, on any device that has been shareable.
        self._slices: dict[PoolId, dict[str, ResourceSlice]] = {}
        self._changed: dict[PoolId, None] = {}

    def observe(self, part: ResourceSlice, deleted: bool) -> None:
        id = (part.spec.driver, part.spec.pool.name)
        slices = self._slices.setdefault(id, {})
        slices[part.metadata.name] = part
        if deleted:
            del slices[part.metadata.name]
        self._changed[id] = None

    def update(self) -> set[Reach]:
        """Returns where the devices have changed."""
        reaches: set[Reach] = set()
        for id in self._changed:
            if old := self.pools.pop(id, None):
                reaches.update(old.shelves)
                for reach in old.shelves:
                    self.by_reach.remove(reach, id)
            if not self._slices[id]:
                del self._slices[id]
                continue
            pool = self.pools[id] = Pool(id, self._slices[id].values())
            reaches.update(pool.shelves)
            for reach, shelf in pool.shelves.items():
                self.by_reach.add(reach, id, shelf)
            for spec in (each.spec for each in pool.devices.values() if each.spec.allow_multiple_allocations):
                for name, capacity in spec.capacity.items():
                    self.largest[name] = max(billionths(capacity.value), self.largest.get(name, 0))
        self._changed.clear()
        return reaches

    def shelves(self, node: NodeState) -> list[Shelf]:
        found = [shelf for group in self.by_reach.near(node) for shelf in group.values()]
        return found if len(found) < 2 else sorted(found, key=lambda s: (s.pool.order, s.devices[0].order))

    def device(self, id: DeviceId) -> Device | None:
        pool = self.pools.get(id[:2])
        return pool.devices.get(id[2]) if pool else None

    def affected_by(self, id: DeviceId) -> Iterable[Reach]:
        """Where it makes a difference whether the device is in use."""
        device = self.device(id)
        return () if device is None else device.pool.shelves if device.counters else (device.reach,)
