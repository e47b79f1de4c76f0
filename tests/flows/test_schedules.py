import random
from datetime import datetime
from itertools import islice, takewhile

import pytest

from tests.flows.builders import at
from volcano_core.admission.schedules import parse_schedule, parse_zone

MONDAY = "2027-03-01T12:01:30Z"
NEW_YORK = "America/New_York"

NEXT = {
    "steps": ("*/20 * * * *", None, MONDAY, ["03-01T12:20+00", "03-01T12:40+00", "03-01T13:00+00"]),
    "names and ?": ("0 9 ? mar FRI-sat", None, MONDAY, ["03-05T09:00+00", "03-06T09:00+00"]),
    "either day field": ("0 0 3 * 5", None, MONDAY, ["03-03T00:00+00", "03-05T00:00+00"]),
    "a stepped star restricts": ("0 0 */10 * 5", None, MONDAY, ["03-05T00:00+00", "03-11T00:00+00"]),
    "a star in a list does not": ("0 0 2,* * 5", None, MONDAY, ["03-05T00:00+00", "03-12T00:00+00"]),
    "weekday steps end on Saturday": ("0 0 * * 5/2", None, MONDAY, ["03-05T00:00+00", "03-12T00:00+00"]),
    "@hourly": ("@hourly", None, MONDAY, ["03-01T13:00+00"]),
    "@midnight in a zone": ("@midnight", "Asia/Kolkata", MONDAY, ["03-01T18:30+00"]),
    "@weekly": ("@weekly", None, MONDAY, ["03-07T00:00+00"]),
    "@monthly": ("@monthly", None, MONDAY, ["04-01T00:00+00"]),
    "@every": ("@every 1h30m", None, MONDAY, ["03-01T13:31:30+00", "03-01T15:01:30+00"]),
    "@every, a minute at least": ("@every 0s", None, MONDAY, ["03-01T12:02:30+00"]),
    "a skipped time runs after the gap": (
        "30 2 * * *",
        NEW_YORK,
        "2027-03-13T12:00Z",
        ["03-14T03:00-04", "03-15T02:30-04"],
    ),
    "a repeated time runs once": (
        "30 1 * * *",
        NEW_YORK,
        "2027-11-06T12:00Z",
        ["11-07T01:30-04", "11-08T01:30-05"],
    ),
    "nor again from within the second hour": (
        "30 1 * * *",
        NEW_YORK,
        "2027-11-07T01:15-05",
        ["11-08T01:30-05"],
    ),
    "hourly runs go on through it": (
        "30 * * * *",
        NEW_YORK,
        "2027-11-07T01:00-04",
        ["11-07T01:30-04", "11-07T01:30-05", "11-07T02:30-05"],
    ),
}


@pytest.mark.parametrize(("text", "zone", "start", "expected"), NEXT.values(), ids=NEXT.keys())
def test_next_times(text, zone, start, expected):
    times = parse_schedule(text, parse_zone(zone)).times_after(at(start))
    assert list(islice(times, len(expected))) == [at(f"2027-{moment}") for moment in expected]


@pytest.mark.parametrize("zone", [NEW_YORK, "Australia/Lord_Howe", "America/Santiago", "Antarctica/Troll"])
def test_the_latest_time_is_the_last_of_those_that_have_passed(zone):
    rng, tz = random.Random(1), parse_zone(zone)
    hours = range(int(at("2027-01-01T00:00Z")), int(at("2028-01-01T00:00Z")), 3600)
    offsets = [datetime.fromtimestamp(hour, tz).utcoffset() for hour in hours]
    changes = [hours[index] for index in range(1, len(hours)) if offsets[index] != offsets[index - 1]]
    assert len(changes) == 2
    for text in ("30 1 * * *", "15 2 * * *", "0 0 * * *", "45 23 * * *", "*/20 * * * *", "@every 7h"):
        schedule = parse_schedule(text, tz)
        for change in changes * 15:
            start, end = change - rng.uniform(0, 100_000), change + rng.uniform(0, 20_000)
            passed = list(takewhile(lambda due, end=end: due <= end, schedule.times_after(start)))
            assert schedule.latest(start, end) == max(passed, default=None), (text, start, end)


def test_decades_of_missed_runs_are_not_walked_through():
    assert parse_schedule("* * * * *").latest(0, at("12:01:30")) == at("12:01:00")
