"""What the controllers of CronJobs, JobFlows and JobTemplates see, and what they decide."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from volcano_core.admission.errors import FieldError
from volcano_core.objects.jobs import Job, JobSpec
from volcano_core.objects.kinds import JOB, Kind
from volcano_core.objects.meta import Key, Manifest, Object, ObjectMeta, Wire
from volcano_core.objects.names import SUBMITTER
from volcano_core.objects.writes import Create, Delete

JobWrite = Create | Delete

_MAX_NAMED_FIELDS = 10


@dataclass(frozen=True, slots=True)
class Made:
    """The jobs that one object has made."""

    jobs: Sequence[Job] = ()
    gone: Sequence[Job] = ()  # The last states of those deleted since the status was last stored.
    existing: Container[Key] = ()  # Every job in the cluster, whoever made it.


@dataclass(frozen=True, slots=True)
class Problem:
    """Becomes one Warning event, however long it lasts."""

    reason: str
    message: str


@dataclass(slots=True)
class Plan:
    first: list[JobWrite] = field(default_factory=list)  # In order, and then the object is planned anew.
    status: Wire | None = None  # None if the stored one is right.
    then: list[JobWrite] = field(default_factory=list)  # Each by itself, once the status is stored.
    problems: list[Problem] = field(default_factory=list)
    awaited: list[str] = field(default_factory=list)  # The names that other jobs have to give up.
    wake_at: float | None = None


def problems_from(reason: str, errors: Iterable[FieldError], preface: str = "") -> list[Problem]:
    """One for all the errors, if there are any."""
    message = "; ".join(map(str, islice(errors, _MAX_NAMED_FIELDS)))
    return [Problem(reason, preface + message)] if message else []


def new_job(
    kind: Kind[Object],
    owner: ObjectMeta,
    name: str,
    spec: JobSpec,
    labels: dict[str, str],
    annotations: dict[str, str],
) -> Create:
    """The job counts as submitted by whoever submitted its owner."""
    annotations = {key: value for key, value in annotations.items() if key != SUBMITTER}
    if submitter := owner.annotations.get(SUBMITTER):
        annotations[SUBMITTER] = submitter
    reference = {"apiVersion": kind.api_version, "kind": kind.name, "name": owner.name, "uid": owner.uid}
    metadata = {
        "name": name,
        "namespace": owner.namespace,
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": [reference | {"controller": True, "blockOwnerDeletion": True}],
    }
    return Create(JOB, {"metadata": metadata, "spec": written_spec(spec)})


def written_spec(spec: JobSpec) -> Manifest:
    """With its queue spelt out, since an installation may have another default."""
    written: Manifest = msgspec.to_builtins(spec)
    return written | {"queue": spec.queue}


def deletions(jobs: Iterable[Job]) -> list[JobWrite]:
    staying = (job.metadata for job in jobs if not job.metadata.deletion_timestamp)
    return [Delete(JOB, *about.key, about.uid) for about in staying]


def oldest_first(jobs: Iterable[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: (job.metadata.created, job.metadata.name))
