"""A claim's devices, as the engine counts them and as its status says them."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from volcano_core.engine.dra.asks import Ask, charges, exact_requests
from volcano_core.engine.dra.inventory import UNIT, Device, DeviceId, billionths
from volcano_core.engine.dra.search import Pick
from volcano_core.engine.ledgers.reach import Reach, selected_by
from volcano_core.engine.model.nodes import NODE_NAME
from volcano_core.objects.meta import Manifest, Requirement
from volcano_core.objects.pods import NodeSelector, NodeSelectorTerm
from volcano_core.objects.quantities import MEMORY, Resources, add, format_quantity
from volcano_core.objects.resource_claims import (
    AllocatedDevice,
    AllocatedDevices,
    AllocationResult,
    ResourceClaim,
)


class Hold(NamedTuple):
    device: DeviceId
    consumed: tuple[tuple[str, int], ...] | None  # None if it has the whole device.


class Allocation(NamedTuple):
    holds: tuple[Hold, ...]
    reach: Reach
    charges: tuple[tuple[str, int], ...]


def read(claim: ResourceClaim, result: AllocationResult) -> Allocation:
    requests = {
        name: spec
        for each in claim.spec.devices.requests
        for name, spec in exact_requests(each.name, each.exactly, each.first_available)
    }
    holds = []
    total: Resources = {}
    for each in result.devices.results:
        consumed = {name: billionths(amount) for name, amount in each.consumed_capacity.items()}
        if not each.admin_access:
            shared = tuple(sorted(consumed.items())) if each.share_id else None
            holds.append(Hold((each.driver, each.pool, each.device), shared))
        if each.request in requests:
            add(total, charges(requests[each.request], consumed if each.share_id else None))
    return Allocation(tuple(holds), selected_by(result.node_selector), tuple(sorted(total.items())))


class Choice:
    """Devices that the engine has picked for a claim. Most are never taken, so the rest is lazy."""

    def __init__(self, claim: ResourceClaim, ask: Ask, picks: Sequence[Pick], node: str, firm: bool) -> None:
        self._claim = claim
        self.ask = ask
        self._picks = picks
        self._node = node
        self.firm = firm  # They are free now, and not only once some pods have left.
        self._date: float | None = None

    def dated(self, now: float) -> float:
        """Each pod that shares the claim must write the very same allocation."""
        self._date = self._date or now
        return self._date

    @property
    def devices(self) -> list[Device]:
        return [pick.offer.device for pick in self._picks]

    @cached_property
    def allocation(self) -> Allocation:
        return read(self._claim, self.result)

    @cached_property
    def result(self) -> AllocationResult:
        devices = AllocatedDevices([self._entry(pick) for pick in self._picks], self._config())
        return AllocationResult(devices, self._node_selector())

    def _entry(self, pick: Pick) -> AllocatedDevice:
        (device, consumed, _), option = pick.offer, pick.option
        share = "/".join((self._claim.metadata.uid, option.name, *device.id))
        return AllocatedDevice(
            option.name,
            *device.id,
            admin_access=option.spec.admin_access,
            tolerations=option.spec.tolerations,
            share_id="" if consumed is None else str(uuid.uuid5(uuid.NAMESPACE_OID, share)),
            consumed_capacity={name: _written(amount) for name, amount in (consumed or {}).items()},
            binding_conditions=device.spec.binding_conditions,
            binding_failure_conditions=device.spec.binding_failure_conditions,
        )

    def _config(self) -> list[Manifest]:
        """The classes' comes first, so that the claim's own overrides it."""
        options = list({pick.option: None for pick in self._picks})
        config = []
        for name, device_class in {o.spec.device_class_name: o.device_class for o in options}.items():
            requests = [option.name for option in options if option.spec.device_class_name == name]
            config += [
                each | {"source": "FromClass", "requests": requests} for each in device_class.spec.config
            ]
        for each in self.ask.config:
            if not each.get("requests") or any(option.is_among(each["requests"]) for option in options):
                config.append(each | {"source": "FromClaim"})
        return config

    def _node_selector(self) -> NodeSelector | None:
        devices = self.devices
        if any(each.where.node_name or each.spec.binds_to_node for each in devices):
            return NodeSelector([NodeSelectorTerm([], [Requirement(NODE_NAME, "In", [self._node])])])
        # Kubernetes allows a device one term only.
        terms = [
            t for d in devices if d.where.node_selector for t in d.where.node_selector.node_selector_terms
        ]
        expressions = _distinct([each for term in terms for each in term.match_expressions])
        fields = _distinct([each for term in terms for each in term.match_fields])
        return NodeSelector([NodeSelectorTerm(expressions, fields)]) if terms else None


def _distinct(requirements: list[Requirement]) -> list[Requirement]:
    return list({(each.key, each.operator, frozenset(each.values)): each for each in requirements}.values())


def _written(amount: int) -> str:
    return f"{amount}n" if amount % UNIT else format_quantity(MEMORY, amount // UNIT)
