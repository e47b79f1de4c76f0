"""How much CPU and memory the pods that were placed lately take with each GPU."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from volcano_core.engine.model.shapes import Shape
from volcano_core.objects.quantities import CPU, MEMORY, Resources

_REMEMBERED = 2000
_DRIFT = 0.05  # A smaller change is not worth scoring every node again.

Placed = tuple[Resources, Mapping[Any, Any]]  # A shape's request and needs; the rest of it may be large.


class Appetite(NamedTuple):
    """The mean request of the pods that ask for one extended resource."""

    amount: float
    cpu: float
    memory: float


class Appetites:
    def __init__(self) -> None:
        self.recent: deque[Placed] = deque(maxlen=_REMEMBERED)
        self.of: dict[str, Appetite] = {}
        self._sums: dict[str, tuple[int, int, int, int]] = {}  # Pods, and their amount, CPU and memory.
        self._unlearned = 0

    def placed(self, shape: Shape) -> None:
        if len(self.recent) == _REMEMBERED:
            self._count(self.recent[0][0], -1)
        self.recent.append((shape.request, shape.needs))
        self._count(shape.request, 1)
        self._unlearned += 1

    def _count(self, request: Resources, sign: int) -> None:
        for name in request:
            if "/" in name:
                pods, amount, cpu, memory = self._sums.pop(name, (0, 0, 0, 0))
                if pods + sign:
                    self._sums[name] = (
                        pods + sign,
                        amount + sign * request[name],
                        cpu + sign * request.get(CPU, 0),
                        memory + sign * request.get(MEMORY, 0),
                    )

    @property
    def due(self) -> bool:
        return self._unlearned * 10 > len(self.recent)

    def learn(self) -> bool:
        """Whether anything has changed."""
        self._unlearned = 0
        means = {
            name: Appetite(*(total / pods for total in totals))
            for name, (pods, *totals) in self._sums.items()
        }
        changed = {name: new for name, new in means.items() if _drifted(self.of.get(name), new)}
        self.of |= changed
        return bool(changed)


def _drifted(old: Appetite | None, new: Appetite) -> bool:
    return old is None or any(abs(a - b) > _DRIFT * a for a, b in zip(old, new, strict=True))
