"""What an installed plugin is made from, and what it sees of the nodes."""

import numpy as np
from numpy.typing import NDArray

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.model.nodes import NODE_NAME, Amounts, NodeTable, When


class SchedulerPlugin:
    """Define any of these methods. They run on the engine's thread, so they must not wait for anything.

    - `order(group) -> float`: lower goes first.
    - `admit(group) -> str | None`: why the job may not enter its queue.
    - `filter(pod, nodes) -> dict[str, mask] | None`: for each reason, the nodes that it refuses.
    - `score(pod, nodes) -> array | None`: points for each node.
    - `protect(pod) -> str | None`: why the pod may not be evicted.
    """

    def __init__(self, arguments: Arguments) -> None:
        """Called for each policy that lists the plugin, whenever the configuration is loaded."""


class Nodes:
    """Each array has an entry for every node, in order of name. Amounts are millicores, bytes or units."""

    def __init__(self, table: NodeTable, when: When) -> None:
        self._table = table
        self._when = when
        self.read_use = False  # Then a job that is refused must wake when the nodes' use changes.

    def __len__(self) -> int:
        return len(self._table)

    @property
    def names(self) -> NDArray[np.str_]:
        return self.label(NODE_NAME)

    def label(self, key: str) -> NDArray[np.str_]:
        """Empty for a node without it."""

        def compute() -> NDArray[np.str_]:
            codes, code_of = self._table.labels(key)
            values = np.array([value or "" for value in code_of])[codes]
            values.flags.writeable = False
            return values

        return self._table.remember(("label values", key), compute)

    def allocatable(self, resource: str) -> Amounts:
        return self._table.column(resource).allocatable.copy()

    def free(self, resource: str) -> Amounts:
        self.read_use = True
        return self._table.column(resource).free[self._when].copy()
