"""Keeps a node's GPUs from the containers that asked for none.

CUDA images set the variable to `all`, and NVIDIA's runtime obeys it unless a device plugin says otherwise.
"""

from contextlib import suppress

from volcano_core.admission.pod_templates import containers_of
from volcano_core.objects.meta import Manifest
from volcano_core.objects.quantities import QuantityError, parse_quantity

VISIBLE_GPUS = "NVIDIA_VISIBLE_DEVICES"  # A container's own value wins over the device plugin's.


def hide_unrequested_gpus(pod: Manifest) -> None:
    """Changes the pod. A claim's devices do not come by the variable, so they still arrive."""
    for _, container in containers_of(pod):
        variables = container.get("env") or []
        if not (_asks_for_gpus(container) or any(each.get("name") == VISIBLE_GPUS for each in variables)):
            container["env"] = [*variables, {"name": VISIBLE_GPUS, "value": "void"}]


def _asks_for_gpus(container: Manifest) -> bool:
    for name, amount in ((container.get("resources") or {}).get("limits") or {}).items():
        with suppress(QuantityError):  # The API server refuses it.
            if ("gpu" in name or name.startswith("nvidia.com/")) and parse_quantity(name, amount):
                return True
    return False
