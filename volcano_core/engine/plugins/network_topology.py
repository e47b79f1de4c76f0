"""Keeps a gang, and each of its subgroups, under one HyperNode, and fills HyperNodes one after another."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin, Preference
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Mask, Scores
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.packing import resource_weights
from volcano_core.engine.topology.layout import Layout
from volcano_core.engine.topology.sites import Closeness, Footprint, Site
from volcano_core.engine.topology.siting import JOB_FIELD, SUBGROUP_FIELD, Terms
from volcano_core.engine.waiting.rejections import Rejection
from volcano_core.objects.quantities import Resources


class NetworkTopologyAware(Plugin):
    name = "network-topology-aware"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("weight", 1)
        self._weights = resource_weights(arguments, "hypernode.binpack")
        self._packs_ordinary_pods = arguments.flag("hypernode.binpack.normal-pod.enable", True)
        self._fading = arguments.number("hypernode.binpack.normal-pod.fading", 0.8)
        self._tier_weights = lru_cache(maxsize=1)(partial(_tier_weights, self._fading))
        self._closeness = lru_cache(maxsize=4)(_closeness)

    def limit_domains(self, site: Site, terms: Terms) -> None:
        rules = site.rules
        terms.searched |= bool(rules.job or rules.subgroups)
        terms.ignored.pop(JOB_FIELD, None)
        terms.ignored.pop(SUBGROUP_FIELD, None)
        terms.possible &= terms.layout.tier <= self._limit(rules.job, terms, JOB_FIELD, "its pods")
        terms.subgroup_limits = [
            self._limit(rule, terms, SUBGROUP_FIELD, "the pods of each subgroup") for rule in rules.subgroups
        ]

    def score_domains(self, request: Resources) -> Scores:
        return self._fill(request) * (100 * self._weight)

    def preferences(self, task: Task) -> Iterable[Preference]:
        if not self.state.network.fabric.domains or not self._weight:
            return ()
        if task.gang and task.gang.site:
            return self._near_its_own(task, task.gang.site)
        if not self._packs_ordinary_pods:
            return ()
        layout = self.state.network.layout
        domains, cell_of_row = layout.cells
        # Having no HyperNode in a tier counts as a full one, which keeps ordinary pods off the fabric.
        fill = np.concatenate((self._fill(task.shape.request), [1.0]))
        return (Preference((self._tier_weights(layout) @ fill[domains])[cell_of_row], self._weight),)

    def _limit(self, rule: Closeness | None, terms: Terms, field: str, whose: str) -> float:
        fabric = terms.layout.fabric
        if rule is None or not rule.hard:
            return math.inf
        if rule.limit is None:
            terms.ignored[field] = "it is hard, but names no tier"
            return math.inf
        tier = fabric.tier_named(rule.limit) if isinstance(rule.limit, str) else rule.limit
        if isinstance(tier, str):
            terms.rejections.append(Rejection(self.name, f"{field}: {tier}"))
            return -math.inf
        if tier < fabric.top_tier:
            terms.highest = max(terms.highest, tier)
            reason = f"by its networkTopology, {whose} must fit in one HyperNode of tier {tier} or lower"
            terms.rejections.append(Rejection(self.name, reason))
        elif not fabric.domains:
            terms.ignored[field] = "the cluster has no HyperNodes"
        return tier

    def _fill(self, request: Resources) -> Scores:
        """The weighted mean fill of each domain with the request added, or 0 if it would overflow."""
        layout, total = self.state.network.layout, self.state.table.total
        weights = {name: weight for name, weight in self._weights.items() if weight and name in request}
        fill, whole = np.zeros(len(layout)), sum(weights.values())
        if not all(map(total.get, weights)):
            return fill
        fits = np.ones(len(layout), bool)
        for resource, weight in weights.items():
            used, allocatable = layout.use(resource)
            after = used + request[resource]
            fits &= after <= allocatable
            fill += after / np.maximum(allocatable, 1) * (weight / whole)
        return fill * fits

    def _near_its_own(self, task: Task, site: Site) -> Iterable[Preference]:
        layout, subgroup = self.state.network.layout, site.subgroup(task)
        placed = site.part(layout, subgroup)
        if not placed.pods or len(layout.under[site.pins.get(subgroup, layout.root)]) == 1:
            return ()
        size = (
            site.gang.subgroups.size(subgroup) if site.gang.subgroups and subgroup else len(site.gang.tasks)
        )
        closeness = self._closeness(layout, placed.anchors[0])
        return (Preference(partial(_with_ties_broken, layout, closeness, placed, size), self._weight),)


def _tier_weights(fading: float, layout: Layout) -> Scores:
    tiers = np.array(layout.tiers, float)
    weights: Scores = fading ** (tiers - tiers[0 if fading <= 1 else -1])  # The largest is 1.
    return weights / weights.sum()  # type: ignore[no-any-return]


def _closeness(layout: Layout, anchor: int) -> Scores:
    """By node, from 0 for one that shares only the root with the anchor to 1 for the anchor's own."""
    scores, top = np.zeros(len(layout.table)), layout.tiers[-1]
    for domain in reversed(layout.lineage(anchor)):
        scores[layout.rows[domain]] = (top - layout.tier[domain]) / (top - layout.tiers[0])
    scores[layout.lowest == anchor] = 1
    return scores


def _with_ties_broken(
    layout: Layout, closeness: Scores, placed: Footprint, size: int, fitting: Mask
) -> Scores:
    shares = np.zeros(len(layout))
    shares[list(placed.inside)] = [count / max(size, placed.pods) for count in placed.inside.values()]
    shares[layout.root] = 0
    tied = closeness == (closeness * fitting).max()
    return closeness + shares[layout.lowest] * tied  # type: ignore[no-any-return]
