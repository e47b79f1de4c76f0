"""NodeShard (`shard.volcano.sh/v1alpha1`): the nodes of one of several schedulers."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import field

from volcano_core.objects.meta import Object, Wire

AGENT_SCHEDULER = "agent-scheduler"  # The usual scheduler name, and shard, of pods that need no PodGroup.


class ShardMode(StrEnum):
    NONE = "none"
    SOFT = "soft"  # Other nodes only when the shard has no room.
    HARD = "hard"


class ShardUse(NamedTuple):
    name: str
    mode: ShardMode = ShardMode.NONE


class NodeShardSpec(Wire):
    nodes_desired: list[str]


class NodeShardStatus(Wire):
    nodes_in_use: list[str] = []
    nodes_to_add: list[str] = []
    nodes_to_remove: list[str] = []
    last_update_time: datetime | None = None


class NodeShard(Object):
    spec: NodeShardSpec = field(default_factory=lambda: NodeShardSpec([]))
    status: NodeShardStatus = field(default_factory=NodeShardStatus)
