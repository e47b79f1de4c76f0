"""How another task asks a watch to show that it has missed nothing."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


class Checkpoint:
    """A question is answered only by what the watch reads from the server after it was asked."""

    def __init__(self) -> None:
        self._asked: list[asyncio.Future[None]] = []
        self._taken: list[asyncio.Future[None]] = []
        self._wait: asyncio.Timeout | None = None

    async def ask(self) -> None:
        question = asyncio.get_running_loop().create_future()
        self._asked.append(question)
        if self._wait and not self._wait.expired():
            self._wait.reschedule(0)
        await question

    def take_questions(self) -> bool:
        self._taken = [each for each in (*self._taken, *self._asked) if not each.done()]
        self._asked = []
        return bool(self._taken)

    def answer(self) -> None:
        for question in self._taken:
            if not question.done():
                question.set_result(None)
        self._taken = []

    async def unless_asked(self, work: Awaitable[T]) -> T | None:
        """A new question cancels the work."""
        try:
            async with asyncio.timeout(0 if self._asked else None) as self._wait:
                return await work
        except TimeoutError:
            return None
        finally:
            self._wait = None
