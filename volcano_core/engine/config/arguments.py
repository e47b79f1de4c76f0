"""The arguments of a plugin or action, which may be typed or given as strings."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any, TypeVar

import msgspec

from volcano_core.objects.durations import parse_duration

_T = TypeVar("_T")
_EXPECTED: dict[type, str] = {
    bool: "true or false",
    float: "a number",
    str: "text",
    list[str]: "a list of names",
    dict[str, str]: "a label map",
    dict[str, Any]: "a map",
    list[dict[str, str]]: "a list of label maps",
    list[dict[str, Any]]: "a list of maps",
}


class Arguments:
    """A wrong value keeps its default and is noted in `problems`, as is a name that nobody read."""

    def __init__(
        self,
        given: Mapping[str, Any],
        *,
        switches: Mapping[str, bool] = MappingProxyType({}),
        in_named_policy: bool = False,
    ) -> None:
        self.switches = switches
        self.hierarchy = switches.get("Hierarchy", False)
        self.filters = switches.get("Predicate", True)
        self.scores = switches.get("NodeOrder", True)
        self.in_named_policy = in_named_policy
        self._given = given
        self._read: set[str] = set()
        self._wrong: list[str] = []
        self._path = ""  # Of a section, as in `estimator.`.
        self._sections: list[Arguments] = []

    def flag(self, name: str, default: bool) -> bool:
        return self.get(name, bool, default)

    def text(self, name: str, default: str = "") -> str:
        return self.get(name, str, default)

    def names(self, name: str) -> list[str]:
        """A list, or text with commas."""
        listed = isinstance(self._given.get(name), list)
        items = self.get(name, list[str], []) if listed else self.text(name).split(",")
        return [item.strip() for item in items if item.strip()]

    def label_sets(self, name: str) -> list[dict[str, str]]:
        return self.get(name, list[dict[str, str]], [])

    def number(self, name: str, default: float, *, at_least: float = 0, at_most: float = math.inf) -> float:
        value = self.get(name, float, default)
        if math.isfinite(value) and at_least <= value <= at_most:
            return value
        bounds = f"at least {at_least:g}" if at_most == math.inf else f"from {at_least:g} to {at_most:g}"
        self.reject(name, f"must be {bounds}")
        return default

    def period(self, name: str, default: float) -> float:
        """In seconds, for something that is repeated."""
        if not (text := self.text(name)):
            return default
        with suppress(ValueError):
            if (seconds := parse_duration(text)) >= 1:
                return seconds
        self.reject(name, "must be a duration of at least 1s, such as 90s or 5m")
        return default

    def section(self, name: str) -> "Arguments":
        """A nested map, whose problems count as these arguments'."""
        return self._nested(name, self.get(name, dict[str, Any], {}))

    def sections(self, name: str) -> list["Arguments"]:
        listed = self.get(name, list[dict[str, Any]], [])
        return [self._nested(f"{name}[{index}]", each) for index, each in enumerate(listed)]

    def _nested(self, name: str, given: Mapping[str, Any]) -> "Arguments":
        nested = Arguments(given)
        nested._path = f"{self._path}{name}."
        self._sections.append(nested)
        return nested

    def suffixes(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self._given if name.startswith(prefix)]

    def reject(self, name: str, problem: str) -> None:
        self._wrong.append(f"argument {self._path}{name} {problem}; its default applies")

    def note(self, problem: str) -> None:
        self._wrong.append(problem)

    def without_effect(self, names: Iterable[str]) -> None:
        """For those that Volcano knows, and that nothing has read."""
        idle = [name for name in names if name in self._given and name not in self._read]
        self._read.update(idle)
        self._wrong += [f"argument {self._path}{name} has no effect" for name in idle]

    @property
    def problems(self) -> list[str]:
        unknown = [f"unknown argument {self._path}{name}" for name in self._given if name not in self._read]
        return self._wrong + unknown + [problem for each in self._sections for problem in each.problems]

    def get(self, name: str, kind: type[_T], default: _T) -> _T:
        self._read.add(name)
        try:
            return msgspec.convert(self._given.get(name, default), kind, strict=False)
        except msgspec.ValidationError:
            self.reject(name, f"must be {_EXPECTED[kind]}")
            return default
