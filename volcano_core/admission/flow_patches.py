"""How the `patch` of a flow's step changes its JobTemplate."""

from typing import Any

import msgspec

from volcano_core.admission.errors import convert
from volcano_core.admission.job_defaults import with_defaults, without_nulls
from volcano_core.objects.flows import Step
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.meta import Manifest

# Upstream's CRD writes these into every patch, so they cannot be taken as wishes.
FILLED_IN = {"queue": "default", "maxRetry": 3}

_MERGED_LISTS = ("tasks", "containers", "initContainers")
_KEYED_LISTS = (*_MERGED_LISTS, "env", "volumes", "volumeMounts")


def patched(template: JobSpec, step: Step) -> JobSpec:
    """Raises Invalid, with paths as in a Job."""
    if not (changes := changes_of(step)):
        return template
    base = msgspec.to_builtins(template)
    for task, named in zip(base.get("tasks", ()), with_defaults(template).tasks, strict=True):
        task["name"] = named.name
    return convert(_merged(base, changes), JobSpec, "spec")


def changes_of(step: Step) -> Manifest:
    written = step.patch.job_spec if step.patch else {}
    changes = {key: value for key, value in without_nulls(written).items() if FILLED_IN.get(key) != value}
    if isinstance(plugins := written.get("plugins"), dict):  # `ssh:` with nothing after it asks for it.
        changes["plugins"] = {name: arguments or [] for name, arguments in plugins.items()}
    return changes


def _merged(base: Any, change: Any, key: str = "") -> Any:
    """Which of the change's values survive never depends on the base, so each can be checked by itself."""
    if isinstance(change, dict):
        base = base if isinstance(base, dict) else {}
        return base | {name: _merged(base.get(name), value, name) for name, value in change.items()}
    if key in _KEYED_LISTS and _has_keys(change):
        items = {_key_of(item): item for item in base} if _has_keys(base) else {}
        for item in change:
            # A variable or a volume is replaced whole, since it may have only one source.
            items[_key_of(item)] = _merged(items.get(_key_of(item)), item) if key in _MERGED_LISTS else item
        return list(items.values())
    return change


def _has_keys(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) and _key_of(item) for item in items)


def _key_of(item: Manifest) -> str:
    key = item.get("mountPath") or item.get("name")
    return key if isinstance(key, str) else ""
