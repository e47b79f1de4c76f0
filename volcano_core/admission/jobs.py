"""Admits a Job: gives it its defaults and its submitter, or refuses it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from volcano_core.admission.errors import FieldError, convert, refuse, unknown_fields
from volcano_core.admission.job_defaults import with_defaults, without_nulls
from volcano_core.admission.job_rules import MAX_TASKS, job_errors
from volcano_core.admission.job_warnings import setting_warnings
from volcano_core.admission.metadata import envelope_errors, name_of
from volcano_core.admission.pod_templates import unknown_template_fields
from volcano_core.admission.queues import check_submission
from volcano_core.admission.round_trips import is_respelling
from volcano_core.objects.jobs import Job, JobSpec
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.queues import AnyQueue

_MUTABLE = "`minAvailable`, `priorityClassName`, and a task's `replicas` and `minAvailable`"


def admit_job(
    manifest: Manifest,
    *,
    queues: Mapping[str, AnyQueue],
    submitter: str,
    old: Manifest | None = None,
    scheduler_name: str = "volcano",
    default_queue: str = "default",
) -> Manifest:
    """`old` is the stored Job, for an update. Raises Invalid; the manifest given is left as it is."""
    reading = _read(manifest, old, scheduler_name, default_queue)
    refuse(_errors(reading, queues))
    admitted = _filled(reading)
    if reading.stored:
        submitter = reading.stored.metadata.annotations.get(SUBMITTER, "")
    else:
        admitted.pop("status", None)
    if submitter:
        admitted["metadata"]["annotations"] = reading.job.metadata.annotations | {SUBMITTER: submitter}
    return admitted


def default_job(
    manifest: Manifest, *, old: Manifest | None, scheduler_name: str, default_queue: str
) -> Manifest:
    """The first half of `admit_job`. Raises Invalid only for what cannot be read as a Job."""
    reading = _read(manifest, old, scheduler_name, default_queue)
    return _filled(reading) if 0 < len(reading.spec.tasks) <= MAX_TASKS else manifest


def review_job(
    manifest: Manifest,
    *,
    queues: Mapping[str, AnyQueue],
    old: Manifest | None,
    scheduler_name: str,
    default_queue: str,
) -> Iterable[FieldError]:
    """The second half of `admit_job`. Raises Invalid, or returns warnings."""
    reading = _read(manifest, old, scheduler_name, default_queue)
    refuse(_errors(reading, queues))
    return setting_warnings(reading.spec)


@dataclass(frozen=True, slots=True)
class _Reading:
    manifest: Manifest  # A tidied copy.
    job: Job
    spec: JobSpec  # With its defaults.
    stored: Job | None = None  # With its defaults.


def _read(manifest: Manifest, old: Manifest | None, scheduler_name: str, default_queue: str) -> _Reading:
    manifest = _tidied(manifest, default_queue)
    job = convert(manifest | {"status": {}}, Job)
    spec = with_defaults(job.spec, scheduler_name)
    if old is None:
        return _Reading(manifest, job, spec)
    stored = convert(_tidied(old, default_queue), Job)
    before = with_defaults(stored.spec, scheduler_name)
    return _Reading(manifest, job, _with_stored_claims(spec, before), replace(stored, spec=before))


def _errors(reading: _Reading, queues: Mapping[str, AnyQueue]) -> Iterator[FieldError]:
    job, stored = reading.job, reading.stored
    yield from _envelope_errors(reading.manifest, job)
    if stored:
        submitter = stored.metadata.annotations.get(SUBMITTER, "")
        yield from _update_errors(job, reading.spec, stored.spec, submitter)
    else:
        name = name_of(reading.manifest)
        yield from _creation_errors(name, job.metadata.namespace, reading.spec, queues)


def _filled(reading: _Reading) -> Manifest:
    defaulted = msgspec.to_builtins(reading.spec) | {"maxRetry": reading.spec.max_retry}
    spec = _overlaid(reading.manifest.get("spec"), defaulted)
    return reading.manifest | {"apiVersion": JOB.api_version, "kind": JOB.name, "spec": spec}


def _tidied(manifest: Manifest, default_queue: str) -> Manifest:
    """A copy without the nulls and empty strings that stand for absent fields."""
    tidy: Manifest = without_nulls(manifest)
    spec = tidy.get("spec")
    if not isinstance(spec, dict):
        return tidy
    if isinstance(spec.get("plugins"), dict):  # `ssh:` with nothing after it asks for the plugin.
        spec["plugins"] = {name: spec["plugins"].get(name, []) for name in manifest["spec"]["plugins"]}
    tasks = spec["tasks"] if isinstance(spec.get("tasks"), list) else []
    for entries in (spec, *tasks):
        for key in ("queue", "priorityClassName", "name", "topologyPolicy"):
            if isinstance(entries, dict) and entries.get(key) == "":
                del entries[key]
    spec.setdefault("queue", default_queue)
    return tidy


def _envelope_errors(manifest: Manifest, job: Job) -> Iterator[FieldError]:
    yield from envelope_errors(JOB, manifest, job.metadata)
    if len(job.spec.tasks) <= MAX_TASKS:
        yield from unknown_fields(manifest.get("spec"), JobSpec, "spec")


def _creation_errors(
    name: str, namespace: str, spec: JobSpec, queues: Mapping[str, AnyQueue]
) -> Iterator[FieldError]:
    for index, task in enumerate(spec.tasks[:MAX_TASKS]):
        yield from unknown_template_fields(task.template, f"spec.tasks[{index}].template")
    yield from job_errors(name, spec)
    for index, volume in enumerate(spec.volumes):
        if volume.volume_claim_name and volume.volume_claim is not None:
            message = "conflict: give volumeClaimName for an existing claim, or volumeClaim for a new one"
            yield FieldError(f"spec.volumes[{index}]", message)
    if problem := check_submission(spec.queue, namespace, queues):
        yield FieldError("spec.queue", problem)


def _update_errors(job: Job, spec: JobSpec, before: JobSpec, submitter: str) -> Iterator[FieldError]:
    if job.metadata.annotations.get(SUBMITTER, submitter) != submitter:
        yield FieldError(f"metadata.annotations.{SUBMITTER}", "may not be changed")
    if spec == before:
        return  # Even an invalid job may be relabelled, or lose a finalizer.
    if len(spec.tasks) != len(before.tasks):
        yield FieldError("spec.tasks", "job updates may not add or remove tasks")
        return
    yield from job_errors(job.metadata.name, spec)
    if path := _first_difference(_fixed_part(before), _fixed_part(spec), "spec"):
        yield FieldError(path, f"job updates may not change fields other than {_MUTABLE}")


def _with_stored_claims(spec: JobSpec, before: JobSpec) -> JobSpec:
    """The original manifest lacks the names that the controller has since given to its claims."""
    volumes = list(spec.volumes)
    for index, (volume, stored) in enumerate(zip(volumes, before.volumes, strict=False)):
        if volume.volume_claim is not None and not volume.volume_claim_name:
            volumes[index] = replace(volume, volume_claim_name=stored.volume_claim_name)
    return replace(spec, volumes=volumes)


def _fixed_part(spec: JobSpec) -> Any:
    tasks = [replace(task, replicas=0, min_available=None) for task in spec.tasks]
    volumes = [
        volume if volume.volume_claim is None else replace(volume, volume_claim_name="")
        for volume in spec.volumes
    ]
    fixed = replace(spec, min_available=0, priority_class_name="", tasks=tasks, volumes=volumes)
    return msgspec.to_builtins(fixed)


def _first_difference(old: Any, new: Any, at: str, name: str = "", parent: str = "") -> str | None:
    if old == new:
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(old.get(key), new.get(key), f"{at}.{key[:100]}", key, name) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = [(item, new[index], f"{at}[{index}]", "", name) for index, item in enumerate(old)]
    else:
        return None if is_respelling(old, new, name, parent) else at
    return next(filter(None, (_first_difference(*part) for part in parts)), None)


def _overlaid(written: Any, defaulted: Any) -> Any:
    """Structs leave out what equals their default, but what the user wrote should stay written."""
    if isinstance(written, dict) and isinstance(defaulted, dict):
        return written | {key: _overlaid(written.get(key), value) for key, value in defaulted.items()}
    if isinstance(written, list) and isinstance(defaulted, list):
        return [_overlaid(*pair) for pair in zip(written, defaulted, strict=True)]
    return defaulted
