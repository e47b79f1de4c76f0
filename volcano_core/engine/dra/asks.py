"""What a claim asks for, with its device classes filled in. Claims with equal specs share one Ask."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from volcano_core.engine.dra.inventory import UNIT, Device, billionths
from volcano_core.engine.dra.selectors import Selector, selector
from volcano_core.engine.plugins.node_rules import tolerated
from volcano_core.objects.kubernetes import Taint
from volcano_core.objects.quantities import CLASS_QUOTA, MAX_AMOUNT, Resources, add
from volcano_core.objects.resource_claims import (
    Capacity,
    DeviceClaim,
    DeviceClass,
    DeviceSelector,
    ExactRequest,
    TaintRuleSpec,
)

MAX_DEVICES = 32  # In one claim: Kubernetes stores no more.


class Offer(NamedTuple):
    device: Device
    consumed: Mapping[str, int] | None  # None if the device is given out whole.
    tainted: bool


class Constraint(NamedTuple):
    attribute: str
    distinct: bool


class TaintRule:
    """One whose selectors cannot be evaluated taints the device: a drain must not fail open."""

    def __init__(self, spec: TaintRuleSpec, classes: Mapping[str, DeviceClass]) -> None:
        self.taint = spec.taint
        self._wanted = wanted = spec.device_selector
        self._selectors = wanted.selectors if wanted else []
        if wanted and wanted.device_class_name in classes:
            self._selectors = classes[wanted.device_class_name].spec.selectors + self._selectors
        elif wanted and wanted.device_class_name:
            self._wanted = None

    def covers(self, device: Device, pace: Callable[[], None]) -> bool:
        if not (wanted := self._wanted):
            return False
        named = zip((wanted.driver, wanted.pool, wanted.device), device.id, strict=True)
        try:
            return all(name in ("", actual) for name, actual in named) and all(
                each.selects(device, pace) for each in _compiled(self._selectors)
            )
        except ValueError:
            return True


class Option:
    """A request, or one entry of its prioritized list."""

    def __init__(self, name: str, spec: ExactRequest, device_class: DeviceClass, claim: DeviceClaim) -> None:
        if spec.allocation_mode not in ("ExactCount", "All"):
            raise ValueError(f"the allocation mode {spec.allocation_mode} is not supported")
        if spec.count < 0:
            raise ValueError("the count is negative")
        self.name = name
        self.spec = spec
        self.device_class = device_class
        self.count = None if spec.allocation_mode == "All" else max(spec.count, 1)
        self.capacity = {name: billionths(amount) for name, amount in spec.capacity.requests.items()}
        self.constraints = {
            index: Constraint(each.match_attribute or each.distinct_attribute, not each.match_attribute)
            for index, each in enumerate(claim.constraints)
            if self.is_among(each.requests)
        }
        self._selectors = _compiled(device_class.spec.selectors + spec.selectors)

    def is_among(self, requests: Sequence[str]) -> bool:
        """An empty list stands for all."""
        return not requests or self.name in requests or self.name.partition("/")[0] in requests

    def offers(
        self, devices: Iterable[Device], rules: Sequence[TaintRule], pace: Callable[[], None]
    ) -> list[Offer]:
        """The devices that would do if they were free. Raises SelectorError."""
        found = []
        for device in devices:
            if all(each.selects(device, pace) for each in self._selectors):
                shareable = device.spec.allow_multiple_allocations
                consumed = self._consumed(device) if shareable or self.capacity else {}
                if consumed is not None:
                    taints = device.spec.taints + [rule.taint for rule in rules if rule.covers(device, pace)]
                    found.append(
                        Offer(device, consumed if shareable else None, any(map(self._minds, taints)))
                    )
        return found

    def _minds(self, taint: Taint) -> bool:
        return taint.effect in ("NoSchedule", "NoExecute") and not tolerated(taint, self.spec.tolerations)

    def _consumed(self, device: Device) -> dict[str, int] | None:
        if not self.capacity.keys() <= device.spec.capacity.keys():
            return None
        consumed = {}
        for name, capacity in device.spec.capacity.items():
            amount = _rounded(self.capacity.get(name), capacity)
            if amount is None or amount > billionths(capacity.value):
                return None
            consumed[name] = amount
        return consumed


class Ask:
    """Raises ValueError, with the reason, for a claim that no node could serve."""

    def __init__(self, claim: DeviceClaim, classes: Mapping[str, DeviceClass]) -> None:
        if not all(each.match_attribute or each.distinct_attribute for each in claim.constraints):
            raise ValueError("one of its constraints is of a kind that is not supported")
        self.config = claim.config
        self.requests: list[list[Option]] = []
        for request in claim.requests:
            try:
                options = [
                    Option(name, spec, classes[spec.device_class_name], claim)
                    for name, spec in exact_requests(request.name, request.exactly, request.first_available)
                ]
            except KeyError as error:
                raise ValueError(
                    f"request {request.name}: device class {error.args[0]} does not exist"
                ) from None
            except ValueError as error:
                raise ValueError(f"request {request.name}: {error}") from error
            if not options:
                raise ValueError(f"request {request.name} is of a kind that is not supported")
            self.requests.append(options)
        self.fewest = sum(min(option.count or 1 for option in options) for options in self.requests)
        self.most = sum(max(option.count or MAX_DEVICES for option in options) for options in self.requests)
        if self.fewest > MAX_DEVICES:
            raise ValueError(f"it asks for {self.fewest} devices, and a claim can hold {MAX_DEVICES}")
        self.certain: Resources = {}  # What it costs its queue at least, wherever it is allocated.
        self.open_ended = False
        for first, *others in self.requests:
            if others or first.count is None:
                self.open_ended = True
            elif not first.spec.admin_access:
                add(self.certain, charges(first.spec, None), first.count)


def exact_requests(
    name: str, exactly: ExactRequest | None, first_available: list[ExactRequest]
) -> list[tuple[str, ExactRequest]]:
    return [(name, exactly)] if exactly else [(f"{name}/{each.name}", each) for each in first_available]


def charges(request: ExactRequest, consumed: Mapping[str, int] | None) -> Resources:
    """What one device costs its queue. Admin access takes nothing away, and costs nothing."""
    if request.admin_access:
        return {}
    if consumed is None:
        consumed = {name: billionths(amount) for name, amount in request.capacity.requests.items()}
    key = CLASS_QUOTA + request.device_class_name
    return {key: 1} | {
        f"{name}.{key}": min(-(-n // UNIT), MAX_AMOUNT) for name, n in consumed.items() if n > 0
    }


def _compiled(selectors: list[DeviceSelector]) -> list[Selector]:
    if not all(each.cel for each in selectors):
        raise ValueError("a selector is of a kind that is not supported")
    return [selector(each.cel.expression) for each in selectors if each.cel]


def _rounded(wanted: int | None, capacity: Capacity) -> int | None:
    """What a request takes of one capacity by its policy, or None if that forbids it."""
    policy = capacity.request_policy
    if wanted is None:
        return billionths(capacity.value if not policy or policy.default is None else policy.default)
    if policy and policy.valid_values:
        return next((valid for valid in map(billionths, policy.valid_values) if valid >= wanted), None)
    if policy and (valid_range := policy.valid_range):
        least, step = billionths(valid_range.min), billionths(valid_range.step or 0) or 1
        wanted = least + max(-((least - wanted) // step), 0) * step
        return wanted if valid_range.max is None or wanted <= billionths(valid_range.max) else None
    return wanted
