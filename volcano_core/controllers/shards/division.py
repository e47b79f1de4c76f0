"""Which nodes each shard should have, and the writes that say so."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from volcano_core.controllers.shards.configuration import ShardRules
from volcano_core.objects.kinds import NODE_SHARD
from volcano_core.objects.shards import NodeShard
from volcano_core.objects.writes import Create, Delete, Patch, Write


class Candidate(NamedTuple):
    labels: Mapping[str, str]
    percent: int  # Of its CPUs that pods request.


def divide(
    all_rules: Sequence[ShardRules], nodes: Mapping[str, Candidate], shards: Mapping[str, NodeShard]
) -> dict[str, list[str]]:
    left, division = dict(nodes), {}
    for rules in all_rules:
        present = set(shards[rules.name].spec.nodes_desired) if rules.name in shards else set()
        division[rules.name] = _choose(rules, left, present)
        for name in division[rules.name]:
            del left[name]
    return division


def _choose(rules: ShardRules, nodes: Mapping[str, Candidate], present: Collection[str]) -> list[str]:
    def rank(name: str) -> tuple[float, bool, str]:
        """Among equals a node stays where it is."""
        labels, percent = nodes[name]
        score = sum(weight * rate.score(percent) for weight, rate in rules.rates) + sum(
            weight
            for weight, warm in rules.warmups
            if labels.get(warm.warmup_label) == warm.warmup_label_value
        )
        return -score, name not in present, name

    fit = [name for name, node in nodes.items() if all(rate.admits(node.percent) for _, rate in rules.rates)]
    most = min((limit.max_nodes for limit in rules.limits if limit.max_nodes), default=len(fit))
    return sorted(sorted(fit, key=rank)[:most] if most < len(fit) else fit)


def shard_writes(division: Mapping[str, list[str]], shards: Mapping[str, NodeShard]) -> list[Write]:
    """Those that only lose nodes come first. A shard that is not wanted goes once nothing of it is in use."""
    losing: list[Write] = []
    gaining: list[Write] = []
    for name in {**shards, **division}:
        shard, nodes = shards.get(name), division.get(name, [])
        body = {"spec": {"nodesDesired": nodes}}
        if shard is None:
            gaining.append(Create(NODE_SHARD, {"metadata": {"name": name}, **body}))
        elif (present := set(shard.spec.nodes_desired)) != set(nodes):
            (losing if present.issuperset(nodes) else gaining).append(Patch(NODE_SHARD, "", name, body))
        elif name not in division and not (shard.status.nodes_in_use or shard.metadata.deletion_timestamp):
            losing.append(Delete(NODE_SHARD, "", name, shard.metadata.uid))
    return losing + gaining
