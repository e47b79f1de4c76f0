"""The writes that carry out each of the engine's decisions."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal

from volcano_core.cluster.port import ClusterError
from volcano_core.engine import decisions as decided
from volcano_core.engine.engine import Engine
from volcano_core.objects import kinds
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Manifest, Object, ObjectMeta, timestamp
from volcano_core.objects.names import ALLOCATED_HYPERNODE, EVICTION_PREFIX, QUEUE_GATE
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import format_resources
from volcano_core.objects.queues import AnyQueue, Queue
from volcano_core.objects.writes import Create, Delete, Patch, Write, event
from volcano_core.runtime.scheduler.binds import SteppedBind, binding
from volcano_core.runtime.scheduler.claims import ClaimsInDoubt
from volcano_core.runtime.scheduler.lookout import Lookout
from volcano_core.runtime.scheduler.terms import Term
from volcano_core.runtime.writer import NOT_LEADING, Lane, Outcome, Writer

logger = logging.getLogger(__name__)

USAGE_KEY = "state.json"
_USAGE_LABELS = {"app": "volcano-scheduler", "component": "fairshare"}


class Applier:
    """Used on the event loop.

    `hand_over` gives an admission straight to whoever awaits it, and says whether it could.
    """

    def __init__(
        self,
        writer: Writer,
        term: Term,
        source: str,
        bound: Callable[[Pod, float], None],
        hand_over: Callable[[decided.SetGroupStatus], bool],
        lookout: Lookout,
        claims: ClaimsInDoubt,
    ) -> None:
        self._writer = writer
        self._lookout = lookout
        self._claims = claims
        self._stepped: set[asyncio.Task[None]] = set()
        self._submit = partial(writer.submit, leadership=term)
        self._term = term
        self._source = source
        self._tell = term.tell
        self._bound = bound
        self._hand_over = hand_over
        self.binding: set[str] = set()  # The UIDs of the pods whose binds have had no answer yet.

    def apply(self, decisions: Iterable[decided.Decision]) -> None:
        if not self._term.held:
            return
        # Statuses last, so that they find the urgent writes under way and wait for them.
        for decision in sorted(
            decisions, key=lambda each: not isinstance(each, decided.BindPod | decided.EvictPod)
        ):
            match decision:
                case decided.BindPod(pod, _, steps) if steps:
                    self.binding.add(pod.metadata.uid)
                    task = asyncio.create_task(self._bind_in_steps(decision))
                    self._stepped.add(task)
                    task.add_done_callback(self._stepped.discard)
                case decided.GiveBack(write):
                    self._submit([write], Lane.URGENT)
                case decided.BindPod(pod):
                    # Its key makes a bind replace an unsent "unschedulable", or wait for one that was sent.
                    self.binding.add(pod.metadata.uid)
                    done = partial(self._after_bind, decision, time.monotonic())
                    self._submit([binding(decision)], Lane.URGENT, key=pod.metadata.uid, done=done)
                case decided.EvictPod(pod):
                    self.binding.discard(pod.metadata.uid)  # This replaces its bind, if that is unsent.
                    done = partial(self._after_eviction, decision)
                    self._submit(_eviction(decision), Lane.URGENT, key=pod.metadata.uid, done=done)
                case decided.OpenGate(pod):
                    body = {"metadata": {"uid": pod.metadata.uid}, "spec": {"schedulingGates": None}}
                    done = partial(self._after_opening, pod)
                    self._submit([Patch(kinds.POD, *pod.metadata.key, body)], Lane.URGENT, done=done)
                case decided.ExplainPod(pod, reason, message, node):
                    condition = _condition("PodScheduled", "False", reason, message)
                    patch = _pod_status(pod, {"conditions": [condition], "nominatedNodeName": node or None})
                    # The version keeps it off a pod that somebody has bound meanwhile.
                    patch.body["metadata"]["resourceVersion"] = pod.metadata.resource_version
                    self._submit([patch], Lane.STATUS, key=pod.metadata.uid)
                    self._event(kinds.POD, pod.metadata, "Warning", "FailedScheduling", message)
                case decided.SetGroupStatus(group, status, awaited, anchor):
                    fields = {name: getattr(status, name) for name in status.__struct_fields__}
                    patch = Patch(
                        kinds.POD_GROUP, *group.key, {"metadata": {"uid": group.uid}, "status": fields}
                    )
                    if anchor is not None:
                        patch.body["metadata"]["annotations"] = {ALLOCATED_HYPERNODE: anchor or None}
                    done = partial(self._after_group_status, group)
                    lane = Lane.URGENT if awaited and not self._hand_over(decision) else Lane.STATUS
                    self._submit([patch], lane, key=group.uid, done=done)
                case decided.TellGroup(group, reason, message, warning):
                    self._event(kinds.POD_GROUP, group, "Warning" if warning else "Normal", reason, message)
                case decided.SetQueueAllocated(queue, allocated, dropped):
                    body = {"status": {"allocated": dict.fromkeys(dropped) | format_resources(allocated)}}
                    patch = Patch(_kind(queue), *queue.metadata.key, body, status=True)
                    done = partial(self._after_queue_status, queue)
                    self._submit([patch], Lane.STATUS, key=("allocated", queue.metadata.uid), done=done)
                case decided.WarnQueue(queue, reason, message):
                    self._event(_kind(queue), queue.metadata, "Warning", reason, message)
                case decided.SaveUsage(key, text):
                    patch = Patch(kinds.CONFIG_MAP, *key, {"data": {USAGE_KEY: text}})
                    self._submit([patch], Lane.STATUS, key=key, done=partial(self._after_saving, decision))

    async def _bind_in_steps(self, decision: decided.BindPod) -> None:
        def busy(writing: bool) -> None:
            """A bind that only waits must not keep the engine from deciding others."""
            (self.binding.add if writing else self.binding.discard)(decision.pod.metadata.uid)

        since = time.monotonic()
        try:
            async with self._claims.during(decision):
                outcome = await SteppedBind(decision, self._writer, self._term, self._lookout, busy).run()
                busy(False)
        except Exception as error:
            logger.exception("A bind failed unexpectedly")
            outcome = ClusterError(500, "InternalError", str(error))
        self._after_bind(decision, since, outcome)

    def _after_bind(self, decision: decided.BindPod, since: float, outcome: Outcome) -> None:
        pod = decision.pod
        self.binding.discard(pod.metadata.uid)
        if isinstance(outcome, ClusterError):
            self._pod_write_failed(pod, "bind", outcome)
            return
        self._bound(pod, time.monotonic() - since)
        message = f"Successfully assigned {'/'.join(pod.metadata.key)} to {decision.node}"
        self._event(kinds.POD, pod.metadata, "Normal", "Scheduled", message)

    def _after_eviction(self, decision: decided.EvictPod, outcome: Outcome) -> None:
        if isinstance(outcome, ClusterError):
            self._pod_write_failed(decision.pod, "evict", outcome)
            return
        pod, why = decision.pod.metadata, f"{decision.action}: {decision.why}"
        self._event(kinds.POD, pod, "Warning", "Evict", f"Pod is evicted, because of {why}")
        if decision.group.uid:  # A pod of the agent scheduler has none.
            self._event(kinds.POD_GROUP, decision.group, "Normal", "Evict", f"{why} (pod {pod.name})")

    def _after_opening(self, pod: Pod, outcome: Outcome) -> None:
        if isinstance(outcome, ClusterError):
            self._pod_write_failed(pod, f"remove the gate {QUEUE_GATE} of", outcome)

    def _pod_write_failed(self, pod: Pod, verb: str, error: ClusterError) -> None:
        # A pod that is gone, or bound already, is not a fault; the watch will say which.
        message = "" if error.overtaken else str(error)
        if message:
            logger.warning("Could not %s pod %s: %s", verb, "/".join(pod.metadata.key), message)
        self._tell(lambda engine: engine.pod_write_failed(pod.metadata.uid, message, time.time()))

    def _after_group_status(self, group: ObjectMeta, outcome: Outcome) -> None:
        self._after_status(lambda engine: engine.group_write_failed(group.key, time.time()), outcome)

    def _after_queue_status(self, queue: AnyQueue, outcome: Outcome) -> None:
        self._after_status(lambda engine: engine.queue_write_failed(queue.id), outcome)

    def _after_status(self, retry: Callable[[Engine], object], outcome: Outcome) -> None:
        if isinstance(outcome, ClusterError) and outcome.status != 404 and outcome is not NOT_LEADING:
            logger.warning("Could not write a status: %s", outcome)
            self._tell(retry)

    def _after_saving(self, decision: decided.SaveUsage, outcome: Outcome) -> None:
        if not isinstance(outcome, ClusterError):
            return
        namespace, name = decision.config_map
        if outcome.status == 404:
            metadata = {"namespace": namespace, "name": name, "labels": _USAGE_LABELS}
            create = Create(kinds.CONFIG_MAP, {"metadata": metadata, "data": {USAGE_KEY: decision.text}})
            self._submit([create], Lane.STATUS)
        else:
            logger.warning("Could not store fair-share usage in %s/%s: %s", namespace, name, outcome)

    def _event(
        self,
        kind: Kind[Object],
        about: ObjectMeta,
        type: Literal["Normal", "Warning"],
        reason: str,
        message: str,
    ) -> None:
        self._submit(
            [event(kind, about, type, reason, message, source=self._source, now=time.time())], Lane.EVENT
        )


def _eviction(decision: decided.EvictPod) -> list[Write]:
    pod, message = decision.pod, EVICTION_PREFIX + decision.why
    conditions = [
        _condition("Ready", "False", "Evict", message),
        _condition("DisruptionTarget", "True", decision.reason, message),
    ]
    return [
        _pod_status(pod, {"conditions": conditions}),
        Delete(kinds.POD, *pod.metadata.key, pod.metadata.uid),
    ]


def _pod_status(pod: Pod, status: Manifest) -> Patch:
    body = {"metadata": {"uid": pod.metadata.uid}, "status": status}
    return Patch(kinds.POD, *pod.metadata.key, body, status=True, strategic=True)


def _condition(type: str, status: str, reason: str, message: str) -> Manifest:
    now = timestamp(time.time())
    return {"type": type, "status": status, "reason": reason, "message": message, "lastTransitionTime": now}


def _kind(queue: AnyQueue) -> Kind[Object]:
    return kinds.QUEUE if isinstance(queue, Queue) else kinds.NAMESPACE_QUEUE
