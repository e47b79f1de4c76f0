"""A gang's rules about the fabric, and where on it the gang stands."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from volcano_core.engine.model.shapes import PodFilter
from volcano_core.engine.model.subgroups import Subgroup
from volcano_core.engine.topology.layout import Layout
from volcano_core.objects.names import ALLOCATED_HYPERNODE
from volcano_core.objects.podgroups import NetworkTopology, PodGroup, PodGroupAffinityTerm
from volcano_core.objects.selectors import compile_selector

if TYPE_CHECKING:
    from volcano_core.engine.model.gangs import Gang, Task
    from volcano_core.engine.topology.siting import Terms

Tier = int | str  # Its number or its name.


class Closeness(NamedTuple):
    """A `networkTopology`."""

    hard: bool
    limit: Tier | None


class Aversion(NamedTuple):
    """A term of a `podGroupAntiAffinity`."""

    peers: PodFilter  # Matched against PodGroups.
    tier: Tier
    weight: int


class Rules(NamedTuple):
    job: Closeness | None
    subgroups: tuple[Closeness | None, ...]  # By policy.
    required: tuple[Aversion, ...]
    preferred: tuple[Aversion, ...]

    @property
    def averse(self) -> bool:
        return bool(self.required or self.preferred)


class Footprint:
    """How many of some placed pods each domain holds."""

    def __init__(self) -> None:
        self.pods = 0
        self.inside: dict[int, int] = {}

    def count(self, domains: list[int], sign: int) -> None:
        self.pods += sign
        inside = self.inside
        for domain in domains:
            if count := inside.get(domain, 0) + sign:
                inside[domain] = count
            else:
                del inside[domain]

    @property
    def anchors(self) -> list[int]:
        """The domains that hold them all, lowest first."""
        return sorted([domain for domain, count in self.inside.items() if count == self.pods])


class Site:
    def __init__(self, gang: "Gang", rules: Rules) -> None:
        self.gang = gang
        self.rules = rules
        self.recorded: str | None = gang.metadata.annotations.get(ALLOCATED_HYPERNODE, "")
        self.terms: tuple[Hashable, Terms] | None = None  # With all that they were worked out from.
        # While a search tries them: the gang's domain, and each subgroup's.
        self.confined: int | None = None
        self.pins: dict[Subgroup | None, int] = {}
        self._layout: Layout | None = None
        self._whole = Footprint()
        self._parts: dict[Subgroup | None, Footprint] = {}

    def subgroup(self, task: "Task") -> Subgroup | None:
        return self.gang.subgroups.of(task) if self.gang.subgroups else None

    def whole(self, layout: Layout) -> Footprint:
        if layout is not self._layout:
            self._layout, self._whole, self._parts = layout, Footprint(), {}
            for task in self.gang.tasks.values():
                if task.allocated:
                    self.count(task, 1)
        return self._whole

    def part(self, layout: Layout, subgroup: Subgroup | None) -> Footprint:
        whole = self.whole(layout)
        return self._parts.get(subgroup, _NOWHERE) if self.gang.subgroups else whole

    def count(self, task: "Task", sign: int) -> None:
        """A task has taken its place (1) or given it up (-1). One on an unknown node anchors nothing."""
        if self._layout and task.node and (domains := self._layout.around.get(task.node)):
            self._whole.count(domains, sign)
            if self.gang.subgroups:
                subgroup = self.gang.subgroups.of(task)
                if subgroup not in self._parts:
                    self._parts[subgroup] = Footprint()
                self._parts[subgroup].count(domains, sign)

    def kind(self, task: "Task") -> Hashable:
        """Equal for tasks that these rules treat alike."""
        subgroup = self.subgroup(task)
        anchored = self._parts.get(subgroup, _NOWHERE).pods
        return subgroup if subgroup is None or anchored else subgroup.policy

    def anchor(self, layout: Layout) -> str:
        """The name of the lowest domain that holds all of its placed pods."""
        anchors = self.whole(layout).anchors if layout.root else []
        return layout.names[anchors[0]] if anchors else ""

    def release(self) -> None:
        self.confined, self.pins = None, {}


_NOWHERE = Footprint()


def site_of(gang: "Gang", group: PodGroup) -> Site | None:
    """None for an ordinary gang."""
    spec = group.spec
    aversions = spec.topology_affinity and spec.topology_affinity.pod_group_anti_affinity
    if not (spec.network_topology or spec.sub_group_policy or aversions):
        return None
    rules = Rules(
        _closeness(spec.network_topology),
        tuple(_closeness(policy.network_topology) for policy in spec.sub_group_policy),
        tuple(_aversion(term, gang.namespace) for term in aversions.required) if aversions else (),
        tuple(_aversion(term, gang.namespace) for term in aversions.preferred) if aversions else (),
    )
    return Site(gang, rules) if any(rules) else None


def _closeness(rule: NetworkTopology | None) -> Closeness | None:
    if rule is None:
        return None
    limit = rule.highest_tier_name or None if rule.highest_tier_allowed is None else rule.highest_tier_allowed
    return Closeness(True, limit) if rule.mode == "hard" else Closeness(False, None)


def _aversion(term: PodGroupAffinityTerm, namespace: str) -> Aversion:
    own = frozenset([namespace] if term.namespace_selector is None else [])
    peers = PodFilter(
        compile_selector(term.pod_group_selector), own, compile_selector(term.namespace_selector)
    )
    return Aversion(
        peers, term.topology_tier_name if term.topology_tier is None else term.topology_tier, term.weight
    )
