"""Reports over runs that are booked directly."""

import csv
import io
import random
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest

from apps.quotas.figures import Figures
from apps.reports import api, history, ledger
from apps.reports.models import Holding, QueueSample
from apps.reports.runs import Run
from apps.tenants.models import OwnedNamespace, Tenant
from tests.web.test_queues import report

HOUR, DAY = 3600, 86400
MARCH = int(datetime(2024, 3, 1, tzinfo=UTC).timestamp())


@pytest.fixture
def clock(monkeypatch):
    """Of the ledger and the reports."""
    clock = SimpleNamespace(now=MARCH + 200 * DAY)
    for module in (ledger, api):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


def run(uid="a", start=0, hours=1, **fields):
    ended = None if hours is None else MARCH + start + int(hours * HOUR)
    usual = {"namespace": "vision", "queue": "training", "gpus": 1, "gpu_model": "H100"}
    return Run(uid=uid, started=MARCH + start, ended=ended, **usual | fields)


def ask(caller, path="usage", start=MARCH, end=MARCH + 200 * DAY, **query):
    times = {
        name: datetime.fromtimestamp(time, UTC).isoformat() if isinstance(time, int) else time
        for name, time in (("start", start), ("end", end))
    }
    return caller.get(f"reports/{path}/?{urlencode(times | query)}")


def hours(caller, **query):
    return {row["key"]: row["gpuHours"] for row in ask(caller, **query).json()["results"]}


def test_any_period_agrees_with_adding_up_the_runs_however_they_were_booked(teams, clock):
    rng = random.Random(5)
    runs = []
    for index in range(300):
        start = rng.randrange(150 * DAY)
        length = rng.choice([None, 0, 0.01, 1, 30, 900])
        fields = {"gpus": rng.choice([1, 8]), "millicores": 64_000, "submitter": rng.choice("abc")}
        runs.append(run(str(index), start, length, submitted=MARCH + start - rng.randrange(9999), **fields))
    for clock.now in range(MARCH, MARCH + 201 * DAY, 40 * DAY):  # Some live, some late, and many twice.
        begun = [each for each in runs if each.started <= clock.now and rng.random() < 0.7]
        ledger.record(each if (each.ended or 0) <= clock.now else replace(each, ended=None) for each in begun)
    ledger.record(runs)
    ledger.record(replace(each, ended=None) for each in runs)

    for _ in range(15):
        start, end = sorted(MARCH + 900 * step for step in rng.sample(range(-96, 201 * 96), 2))
        held, waits = Counter(), defaultdict(list)
        for each in runs:
            seconds = min(each.ended or clock.now, end) - max(each.started, start)
            held[each.submitter] += each.gpus * max(seconds, 0)
            if start <= each.started < end:
                waits[each.submitter].append(each.started - each.submitted)
        rows = ask(teams.admin, start=start, end=end, groupBy="submitter").json()["results"]
        assert {row["key"]: round(row["gpuHours"] * HOUR) for row in rows} == +held
        for row in rows:
            seen = waits[row["key"]]
            assert row["jobsStarted"] == len(seen)
            if seen:
                assert row["meanWaitSeconds"] == pytest.approx(np.mean(seen), abs=0.06)
                exact = np.percentile(seen, [50, 95], method="inverted_cdf")
                assert [row["medianWaitSeconds"], row["p95WaitSeconds"]] == pytest.approx(exact, rel=0.04)
        trend = ask(teams.admin, "trend", start, end, groupBy="submitter", timeZone="Asia/Kolkata").json()
        assert {each["key"]: round(sum(each["gpuHours"]) * HOUR) for each in trend["series"]} == +held


def test_days_begin_in_the_time_zone_asked_for_and_light_groups_share_a_series(teams, clock):
    ledger.record_finished(run(str(n), 0, 2000, gpus=n, submitter=f"user-{n}") for n in range(1, 10))
    query = {"timeZone": "Europe/Paris", "step": "day", "groupBy": "submitter"}
    trend = ask(teams.admin, "trend", "2024-03-30", "2024-04-01", **query).json()
    assert [(step["start"], step["gpuHours"]) for step in trend["steps"]] == [
        ("2024-03-29T23:00:00Z", 45 * 24),
        ("2024-03-30T23:00:00Z", 45 * 23),
    ]
    assert [(each["key"], each["gpuHours"][0] / 24) for each in trend["series"][-2:]] == [
        ("user-3", 3),
        (None, 3),
    ]


