"""Who has what of each card."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from volcano_core.admission.errors import Invalid
from volcano_core.engine.binds import Await, Preparation
from volcano_core.engine.cards.ascend import Ascend
from volcano_core.engine.cards.choice import Card, Strategy, Use, choose, times
from volcano_core.engine.cards.dialect import MAX_CARDS, Allocation, Dialect, Listed, Taken, Unusable, Wanted
from volcano_core.engine.cards.gpu_share import GpuShare
from volcano_core.engine.cards.locks import abandoned_lock, lock
from volcano_core.engine.cards.settings import BUILT_IN, parse_settings
from volcano_core.engine.cards.strategies import LeastWaste
from volcano_core.engine.cards.vgpu import Vgpu
from volcano_core.engine.config.stages import Preference
from volcano_core.engine.ledgers.ledger import Ledger
from volcano_core.engine.ledgers.surveys import Denial, Fit
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import NodeState, Scores, When
from volcano_core.engine.model.shapes import Obstacle
from volcano_core.engine.model.state import State
from volcano_core.objects.kinds import NODE
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources

LEAST_WASTE = "least-waste"


class Sharing(NamedTuple):
    """The arguments of `deviceshare`."""

    gpu_memory: bool
    gpu_number: bool
    vgpu: bool
    ascend: bool
    locks: bool
    policy: str
    weight: float
    config_map: Key
    exclusive: tuple[Mapping[str, str], ...]  # Pods that have all the labels of one never share a card.


class Need(NamedTuple):
    dialect: Dialect
    wanted: Wanted
    rules: frozenset[int]  # The exclusive ones that it matches.


class Grant(NamedTuple):
    noun: str
    allocation: Allocation
    confirmed: bool = False  # It was read from the bound pod.


@dataclass(slots=True)
class Shelf:
    """One node's cards of one dialect."""

    listed: list[Listed]
    problem: str = ""
    cards: tuple[Card | None, ...] = field(init=False)
    positions: dict[str, int] = field(init=False)
    uses: dict[When, tuple[Use, ...]] = field(default_factory=dict, compare=False)  # Summed when asked for.

    def __post_init__(self) -> None:
        self.cards = tuple(each.card for each in self.listed)
        self.positions = {each.id: position for position, each in enumerate(self.listed)}


