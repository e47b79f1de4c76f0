"""Reads Volcano's scheduler configuration: `actions`, `tiers`, `configurations` and `metrics`."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import msgspec

from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import Invalid, convert
from volcano_core.engine.config.metrics_source import MetricsSource, metrics_source


class Action(StrEnum):
    ENQUEUE = "enqueue"
    ALLOCATE = "allocate"
    BACKFILL = "backfill"
    PREEMPT = "preempt"
    RECLAIM = "reclaim"
    GANG_PREEMPT = "gangpreempt"
    GANG_RECLAIM = "gangreclaim"
    SHUFFLE = "shuffle"


PREEMPTING = (Action.PREEMPT, Action.GANG_PREEMPT)
RECLAIMING = (Action.RECLAIM, Action.GANG_RECLAIM)

_SWITCH = re.compile(r"enabled?([A-Z]\w+)")


class ConfigurationError(ValueError):
    """None of the file can be used."""


@dataclass(frozen=True, slots=True)
class PluginEntry:
    name: str
    switches: dict[str, bool]  # Without their "enable" or "enabled".
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Configuration:
    actions: tuple[Action, ...] | None  # A policy that lists none has the global ones.
    tiers: tuple[tuple[PluginEntry, ...], ...]
    action_arguments: dict[str, dict[str, Any]]
    problems: tuple[str, ...]  # What was left out.
    metrics: MetricsSource | None = None


class _Named(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | None = None


class _Tier(msgspec.Struct):
    plugins: list[dict[str, Any]] | None = None


class _File(msgspec.Struct):
    actions: str | list[str] | None = None
    tiers: list[_Tier] | None = None
    configurations: list[_Named] | None = None
    metrics: dict[str, Any] | None = None


@lru_cache(maxsize=32)  # Each engine and each reload goes through the ready-made ones again.
def parse_configuration(text: bytes) -> Configuration:
    try:
        documents = read_documents(text)
        if len(documents) != 1:
            raise ConfigurationError(f"expected one YAML document, found {len(documents)}")
        file = convert(documents[0], _File)
        problems = [f"unknown key {key}" for key in documents[0] if key not in _File.__struct_fields__]
        for tier in documents[0].get("tiers") or ():
            problems += [f"unknown key tiers[].{key}" for key in tier if key != "plugins"]
        tiers = tuple(
            tuple(_plugin(entry, problems) for entry in tier.plugins or ()) for tier in file.tiers or ()
        )
    except Invalid as error:
        raise ConfigurationError(str(error)) from error
    for entries in tiers:
        hierarchical_drf = any(entry.name == "drf" and entry.switches.get("Hierarchy") for entry in entries)
        if hierarchical_drf and any(entry.name == "proportion" for entry in entries):
            raise ConfigurationError("tiers: proportion and drf with enableHierarchy exclude each other")
    arguments = {entry.name.lower(): entry.arguments or {} for entry in reversed(file.configurations or [])}
    problems += [f"configurations: unknown action {name}" for name in arguments if name not in set(Action)]
    actions = None if file.actions is None else _actions(file.actions)
    metrics = metrics_source(file.metrics, problems) if file.metrics else None
    return Configuration(actions, tiers, arguments, tuple(problems), metrics)


def _actions(written: str | list[str]) -> tuple[Action, ...]:
    actions = []
    for item in filter(None, map(str.strip, written.split(",") if isinstance(written, str) else written)):
        if item.lower() in set(Action):
            actions.append(Action(item.lower()))
        else:
            raise ConfigurationError(f"actions: unknown action {item[:50]!r}")
    return tuple(dict.fromkeys(actions))


def _plugin(entry: dict[str, Any], problems: list[str]) -> PluginEntry:
    named = convert(entry, _Named)
    switches = {}
    for key, value in entry.items():
        if switch := _SWITCH.fullmatch(key):
            try:
                switches[switch[1]] = msgspec.convert(value, bool, strict=False)
            except msgspec.ValidationError:
                problems.append(f"plugin {named.name}: {key} must be true or false")
        elif key not in _Named.__struct_fields__:
            problems.append(f"plugin {named.name}: unknown key {key}")
    return PluginEntry(named.name, switches, named.arguments or {})
