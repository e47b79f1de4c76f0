"""Queues straight from the cluster, for decisions that the read model's lag could spoil."""

import asyncio
from collections.abc import Sequence

import msgspec

from apps.common.gateway import gateway
from volcano_core.cluster.port import ClusterError, Scope
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE, Kind
from volcano_core.objects.meta import Manifest, ObjectMeta
from volcano_core.objects.queues import AnyQueue

_MOST_SINGLE_READS = 10


def id_of(about: ObjectMeta) -> str:
    return f"{about.namespace}/{about.name}".removeprefix("/")


def stored_queues(wanted: Sequence[ObjectMeta] | None = None) -> dict[str, Manifest]:
    """By id: those of `wanted` that exist, perhaps with others, or else all."""
    reads: list[tuple[Kind[AnyQueue], Scope]] = [(QUEUE, Scope()), (NAMESPACE_QUEUE, Scope())]
    if wanted is not None and len(wanted) <= _MOST_SINGLE_READS:
        reads = [
            (NAMESPACE_QUEUE if each.namespace else QUEUE, Scope.named(each.name, each.namespace))
            for each in wanted
        ]

    async def read_all() -> list[list[bytes]]:
        return await asyncio.gather(*(_find(kind, scope) for kind, scope in reads))

    found = {}
    for (kind, _), listed in zip(reads, gateway().wait_for(read_all()), strict=True):
        for raw in listed:
            manifest = {"apiVersion": kind.api_version, "kind": kind.name} | msgspec.json.decode(raw)
            about = manifest["metadata"]
            found[id_of(ObjectMeta(about["name"], about.get("namespace", "")))] = manifest
    return found


async def _find(kind: Kind[AnyQueue], scope: Scope) -> list[bytes]:
    try:
        return await gateway().cluster.find(kind, scope)
    except ClusterError as error:
        if error.status == 404:  # The cluster has no such kind.
            return []
        raise
