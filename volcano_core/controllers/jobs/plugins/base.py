from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from volcano_core.admission.job_plugins import Arguments
from volcano_core.controllers.jobs.blueprint import Blueprint, Task
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object

A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Attachment:
    """An object that lasts from before the job's first pod until the job stops."""

    kind: Kind[Object]
    manifest: Manifest
    refresh: Manifest | None = None  # The patch that brings an existing one up to date.
    needs_key_pair: bool = False  # Making one takes randomness and time, so it is left to the caller.


@dataclass(frozen=True, slots=True)
class Draft:
    """A pod in the making. Whatever is added comes after what its template has."""

    task: Task
    index: int
    annotations: dict[str, str]
    spec: Manifest

    @property
    def containers(self) -> list[Manifest]:
        return list(self.spec["containers"])

    @property
    def all_containers(self) -> list[Manifest]:
        return [*self.spec.get("initContainers", ()), *self.spec["containers"]]

    def add_volume(self, volume: Manifest) -> None:
        self.spec.setdefault("volumes", []).append(volume)

    def mount(self, containers: Iterable[Manifest], mount: Manifest) -> None:
        for container in containers:
            container.setdefault("volumeMounts", []).append(mount)

    def set_variables(self, containers: Iterable[Manifest], values: Mapping[str, object]) -> None:
        self.add_variables(
            containers, [{"name": name, "value": str(value)} for name, value in values.items()]
        )

    def add_variables(self, containers: Iterable[Manifest], variables: list[Manifest]) -> None:
        for container in containers:
            container.setdefault("env", []).extend(variables)

    def open_port(self, containers: Iterable[Manifest], name: str, number: int) -> None:
        for container in containers:
            ports = container.setdefault("ports", [])
            if all(port["containerPort"] != number for port in ports):
                taken = any(port.get("name") == name for port in ports)
                ports.append({"containerPort": number} | ({} if taken else {"name": name}))


class Plugin(Generic[A]):
    def __init__(self, blueprint: Blueprint, arguments: A) -> None:
        self.blueprint = blueprint
        self.arguments = arguments

    def edit(self, draft: Draft) -> None:
        raise NotImplementedError

    def attachments(self) -> list[Attachment]:
        return []

    def replicas(self, task: str) -> int:
        return self.blueprint.tasks[task].replicas if task in self.blueprint.tasks else 0

    def host(self, task: str, index: int) -> str:
        """The DNS name of that pod."""
        blueprint, template = self.blueprint, self.blueprint.tasks[task].template
        return (
            f"{template.hostname or blueprint.pod_name(task, index)}.{template.subdomain or blueprint.name}"
        )

    def hosts(self, task: str) -> list[str]:
        """Each name once: a template may fix the host name of all its pods."""
        return list(dict.fromkeys(self.host(task, index) for index in range(self.replicas(task))))
