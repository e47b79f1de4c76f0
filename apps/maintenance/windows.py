"""Maintenance windows, where the scheduler reads them: in an annotation of each node."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import lru_cache, partial

import msgspec

from apps.common.gateway import gateway
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.kinds import NODE
from volcano_core.objects.kubernetes import Node
from volcano_core.objects.maintenance import MAINTENANCE, MaintenanceWindow, read_windows, write_windows
from volcano_core.objects.writes import Patch

_ATTEMPTS = 5
_WATCH_LAG = (0.005, 0.02, 0.1, 0.3, 0.6)  # Seconds.


def nodes() -> dict[str, Node]:
    return {node.metadata.name: node for node in gateway().watched(NODE)}


def windows_of(node: Node) -> Sequence[MaintenanceWindow] | None:
    """None if its annotation cannot be read."""
    return _read(node.metadata.annotations.get(MAINTENANCE) or "[]")


def gathered(among: Iterable[Node]) -> dict[MaintenanceWindow, list[str]]:
    """Each window with the names of its nodes, the earliest first."""
    found = defaultdict(set)
    for node in among:
        for window in windows_of(node) or ():
            found[window].add(node.metadata.name)
    return {each: sorted(found[each]) for each in sorted(found, key=lambda w: (w.start, w.end, w.name))}


def id_of(window: MaintenanceWindow) -> str:
    """It follows from the content, so a change that was made on an outdated window finds none."""
    times = (time and time.timestamp() for time in (window.start, window.end, window.drain_from))
    return hashlib.sha256(msgspec.json.encode([window.name, window.reason, *times])).hexdigest()[:16]


def replace(
    touched: Sequence[Node],
    old: MaintenanceWindow | None,
    new: MaintenanceWindow | None,
    chosen: Collection[str],
    now: datetime,
) -> None:
    """Takes `old`, and whatever is over, off the nodes, and puts `new` on the chosen. It can be repeated."""
    cluster = gateway().cluster

    async def rewrite(node: Node) -> Node:
        name = node.metadata.name
        if (had := windows_of(node)) is None:
            raise ClusterError(409, "Conflict", f"its annotation {MAINTENANCE} cannot be read")
        wanted = [each for each in had if each not in (old, new) and each.end > now]
        wanted += [new] if new and name in chosen else []
        if set(wanted) == set(had):
            return node
        annotations = {MAINTENANCE: write_windows(wanted) if wanted else None}
        about = {"resourceVersion": node.metadata.resource_version, "annotations": annotations}
        return msgspec.json.decode(await cluster.apply(Patch(NODE, "", name, {"metadata": about})), type=Node)

    async def change(node: Node) -> Node:
        for _ in range(_ATTEMPTS - 1):
            try:
                return await rewrite(node)
            except ClusterError as error:
                if error.status != 409:
                    raise
            node = msgspec.json.decode(await cluster.get(NODE, "", node.metadata.name), type=Node)
        return await rewrite(node)

    replies = gateway().wait_for_each([partial(change, node) for node in touched])
    gateway().wait_for(_seen([reply for reply in replies if isinstance(reply, Node)]))
    failed = [
        (node.metadata.name, reply)
        for node, reply in zip(touched, replies, strict=True)
        if isinstance(reply, ClusterError) and reply.status != 404  # A node that is gone needs no window.
    ]
    if failed:
        name, error = failed[0]
        message = f"{len(failed)} of {len(touched)} nodes were not changed, such as {name}: {error}"
        raise ClusterError(error.status, error.reason, message)


async def _seen(written: Sequence[Node]) -> None:
    """Gives the watch a moment, so that the caller reads its own write."""
    versions = {node.metadata.name: int(node.metadata.resource_version) for node in written}
    for pause in _WATCH_LAG:
        known = (node.metadata for node in await gateway().on_demand.objects(NODE))
        if all(int(each.resource_version) >= versions.get(each.name, 0) for each in known):
            return
        await asyncio.sleep(pause)


@lru_cache(maxsize=256)
def _read(annotation: str) -> Sequence[MaintenanceWindow] | None:
    try:
        return read_windows(annotation)
    except (ValueError, msgspec.DecodeError):
        return None
