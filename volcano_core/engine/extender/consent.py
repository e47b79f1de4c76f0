"""Where the actions stop for an extender: before admitting a job, binding a pod and evicting one.

The engine plans as usual, and then asks about that plan alone. What the extender refuses becomes a filter for
the next plan. Room is held meanwhile, so nothing that the extender was shown can be taken before the bind.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from volcano_core.engine.config.configuration import PREEMPTING, Action
from volcano_core.engine.extender.cases import Case, Question, kind, wider
from volcano_core.engine.extender.desk import WAITING, Desk
from volcano_core.engine.extender.settings import NAME, Hook
from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.placing.placement import Placer
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.waiting.rejections import Change, Refusal, Rejection

_SPARED = Rejection("evict", "the scheduler's extender protects pods that could make room")
_ALONE = Rejection(NAME, "", (Change.ALONE,))


def to_admit(desk: Desk, gang: Gang) -> Rejection | None:
    case = desk.cases.get(gang)
    if not desk.asks(Hook.ENQUEUEABLE, gang) or (case and case.granted):
        return None
    question = desk.ask(gang, vote=True)
    return WAITING if isinstance(question, Question) else question


def widened(
    desk: Desk, gang: Gang, choices: Iterable[list[Task]], waiting: Sequence[Task]
) -> Iterator[list[Task]]:
    """An extender may find a job ready only with more pods than its minimum."""
    extra = desk.cases[gang].extra if gang in desk.cases else 0
    for tasks in choices:
        chosen = set(tasks)
        yield [*tasks, *islice((task for task in waiting if task not in chosen), extra)]


def to_place(
    desk: Desk, placer: Placer, gang: Gang, tasks: Sequence[Task], held: Mapping[Task, NodeState]
) -> Refusal | None:
    """As `Placer.place` for now. After a refusal that `is_final`, room may be held for the tasks."""
    if not desk.judges_placing(gang, tasks):
        return placer.place(tasks, When.NOW, held)
    starting = Hook.READY in desk.settings.verbs and not gang.started
    case, mark = desk.cases.get(gang), placer.transaction.mark()
    placed = case and _around_approved(case, placer, tasks, held)
    if not placed and (refusal := placer.place(tasks, When.NOW, held)):
        return refusal
    ready = not starting or (case and case.granted and case.granted.starting)
    if case and ready and not case.objection and all(map(case.approves, tasks)):
        return None
    if (question := desk.ask(gang)) is None:
        return None
    plan = {task: task.node for task in tasks if task.node}
    placer.transaction.undo(mark)
    if isinstance(question, Rejection):
        return Refusal((question,), frozenset(task.shape for task in tasks))
    case = desk.case(gang)
    planned = {task: node for task, node in plan.items() if _approved_node(case, task) is not node}
    _survey(desk, case, question, placer.ranker, planned, evicting=False)
    for task, node in plan.items():
        placer.put(task, node, When.SOON)
    question.placements |= planned
    question.starting |= starting
    return Refusal((WAITING,))


def is_final(refusal: Refusal) -> bool:
    """Whether other nodes or evictions would not help."""
    return any(each.plugin == NAME and each.nodes is None for each in refusal.rejections[:1])


def spared(desk: Desk, gang: Gang) -> dict[Task, Rejection]:
    asked = desk.cases[gang].spared if gang in desk.cases else {}
    return {desk.state.tasks[uid]: _SPARED for uid, kept in asked.items() if kept and uid in desk.state.tasks}


def to_evict(
    desk: Desk, ranker: Ranker, gang: Gang, tasks: Sequence[Task], victims: list[Task], action: Action
) -> Rejection | None:
    """Called while the tasks are on the nodes that the victims would leave."""
    settings, case = desk.settings, desk.cases.get(gang)
    hook = Hook.PREEMPTABLE if action in PREEMPTING else Hook.RECLAIMABLE
    plan = {task: task.node for task in tasks if task.node}
    judged = hook in settings.verbs and any(map(settings.manages, tasks))
    granted = case and case.granted
    agreed = granted and granted.placements == plan and set(victims) <= set(granted.victims)
    if not agreed and (judged or desk.judges_placing(gang, tasks)):
        if case and (kept := {task.gang for task in victims if case.spared.get(task.uid)}):
            # It came along with the rest of its gang, which must therefore stay as well.
            case.spared |= {task.uid: True for task in victims if task.gang in kept}
        question = desk.ask(gang)
        if isinstance(question, Rejection):
            return question
        if question:
            if not question.placements:
                question.placements, question.victims, question.hook = plan, victims, hook
                _survey(desk, desk.case(gang), question, ranker, plan, evicting=True)
            return WAITING
    desk.evicted(victims)
    return None


def after_turn(desk: Desk, gang: Gang, refusal: Refusal | None) -> Refusal | None:
    if not (case := desk.cases.get(gang)):
        return refusal
    desk.turn_ended(case, refusal is not None)
    if refusal and (case.informed or desk.is_pending(gang)):
        return replace(refusal, rejections=(*refusal.rejections, _ALONE))
    return refusal


def _approved_node(case: Case, task: Task) -> NodeState | None:
    return case.approved[task.uid].node if task.uid in case.approved else None


def _around_approved(
    case: Case, placer: Placer, tasks: Sequence[Task], held: Mapping[Task, NodeState]
) -> bool:
    """Leaves the approved pods where they are, so that each hearing gets further than the last."""
    kept = {task: node for task in tasks if (node := _approved_node(case, task))}
    if not 0 < len(kept) < len(tasks):
        return False
    mark, rest = placer.transaction.mark(), [task for task in tasks if task not in kept]
    if placer.place(list(kept), When.NOW, kept) or placer.place(rest, When.NOW, held):
        placer.transaction.undo(mark)
        return False
    return True


def _survey(
    desk: Desk, case: Case, question: Question, ranker: Ranker, plan: Mapping[Task, NodeState], evicting: bool
) -> None:
    """Asks about the next best nodes too, if it scores them or has begun to refuse them."""
    verbs, nodes = desk.settings.verbs, desk.state.table.nodes
    scoring, suspect = Hook.PRIORITIZE in verbs and not evicting, case.failed and Hook.PREDICATE in verbs
    barred = {of: opinion.barred for of, opinion in case.opinions.items()} if Hook.PREDICATE in verbs else {}
    for task, node in plan.items():
        of = kind(task)
        if not ((scoring or suspect or barred.get(of)) and desk.settings.manages(task)):
            continue
        opinion = case.opinion(of)
        if opinion.knows(node):
            continue
        if of not in question.surveys:
            if evicting:
                rows = np.flatnonzero(ranker.eligible(task.shape, task.queue))
            else:
                scores = ranker.ranked(task, When.NOW)
                rows = np.argsort(-scores, kind="stable")[: np.count_nonzero(np.isfinite(scores))]
            unknown = (nodes[row] for row in rows if not opinion.knows(nodes[row]))
            question.surveys[of] = task, dict.fromkeys(islice(unknown, wider(barred.get(of, 0), scoring)))
        question.surveys[of][1][node] = None
