"""Prints what others wrote, so that it cannot command the terminal."""

import json
import re
import sys
from collections.abc import Sequence

import msgspec

# All control characters but tab, newline and carriage return, and an escape that sets a colour.
_COMMANDING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[0-9;]*m)")


def plain(text: object) -> str:
    if (whole := str(text)).isprintable():
        return whole
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in whole)


def coloured(text: str) -> str:
    """For a log, whose colours and progress bars are worth keeping."""
    return _COMMANDING.sub(lambda found: plain(found[0]), text)


def say(text: object) -> None:
    print(plain(text), flush=True)


def complain(text: object) -> None:
    print(plain(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value), indent=2))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
