"""What a scheduler is responsible for."""

from dataclasses import dataclass

from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.queues import DEFAULT_QUEUE
from volcano_core.objects.shards import AGENT_SCHEDULER, ShardMode, ShardUse

_MAIN, _AGENTS = ShardUse("volcano"), ShardUse(AGENT_SCHEDULER)


@dataclass(frozen=True, slots=True)
class Remit:
    """Which part of the cluster is this scheduler's."""

    scheduler_names: tuple[str, ...] = ("volcano",)
    default_queue: str = DEFAULT_QUEUE
    node_selector: tuple[str, ...] = ()  # A node needs any one of these "key:value" labels.
    gpu_model_label: str = GPU_MODEL
    agent_name: str = AGENT_SCHEDULER
    shard: ShardUse = _MAIN
    agent_shard: ShardUse = _AGENTS
    secondary: bool = False  # The main scheduler has the agent pods, the queues' status and stored usage.
    watchdog_seconds: float = 300  # How long a line of refused gangs sleeps at most.

    @property
    def names(self) -> tuple[str, ...]:
        """Every `schedulerName` whose pods it places."""
        return self.scheduler_names if self.secondary else (*self.scheduler_names, self.agent_name)

    @property
    def shards(self) -> tuple[ShardUse, ...]:
        """Those whose status it writes. Empty unless some mode is set."""
        own = (self.shard,) if self.secondary else (self.shard, self.agent_shard)
        return own if any(each.mode is not ShardMode.NONE for each in own) else ()
