"""The objects that an installation consists of, as far as the product reads them."""

import os
from typing import NamedTuple, Self

from msgspec import field

from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object, Wire

USUAL_HOME = "volcano-system"
HOME = os.environ.get("VOLCANO_WEB_NAMESPACE") or USUAL_HOME  # Holds the Leases and the ConfigMaps.
SYSTEM_NAMESPACES = tuple(dict.fromkeys((HOME, USUAL_HOME, "kube-system")))
OUR_LABEL = ("app.kubernetes.io/name", "volcano-web")  # On everything that the chart makes.


class Secret(Object):
    data: dict[str, bytes] = {}


class ClientConfig(Wire):
    ca_bundle: str = ""  # Base64.


class RegisteredWebhook(Wire):
    name: str = ""
    client_config: ClientConfig = field(default_factory=ClientConfig)


class WebhookConfiguration(Object):
    webhooks: list[RegisteredWebhook] = []


WEBHOOK_CONFIGURATIONS = tuple(
    Kind("admissionregistration.k8s.io/v1", name, f"{name.lower()}s", WebhookConfiguration, namespaced=False)
    for name in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
)


class ConfigMapPlace(NamedTuple):
    """A ConfigMap, and the key that holds a configuration."""

    namespace: str
    name: str
    key: str

    @classmethod
    def parse(cls, reference: str, default_key: str) -> Self:
        """From NAMESPACE/NAME, with an optional :KEY."""
        path, _, key = reference.partition(":")
        namespace, _, name = path.partition("/")
        return cls(namespace, name, key or default_key)
