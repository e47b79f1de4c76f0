"""A job's pods, with running totals, so that no decision has to look at each of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice

from sortedcontainers import SortedList

from volcano_core.admission.job_rules import MAX_REPLICAS
from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.ledger import Ledger, Sweep, Trigger
from volcano_core.controllers.jobs.policies import match, pod_trigger, unseen_trigger
from volcano_core.controllers.jobs.slots import Slots
from volcano_core.objects.jobs import JobEvent, JobPhase, JobStatus
from volcano_core.objects.pods import Pod

JOB_VERSION = "volcano.sh/job-version"
RESTART_NUMBER = "volcano.sh/job-restart-number"
_OUT_OF_SYNC = "volcano.sh/controller-out-of-sync"  # How Volcano's controller marks the pods that it deletes.

ACTIVE_PHASES = ("", JobPhase.PENDING, JobPhase.RUNNING)

Slot = tuple[str, int]  # Task and replica index.


class Standing(Enum):
    CREATING = auto()  # Asked for, and not seen yet.
    PRESENT = auto()
    SUCCEEDED = auto()  # Whether or not the pod still exists.
    EVICTED = auto()  # Someone else is deleting it, or has.
    DOOMED = auto()  # The job itself is rid of it, so whatever happens to it is no event.


@dataclass(slots=True)
class Member:
    slot: Slot
    version: int
    restart: int  # How many restarts the job had been through when the pod was made.
    pod: Pod | None = None
    gone: bool = False
    unseen: bool = False  # It was found gone: `pod` is not its last state.
    succeeded: bool = False
    dismissed: bool = False  # Its deletion has been asked for.
    standing: Standing = Standing.CREATING
    trigger: Trigger | None = None

    @property
    def leaving(self) -> bool:
        return self.gone or (self.pod is not None and self.pod.metadata.deletion_timestamp is not None)


@dataclass(frozen=True, slots=True)
class Terms:
    """All that decides a pod's standing. Only when these change is every pod looked at again."""

    blueprint: Blueprint
    version: int
    sweeps: list[Sweep]
    stopping: bool

    @classmethod
    def of(cls, blueprint: Blueprint, phase: str, version: int, retries: int, ledger: Ledger) -> "Terms":
        restarting = phase == JobPhase.RESTARTING and retries < blueprint.spec.max_retry
        return cls(blueprint, version, ledger.sweeps, phase not in ACTIVE_PHASES and not restarting)


@dataclass(slots=True)
class Tally:
    """Of one task. A slot that is `taken` needs no pod, or cannot have one yet."""

    phases: dict[str, int] = field(default_factory=dict)
    taken: Slots = 0
    started: Slots = 0  # Running or succeeded.
    succeeded: Slots = 0
    restarted: Slots = 0
    container_restarts: int = 0
    members: int = 0  # All but the doomed.
    ready: int = 0
    fresh_successes: int = 0  # Since the job's version last changed.
    departed_successes: Slots = 0
    pending_trigger: Trigger | None = None
    pending_since: "SortedList[tuple[float, int]] | None" = None  # Only if a policy limits the wait.


_NOBODY = Tally()


