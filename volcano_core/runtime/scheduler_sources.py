"""Where the scheduler's configuration and policies come from: a file and its neighbours, or a ConfigMap."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from volcano_core.cluster.port import Scope
from volcano_core.engine.policies import Sources
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.runtime.watches import Update, Watches

_SUFFIX = ".conf"
_DEFAULT_KEY = "volcano-scheduler.conf"
_POLL_SECONDS = 0.5


def follow_config_map(watches: Watches, reference: str, changed: Callable[[Sources], None]) -> None:
    """`reference` is NAMESPACE/NAME, with an optional :KEY."""
    path, _, key = reference.partition(":")
    namespace, _, name = path.partition("/")
    if not (namespace and name):
        raise ValueError(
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

    watches.subscribe(CONFIG_MAP, receive, Scope(namespace, f"metadata.name={name}"))


def read_files(file: Path) -> Sources:
    """A mounted ConfigMap puts its other keys beside the file, so that is where policies are looked for."""
    try:
        others = [each for each in file.parent.glob(f"*{_SUFFIX}") if each != file and each.is_file()]
        return Sources(file.read_bytes(), {each.stem: each.read_bytes() for each in others})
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
