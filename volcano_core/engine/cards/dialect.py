"""What one device plugin's resources and annotations mean."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from volcano_core.engine.cards.choice import Ask, Card, Instance, Share, Strategy
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.pods import Container, Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.requests import parse_limits

MAX_CARDS = 256  # On one node.

_RECORD = re.compile(r"([^,\[]+)(?:\[([^\]]*)-(\d{1,4})\])?,[^,]*,(\d{1,10}),(\d{1,10})(?:,.*)?", re.ASCII)


class Unusable(ValueError):
    """A pod's request, or a node's annotation, makes no sense."""


class Listed(NamedTuple):
    """A card as its node lists it."""

    id: str
    card: Card | None  # None while it is unhealthy.
    model: str = ""
    mode: str = ""


class Wanted(NamedTuple):
    """What a pod asks. An empty rule allows everything."""

    asks: tuple[Ask, ...]
    mode: str = ""
    models: tuple[str, ...] = ()  # Parts of their names, in upper case.
    barred_models: tuple[str, ...] = ()
    ids: frozenset[str] = frozenset()
    barred_ids: frozenset[str] = frozenset()
    spread: bool = False  # Never beside a pod of its own gang.

    def allows(self, listed: Listed) -> bool:
        model = listed.model.upper()
        return (
            self.mode in ("", listed.mode)
            and (not self.models or any(part in model for part in self.models))
            and not any(part in model for part in self.barred_models)
            and (not self.ids or listed.id in self.ids)
            and listed.id not in self.barred_ids
        )


class Taken(NamedTuple):
    id: str  # Not the position, which may change.
    share: Share


Allocation = Sequence[Sequence[Taken]]  # By container.


class Dialect(ABC):
    noun: str  # Of one card, in reasons.
    resources: tuple[str, ...]  # A pod that asks for one of these speaks it.
    lock: ClassVar[str]  # The node annotation that its device plugin removes once a pod has been served.
    strategies: ClassVar[Mapping[str, Strategy]]  # By policy.
    apart: ClassVar[bool] = False  # A pod's containers never share a card.

    @abstractmethod
    def cards(self, node: Node) -> list[Listed]:
        """Raises Unusable."""

    @abstractmethod
    def wanted(self, pod: Pod, request: Resources) -> Wanted:
        """Corrects `request` where a plain sum over the containers is not what counts. Raises Unusable."""

    @abstractmethod
    def taken(self, pod: Pod) -> list[Taken]:
        """By the annotations of a pod that is bound. Records that make no sense are skipped."""

    @abstractmethod
    def annotations(
        self, allocation: Allocation, wanted: Wanted, node: str, now: float
    ) -> dict[str, str]: ...


def limits(container: Container) -> Resources:
    return parse_limits(container.resources.requests | container.resources.limits)


def container_asks(pod: Pod, count: str, memory: str, cores: str, percent: str = "") -> list[Ask]:
    """HAMi's convention: memory alone means one card, and no memory means all of it."""
    if any(limits(each).keys() & {count, memory} for each in pod.spec.init_containers):
        raise Unusable(f"an init container cannot ask for {count} or {memory}")
    asks = []
    for amounts in map(limits, pod.spec.containers):
        if cards := amounts.get(count, int(memory in amounts)):
            part = amounts.get(percent) or (0 if amounts.get(memory) else 100)
            asks.append(Ask(cards, 0 if part else amounts[memory], part, amounts.get(cores, 0)))
    return asks


def listed_names(pod: Pod, annotation: str) -> list[str]:
    return [
        name for part in pod.metadata.annotations.get(annotation, "").split(",") if (name := part.strip())
    ]


def read_records(text: str) -> Iterator[Taken]:
    for record in re.split("[:;]", text):
        if match := _RECORD.fullmatch(record):
            id, group, position, memory, cores = match.groups()
            yield Taken(
                id, Share(int(memory), int(cores), Instance(group, int(position)) if position else None)
            )


def write_records(container: Sequence[Taken], vendor: str) -> str:
    def name(id: str, instance: Instance | None) -> str:
        return f"{id}[{instance.group}-{instance.position}]" if instance else id

    return "".join(
        f"{name(id, each.instance)},{vendor},{each.memory},{each.cores}:" for id, each in container
    )
