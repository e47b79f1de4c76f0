"""Kubernetes' scorers, each worth up to 100 times its weight."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Load, Plugin, Preference
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Scores
from volcano_core.engine.model.shapes import UNRELATED, Constraints
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins import node_rules, pod_rules
from volcano_core.objects.names import CONTROL_PLANE
from volcano_core.objects.quantities import CPU, GPU, MEMORY, PODS

# Images on a node count from the first size, and up to the second for each container.
_IMAGE_BYTES = (23 * 2**20, 1000 * 2**20)
# At equal weights `leastrequested` and `binpack` cancel out. The emptier node then wins, not rounding error.
_EDGE = 1 + 1e-9
_TIE = 1e-9  # Among equals, a worker comes before a node of the control plane.


class NodeOrder(Plugin):
    name = "nodeorder"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._least = arguments.number("leastrequested.weight", 1) * _EDGE
        self._most = arguments.number("mostrequested.weight", 0)
        self._balanced = arguments.number("balancedresource.weight", 1)
        self._node_affinity = arguments.number("nodeaffinity.weight", 2)
        self._pod_affinity = arguments.number("podaffinity.weight", 2)
        self._taints = arguments.number("tainttoleration.weight", 3)
        self._images = arguments.number("imagelocality.weight", 1)
        self._spread = arguments.number("podtopologyspread.weight", 2)

    def score_load(self, load: Load) -> Any:
        score: Any = 0.0
        if self._least or self._most:
            # Pods that ask for nothing would all find the same node emptiest, so count pods instead.
            fill = load.after(PODS) * 2 if len(load.request) == 1 else load.after(CPU) + load.after(MEMORY)
            score = fill * (50 * (self._most - self._least)) + 100 * self._least
        if self._balanced and len(load.request) > 1:
            resources = (CPU, MEMORY, GPU) if GPU in load.request else (CPU, MEMORY)
            gain = _deviation(*map(load.before, resources)) - _deviation(*map(load.after, resources))
            score = score + gain * (50 * self._balanced) + 75 * self._balanced
        return score

    def preferences(self, task: Task) -> Iterator[Preference]:
        state, shape = self.state, task.shape
        constraints = shape.constraints
        yield from state.table.remember((self, constraints), lambda: list(self._about_nodes(constraints)))
        if self._images and state.table.images:
            yield from state.table.remember(
                (self, shape.images), lambda: list(self._about_images(shape.images))
            )
        if shape.relations is UNRELATED and not state.census.has_terms:
            return
        if self._pod_affinity and (scores := pod_rules.affinity_scores(state, task)) is not None:
            yield Preference(scores, self._pod_affinity, lambda raw, low, high: (raw - low) / (high - low))
        if self._spread and not all(spread.required for spread in shape.relations.spreads):
            yield Preference(partial(pod_rules.spread_scores, state, task), self._spread)

    def _about_nodes(self, constraints: Constraints) -> Iterator[Preference]:
        table = self.state.table
        if self._node_affinity and (weights := node_rules.affinity_weights(table, constraints)).any():
            yield Preference(weights, self._node_affinity, lambda raw, low, high: raw / high)
        for taint, rows in table.taints:
            if taint.key == CONTROL_PLANE and node_rules.tolerated(taint, constraints.tolerations):
                yield Preference(-np.bincount(rows, minlength=len(table)).astype(float), _TIE)
        taints = np.zeros(len(table))
        for _, rows in node_rules.untolerated(table, constraints, "PreferNoSchedule"):
            taints[rows] += 1
        if self._taints and taints.any():
            yield Preference(taints, self._taints, lambda raw, low, high: 1 - raw / high)

    def _about_images(self, images: tuple[str, ...]) -> Iterator[Preference]:
        table = self.state.table
        present: Scores = np.zeros(len(table))
        for image in images:
            size, rows = table.images.get(
                image if ":" in image.rpartition("/")[2] else f"{image}:latest", (0, [])
            )
            # An image that few nodes have counts for less, or they would draw every pod that uses it.
            present[rows] += size * len(rows) / len(table)
        if present.any():
            least, most = _IMAGE_BYTES[0], _IMAGE_BYTES[1] * len(images)
            yield Preference((present.clip(least, most) - least) / (most - least), self._images)


def _deviation(first: Any, second: Any, third: Any = None) -> Any:
    """The standard deviation of two or three fills."""
    apart = first - second
    if third is None:
        return abs(apart) * 0.5
    one, other = first - third, second - third
    return np.sqrt(apart * apart + one * one + other * other) * (1 / 3)