class SharedCards(Ledger[Grant]):
    name = "deviceshare"
    kinds = (NODE,)
    settings: Sharing | None

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.problem = ""  # With the device plugins' configuration.
        self._devices = BUILT_IN
        self._dialects: dict[str, Dialect] | None = None
        self._shelves: dict[str, dict[Dialect, Shelf]] = {}
        self._holders: dict[tuple[NodeState, When], dict[Task, Grant]] = {}
        self._least_waste = LeastWaste(())
        self._abandoned: dict[str, dict[str, str]] = {}  # By node and lock: what an earlier leader left.

    def read_device_settings(self, text: str) -> None:
        """A text that cannot be used leaves the last good one in force."""
        try:
            devices, self.problem = parse_settings(text), ""
        except Invalid as error:
            devices, self.problem = self._devices, str(error)
        if devices != self._devices:
            self._devices = devices
            self.reconfigured()
            self.touch()
            self.state.ledgers.reread_all()

    def reconfigured(self) -> None:
        self._dialects = None
        self._shelves.clear()

    def learn(self) -> None:
        if self.settings and self.settings.policy == LEAST_WASTE:
            needs = (each.get(self) for _, each in self.state.appetites.recent)
            learned = LeastWaste(ask for need in needs if isinstance(need, Need) for ask in need.wanted.asks)
            if learned.differs_from(self._least_waste):
                self._least_waste = learned
                self.touch()

    def need(self, pod: Pod, namespace: str, request: Resources) -> Need | Obstacle | None:
        dialects = self._by_resource()
        if not self.settings or dialects.keys().isdisjoint(request):
            return None
        dialect, *others = {dialects[name]: None for name in request if name in dialects}
        if others:
            return Obstacle(self.name, f"a pod cannot have both a {dialect.noun} and a {others[0].noun}")
        try:
            wanted = dialect.wanted(pod, request)
        except Unusable as error:
            return Obstacle(self.name, str(error))
        labels = pod.metadata.labels.items()
        rules = frozenset(n for n, rule in enumerate(self.settings.exclusive) if rule.items() <= labels)
        return Need(dialect, wanted, rules) if wanted.asks else None

    def question(self, task: Task, when: When) -> Hashable:
        need: Need = task.shape.needs[self]
        return (need, task.gang) if need.wanted.spread else need

    def likeness(self, task: Task, node: NodeState, when: When) -> Hashable:
        dialect, wanted, rules = task.shape.needs[self]
        shelf = self.shelf(node, dialect)
        if rules or any(wanted[1:]):
            return None
        return shelf.problem, shelf.cards, (node, when) in self._holders and self.uses(node, dialect, when)

    def fit(self, task: Task, node: NodeState, when: When) -> Fit[Grant] | Denial:
        dialect, wanted, rules = task.shape.needs[self]
        shelf, noun = self.shelf(node, dialect), dialect.noun
        if not shelf.listed:
            return Denial(shelf.problem or f"node(s) had no {noun}", curable=False)
        cards = shelf.cards
        if any(wanted[1:]) or rules:
            cards = tuple(each.card if wanted.allows(each) else None for each in shelf.listed)
            if not any(cards):
                return Denial(f"node(s) had no {noun} of the mode, type or UUID asked for", curable=False)
            shunned = set(self._shunned(task, node, when))
            cards = tuple(
                None if each.id in shunned else card for each, card in zip(shelf.listed, cards, strict=True)
            )
        uses = self.uses(node, dialect, when)
        if not (choice := choose(cards, uses, wanted.asks, self._strategy(dialect), dialect.apart)):
            return Denial(f"node(s) had no {noun} with enough left")
        allocation = [[Taken(shelf.listed[at].id, share) for at, share in each] for each in choice.shares]
        return Fit(Grant(noun, allocation), round(choice.score))

    def is_countable(self, task: Task) -> bool:
        return True

    def times(self, task: Task, node: NodeState, when: When | None) -> int:
        dialect, wanted, _ = task.shape.needs[self]
        cards = self.shelf(node, dialect).cards
        uses = (Use(),) * len(cards) if when is None else self.uses(node, dialect, when)
        return min(times(cards, uses, ask) for ask in wanted.asks)

    def preference(self, scores: Scores) -> Preference:
        return Preference(scores, self.settings.weight / 100 if self.settings else 0)

    def held(self, task: Task, node: NodeState, granted: Grant | None) -> Grant | None:
        """The annotations count once, as they were bound: whoever owns the pod can change them."""
        if granted and (granted.confirmed or not task.pod.spec.node_name):
            return granted
        need = task.shape.needs[self]
        for dialect in [need.dialect] if isinstance(need, Need) else self.dialects:
            if taken := dialect.taken(task.pod):
                return Grant(dialect.noun, [taken], confirmed=True)
        return granted

    def count(self, task: Task, node: NodeState, grant: Grant, when: When, sign: int) -> None:
        holders = self._holders.setdefault((node, when), {})
        if sign > 0:
            holders[task] = grant
        elif holders.pop(task) and not holders:
            del self._holders[node, when]
        for shelf in self._shelves.get(node.name, {}).values():
            shelf.uses.pop(when, None)

    def bind(self, task: Task, node: NodeState, grant: Grant) -> Preparation:
        dialect, wanted, _ = task.shape.needs[self]
        steps = [self._lock(node, dialect.lock)] if self.settings and self.settings.locks else []
        return Preparation(steps, dialect.annotations(grant.allocation, wanted, node.name, self.state.now))

    def _lock(self, node: NodeState, annotation: str) -> Await:
        abandoned = self._abandoned.setdefault(node.name, {})
        if annotation not in abandoned:
            abandoned[annotation] = abandoned_lock(node, annotation)
        return lock(node.name, annotation, abandoned[annotation])

    def observe(self, node: Node, deleted: bool) -> None:
        if deleted:
            self._abandoned.pop(node.metadata.name, None)
        shelves = self._shelves.get(node.metadata.name)
        if shelves and (deleted or any(shelf != _shelve(node, each) for each, shelf in shelves.items())):
            del self._shelves[node.metadata.name]
            self.touch(filter(None, [self.state.nodes.get(node.metadata.name)]))
            self.ease()

    def shelf(self, node: NodeState, dialect: Dialect) -> Shelf:
        if not node.node:
            return Shelf([])
        shelves = self._shelves.setdefault(node.name, {})
        if dialect not in shelves:
            shelves[dialect] = _shelve(node.node, dialect)
        return shelves[dialect]

    def uses(self, node: NodeState, dialect: Dialect, when: When) -> tuple[Use, ...]:
        shelf = self.shelf(node, dialect)
        if when not in shelf.uses:
            uses = [Use()] * len(shelf.cards)
            for _, taken in self.holdings(node, dialect, when):
                if (position := shelf.positions.get(taken.id)) is not None and (
                    card := shelf.cards[position]
                ):
                    uses[position] = uses[position].plus(taken.share, card)
            shelf.uses[when] = tuple(uses)
        return shelf.uses[when]

    def holdings(self, node: NodeState, dialect: Dialect, when: When) -> Iterator[tuple[Task, Taken]]:
        for task, grant in self._holders.get((node, when), {}).items():
            if grant.noun == dialect.noun:
                yield from ((task, taken) for container in grant.allocation for taken in container)

    @property
    def dialects(self) -> list[Dialect]:
        return list(dict.fromkeys(self._by_resource().values()))

    def _by_resource(self) -> dict[str, Dialect]:
        if self._dialects is None:
            self._dialects = {name: each for each in self._enabled() for name in each.resources}
        return self._dialects

    def _enabled(self) -> Iterator[Dialect]:
        if sharing := self.settings:
            yield GpuShare(sharing.gpu_memory, sharing.gpu_number)
            if sharing.vgpu:
                yield Vgpu(self._devices.nvidia)
            for model in self._devices.npus.configs if sharing.ascend else ():
                yield Ascend(model, self._devices.npus.hami_vnpu_core)

    def _strategy(self, dialect: Dialect) -> Strategy:
        policy = self.settings.policy if self.settings else ""
        return self._least_waste if policy == LEAST_WASTE else dialect.strategies[policy]

    def _shunned(self, task: Task, node: NodeState, when: When) -> Iterator[str]:
        dialect, wanted, rules = task.shape.needs[self]
        for holder, taken in self.holdings(node, dialect, when):
            theirs = holder.shape.needs[self]
            rival = isinstance(theirs, Need) and rules & theirs.rules and not taken.share.instance
            if rival or (wanted.spread and holder.gang is task.gang):
                yield taken.id


def _shelve(node: Node, dialect: Dialect) -> Shelf:
    try:
        listed = dialect.cards(node)
    except Unusable as error:
        return Shelf([], f"node(s) had a malformed {error}")
    if len(listed) > MAX_CARDS or len({each.id for each in listed}) < len(listed):
        return Shelf([], f"node(s) listed a {dialect.noun} twice, or more than {MAX_CARDS}")
    return Shelf(listed)
