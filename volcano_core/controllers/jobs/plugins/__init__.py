"""Job plugins: each edits the job's pods, and may need objects of its own beside them."""

from typing import Any

from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.plugins.base import Plugin
from volcano_core.controllers.jobs.plugins.frameworks import HcclRank, Mpi, Pytorch, Ray, Tensorflow
from volcano_core.controllers.jobs.plugins.network import Env, Ssh, Svc

_PLUGINS: dict[str, type[Plugin[Any]]] = {
    "env": Env,
    "svc": Svc,
    "ssh": Ssh,
    "pytorch": Pytorch,
    "tensorflow": Tensorflow,
    "mpi": Mpi,
    "ray": Ray,
    "hcclrank": HcclRank,
}


def load_plugins(blueprint: Blueprint) -> list[Plugin[Any]]:
    return [_PLUGINS[name](blueprint, arguments) for name, arguments in blueprint.plugins.items()]


def attachment_sizes(blueprint: Blueprint) -> str:
    """Changes whenever the plugins' objects must be written again. Empty if the job needs none."""
    if "svc" not in blueprint.plugins and "ssh" not in blueprint.plugins:
        return ""
    return ",".join(str(task.replicas) for task in blueprint.tasks.values())
