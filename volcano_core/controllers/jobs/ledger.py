"""What the controller must remember of a job, and Volcano's status has no field for.

It is kept as JSON under one key of `status.controlledResources`, which Volcano's own CRD does not prune.
"""

from typing import Annotated

import msgspec
from msgspec import Meta

from volcano_core.objects.jobs import JobStatus
from volcano_core.objects.meta import Wire

LEDGER_KEY = "ledger"

PackedSlots = Annotated[str, Meta(pattern="^[0-9a-f]+$")]


class Trigger(msgspec.Struct, frozen=True, omit_defaults=True):
    """An event, and what the job's policies make of it."""

    event: str
    task: str = ""
    action: str = ""
    timeout: float = 0
    eviction: str = ""  # Why this scheduler evicted the pod, if it did.
    unseen: bool = False  # The pod went while no controller watched, so nobody can say why.

    @property
    def blameless(self) -> bool:
        return self.unseen or bool(self.eviction)


class Timer(Wire):
    trigger: Trigger
    slots: PackedSlots
    due: float


class Sweep(Wire):
    """The pods that a restart removes: those in its scope that were made before it."""

    restart: int
    scope: dict[str, PackedSlots] | None = None  # By task; None for the whole job.


class Ledger(Wire):
    succeeded: dict[str, PackedSlots] = {}  # By task. Finished work stays finished when its pod is removed.
    restarts: int = 0  # Of every kind, whether or not they spent a retry.
    sweeps: list[Sweep] = []
    timers: list[Timer] = []
    regroup: bool = False  # The restart under way gives up the PodGroup, and with it the job's place.
    command: str = ""  # The UID of the last Command taken.
    attached: str = ""  # The sizes for which the plugins' objects were last written.
    as_of: int = 0  # The job's version plus its retries, when this was written.


EMPTY = Ledger()
_decode = msgspec.json.Decoder(Ledger).decode


def read_ledger(status: JobStatus) -> Ledger:
    if text := status.controlled_resources.get(LEDGER_KEY):
        try:
            return _still_true(_decode(text), status.version + status.retry_count)
        except msgspec.DecodeError:
            pass  # Edited by hand. The next status write replaces it.
    return EMPTY


def _still_true(ledger: Ledger, as_of: int) -> Ledger:
    """Volcano's controller keeps the key as it is. If it has restarted the job since, the pods are others."""
    if ledger.as_of != as_of:
        return Ledger(restarts=ledger.restarts, command=ledger.command)
    return msgspec.structs.replace(ledger, as_of=0)


def ledger_entry(ledger: Ledger, as_of: int) -> dict[str, str]:
    if ledger == EMPTY:
        return {}
    return {LEDGER_KEY: msgspec.json.encode(msgspec.structs.replace(ledger, as_of=as_of)).decode()}
