"""Keeps the gangs' questions to an extender in line, and its answers for as long as they hold."""

import math
from collections import deque
from collections.abc import Hashable, Iterable

from volcano_core.engine.extender.cases import Approval, Case, Question
from volcano_core.engine.extender.messages import Adjournment, Finding, Notice, PodView, Sitting
from volcano_core.engine.extender.settings import NAME, Hook, Settings
from volcano_core.engine.extender.sittings import Viewer
from volcano_core.engine.model.gangs import Gang, Status, Task
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.state import News, State
from volcano_core.engine.timers import Timers
from volcano_core.engine.waiting.rejections import Change, Rejection
from volcano_core.quota.tree import QuotaQueue

WAITING = Rejection(NAME, "it waits for the answer of the scheduler's extender", (Change.ALONE,))
_IN_LINE = Rejection(NAME, "it waits for its turn at the scheduler's extender", (Change.EXTENDER,))
_UNREACHABLE = Rejection(
    NAME, "the scheduler's extender must agree, and cannot be reached", (Change.EXTENDER,)
)
_NOT_READY = "the scheduler's extender says that the job is not ready to start"

_BEFORE_BINDS = (Hook.OVERUSED, Hook.PREDICATE, Hook.PRIORITIZE, Hook.ALLOCATE, Hook.DEALLOCATE)

_MOST_FILED = 64  # Gangs. Each may hold room while it waits.
_MOST_NOTICES = 10_000
_MOST_FRUITLESS = 8
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_OUTAGE_PAUSE = 2.0, 60.0, 15.0
_PAUSE_PER_CALL = 0.02  # So that a gang that no node suits cannot keep the extender busy.
_PAUSE_PER_OBJECT = 1e-4  # Of a snapshot, so that making them takes a small part of the scheduler's time.
_OUTAGE = "outage"


