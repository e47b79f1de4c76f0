"""Admits a CronJob, together with the job that it will make."""

from collections.abc import Iterator
from contextlib import suppress

from volcano_core.admission.errors import FieldError
from volcano_core.admission.job_defaults import with_defaults
from volcano_core.admission.job_makers import admit_maker, future_job_errors, moved
from volcano_core.admission.job_warnings import job_warnings
from volcano_core.admission.metadata import annotation_errors, label_errors
from volcano_core.admission.schedules import SHORTEST_INTERVAL, parse_schedule, parse_zone, written_interval
from volcano_core.objects.cron_jobs import CronJob, CronJobSpec
from volcano_core.objects.kinds import CRON_JOB
from volcano_core.objects.meta import Manifest

MAX_NAME = 52
TEMPLATE_PATH = "spec.jobTemplate"

EXAMPLE_RUN = 1_800_000_000  # Names of runs have this length until the year 2160.


def admit_cron_job(manifest: Manifest, *, old: Manifest | None = None, submitter: str = "") -> Manifest:
    """`old` is the stored object, for an update. Raises Invalid; the manifest given is left as it is."""
    return admit_maker(CRON_JOB, manifest, old, submitter, cron_job_errors)


def run_name(cron_job_name: str, due: int) -> str:
    return f"{cron_job_name}-{due // 60}"


def cron_job_errors(name: str, cron_job: CronJob) -> Iterator[FieldError]:
    spec = cron_job.spec
    yield from _schedule_errors(spec)
    template = spec.job_template
    yield from label_errors(template.metadata.labels, f"{TEMPLATE_PATH}.metadata.labels")
    yield from annotation_errors(template.metadata.annotations, f"{TEMPLATE_PATH}.metadata.annotations")
    if len(name) > MAX_NAME:
        message = f"cronJob name must be no more than {MAX_NAME} characters, to leave room for a suffix"
        yield FieldError("metadata.name", message)
    else:
        yield from future_job_errors(run_name(name, EXAMPLE_RUN), template.spec, TEMPLATE_PATH)


def cron_job_warnings(spec: CronJobSpec) -> Iterator[FieldError]:
    """What has no effect in a valid CronJob."""
    with suppress(ValueError):
        if (seconds := written_interval(spec.schedule)) is not None and seconds < SHORTEST_INTERVAL:
            yield FieldError("spec.schedule", "runs once a minute, which is the most that a CronJob can")
    for key in ("name", "namespace", "finalizers"):
        if getattr(spec.job_template.metadata, key):
            message = "has no effect: jobs get only the labels and annotations"
            yield FieldError(f"{TEMPLATE_PATH}.metadata.{key}", message)
    yield from (moved(found, TEMPLATE_PATH) for found in job_warnings(with_defaults(spec.job_template.spec)))


def _schedule_errors(spec: CronJobSpec) -> Iterator[FieldError]:
    if not spec.schedule:
        yield FieldError("spec.schedule", "schedule is required")
    elif "TZ" in spec.schedule:
        yield FieldError("spec.schedule", "schedule should not contain TZ or CRON_TZ: use spec.timeZone")
    else:
        try:
            parse_schedule(spec.schedule)
        except ValueError as error:
            yield FieldError("spec.schedule", f"schedule is not a valid cron expression: {error}")
    try:
        parse_zone(spec.time_zone)
    except ValueError as error:
        yield FieldError("spec.timeZone", str(error))
