"""What follows from a node's load: the batch resources to lend, the offline pods to evict, their CPU cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from volcano_core.colocation.settings import Feature, Policy, Throttling
from volcano_core.colocation.views import NODE, POD, Node, Pod
from volcano_core.objects.quantities import CPU, MEMORY, Resources, parse_resources
from volcano_core.objects.requests import pod_requests
from volcano_core.objects.writes import Delete, Patch

EVICTING = "volcano.sh/offline-job-evicting"

_SAMPLES = 10
_PRESSURE_SAMPLES = 6
_REPUBLISH_PERCENT = 10
_MIN_RECOVERY_MILLICORES = 10
_CRITICAL_PRIORITY = 2_000_000_000
# With 0 the pod's object would go at once, and its GPUs be given away while it still runs.
_GRACE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Usage:
    """Millicores since the last sample, and bytes."""

    cpu: int
    guaranteed_cpu: int  # A part of `cpu`.
    best_effort_cpu: int  # Another.
    memory: int


@dataclass(frozen=True, slots=True)
class History:
    idle: tuple[Resources, ...] = ()  # Oldest first.
    high: Mapping[str, int] = field(default_factory=dict)  # Samples in a row at the high watermark.
    cap: int | None = None  # Of the BestEffort pods together, in millicores.


@dataclass(frozen=True, slots=True)
class Eviction:
    candidates: list[Delete]  # Tried in turn until one is allowed.
    message: str


@dataclass(frozen=True, slots=True)
class NodePlan:
    history: History
    patches: list[Patch]
    evictions: list[Eviction]


def plan_node(
    node: Node, pods: Sequence[Pod], policy: Policy, usage: Usage | None, past: History
) -> NodePlan:
    """Called once for each sample. `usage` is None if it could not be measured."""
    patches, evictions = _undoing(node, pods, policy)
    allocatable = parse_resources(node.status.allocatable)
    if usage is None or not (allocatable.get(CPU) and allocatable.get(MEMORY)):
        return NodePlan(
            History(cap=past.cap if Feature.CPU_THROTTLE in policy.on else None), patches, evictions
        )

    high: dict[str, int] = {}
    if Feature.EVICTION in policy.on:
        percent = {
            CPU: usage.cpu * 100 // allocatable[CPU],
            MEMORY: usage.memory * 100 // allocatable[MEMORY],
        }
        marks = policy.settings.evicting_config.by_resource
        high = {name: past.high.get(name, 0) + 1 for name in marks if percent[name] >= marks[name][1]}
        scarce = next((name for name in (MEMORY, CPU) if high.get(name, 0) >= _PRESSURE_SAMPLES), None)
        if scarce and (victims := _largest_first(pods, scarce, policy)):
            patches += _tainted(node, True)
            message = f"Evict offline pod due to {scarce} resource pressure"
            evictions.append(Eviction([_eviction(pod) for pod in victims], message))
        elif all(percent[name] <= low for name, (low, _) in marks.items()):
            patches += _tainted(node, False)

    idle: tuple[Resources, ...] = ()
    if Feature.OVERSUBSCRIPTION in policy.on:
        idle = (*past.idle, _idle(allocatable, pods, usage))[-_SAMPLES:]
        patches += _published(node, idle, policy)

    cap = None
    if Feature.CPU_THROTTLE in policy.on:
        cap = _cap(allocatable[CPU], usage, policy.settings.cpu_throttling_config, past.cap)
    return NodePlan(History(idle, high, cap), patches, evictions)


def _undoing(node: Node, pods: Sequence[Pod], policy: Policy) -> tuple[list[Patch], list[Eviction]]:
    patches = _tainted(node, False) if Feature.EVICTION in policy.off else []
    if Feature.OVERSUBSCRIPTION not in policy.off:
        return patches, []
    names = policy.options.batch.values()
    if any(name in node.status.capacity or name in node.status.allocatable for name in names):
        patches.append(_resources(node, dict.fromkeys(names)))
    borrowers = [pod for pod in pods if _evictable(pod) and pod_requests(pod).keys() & set(names)]
    message = "Evict offline pod because the node no longer lends batch resources"
    return patches, [Eviction([_eviction(pod)], message) for pod in borrowers]


def _idle(allocatable: Resources, pods: Sequence[Pod], usage: Usage) -> Resources:
    """A Guaranteed pod may have cores to itself, so what it asks for is never lent."""
    kept = sum(pod_requests(pod).get(CPU, 0) for pod in pods if pod.status.qos_class == "Guaranteed")
    cpu = allocatable[CPU] - (usage.cpu - usage.guaranteed_cpu) - max(kept, usage.guaranteed_cpu)
    return {CPU: max(cpu, 0), MEMORY: max(allocatable[MEMORY] - usage.memory, 0)}


def _published(node: Node, idle: Sequence[Resources], policy: Policy) -> list[Patch]:
    lent = dict.fromkeys(policy.options.batch.values(), 0)
    for resource in policy.settings.over_subscription_config.resources:
        weighted = sum(sample[resource] << age for age, sample in enumerate(idle))
        lent[policy.options.batch[resource]] = weighted * policy.options.ratio // (100 * (2 ** len(idle) - 1))
    # Each write makes every scheduler look at the node again.
    for shown in map(parse_resources, (node.status.capacity, node.status.allocatable)):
        for name, amount in lent.items():
            if name not in shown or abs(amount - shown[name]) * 100 > shown[name] * _REPUBLISH_PERCENT:
                return [_resources(node, {name: str(amount) for name, amount in lent.items()})]
    return []


def _resources(node: Node, amounts: Mapping[str, str | None]) -> Patch:
    return Patch(
        NODE, "", node.metadata.name, {"status": {"capacity": amounts, "allocatable": amounts}}, True
    )


def _tainted(node: Node, wanted: bool) -> list[Patch]:
    others = [taint for taint in node.spec.taints if taint.get("key") != EVICTING]
    if wanted == (len(others) < len(node.spec.taints)):
        return []
    taints = [*others, {"key": EVICTING, "effect": "NoSchedule"}] if wanted else others
    body = {"metadata": {"resourceVersion": node.metadata.resource_version}, "spec": {"taints": taints}}
    return [Patch(NODE, "", node.metadata.name, body)]


def _evictable(pod: Pod) -> bool:
    static = "kubernetes.io/config.mirror" in pod.metadata.annotations
    critical = static or (pod.spec.priority or 0) >= _CRITICAL_PRIORITY
    return pod.level < 0 and not critical and not pod.metadata.deletion_timestamp


def _largest_first(pods: Sequence[Pod], resource: str, policy: Policy) -> list[Pod]:
    def rank(pod: Pod) -> tuple[int, tuple[str, str]]:
        requests = pod_requests(pod)
        return -requests.get(resource, 0) - requests.get(policy.options.batch[resource], 0), pod.metadata.key

    return sorted(filter(_evictable, pods), key=rank)


def _eviction(pod: Pod) -> Delete:
    return Delete(POD, *pod.metadata.key, pod.metadata.uid, _GRACE_SECONDS, evict=True)


def _cap(allocatable: int, usage: Usage, settings: Throttling, last: int | None) -> int:
    """It falls at once, and rises by steps."""
    room = max(allocatable * settings.threshold // 100 - (usage.cpu - usage.best_effort_cpu), 0)
    if not last:
        return room
    if abs(room - last) * 100 < last * settings.jitter:
        return last
    return min(room, last + max(last * settings.recovery // 100, _MIN_RECOVERY_MILLICORES))
