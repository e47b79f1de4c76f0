"""What monitoring has measured on the nodes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from volcano_core.engine.model.nodes import NodeTable, Scores
from volcano_core.objects.quantities import CPU, MEMORY, parse_quantity

MEASURED = (CPU, MEMORY)
STALE_SECONDS = 300.0
INTERVAL_SECONDS = 30.0


class NodeLoad(NamedTuple):
    """Fractions of the node's capacity. NaN for what was not measured."""

    cpu: float
    memory: float
    time: float


class Loads:
    def __init__(self) -> None:
        self.by_node: Mapping[str, NodeLoad] = {}  # Replaced, never changed, and none is stale.
        self.stale_at = math.inf
        self.delay = INTERVAL_SECONDS  # For how long after its start a pod is missing from them.

    def replace(self, samples: Mapping[str, NodeLoad], now: float) -> None:
        self.by_node = {name: each for name, each in samples.items() if each.time + STALE_SECONDS > now}
        self.stale_at = min((each.time for each in self.by_node.values()), default=math.inf) + STALE_SECONDS

    def measured(self, table: NodeTable) -> Scores:
        """A row for each node, and a column for each of `MEASURED`."""
        unknown = NodeLoad(math.nan, math.nan, 0)
        rows = [self.by_node.get(node.name, unknown)[:2] for node in table.nodes]
        return np.array(rows, float).reshape(-1, 2)


def capacities(table: NodeTable) -> Scores:
    """Laid out as `Loads.measured`. Monitoring sees the whole machine, not just what is allocatable."""

    def compute() -> Scores:
        rows = [
            [
                parse_quantity(name, getattr(each.node.status.capacity, name))
                or each.allocatable.get(name)
                or 1
                for name in MEASURED
            ]
            for each in table.nodes
            if each.node
        ]
        return np.array(rows, float).reshape(-1, 2)

    return table.remember("capacities", compute)
