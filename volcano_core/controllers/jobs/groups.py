"""A job's PodGroup: the gang that its pods form."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.blueprint import Blueprint, Task
from volcano_core.controllers.jobs.pods import PARTITION_ID
from volcano_core.controllers.jobs.roster import Roster
from volcano_core.controllers.jobs.slots import Slots
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import POD_GROUP
from volcano_core.objects.meta import LabelSelector, Manifest, Requirement
from volcano_core.objects.names import TASK_SPEC
from volcano_core.objects.podgroups import GroupPhase, PodGroup, PodGroupSpec, SubGroupPolicy
from volcano_core.objects.quantities import (
    MAX_AMOUNT,
    QuantityError,
    ResourceList,
    Resources,
    add,
    format_resources,
    parse_resources,
)
from volcano_core.objects.writes import Create, Patch

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"  # A copy of the whole Job.


@dataclass(frozen=True, slots=True)
class _Share:
    """What a task brings to the gang: all of it but the successes whose pods the scheduler cannot see."""

    task: Task
    replicas: int
    minimum: int


def withheld_tasks(roster: Roster) -> frozenset[str]:
    """Those that wait for the tasks they depend on. One that has pods stays released."""
    tasks = roster.terms.blueprint.tasks

    def waits(task: Task) -> bool:
        needs = task.spec.depends_on
        if not needs or not needs.name or roster.tally(task.name).members:
            return False
        ready = (roster.tally(name).ready >= tasks[name].minimum for name in needs.name)
        return not (any(ready) if needs.iteration == "any" else all(ready))

    return frozenset(name for name, task in tasks.items() if waits(task))


def by_priority(roster: Roster, priorities: Mapping[str, int]) -> list[Task]:
    tasks = roster.terms.blueprint.tasks.values()
    return sorted(tasks, key=lambda task: -priorities.get(task.template.priority_class, 0))


def group_spec(roster: Roster, withheld: frozenset[str], priorities: Mapping[str, int]) -> PodGroupSpec:
    tasks = [task.name for task in by_priority(roster, priorities) if task.name not in withheld]
    released = tuple((name, roster.tally(name).departed_successes) for name in tasks)
    return _group_spec(roster.terms.blueprint, withheld, released)


@lru_cache(maxsize=512)  # Asked for at every event, and it seldom changes.
def _group_spec(
    blueprint: Blueprint, withheld: frozenset[str], released: tuple[tuple[str, Slots], ...]
) -> PodGroupSpec:
    shares, departed = [], 0
    for name, gone in released:
        task, done = blueprint.tasks[name], gone.bit_count()
        shares.append(_Share(task, task.replicas - done, max(task.minimum - done, 0)))
        departed += done
    size, gone_of = blueprint.minimum, dict(released)
    if withheld or departed:
        absent = departed + sum(blueprint.tasks[name].minimum for name in withheld)
        needed = max(size - absent, min(size - departed, sum(share.minimum for share in shares)), 1)
        size = min(needed, size, sum(share.replicas for share in shares))
    return PodGroupSpec(
        min_member=size,
        min_task_member={share.task.name: share.minimum for share in shares},
        queue=blueprint.spec.queue,
        priority_class_name=blueprint.spec.priority_class_name,
        min_resources=dict(format_resources(_min_resources(shares, size))),
        network_topology=blueprint.spec.network_topology,
        sub_group_policy=[
            policy
            for task in blueprint.tasks.values()
            if task.name not in withheld
            for policy in _sub_groups(task, gone_of[task.name])
        ],
    )


def create_group(job: Job, roster: Roster, spec: PodGroupSpec) -> Create:
    annotations = {key: value for key, value in job.metadata.annotations.items() if key != _LAST_APPLIED}
    metadata = roster.terms.blueprint.metadata(job.group_name)
    metadata |= {"labels": job.metadata.labels, "annotations": annotations}
    return Create(POD_GROUP, {"metadata": metadata, "spec": spec, "status": {"phase": GroupPhase.PENDING}})


def same_gang(stored: PodGroupSpec, wanted: PodGroupSpec) -> bool:
    return stored.min_member == wanted.min_member and stored.min_task_member == wanted.min_task_member


def update_group(group: PodGroup, wanted: PodGroupSpec) -> Patch | None:
    """The queue and the topology are set at creation only."""
    stored = group.spec
    if (
        same_gang(stored, wanted)
        and stored.priority_class_name == wanted.priority_class_name
        and stored.sub_group_policy == wanted.sub_group_policy
        and same_amounts(stored.min_resources or {}, wanted.min_resources or {})
    ):
        return None
    spec: Manifest = {
        "minMember": wanted.min_member,
        "minTaskMember": dict.fromkeys(stored.min_task_member) | wanted.min_task_member,
        "minResources": dict.fromkeys(stored.min_resources or ()) | (wanted.min_resources or {}),
        "priorityClassName": wanted.priority_class_name or None,
        "subGroupPolicy": wanted.sub_group_policy or None,
    }
    return Patch(POD_GROUP, *group.metadata.key, {"metadata": {"uid": group.metadata.uid}, "spec": spec})


def _min_resources(shares: list[_Share], size: int) -> Resources:
    """Each task's own minimum first, if the gang is large enough for all; the rest in order of priority."""
    minimums_fit = size >= sum(share.minimum for share in shares)
    counts = [share.minimum if minimums_fit else 0 for share in shares]
    left = size - sum(counts)
    total: Resources = {}
    for share, count in zip(shares, counts, strict=True):
        more = min(left, share.replicas - count)
        left -= more
        add(total, share.task.template.usage, count + more)
    return {name: min(amount, MAX_AMOUNT) for name, amount in total.items()}


def _sub_groups(task: Task, departed: Slots) -> Iterator[SubGroupPolicy]:
    """A partition is smaller by its successes whose pods are gone. The first policy that matches counts."""
    if not (partitions := task.spec.partition_policy):
        return
    size = partitions.partition_size

    def policy(name: str, pods: int, least: int, *among: Requirement) -> SubGroupPolicy:
        return SubGroupPolicy(
            name=name,
            label_selector=LabelSelector({TASK_SPEC: task.name}, list(among)),
            match_label_keys=[PARTITION_ID],
            sub_group_size=pods,
            min_sub_groups=least,
            network_topology=partitions.network_topology,
        )

    lost = Counter(index // size for index in slots.indexes(departed))
    for count in sorted(set(lost.values()) - {size}):
        ids = [str(id) for id in lost if lost[id] == count]
        yield policy(f"{task.name}-of-{size - count}", size - count, 0, Requirement(PARTITION_ID, "In", ids))
    yield policy(task.name, size, max(partitions.min_partitions - len(lost), 0))


def same_amounts(stored: ResourceList, wanted: ResourceList) -> bool:
    try:  # Another client may have written the same amounts in its own way.
        return stored == wanted or parse_resources(stored) == parse_resources(wanted)
    except QuantityError:
        return False