class Desk:
    def __init__(self, state: State, settings: Settings) -> None:
        self.settings = settings
        self.cases: dict[Gang, Case] = {}
        self.viewer = Viewer(state, settings, self.cases)
        self.state = state
        self._filed: dict[Gang, Question] = {}
        self._asked: dict[Hashable, tuple[Case, Question]] = {}  # In this sitting, and not answered yet.
        self._in_session = False
        self._changed: set[NodeState] = set()  # Since this sitting began.
        self._notices: deque[Notice] = deque(maxlen=_MOST_NOTICES)
        self._pauses: Timers[Gang | QuotaQueue | str] = Timers()
        self._outages = 0  # Sittings in a row that did not reach it.
        self._next_snapshot = -math.inf
        self._voter: Gang | None = None  # Where it counts admissions, the one gang that may be voted on.

    @property
    def due(self) -> float:
        if self.state.offline:
            return math.inf
        return min(self._pauses.next, self._next_sitting)

    def manages(self, gang: Gang) -> bool:
        """Before it has pods, a job is known by its minimum and its templates."""
        resources, templates = self.settings.resources, self.state.templates.get(gang.key, ())
        requests = (gang.min_resources or {}, *(each.shape.request for each in templates))
        named = not (resources and all(map(resources.isdisjoint, requests)))
        return named or any(map(self.settings.manages, gang.tasks.values()))

    def asks(self, hook: Hook, gang: Gang) -> bool:
        return hook in self.settings.verbs and self.manages(gang)

    def judges_placing(self, gang: Gang, tasks: Iterable[Task]) -> bool:
        if not gang.started and self.asks(Hook.READY, gang):
            return True
        settings = self.settings
        return not settings.verbs.keys().isdisjoint(_BEFORE_BINDS) and any(map(settings.manages, tasks))

    def concerns(self, gang: Gang) -> bool:
        hooks = (Hook.ENQUEUEABLE, Hook.READY, *_BEFORE_BINDS)
        return not self.settings.verbs.keys().isdisjoint(hooks) and self.manages(gang)

    def case(self, gang: Gang) -> Case:
        if gang not in self.cases:
            self.cases[gang] = Case(gang)
        return self.cases[gang]

    def count(self, task: Task, node: NodeState, sign: int) -> None:
        if task.gang and (case := self.cases.get(task.gang)):
            case.own.add(node, sign)

    def is_pending(self, gang: Gang) -> bool:
        return gang in self._filed or gang.key in self._asked

    def ask(self, gang: Gang, *, vote: bool = False) -> Question | Rejection | None:
        """The gang's question, to be filled in; or why it cannot ask now; or None if it need not."""
        case, busy = self.cases.get(gang), bool(self._filed or self._asked)
        if case and case.objection:
            return Rejection(NAME, case.objection, (Change.ALONE,))
        if not vote and gang.queue and gang.queue in self._pauses:
            reason = f"the scheduler's extender says that queue {gang.queue.id} is overused"
            return Rejection(NAME, reason, (Change.EXTENDER,), queue=gang.queue.id)
        offline = self.state.offline
        if offline or not self.is_pending(gang):
            # During an outage one gang at a time finds out whether it is over.
            if self._outages and (offline or busy or _OUTAGE in self._pauses):
                return None if self.settings.ignorable else _UNREACHABLE
            if offline:
                return None
            under_way = case and (case.approved or case.informed) and gang not in self._pauses
            if (len(self._filed) >= _MOST_FILED and not under_way) or (
                vote and self._voter not in (None, gang)
            ):
                return _IN_LINE
        if vote and Hook.ENQUEUED in self.settings.verbs:
            self._voter = gang
        self.case(gang)
        # A gang that is being heard asks afresh once it has its answer.
        return Question() if gang.key in self._asked else self._filed.setdefault(gang, Question(vote))

    def admitted(self, gang: Gang) -> None:
        if self.asks(Hook.ENQUEUED, gang):
            self._notify(Hook.ENQUEUED, gang)

    def evicted(self, victims: Iterable[Task]) -> None:
        for victim in filter(self.settings.manages, victims):
            self._notify(Hook.DEALLOCATE, self.viewer.pod(victim))

    def _notify(self, hook: Hook, about: PodView | Gang) -> None:
        if hook in self.settings.verbs and not self.state.offline:
            self._notices.append(Notice(hook, self.viewer.job(about) if isinstance(about, Gang) else about))

    def turn_ended(self, case: Case, refused: bool) -> None:
        gang = case.gang
        if self.is_pending(gang):
            return
        case.granted = None
        self._release_vote(gang)
        if refused and case.informed and gang not in self._pauses:
            pause = min(_FIRST_PAUSE * 2 ** min(case.pauses, 16), _LONGEST_PAUSE)
            self._pauses.set(gang, self.state.now + max(pause, case.calls * _PAUSE_PER_CALL))
            case.pauses += 1

    def follow(self, news: News) -> None:
        for subject in () if self.state.offline else self._pauses.due(self.state.now):
            if not isinstance(subject, Gang):
                news.signals.add(Change.EXTENDER)
            elif subject in self.cases:
                self.cases[subject].forget()
                news.stirred[subject] = None
        if self._in_session:
            self._changed |= news.nodes
        for case in self.cases.values() if news.freed or news.nodes else ():
            if case.opinions and case.lapse(news.freed, news.nodes):
                news.stirred[case.gang] = None
            if news.nodes:
                self._settle(case, news.nodes)
        for gang in self.cases.keys() & news.changed.keys():
            case = self.cases[gang]
            self._settle(case, set())
            gone = gang.group is None or gang.metadata.deletion_timestamp
            if gone or (gang.admitted and not gang.waiting):
                self._filed.pop(gang, None)
                self._release_vote(gang)
                if not (case.approved or gang.key in self._asked):
                    self._pauses.cancel(gang)
                    del self.cases[gang]

    def sitting(self) -> Sitting | None:
        state = self.state
        if state.offline or state.now < self._next_sitting:
            return None
        questions = {}
        for gang, question in self._filed.items():
            if self._is_current(question):
                questions[gang] = question
            else:
                state.stir(gang)
        self._filed = {}
        state.news.signals.add(Change.EXTENDER)
        if not (questions or self._notices):
            return None
        self._asked = {gang.key: (self.cases[gang], question) for gang, question in questions.items()}
        self._in_session = True
        sitting = self.viewer.sitting(list(self._notices), questions)
        self._notices.clear()
        if sitting.snapshot:
            self._next_snapshot = state.now + (len(state.tasks) + len(state.table)) * _PAUSE_PER_OBJECT
        return sitting

    def receive(self, answer: Finding | Adjournment, now: float) -> None:
        state = self.state
        if isinstance(answer, Finding):
            self._heard(*self._asked.pop(answer.group), answer, now)
            return
        self._outages = self._outages + 1 if answer.unreachable else 0
        if answer.unreachable:
            self._pauses.set(_OUTAGE, now + min(2 ** min(self._outages - 1, 16), _LONGEST_OUTAGE_PAUSE))
            for gang in self._filed:
                state.stir(gang)
            self._filed = {}
        for case, _ in self._asked.values():
            state.stir(case.gang)
        self._notices = deque([*answer.undelivered, *self._notices], _MOST_NOTICES)
        self._asked, self._changed, self._in_session = {}, set(), False
        state.news.signals.add(Change.EXTENDER)

    @property
    def _next_sitting(self) -> float:
        if self._in_session or _OUTAGE in self._pauses or not (self._filed or self._notices):
            return math.inf
        return self._next_snapshot if self._filed else -math.inf

    def _is_current(self, question: Question) -> bool:
        tasks, held = self.state.tasks, not question.victims
        return all(
            tasks.get(task.uid) is task and node.node and (task.node is node or not held)
            for task, node in question.placements.items()
        )

    def _heard(self, case: Case, question: Question, finding: Finding, now: float) -> None:
        gang, state = case.gang, self.state
        state.stir(gang)
        case.learn(finding, state.nodes)
        held = {task.uid: (task, node) for task, node in question.placements.items()}
        for view in finding.approved:
            case.approved[view.uid] = Approval(*held[view.uid], view)
        self._settle(case, self._changed | state.news.nodes)
        for task in question.placements if question.surveys and not question.victims else ():
            if state.tasks.get(task.uid) is task and task.status is Status.PIPELINED:
                state.change(task, Status.PENDING, None)  # That plan knew nothing of the answers.
        if finding.overused and gang.queue:
            self._pauses.set(gang.queue, now + _FIRST_PAUSE)
        elif finding.unready:
            if gang.missing and gang.counts[Status.PENDING]:
                case.extra = len(gang.waiting) if gang.subgroups else 2 * case.extra + 1
            else:
                case.objection = _NOT_READY
        elif not (finding.objection or finding.refusals or finding.spared or question.surveys):
            case.granted = question
        if not (question.vote or question.surveys or question.victims):
            case.fruitless = 0 if finding.approved or not finding.refusals else case.fruitless + 1
            if case.fruitless >= _MOST_FRUITLESS:
                case.objection = f"the scheduler's extender refuses its pods ({finding.refusals[0].reason})"

    def _settle(self, case: Case, changed: set[NodeState]) -> None:
        """Takes back each approval that will not end in a bind."""
        for uid, (task, node, view) in list(case.approved.items()):
            now = self.state.tasks.get(uid)
            held = now is task and task.status is Status.PIPELINED and node not in changed
            if now and now.node is node and (held or now.status is Status.BINDING):
                continue
            del case.approved[uid]
            if view.managed and not (now and now.status > Status.BINDING):
                self._notify(Hook.DEALLOCATE, view)

    def _release_vote(self, gang: Gang) -> None:
        if self._voter is gang:
            self._voter = None
            self.state.news.signals.add(Change.EXTENDER)
