"""How schedulers pass a node on without both using it.

A scheduler lists a node in its `nodesInUse`, and uses it only once a later read of all shards shows nobody
else listing it. It lists the node until its last bind there has ended. So of two that claim at once, at
least one sees the other.
"""

from collections.abc import Collection, Mapping

from volcano_core.objects.kinds import NODE_SHARD
from volcano_core.objects.meta import timestamp
from volcano_core.objects.shards import NodeShard
from volcano_core.objects.writes import Patch


def usable(name: str, shards: Mapping[str, NodeShard]) -> frozenset[str]:
    if not (shard := shards.get(name)):
        return frozenset()
    listed = (other.status.nodes_in_use for other in shards.values() if other is not shard)
    return frozenset(shard.spec.nodes_desired).intersection(shard.status.nodes_in_use).difference(*listed)


def claimed(name: str, shards: Mapping[str, NodeShard]) -> set[str]:
    """What it should list. Where two list a node and both should have it, the first by name keeps it."""
    shard = shards[name]
    nodes, listed = set(shard.spec.nodes_desired), set(shard.status.nodes_in_use)
    for other_name, other in shards.items():
        if other is not shard:
            theirs = set(other.status.nodes_in_use)
            nodes -= theirs - listed
            if other_name < name:
                nodes -= theirs.intersection(other.spec.nodes_desired)
    return nodes


def status_write(shard: NodeShard, in_use: Collection[str], now: float) -> Patch | None:
    desired, old = set(shard.spec.nodes_desired), shard.status
    lists = {
        "nodesInUse": sorted(in_use),
        "nodesToAdd": sorted(desired.difference(in_use)),
        "nodesToRemove": sorted(set(in_use) - desired),
    }
    if [*lists.values()] == [old.nodes_in_use, old.nodes_to_add, old.nodes_to_remove]:
        return None
    body = {
        "metadata": {"resourceVersion": shard.metadata.resource_version},
        "status": lists | {"lastUpdateTime": timestamp(now)},
    }
    return Patch(NODE_SHARD, *shard.metadata.key, body, status=True)
