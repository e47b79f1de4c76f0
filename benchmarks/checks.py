"""A fast result counts only if it is also right."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal

from kubernetes import utils

from volcano_core.objects.meta import Manifest

parse_quantity: Callable[[str | int], Decimal] = utils.parse_quantity
_ENDED = ("Succeeded", "Failed")


def misplacements(nodes: Sequence[Manifest], pods: Sequence[Manifest], bound: Collection[str]) -> list[str]:
    """Compares the final lists with the binds that were counted. It shares no code with the product."""
    by_name = {node["metadata"]["name"]: node for node in nodes}
    placed = {pod["metadata"]["name"]: pod["spec"] for pod in pods if pod["spec"].get("nodeName")}
    problems = [f"{pod} was counted but has no node" for pod in bound if pod not in placed]
    ended = {pod["metadata"]["name"] for pod in pods if pod.get("status", {}).get("phase") in _ENDED}
    placed = {pod: spec for pod, spec in placed.items() if pod not in ended}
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
    problems += _broken_rules(by_name, placed)
    return problems + [
        f"{node} is overfilled with {resource}"
        for node, amounts in used.items()
        for resource, amount in amounts.items()
        if amount > parse_quantity(by_name[node]["status"]["allocatable"].get(resource, 0))
    ]


def _broken_rules(nodes: Mapping[str, Manifest], placed: Mapping[str, Manifest]) -> Iterator[str]:
    """For pods that keep apart from, or spread evenly with, the other pods that have the same rule."""
    tallies: defaultdict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)
    for spec in placed.values():
        apart = spec.get("affinity", {}).get("podAntiAffinity", {})
        rules = apart.get("requiredDuringSchedulingIgnoredDuringExecution", [])
        for rule in rules + spec.get("topologySpreadConstraints", []):
            domain = nodes[spec["nodeName"]]["metadata"]["labels"][rule["topologyKey"]]
            tallies[str(rule["labelSelector"]), rule["topologyKey"], rule.get("maxSkew", 0)][domain] += 1
    for (selector, key, skew), pods in tallies.items():
        domains = {node["metadata"]["labels"][key] for node in nodes.values()}
        if max(pods.values()) > (min(pods[domain] for domain in domains) + skew if skew else 1):
            yield f"the pods of {selector} are too close together by {key}"
