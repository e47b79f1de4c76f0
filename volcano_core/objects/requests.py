"""What a pod takes from its node, by Kubernetes' rules."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from volcano_core.objects.pods import Container, Pod, PodSpec, ResourceRequirements
from volcano_core.objects.quantities import (
    CPU,
    MAX_AMOUNT,
    MEMORY,
    PODS,
    Quantity,
    QuantityError,
    Resources,
    add,
    largest,
    parse_quantity,
    parse_resources,
    summed,
)


def pod_requests(pod: Pod) -> Resources:
    """Non-zero requests. Works on templates too, where a limit stands in for a missing request."""
    status = pod.status
    statuses = {s.name: s for s in status.container_statuses + status.init_container_statuses if s.resources}

    def requested(container: Container) -> Resources:
        wanted = _defaulted_requests(container.resources)
        held = statuses.get(container.name)
        if held is None or held.resources is None:
            return wanted
        # During an in-place resize the node must have room for both the old and the new size.
        resize = status.condition("PodResizePending")
        if resize and resize.reason == "Infeasible":
            wanted = {}
        return largest(
            wanted, parse_resources(held.resources.requests), parse_resources(held.allocated_resources)
        )

    total = _peak(pod.spec, requested)
    if own := pod.spec.resources:
        limits = {name: n for name, n in parse_resources(own.limits).items() if name not in total}
        total |= _pod_level(limits | parse_resources(own.requests))
    add(total, parse_resources(pod.spec.overhead))
    return {name: n if n < MAX_AMOUNT else MAX_AMOUNT for name, n in total.items() if n}


def request_terms(pod: Pod) -> object:
    """All that `pod_requests` reads."""
    spec, status = pod.spec, pod.status
    statuses = status.container_statuses, status.init_container_statuses, status.condition("PodResizePending")
    return spec.containers, spec.init_containers, spec.resources, spec.overhead, statuses


def parse_limits(written: Mapping[str, Quantity]) -> Resources:
    """The API server stores limits too large to read, such as 1e9999, beside requests that fit a node."""
    limits = dict.fromkeys(written, MAX_AMOUNT)
    for name, quantity in written.items():
        with suppress(QuantityError):
            limits[name] = parse_quantity(name, quantity)
    return limits


def pod_limits(pod: Pod) -> Resources:
    total = _peak(pod.spec, lambda container: parse_limits(container.resources.limits))
    if pod.spec.resources:
        total |= _pod_level(parse_limits(pod.spec.resources.limits))
    overhead = parse_resources(pod.spec.overhead)
    return {name: amount + overhead.get(name, 0) for name, amount in total.items() if amount}


def quota_usage(pod: Pod) -> Resources:
    """A ResourceQuota's keys, and beside them the bare names that schedulers read."""
    usage = {PODS: 1, "count/pods": 1}
    for name, amount in pod_requests(pod).items():
        usage[name] = usage[f"requests.{name}"] = amount
    for name, amount in pod_limits(pod).items():
        if name in (CPU, MEMORY, "ephemeral-storage"):
            usage[f"limits.{name}"] = amount
    return usage


def _defaulted_requests(resources: ResourceRequirements) -> Resources:
    return parse_resources(resources.limits | resources.requests)


def _pod_level(amounts: Resources) -> Resources:
    return {name: n for name, n in amounts.items() if name in (CPU, MEMORY) or name.startswith("hugepages-")}


def _peak(spec: PodSpec, amounts: Callable[[Container], Resources]) -> Resources:
    """The most in use at any time: an init container runs beside the sidecars listed before it."""
    steady = summed(map(amounts, spec.containers))
    if not spec.init_containers:
        return steady
    sidecars: Resources = {}
    peak: Resources = {}
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            add(sidecars, amounts(container))
        else:
            peak = largest(peak, summed((sidecars, amounts(container))))
    return largest(peak, summed((steady, sidecars)))
