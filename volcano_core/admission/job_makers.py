"""What the kinds that make Jobs have in common at admission."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from volcano_core.admission.errors import FieldError, convert, refuse, unknown_fields
from volcano_core.admission.job_defaults import with_defaults, without_nulls
from volcano_core.admission.job_rules import job_errors
from volcano_core.admission.metadata import envelope_errors, is_dns_subdomain, name_of
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.names import SUBMITTER

T = TypeVar("T", bound=Object)

_ABOVE_JOB_SPECS = ("spec", "jobTemplate", "patch", "jobSpec")


def admit_maker(
    kind: Kind[T],
    manifest: Manifest,
    old: Manifest | None,
    submitter: str,
    spec_errors: Callable[[str, T], Iterable[FieldError]],
) -> Manifest:
    """`spec_errors` gets the object's name too, since it may be yet to be generated."""
    manifest = _tidied(manifest)
    written = {key: value for key, value in manifest.items() if key != "status"}
    maker = convert(written, kind.type)
    metadata = manifest.get("metadata", {})
    name = name_of(manifest)
    errors = _form_errors(kind, written, name, maker)
    if old is not None:
        submitter = convert(without_nulls(old), Object).metadata.annotations.get(SUBMITTER, "")
        if maker.metadata.annotations.get(SUBMITTER, submitter) != submitter:
            errors = chain(errors, [FieldError(f"metadata.annotations.{SUBMITTER}", "may not be changed")])
    # Even an invalid object may be relabelled, or lose a finalizer.
    if old is None or _tidied(old).get("spec") != manifest.get("spec"):
        errors = chain(errors, spec_errors(name, maker))
    refuse(errors)
    if submitter:
        metadata["annotations"] = maker.metadata.annotations | {SUBMITTER: submitter}
    return (written if old is None else manifest) | {"apiVersion": kind.api_version, "kind": kind.name}


def future_job_errors(name: str, spec: JobSpec, at: str = "") -> Iterator[FieldError]:
    """Why such a Job could not run, whatever its queue. `at` is the parent of `spec`."""
    return (moved(error, at) for error in job_errors(name, with_defaults(spec)))


def moved(error: FieldError, at: str) -> FieldError:
    """An error of a Job, as one of the object that holds its spec below `at`."""
    inside = at and error.field.startswith("spec")
    return FieldError(f"{at}.{error.field}", error.message) if inside else error


def _form_errors(kind: Kind[Object], manifest: Manifest, name: str, maker: Object) -> Iterator[FieldError]:
    yield from envelope_errors(kind, manifest, maker.metadata)
    if not is_dns_subdomain(name):
        yield FieldError("metadata.name", "must be lower-case letters, digits, '-' and '.'")
    for error in unknown_fields({"spec": manifest.get("spec")}, kind.type, ""):
        yield FieldError(error.field.lstrip("."), error.message)


def _tidied(value: Manifest) -> Manifest:
    """A copy without nulls, but for those that ask for a job plugin, as in `ssh:`."""
    tidy: Manifest = {}
    for key, item in value.items():
        if key == "plugins" and isinstance(item, dict):
            tidy[key] = {name: [] if arguments is None else arguments for name, arguments in item.items()}
        elif key == "flows" and isinstance(item, list):
            tidy[key] = [_tidied(step) if isinstance(step, dict) else step for step in item]
        elif key in _ABOVE_JOB_SPECS and isinstance(item, dict):
            tidy[key] = _tidied(item)
        elif item is not None:
            tidy[key] = without_nulls(item)
    return tidy
