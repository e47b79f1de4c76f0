"""Sets of replica indexes as the bits of an integer, which cost about the same for 5,000 pods as for five."""

from collections.abc import Iterator

Slots = int


def first(count: int) -> Slots:
    return (1 << count) - 1


def indexes(slots: Slots) -> Iterator[int]:
    while slots:
        lowest = slots & -slots
        yield lowest.bit_length() - 1
        slots ^= lowest


def widened(slots: Slots, block: int) -> Slots:
    """Every block of that size that holds one of `slots`, whole."""
    blocks = 0
    while slots:
        blocks |= first(block) << next(indexes(slots)) // block * block
        slots &= ~blocks
    return blocks


def pack(slots: Slots) -> str:
    return f"{slots:x}"


def unpack(text: str) -> Slots:
    return int(text, 16)
