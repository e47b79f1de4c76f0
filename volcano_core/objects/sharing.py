"""Lets decoded objects share their equal parts, which are most of them.

The pods of a job, and the jobs of a sweep, differ in little but their names. Each function here works on an
object that has just been decoded and that nobody else has seen yet.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from volcano_core.objects.jobs import Job
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.meta import Object, ObjectMeta
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod

_T = TypeVar("_T")

_REMEMBERED_BYTES = 1 << 16  # In each generation of a pool.
_ENTRY_BYTES = 64
_CONDITIONS = ("PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready")
_USUAL = {word: word for word in (*_CONDITIONS, "True", "False")}

_encode = msgspec.json.Encoder().encode


class _Pool:
    """The values of one type that were seen lately. One that keeps coming is never forgotten."""

    def __init__(self, on_first_sight: Callable[[Any], Any] | None = None) -> None:
        self._on_first_sight = on_first_sight
        self._recent: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}
        self._room = _REMEMBERED_BYTES

    def one(self, value: _T) -> _T:
        key: Any = value if type(value) is str else _encode(value)
        known: _T | None = self._recent.get(key)
        if known is None:
            known = self._older.get(key)
            if known is None:
                known = self._on_first_sight(value) if self._on_first_sight else value
            if self._room < 0:
                self._older, self._recent, self._room = self._recent, {}, _REMEMBERED_BYTES
            self._recent[key] = known
            self._room -= len(key) + _ENTRY_BYTES
        return known


def _with_shared_fields() -> Callable[[_T], _T]:
    """For one type of struct: all of it if possible, otherwise field by field."""
    pools: dict[str, _Pool] = {}

    def fields(struct: Any) -> Any:
        for name in struct.__struct_fields__:
            if isinstance(value := getattr(struct, name), str | list | dict | msgspec.Struct):
                setattr(struct, name, (pools.get(name) or pools.setdefault(name, _Pool())).one(value))
        return struct

    return _Pool(fields).one


def _with_shared_items(levels: int) -> Callable[[_T], _T]:
    """For untyped JSON: all of it if possible, otherwise item by item, so many levels down."""
    if not levels:
        return _Pool().one
    inner = _with_shared_items(levels - 1)

    def items(value: Any) -> Any:
        if type(value) is dict:
            return {_text(key): inner(item) for key, item in value.items()}
        return [inner(item) for item in value] if type(value) is list else value

    return _Pool(items).one


@lru_cache(maxsize=64)
def _latest_with(keys: tuple[str, ...]) -> list[dict[str, str]]:
    return [dict.fromkeys(map(_text, keys), "")]


def _like_the_latest(marks: dict[str, str]) -> dict[str, str]:
    """Labels or annotations. Those of one pod and the next mostly differ in a single value."""
    latest = _latest_with(tuple(marks))
    like = latest[0]
    like = latest[0] = like | {key: _text(value) for key, value in marks.items() if value != like[key]}
    return like


_text = _Pool().one
_template = _with_shared_items(5)  # Down to a container's arguments and variables.
_marks = _Pool(_like_the_latest).one
_owner_fields = _with_shared_fields()
_owners = _Pool(lambda owners: [_owner_fields(each) for each in owners]).one
_pod_spec, _volume, _containers = _with_shared_fields(), _Pool().one, _Pool().one
_group_spec = _with_shared_fields()
_task, _job_spec, _job_status = _with_shared_fields(), _with_shared_fields(), _with_shared_fields()
_image, _allocatable = _Pool().one, _Pool().one
_NOTHING: list[Any] = []


def share(new: Object, old: Object | None) -> None:
    """`old` is the version before."""
    if parts := _SHARERS.get(type(new)):
        _metadata(new.metadata, old.metadata if old else None)
        parts(new, old)


def _metadata(new: ObjectMeta, old: ObjectMeta | None) -> None:
    if old and (new.labels, new.annotations, new.owner_references) == (
        old.labels,
        old.annotations,
        old.owner_references,
    ):
        new.labels, new.annotations, new.owner_references = old.labels, old.annotations, old.owner_references
        new.name, new.namespace = old.name, old.namespace
        new.uid = old.uid if new.uid == old.uid else new.uid
    else:
        new.namespace, new.owner_references = _text(new.namespace), _owners(new.owner_references)
        new.labels, new.annotations = _marks(new.labels), _marks(new.annotations)
    new.finalizers = new.finalizers or _NOTHING


def _pod(pod: Pod, old: Pod | None) -> None:
    spec, status = pod.spec, pod.status
    if old and spec == old.spec:
        pod.spec = old.spec
    else:
        # Every pod has a volume with a name of its own, for its service account's token.
        node, volumes = _text(spec.node_name), [_volume(each) for each in spec.volumes]
        spec.node_name, spec.volumes = "", _NOTHING
        pod.spec = replace(_pod_spec(spec), node_name=node, volumes=volumes or _NOTHING)
    status.phase = _text(status.phase)
    for condition in status.conditions:
        condition.type = _USUAL.get(condition.type, condition.type)
        condition.status = _USUAL.get(condition.status, condition.status)
        if condition.reason:
            condition.reason, condition.message = _text(condition.reason), _text(condition.message)
    status.container_statuses = _containers(status.container_statuses)
    status.init_container_statuses = _containers(status.init_container_statuses)
    status.resource_claim_statuses = status.resource_claim_statuses or _NOTHING


def _group(group: PodGroup, old: PodGroup | None) -> None:
    group.spec = _group_spec(group.spec)
    group.status.phase = _text(group.status.phase)
    group.status.conditions = group.status.conditions or _NOTHING
    for each in group.status.conditions:
        each.type, each.status = _text(each.type), _text(each.status)
        each.reason, each.message = _text(each.reason), _text(each.message)


def _job(job: Job, old: Job | None) -> None:
    if old and job.spec == old.spec:
        job.spec = old.spec
    else:
        tasks, job.spec.tasks = job.spec.tasks, _NOTHING
        for index, task in enumerate(tasks):
            template, task.template = task.template, {}
            tasks[index] = replace(_task(task), template=_template(template))
        job.spec = replace(_job_spec(job.spec), tasks=tasks)
    job.status = _job_status(job.status)


def _node(node: Node, old: Node | None) -> None:
    if old and node.status == old.status:
        node.status = old.status
    else:
        node.status.allocatable = _allocatable(node.status.allocatable)
        node.status.images = [_image(each) for each in node.status.images]


_SHARERS: dict[type, Callable[[Any, Any], None]] = {Pod: _pod, PodGroup: _group, Job: _job, Node: _node}
