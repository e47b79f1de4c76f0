"""The command line of `volcano-web local-cluster`."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from volcano_core.objects.quantities import CPU, MEMORY
from volcano_web.arguments import amount_of, count_up_to, matching
from volcano_web.process.options import parse_options

_MAX_NODES = 1000
_MAX_GPUS = 1024
_MAX_START_SECONDS = 300
_label_value = matching(
    r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", "a label value: up to 63 letters, digits, '-', '_' and '.'"
)
# The options of `up` that are handed on, with how each value is read. The product runs in another folder.
_HANDED_ON: dict[str, tuple[str, Callable[[str], object]]] = {
    "--scheduler-conf": ("FILE", lambda text: Path(text).absolute()),
    "--scheduler-configmap": ("NS/NAME[:KEY]", str),
    "--scheduler-name": ("NAME", str),
    "--scheduler-sharding-mode": ("MODE", str),
    "--agent-scheduler-sharding-mode": ("MODE", str),
    "--sharding-configmap": ("NS/NAME[:KEY]", str),
    "--default-queue": ("NAME", str),
    "--node-selector": ("KEY:VALUE", str),
    "--admission-configmap": ("NS/NAME[:KEY]", str),
}


@dataclass(frozen=True, slots=True)
class LocalClusterOptions:
    nodes: int
    cpu: str
    memory: str
    gpus: int
    gpu_model: str
    start_seconds: int
    bare: bool
    up_arguments: list[str]


def parse_local_cluster_options(arguments: list[str]) -> LocalClusterOptions:
    parser = argparse.ArgumentParser(
        "volcano-web local-cluster",
        description="Runs a real Kubernetes control plane on loopback, with simulated nodes and Volcano "
        "Web's scheduler, controllers and webhooks. Prints the path of its kubeconfig.",
    )
    add = parser.add_argument
    default = " (default: %(default)s)"
    add("--nodes", type=count_up_to(_MAX_NODES), default=4, metavar="N", help="how many workers" + default)
    add("--cpu", type=amount_of(CPU), default="32", metavar="AMOUNT", help="for each node" + default)
    add("--memory", type=amount_of(MEMORY), default="256Gi", metavar="AMOUNT", help="for each node" + default)
    add("--gpus", type=count_up_to(_MAX_GPUS), default=8, metavar="N", help="for each node" + default)
    add("--gpu-model", type=_label_value, default="A100", metavar="NAME", help="their label" + default)
    seconds = count_up_to(_MAX_START_SECONDS)
    add("--start-seconds", type=seconds, default=1, metavar="N", help="from bound to running" + default)
    add("--bare", action="store_true", help="Kubernetes and the CRDs only: do not run Volcano Web on it")
    handed_on = parser.add_argument_group("as for `volcano-web up`")
    for flag, (metavar, read) in _HANDED_ON.items():
        handed_on.add_argument(flag, dest=flag, type=read, action="append", default=[], metavar=metavar)
    given = vars(parser.parse_args(arguments))
    up_arguments = [f"{flag}={value}" for flag in _HANDED_ON for value in given.pop(flag)]
    if up_arguments and given["bare"]:
        parser.error(f"{up_arguments[0].split('=')[0]} has no effect with --bare")
    parse_options(up_arguments)  # Refuses a bad one before any server starts.
    return LocalClusterOptions(**given, up_arguments=up_arguments)
