"""A Job's spec, checked and parsed once for each version of it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec

from volcano_core.admission.errors import FieldError
from volcano_core.admission.job_defaults import task_minimum, with_defaults, without_nulls
from volcano_core.admission.job_plugins import read_plugins
from volcano_core.admission.job_rules import job_errors
from volcano_core.admission.job_warnings import job_warnings
from volcano_core.objects.jobs import Job, LifecyclePolicy, TaskSpec
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.requests import quota_usage

JOB_NAME = "volcano.sh/job-name"
JOB_NAMESPACE = "volcano.sh/job-namespace"

_ERRORS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Template:
    usage: Resources  # What one pod takes of a ResourceQuota.
    priority_class: str
    hostname: str
    subdomain: str


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    replicas: int
    minimum: int
    spec: TaskSpec
    template: Template
    policies: list[LifecyclePolicy]  # Its own and then the job's, in the order in which they are tried.

    @property
    def encoded_template(self) -> bytes:
        """Decoding it is the quickest deep copy. A job that waits does not hold it."""
        return _cleaned(msgspec.json.encode(self.spec.template))


class Blueprint:
    """An invalid job has a `problem`, and no tasks, claims or plugins."""

    __slots__ = (
        "claims",
        "minimum",
        "name",
        "namespace",
        "plugins",
        "problem",
        "spec",
        "tasks",
        "total",
        "uid",
        "warnings",
    )

    def __init__(self, job: Job, scheduler_name: str = "volcano") -> None:
        self.namespace, self.name = job.metadata.key
        self.uid = job.metadata.uid
        self.spec = spec = with_defaults(job.spec, scheduler_name)
        self.problem = _summary(job_errors(self.name, spec))
        self.tasks: dict[str, Task] = {}
        self.claims: list[str] = []  # One for each volume.
        self.plugins: dict[str, Any] = {}  # Their arguments, in running order.
        self.minimum = self.total = 0
        self.warnings = ""
        if self.problem:
            return
        for task in spec.tasks:
            template = _parse_template(msgspec.json.encode(task.template))
            policies = task.policies + spec.policies
            self.tasks[task.name] = Task(
                task.name, task.replicas, task_minimum(task), task, template, policies
            )
            self.total += task.replicas
        self.minimum = spec.min_available
        self.warnings = _summary(job_warnings(spec))
        self.claims = [
            volume.volume_claim_name or f"{self.name}-pvc-{self.suffix(index)}"
            for index, volume in enumerate(spec.volumes)
        ]
        self.plugins = read_plugins(spec.plugins)[0]

    def pod_name(self, task: str, index: int) -> str:
        return f"{self.name}-{task}-{index}"

    def suffix(self, seed: object) -> str:
        """The same at each attempt, so that a repeated write makes no second object."""
        return hashlib.sha256(f"{self.uid}/{seed}".encode()).hexdigest()[:12]

    def metadata(self, name: str) -> Manifest:
        """For an object that the job owns."""
        owner = {
            "apiVersion": JOB.api_version,
            "kind": JOB.name,
            "name": self.name,
            "uid": self.uid,
            "controller": True,
            "blockOwnerDeletion": True,
        }
        return {"name": name, "namespace": self.namespace, "ownerReferences": [owner]}

    @property
    def selector(self) -> dict[str, str]:
        return {JOB_NAME: self.name, JOB_NAMESPACE: self.namespace}


def _summary(errors: Iterable[FieldError]) -> str:
    return "; ".join(map(str, islice(errors, _ERRORS_SHOWN)))


@lru_cache(maxsize=1024)  # Templates that differ mostly agree on this, and then hold it once.
def _usage(amounts: tuple[tuple[str, int], ...]) -> Resources:
    return dict(amounts)


@lru_cache(maxsize=64)  # Jobs come in bursts that share their templates.
def _cleaned(encoded: bytes) -> bytes:
    return msgspec.json.encode(without_nulls(msgspec.json.decode(encoded)))


@lru_cache(maxsize=64)
def _parse_template(encoded: bytes) -> Template:
    template = msgspec.json.decode(_cleaned(encoded))
    pod = msgspec.convert(template, Pod)
    spec = template["spec"]
    return Template(
        _usage(tuple(quota_usage(pod).items())),
        pod.spec.priority_class_name,
        spec.get("hostname", ""),
        spec.get("subdomain", ""),
    )
