"""The job plugins' arguments, which are written as Go flags."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from volcano_core.admission.errors import FieldError, schema_error

Port = Annotated[int, Meta(ge=1, le=65535)]
Name = Annotated[str, Meta(min_length=1)]

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


class Arguments(Struct, rename="kebab", frozen=True):
    pass


class SvcArguments(Arguments, frozen=True):
    publish_not_ready_addresses: bool = False
    disable_network_policy: bool = False
    inject_hosts_env: bool = True


class SshArguments(Arguments, frozen=True):
    ssh_key_file_path: Name = "/root/.ssh"
    ssh_private_key: str = ""
    ssh_public_key: str = ""
    ssh_port: Port = 22


class RoleArguments(Arguments, frozen=True):
    master: Name = "master"
    worker: Name = "worker"


class MpiArguments(RoleArguments, frozen=True):
    port: Port = 22


class PytorchArguments(RoleArguments, frozen=True):
    port: Port = 23456
    wait_master_enabled: bool = False
    wait_master_timeout: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 300
    wait_master_image: Name = "busybox:1.36.1"


class TensorflowArguments(Arguments, frozen=True):
    ps: Name = "ps"
    worker: Name = "worker"
    chief: Name = "chief"
    evaluator: Name = "evaluator"
    port: Port = 2222


class RayArguments(Arguments, frozen=True):
    head: Name = "head"
    head_container: Name = field(default="head", name="headContainer")
    worker: Name = "worker"
    worker_container: Name = field(default="worker", name="workerContainer")
    port: Port = 6379
    dashboard_port: Port = field(default=8265, name="dashboardPort")
    client_port: Port = field(default=10001, name="clientPort")


# In the order in which they run: hcclrank reads what the others have set.
PLUGIN_ARGUMENTS: dict[str, type[Arguments]] = {
    "env": Arguments,
    "svc": SvcArguments,
    "ssh": SshArguments,
    "pytorch": PytorchArguments,
    "tensorflow": TensorflowArguments,
    "mpi": MpiArguments,
    "ray": RayArguments,
    "hcclrank": RoleArguments,
}
IMPLIED_PLUGINS = {"pytorch": ["svc"], "tensorflow": ["svc"], "ray": ["svc"], "mpi": ["svc", "ssh"]}


def read_plugins(plugins: Mapping[str, list[str] | None]) -> tuple[dict[str, Any], list[FieldError]]:
    """The arguments of each known plugin, and a warning for each one that had to be left at its default."""
    arguments: dict[str, Any] = {}
    warnings: list[FieldError] = []
    for name, type in PLUGIN_ARGUMENTS.items():
        if name in plugins:
            values: dict[str, object] = {}
            problems = _read_flags(plugins[name] or [], type, values)
            warnings += [FieldError(f"spec.plugins.{name}", problem) for problem in problems]
            arguments[name] = type(**values)
    return arguments, warnings


def _read_flags(words: list[str], type: type[Arguments], values: dict[str, object]) -> Iterator[str]:
    flags = {flag.encode_name: flag for flag in msgspec.structs.fields(type)} if words else {}
    remaining = iter(words)
    for word in remaining:
        name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
        flag = flags.get(name) if word.startswith("-") else None
        if flag is None:
            yield f"unknown argument {word.partition('=')[0][:50]!r}"
            continue
        if not equals:
            text = "true" if flag.type is bool else next(remaining, "")
        try:
            value = _BOOLEANS.get(text, text) if flag.type is bool else text
            values[flag.name] = msgspec.convert(value, flag.type, strict=False)
        except msgspec.ValidationError as error:
            yield f"--{name}: {schema_error(str(error)).message}"
