"""The calls of one sitting.

An extender may keep state, so whatever leads to a bind is asked in order, and each node is shown with the
pods that were approved before. Only surveys, which promise nothing, run side by side.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping
from contextlib import suppress

import msgspec

from volcano_core.engine.extender import messages
from volcano_core.engine.extender.messages import Finding, Hearing, JobView, NodeRefusal, NodeView, PodView
from volcano_core.engine.extender.settings import Hook, Settings
from volcano_core.objects.meta import Manifest
from volcano_core.objects.pods import Pod
from volcano_core.runtime.scheduler.extender import calls, payloads
from volcano_core.runtime.scheduler.extender.calls import CallFailed, NotConnected, R, Unreachable

AT_ONCE = 16

_CURABLE = 2  # The code of a refusal that evictions may end.
_LONGEST_MESSAGE = 200
_MOST_POINTS = 1e12
_FAILED = "the scheduler's extender must agree, and its call failed"


class Dialogue:
    def __init__(
        self,
        settings: Settings,
        sitting: messages.Sitting,
        post: calls.Post,
        read_pod: Callable[[Pod], Awaitable[bytes]],
        whole_nodes: Mapping[str, bytes],
    ) -> None:
        self._settings = settings
        self._sitting = sitting
        self._post = post
        self._read_pod = read_pod
        self._whole_nodes = whole_nodes
        self._whole_pods: dict[str, bytes] = {}
        self._nodes = dict(sitting.nodes)
        self._overused: set[str] = set()
        self._undelivered: list[messages.Notice] = []
        self._unreachable: Unreachable | None = None
        self.calls = 0
        self.failure: CallFailed | None = None  # The latest.

    async def run(self, report: Callable[[Finding], object]) -> messages.Adjournment:
        for notice in self._sitting.notices:
            await self._deliver(notice)
        if self._sitting.hearings and not self._unreachable:
            await self._session(report)
        return messages.Adjournment(self._unreachable is not None, self._undelivered)

    async def _session(self, report: Callable[[Finding], object]) -> None:
        try:
            if snapshot := self._sitting.snapshot:
                body = await asyncio.to_thread(payloads.session, snapshot, self._nodes, self._whole_nodes)
                await self._ask(Hook.OPEN, body, None)
        except CallFailed as error:
            self._unreachable = Unreachable(error)
            return
        for hearing in self._sitting.hearings:
            if self._unreachable:
                return
            finding, before = Finding(hearing.group), self.calls
            try:
                await self._hear(hearing, finding)
            except CallFailed:
                finding.failed, finding.objection = True, _FAILED
            finding.calls = self.calls - before
            report(finding)
        with suppress(CallFailed):
            await self._ask(Hook.CLOSE, {}, None)

    async def _hear(self, hearing: Hearing, finding: Finding) -> None:
        if hearing.vote and hearing.job:
            vote = await self._ask(Hook.ENQUEUEABLE, {"job": payloads.job(hearing.job)}, calls.Vote)
            if vote and vote.status < 0:
                finding.objection = "the scheduler's extender keeps it out of its queue"
            return
        if queue := hearing.queue:
            if queue.queue.id not in self._overused:
                use = await self._ask(Hook.OVERUSED, {"queue": payloads.queue(queue)}, calls.Overuse)
                self._overused.update([queue.queue.id] if use and use.overused else [])
            if queue.queue.id in self._overused:
                finding.overused = True
                return
        for survey in hearing.surveys:
            await self._survey(survey, hearing.eviction is not None, finding)
        if hearing.eviction:
            await self._evict(hearing.eviction, hearing.placements, finding)
            return
        await self._place(hearing.placements, finding)
        if hearing.starting and hearing.job and not finding.refusals:
            job = hearing.job._replace(pods={**hearing.job.pods, **{p.uid: p for p in finding.approved}})
            ready = await self._ask(Hook.READY, {"job": payloads.job(job)}, calls.Readiness)
            finding.unready = ready is not None and not ready.status

    async def _survey(self, survey: messages.Survey, evicting: bool, finding: Finding) -> None:
        pod, names = survey
        task, passed = payloads.encoded(await self._task(pod)), dict[str, float]()
        failed: dict[str, CallFailed] = {}
        answered = 0

        async def work(left: Iterator[str]) -> None:
            nonlocal answered
            for name in left:
                try:
                    reason = await self._refusal(task, self._nodes[name], evicting)
                except CallFailed as error:
                    failed[name] = error
                    if self._unreachable or (len(failed) >= AT_ONCE and not answered):
                        return
                    continue
                answered += 1
                if reason:
                    finding.refusals.append(NodeRefusal(pod.kind, self._nodes[name], reason))
                else:
                    passed[name] = 0.0

        await asyncio.gather(*map(work, [iter(names)] * min(AT_ONCE, len(names))))
        if failed and (self._unreachable or not answered):
            raise next(iter(failed.values()))
        # It works, but for these nodes.
        finding.refusals += [NodeRefusal(pod.kind, self._nodes[name], "its call failed") for name in failed]
        if passed and not evicting and Hook.PRIORITIZE in self._settings.verbs:
            nodes = [self._node(self._nodes[name]) for name in names if name in passed]
            if points := await self._ask(Hook.PRIORITIZE, {"task": task, "nodes": nodes}, calls.Points):
                if points.errormessage:
                    finding.objection = (
                        f"the scheduler's extender chose no node ({_short(points.errormessage)})"
                    )
                for name in passed:
                    passed[name] = max(-_MOST_POINTS, min(points.nodescore.get(name, 0.0), _MOST_POINTS))
        finding.scores[pod.kind] = passed

    async def _place(self, placements: list[PodView], finding: Finding) -> None:
        refused: set[tuple[Hashable, str]] = set()
        for pod in placements:
            if (pod.kind, pod.node) in refused:
                continue
            node, placed = self._nodes[pod.node], pod._replace(status="Allocated")
            if pod.managed and (reason := await self._refusal_of(pod, node) or await self._allocate(placed)):
                refused.add((pod.kind, pod.node))
                finding.refusals.append(NodeRefusal(pod.kind, node, reason))
            else:
                finding.approved.append(placed)
                self._nodes[pod.node] = node._replace(pods={**node.pods, pod.uid: placed})

    async def _allocate(self, pod: PodView) -> str:
        """One that does not succeed is undone, as Volcano does: it may have taken effect."""
        if Hook.ALLOCATE not in self._settings.verbs:
            return ""
        undo = messages.Notice(Hook.DEALLOCATE, pod)
        try:
            reply = await self._ask(Hook.ALLOCATE, {"task": await self._task(pod)}, calls.Reply)
        except CallFailed as error:
            if not isinstance(error, NotConnected):
                await self._deliver(undo)
            raise
        if reply and reply.errormessage:
            await self._deliver(undo)
            return _short(reply.errormessage)
        return ""

    async def _evict(self, eviction: messages.Eviction, placements: list[PodView], finding: Finding) -> None:
        if eviction.evictor.managed and eviction.hook in self._settings.verbs:
            evictor = payloads.encoded(await self._task(eviction.evictor))
            for pods in (eviction.victims, *eviction.others):
                body = {"evictor": evictor, "evictees": [payloads.task(pod) for pod in pods]}
                if (reply := await self._ask(eviction.hook, body, calls.Victims)) and reply.status:
                    named = (uid for each in reply.victims for k, uid in each.items() if k.lower() == "uid")
                    finding.spared |= {pod.uid for pod in pods} - set(map(str, named))
        leaving, nodes = {pod.uid for pod in eviction.victims}, dict[str, NodeView]()
        for pod in placements:
            node = nodes.get(pod.node) or self._nodes[pod.node]
            node = node._replace(pods={uid: each for uid, each in node.pods.items() if uid not in leaving})
            if pod.managed and (reason := await self._refusal_of(pod, node, evicting=True)):
                finding.refusals.append(NodeRefusal(pod.kind, node, reason))
            else:
                nodes[pod.node] = node._replace(pods={**node.pods, pod.uid: pod._replace(status="Pipelined")})

    async def _refusal_of(self, pod: PodView, node: NodeView, evicting: bool = False) -> str:
        if Hook.PREDICATE not in self._settings.verbs:
            return ""
        return await self._refusal(await self._task(pod._replace(node="")), node, evicting)

    async def _refusal(self, task: object, node: NodeView, evicting: bool) -> str:
        if Hook.PREDICATE not in self._settings.verbs:
            return ""
        fit = await self._ask(Hook.PREDICATE, {"task": task, "node": self._node(node)}, calls.Fit)
        return _short(fit.status) if fit and not (evicting and fit.code == _CURABLE) else ""

    async def _deliver(self, notice: messages.Notice) -> None:
        hook, about = notice
        if hook not in self._settings.verbs:
            return
        if self._unreachable:
            self._undelivered.append(notice)
            return
        if isinstance(about, JobView):
            body = {"job": payloads.job(about)}
        else:
            body = {"task": await self._task(about)}
        with suppress(CallFailed):
            await self._ask(hook, body, None)
        if isinstance(self._unreachable, NotConnected):
            self._undelivered.append(notice)

    async def _ask(self, hook: Hook, body: Manifest, reply: type[R] | None) -> R | None:
        """None if there is no answer to heed: the hook is not set, or it failed and may be ignored."""
        if hook not in self._settings.verbs:
            return None
        try:
            if self._unreachable:
                raise NotConnected(self._unreachable)
            self.calls += 1
            received = await self._post(hook, msgspec.json.encode(body))
            return calls.decode(hook, received, reply) if reply else None
        except CallFailed as error:
            if not self._unreachable:
                self.failure = error
                self._unreachable = error if isinstance(error, Unreachable) else None
            if self._settings.ignorable:
                return None
            raise

    async def _task(self, pod: PodView) -> Manifest:
        if pod.uid not in self._whole_pods:
            self._whole_pods[pod.uid] = await self._read_pod(pod.pod)
        return payloads.task(pod, self._whole_pods[pod.uid])

    def _node(self, view: NodeView) -> Manifest:
        return payloads.node(view, self._whole_nodes.get(view.node.metadata.name, b""))


def _short(message: str) -> str:
    return " ".join(message[:_LONGEST_MESSAGE].split()) or message[:1]
