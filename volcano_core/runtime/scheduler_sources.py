"""Where the scheduler's configuration and policies come from: a file and its neighbours, or a ConfigMap."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.cluster.port import Cluster, Scope
from volcano_core.engine.policies import Sources
from volcano_core.engine.presets import READY_MADE_POLICIES
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.meta import Key
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Update, Watches

DEFAULT_CONFIG_MAP = "volcano-system/volcano-scheduler-configmap"
_SUFFIX = ".conf"
_DEFAULT_KEY = "volcano-scheduler.conf"
_POLL_SECONDS = 0.5


def follow_config_map(
    watches: Watches, reference: str, changed: Callable[[Sources], None]
) -> Mapping[Key, ConfigMap]:
    """`reference` is NAMESPACE/NAME, with an optional :KEY. The result is empty while that does not exist."""

    def receive(updates: list[Update[ConfigMap]]) -> None:
        changed(_sources_in(ConfigMap() if updates[-1].deleted else updates[-1].object, reference))

    return watches.subscribe(CONFIG_MAP, receive, _scope(reference))


async def policy_names(cluster: Cluster, file: Path | None, reference: str) -> set[str]:
    """Read afresh, so that a queue may name a policy as soon as that is stored."""
    if file:
        sources = await asyncio.to_thread(read_files, file)
    else:
        stored = await cluster.find(CONFIG_MAP, _scope(reference))
        sources = _sources_in(msgspec.json.decode(stored[0] if stored else b"{}", type=ConfigMap), reference)
    return {*READY_MADE_POLICIES, *sources.policies}


def _scope(reference: str) -> Scope:
    namespace, _, name = reference.partition(":")[0].partition("/")
    if not (is_dns_label(namespace) and is_dns_subdomain(name)):
        raise StartupError(
            f"the scheduler's ConfigMap must be given as NAMESPACE/NAME[:KEY], not {reference!r}"
        )
    return Scope(namespace, f"metadata.name={name}")


def _sources_in(config_map: ConfigMap, reference: str) -> Sources:
    path, _, key = reference.partition(":")
    data = {name: text.encode() for name, text in config_map.data.items()}
    configuration = data.pop(key or _DEFAULT_KEY, None)
    if key and configuration is None:
        return Sources(problem=f"ConfigMap {path} has no key {key}")
    policies = {name.removesuffix(_SUFFIX): text for name, text in data.items() if name.endswith(_SUFFIX)}
    return Sources(configuration, policies)


def read_files(file: Path) -> Sources:
    """A mounted ConfigMap puts its other keys beside the file, so that is where policies are looked for."""
    try:
        configuration = file.read_bytes()
    except OSError as error:
        return Sources(problem=str(error))
    policies = {}
    for other in file.parent.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # In a folder like /etc, it may be another program's secret.
            if other != file and other.is_file():
                policies[other.stem] = other.read_bytes()
    return Sources(configuration, policies)


async def follow_files(file: Path, last: Sources, changed: Callable[[Sources], None]) -> None:
    previous = last
    while True:
        await asyncio.sleep(_POLL_SECONDS / 2)
        sources = await asyncio.to_thread(read_files, file)
        # Only what two reads agree on: half of a file that is being saved can be a valid one.
        if sources == previous != last:
            changed(last := sources)
        previous = sources
