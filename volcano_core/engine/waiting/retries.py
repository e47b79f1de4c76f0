"""Paces the searches for victims that come to nothing.

Almost any change to the cluster could make such a search succeed, so the gangs concerned sleep on one
signal. It follows a change at once while failures are cheap, and is put off as they add up.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from volcano_core.engine.model.gangs import Gang, Task
from volcano_core.engine.waiting.rejections import Advanced, Change, Eased, Rejection

if TYPE_CHECKING:
    from volcano_core.engine.model.state import News

_PAUSE_PER_SECOND = 20  # So failures take about a twentieth of the engine's time.
_ALLOWANCE_SECONDS = 1.0
_PER_TURN, _PER_WAITING_POD = 4e-4, 2e-5  # In seconds, the rest of a refused gang's turn.


class Retries:
    def __init__(self) -> None:
        self._failed: dict[Gang, tuple[float, list[Rejection]]] = {}
        self._paused_until = -math.inf
        self._changed = False
        # The vetoes that those searches ran into, for the next to skip. By whether they were to preempt.
        self.protected: dict[bool, dict[Task, Rejection]] = {True: {}, False: {}}

    @property
    def due(self) -> float:
        return self._paused_until - _ALLOWANCE_SECONDS if self._changed else math.inf

    def fail(self, gang: Gang, rejections: list[Rejection], effort: float, now: float) -> None:
        """`effort` is in seconds, estimated from the steps taken: the engine reads no clock."""
        self._failed[gang] = now, rejections
        effort += _PER_TURN + _PER_WAITING_POD * len(gang.waiting)
        self._paused_until = max(self._paused_until, now) + effort * _PAUSE_PER_SECOND

    def standing_answer(self, gang: Gang, now: float) -> list[Rejection] | None:
        """For a gang that has been woken by something else while searches are paused."""
        when, rejections = self._failed.get(gang, (now, []))
        if when == now or now >= self._paused_until - _ALLOWANCE_SECONDS:
            return None
        self._changed = True
        return [replace(each, until=None) for each in rejections]

    def signals(self, news: "News", now: float) -> list[Change]:
        self._changed = bool(self._failed) and (self._changed or _may_help(news))
        if now < self.due:
            return []
        self._failed.clear()
        self.protected = {True: {}, False: {}}
        self._changed = False
        return [Change.VICTIMS]


def _may_help(news: "News") -> bool:
    """Any signal may, but for those that only move waiting jobs along: a refusal itself can send them."""
    return bool(news.freed or news.stirred or news.accounts or news.nodes) or any(
        not (isinstance(each, Eased | Advanced) or each is Change.EXTENDER) for each in news.signals
    )
