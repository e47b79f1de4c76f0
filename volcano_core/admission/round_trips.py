"""A Go client that reads an object and writes it back respells it. That is not a change."""

from typing import Any

from volcano_core.objects.durations import parse_duration
from volcano_core.objects.quantities import CPU, parse_quantity

_QUANTITY_MAPS = ("requests", "limits", "overhead")
_QUANTITIES = ("sizeLimit", "divisor")
_DURATIONS = ("timeout", "runningEstimate")


def is_respelling(stored: Any, written: Any, key: str, parent: str) -> bool:
    """Of the field `parent.key`; None is absent. Go drops zeros, adds empty structs, reformats amounts."""
    if written is None:
        return not stored
    if stored is None:
        return written == {} or (key, written) in (("divisor", "0"), ("name", ""))
    try:
        if key in _DURATIONS:
            return parse_duration(str(stored)) == parse_duration(str(written))
        if parent in _QUANTITY_MAPS or key in _QUANTITIES:
            return all(parse_quantity(unit, stored) == parse_quantity(unit, written) for unit in (CPU, key))
    except (ValueError, TypeError):
        pass
    return False
