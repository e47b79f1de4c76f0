"""Checks a window, puts it on its nodes, and tells whom it would hit."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from django.utils import timezone
from msgspec import Meta
from rest_framework.exceptions import NotFound

from apps.common import hints
from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.maintenance import windows
from apps.maintenance.selectors import parse_selector
from apps.tenants.audit import audited
from volcano_core.admission.errors import FieldError, Invalid, refuse
from volcano_core.objects.insight import Message
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.maintenance import MAINTENANCE, MaintenanceWindow
from volcano_core.objects.meta import ShortText
from volcano_core.objects.outages import Casualties, Outage
from volcano_core.objects.questions import WhomOutagesHit
from volcano_core.objects.selectors import matches

_KIND = "MaintenanceWindow"
_MOST_ON_A_NODE = 50
_EARLIEST, _LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
_Moment = Annotated[datetime, Meta(tz=True)]


class WindowRequest(Message, forbid_unknown_fields=True):
    """Takes `nodes` by name or a `selector` such as `rack=7`, which picks the nodes that match now."""

    name: Annotated[str, Meta(min_length=1, max_length=253)]
    start: _Moment
    end: _Moment
    reason: ShortText = ""
    drain_from: _Moment | None = None
    nodes: Annotated[list[ShortText], Meta(max_length=20_000)] = []
    selector: Annotated[str, Meta(max_length=1000)] = ""


class PlannedWindow(Message):
    """`affected` are the running jobs that it would hit; null once it is over, or if no scheduler answers."""

    id: str
    name: str
    reason: str
    start: datetime
    end: datetime
    drain_from: datetime | None
    state: Literal["planned", "draining", "active", "over"]
    nodes: list[str]
    affected: Casualties | None


def planned_windows() -> list[PlannedWindow]:
    return _described(windows.gathered(windows.nodes().values()))


def end_window(username: str, id: str) -> None:
    nodes = windows.nodes()
    _write(username, nodes, *_find(nodes, id), None, [])


def save_window(username: str, asked: WindowRequest, id: str | None, *, dry_run: bool) -> PlannedWindow:
    """Replaces the window with that `id`, or else makes a new one."""
    nodes = windows.nodes()
    old, had = _find(nodes, id) if id else (None, [])
    refuse(_time_errors(asked))
    drain_from = asked.drain_from and asked.drain_from.astimezone(UTC)
    new = MaintenanceWindow(
        asked.start.astimezone(UTC), asked.end.astimezone(UTC), asked.name, asked.reason, drain_from
    )
    chosen = _chosen(asked, nodes)
    for name in chosen:
        if (there := windows.windows_of(nodes[name])) is None:
            raise Refused(409, "nodes", f"the annotation {MAINTENANCE} of {name} cannot be read: mend it")
        if sum(each not in (old, new) and each.end > timezone.now() for each in there) >= _MOST_ON_A_NODE:
            raise Refused(409, "nodes", f"{name} already has {_MOST_ON_A_NODE} windows")
    joined = [] if new == old else windows.gathered(nodes.values()).get(new, [])
    if not dry_run:
        _write(username, nodes, old, had, new, sorted({*chosen, *joined}))
    return _described({new: sorted({*chosen, *joined})})[0]


def _write(
    username: str,
    nodes: Mapping[str, Node],
    old: MaintenanceWindow | None,
    had: list[str],
    new: MaintenanceWindow | None,
    chosen: list[str],
) -> None:
    action = "delete" if new is None else "create" if old is None else "update"
    before, after = (
        window and msgspec.to_builtins(window) | {"nodes": names}
        for window, names in ((old, had), (new, chosen))
    )
    name = next(window.name for window in (new, old) if window)
    # The old window goes last: once no node has it, a repeat of the request would find none.
    steps = [[nodes[each] for each in sorted(names)] for names in ({*chosen} - {*had}, had) if names]
    try:
        with audited(username, action, _KIND, "", name, before, after):
            for touched in steps:
                windows.replace(touched, old, new, set(chosen), timezone.now())
    finally:
        hints.publish("maintenance")


def _find(nodes: Mapping[str, Node], id: str) -> tuple[MaintenanceWindow, list[str]]:
    for window, names in windows.gathered(nodes.values()).items():
        if windows.id_of(window) == id:
            return window, names
    raise NotFound("There is no such window. Someone may have changed or ended it.")


def _time_errors(asked: WindowRequest) -> Iterator[FieldError]:
    for field, time in {"start": asked.start, "end": asked.end, "drainFrom": asked.drain_from}.items():
        if time and not _EARLIEST <= time < _LATEST:
            yield FieldError(field, "must be within the years 2000 to 2199")
    if asked.end <= max(asked.start, timezone.now()):
        yield FieldError("end", "must be after the start, and in the future")
    if asked.drain_from and asked.drain_from > asked.start:
        yield FieldError("drainFrom", "must not be after the start")


def _chosen(asked: WindowRequest, nodes: Mapping[str, Node]) -> list[str]:
    if bool(asked.nodes) == bool(asked.selector):
        raise Invalid([FieldError("nodes", "give either names or a selector")])
    if asked.nodes:
        refuse(FieldError("nodes", f"there is no node {name}") for name in asked.nodes if name not in nodes)
        return sorted(set(asked.nodes))
    try:
        selector = parse_selector(asked.selector)
    except ValueError as error:
        raise Invalid([FieldError("selector", str(error))]) from None
    found = sorted(name for name, node in nodes.items() if matches(selector, node.metadata.labels))
    refuse([] if found else [FieldError("selector", "matches no node")])
    return found


def _described(found: Mapping[MaintenanceWindow, list[str]]) -> list[PlannedWindow]:
    now = timezone.now()
    coming = {window: Outage(names, window.start) for window, names in found.items() if window.end > now}
    question = WhomOutagesHit(list(coming.values()))
    answers = gateway().ask(question) if coming else None
    affected = dict(zip(coming, answers or (), strict=False))
    return [
        PlannedWindow(
            windows.id_of(w),
            w.name,
            w.reason,
            w.start,
            w.end,
            w.drain_from,
            _state(w, now),
            names,
            affected.get(w),
        )
        for w, names in found.items()
    ]


def _state(window: MaintenanceWindow, now: datetime) -> Literal["planned", "draining", "active", "over"]:
    if now >= window.start:
        return "over" if now >= window.end else "active"
    return "draining" if now.timestamp() >= window.drains_at else "planned"
