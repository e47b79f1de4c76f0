"""Which key of a ConfigMap, or which file, holds each policy. The global one is `volcano-scheduler`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.cluster.port import Scope
from volcano_core.objects.installation import HOME, ConfigMapPlace
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.objects.queues import GLOBAL_POLICY
from volcano_core.runtime.startup import StartupError

DEFAULT_CONFIG_MAP = f"{HOME}/volcano-scheduler-configmap"
_SUFFIX = ".conf"


@dataclass(frozen=True, slots=True)
class PolicyPlace:
    namespace: str
    name: str
    global_key: str  # Empty for the usual one.

    @classmethod
    def parse(cls, reference: str) -> Self:
        namespace, name, key = ConfigMapPlace.parse(reference, "")
        if not (is_dns_label(namespace) and is_dns_subdomain(name)):
            raise StartupError(
                f"the scheduler's ConfigMap must be given as NAMESPACE/NAME[:KEY], not {reference!r}"
            )
        return cls(namespace, name, key)

    @property
    def scope(self) -> Scope:
        return Scope.named(self.name, self.namespace)

    def key(self, policy: str) -> str:
        return self.global_key if self.global_key and policy == GLOBAL_POLICY else policy + _SUFFIX

    def texts(self, config_map: ConfigMap) -> dict[str, str]:
        names = {key.removesuffix(_SUFFIX) for key in config_map.data if key != self.key(GLOBAL_POLICY)}
        keys = {name: self.key(name) for name in sorted({*names, GLOBAL_POLICY})}
        return {
            name: config_map.data[key]
            for name, key in keys.items()
            if key in config_map.data and (name == GLOBAL_POLICY or key != self.key(GLOBAL_POLICY))
        }


def files_beside(file: Path) -> dict[str, bytes]:
    """A mounted ConfigMap puts its other keys beside the file, so that is where policies are looked for."""
    policies = {}
    for other in file.parent.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # In a folder like /etc, it may be another program's secret.
            if other != file and other.is_file():
                policies[other.stem] = other.read_bytes()
    return policies
