"""Where the scheduler's configuration and policies come from: a file and its neighbours, or a ConfigMap."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.cluster.port import Scope
from volcano_core.engine.policies import Sources
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.meta import Key
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Update, Watches

_SUFFIX = ".conf"
_DEFAULT_KEY = "volcano-scheduler.conf"
_POLL_SECONDS = 0.5


def follow_config_map(
    watches: Watches, reference: str, changed: Callable[[Sources], None]
) -> Mapping[Key, ConfigMap]:
    """`reference` is NAMESPACE/NAME, with an optional :KEY. The result is empty while that does not exist."""
    path, _, key = reference.partition(":")
    namespace, _, name = path.partition("/")
    if not (is_dns_label(namespace) and is_dns_subdomain(name)):
        raise StartupError(
            f"the scheduler's ConfigMap must be given as NAMESPACE/NAME[:KEY], not {reference!r}"
        )

    def receive(updates: list[Update[ConfigMap]]) -> None:
        data = (
            {}
            if updates[-1].deleted
            else {name: text.encode() for name, text in updates[-1].object.data.items()}
        )
        configuration = data.pop(key or _DEFAULT_KEY, None)
        if key and configuration is None:
            changed(Sources(problem=f"ConfigMap {path} has no key {key}"))
        else:
            policies = {
                name.removesuffix(_SUFFIX): text for name, text in data.items() if name.endswith(_SUFFIX)
            }
            changed(Sources(configuration, policies))

    return watches.subscribe(CONFIG_MAP, receive, Scope(namespace, f"metadata.name={name}"))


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
