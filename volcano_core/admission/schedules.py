"""Cron schedules, in the dialect that Kubernetes and Volcano accept. Times are Unix seconds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from volcano_core.objects.durations import parse_duration

MAX_SCHEDULE_LENGTH = 1000
SHORTEST_INTERVAL = 60  # A run is named after its minute.

_EVERY = "@every "
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_TERM = re.compile(r"(?P<span>[*?]|(?:[0-9]+|[A-Za-z]{3})(?:-(?:[0-9]+|[A-Za-z]{3}))?)(?:/(?P<step>[0-9]+))?")
_LONGEST_CLOCK_CHANGE = 3 * 3600


@dataclass(frozen=True, slots=True)
class Calendar:
    """A fixed time of day runs once on the days when the clocks change, even if it is skipped or repeated."""

    expression: str
    zone: tzinfo

    def times_after(self, start: float) -> Iterator[int]:
        for moment in CronSim(self.expression, datetime.fromtimestamp(start, self.zone)):
            if moment.timestamp() > start:  # In a repeated hour, a later time of day may be past.
                yield int(moment.timestamp())

    def latest(self, start: float, end: float) -> int | None:
        """The last time in (start, end], at a cost that does not grow with the span."""
        if (settled := end - _LONGEST_CLOCK_CHANGE) > start:
            earlier = CronSim(self.expression, datetime.fromtimestamp(settled, self.zone), reverse=True)
            if moment := next(earlier, None):
                start = max(start, moment.timestamp() - 1)
        found = None
        for due in self.times_after(start):
            if due > end:
                break
            found = due
        return found


@dataclass(frozen=True, slots=True)
class Interval:
    """Counts from `start`, which is the last run or the creation."""

    seconds: int

    def times_after(self, start: float) -> Iterator[int]:
        due = int(start)
        while True:
            due += self.seconds
            yield due

    def latest(self, start: float, end: float) -> int | None:
        passed = int(end - int(start)) // self.seconds
        return int(start) + passed * self.seconds if passed > 0 else None


Schedule = Calendar | Interval


def parse_schedule(text: str, zone: tzinfo = UTC) -> Schedule:
    """Raises ValueError."""
    if len(text) > MAX_SCHEDULE_LENGTH:
        raise ValueError(f"it is longer than {MAX_SCHEDULE_LENGTH:,} characters")
    if (seconds := written_interval(text)) is not None:
        return Interval(max(int(seconds), SHORTEST_INTERVAL))
    fields = _SHORTHANDS.get(text, text).split()
    if len(fields) != 5 or not all(_TERM.fullmatch(term) for part in fields for term in part.split(",")):
        raise ValueError(f"give five fields, such as `30 2 * * 1-5`, or {', '.join(_SHORTHANDS)} or @every")
    minutes, hours, days, months, weekdays = (part.replace("?", "*") for part in fields)
    expression = f"{minutes} {hours} {_day_field(days, 1, 31)} {months} {_day_field(weekdays, 0, 6)}"
    try:
        CronSim(expression, datetime.fromtimestamp(0, UTC))
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    return Calendar(expression, zone)


def written_interval(text: str) -> float | None:
    """The seconds of an `@every` schedule."""
    return parse_duration(text.removeprefix(_EVERY)) if text.startswith(_EVERY) else None


def parse_zone(name: str | None) -> tzinfo:
    """Raises ValueError. Only listed names are looked up, since a name is a path to a file."""
    if name is None:
        return UTC
    if name not in _zone_names():
        raise ValueError(f"unknown timeZone {name[:100]!r}: use an IANA name such as Europe/Paris")
    return ZoneInfo(name)


@cache
def _zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def _day_field(text: str, first: int, last: int) -> str:
    """With both day fields restricted, either may match. `*/2` is a restriction here, but not to cronsim."""
    terms = []
    for term in text.split(","):
        span, _, step = term.partition("/")
        if span == "*" and int(step or 1) == 1:
            return "*"
        if step and "-" not in span:
            term = f"{first if span == '*' else span}-{last}/{step}"
        terms.append(term)
    return ",".join(terms)
