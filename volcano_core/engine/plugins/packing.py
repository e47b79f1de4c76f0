"""Scores that fill nodes, or keep them empty."""

from typing import Any

import numpy as np

from volcano_core.engine.cards import gpu_share
from volcano_core.engine.cards.settings import BUILT_IN
from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Load, Plugin
from volcano_core.engine.model.appetites import Appetite
from volcano_core.engine.model.state import State
from volcano_core.objects.quantities import CPU, GPU, MEMORY, PODS

_GPUS = [GPU, BUILT_IN.nvidia.resource_memory_name, gpu_share.MEMORY]


class Binpack(Plugin):
    name = "binpack"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("binpack.weight", 1)
        self._weights = resource_weights(arguments, "binpack")
        # Volcano's agent scheduler has no such plugin, so under its configuration those pods spread.
        self._packs_agents = arguments.in_named_policy

    def score_load(self, load: Load) -> Any:
        if load.agent and not self._packs_agents:
            return 0.0
        return weighted_fill(load, self._weights, 100 * self._weight)


class GpuPlacement(Plugin):
    """Keeps whole nodes free for large jobs, and leaves no GPU without the CPU and memory to use it."""

    name = "gpu-placement"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("gpu-placement.weight", 1)
        self._spread = arguments.flag("gpu-placement.spread", False)
        self._stranding = arguments.number("gpu-placement.stranding", 0 if self._spread else 3)
        self._resources = arguments.names("gpu-placement.resource") or _GPUS

    def score_load(self, load: Load) -> Any:
        half = 50 * self._weight
        packing = -half if self._spread else half
        offered = [name for name in self._resources if name in self.state.table.total]
        gpu = next((name for name in offered if name in load.request), "")
        weights = {gpu: 18.0, CPU: 1.0, MEMORY: 1.0} if len(load.request) > 1 else {PODS: 1.0}
        score = weighted_fill(load, weights, packing)
        if gpu:
            score = score + (load.before(gpu) > 0) * packing
        for name in [gpu] if gpu else offered:
            if not gpu:
                score = score - load.has(name) * half
            if self._stranding and (appetite := self.state.appetites.of.get(name)):
                score = score - _newly_stranded(load, name, appetite) * (2 * half * self._stranding)
        return score


def _newly_stranded(load: Load, gpu: str, appetite: Appetite) -> Any:
    """For how many usual pods a node has GPUs but not the rest: with this pod, less without it."""
    gpus, before, after = load.free(gpu) / appetite.amount, 0.0, 0.0
    taken = load.request.get(gpu, 0) / appetite.amount
    larger = np.maximum if isinstance(gpus, np.ndarray) else max
    for resource, usual in ((CPU, appetite.cpu), (MEMORY, appetite.memory)):
        if usual:
            lacking = gpus - load.free(resource) / usual
            before = larger(before, lacking)
            after = larger(after, lacking + (load.request.get(resource, 0) / usual - taken))
    return after - before


def resource_weights(arguments: Arguments, prefix: str) -> dict[str, float]:
    weights = {CPU: arguments.number(f"{prefix}.cpu", 1), MEMORY: arguments.number(f"{prefix}.memory", 1)}
    for resource in arguments.names(f"{prefix}.resources"):
        weights[resource] = arguments.number(f"{prefix}.resources.{resource}", 1)
    return weights


def weighted_fill(load: Load, weights: dict[str, float], scale: float) -> Any:
    """`scale` times the weighted mean fill, with the pod, of the resources that it asks for."""
    asked = [
        (resource, weight) for resource, weight in weights.items() if weight and resource in load.request
    ]
    whole = sum([weight for _, weight in asked])
    score: Any = 0.0
    for resource, weight in asked:
        score += load.after(resource) * (weight * scale / whole)
    return score