def test_a_guessed_end_gives_way_to_a_seen_one_and_a_job_waits_once(teams, clock):
    launcher = run("launcher", 60, gpus=0, gpu_model="", millicores=500, job="j", submitted=MARCH)
    ledger.record([launcher])
    ledger.record([run("late", 90, 2, estimated=True, job="j", submitted=MARCH)])
    for ends in (3, 4):
        ledger.record([run("late", 90, ends), run("first", 6, 0, job="j", submitted=MARCH)])
    rows = ask(teams.admin, groupBy="gpuModel").json()["results"]
    assert [tuple(row.values()) for row in rows] == [
        (3, 0, 1, 6, 6, 6, "H100"),
        (0, 0.5, 0, None, None, None, ""),
    ]


def test_a_tenant_sees_its_own_and_nothing_from_before_it_had_the_namespace(teams, clock):
    OwnedNamespace.objects.update(since=datetime.fromtimestamp(MARCH, UTC))
    ledger.record([run("old", -DAY), run("own", queue="shared"), run("on", HOUR, None, gpus=2)])
    ledger.record([run("other", hours=5, namespace="speech", queue="shared")])
    clock.now = MARCH + 200 * DAY
    period = {"start": MARCH - DAY, "end": MARCH + 4 * HOUR}
    assert hours(teams.admin, **period) == {"vision": 7, "speech": 4, "": 1}
    assert hours(teams["vision-viewer"], groupBy="queue", **period) == {"training": 6, "shared": 1}
    assert hours(teams["vision-viewer"], queue="vision", **period) == {"vision": 6}
    assert hours(teams["vision-viewer"], tenant="speech") == {}

    speech = Tenant.objects.get(name="speech")
    OwnedNamespace.objects.filter(name="vision").update(
        tenant=speech, since=datetime.fromtimestamp(MARCH + 2 * HOUR, UTC)
    )
    assert ledger.mark_watched(clock.now)
    assert hours(teams["speech-viewer"], groupBy="namespace", **period) == {"speech": 4, "vision": 4}
    assert hours(teams["vision-viewer"], **period) == {"vision": 3}


def test_the_ledger_forgets_only_what_the_cluster_has_long_lost(teams, clock):
    ledger.record([run("kept", submitted=MARCH, job="job"), run("lost", submitted=MARCH), run("on", 0, None)])
    for left in (5, 3):
        clock.now += 8 * DAY
        ledger.forget_absent({"kept", "job"})
        assert Holding.objects.count() == left
    assert hours(teams.admin, end=MARCH + HOUR) == {"": 2, "vision": 1}


def test_names_stay_text_in_a_spreadsheet(teams, clock):
    names = ["=1+1", "+1", "-1", "@sum", "\t=1", " =1", 'a,"b"\n=c', "é;=1"]
    ledger.record_finished(run(name, gpus=9 - n, submitter=name) for n, name in enumerate(names))
    reply = ask(teams.admin, "usage/csv", groupBy="submitter")
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))
    assert [row["submitter"] for row in rows] == [f"'{name}" for name in names[:6]] + names[6:]
    assert (rows[0]["gpuHours"], rows[0]["p95WaitSeconds"]) == ("9.0", "")


def test_a_bad_parameter_is_refused_by_name(world):
    cases = [
        ("start", "yesterday"),
        ("start", "2100-01-01"),
        ("end", "0001-01-01"),
        ("timeZone", "../x"),
        ("timeZone", "Europe"),
        ("groupBy", "colour"),
        ("step", "hour"),
        ("submitter", "\0"),
    ]
    for field, value in cases:
        reply = ask(world.admin, "trend", **{field: value})
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, field)
    assert world.admin.get("reports/trend/").json()["series"] == []


def test_thinning_keeps_a_queues_means_and_an_unchanged_queue_costs_nothing(teams, clock):
    for minute in range(0, 240, 5):
        history.sample(Figures(report(used=minute % 15)), MARCH + 60 * minute)

    def points(caller=teams["vision-viewer"]):
        reply = ask(caller, "queue-history", MARCH, MARCH + 4 * HOUR, queue="training")
        return [(row["allocated"], row["requested"], row["limit"]) for row in reply.json()["results"]]

    assert QueueSample.objects.filter(queue__key="speech").count() == 1
    for age, count in ((HOUR * 5, 16), (DAY * 3, 2)):
        clock.now = MARCH + age
        assert points() == [(5, 9, 8)] * count
        history.thin(clock.now)
        assert points() == [(5, 9, 8)] * count
    assert QueueSample.objects.filter(queue__key="training").count() == 3
    assert ask(teams["speech-viewer"], "queue-history", queue="training").status_code == 404
