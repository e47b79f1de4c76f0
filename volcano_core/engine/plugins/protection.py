"""Vetoes against eviction."""

from dataclasses import dataclass

from volcano_core.engine.config.arguments import Arguments
from volcano_core.engine.config.stages import Plugin
from volcano_core.engine.model.gangs import Status, Task, setting
from volcano_core.engine.model.state import State
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.kubernetes import PodDisruptionBudget
from volcano_core.objects.names import COOLDOWN_TIME
from volcano_core.objects.selectors import Selector, compile_selector, matches

_CRITICAL = ("system-cluster-critical", "system-node-critical")


class Conformance(Plugin):
    name = "conformance"
    shield = False

    def protects(self, victim: Task) -> Rejection | None:
        pod = victim.pod
        if pod.metadata.namespace == "kube-system" or pod.spec.priority_class_name in _CRITICAL:
            return Rejection(self.name, "system pods are never evicted")
        return None


class Cooldown(Plugin):
    name = "cdp"
    shield = True

    def protects(self, victim: Task) -> Rejection | None:
        written = setting(victim.pod.metadata, COOLDOWN_TIME) if victim.shielded else None
        if written is None:
            return None
        try:
            cooldown = parse_duration(written)
        except ValueError:
            return None
        scheduled = victim.pod.status.condition("PodScheduled")
        since = scheduled and scheduled.status == "True" and scheduled.last_transition_time
        if since:
            until = since.timestamp() + cooldown
        else:
            until = (
                self.state.now if victim.status is Status.BINDING else victim.pod.metadata.created
            ) + cooldown
        if until > self.state.now:
            return Rejection(self.name, "pods that could make room are in their cool-down", until=until)
        return None


@dataclass(slots=True)
class _Tally:
    budget: PodDisruptionBudget
    selector: Selector
    leaving: int = 0  # Its status may not show the latest evictions yet, so they count until they are gone.

    def covers(self, task: Task) -> bool:
        metadata = task.pod.metadata
        return (
            bool(self.selector)
            and metadata.namespace == self.budget.metadata.namespace
            and metadata.name not in self.budget.status.disrupted_pods
            and matches(self.selector, metadata.labels)
        )


class DisruptionBudgets(Plugin):
    name = "pdb"
    shield = False

    def __init__(self, state: State, arguments: Arguments) -> None:
        super().__init__(state, arguments)
        self._tallies: dict[str, list[_Tally]] = {}  # By namespace, for those that were asked about.
        state.leaving_observers.append(self._count)

    def protects(self, victim: Task) -> Rejection | None:
        for tally in self._tallies_of(victim.pod.metadata.namespace):
            if tally.leaving >= tally.budget.status.disruptions_allowed and tally.covers(victim):
                reason = "a disruption budget protects pods that could make room"
                return Rejection(self.name, reason, wakes=(Change.BUDGETS,))
        return None

    def _tallies_of(self, namespace: str) -> list[_Tally]:
        if namespace not in self.state.disruption_budgets:
            self._tallies.pop(namespace, None)
            return []
        budgets = list(self.state.disruption_budgets[namespace].values())
        if budgets != [tally.budget for tally in self._tallies.get(namespace, ())]:
            self._tallies[namespace] = [
                _Tally(each, compile_selector(each.spec.selector)) for each in budgets
            ]
            for tally in self._tallies[namespace]:
                tally.leaving = sum(map(tally.covers, self.state.leaving.values()))
        return self._tallies[namespace]

    def _count(self, task: Task, sign: int) -> None:
        for tally in self._tallies.get(task.pod.metadata.namespace, ()):
            tally.leaving += sign * tally.covers(task)
