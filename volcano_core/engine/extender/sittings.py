"""Turns the questions that gangs have filed into a sitting, from the state as it is now."""

from collections.abc import Iterable, Mapping
from itertools import islice

from volcano_core.engine.extender.cases import Case, Question, kind, wider
from volcano_core.engine.extender.messages import (
    Eviction,
    Hearing,
    JobView,
    NodeView,
    Notice,
    PodView,
    QueueView,
    Sitting,
    Snapshot,
    Survey,
)
from volcano_core.engine.extender.settings import Hook, Settings
from volcano_core.engine.model.gangs import STAYING, Gang, Status, Task
from volcano_core.engine.model.nodes import NodeState
from volcano_core.engine.model.state import State
from volcano_core.quota.tree import QuotaQueue

_NAMES = {status: status.name.capitalize() for status in Status} | {Status.EVICTING: "Releasing"}


class Viewer:
    def __init__(self, state: State, settings: Settings, cases: Mapping[Gang, Case]) -> None:
        self._state = state
        self._settings = settings
        self._cases = cases

    def pod(self, task: Task) -> PodView:
        """Room that is only held while the extender is asked is not shown to it."""
        status, node, gang = _NAMES[task.status], task.node, task.gang
        if task.status is Status.PIPELINED and gang and (case := self._cases.get(gang)):
            status, node = ("Allocated", node) if case.approves(task) else ("Pending", None)
        return PodView(
            task.pod, task.shape.request, task.role, task.priority, status, node.name if node else "",
            gang.key if gang else None, self._settings.manages(task), kind(task),
        )  # fmt: skip

    def job(self, gang: Gang) -> JobView:
        assert gang.group and gang.queue
        pods = {uid: self.pod(task) for uid, task in gang.tasks.items()}
        return JobView(gang.group, gang.phase, gang.queue.id, gang.priority, pods)

    def sitting(self, notices: list[Notice], questions: Mapping[Gang, Question]) -> Sitting:
        state, named = self._state, dict[NodeState, None]()
        for question in questions.values():
            named |= dict.fromkeys(question.placements.values())
            for _, nodes in question.surveys.values():
                named |= nodes
        snapshot = self._snapshot() if questions and Hook.OPEN in self._settings.verbs else None
        hearings = [self._hearing(gang, question) for gang, question in questions.items()]
        return Sitting(notices, hearings, self._nodes(state.table.nodes if snapshot else named), snapshot)

    def _nodes(self, nodes: Iterable[NodeState]) -> dict[str, NodeView]:
        views = {}
        for each in nodes:
            if each.node:
                pods = {pod.uid: pod for pod in map(self.pod, each.tasks.values()) if pod.node}
                views[each.name] = NodeView(each.node, each.allocatable, pods)
        return views

    def _snapshot(self) -> Snapshot:
        state = self._state
        jobs = [self.job(gang) for gang in state.gangs.values() if gang.group and gang.queue]
        namespaces = {job.group.metadata.namespace for job in jobs} | state.resource_quotas.keys()
        return Snapshot(
            jobs,
            [_queue(queue) for queue in state.tree.queues.values() if queue.source],
            {name: list(state.resource_quotas.get(name, {}).values()) for name in namespaces},
        )

    def _hearing(self, gang: Gang, question: Question) -> Hearing:
        assert gang.queue
        if question.vote:
            return Hearing(gang.key, self.job(gang), vote=True)
        hearing = Hearing(
            gang.key, queue=_queue(gang.queue) if Hook.OVERUSED in self._settings.verbs else None
        )
        for task, nodes in question.surveys.values():
            hearing.surveys.append(Survey(self.pod(task), [node.name for node in nodes if node.node]))
        placements = [self.pod(task)._replace(node=node.name) for task, node in question.placements.items()]
        if question.victims:
            evictor = next((pod for pod in placements if pod.managed), placements[0])._replace(node="")
            victims = list(map(self.pod, question.victims))
            hearing.eviction = Eviction(question.hook, evictor, victims, self._other_victims(gang, question))
        if question.victims or not question.surveys:
            hearing.placements = placements
            if question.starting:
                hearing.starting, hearing.job = True, self.job(gang)
        return hearing

    def _other_victims(self, claimant: Gang, question: Question) -> list[list[PodView]]:
        """Once it has spared some, so that each does not cost a search of its own."""
        spared, by_node = self._cases[claimant].spared, dict[NodeState | None, list[PodView]]()
        if not any(spared.values()):
            return []
        queues = dict.fromkeys(task.gang.queue for task in question.victims if task.gang)
        gangs = (gang for queue in queues if queue for gang in self._state.gangs_in.get(queue, ()))
        running = (
            t for gang in gangs if gang is not claimant for t in gang.tasks.values() if t.status in STAYING
        )
        chosen = set(question.victims)
        unasked = (task for task in running if task.uid not in spared and task not in chosen)
        for task in islice(unasked, wider(len(spared))):
            by_node.setdefault(task.node, []).append(self.pod(task))
            spared[task.uid] = False
        return list(by_node.values())


def _queue(queue: QuotaQueue) -> QueueView:
    return QueueView(queue.defined, dict(queue.total.allocated))
