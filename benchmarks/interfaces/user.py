"""One user, who does each action a few times and checks what came of it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import count
from statistics import median

import msgspec
from websockets.sync.client import ClientConnection

from benchmarks import manifests
from benchmarks.checks import misplacements
from benchmarks.client import collection, create
from benchmarks.interfaces.ways import QUEUE, SOCKET, Ways, name_of
from benchmarks.testbed import Testbed
from benchmarks.trial import TrialError
from volcano_core.objects.kinds import JOB, NODE, POD
from volcano_core.objects.meta import Manifest

_SAMPLES = 5
_SERIES_SECONDS = 1.5  # No further sample starts after this long.
_POLL_SECONDS = 0.005
_CALM_SECONDS = 0.8
_MILLICORES = 1000


class Action(StrEnum):
    SUBMIT = "Submit, until bound"
    END = "End, until its pods are gone"
    LIST = "List jobs"
    READ = "Read a job"
    EXPLAIN = "Explain"
    QUEUES = "List queues"
    EDIT = "Edit a queue"
    FIRST_VISIT = "First visit"


@dataclass(frozen=True)
class Size:
    name: str  # Also of the namespace that holds its `jobs`, and of its waiting job.
    jobs: int
    pods: int


Times = dict[tuple[Action, str, str], float]  # In ms, by action, interface and size.


def job(name: str, pods: int, **spec: object) -> Manifest:
    """With no grace period, since no kubelet would confirm a pod's end."""
    requests = manifests.resources(_MILLICORES, 1024)
    return manifests.job(name, pods, manifests.pod_spec(requests, terminationGracePeriodSeconds=0, **spec))


def finished_job(namespace: str, number: int) -> Manifest:
    finished = job(f"past-{number}", 2)
    finished["metadata"]["namespace"] = namespace
    return finished | {"status": {"state": {"phase": "Completed"}, "minAvailable": 2, "succeeded": 2}}


def series(sample: Callable[[], tuple[float, ...]]) -> list[float]:
    """The median of each of the sample's times, from seconds to ms."""
    deadline, samples = time.monotonic() + _SERIES_SECONDS, [sample()]
    while len(samples) < _SAMPLES and time.monotonic() < deadline:
        samples.append(sample())
    return [1000 * median(times) for times in zip(*samples, strict=True)]


