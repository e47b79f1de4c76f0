"""What a Job means where it says nothing. Applied at admission and again on every read."""

from typing import Any

from msgspec.structs import replace

from volcano_core.admission.job_plugins import IMPLIED_PLUGINS
from volcano_core.objects.jobs import JobSpec, TaskSpec

DEFAULT_MAX_RETRY = 3


def with_defaults(spec: JobSpec, scheduler_name: str = "volcano") -> JobSpec:
    tasks = [_task_with_defaults(task, position) for position, task in enumerate(spec.tasks)]
    implied = [name for plugin in spec.plugins for name in IMPLIED_PLUGINS.get(plugin, ())]
    complete = replace(
        spec,
        tasks=tasks,
        scheduler_name=spec.scheduler_name or scheduler_name,
        min_available=spec.min_available or sum(map(task_minimum, tasks)),
        max_retry=spec.max_retry or DEFAULT_MAX_RETRY,
        plugins={name: spec.plugins.get(name) or [] for name in (*spec.plugins, *implied)},
    )
    return spec if complete == spec else complete


def task_minimum(task: TaskSpec) -> int:
    if task.min_available is not None:
        return task.min_available
    if (partitions := task.partition_policy) and partitions.min_partitions:
        return partitions.min_partitions * partitions.partition_size
    return task.replicas


def without_nulls(value: Any) -> Any:
    """A deep copy. To Kubernetes a null field is an absent one."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


def _task_with_defaults(task: TaskSpec, position: int) -> TaskSpec:
    template = task.template
    pod = template.get("spec")
    if isinstance(pod, dict) and pod.get("hostNetwork") and not pod.get("dnsPolicy"):
        template = template | {"spec": pod | {"dnsPolicy": "ClusterFirstWithHostNet"}}
    complete = replace(
        task,
        name=task.name or f"default{position}",
        min_available=task_minimum(task),
        max_retry=task.max_retry or DEFAULT_MAX_RETRY,
        template=template,
    )
    return task if complete == task else complete  # A backlog holds each spec once.
