"""What a policy's topology plugins allow a gang. As a filter, it holds whoever places the pods to that."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from volcano_core.engine.config.stages import Verdict
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import Amounts, Mask, Scores, When
from volcano_core.engine.model.state import State
from volcano_core.engine.model.subgroups import Subgroup
from volcano_core.engine.topology.layout import Layout
from volcano_core.engine.topology.sites import Footprint, Site
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.objects.fabric import Flaw
from volcano_core.objects.quantities import Resources

_OUTSIDE = "node(s) were outside the HyperNode that it is confined to"
_FAULTS_TOLD = 3


@dataclass(eq=False)
class Terms:
    """A gang's rules as they apply to one layout. Masks and scores are by domain."""

    layout: Layout
    possible: Mask  # For the gang as a whole, were there no other gangs.
    taken: Mask  # Barred by other gangs.
    bonus: Scores
    subgroup_limits: list[float]  # By policy.
    highest: float = -math.inf  # The highest tier that a limit names.
    searched: bool = False  # Whether any plugin has a say.
    rejections: list[Rejection] = field(default_factory=list)  # To add if it finds no room.
    ignored: dict[str, str] = field(default_factory=dict)  # By field, why it has no effect.

    def for_gang(self, placed: Footprint) -> list[int]:
        return _holding(self.possible & ~self.taken, placed)

    def for_subgroup(self, subgroup: Subgroup | None, placed: Footprint) -> list[int]:
        return _holding(self.layout.tier <= self.limit(subgroup), placed)

    def limit(self, subgroup: Subgroup | None) -> float:
        return self.subgroup_limits[subgroup.policy] if subgroup else math.inf

    @property
    def binding(self) -> bool:
        """Whether some placement would break them."""
        lowest = min(self.subgroup_limits, default=math.inf)
        return not self.possible[-1] or lowest < self.layout.tier[-1]


@runtime_checkable
class LimitsDomains(Protocol):
    def limit_domains(self, site: Site, terms: Terms) -> None:
        """Narrows the terms, and takes the fields that it enforces out of `ignored`."""


@runtime_checkable
class PrefersDomains(Protocol):
    def prefer_domains(self, site: Site, terms: Terms) -> None:
        """Adds to the bonus: the scores that do not depend on what is placed."""


@runtime_checkable
class ScoresDomains(Protocol):
    def score_domains(self, request: Resources) -> Scores:
        """For pods that ask for this much together."""


class Siting:
    name = "topology"

    def __init__(
        self,
        state: State,
        limiters: Sequence[LimitsDomains],
        preferrers: Sequence[PrefersDomains],
        scorers: Sequence[ScoresDomains],
    ) -> None:
        self._state = state
        self._limiters = limiters
        self._preferrers = preferrers
        self._scorers = scorers

    def terms(self, site: Site) -> Terms:
        state, layout = self._state, self._state.network.layout
        key = (self, layout, site.rules.averse and (state.peers.version, state.trial))
        if site.terms is None or site.terms[0] != key:
            site.terms = key, self._work_out(site, layout)
        return site.terms[1]

    def filter_for_task(self, task: Task, when: When) -> Iterable[Verdict]:
        return self._verdicts(task, task.gang.site) if task.gang and task.gang.site else ()

    def scores(self, terms: Terms, request: Resources) -> Scores:
        return sum([each.score_domains(request) for each in self._scorers], terms.bonus)

    def most_in_one_domain(self, gang: Gang, slots: Amounts) -> int:
        assert gang.site
        terms = self.terms(gang.site)
        return int(terms.layout.sums(slots)[terms.possible].max(initial=0)) if len(slots) else 0

    def _verdicts(self, task: Task, site: Site) -> Iterator[Verdict]:
        layout, subgroup = self._state.network.layout, site.subgroup(task)
        if subgroup in site.pins:
            yield Verdict(layout.outside(site.pins[subgroup]), _OUTSIDE)
            return
        terms = self.terms(site)
        if site.confined is not None:
            yield Verdict(layout.outside(site.confined), _OUTSIDE)
        elif not terms.possible[-1]:
            yield Verdict(layout.outside(*terms.for_gang(site.whole(layout))), _OUTSIDE)
        if terms.limit(subgroup) < layout.tier[-1]:
            yield Verdict(
                layout.outside(*terms.for_subgroup(subgroup, site.part(layout, subgroup))), _OUTSIDE
            )

    def _work_out(self, site: Site, layout: Layout) -> Terms:
        rules, size = site.rules, len(layout)
        limits = [math.inf] * len(rules.subgroups)
        terms = Terms(layout, np.ones(size, bool), np.zeros(size, bool), np.zeros(size), limits)
        for name, given, plugin in (
            (JOB_FIELD, rules.job, "network-topology-aware"),
            (SUBGROUP_FIELD, any(rules.subgroups), "network-topology-aware"),
            (REQUIRED_FIELD, rules.required, "group-topology-affinity"),
            (PREFERRED_FIELD, rules.preferred, "group-topology-affinity"),
        ):
            if given:
                terms.ignored[name] = f"the plugin {plugin} is not on"
        for limiter in self._limiters:
            limiter.limit_domains(site, terms)
        for preferrer in self._preferrers:
            preferrer.prefer_domains(site, terms)
        faults = dict.fromkeys(
            fault.message
            for fault in layout.fabric.faults
            if fault.flaw is not Flaw.TIER_NAME
            and layout.fabric.domains[fault.hypernode].tier <= terms.highest
        )
        terms.rejections += [Rejection(self.name, message) for message in list(faults)[:_FAULTS_TOLD]]
        room = (Change.NODES, Change.ROOM) if terms.possible.any() else ()
        terms.rejections.append(Rejection(self.name, "", (Change.FABRIC, *room)))
        terms.searched = terms.binding or (terms.searched and size > 1)
        return terms


JOB_FIELD = "spec.networkTopology"
SUBGROUP_FIELD = "spec.subGroupPolicy[].networkTopology"
REQUIRED_FIELD = "spec.topologyAffinity.podGroupAntiAffinity.required"
PREFERRED_FIELD = "spec.topologyAffinity.podGroupAntiAffinity.preferred"


def _holding(allowed: Mask, placed: Footprint) -> list[int]:
    if placed.pods:
        return [domain for domain in placed.anchors if allowed[domain]]
    return np.flatnonzero(allowed).tolist()
