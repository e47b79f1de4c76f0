"""What a user says of a preset job, and what can be wrong with it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.job_rules import MAX_LISTED_REPLICAS, MAX_VOLUMES
from volcano_core.admission.metadata import DNS_LABEL_RULE, is_dns_label, is_dns_subdomain, is_label_value
from volcano_core.objects.durations import parse_duration
from volcano_core.objects.insight import Message
from volcano_core.objects.quantities import CPU, MEMORY, QuantityError, parse_quantity

SHARED_MEMORY = "/dev/shm"
_TAKEN_PATHS = ("/", SHARED_MEMORY, "/etc/volcano", "/root/.ssh")
_LEAST_MEMORY = 2**24
_MAX_GPUS = 64
_LAUNCHERS = r"\s*(torchrun|mpirun|mpiexec|python3? -m torch\.distributed\.(run|launch))\s"
# The plugins' own values would win over these.
_SET_FOR_THE_JOB = ("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK", "TF_CONFIG", "NVIDIA_VISIBLE_DEVICES")

_Names = Annotated[list[str], Meta(max_length=100)]


class PresetVolume(Message, forbid_unknown_fields=True):
    """An existing PersistentVolumeClaim, or a Secret as files."""

    mount_path: str
    claim: str = ""
    secret: str = ""
    read_only: bool = False


class PresetParameters(Message, forbid_unknown_fields=True):
    command: Annotated[str, Meta(max_length=65_536, description="A script for `sh -e`.")]
    name: Annotated[str, Meta(description="The start of the job's name. Default: the preset's.")] = ""
    image: Annotated[str, Meta(description="Default: the preset's.")] = ""
    queue: Annotated[str, Meta(description="Not needed where only one would take the job.")] = ""
    workers: Annotated[int, Meta(description="Pods.")] = 1
    gpus: Annotated[int, Meta(description="For each worker.")] = 1
    cpu: Annotated[str | float, Meta(description="For each worker. Default: 4 for each GPU.")] = ""
    memory: Annotated[str | int, Meta(description="For each worker. Default: 16Gi for each GPU.")] = ""
    gpu_model: Annotated[str, Meta(description="Its name, or a part of it, such as H100.")] = ""
    highest_tier: Annotated[
        Annotated[int, Meta(ge=0, le=2**31 - 1)] | None,
        Meta(description="Keeps all pods under one HyperNode of at most this tier."),
    ] = None
    running_estimate: str = ""
    priority_class: str = ""
    working_dir: str = ""
    env: Annotated[dict[str, str | int], Meta(max_length=1000)] = {}
    secrets: Annotated[_Names, Meta(description="Secrets whose keys become variables.")] = []
    image_pull_secrets: _Names = []
    volumes: Annotated[list[PresetVolume], Meta(max_length=MAX_VOLUMES)] = []


def parameter_errors(given: PresetParameters, *, launched: bool) -> Iterator[FieldError]:
    """`launched` says that the preset puts a launcher before the command."""
    if not given.command.strip():
        yield FieldError("command", "is required")
    elif launched and (launcher := re.match(_LAUNCHERS, given.command)):
        yield FieldError(
            "command", f"leave out {launcher[1]}: give what each process runs, such as python train.py"
        )
    if given.name and not (is_dns_label(given.name) and given.name[0].isalpha()):  # It names a Service.
        yield FieldError("name", f"must start with a letter, and be {DNS_LABEL_RULE}")
    if re.search(r"\s", given.image):
        yield FieldError("image", "may not hold spaces")
    if not 1 <= given.workers < MAX_LISTED_REPLICAS:
        yield FieldError("workers", f"must be from 1 to {MAX_LISTED_REPLICAS - 1:,}")
    if not 0 <= given.gpus <= _MAX_GPUS:
        yield FieldError("gpus", f"must be from 0 to {_MAX_GPUS}")
    if not is_label_value(given.gpu_model):
        yield FieldError("gpuModel", "must be the value of a node label, such as NVIDIA-H100-80GB-HBM3")
    elif given.gpu_model and not given.gpus:
        yield FieldError("gpuModel", "needs at least one GPU for each worker")
    if given.working_dir and not given.working_dir.startswith("/"):
        yield FieldError("workingDir", "must start with /")
    try:
        parse_duration(given.running_estimate or "0")
    except ValueError as error:
        yield FieldError("runningEstimate", str(error))
    yield from _amount_errors(CPU, given.cpu, 1, "must be above 0")
    yield from _amount_errors(MEMORY, given.memory, _LEAST_MEMORY, "is too little; give a unit, as in 64Gi")
    for name in given.env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            yield FieldError("env", f"{name[:100]!r} is not the name of a variable")
        elif name in _SET_FOR_THE_JOB:
            yield FieldError("env", f"{name} is set for the job")
    for field, names in (("secrets", given.secrets), ("imagePullSecrets", given.image_pull_secrets)):
        for name in names:
            yield from _name_errors(field, name)
    yield from _volume_errors(given.volumes)


def full_gpu_model(asked: str, known: Sequence[str]) -> str:
    """People say H100 for NVIDIA-H100-80GB-HBM3. An unknown model stays, since its nodes may yet come."""
    meant = [model for model in known if f"-{asked.lower()}-" in f"-{model.lower()}-"]
    if asked in known or not meant:
        return asked
    if len(meant) > 1:
        raise Invalid([FieldError("gpuModel", f"could be {' or '.join(meant)}; name one")])
    return meant[0]


def _amount_errors(resource: str, amount: str | float, least: int, too_little: str) -> Iterator[FieldError]:
    try:
        if amount != "" and parse_quantity(resource, amount) < least:
            yield FieldError(resource, too_little)
    except QuantityError as error:
        yield FieldError(resource, error.problem)


def _name_errors(field: str, name: str) -> Iterator[FieldError]:
    if not is_dns_subdomain(name):
        yield FieldError(field, f"{name[:100]!r} is not a name of lower-case letters, digits, '-' and '.'")


def _volume_errors(volumes: list[PresetVolume]) -> Iterator[FieldError]:
    taken = set(_TAKEN_PATHS)
    for index, volume in enumerate(volumes):
        at, path = f"volumes[{index}]", posixpath.normpath(volume.mount_path)
        if not path.startswith("/") or ":" in path:
            yield FieldError(f"{at}.mountPath", "must start with /, and hold no colon")
        elif path in taken:
            yield FieldError(f"{at}.mountPath", "is in use")
        taken.add(path)
        if bool(volume.claim) == bool(volume.secret):
            yield FieldError(at, "name either a claim or a secret")
        else:
            yield from _name_errors(at, volume.claim or volume.secret)
