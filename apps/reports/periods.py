"""The period that a report covers, and the steps in which it is drawn."""

from datetime import datetime, timedelta, tzinfo

from apps.reports.rollups import RESOLUTION

# Roughly, in seconds. Days and longer follow the calendar of a time zone.
STEPS = {"quarterHour": 900, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400}
MOST_STEPS = 400
_COMFORTABLE_STEPS = 100


def widened(start: datetime, end: datetime, unit: int = RESOLUTION) -> tuple[int, int]:
    return int(start.timestamp() // unit) * unit, -int(-end.timestamp() // unit) * unit


def fitting_step(seconds: int) -> str:
    return next((name for name, size in STEPS.items() if seconds <= size * _COMFORTABLE_STEPS), "month")


def edges(start: int, end: int, step: str, zone: tzinfo) -> list[int]:
    """`start`, each beginning of a step after it, and `end`."""
    local = datetime.fromtimestamp(start, zone)
    size = STEPS[step]
    if size < STEPS["day"]:
        return [start, *range(start - (local.minute * 60) % size + size, end, size), end]
    day = local.replace(hour=0, minute=0, fold=0)
    found = [start]
    while True:
        if step == "month":
            day = (day.replace(day=1) + timedelta(days=32)).replace(day=1)
        else:
            day += timedelta(days=7 - day.weekday() if step == "week" else 1)
        edge = int(day.timestamp()) // RESOLUTION * RESOLUTION
        if edge >= end:
            return [*found, end]
        if edge > found[-1]:
            found.append(edge)
