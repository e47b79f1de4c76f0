"""What goes wrong, and when."""

from dataclasses import dataclass

from tests.faults.simulation.workloads import SUBMITTING_SECONDS
from volcano_core.engine.deadlines import PARTLY_BOUND_SECONDS
from volcano_core.objects import kinds
from volcano_core.objects.writes import Bind, Create, Delete, Patch

OF_A_WATCH = ("stall", "expire", "blind standby")
OF_A_PROCESS = ("kill", "kill", "kill all", "kill all", "stop", "pause", "pause", "cut off", *OF_A_WATCH)
OF_THE_SERVER = ("outage", "throttling", "slowness", "lost requests", "lost replies", "full disk")
OF_THE_CLUSTER = ("lost node", "tidying", "refused binds")
OF_THE_DATABASE = ("kill projector", "pause projector", "database down", "database flaky", "channels down")

WRITES = {
    "bind": lambda write: isinstance(write, Bind),
    "pod creation": lambda write: isinstance(write, Create) and write.kind is kinds.POD,
    "pod deletion": lambda write: isinstance(write, Delete) and write.kind is kinds.POD,
    "job status": lambda write: isinstance(write, Patch) and write.kind is kinds.JOB,
    "write": lambda write: isinstance(write, Bind) or write.kind is not kinds.LEASE,
}
_WATCHED = (None, None, kinds.POD, kinds.POD, kinds.POD_GROUP, kinds.JOB, kinds.RESOURCE_CLAIM)
_LAST_START = SUBMITTING_SECONDS + 15


@dataclass
class Fault:
    """It strikes a leader at its time or, with `on`, whoever sends the `nth` such write."""

    what: str
    seconds: float
    at: float = 0.0
    on: str = ""
    nth: int = 0
    kind: object = None  # Whose watch it stalls; None for all.

    def __str__(self):
        when = f"on {self.on} {self.nth}" if self.on else f"at {self.at:.2f}"
        watch = f" of {self.kind.name}" if self.kind else ""
        return f"{when}: {self.what}{watch} for {self.seconds:.1f} s"


def draw_faults(chance, database):
    menu = OF_A_PROCESS + OF_THE_SERVER + OF_THE_CLUSTER + OF_THE_DATABASE * 2 * database
    faults = []
    for _ in range(chance.randint(3, 7)):
        # A Lease lasts 15 s.
        fault = Fault(chance.choice(menu), chance.choice([chance.uniform(0.1, 8), chance.uniform(10, 25)]))
        if fault.what in OF_A_WATCH:
            fault.kind = chance.choice(_WATCHED)
        elif fault.what == "refused binds" and chance.random() < 0.3:
            fault.seconds += PARTLY_BOUND_SECONDS
        if chance.random() < 0.6:
            fault.on = chance.choice([*WRITES, "bind", "pod deletion"])
            fault.nth = chance.randint(1, {"write": 80, "pod deletion": 3}.get(fault.on, 8))
        else:
            fault.at = chance.uniform(0, _LAST_START)
        faults.append(fault)
    return faults
