"""Each namespace's past use of a queue, decayed in closed form so that it does not matter when it is read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

_FORGOTTEN = 1e-5

Scale = Callable[[str], int]  # By queue id: how many stored units make one of ours.


class _Stored(msgspec.Struct, rename="camel"):
    last_cycle: datetime
    queues: dict[str, dict[str, float]] = {}


@dataclass(slots=True)
class Usage:
    half_life: float
    since: float
    past: float = 0.0  # Resource-seconds at `since`.
    running: int = 0

    def at(self, now: float) -> float:
        kept = math.exp2(-max(now - self.since, 0) / self.half_life)
        return self.past * kept + self.running * self.half_life / math.log(2) * (1 - kept)


class UsageHistory:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], Usage] = {}  # By queue id and namespace.
        self.unsaved = False

    def record(self, queue: str, namespace: str, running: int, half_life: float, now: float) -> None:
        usage = self.entries.get((queue, namespace))
        if usage or running:
            self.entries[queue, namespace] = Usage(half_life, now, usage.at(now) if usage else 0.0, running)
            self.unsaved = True

    def forget_spent(self, now: float) -> None:
        self.entries = {key: u for key, u in self.entries.items() if u.running or u.at(now) > _FORGOTTEN}

    def dump(self, now: float, scale: Scale) -> str:
        stored = _Stored(datetime.fromtimestamp(now, UTC))
        for (queue, namespace), usage in self.entries.items():
            stored.queues.setdefault(queue, {})[namespace] = round(usage.at(now) * scale(queue), 2)
        self.unsaved = any(usage.running for usage in self.entries.values())
        return msgspec.json.encode(stored).decode()

    def load(self, text: str, half_life: float, scale: Scale) -> None:
        """Time since the dump only decays: what ran meanwhile is not known. Raises ValueError if corrupt."""
        stored = msgspec.json.decode(text, type=_Stored)
        for queue, namespaces in stored.queues.items():
            for namespace, past in namespaces.items():
                self.entries[queue, namespace] = Usage(
                    half_life, stored.last_cycle.timestamp(), max(past, 0) / scale(queue)
                )
