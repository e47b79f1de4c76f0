"""How many PodGroups each queue has in each phase, kept at a fixed cost per change."""

from volcano_core.objects.podgroups import GroupPhase, PodGroup
from volcano_core.objects.queues import queue_id

_COUNTER_OF = {phase.value: phase.lower() for phase in GroupPhase}
COUNTERS = tuple(_COUNTER_OF.values())  # As named in a queue's status.


class PodGroupCounts:
    def __init__(self) -> None:
        self._counts: dict[str, dict[str, int]] = {}

    def of(self, queue: str) -> dict[str, int]:
        """A copy, which may be taken from any thread."""
        return dict.fromkeys(COUNTERS, 0) | self._counts.get(queue, {})

    def is_empty(self, queue: str) -> bool:
        return queue not in self._counts

    def replace(self, old: PodGroup | None, new: PodGroup | None) -> list[str]:
        """Returns the queues whose counts changed."""
        before, after = _place(old), _place(new)
        if before == after:
            return []
        changed = []
        for place, step in ((after, 1), (before, -1)):
            if place:
                queue, counter = place
                counts = self._counts.setdefault(queue, {})
                counts[counter] = counts.get(counter, 0) + step
                if not any(counts.values()):
                    del self._counts[queue]
                changed.append(queue)
        return changed


def _place(group: PodGroup | None) -> tuple[str, str] | None:
    if group is None:
        return None
    return queue_id(group.spec.queue, group.metadata.namespace), _COUNTER_OF.get(
        group.status.phase, "unknown"
    )
