"""How many devices of a class the cluster has, for fair shares. Only classes in use are ever counted."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from volcano_core.engine.dra.asks import Option
from volcano_core.engine.dra.inventory import Inventory, Pool
from volcano_core.objects.quantities import CLASS_QUOTA
from volcano_core.objects.resource_claims import DeviceClaim, DeviceClass, ExactRequest


class Stock:
    def __init__(self, inventory: Inventory, classes: Mapping[str, DeviceClass]) -> None:
        self._inventory = inventory
        self._classes = classes
        self._totals: dict[str, int] = {}
        self._counts: WeakKeyDictionary[Pool, dict[str, int]] = WeakKeyDictionary()

    def pools_changed(self) -> None:
        self._totals.clear()

    def classes_changed(self) -> None:
        self._totals.clear()
        self._counts.clear()

    def total(self, resource: str) -> int:
        name = resource.removeprefix(CLASS_QUOTA)
        if name not in self._totals:
            self._totals[name] = sum(self._count(pool, name) for pool in self._inventory.pools.values())
        return self._totals[name]

    def _count(self, pool: Pool, name: str) -> int:
        counts = self._counts.setdefault(pool, {})
        if name not in counts:
            try:
                any_of_class = Option("", ExactRequest(), self._classes[name], DeviceClaim())
                counts[name] = len(any_of_class.offers(pool.devices.values(), (), lambda: None))
            except (KeyError, ValueError):  # Its claims say what is wrong.
                counts[name] = 0
        return counts[name]
