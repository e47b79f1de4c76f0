"""The extender's arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.model.gangs import Task
from volcano_core.objects.durations import parse_duration

NAME = "extender"


class Hook(StrEnum):
    OPEN = "onSessionOpen"
    CLOSE = "onSessionClose"
    PREDICATE = "predicate"
    PRIORITIZE = "prioritize"
    PREEMPTABLE = "preemptable"
    RECLAIMABLE = "reclaimable"
    OVERUSED = "queueOverused"
    ENQUEUEABLE = "jobEnqueueable"
    ENQUEUED = "jobEnqueued"
    READY = "jobReady"
    ALLOCATE = "allocateFunc"
    DEALLOCATE = "deallocateFunc"


_SWITCHES = {
    Hook.PREDICATE: "Predicate",
    Hook.PRIORITIZE: "NodeOrder",
    Hook.PREEMPTABLE: "Preemptable",
    Hook.RECLAIMABLE: "Reclaimable",
    Hook.OVERUSED: "Overused",
    Hook.ENQUEUEABLE: "JobEnqueued",
    Hook.ENQUEUED: "JobEnqueued",
    Hook.READY: "JobReady",
}


@dataclass(frozen=True, slots=True)
class Settings:
    url: str  # Empty if it is not usable, and then every call fails.
    verbs: Mapping[Hook, str]  # Only of the hooks that are called.
    timeout: float
    ignorable: bool
    resources: frozenset[str]

    def manages(self, task: Task) -> bool:
        if not self.resources:
            return True
        spec = task.pod.spec
        named = (each.resources for each in spec.containers + spec.init_containers)
        return any(not self.resources.isdisjoint([*each.requests, *each.limits]) for each in named)


def read_settings(arguments: Arguments) -> Settings:
    verbs = {hook: arguments.text(f"extender.{hook}Verb") for hook in Hook}
    on = {h: verb for h, verb in verbs.items() if verb and arguments.switches.get(_SWITCHES.get(h, ""), True)}
    return Settings(
        _url(arguments),
        on,
        _timeout(arguments),
        arguments.flag("extender.ignorable", False),
        frozenset(arguments.names("extender.managedResources")),
    )


def _url(arguments: Arguments) -> str:
    url = arguments.text("extender.urlPrefix").strip().rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    arguments.note("argument extender.urlPrefix must be an http or https URL; until it is, every call fails")
    return ""


def _timeout(arguments: Arguments) -> float:
    try:
        if seconds := parse_duration(arguments.text("extender.httpTimeout") or "1s"):
            return seconds
    except ValueError:
        pass
    arguments.reject("extender.httpTimeout", "must be a duration above zero, such as 100ms")
    return 1