class User:
    def __init__(self, bed: Testbed, timeout: float) -> None:
        self._bed = bed
        self._timeout = timeout
        self._numbers = count(2)  # For names and weights.
        self._nodes = bed.control_plane.request("GET", collection(NODE))["items"]
        self.times: Times = {}

    def warm_up(self, ways: Ways) -> None:
        """A job that runs is the one sign of readiness that every contender gives."""
        self._life(ways, 1)

    def submit_and_end(self, interface: str, ways: Ways, size: Size) -> None:
        self._note_both(interface, size, series(partial(self._life, ways, size.pods)))

    def leave_waiting(self, size: Size) -> Manifest:
        """A job whose pods select a zone that does not exist."""
        pods = self._bed.observer.stored(POD) + size.pods
        waiting = job(size.name, size.pods, nodeSelector={manifests.ZONE: "none"})
        stored: Manifest = msgspec.json.decode(self._bed.client.fetch(create(waiting)))
        self._until(lambda: self._bed.observer.stored(POD) == pods, f"{size.name} to get its pods")
        return stored

    def look(self, interface: str, ways: Ways, size: Size, waiting: Manifest) -> None:
        listing = partial(ways.list_jobs, size.name)
        self._time(Action.LIST, interface, size, listing, "past-", size.jobs)
        self._time(Action.READ, interface, size, partial(ways.read, waiting), name_of(waiting))
        if ways.explain:
            self._time(Action.EXPLAIN, interface, size, partial(ways.explain, waiting), "")

    def manage_queues(self, interface: str, ways: Ways, size: Size) -> None:
        if ways.list_queues:
            self._time(Action.QUEUES, interface, size, ways.list_queues, QUEUE)
        if reweigh := ways.reweigh:
            self._time(Action.EDIT, interface, size, lambda: reweigh(next(self._numbers)), "")

    def watch_jobs(self, socket: ClientConnection, rest: Ways, size: Size) -> None:
        """Until the socket shows the queue's use with the job, and then without."""

        def life() -> tuple[float, float]:
            made = job(f"job-{next(self._numbers)}", size.pods)
            used = {"allocated": size.pods * _MILLICORES}
            started = self._seen(socket, partial(rest.submit, made), used)
            self._bed.observer.wait(partial(self._is_bound, made), self._timeout)
            return started, self._seen(socket, partial(rest.end, made), {"allocated": 0})

        self._note_both(SOCKET, size, series(life))

    def watch_queue(self, socket: ClientConnection, rest: Ways, size: Size) -> None:
        def edit() -> tuple[float]:
            assert rest.reweigh
            weight = next(self._numbers)
            return (self._seen(socket, partial(rest.reweigh, weight), {"weight": weight}),)

        [self.times[Action.EDIT, SOCKET, size.name]] = series(edit)

    def _note_both(self, interface: str, size: Size, times: list[float]) -> None:
        self.times[Action.SUBMIT, interface, size.name], self.times[Action.END, interface, size.name] = times

    def _life(self, ways: Ways, pods: int) -> tuple[float, float]:
        observer, request = self._bed.observer, self._bed.control_plane.request
        made, bound = job(f"job-{next(self._numbers)}", pods), observer.bound() + pods
        submitted = time.time()
        ways.submit(made)
        self._until(lambda: observer.bound() >= bound, f"{name_of(made)} to be bound")
        binds = self._binds(made)
        if problems := misplacements(self._nodes, request("GET", collection(POD))["items"], binds):
            raise TrialError(problems[0])
        stored = request("GET", f"{collection(JOB)}/{name_of(made)}")
        ending = time.time()
        ways.end(stored)
        self._until(lambda: not observer.stored(POD), f"the pods of {name_of(made)} to go")
        return max(binds.values()) - submitted, time.time() - ending

    def _binds(self, job: Manifest) -> dict[str, float]:
        binds = self._bed.observer.bind_times()
        return {pod: at for pod, at in binds.items() if pod.startswith(f"{name_of(job)}-")}

    def _is_bound(self, job: Manifest) -> bool:
        return bool(len(self._binds(job)) == job["spec"]["minAvailable"])

    def _time(
        self, action: Action, interface: str, size: Size, do: Callable[[], object], text: str, times: int = 1
    ) -> None:
        def sample() -> tuple[float]:
            started = time.perf_counter()
            shown = do()
            seconds = time.perf_counter() - started
            if str(shown).count(text) < times:
                raise TrialError(f"{action} with {interface} showed only {str(shown)[:300]}")
            return (seconds,)

        [self.times[action, interface, size.name]] = series(sample)

    def _seen(self, socket: ClientConnection, do: Callable[[], object], wanted: Mapping[str, int]) -> float:
        time.sleep(_CALM_SECONDS)  # Or the rounds that the last change began would set the time.
        started = time.perf_counter()
        do()
        while True:
            message = msgspec.json.decode(socket.recv(started + self._timeout - time.perf_counter()))
            for row in message.get("changed", message.get("results")) if message["type"] == "quotas" else ():
                shown = {"weight": row["weight"], "allocated": row["allocated"].get("cpu", 0)}
                if row["id"] == QUEUE and wanted.items() <= shown.items():
                    return time.perf_counter() - started

    def _until(self, done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + self._timeout
        while not done():
            if time.monotonic() > deadline:
                raise TrialError(f"waited {self._timeout:g} s for {what}")
            time.sleep(_POLL_SECONDS)
