"""Packs some resources and spreads others, and keeps scarce ones usable."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Load, Plugin, Preference, Verdict
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import ALL, When
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.packing import weighted_fill
from volcano_core.engine.waiting.rejections import Change
from volcano_core.objects.quantities import CPU, MEMORY

_SCORING_TYPE = "volcano.sh/resource-strategy-scoring-type"
_WEIGHTS = "volcano.sh/resource-strategy-weight"
_MOST, _LEAST = "MostAllocated", "LeastAllocated"
_PodWeights = dict[str, Annotated[int, msgspec.Meta(ge=0, le=2**31)]]


class _Strategy(NamedTuple):
    packs: bool = False
    weight: float = 1


class ResourceStrategyFit(Plugin):
    name = "resource-strategy-fit"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._scale = 100 * arguments.number("resourceStrategyFitWeight", 10)
        self._strategies = _strategies(arguments.section("resources"))
        self._prefixes = sorted((each for each in self._strategies if each.endswith("*")), key=len)[::-1]
        self._scarce = _penalties(arguments.section("sra"))
        self._proportions = _proportions(arguments.section("proportional"))

    def score_load(self, load: Load) -> Any:
        score = _fit(load, self._configured(load), self._scale)
        for resource, points in self._scarce.items():
            score = score + points - points * (resource in self.state.table.total and load.has(resource))
        return score

    def preferences(self, task: Task) -> Iterator[Preference]:
        """Pods of one size share their load scores, so a pod's own strategy comes as a correction."""
        annotations = task.pod.metadata.annotations
        if scoring_type := annotations.get(_SCORING_TYPE):
            load = Load(self.state.table, task.shape, ALL)
            own = _fit(load, _of_pod(scoring_type, annotations.get(_WEIGHTS, "")), self._scale)
            yield Preference(own - _fit(load, self._configured(load), self._scale), 0.01)

    def filter_for_task(self, task: Task, when: When) -> Iterator[Verdict]:
        request, column = task.shape.request, self.state.table.column
        if not self._proportions or not self._proportions.keys().isdisjoint(request):
            return
        for scarce, per_unit in self._proportions.items():
            if scarce not in self.state.table.total:
                continue
            idle = column(scarce).free[when]
            cpu, memory = (
                column(name).free[when] - request.get(name, 0) < idle * per_unit[name]
                for name in (CPU, MEMORY)
            )
            reason = f"proportional of resource {scarce} check failed"
            yield Verdict((idle > 0) & (cpu | memory), reason, (Change.ANY_ROOM, Change.USE))

    def _configured(self, load: Load) -> dict[str, _Strategy]:
        found = {}
        for resource in load.request:
            patterns = (each for each in self._prefixes if resource.startswith(each[:-1]))
            if key := resource if resource in self._strategies else next(patterns, None):
                found[resource] = self._strategies[key]
        return found


def _fit(load: Load, strategies: Mapping[str, _Strategy], scale: float) -> Any:
    asked = {name: each for name, each in strategies.items() if name in load.request and each.weight}
    whole = sum(each.weight for each in asked.values())
    score: Any = 0.0
    for packs in (True, False):
        if weights := {name: each.weight for name, each in asked.items() if each.packs is packs}:
            points = scale * sum(weights.values()) / whole
            fill = weighted_fill(load, weights, points)
            score = score + (fill if packs else points - fill)
    return score


@lru_cache(maxsize=256)
def _of_pod(scoring_type: str, written: str) -> dict[str, _Strategy]:
    try:
        weights = msgspec.json.decode(written, type=_PodWeights) if scoring_type in (_MOST, _LEAST) else {}
    except msgspec.DecodeError:
        return {}
    return {name: _Strategy(scoring_type == _MOST, weight) for name, weight in weights.items()}


def _strategies(resources: Arguments) -> dict[str, _Strategy]:
    found = {}
    for name in resources.suffixes(""):
        entry = resources.section(name)
        scoring_type, weight = entry.text("type", _LEAST), entry.number("weight", 1, at_least=1)
        if scoring_type not in (_MOST, _LEAST):
            entry.reject("type", f"must be {_MOST} or {_LEAST}")
        if name == "*" or "*" in name[:-1]:
            entry.note(f"argument resources.{name} must be a name, or a prefix and one *; it is left out")
        else:
            found[name] = _Strategy(scoring_type == _MOST, weight)
    return found or {CPU: _Strategy(), MEMORY: _Strategy()}


def _penalties(sra: Arguments) -> dict[str, float]:
    """What a node loses for having each scarce resource."""
    enabled, scale = sra.flag("enable", False), 100 * sra.number("weight", 1)
    given = sra.section("resourceWeight")
    weights = {name: given.number(name, 1) for name in sra.names("resources")}
    whole = sum(weights.values())
    return {name: scale * weight / whole for name, weight in weights.items() if enabled and weight}


def _proportions(proportional: Arguments) -> dict[str, dict[str, float]]:
    """What is kept for each idle unit. The configuration counts in cores and GB."""
    enabled, given = proportional.flag("enable", False), proportional.section("resourceProportion")
    found = {
        name: {CPU: 1e3 * given.number(f"{name}.cpu", 1), MEMORY: 1e9 * given.number(f"{name}.memory", 1)}
        for name in proportional.names("resources")
    }
    return found if enabled else {}
