import msgspec
import pytest

from tests.flows.builders import at, cron_job, iso, made_job, stored, told
from volcano_core.controllers.cron_jobs import plan_cron_job
from volcano_core.controllers.job_makers import Made
from volcano_core.objects.cron_jobs import SCHEDULED_TIMESTAMP, CronJob
from volcano_core.objects.names import SUBMITTER


def name(time):
    return f"c-{int(at(time)) // 60}"


def run(time, phase="Running", **metadata):
    return made_job(name(time), phase, time, **({"annotations": {SCHEDULED_TIMESTAMP: iso(time)}} | metadata))


def plan(now, *jobs, gone=(), foreign=(), status=None, **spec):
    existing = {job.metadata.key for job in (*jobs, *foreign)}
    return plan_cron_job(stored(cron_job(**spec), CronJob, status), Made(jobs, gone, existing), at(now))


FIVE, TEN = "12:05:00", "12:10:00"
FORBID, REPLACE = {"concurrencyPolicy": "Forbid"}, {"concurrencyPolicy": "Replace"}

# A plan, and then its writes, its problems, and when it wants to be made again.
RUNS = {
    "not yet due": (plan("12:04:59"), [], [], FIVE),
    "due": (plan(FIVE), [f"+{name(FIVE)}"], [], TEN),
    "only the latest of those missed": (plan("12:12:00"), [f"+{name(TEN)}"], [], "12:15:00"),
    "many were missed": (plan("23:01:00"), [f"+{name('23:00:00')}"], ["TooManyMissedTimes"], "23:05:00"),
    "the status tells of the run": (plan("12:06:00", status={"lastScheduleTime": iso(FIVE)}), [], [], TEN),
    "the job does, if the status was lost": (plan("12:06:00", run(FIVE)), [], [], TEN),
    "even a job that has gone": (plan("12:06:00", gone=[run(FIVE)]), [], [], TEN),
    "but not one from the future": (
        plan(TEN, run(FIVE, annotations={SCHEDULED_TIMESTAMP: "9999-12-31T23:59:59-23:00"})),
        [f"+{name(TEN)}"],
        [],
        "12:15:00",
    ),
    "suspended": (plan(TEN, suspend=True), [], [], None),
    "within the deadline": (plan("12:05:00.9", startingDeadlineSeconds=0), [f"+{name(FIVE)}"], [], TEN),
    "past the deadline": (plan("12:06:01", startingDeadlineSeconds=60), [], ["MissSchedule"], TEN),
    "Allow overlaps": (plan(TEN, run(FIVE)), [f"+{name(TEN)}"], [], "12:15:00"),
    "Forbid waits": (plan(TEN, run(FIVE), **FORBID), [], ["ForbidConcurrent"], "12:15:00"),
    "and then catches up": (
        plan("12:11:00", run(FIVE, "Failed"), **FORBID),
        [f"+{name(TEN)}"],
        [],
        "12:15:00",
    ),
    "Replace": (plan(TEN, run(FIVE), **REPLACE), [f"-{name(FIVE)}", f"+{name(TEN)}"], [], "12:15:00"),
    "another job has the name": (
        plan(TEN, run(FIVE), foreign=[run(TEN)], **REPLACE),
        [],
        ["ForeignJob"],
        "12:15:00",
    ),
    "@every counts from creation": (
        plan("12:09:00", schedule="@every 7m"),
        [f"+{name('12:08')}"],
        [],
        "12:15",
    ),
    "a bad schedule": (plan(TEN, schedule="often"), [], ["InvalidSpec"], None),
    "a bad job, before it is due": (plan("12:02:00", job={"minAvailable": 5}), [], ["InvalidSpec"], None),
}


@pytest.mark.parametrize(("made", "writes", "problems", "wake"), RUNS.values(), ids=RUNS.keys())
def test_runs(made, writes, problems, wake):
    assert (told(made.first), [p.reason for p in made.problems]) == (writes, problems)
    assert made.wake_at == (wake and at(wake))


def test_an_aborted_job_that_blocks_the_runs_is_named():
    [problem] = plan(TEN, run(FIVE, "Aborted"), **FORBID).problems
    assert f"job {name(FIVE)} is Aborted" in problem.message


def test_the_job_that_is_made():
    manifest = cron_job(timeZone="Asia/Tokyo", metadata={"annotations": {SUBMITTER: "vision-member"}})
    manifest["spec"]["jobTemplate"]["metadata"] = {"labels": {"a": "b"}, "annotations": {SUBMITTER: "admin"}}
    [create] = plan_cron_job(stored(manifest, CronJob), Made(), at(FIVE), "gpu-scheduler").first
    owner = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "CronJob", "name": "c", "uid": "u"}
    assert create.manifest["metadata"] == {
        "name": name(FIVE),
        "namespace": "ns",
        "labels": {"a": "b"},
        "annotations": {SCHEDULED_TIMESTAMP: "2027-03-01T21:05:00+09:00", SUBMITTER: "vision-member"},
        "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
    }
    spec = create.manifest["spec"]
    assert (spec["schedulerName"], spec["minAvailable"], spec["queue"]) == ("gpu-scheduler", 1, "default")


def test_the_status_lists_what_has_not_finished_and_is_then_left_alone():
    jobs = run(FIVE, "Completed"), run(TEN, "Aborted")
    status = msgspec.to_builtins(plan("12:11:00", *jobs, status={"active": [{"name": "vanished"}]}).status)
    assert [job["name"] for job in status["active"]] == [name(TEN)]
    assert (status["lastScheduleTime"], status["lastSuccessfulTime"]) == (iso(TEN), iso("12:06:00"))
    assert plan("12:11:00", *jobs, status=status).status is None


PRUNED = {
    "within the limits": (["Completed"] * 3 + ["Failed"], {}, []),
    "the oldest successes": (["Completed"] * 5, {}, [0, 1]),
    "Terminated counts as failed": (["Terminated", "Completed", "Failed"], {}, [0]),
    "none kept": (["Completed", "Running", "Aborted"], {"successfulJobsHistoryLimit": 0}, [0]),
}


@pytest.mark.parametrize(("phases", "limits", "deleted"), PRUNED.values(), ids=PRUNED.keys())
def test_history(phases, limits, deleted):
    jobs = [run(f"13:0{index}:00", phase) for index, phase in enumerate(phases)]
    made = plan("14:00:00", *reversed(jobs), suspend=True, **limits)
    assert told(made.then) == [f"-{jobs[index].metadata.name}" for index in deleted]
