"""Tells the cluster how gangs stand, writing only what has changed."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from volcano_core.engine.decisions import Decision, ExplainPod, SetGroupStatus, TellGroup
from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.state import State
from volcano_core.engine.reporting import wording
from volcano_core.engine.reporting.phases import shown_phase
from volcano_core.engine.waiting.rejections import Refusal
from volcano_core.objects.meta import timestamp
from volcano_core.objects.podgroups import GroupPhase, PodGroupCondition, PodGroupStatus

_SCHEDULED = PodGroupCondition("Scheduled", "True", reason="tasks in gang are ready to be scheduled")


def group_status(state: State, gang: Gang, unschedulable: str = "") -> Iterator[SetGroupStatus]:
    """`unschedulable` is a new message for that condition."""
    if gang.group is None or gang.lone or gang.foreign:
        return
    on_its_way = gang.refusal is None and len(gang.tasks) >= max(gang.min_member, 1)
    if on_its_way and gang.phase in (GroupPhase.PENDING, GroupPhase.INQUEUE):
        gang.agreed = gang.agreed or gang.group.status
        return  # It is about to run or be refused, and one write can then say it all.
    observed = gang.group.status
    conditions = {condition.type: condition for condition in (gang.agreed or observed).conditions}
    wanted = []
    if unschedulable:
        wanted.append(
            PodGroupCondition("Unschedulable", "True", reason="NotEnoughResources", message=unschedulable)
        )
    elif gang.phase in (GroupPhase.RUNNING, GroupPhase.COMPLETED) and gang.started:
        wanted.append(_SCHEDULED)
        if "Unschedulable" in conditions:
            wanted.append(PodGroupCondition("Unschedulable", "False", reason="Scheduled"))
    for condition in wanted:
        old = conditions.get(condition.type)
        if old is None or (old.status, old.message) != (condition.status, condition.message):
            conditions.pop(condition.type, None)  # Clients read the last one as the newest.
            conditions[condition.type] = replace(
                condition, last_transition_time=timestamp(state.now), transition_id=f"{state.now:.6f}"
            )
    counts = gang.counts
    status = gang.agreed = PodGroupStatus(
        shown_phase(gang).value,
        [*conditions.values()],
        counts[Status.RUNNING],
        counts[Status.SUCCEEDED],
        counts[Status.FAILED],
    )
    current = gang.sent or observed
    anchor = gang.site.anchor(state.network.layout) if gang.site else None
    moved = gang.site and anchor != gang.site.recorded
    if moved or (status != current and (current.phase or status != PodGroupStatus(GroupPhase.PENDING.value))):
        if gang.site:
            gang.site.recorded = anchor
        gang.sent = None if status == observed else status
        awaited = (
            gang.phase is GroupPhase.INQUEUE
            and not observed.admitted
            and len(gang.tasks) < max(gang.min_member, 1)
        )
        yield SetGroupStatus(gang.metadata, status, awaited, anchor)


def unenforced(gang: Gang) -> Iterator[TellGroup]:
    """Once for each rule."""
    if (
        gang.group
        and not gang.lone
        and (rules := [rule for rule, told in gang.unenforced.items() if not told])
    ):
        gang.unenforced = dict.fromkeys(gang.unenforced, True)
        message = (
            f"This scheduler does not enforce {' or '.join(rules)}: the pods are placed without regard to it."
        )
        yield TellGroup(gang.metadata, "RuleNotEnforced", message)


def unschedulable(
    state: State, gang: Gang, refusal: Refusal, sentence: Callable[[], str]
) -> Iterator[Decision]:
    """Once for each change of reason, and once for each pod that joins the wait."""
    if gang.group is None or (gang.admitted and not gang.tasks):
        return
    nodes = len(state.table)
    identity = (refusal.identity, gang.hopeless) if gang.hopeless else refusal.identity
    changed, gang.reported = identity != gang.reported, identity
    if changed and not (gang.started or gang.lone):
        short = max(gang.missing - len(refusal.fitted) - gang.counts[Status.PIPELINED], 0)
        message = f"{sentence()} {wording.group_message(gang, refusal, nodes, short)}"
        told = any(
            c.status == "True" and c.message == message for c in (gang.agreed or gang.group.status).conditions
        )
        yield from group_status(state, gang, message)
        if not told:
            message = wording.group_message(gang, refusal, nodes, len(gang.waiting))
            yield TellGroup(
                gang.metadata, "Unschedulable", message, warning=gang.admitted or bool(gang.invalid)
            )
    cause = wording.cause(refusal, nodes)
    for task in gang.waiting.values():
        if task.pod.spec.scheduling_gates or (task.explained and not changed):
            continue
        task.explained = True
        reason, message = wording.pod_message(task, refusal, cause)
        old = task.pod.status.condition("PodScheduled")
        if old is None or (old.reason, old.message) != (reason, message):
            yield ExplainPod(task.pod, reason, message, task.node.name if task.node else "")
