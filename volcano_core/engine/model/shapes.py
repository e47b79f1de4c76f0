"""The part of a pod that decides where it can go. Pods that agree on it share one Shape, and its caches."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec

from volcano_core.objects.names import PREEMPTABLE, REVOCABLE_ZONE, TRUE
from volcano_core.objects.pods import Affinity, NodeAffinity, Pod, PodAffinity, PodAffinityTerm, Toleration
from volcano_core.objects.quantities import PODS, Resources
from volcano_core.objects.requests import pod_requests, request_terms
from volcano_core.objects.selectors import NOTHING, Selector, clauses, compile_selector

if TYPE_CHECKING:
    from volcano_core.engine.ledgers.ledger import Ledger


class PodFilter(NamedTuple):
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector = NOTHING  # Namespaces that count besides the named ones.


class Selection(NamedTuple):
    """The placed pods that pass every one of the filters."""

    filters: tuple[PodFilter, ...]


class Term(NamedTuple):
    """A pod's liking (positive weight) or dislike for the domains in which selected pods run."""

    selection: Selection
    topology_key: str
    weight: int = 0  # Zero if it is required.


class Spread(NamedTuple):
    selection: Selection
    topology_key: str
    max_skew: int
    min_domains: int
    required: bool
    honours_affinity: bool
    honours_taints: bool


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str  # Empty for all of the node's addresses.


class Relations(NamedTuple):
    """How a pod's place depends on other pods."""

    ports: tuple[HostPort, ...] = ()
    together: tuple[Term, ...] = ()
    apart: tuple[Term, ...] = ()
    preferences: tuple[Term, ...] = ()
    spreads: tuple[Spread, ...] = ()


UNRELATED = Relations()


@dataclass(frozen=True, eq=False)
class Constraints:
    """What a pod asks of the node object itself."""

    node_selector: dict[str, str]
    node_affinity: NodeAffinity | None
    tolerations: list[Toleration]
    revocable: bool = False  # Whether it may use nodes that are only lent for some hours.
    agent: bool = False  # Whether it names the agent scheduler.


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Keeps a pod off every node, until the pod or an object that its ledger reads has changed."""

    ledger: str
    reason: str


@dataclass(frozen=True, eq=False)
class Shape:
    request: Resources  # Includes one of the node's `pods`.
    constraints: Constraints
    relations: Relations
    images: tuple[str, ...]
    needs: "Mapping[Ledger[Any], Any]" = field(default_factory=dict)  # Only of the ledgers that it asks.
    obstacle: Obstacle | None = None  # The first among those.

    @cached_property
    def size(self) -> Hashable:
        """Equal for shapes that the same nodes have room for. Pods with claims of their own often differ."""
        return frozenset(self.request.items()), self.constraints

    @property
    def best_effort(self) -> bool:
        return len(self.request) == 1


class Shapes:
    def __init__(self, ledgers: "Sequence[Ledger[Any]]" = ()) -> None:
        self._ledgers = ledgers
        self.agent_name: str | None = None
        self._constraints: WeakValueDictionary[bytes, Constraints] = WeakValueDictionary()
        self._shapes: WeakValueDictionary[object, Shape] = WeakValueDictionary()
        self._last: tuple[object, Resources] = None, {}

    def of(self, pod: Pod, namespace: str, inherited: dict[str, str] | None = None) -> Shape:
        """For a template, `inherited` are the annotations of its job."""
        spec = pod.spec
        wanted = (
            spec.node_selector,
            spec.affinity.node_affinity if spec.affinity else None,
            spec.tolerations,
            _revocable(pod.metadata.annotations | inherited if inherited else pod.metadata.annotations),
            spec.scheduler_name == self.agent_name,
        )
        encoded = msgspec.msgpack.encode(wanted)
        constraints = self._constraints.get(encoded)
        if constraints is None:
            constraints = self._constraints[encoded] = Constraints(*wanted)
        request = self._request(pod)
        relations = _relations(pod, namespace)
        images = tuple([container.image for container in spec.init_containers + spec.containers])
        needs: tuple[tuple[Ledger[Any], Hashable], ...] = ()
        for ledger in self._ledgers:
            if (need := ledger.need(pod, namespace, request)) is not None:
                needs += ((ledger, need),)
        key = (frozenset(request.items()), constraints, relations, images, needs)
        shape = self._shapes.get(key)
        if shape is None:
            obstacle = next((need for _, need in needs if isinstance(need, Obstacle)), None)
            shape = self._shapes[key] = Shape(request, constraints, relations, images, dict(needs), obstacle)
        return shape

    def _request(self, pod: Pod) -> Resources:
        """A job's pods come one after another."""
        if (sizes := request_terms(pod)) != self._last[0]:
            self._last = sizes, pod_requests(pod) | {PODS: 1}
        return dict(self._last[1])


def _revocable(annotations: Mapping[str, str]) -> bool:
    zone = annotations.get(REVOCABLE_ZONE)
    return annotations.get(PREEMPTABLE) in TRUE if zone is None else zone == "*"


def _relations(pod: Pod, namespace: str) -> Relations:
    spec = pod.spec
    sidecars = [container for container in spec.init_containers if container.restart_policy == "Always"]
    ports = [
        HostPort(port.protocol, number, "" if port.host_ip == "0.0.0.0" else port.host_ip)
        for container in spec.containers + sidecars
        for port in container.ports
        if (number := port.host_port or (port.container_port if spec.host_network else 0))
    ]
    if not (ports or spec.affinity or spec.topology_spread_constraints):
        return UNRELATED

    def pods(term: PodAffinityTerm) -> PodFilter:
        named = term.namespaces or ([] if term.namespace_selector else [namespace])
        return PodFilter(
            compile_selector(term.label_selector), frozenset(named), compile_selector(term.namespace_selector)
        )

    def single(term: PodAffinityTerm, weight: int = 0) -> Term:
        return Term(Selection((pods(term),)), term.topology_key, weight)

    affinity = spec.affinity or Affinity()
    likes, dislikes = affinity.pod_affinity or PodAffinity(), affinity.pod_anti_affinity or PodAffinity()
    # Only a pod that matches all of the required affinity terms satisfies any of them.
    companions = Selection(tuple(map(pods, likes.required)))
    spreads = []
    for spread in spec.topology_spread_constraints:
        own = {key: value for key, value in pod.metadata.labels.items() if key in spread.match_label_keys}
        selector = compile_selector(spread.label_selector) + clauses(own)
        spreads.append(
            Spread(
                Selection((PodFilter(selector, frozenset([namespace])),)),
                spread.topology_key,
                spread.max_skew,
                spread.min_domains,
                required=spread.when_unsatisfiable == "DoNotSchedule",
                honours_affinity=spread.node_affinity_policy == "Honor",
                honours_taints=spread.node_taints_policy == "Honor",
            )
        )
    relations = Relations(
        tuple(ports),
        tuple(Term(companions, term.topology_key) for term in likes.required),
        tuple(map(single, dislikes.required)),
        tuple(
            single(each.pod_affinity_term, sign * each.weight)
            for sign, terms in ((1, likes.preferred), (-1, dislikes.preferred))
            for each in terms
            if each.weight
        ),
        tuple(spreads),
    )
    return UNRELATED if relations == UNRELATED else relations
