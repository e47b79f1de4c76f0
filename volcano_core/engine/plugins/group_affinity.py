"""Keeps a gang out of the HyperNodes that hold certain other gangs."""

import numpy as np

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin
from volcano_core.engine.model.state import State
from volcano_core.engine.topology.layout import Layout
from volcano_core.engine.topology.peers import signals_about
from volcano_core.engine.topology.sites import Aversion, Site
from volcano_core.engine.topology.siting import PREFERRED_FIELD, REQUIRED_FIELD, Terms
from volcano_core.engine.waiting.rejections import Rejection


class GroupTopologyAffinity(Plugin):
    name = "group-topology-affinity"

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._weight = arguments.number("weight", 1)

    def limit_domains(self, site: Site, terms: Terms) -> None:
        layout = terms.layout
        terms.ignored.pop(REQUIRED_FIELD, None)
        for aversion in site.rules.required:
            tier = _tier(aversion, layout)
            if isinstance(tier, str):
                terms.possible[:] = False
                terms.rejections.append(Rejection(self.name, f"{REQUIRED_FIELD}: {tier}"))
                continue
            terms.highest = max(terms.highest, tier)
            terms.possible &= layout.inside(np.flatnonzero(layout.tier == tier).tolist())
            terms.taken |= layout.inside(self._occupied(site, aversion, layout, tier))
            reason = (
                f"by its podGroupAntiAffinity, its pods must fit in one HyperNode of tier {tier} "
                "that holds none of the groups it avoids"
            )
            terms.rejections.append(Rejection(self.name, reason, signals_about(aversion.peers)))

    def prefer_domains(self, site: Site, terms: Terms) -> None:
        if not site.rules.preferred:
            return
        layout, penalty = terms.layout, np.zeros(len(terms.layout))
        terms.searched = True
        terms.ignored.pop(PREFERRED_FIELD, None)
        for aversion in site.rules.preferred:
            if isinstance(tier := _tier(aversion, layout), str):
                terms.ignored[f"a term of {PREFERRED_FIELD}"] = tier
            else:
                penalty += layout.inside(self._occupied(site, aversion, layout, tier)) * aversion.weight
        terms.bonus += self._weight * np.maximum(100 - penalty, 0)

    def _occupied(self, site: Site, aversion: Aversion, layout: Layout, tier: int) -> list[int]:
        nodes = self.state.peers.nodes(aversion.peers, but=site.gang)
        domains = {domain for node in nodes for domain in layout.around.get(node, ())}
        return [domain for domain in domains if layout.tier[domain] == tier]


def _tier(aversion: Aversion, layout: Layout) -> int | str:
    """Its number, or else why it has none."""
    if isinstance(aversion.tier, str):
        return layout.fabric.tier_named(aversion.tier)
    return aversion.tier if aversion.tier in layout.tiers[:-1] else f"no HyperNode has tier {aversion.tier}"