class Roster:
    __slots__ = (
        "condemned", "creating", "doomed", "members", "phases", "tallies", "terminating", "terms",
        "to_delete", "triggers",
    )  # fmt: skip

    def __init__(self, terms: Terms, members: Iterable[Member] = ()) -> None:
        self.terms = terms
        self.members: dict[Slot, Member] = {}
        self.tallies: dict[str, Tally] = {}
        self.phases: dict[str, int] = {}
        self.triggers: dict[Trigger, Slots] = {}
        self.to_delete: dict[Slot, Pod] = {}
        self.creating = 0
        self.terminating = 0
        self.doomed = 0
        self.condemned = 0  # Doomed, and not yet seen to be terminating.
        for member in members:
            self._put(replace(member))

    @classmethod
    def recover(cls, terms: Terms, status: JobStatus, ledger: Ledger, pods: Iterable[Pod]) -> "Roster":
        """Also finds unseen evictions: pods that the stored status counts, and that are gone."""
        roster = cls(terms)
        for task in terms.blueprint.tasks.values():
            for index in slots.indexes(
                slots.unpack(ledger.succeeded.get(task.name, "0")) & slots.first(task.replicas)
            ):
                roster._put(Member((task.name, index), -1, ledger.restarts, gone=True, succeeded=True))
        for pod in pods:
            roster.see(pod)
        for name, state in status.task_status_count.items():
            if (known := terms.blueprint.tasks.get(name)) and not terms.stopping:
                lost = min(sum(state.phase.values()), known.replicas) - roster.tally(name).taken.bit_count()
                for index in islice(slots.indexes(roster.missing(name)), max(lost, 0)):
                    roster._put(Member((name, index), terms.version, ledger.restarts, gone=True, unseen=True))
        return roster

    def has_news_for(self, status: JobStatus) -> bool:
        """Whether pods have gone or ended that the status does not tell of."""
        return (
            any(trigger.unseen for trigger in self.triggers)
            or self.count("Failed") > status.failed
            or self.count("Succeeded") > status.succeeded
        )

    def under(self, terms: Terms) -> "Roster":
        return self if terms == self.terms else Roster(terms, self.members.values())

    def tally(self, task: str) -> Tally:
        return self.tallies.get(task, _NOBODY)

    def count(self, *phases: str) -> int:
        return sum(self.phases.get(phase, 0) for phase in phases)

    def missing(self, task: str) -> Slots:
        return slots.first(self.terms.blueprint.tasks[task].replicas) & ~self.tally(task).taken

    def see(self, pod: Pod, gone: bool = False, unseen: bool = False) -> None:
        if not (slot := self._slot_of(pod.metadata.name)):
            return
        annotations = pod.metadata.annotations
        version, restart = _number(annotations.get(JOB_VERSION)), _number(annotations.get(RESTART_NUMBER))
        member = Member(slot, version, restart, pod, gone, unseen)
        old = self.members.get(slot)
        if old and old.pod and old.pod.metadata.uid != pod.metadata.uid:
            old = None
        # A pod that exits 0 because it was told to stop has not finished its work.
        if pod.status.phase == "Succeeded":
            member.succeeded = not member.leaving or bool(old and old.succeeded)
        member.dismissed = bool(old and old.dismissed)
        self._put(member)

    def expect(self, slot: Slot, restart: int) -> None:
        self._put(Member(slot, self.terms.version, restart))

    def expect_no_more(self, slot: Slot) -> None:
        if (member := self.members.get(slot)) and member.pod is None and not member.gone:
            self._remove(slot)

    def dismiss(self, slot: Slot, uid: str, dismissed: bool = True) -> None:
        if (member := self.members.get(slot)) and member.pod and member.pod.metadata.uid == uid:
            self._put(replace(member, dismissed=dismissed))

    def _slot_of(self, pod_name: str) -> Slot | None:
        """Read from the name, which unlike a label cannot be edited."""
        task, _, index = pod_name.removeprefix(f"{self.terms.blueprint.name}-").rpartition("-")
        number = _number(index)
        return (task, number) if index == str(number) and number < MAX_REPLICAS else None

    def _put(self, member: Member) -> None:
        self._remove(member.slot)
        member.standing = self._standing(member)
        member.trigger = None
        task = self.terms.blueprint.tasks.get(member.slot[0])
        fresh = member.version >= self.terms.version and not self.terms.stopping
        if task and fresh and member.standing in (Standing.PRESENT, Standing.EVICTED):
            member.trigger = (
                unseen_trigger(task.policies, task.name)
                if member.unseen and not _shows_its_end(member.pod)
                else pod_trigger(task.policies, task.name, member.pod, member.leaving)
            )
        # One that is gone stays on the roster for its success, or until its trigger has been acted on.
        if not member.gone or member.trigger or member.standing is Standing.SUCCEEDED:
            self.members[member.slot] = member
            self._count(member, 1)

    def _remove(self, slot: Slot) -> None:
        if member := self.members.pop(slot, None):
            self._count(member, -1)

    def _standing(self, member: Member) -> Standing:
        terms, (name, index) = self.terms, member.slot
        task = terms.blueprint.tasks.get(name)
        finished = member.succeeded or (member.pod is not None and member.pod.status.phase == "Failed")
        if (
            member.dismissed
            or (member.pod is not None and _OUT_OF_SYNC in member.pod.metadata.annotations)
            or (index >= task.replicas if task else not terms.blueprint.problem)
            or (not finished and (terms.stopping or member.version < terms.version))
            or any(_sweeps_away(sweep, member) for sweep in terms.sweeps)
        ):
            return Standing.DOOMED
        if member.succeeded:
            return Standing.SUCCEEDED
        if member.leaving:
            return Standing.EVICTED
        return Standing.PRESENT if member.pod else Standing.CREATING

    def _count(self, member: Member, sign: int) -> None:
        """Adds the member to the totals or takes it out. Either way its bits are flipped."""
        (name, index), pod, standing = member.slot, member.pod, member.standing
        tally, bit = self._own_tally(name), 1 << index
        if not member.gone or standing is Standing.SUCCEEDED:
            tally.taken ^= bit
        if not member.gone and pod is None:
            self.creating += sign
        if member.trigger and (others := self.triggers.pop(member.trigger, 0) ^ bit):
            self.triggers[member.trigger] = others
        if standing is Standing.DOOMED:
            self._count_doomed(member, sign)
            return
        tally.members += sign
        if standing is Standing.EVICTED:
            self.terminating += sign * (not member.gone)
        elif standing is Standing.SUCCEEDED:
            self._count_phase(tally, "Succeeded", sign)
            tally.succeeded ^= bit
            tally.started ^= bit
            tally.ready += sign
            tally.fresh_successes += sign * (member.version >= self.terms.version)
            tally.departed_successes ^= bit * member.leaving
        elif pod:
            self._count_present(tally, pod, index, sign)

    def _count_doomed(self, member: Member, sign: int) -> None:
        self.doomed += sign
        self.terminating += sign * (member.pod is not None)
        self.condemned += sign * (not member.leaving)
        if sign < 0:
            self.to_delete.pop(member.slot, None)
        elif member.pod and not member.leaving and not member.dismissed:
            self.to_delete[member.slot] = member.pod

    def _count_present(self, tally: Tally, pod: Pod, index: int, sign: int) -> None:
        status = pod.status
        phase = status.phase if status.phase in ("Pending", "Running", "Failed") else "Unknown"
        self._count_phase(tally, phase, sign)
        if phase == "Running":
            tally.started ^= 1 << index
            tally.ready += sign * all(container.ready for container in status.container_statuses)
        elif phase == "Pending" and (waiting := tally.pending_since) is not None:
            (waiting.add if sign > 0 else waiting.remove)((pod.metadata.created, index))
        if phase in ("Pending", "Running") and (restarts := sum(_restart_counts(pod))):
            tally.container_restarts += sign * restarts
            tally.restarted ^= 1 << index

    def _count_phase(self, tally: Tally, phase: str, sign: int) -> None:
        for phases in (self.phases, tally.phases):
            if count := phases.pop(phase, 0) + sign:
                phases[phase] = count

    def _own_tally(self, name: str) -> Tally:
        if (tally := self.tallies.get(name)) is None:
            task = self.terms.blueprint.tasks.get(name)
            trigger = match(task.policies, JobEvent.POD_PENDING, name) if task else None
            tally = Tally(pending_trigger=trigger, pending_since=SortedList() if trigger else None)
            self.tallies[name] = tally
        return tally


def _shows_its_end(pod: Pod | None) -> bool:
    if pod is None:
        return False
    status = pod.status
    return bool(
        pod.metadata.deletion_timestamp or status.phase == "Failed" or status.condition("DisruptionTarget")
    )


def _sweeps_away(sweep: Sweep, member: Member) -> bool:
    task, index = member.slot
    if member.restart >= sweep.restart:
        return False
    return sweep.scope is None or bool(slots.unpack(sweep.scope.get(task, "0")) >> index & 1)


def _restart_counts(pod: Pod) -> Iterator[int]:
    for statuses in (pod.status.init_container_statuses, pod.status.container_statuses):
        for status in statuses:
            yield status.restart_count


def _number(text: str | None) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 12 else 0
