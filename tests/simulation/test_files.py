"""A CSV of jobs as people save it, and the command that replays one."""

import json

import pytest

from volcano_core.objects.quantities import GPU
from volcano_core.simulation.traces import read_jobs
from volcano_core.simulation.workload import SimulationError, TraceJob
from volcano_web.commands import simulate

CLEAN = (
    "name,submitted,duration,gpus,cpu\na,2026-03-01T09:00:00Z,5400,8,1.5\nb,2026-03-14T09:30:00Z,90.5,4,\n"
)
JOBS = [TraceJob("a", 0, 5400, {GPU: 8, "cpu": 1500}), TraceJob("b", 13 * 86_400 + 1800, 90.5, {GPU: 4})]


def dated(first, second):
    return CLEAN.replace("2026-03-01T09:00:00Z", first).replace("2026-03-14T09:30:00Z", second)


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "a title and empty rows": "Jobs of March,,,,\n\n" + CLEAN + ",,,,\n",
    "other letter case": CLEAN.replace("submitted,duration,gpus", "Submitted, DURATION ,GPUs"),
    "day first": dated("01/03/2026 09:00", "14/03/2026 09:30"),
    "month first": dated("3/1/2026 9:00 AM", "3/14/2026 9:30 AM"),
    "dotted dates": dated("01.03.2026 09:00", "14.03.2026 09:30"),
    "named months": dated("1 Mar 2026 09:00", "14-Mar-2026 09:30"),
    "time zones": dated("2026-03-01 10:00+01:00", "2026-03-14 09:30 UTC"),
    "seconds": dated("100", "1125100"),
    "durations with units": CLEAN.replace("5400", "1h 30m").replace("90.5", "0:01:30.5"),
    "grouped thousands": CLEAN.replace("5400", '"5,400.00"'),
}
REFUSED = {
    "row 2, column submitted: .* day or the month": dated("01/03/2026", "02/03/2026"),
    "row 3, column submitted: .* does not have the day first": dated("13/03/2026", "03/14/2026"),
    "row 2, column submitted: .* lacks the year": dated("1 March", "14 March"),
    "row 3, column submitted: .* is not a date": dated("2026-03-01", "later"),
    "row 2, column submitted: .* day number": dated("46082.375", "46095.39583"),
    "row 2, column queue: .* not a name": CLEAN.replace("name", "queue").replace("\na,", "\na.,"),
    "row 2, column duration: .* two ways": CLEAN.replace("5400", '"5,400"'),
    "row 2, column duration: .* negative": CLEAN.replace("5400", "-1"),
    "row 2, column duration: .* not a duration": CLEAN.replace("5400", "1:30"),
    "row 2, column duration: a value is needed": CLEAN.replace("5400", ""),
    "row 3, column gpus: .* whole number": CLEAN.replace(",4,", ",0.5,"),
    "row 2: there are more values than columns": CLEAN.replace("1.5", "1,5"),
    "has the columns submitted and duration": CLEAN.replace("duration", "length"),
    "no rows below the header": CLEAN.splitlines()[0],
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_spellings(text):
    assert read_jobs("jobs.csv", text.encode()) == (JOBS, [])


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=REFUSED)
def test_refusals(message, text):
    with pytest.raises(SimulationError, match=message):
        read_jobs("jobs.csv", text.encode())


def test_the_command(tmp_path, capsys):
    file = tmp_path / "jobs.csv"
    file.write_text("submitted,duration,gpus,colour\n0,2h,8,red\n0,1h,8,blue\n")
    simulate.run([str(file), "--nodes", "1"])
    printed = capsys.readouterr()
    assert "Wait, longest 2.0 h 2.0 h" in " ".join(printed.out.split())
    assert printed.err == "The column colour is not read.\n"
    simulate.run([str(file), "--nodes", "2", "-c", "fifo", "-o", "json"])
    assert [(each["scenario"], each["waits"]["max"]) for each in json.loads(capsys.readouterr().out)] == [
        ("fifo", 0)
    ]
    with pytest.raises(SystemExit, match="needs --nodes"):
        simulate.run([str(file)])
