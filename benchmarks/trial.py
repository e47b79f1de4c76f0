"""One contender on one workload, and the steps that every benchmark shares."""

import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from benchmarks.checks import misplacements
from benchmarks.client import RefusedError, collection
from benchmarks.contenders import Contender, Launched, Setup, launch
from benchmarks.report import Target, progress
from benchmarks.testbed import Testbed, restored
from volcano_core.cluster.processes import ServerError
from volcano_core.objects.kinds import NODE, POD
from volcano_core.objects.meta import Manifest

EVENT_SECONDS = 30
_FEW_BINDS = 0.005  # Of all pods. Then only the nodes that got them are checked.
Result = TypeVar("Result")


class TrialError(Exception):
    """The contender gave a wrong result, or none."""


@dataclass(frozen=True)
class Events:
    missing: int | None = None  # Bound pods with no Scheduled event in time.
    lag: float | None = None  # From the last bind to the last event, if none is missing.

    def __str__(self) -> str:
        return f"{self.missing:,} missing" if self.lag is None else f"all, after {self.lag:.1f} s"

    def target(self) -> Target:
        what = f"pods with no Scheduled event {EVENT_SECONDS} s after the last bind"
        return Target(what, "at most", 0, self.missing)


@dataclass(frozen=True)
class Trial:
    contender: Contender
    bed: Testbed
    launched: Launched
    timeout: float

    def wait(self, done: Callable[[], bool], timeout: float | None = None) -> bool:
        """Gives up at once if the contender has crashed, or outgrows the machine."""
        finished = False

        def over() -> bool:
            nonlocal finished
            self.launched.check_running()
            finished = done()
            return finished or self.launched.outgrows_machine()

        self.bed.observer.wait(over, timeout or self.timeout)
        return finished

    def wait_for_binds(self, count: int) -> dict[str, float]:
        """Returns when each pod was bound. A peer out of time or memory is rated on what it did bind."""
        observer = self.bed.observer
        finished = self.wait(lambda: observer.bound() >= count)
        if not finished and (self.contender is Contender.PRODUCT or observer.bound() < min(count, 2)):
            limit = "half of the memory" if self.launched.outgrows_machine() else f"{self.timeout:g} s"
            raise TrialError(f"bound {observer.bound():,} of {count:,} pods in {limit}")
        if not finished and self.launched.outgrows_machine():
            self.launched.pause()  # Or it would go on growing while its work is checked.
        return observer.bind_times()

    def wait_for_events(self, binds: Mapping[str, float]) -> Events:
        """Also lets the other writes that follow the binds finish."""
        observer, last_bind = self.bed.observer, max(binds.values())
        deadline = last_bind + EVENT_SECONDS
        while True:
            observer.wait_until_quiet(deadline - time.time())
            over = time.time() >= deadline
            stored = observer.scheduled_event_times()
            in_time = [stored[pod] for pod in binds if pod in stored and stored[pod] <= deadline]
            if len(in_time) == len(binds):
                return Events(0, max(0, max(in_time) - last_bind))
            if over:
                return Events(len(binds) - len(in_time))

    def verify(self) -> None:
        bound = self.bed.observer.bind_times()
        nodes = self.bed.control_plane.request("GET", collection(NODE))["items"]
        few = 0 < len(bound) < self.bed.observer.stored(POD) * _FEW_BINDS
        pods = self._pods_beside(bound) if few else self._pods()
        if problems := misplacements(nodes, pods, bound):
            raise TrialError(f"{len(problems):,} wrong placements, such as: {'; '.join(problems[:3])}")

    def _pods(self, query: str = "") -> list[Manifest]:
        pods: list[Manifest] = self.bed.control_plane.request("GET", collection(POD, "") + query)["items"]
        return pods

    def _pods_beside(self, names: Iterable[str]) -> list[Manifest]:
        """All on the nodes of those named, from the API server's index."""
        named = [self.bed.control_plane.request("GET", f"{collection(POD)}/{name}") for name in names]
        newest = max(int(pod["metadata"]["resourceVersion"]) for pod in named)
        return [
            pod
            for node in {pod["spec"].get("nodeName") for pod in named} - {None}
            for pod in self._pods(f"?fieldSelector=spec.nodeName={node}&resourceVersion={newest}")
        ]


@dataclass(frozen=True)
class Run:
    """What was asked for, and what has gone wrong so far."""

    contenders: Sequence[Contender]
    upstream: Path | None
    scale: float
    backlog: int
    timeout: float
    failures: list[str] = field(default_factory=list)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def compare(
        self,
        snapshot: Path,
        measure: Callable[[Trial], Result],
        setup: Setup,
        among: Container[Contender] = tuple(Contender),
    ) -> dict[Contender, Result]:
        """Measures each contender in turn. One that fails is recorded, and has no result."""
        results = {}
        for contender in self.contenders:
            if contender not in among:
                continue
            label = f"{snapshot.parent.name}, {contender}"
            progress(label)
            try:
                with self._trial(contender, snapshot, setup) as trial:
                    result = measure(trial)
                    trial.verify()
                results[contender] = result
            except (TrialError, ServerError, RefusedError) as error:
                self.failures.append("\n".join([f"{label}: {error}", *getattr(error, "__notes__", [])]))
                progress(f"{label} failed")
        return results

    @contextmanager
    def _trial(self, contender: Contender, snapshot: Path, setup: Setup) -> Iterator[Trial]:
        with (
            restored(snapshot) as bed,
            launch(contender, bed.control_plane, self.upstream, setup) as launched,
        ):
            try:
                yield Trial(contender, bed, launched, self.timeout)
            except TrialError as error:
                for server in launched.servers:
                    error.add_note(f"The log of {server.name} ends:\n{server.log_tail()}")
                raise
