"""The sandbox's past: seeded submissions, each given the first time at which its GPUs were free.

The engine would take many seconds over these weeks, so this counts GPUs and minutes, and evicts nothing.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from volcano_core.objects.names import SIMULATED_SUBMITTER
from volcano_web.process.examples.cluster import capability_of, gpus_of
from volcano_web.process.examples.workloads import FAILURE_RATE, WORKLOADS, Workload

DAYS = 21
UID_PREFIX = "simulated-"
_HOUR, _DAY = 3600, 86400
_SEED = 1
_WEEKEND = 0.55  # Of a working day's submissions.


@dataclass(frozen=True, slots=True)
class PastJob:
    """Times are Unix seconds."""

    workload: Workload
    name: str
    submitter: str
    replicas: int
    submitted: int
    started: int
    ended: int
    failed: bool

    @property
    def uid(self) -> str:
        return f"{UID_PREFIX}{self.name}-{self.submitted}"

    @property
    def gpus(self) -> int:
        return self.workload.gpus * self.replicas


def past_jobs(end: int, utc_offset: int) -> Iterator[PastJob]:
    """Those of the weeks before `end`. What still ran then ends just before, to make way for the present."""
    chance, begin, minutes = random.Random(_SEED), end - DAYS * _DAY, DAYS * _DAY // 60
    free = {name: np.full(minutes, gpus) for each in WORKLOADS for name, gpus in _limits(each).items()}
    for submitted, workload in sorted(_submissions(begin, end, utc_offset, chance), key=lambda s: s[0]):
        replicas, failed = chance.choice(workload.replicas), chance.random() < FAILURE_RATE
        length = round(workload.hours * 60 * chance.uniform(0.3, 1.7) * (0.3 if failed else 1))
        gpus, limits = workload.gpus * replicas, [free[name] for name in _limits(workload)]
        first = (submitted - begin) // 60
        while len(
            short := np.flatnonzero(np.min([room[first : first + length] for room in limits], 0) < gpus)
        ):
            first += int(short[-1]) + 1
        for room in limits:
            room[first : first + length] -= gpus
        started = max(submitted, begin + first * 60) + chance.randint(1, 3)
        ended = min(begin + (first + length) * 60 - chance.randint(1, 50), end - 1)
        submitter = f"{SIMULATED_SUBMITTER}{workload.tenant}-{chance.choice((1, 1, 1, 2, 2, 3))}"
        if started < ended:
            name = workload.job_name(chance)
            yield PastJob(workload, name, submitter, replicas, submitted, started, ended, failed)


def _limits(workload: Workload) -> dict[str, int]:
    queues = {queue: capability_of(queue) for queue in (workload.queue, workload.tenant)}
    return {workload.model: gpus_of(workload.model), **queues}


def _submissions(
    begin: int, end: int, utc_offset: int, chance: random.Random
) -> Iterator[tuple[int, Workload]]:
    for workload in WORKLOADS:
        owed = chance.random()
        for hour in range(begin, end, _HOUR):
            owed += workload.daily / 24 * _rhythm(hour + utc_offset) * chance.expovariate(1)
            while owed >= 1:
                owed -= 1
                yield hour + chance.randrange(_HOUR), workload


def _rhythm(local_time: int) -> float:
    """People submit most in the early afternoon, and less at weekends. A working day's mean is 1."""
    days, seconds = divmod(local_time, _DAY)
    weekend = (days + 3) % 7 >= 5  # 1970 began on a Thursday.
    return (1 + 0.8 * math.cos(math.tau * (seconds - 13 * _HOUR) / _DAY)) * (_WEEKEND if weekend else 1)
