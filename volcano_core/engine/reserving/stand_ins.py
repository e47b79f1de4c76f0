"""Pods that stand in, during a trial, for those that a gang will have once it is admitted."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.state import State
from volcano_core.objects import names
from volcano_core.objects.jobs import TaskSpec
from volcano_core.objects.pods import Container, Pod, PodSpec, ResourceRequirements
from volcano_core.objects.quantities import QuantityError, format_resources

_MOST = 20_000


def stand_ins(state: State, gang: Gang) -> list[Task]:
    """From its Job's templates or, without a Job, `minResources` in equal parts. Empty if neither says."""
    job = state.run_times.jobs.get(gang.key)
    if gang.min_member > _MOST:
        return []
    try:
        offered = (pod for task in job.spec.tasks for pod in _replicas(gang, task)) if job else _parts(gang)
        pods = list(islice(offered, 2 * _MOST + 1))  # Each task of a Job may offer the whole minimum.
        if len(pods) > 2 * _MOST:
            return []
        shapes = {id(pod.spec): pod for pod in pods}
        marks = (job or gang).metadata.annotations
        shape_of = {key: state.shapes.of(pod, gang.namespace, marks) for key, pod in shapes.items()}
    except (msgspec.ValidationError, QuantityError):
        return []
    tasks = []
    for index, pod in enumerate(pods):
        name = f"{gang.key[1]}/{index}"
        metadata = replace(pod.metadata, name=name, namespace=gang.namespace, uid=f"{gang.namespace}/{name}")
        tasks.append(Task(Pod(metadata, pod.spec), shape_of[id(pod.spec)], gang))
    return tasks


def _replicas(gang: Gang, task: TaskSpec) -> Iterator[Pod]:
    assert gang.group
    spec = gang.group.spec
    if task.depends_on and task.name not in spec.min_task_member:
        return
    template = msgspec.convert(task.template, Pod)
    partitions = next((each for each in spec.sub_group_policy if each.name == task.name), None)
    for index in range(
        min(task.replicas, gang.min_member + (partitions.sub_group_size if partitions else 0))
    ):
        labels = template.metadata.labels | {names.TASK_SPEC: task.name}
        if partitions:
            labels |= dict.fromkeys(partitions.match_label_keys, str(index // partitions.sub_group_size))
        yield Pod(replace(template.metadata, labels=labels), template.spec)


def _parts(gang: Gang) -> list[Pod]:
    count, total = gang.min_member, gang.min_resources
    if not (count and total):
        return []
    # Where it does not divide, the first pods take one more.
    specs: dict[tuple[int, ...], PodSpec] = {}
    roles = [role for role, minimum in gang.role_minimums.items() for _ in range(minimum)]
    pods = []
    for index in range(count):
        part = tuple(amount // count + (index < amount % count) for amount in total.values())
        if part not in specs:
            requests = ResourceRequirements(
                requests=dict(format_resources(dict(zip(total, part, strict=True))))
            )
            specs[part] = PodSpec(containers=[Container(resources=requests)])
        pod = Pod(spec=specs[part])
        if index < len(roles):
            pod = Pod(replace(pod.metadata, labels={names.TASK_SPEC: roles[index]}), pod.spec)
        pods.append(pod)
    return pods
