"""Carries out the binds that take more than one write."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from volcano_core.cluster.port import ClusterError
from volcano_core.engine.binds import Await, Pause, Send
from volcano_core.engine.decisions import BindPod
from volcano_core.objects import kinds
from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Key, Object
from volcano_core.objects.pods import Pod
from volcano_core.objects.writes import Bind, Patch, Write
from volcano_core.runtime.scheduler.lookout import Line, Lookout
from volcano_core.runtime.writer import NOT_LEADING, Leadership, Outcome, Writer

logger = logging.getLogger(__name__)

_POD_GONE = ClusterError(404, "NotFound", "the pod has been deleted")


def binding(decision: BindPod) -> Bind:
    metadata = decision.pod.metadata
    return Bind(*metadata.key, metadata.uid, decision.node, decision.annotations)


class SteppedBind:
    """`busy` is told whether it is writing or only waiting."""

    def __init__(
        self,
        decision: BindPod,
        writer: Writer,
        term: Leadership,
        lookout: Lookout,
        busy: Callable[[bool], None],
    ) -> None:
        self._decision = decision
        self._pod = decision.pod.metadata
        self._writer = writer
        self._term = term
        self._lookout = lookout
        self._busy = busy
        self._undo: list[Sequence[Write]] = []
        self._written: dict[tuple[Kind[Object], Key], int] = {}  # The versions that its own writes made.

    async def run(self) -> Outcome:
        if self._pod_is_gone():
            return _POD_GONE  # The engine may know already, and have given its devices to another.
        outcome = await self._steps()
        if not isinstance(outcome, ClusterError) or outcome is NOT_LEADING:
            return outcome
        try:
            pod = msgspec.json.decode(await self._lookout.cluster.get(kinds.POD, *self._pod.key), type=Pod)
        except ClusterError as error:
            if error.status != 404:
                return outcome  # It may be bound, so it keeps what it has.
            outcome = _POD_GONE
        else:
            if pod.metadata.uid != self._pod.uid:
                outcome = _POD_GONE
            elif pod.spec.node_name == self._decision.node:
                return b""  # The answer was lost, and it was the repetition that failed.
        for writes in reversed(self._undo):
            for write in writes:
                if isinstance(refusal := await self._writer.send([write], self._term), ClusterError):
                    logger.info("Part of the bind of pod %s stays: %s", "/".join(self._pod.key), refusal)
        # Here a conflict or a missing object is news to the pod's owner.
        return outcome if outcome is _POD_GONE else _failure(str(outcome))

    async def _steps(self) -> Outcome:
        steps = list(self._decision.steps)
        while any(isinstance(step, Await) for step in steps):
            step = steps.pop(0)
            if isinstance(step, Send):
                self._undo.append(step.undo)
                outcome = await self._write(step.write)
            else:
                outcome = await (self._wait_in_line(step) if step.in_line else self._wait(step))
            if isinstance(outcome, ClusterError):
                return outcome
        rest = [step for step in steps if isinstance(step, Send)]
        self._undo += [step.undo for step in rest]
        return await self._writer.send([*(step.write for step in rest), binding(self._decision)], self._term)

    async def _wait_in_line(self, step: Await) -> Outcome:
        """Or all would write for each release, and the last of many would run out of time."""
        line = self._lookout.lines.setdefault((step.key, step.what), Line())
        self._busy(False)
        async with line:
            self._busy(True)
            self._written[step.kind, step.key] = line.version
            outcome = await self._wait(step)
            line.version = self._written[step.kind, step.key]
        return outcome

    async def _wait(self, step: Await) -> Outcome:
        objects, subject = self._lookout.objects, (step.kind, step.key)
        clock = asyncio.get_running_loop().time
        deadline = clock() + step.seconds
        while self._term.held:
            if self._pod_is_gone():
                return _POD_GONE
            thing = objects[step.kind].get(step.key)
            current = thing is None or _version(thing) >= self._written.get(subject, 0)
            decided = current and step.decide(thing, time.time())
            if decided is True:
                return b""
            if isinstance(decided, str):
                return _failure(decided)
            if decided is not False and not isinstance(decided, Pause):
                outcome = await self._write(decided)
                if not isinstance(outcome, ClusterError):
                    self._undo.append(step.undo)
                if not isinstance(outcome, ClusterError) or outcome.status != 409 or thing is None:
                    return outcome
                self._written[subject] = _version(thing) + 1
                continue
            if (left := deadline - clock()) <= 0:
                return _failure(f"timed out waiting for {step.what}")
            self._busy(False)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, decided.seconds) if decided else left):
                    await self._lookout.change((step.kind.type, step.key), (Pod, self._pod.key))
            self._busy(True)
        return NOT_LEADING

    def _pod_is_gone(self) -> bool:
        pod = self._lookout.objects[kinds.POD].get(self._pod.key)
        return pod is None or pod.metadata.uid != self._pod.uid or bool(pod.metadata.deletion_timestamp)

    async def _write(self, write: Write) -> Outcome:
        outcome = await self._writer.send([write], self._term)
        if isinstance(write, Patch) and not isinstance(outcome, ClusterError):
            stored = msgspec.json.decode(outcome, type=Object)
            self._written[write.kind, stored.metadata.key] = _version(stored)
        return outcome


def _version(thing: Object) -> int:
    return int(thing.metadata.resource_version)


def _failure(message: str) -> ClusterError:
    return ClusterError(422, "BindFailed", message)
