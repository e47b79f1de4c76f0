"""The global configuration, the named policies, and which of them each queue follows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.config.configuration import (
    Action,
    Configuration,
    ConfigurationError,
    parse_configuration,
)
from volcano_core.engine.config.policy import Policy
from volcano_core.engine.ledgers.catalogue import new_state
from volcano_core.engine.model.state import State
from volcano_core.engine.presets import DEFAULT_CONFIGURATION, READY_MADE_POLICIES
from volcano_core.objects.queues import GLOBAL_POLICY, policy_name
from volcano_core.quota.tree import QuotaQueue

_NO_AMOUNTS = dict.fromkeys(("capability", "deserved", "guarantee"))


@dataclass(frozen=True, slots=True)
class Sources:
    configuration: bytes | None = None  # None for the built-in one.
    policies: Mapping[str, bytes] = field(default_factory=dict)
    problem: str = ""  # Why they could not be read.


class Policies:
    def __init__(self, state: State) -> None:
        self._state = state
        self._good: dict[str, Configuration] = {}
        self.load(Sources())
        del self._good[GLOBAL_POLICY]  # Nobody has chosen the built-in one yet.

    def load(self, sources: Sources) -> None:
        """A text that cannot be used leaves its last good version in force."""
        self.errors: dict[str, str] = {}
        texts = {**READY_MADE_POLICIES, **sources.policies}
        texts[GLOBAL_POLICY] = (
            DEFAULT_CONFIGURATION if sources.configuration is None else sources.configuration
        )
        if sources.problem:
            self.errors[GLOBAL_POLICY] = sources.problem
        else:
            self._good = {name: good for name, text in texts.items() if (good := self._parse(name, text))}
        self._state.observers.clear()
        self._state.leaving_observers.clear()
        self._never_loaded = self.errors.keys() - self._good.keys()
        in_force = {GLOBAL_POLICY: parse_configuration(DEFAULT_CONFIGURATION)} | self._good
        self._global = in_force[GLOBAL_POLICY]
        self.base = Policy("", self._global, self._state, None)
        self.named = {
            name: self.base if name == GLOBAL_POLICY else Policy(name, configuration, self._state, self.base)
            for name, configuration in sorted(in_force.items())
        }
        self.metrics = self.base.metrics if any(each.load_readers for each in self.named.values()) else None
        if self.metrics:
            self._state.loads.delay = self.metrics.interval
        self.queues_changed()

    @property
    def outline(self) -> str:
        """What is in force. It leaves out the arguments, which can hold credentials."""
        tiers = (", ".join(entry.name for entry in tier) for tier in self._global.tiers)
        actions, policies = ", ".join(self.base.actions), ", ".join(self.named)
        return f"actions {actions}; plugins {' | '.join(tiers)}; policies {policies}"

    def queues_changed(self) -> None:
        self._of: dict[QuotaQueue, Policy] = {}

    def of(self, queue: QuotaQueue) -> Policy:
        if queue not in self._of:
            chosen = (self.named.get(policy_name(each.defined)) for each in queue.path)
            self._of[queue] = next(filter(None, chosen), self.base)
        return self._of[queue]

    def stands_in(self, queue: QuotaQueue) -> bool:
        """Whether it follows other rules than were meant for it, because those have never loaded."""
        return bool(self._never_loaded) and not self._never_loaded.isdisjoint(
            [GLOBAL_POLICY, *(policy_name(each.defined) for each in queue.path)]
        )

    def terms(self, queue: QuotaQueue) -> object:
        """While these stay the same, jobs that sleep in one line still belong there."""
        path = [(each.id, each.unavailable, each.detached, bool(each.children)) for each in queue.path]
        settings = [
            (replace(each.defined.spec, **_NO_AMOUNTS), each.defined.metadata.annotations)
            for each in queue.path
        ]
        return path, settings, self.of(queue).line_terms

    def unknown(self, queue: QuotaQueue) -> str:
        """The problem with the policy that a queue names, if there is none of that name."""
        name = policy_name(queue.defined)
        if not name or name in self.named:
            return ""
        return f"queue {queue.id} names the unknown scheduling policy {name}, and inherits one instead"

    @property
    def problems(self) -> list[str]:
        meanwhile = dict.fromkeys(self._never_loaded, " (until it loads, nothing is evicted under it)")
        found = [
            (name, f"not loaded: {error}{meanwhile.get(name, '')}") for name, error in self.errors.items()
        ]
        found += [(name, problem) for name, policy in self.named.items() for problem in policy.problems]
        for name, policy in self.named.items():
            found += [(name, fault) for plugin in policy.installed for fault in plugin.faults.values()]
        if self.base.metrics and not self.metrics:
            found.append(
                (GLOBAL_POLICY, "key metrics has no effect without the plugin usage or rescheduling")
            )
        if problem := self._state.ledgers.of(SharedCards).problem:
            found.append((GLOBAL_POLICY, f"plugin deviceshare: its ConfigMap is not loaded: {problem}"))
        return [
            f"{'configuration' if name == GLOBAL_POLICY else f'policy {name}'}: {text}"
            for name, text in found
        ]

    def _parse(self, name: str, text: bytes) -> Configuration | None:
        try:
            configuration = parse_configuration(text)
            actions = configuration.actions
            if (actions is not None or name == GLOBAL_POLICY) and Action.ALLOCATE not in (actions or ()):
                raise ConfigurationError("actions: without allocate nothing would be placed")
        except ConfigurationError as error:
            self.errors[name] = str(error)
            return self._good.get(name)
        return configuration


def check_policy(name: str, text: bytes, configuration: bytes) -> tuple[str, list[str]]:
    """Why the text would not load beside that global configuration, or else what would be left out of it."""
    policies = Policies(new_state())
    policies.load(Sources(text) if name == GLOBAL_POLICY else Sources(configuration, {name: text}))
    return (policies.errors[name], []) if name in policies.errors else ("", policies.named[name].problems)
