"""The sandbox's simulated past tells one story on every page."""

import random
from collections import Counter
from datetime import UTC, datetime

import msgspec
import pytest

from apps.jobs.models import Job
from apps.tenants.models import Tenant
from tests.web.manifests import eventually
from volcano_core.objects import flows, jobs
from volcano_core.objects.writes import Create, Delete
from volcano_web.process.examples import job_makers, past, records, scene
from volcano_web.process.examples.cluster import create_queues
from volcano_web.process.examples.removal import forget_examples


def test_the_jobs_the_accounts_and_the_charts_agree_until_a_real_cluster_forgets_them(world, monkeypatch):
    monkeypatch.setattr(past, "DAYS", 2)
    world.run(create_queues(world.cluster))
    eventually(lambda: len(world.admin.results("quotas/")) == 11)
    records.create_tenants()
    world.admin.post("tenants/vision/members/", {"username": "vision-member", "role": "member"})
    records.write_past(0)
    records.write_past(0)

    member = world["vision-member"]
    listed = member.results("jobs/?limit=1000")
    held = 0
    for job in listed:
        attempts = member.get(f"namespaces/vision/jobs/{job['metadata']['name']}/history/").json()["attempts"]
        times = [map(datetime.fromisoformat, (each["startedAt"], each["endedAt"])) for each in attempts]
        held += job["summary"]["requested"]["nvidia.com/gpu"] * sum((b - a).total_seconds() for a, b in times)
    report = member.get("reports/usage/").json()
    assert report["simulated"] and report["total"]["jobsStarted"] == len(listed) > 10
    assert report["total"]["gpuHours"] == pytest.approx(held / 3600)
    chart = member.get("reports/queue-history/?queue=vision").json()
    whole_steps = sum(point["allocated"] for point in chart["results"][1:-1]) * chart["stepSeconds"]
    assert held - 2 * 56 * chart["stepSeconds"] <= whole_steps <= held * 1.001
    download = member.get("reports/usage/csv/")
    assert 'filename="simulated-' in download["Content-Disposition"] and b'"simulated"' in download.content

    monkeypatch.setattr(records, "_REMEMBERED_JOBS", 2)
    past_jobs = Job.objects.count()
    for number in range(5):
        gone = datetime.now(UTC) if number else None
        about = {"position": number, "resource_version": 1, "submitter": "simulated:vision-1"}
        Job.objects.create(uid=f"live-{number}", deleted_at=gone, **about)
    records.trim()
    assert Job.objects.count() == past_jobs + 3  # The newest two, and the one that still runs.

    forget_examples()
    assert world.admin.get("reports/usage/").json()["total"]["gpuHours"] == 0
    assert (Job.objects.count(), [tenant.name for tenant in Tenant.objects.all()]) == (0, ["vision"])


def test_the_past_is_seeded_and_busiest_on_working_afternoons():
    first, second = (list(past.past_jobs(1_800_000_000, 0)) for _ in range(2))
    assert first == second
    times = [datetime.fromtimestamp(job.submitted, UTC) for job in first]
    days, quarters = Counter(time.weekday() for time in times), Counter(time.hour // 6 for time in times)
    assert max(days[5], days[6]) < min(days[day] for day in range(5))
    assert quarters[2] > 2 * quarters[0]


def test_the_scene_adds_nothing_while_its_jobs_wait():
    chance = random.Random(1)
    waiting = [msgspec.convert(job, jobs.Job) for job in scene.due([], chance, racks_known=True)]
    assert len(waiting) > 10
    assert list(scene.due(waiting, chance, racks_known=True)) == []


def test_the_scene_runs_one_flow_at_a_time_and_keeps_three():
    chance = random.Random(1)

    def flow(minute, phase):
        (made,) = job_makers.flows_due([], chance)
        metadata = made.manifest["metadata"] | {
            "name": f"at-{minute}",
            "creationTimestamp": f"2026-01-01T00:0{minute}:00Z",
        }
        return msgspec.convert({"metadata": metadata, "status": {"state": {"phase": phase}}}, flows.JobFlow)

    ended = [flow(2, "Failed"), flow(1, "Succeed"), flow(3, "Succeed")]
    assert list(job_makers.flows_due([*ended, flow(4, "")], chance)) == []
    deleted, created = job_makers.flows_due(ended, chance)
    assert (type(deleted), deleted.name, type(created)) == (Delete, "at-1", Create)
