"""Where the scheduler's configuration and policies come from: a file and its neighbours, or a ConfigMap."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from volcano_core.cluster.port import Cluster
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.presets import READY_MADE_POLICIES
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.meta import Key
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.runtime.policy_places import PolicyPlace, files_beside
from volcano_core.runtime.watches import Update, Watches

_POLL_SECONDS = 0.5


def follow_config_map(
    watches: Watches, reference: str, changed: Callable[[Sources], None]
) -> Mapping[Key, ConfigMap]:
    """`reference` is NAMESPACE/NAME, with an optional :KEY. The result is empty while that does not exist."""

    def receive(updates: list[Update[ConfigMap]]) -> None:
        changed(_sources_in(ConfigMap() if updates[-1].deleted else updates[-1].object, reference))

    return watches.subscribe(CONFIG_MAP, receive, PolicyPlace.parse(reference).scope)


async def policy_names(cluster: Cluster, file: Path | None, reference: str) -> set[str]:
    """Read afresh, so that a queue may name a policy as soon as that is stored."""
    if file:
        sources = await asyncio.to_thread(read_files, file)
    else:
        stored = await cluster.find(CONFIG_MAP, PolicyPlace.parse(reference).scope)
        sources = _sources_in(msgspec.json.decode(stored[0] if stored else b"{}", type=ConfigMap), reference)
    return {*READY_MADE_POLICIES, *sources.policies}


def _sources_in(config_map: ConfigMap, reference: str) -> Sources:
    place = PolicyPlace.parse(reference)
    policies = {name: text.encode() for name, text in place.texts(config_map).items()}
    configuration = policies.pop(GLOBAL_POLICY, None)
    if place.global_key and configuration is None:
        return Sources(problem=f"ConfigMap {place.namespace}/{place.name} has no key {place.global_key}")
    return Sources(configuration, policies)


def read_files(file: Path) -> Sources:
    try:
        return Sources(file.read_bytes(), files_beside(file))
    except OSError as error:
        return Sources(problem=str(error))


async def follow_files(file: Path, last: Sources, changed: Callable[[Sources], None]) -> None:
    previous = last
    while True:
        await asyncio.sleep(_POLL_SECONDS / 2)
        sources = await asyncio.to_thread(read_files, file)
        # Only what two reads agree on: half of a file that is being saved can be a valid one.
        if sources == previous != last:
            changed(last := sources)
        previous = sources
