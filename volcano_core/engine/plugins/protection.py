"""Vetoes against eviction."""

from volcano_core.engine.gangs import Status, Task, setting
from volcano_core.engine.rejections import Change, Rejection
from volcano_core.engine.stages import Plugin
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.names import COOLDOWN_TIME
from volcano_core.objects.selectors import compile_selector, matches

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


class DisruptionBudgets(Plugin):
    name = "pdb"
    shield = False

    def protects(self, victim: Task) -> Rejection | None:
        metadata = victim.pod.metadata
        for budget in self.state.disruption_budgets.get(metadata.namespace, {}).values():
            selector = compile_selector(budget.spec.selector)
            if not selector or not matches(selector, metadata.labels):
                continue
            if metadata.name in budget.status.disrupted_pods:
                continue
            # The budget's status may not show the latest evictions yet, so they count until they are gone.
            leaving = (task.pod.metadata for task in self.state.leaving.values())
            spent = sum(
                each.namespace == metadata.namespace and matches(selector, each.labels) for each in leaving
            )
            if spent >= budget.status.disruptions_allowed:
                reason = "a disruption budget protects pods that could make room"
                return Rejection(self.name, reason, wakes=(Change.BUDGETS,))
        return None
