"""CronJob (`batch.volcano.sh/v1alpha1`): makes a Job on a schedule."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.kubernetes import ObjectReference
from volcano_core.objects.meta import Count, Object, Wire

SCHEDULED_TIMESTAMP = "volcano.sh/cronjob-scheduled-timestamp"


class TemplateMeta(Wire):
    """Only the labels and annotations reach the job."""

    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    name: str = ""
    namespace: str = ""
    finalizers: list[str] = []


class EmbeddedJob(Wire):
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: JobSpec = field(default_factory=JobSpec)


class CronJobSpec(Wire):
    schedule: str
    job_template: EmbeddedJob
    time_zone: str | None = None
    starting_deadline_seconds: Annotated[int, Meta(ge=0)] | None = None
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    suspend: Annotated[bool, Meta(extra_json_schema={"default": False})] = False
    successful_jobs_history_limit: Count = 3
    failed_jobs_history_limit: Count = 1


class ActiveJob(ObjectReference):
    resource_version: str = ""
    field_path: str = ""


class CronJobStatus(Wire):
    active: list[ActiveJob] = []
    last_schedule_time: datetime | None = None
    last_successful_time: datetime | None = None


class CronJob(Object):
    spec: CronJobSpec = field(default_factory=lambda: CronJobSpec("", EmbeddedJob()))
    status: CronJobStatus = field(default_factory=CronJobStatus)
