"""Puts questions to the engine, between two cycles. Only a leader answers."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from volcano_core.engine.engine import Engine
from volcano_core.engine.reporting import insight, outages
from volcano_core.objects.insight import Explanation, Report
from volcano_core.objects.questions import Answer, Question, WhatIf, WhomOutagesHit, WindowsOfGroup
from volcano_core.runtime.scheduler.gauges import Sample, gauges
from volcano_core.runtime.scheduler.outside_services import OutsideServices
from volcano_core.runtime.scheduler.previews import Previews
from volcano_core.runtime.scheduler.terms import Tell

_T = TypeVar("_T")
_ANSWER_SECONDS = 10


class Questions:
    def __init__(
        self,
        services: OutsideServices,
        tell: Tell,
        is_leading: Callable[[], bool],
    ) -> None:
        self._services = services
        self._tell = tell
        self._is_leading = is_leading
        self._previews = Previews(self._ask)

    async def report(self) -> Report | None:
        if report := await asyncio.wrap_future(self._ask(insight.report)):
            report.unreachable_services = self._services.unreachable
        return report

    async def explain(self, namespace: str, group: str) -> Explanation | None:
        return await asyncio.wrap_future(
            self._ask(lambda engine: insight.explain(engine, (namespace, group)))
        )

    async def ask(self, question: Question[Answer]) -> Answer | None:
        answer: Future[Any]
        match question:
            case WhatIf(proposal):
                return cast("Answer | None", await self._previews.make(proposal))
            case WhomOutagesHit(asked):
                answer = self._ask(lambda engine: outages.casualties(engine, asked))
            case WindowsOfGroup(namespace, group):
                answer = self._ask(lambda engine: outages.job_windows(engine, (namespace, group)))
        return cast("Answer | None", await asyncio.wrap_future(answer))

    def gauges(self) -> list[Sample]:
        samples = self._ask(gauges).result(_ANSWER_SECONDS)
        return (
            [*samples, ("web_unreachable_services", {}, len(self._services.unreachable))] if samples else []
        )

    def _ask(self, question: Callable[[Engine], _T]) -> Future[_T | None]:
        answer: Future[_T | None] = Future()

        def reply(engine: Engine) -> None:
            if answer.set_running_or_notify_cancel():
                try:
                    engine.catch_up(time.time())
                    answer.set_result(question(engine))
                except Exception as error:
                    answer.set_exception(error)
                    raise

        if self._is_leading():
            self._tell(reply)
        else:
            answer.set_result(None)
        return answer
