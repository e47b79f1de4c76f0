"""Kubernetes quantities as exact integers: millicores for CPU, whole units for everything else."""

import math
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float
ResourceList = dict[str, Quantity]  # As written in a manifest.
Resources = dict[str, int]  # Parsed.

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
GPU = "nvidia.com/gpu"
# A quota may name "gpu-model/<value of the node's model label>" to count the GPUs of one model.
GPU_MODEL_PREFIX = "gpu-model/"
CLASS_QUOTA = "deviceclass/"  # Followed by its name: the devices that claims have of a class.

# Larger amounts saturate here (a pebibyte), so that each is exact as a float64 as well.
MAX_AMOUNT = 2**50

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]?))", re.ASCII
)


class QuantityError(ValueError):
    def __init__(self, resource: str, problem: str) -> None:
        super().__init__(f"{resource}: {problem}")
        self.resource = resource
        self.problem = problem


@lru_cache(maxsize=65536)
def parse_quantity(resource: str, quantity: Quantity) -> int:
    """Rounds up, as Kubernetes does. Quota-style names such as `requests.cpu` are CPU too."""
    amount = exact_quantity(resource, quantity) * (1000 if _is_cpu(resource) else 1)
    if amount < 0:
        raise QuantityError(resource, "must be greater than or equal to 0")
    return min(math.ceil(amount), MAX_AMOUNT)


def exact_quantity(resource: str, quantity: Quantity) -> Fraction:
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if not match:
        raise QuantityError(resource, f"{str(quantity)[:50]!r} is not a quantity such as 8, 500m or 64Gi")
    number, exponent, suffix = match.groups()
    scale = _BINARY.get(suffix) or Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])
    return Fraction(number) * scale


def format_quantity(resource: str, amount: int) -> str:
    if _is_cpu(resource):
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and is_bytes(resource):
        for suffix, size in reversed(_BINARY.items()):
            if amount % size == 0:
                return f"{amount // size}{suffix}"
    return str(amount)


def parse_resources(written: Mapping[str, Quantity]) -> Resources:
    return {name: parse_quantity(name, quantity) for name, quantity in written.items()}


def format_resources(amounts: Mapping[str, int]) -> dict[str, str]:
    return {name: format_quantity(name, amount) for name, amount in sorted(amounts.items())}


def add(total: Resources, amounts: Mapping[str, int], times: int = 1) -> None:
    """Changes `total` in place. Zeros are dropped, so that equal sums compare equal."""
    for name, amount in amounts.items():
        if new := total.get(name, 0) + amount * times:
            total[name] = new
        else:
            total.pop(name, None)


def summed(parts: Iterable[Mapping[str, int]]) -> Resources:
    total: Resources = {}
    for part in parts:
        add(total, part)
    return total


def largest(*parts: Mapping[str, int]) -> Resources:
    """The largest amount of each resource."""
    peak: Resources = {}
    for part in parts:
        for name, amount in part.items():
            peak[name] = max(amount, peak.get(name, 0))
    return peak


def excess(amounts: Mapping[str, int], over: Mapping[str, int]) -> Resources:
    """What `amounts` has beyond `over`, for each resource of which it has more. Neither has zeros."""
    if not (amounts and over):
        return dict(amounts)
    return {name: rest for name, amount in amounts.items() if (rest := amount - over.get(name, 0)) > 0}


def is_bytes(resource: str) -> bool:
    return resource.endswith((MEMORY, "storage")) or "hugepages-" in resource


def _is_cpu(resource: str) -> bool:
    return resource in (CPU, "requests.cpu", "limits.cpu")
