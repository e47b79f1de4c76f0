"""A fast result counts only if it is also right."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal

from kubernetes import utils

from volcano_core.objects.meta import Manifest

parse_quantity: Callable[[str | int], Decimal] = utils.parse_quantity


def misplacements(nodes: Sequence[Manifest], pods: Sequence[Manifest], bound: Collection[str]) -> list[str]:
    """Compares the final lists with the binds that were counted. It shares no code with the product."""
    by_name = {node["metadata"]["name"]: node for node in nodes}
    placed = {pod["metadata"]["name"]: pod["spec"] for pod in pods if pod["spec"].get("nodeName")}
    problems = [f"{pod} was counted but has no node" for pod in bound if pod not in placed]
    used: defaultdict[str, defaultdict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for pod, spec in placed.items():
        node = spec["nodeName"]
        if node not in by_name:
            problems.append(f"{pod} is on {node}, which does not exist")
            continue
        if not spec.get("nodeSelector", {}).items() <= by_name[node]["metadata"]["labels"].items():
            problems.append(f"{pod} is on {node}, against its selector")
        used[node]["pods"] += 1
        for container in spec["containers"]:
            for resource, amount in container["resources"]["requests"].items():
                used[node][resource] += parse_quantity(amount)
    return problems + [
        f"{node} is overfilled with {resource}"
        for node, amounts in used.items()
        for resource, amount in amounts.items()
        if amount > parse_quantity(by_name[node]["status"]["allocatable"].get(resource, 0))
    ]
