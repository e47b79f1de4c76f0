"""Queues and NamespaceQueues as one mapping, which is how admission and the plans take them."""

from collections.abc import Mapping

from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE, Kind
from volcano_core.objects.queues import AnyQueue
from volcano_core.runtime.watches import Listener, Update, Watches

QUEUE_KINDS: tuple[Kind[AnyQueue], ...] = (QUEUE, NAMESPACE_QUEUE)


def follow_queues(watches: Watches, listener: Listener[AnyQueue]) -> Mapping[str, AnyQueue]:
    """The live queues. `listener` is called once they show the updates."""
    queues: dict[str, AnyQueue] = {}

    def store(updates: list[Update[AnyQueue]]) -> None:
        for update in updates:
            if update.deleted:
                del queues[update.object.id]
            else:
                queues[update.object.id] = update.object

    for kind in QUEUE_KINDS:
        watches.subscribe(kind, store)
        watches.subscribe(kind, listener)
    return queues
