"""What a pod's cgroup and its containers' should hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import msgspec

from volcano_core.admission.errors import schema_error
from volcano_core.colocation.cgroups import BEST_EFFORT, CgroupWrite, Layout, quota_of
from volcano_core.colocation.settings import TRUE, Feature, Policy
from volcano_core.colocation.views import LEVELS, QOS_LEVEL, Pod, Problem
from volcano_core.objects.colocation import CONFIGURATION, MemoryQos, PodColocation
from volcano_core.objects.pods import Container
from volcano_core.objects.quantities import CPU, MEMORY, parse_resources
from volcano_core.objects.requests import parse_limits, pod_limits, pod_requests

ENABLE_BURST = "volcano.sh/enable-quota-burst"
BURST_TIME = "volcano.sh/quota-burst-time"

Quotas = Mapping[str, int | None]  # A pod's folder and those in it, each with its present CPU quota.


@dataclass(frozen=True, slots=True)
class PodPlan:
    writes: list[CgroupWrite]
    problems: list[Problem]
    largest_quota: int


def plan_pod(pod: Pod, policy: Policy, layout: Layout, found: Quotas) -> PodPlan:
    planner = _Planner(pod, policy, layout, found)
    steps = {
        Feature.RESOURCES: planner.batch_limits,  # First, because a burst follows from the quota.
        Feature.CPU_BURST: planner.bursts,
        Feature.CPU_QOS: lambda: planner.levels("cpu.qos_level", pod.level),
        Feature.MEMORY_QOS: lambda: planner.levels("memory.qos_level", min(pod.level, 0)),
        Feature.MEMORY_QOS_V2: planner.memory_ratios,
    }
    writes = [write for feature, step in steps.items() if found and feature in policy.on for write in step()]
    if pod.metadata.annotations.get(QOS_LEVEL, "") not in ("", *LEVELS):
        planner.complain("InvalidQoSLevel", f"{QOS_LEVEL} is ignored: it must be one of {', '.join(LEVELS)}")
    return PodPlan(writes, planner.problems, max(filter(None, planner.quotas.values()), default=0))


class _Planner:
    def __init__(self, pod: Pod, policy: Policy, layout: Layout, found: Quotas) -> None:
        self._pod = pod
        self._layout = layout
        self._folder = layout.pod_folder(pod)
        self._batch = policy.options.batch if pod.level <= 1 else {}
        self.quotas = dict(found)
        self.problems: list[Problem] = []

    def complain(self, reason: str, message: str) -> None:
        self.problems.append(Problem(reason, message, self._pod.metadata.uid))

    def batch_limits(self) -> Iterator[CgroupWrite]:
        """The kubelet knows nothing of batch resources, and would leave such a pod without any limit."""
        pod = self._pod
        requests = pod_requests(pod)
        if not any(name in requests for name in self._batch.values()):
            return
        cpu, memory = self._batch[CPU], self._batch[MEMORY]
        # As for the kubelet, one container without a limit leaves the pod without one.
        each = [parse_limits(c.resources.limits) for c in pod.spec.containers + pod.spec.init_containers]
        totals, overhead = pod_limits(pod), parse_resources(pod.spec.overhead)
        limits = {
            name: totals[name] + overhead.get(resource, 0)
            for resource, name in self._batch.items()
            if all(limited.get(name) for limited in each)
        }
        sizes = [(self._folder, requests, limits)]
        sizes += [(folder, *self._amounts(container)) for container, folder in self._containers()]
        for folder, requested, limited in sizes:
            if requested.get(cpu):
                yield self._layout.weight(folder, requested[cpu] + requested.get(CPU, 0))
            if limited.get(cpu):
                self.quotas[folder] = quota_of(limited[cpu])
                yield self._layout.quota(folder, self.quotas[folder])
            if limited.get(memory):
                yield self._layout.memory_limit(folder, limited[memory])

    def bursts(self) -> Iterator[CgroupWrite]:
        """The kernel refuses a burst above the cgroup's quota."""
        annotations = self._pod.metadata.annotations
        if annotations.get(ENABLE_BURST) not in TRUE:
            return
        asked = annotations.get(BURST_TIME, "0")
        if not (asked.isdecimal() and len(asked) < 19):
            self.complain("InvalidBurstTime", f"{BURST_TIME} is ignored: it must be a number of microseconds")
            asked = "0"
        total = 0
        for _, folder in self._containers():
            if quota := self.quotas[folder]:
                total += (burst := min(int(asked) or quota, quota))
                yield self._layout.burst(folder, burst)
        if quota := self.quotas[self._folder]:
            yield self._layout.burst(self._folder, min(total, quota))

    def levels(self, file: str, level: int) -> Iterator[CgroupWrite]:
        return (CgroupWrite(folder, file, str(level), "0") for folder in self.quotas)

    def memory_ratios(self) -> Iterator[CgroupWrite]:
        if not (text := self._pod.metadata.annotations.get(CONFIGURATION)):
            return
        try:
            ratios = msgspec.json.decode(text, type=PodColocation).memory_qos or MemoryQos()
        except (msgspec.DecodeError, RecursionError) as error:
            message = f"{CONFIGURATION} is ignored: {schema_error(str(error))}"
            self.complain("ColocationConfigParseFailed", message)
            return
        batch = self._batch.get(MEMORY, MEMORY)
        for container, folder in self._containers():
            request, limit = (each.get(batch, each.get(MEMORY, 0)) for each in self._amounts(container))
            high = limit * ratios.high_ratio // 100 if limit and ratios.high_ratio < 100 else None
            yield CgroupWrite(folder, "memory.high", "max" if high is None else str(high), "max")
            yield CgroupWrite(folder, "memory.low", str(request * ratios.low_ratio // 100), "0")
            yield CgroupWrite(folder, "memory.min", str(request * ratios.min_ratio // 100), "0")

    @staticmethod
    def _amounts(container: Container) -> tuple[dict[str, int], dict[str, int]]:
        return parse_resources(container.resources.requests), parse_limits(container.resources.limits)

    def _containers(self) -> Iterator[tuple[Container, str]]:
        """Those that have a cgroup. Each runtime puts words of its own around the container's ID."""
        spec, status = self._pod.spec, self._pod.status
        statuses = status.container_statuses + status.init_container_statuses
        ids = {each.name: each.container_id.rpartition("/")[2] for each in statuses}
        folders = {
            folder.removesuffix(".scope").rpartition("/")[2].rpartition("-")[2]: folder
            for folder in self.quotas
            if folder != self._folder and "/crio-conmon-" not in folder  # CRI-O's monitor has the same ID.
        }
        for container in spec.init_containers + spec.containers:
            if folder := folders.get(ids.get(container.name, "")):
                yield container, folder


def plan_cap(policy: Policy, layout: Layout, cap: int | None, largest_quota: int) -> list[CgroupWrite]:
    """For the parent of the BestEffort pods. In v1 the kernel refuses less than any child's quota."""
    folder = layout.folder(BEST_EFFORT)
    if Feature.CPU_THROTTLE in policy.off:
        return [layout.quota(folder, None)]
    if cap is None:
        return []
    quota = max(quota_of(cap), 0 if layout.unified else largest_quota)
    return [replace(layout.quota(folder, quota), default=layout.quota(folder, None).value)]
