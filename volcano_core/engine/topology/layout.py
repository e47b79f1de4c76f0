"""The fabric as arrays. Domains are numbered by tier and then by name, so the virtual root comes last."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from volcano_core.engine.model.nodes import Mask, NodeState, NodeTable, Scores, When
from volcano_core.objects.fabric import TOP, Fabric

Indexes = NDArray[np.intp]

_ROW_BY_ROW = 32
_MASKS = 256


@dataclass(slots=True)
class _Use:
    """One resource."""

    allocatable: Scores  # By domain, as is `used`.
    used: Scores
    by_node: Scores
    seen: int  # How far into the node table's log.


class Layout:
    """Lasts until the fabric or the node table changes. A HyperNode without nodes is not in it."""

    def __init__(self, fabric: Fabric, table: NodeTable) -> None:
        self.fabric = fabric
        self.table = table
        domains = [domain for domain in fabric.domains.values() if domain.nodes]
        self.names = [*(domain.name for domain in domains), TOP]
        self.root = len(domains)
        self.tier = np.array([*(domain.tier for domain in domains), fabric.top_tier])
        number = {name: index for index, name in enumerate(self.names)}
        self.parent = [*(number[domain.parent] for domain in domains), self.root]
        row_of = {node.name: node.row for node in table.nodes}
        self.rows: list[Indexes] = [np.array(sorted(map(row_of.__getitem__, each.nodes))) for each in domains]
        self.rows.append(np.arange(len(table)))
        self._use: dict[str, _Use] = {}
        self._outside: dict[tuple[int, ...], Mask] = {}

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def around(self) -> dict[NodeState, list[int]]:
        """The domains that hold each node, lowest first."""
        found: list[list[int]] = [[] for _ in self.table.nodes]
        for domain, rows in enumerate(self.rows):
            for row in rows.tolist():
                found[row].append(domain)
        return dict(zip(self.table.nodes, found, strict=True))

    @cached_property
    def lowest(self) -> Indexes:
        """Each node's lowest domain."""
        return np.array([domains[0] for domains in self.around.values()], np.intp)

    @cached_property
    def under(self) -> list[list[int]]:
        """Each domain's subtree, lowest first."""
        found: list[list[int]] = [[] for _ in self.names]
        for domain in range(len(self)):
            for ancestor in self.lineage(domain):
                found[ancestor].append(domain)
        return found

    @cached_property
    def tiers(self) -> list[int]:
        return sorted({*(each.tier for each in self.fabric.domains.values()), self.fabric.top_tier})

    @cached_property
    def cells(self) -> tuple[Indexes, Indexes]:
        """Nodes that share all their domains are one cell: its domain in each tier or -1, and each node's."""
        by_tier = np.full((len(self.tiers), len(self.table)), -1)
        levels = np.searchsorted(self.tiers, self.tier)
        for domain in reversed(range(len(self))):
            by_tier[levels[domain], self.rows[domain]] = domain
        domains, cell_of_row = np.unique(by_tier, axis=1, return_inverse=True)
        return domains, cell_of_row.ravel()

    def lineage(self, domain: int) -> list[int]:
        """From the domain up to the root."""
        found = [domain]
        while found[-1] != self.root:
            found.append(self.parent[found[-1]])
        return found

    def inside(self, domains: Iterable[int]) -> Mask:
        """The domains in the subtrees of those."""
        mask = np.zeros(len(self), bool)
        mask[[each for domain in domains for each in self.under[domain]]] = True
        return mask

    def spans(self, domains: Sequence[int]) -> tuple[Indexes, Indexes]:
        """The domains' rows end to end, and where each one's begin."""
        parts = [self.rows[domain] for domain in domains]
        return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])

    def outside(self, *domains: int) -> Mask:
        """The nodes in none of the domains. Not the caller's to change."""
        if domains not in self._outside:
            if len(self._outside) >= _MASKS:
                self._outside.clear()
            mask = self._outside[domains] = np.ones(len(self.table), bool)
            for domain in domains:
                mask[self.rows[domain]] = False
        return self._outside[domains]

    def sums(self, by_node: NDArray[np.generic]) -> Scores:
        rows, starts = self._everything
        return np.add.reduceat(by_node[rows], starts, dtype=float)

    def use(self, resource: str) -> tuple[Scores, Scores]:
        """What each domain has in use once terminating pods have gone, and what it has in all."""
        table, use = self.table, self._use.get(resource)
        column, seen = table.column(resource), table.log_start + len(table.log)
        free = column.free[When.SOON]
        if use is None or use.seen < max(table.log_start, seen - _ROW_BY_ROW):
            by_node = (column.allocatable - free).astype(float)
            allocatable = use.allocatable if use else self.sums(column.allocatable)
            use = self._use[resource] = _Use(allocatable, self.sums(by_node), by_node, seen)
        for row in table.log[use.seen - table.log_start :]:
            if change := column.allocatable.item(row) - free.item(row) - use.by_node.item(row):
                use.by_node[row] += change
                for domain in self.around[table.nodes[row]]:
                    use.used[domain] += change
        use.seen = seen
        return use.used, use.allocatable

    @cached_property
    def _everything(self) -> tuple[Indexes, Indexes]:
        return self.spans(range(len(self)))
