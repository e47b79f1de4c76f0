"""Dividing one resource among claims."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from volcano_core.objects.quantities import GPU_MODEL_PREFIX, PODS, Resources

Shares = dict[str, float]


class Claim(NamedTuple):
    weight: float
    ceiling: float
    floor: float = 0  # Granted whatever the ceiling and the pool, but counted against the weighted part.
    start: float = 0  # Granted first; the weighted part comes on top.


def water_fill(pool: float, claims: Sequence[Claim]) -> list[float]:
    """Hands out the pool by weight, passing on what a claim cannot take. Floors may overdraw it."""
    shares = [claim.start for claim in claims]
    remaining = max(pool - sum(shares), 0)
    hungry = list(range(len(claims)))
    while hungry:
        per_weight = remaining / sum(claims[index].weight for index in hungry)
        for index in hungry:
            weight, ceiling, floor, start = claims[index]
            share = max(floor, start, min(shares[index] + per_weight * weight, ceiling))
            remaining -= share - shares[index]
            shares[index] = share
        hungry = [index for index in hungry if shares[index] < claims[index].ceiling]
        if remaining <= pool * 1e-12:
            break
    return shares


def divisible(total: Resources) -> Resources:
    """The resources that shares are taken of. GPU models would count the same GPUs twice."""
    return {name: n for name, n in total.items() if name != PODS and not name.startswith(GPU_MODEL_PREFIX)}


def dominant_share(held: Mapping[str, float], of: Mapping[str, float]) -> float:
    """The largest held / of, over the resources of which there is some."""
    largest = 0.0
    for name, amount in held.items():
        if (whole := of.get(name)) and (share := amount / whole) > largest:
            largest = share
    return largest
